"""What the prose of lesson 4 claims. It runs after the notebook, in its kernel."""

import numpy as np

from gbt.course.exercises import ANSWERS

stages_by_hand = np.array(list(by_hand.staged_predict(people)))
assert np.allclose(stages_by_hand[:2], [[10.5, 10.5, 3, 3, 3], [10.75, 10.75, 3.25, 3.25, 2]])
assert np.allclose(boost(people, hours, 3, 1, 1), stages_by_hand[2])
second = 2 * by_hand.explain_split(people, hours, 1).candidates["gain"]
assert np.allclose(second, [0.3125, 0, 5 / 6, 1.25])
assert np.allclose((stages_by_hand[2] - stages_by_hand[1])[[0, -1]], ANSWERS["4.1"])
assert np.isclose(np.sum((hours - boost(people, hours, 1, 0.5, 1)) ** 2), ANSWERS["4.2"])
assert np.mean((stages[-1] - np.sin(grid[:, 0])) ** 2) < 0.05
assert (pd.DataFrame(training).idxmin(axis=1) == "η = 1").all()
assert pd.DataFrame(held_out).iloc[-1].idxmin() == "η = 0.1"
