"""What the prose of lesson 16 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(Smooth().gradients(0, 0.75), (0.6, 0.512))
assert np.isclose(Smooth().gradients(0, 3**0.5)[1], ANSWERS["16.1"])
people = gbt.datasets.five_people()
why = gbt.BoostingRegressor(criterion=unsquared, n_estimators=1).fit(*people).explain_split(*people)
assert np.allclose(why.candidates["gain"][:2], [ANSWERS["16.2"], 9])
assert min(changes, key=lambda name: changes[name].mean()) == "sampler"
assert changes["sampler"].mean() < -0.05 < min(changes["loss"].mean(), changes["criterion"].mean())
