"""What the prose of lesson 5 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(ann["loss"], [0.105, 0.511, 0.223], atol=0.001)
assert np.allclose(ann.iloc[:, 1:].T, [[-0.1, -0.4, 0.2], [0.09, 0.24, 0.16]] * 2, atol=1e-5)
assert np.isclose(start, model.base_score_)
assert np.isclose(sigmoid(total), model.predict_proba(applicant)[0, 1])
assert np.abs(groups["predicted"] - groups["repaid"]).max() < 0.1
ten, labels = np.c_[0:10], [0] * 5 + [1] * 3 + [2] * 2
three = gbt.BoostingClassifier(n_estimators=1).fit(ten, labels).explain_round(ten, labels)
assert np.allclose(three.g[5], [0.5, -0.7, 0.2]) and np.allclose(three.h[5], [0.25, 0.21, 0.16])
rare = gbt.BoostingClassifier(n_estimators=1).fit(ten, [1] + [0] * 9)
assert np.isclose(rare.base_score_, ANSWERS["5.1"], atol=1e-4)
assert np.allclose(np.ravel(objective.logistic(np.zeros(1), np.log([3]))), ANSWERS["5.2"])
