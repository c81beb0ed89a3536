"""What the prose of lesson 14 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert X.shape == (2930, 33) and best[0.8] > best[0.3] > best[0.1]
assert best[0.8] - best[0.3] > best[0.3] - best[0.1]
extremes = {"max_depth": 0, "min_samples_leaf": 3, "reg_lambda": 3, "colsample_bynode": 0}
for name, worst in extremes.items():
    assert results[name].mean(axis=1).idxmax() == worst
assert round(1 - winners.mean() / 0.130, 2) == 0.06
assert np.ptp(beyond["tree"][100:]) == 0 < np.ptp(beyond["linear"][100:])
for rate, lam in (0.5, 0), (1, ANSWERS["14.2"]):
    two = gbt.BoostingRegressor(n_estimators=4, learning_rate=rate, reg_lambda=lam)
    assert np.isclose(two.fit([[0], [1]], [0, 8]).predict([[0], [1]])[1], ANSWERS["14.1"])
