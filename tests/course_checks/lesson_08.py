"""What the prose of lesson 8 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(why.candidates["gain"], [8.75, 23.625, 343 / 24, 5.6])
assert np.allclose(one_tree().predict(people), [9, 9, 3.75, 3.75, 3.75])
trees = newton.boost(people, hours, objective.squared, K=20, eta=0.3, max_depth=2, base_score=6)
engine = one_tree(n_estimators=20, learning_rate=0.3, max_depth=2)
assert np.allclose(newton.predict(trees, people, base_score=6), engine.predict(people))
assert held_out["no brake"].idxmin() < 15
assert (held_out.iloc[-1, 1:] < held_out.iloc[-1, 0] - 0.05).all()
child = one_tree(max_depth=2).explain_split(people, hours, node=1)
assert np.isclose(child.candidates["gain"][0], ANSWERS["8.1"])
assert np.allclose(one_tree(reg_alpha=2).trees_[0].nodes["value"][1:], ANSWERS["8.2"])
seeds = np.c_[1:9], [0, 0, 0, 1, 0, 1, 1, 1]
root = gbt.BoostingClassifier(n_estimators=1, reg_lambda=1).fit(*seeds).explain_split(*seeds)
assert np.isclose(root.candidates["gain"][2], ANSWERS["8.3"])
