"""What the prose of lesson 9 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert scored == [("A", 20, -2), ("B", 30, -4), ("A", 40, -3), ("B", 50, -3)]
assert parent[..., 0].tolist() == [[-4, -2, 6], [-3, 1, 2]]
assert larger[1, :, :2].tolist() == [[-5, 2], [-2, 2], [1, 1]]
engine = gbt.BoostingRegressor(n_estimators=1, reg_lambda=1).fit(bins, -g)
gains = engine.explain_split(bins, -g).candidates["gain"]
assert np.allclose(gains, [3.81, 7.5, 1.875, 0.95], atol=0.005)
assert np.allclose(engine.explain_split(bins, -g, node=1).histogram(1)["G"], [-5, -2, 1])
assert 0.95 * best["exact"] < best["16 bins"] <= best["exact"] + 1e-6
excess = results["held-out log loss"] / results["held-out log loss"]["exact"] - 1
assert excess[["255 bins", "32 bins"]].abs().max() < 0.01 < excess["4 bins"]
child = engine.explain_split(bins, -g, node=1).candidates
assert np.isclose(child["gain"].max(), ANSWERS["9.1"])
