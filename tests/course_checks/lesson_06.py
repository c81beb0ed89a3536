"""What the prose of lesson 6 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert path == [2, 6, 8, 9, 9.5]
first = next(iter(seeds.staged_predict_proba(depth)))[:, 1]
assert np.allclose(np.log(first / (1 - first)), [-2] * 3 + [1.2] * 5)
assert np.isclose(-np.log(np.where(came_up, first, 1 - first)).sum(), 2.90, atol=0.005)
wild = [1, 2, 3, 7, 8, 99]
for name, wanted in {"squared": [4.2] * 5 + [99], "absolute": [2, 2, 2, 8, 8, 8]}.items():
    one = gbt.BoostingRegressor(objective=name, n_estimators=1, **plain).fit(six, wild)
    assert np.allclose(one.predict(six), wanted)
assert misses["squared"] > 3 * max(misses["absolute"], misses["Huber, δ = 0.3"])
assert np.allclose(followed.loc[1], [0.44, 0.28, 0.28], atol=0.005)
assert judged["RMSE"].is_monotonic_increasing and judged["MAE"].is_monotonic_decreasing
assert judged.iloc[0, 2] < 0.45 and abs(judged.iloc[1, 2] - 0.5) < 0.03
pinball = gbt.BoostingRegressor(objective=gbt.Quantile(0.8), n_estimators=1).fit(six, wild)
assert pinball.base_score_ == ANSWERS["6.2"]
