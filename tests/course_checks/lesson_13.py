"""What the prose of lesson 13 claims. It runs after the notebook, in its kernel."""

import numpy as np

from gbt.course.exercises import ANSWERS

assert np.allclose([value(root, [15, 1], S) for S in ([], [0], [1], [0, 1])], [5.2, 10, 6, 12])
assert np.allclose(shapley(root, [15, 1]), [5.4, 1.4])
bills = np.asarray(small.contributions(people))
assert np.allclose(bills[0], [5.4, 1.4, 5.2]) and np.allclose(bills[3, :2], ANSWERS["13.1"])
assert np.allclose(np.asarray(model.contributions(X_new)).sum(axis=1), scores)
by_years = phi["Seniority"].groupby(X_new["Seniority"].to_numpy()).mean()
assert by_years[0] < 0 and by_years[5] - by_years[0] > by_years[10] - by_years[5]
