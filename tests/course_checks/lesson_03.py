"""What the prose of lesson 3 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt

assert single.loc["bias²"].idxmax() == "a stump" and single.loc["variance"].idxmin() == "a stump"
assert 0.35 < averaged.iloc[1, 1] / averaged.iloc[1, 0] < 0.65 and averaged.iloc[0, 1] < 0.01
assert (averaged["a deep tree"] / [1, 20]).round(3).tolist() == [0.008, 0.006]
ages, hours = gbt.datasets.five_people()
draws = np.array([[1, 2, 1, 0, 1], [2, 0, 0, 2, 1], [0, 1, 2, 1, 1]])
stumps = forest.grow(ages, hours, draws, max_depth=1)
assert [own.split.threshold for own in stumps] == [24, 29, 24]
assert np.isclose(forest.predict(stumps, [[26]]), 5.75)
assert found["ρ"].is_monotonic_increasing and found.iloc[0, 2] < found.iloc[-1, 2]
assert found["σ²"][1] > found["σ²"][10]
assert errors["new rows"][150] < errors["new rows"][1] - 0.03 and np.ptp(errors.loc[150]) < 0.03
