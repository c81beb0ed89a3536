"""What the prose of lesson 7 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

engine = gbt.AdaBoostClassifier(n_estimators=3).fit(x, y)
assert np.allclose(engine.estimator_weights_, np.log([5, 4, 13 / 3]))
assert np.allclose([own.c for own in rounds], engine.estimator_weights_)
by_hand = np.array([[1] * 6, [1, 1, 1, 1, 1, 5], [1, 1, 1, 4, 4, 5]]) / [[6], [10], [16]]
assert np.allclose(engine.row_weights(x, y), by_hand)
assert np.allclose(adaboost.score(rounds, x)[[0, 3, 5]], [1.53, -1.69, 1.24], atol=0.005)
assert np.isclose(np.exp(-y * adaboost.score(rounds, x) / 2).mean(), 0.465, atol=0.001)
assert (curves["training error"] <= curves["the bound"]).all()
perfect = curves["training error"].idxmin()
assert curves["training error"][perfect] == 0
assert curves["held-out error"][600] < curves["held-out error"][perfect] + 0.01
assert margins[599].min() > margins[149].min() > margins[19].min()
assert share[10:].min() > 3 * is_flipped.mean()
assert np.isclose(by_hand[1, 5], ANSWERS["7.2"])
