"""What the prose of lesson 18 claims. It runs after the notebook, in its kernel."""

import numpy as np

from gbt.course.exercises import ANSWERS

assert X.shape == (1030, 8) and len(patients) == 442
assert all(own.describe(0) == "age ≤ 27.5" for own in insistent.trees_)

# The scan finds what the engine does.
stump = gbt.grow_tree(data, y.mean() - y, split_method="exact", max_depth=1).nodes[0]
found_gain, found = scan(X.to_numpy(float), y.mean() - y, np.ones(len(y)))
assert np.isclose(found_gain, stump["gain"])
assert (found.feature, found.threshold) == (stump["feature"], stump["threshold"])


# The eight rows.
class Root(gbt.Chooser):
    def __init__(self, column):
        self.column = column

    def choose(self, node):
        return node.best if node.path else gbt.Split(self.column, 0.5)


abc = np.array([[0, 0, 1, 1, 0, 0, 1, 1], [0, 0, 1, 1, 1, 1, 0, 0], [0, 1, 0, 0, 1, 0, 1, 1]]).T
target = 4.0 * (abc[:, 0] != abc[:, 1])
assert (4 * abc[:, 2] != target).sum() == 2
for chooser, by_hand in (None, [4, 2, 2]), (Root(0), [0, 8, 8]):
    by_gbt = gbt.grow_tree(abc, -target, reg_lambda=0, chooser=chooser, **shape).nodes["gain"]
    assert np.allclose(by_gbt[:3], by_hand)

# Looking ahead.
assert lost.min() > -1e-9 and lost[:10].mean() < 0.1
assert 0.28 < lost[50:].mean() < 0.39 and lost[50:].max() > 0.5
greedy, looking = ahead.table.itertuples()
assert 0.01 < -looking.difference / greedy.rmse < 0.03 and looking.low < 0 < looking.high

# Halves.
plain, judged, stumps, _ = halves.table.itertuples()
assert judged.leaves < plain.leaves / 10 and round(judged.difference) == -3
assert 0 < judged.high < 0.5 and stumps.rmse <= judged.rmse
assert too_strict.table["low"][1] > 0

# A node's sample.
_, of_200, _, of_10 = glances.table.itertuples()
assert 650 < glances.models[0].trees_[0].nodes["n"][0] < 700
assert of_200.regret > 0.1 and abs(of_200.difference) < 0.2 and of_200.low < 0
assert of_10.regret > 0.5 and of_10.low > 0


class NoLeft(gbt.Chooser):
    def choose(self, node):
        return None if node.path == "L" else node.best


assert gbt.grow_tree(data, y.mean() - y, max_depth=3, chooser=NoLeft()).n_leaves == ANSWERS["18.1"]
