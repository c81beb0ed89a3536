"""What the prose of lesson 1 claims. It runs after the notebook, in its kernel."""

import numpy as np

from gbt.course.exercises import ANSWERS

assert np.allclose(gains, [31.25, 67.5, 245 / 6, 20])
assert stump.split.threshold == 24 and tree.predict(stump, [[21]]) == 10.5
# The engine halves the squared error, and so its gains.
assert np.allclose(2 * two_levels.explain_split(people, hours).candidates["gain"], gains)
assert errors["training rows"].is_monotonic_decreasing
assert errors["held-out rows"][3] < errors["held-out rows"][[1, 15]].min()
assert len(players) == 263 and whole.trees_[0].n_leaves > 200 and pruned.trees_[0].n_leaves < 25
assert shallow.trees_[0].to_frame()["feature"][[0, 2]].tolist() == ["Years", "Hits"]
assert np.sum(shallow.predict(players) == shallow.predict(players).max()) == 2
assert np.isclose(cart.grow(np.c_[1:6], [1, 2, 6, 7, 8]).split.gain, ANSWERS["1.1"])
assert two_levels.predict(pd.DataFrame({"age": [5]})) == ANSWERS["1.2"]
