"""What the prose of lesson 15 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(sent["measured"][:2], sent["by hand"][:2], rtol=0.03)
assert same["data"] and same["feature"] and (0.1 + 0.2) + 0.3 != 0.1 + (0.2 + 0.3)
gain = gbt.textbook.objective.Objective(lam=0).gain
for sums, (cut, wanted) in zip(parts.values(), [(1, 8), (2, 24), (2, 64 / 3)]):
    gains = {k: gain(*sums[:k].sum(axis=0), *sums[k:].sum(axis=0)) for k in (1, 2)}
    assert max(gains, key=gains.get) == cut and np.isclose(gains[cut], wanted)
assert np.isclose(sent["measured"]["data"] / 200, ANSWERS["15.1"], rtol=0.03)
