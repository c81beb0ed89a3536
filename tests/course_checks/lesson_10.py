"""What the prose of lesson 10 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS


def proposed(weights):
    engine = gbt.BoostingRegressor(split_method=gbt.Approx(0.5), n_estimators=1)
    engine.fit(x[:, None], x, weights)
    return engine.explain_round(x[:, None], x, sample_weight=weights).thresholds(0).tolist()


assert proposed(h) == [5.5] and proposed([5, 1, 1, 1, 1, 1]) == [ANSWERS["10.1"]]
early, late = (moving.explain_round(column, label, index).thresholds(0) for index in (0, 60))
assert np.ptp(late) < np.ptp(early) / 1.5
for table in regrets.values():
    assert (table.idxmin(axis=1) == "local").all() and (table.diff()[1:] < 0).all(axis=None)
assert excesses["concrete"]["histogram"][4] > 0.2 > 0.1 > excesses["concrete"]["local"][4]
assert excesses["concrete"].loc[32].abs().max() < 0.06
assert regrets["loans"]["histogram"][4] > 0.3 and excesses["loans"].max(axis=None) < 0.04
A, B = (sketch.prune(sketch.summarise(np.arange(k, 11.0, 2), np.ones(5)), 2) for k in (1, 2))
five, six = sketch.merge(A, B)[2:4]
assert (five.x, six.x, five.r_minus + five.omega, six.r_plus - six.omega) == (5, 6, 4, 6)
assert worst < 0.05
