"""What the prose of lesson 2 claims. It runs after the notebook, in its kernel."""

import numpy as np

import gbt
from gbt.course.exercises import ANSWERS

assert np.allclose(scan.loc[[3.5, 5.5]], [2.4, 4.39], atol=0.005)
for name in scan:
    engine = gbt.DecisionTreeClassifier(criterion=name).fit(depth, came_up)
    assert np.allclose(engine.explain_split(depth, came_up).candidates["gain"], scan[name])
columns = garden.assign(tray=list("abcdefgh")).to_numpy(object)
assert np.allclose([id3.gain(A, came_up) for A in columns.T], [0.549, 0.311, 1], atol=0.001)
tests = [c45.Test(k, tuple(set(A))) for k, A in enumerate(columns.T)]
ratios = [c45.gain_ratio(test, columns, classes, weights) for test in tests]
assert np.allclose(ratios, [0.575, 0.384, 0.333], atol=0.001)
assert id3.grow(columns, came_up).attribute == 2 and c45.grow(columns, classes).test.attribute == 0
assert classifier.score(wines, grape) > 0.95
assert np.ptp(criteria.table["error"]) < criteria.table["error_std"].max()
assert np.isclose(scan["gini"][4.5], ANSWERS["2.2"])
