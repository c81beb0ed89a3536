"""What the prose of lesson 17 claims. It runs after the notebook, in its kernel."""

import numpy as np

from gbt.course.exercises import ANSWERS

assert len(deliveries) == 10_012 and losses["momentum"][80] < losses["plain"][320]
assert misses["uplift forest"] < misses["two boosters"]
assert ours.logpdf(y_new).mean() > one_width.logpdf(y_new).mean()
three = nesterov(data, 3, 1.0)
steps = np.column_stack([own.predict(X[:50]) for own in three.trees_])
assert np.allclose(np.linalg.lstsq(steps, three.predict(X[:50]) - y.mean())[0], ANSWERS["17.1"])
assert uplift([100, 100, 100, 0], [100, 0, 100, 0]) == ANSWERS["17.2"]
