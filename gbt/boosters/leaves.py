"""Change a grown tree's values: refit its leaves, and keep them monotone."""

import numpy as np

from gbt.model.tree import Tree


def set_leaves(tree: Tree, leaves: np.ndarray, values: np.ndarray) -> Tree:
    """Give the leaves new values, and each inner node the H-weighted mean of its children's."""
    given = np.zeros(len(tree.nodes))
    given[leaves] = values
    value, left, cover = given.tolist(), tree.nodes["left"].tolist(), tree.nodes["H"].tolist()
    for node in reversed(range(len(left))):
        if (a := left[node]) >= 0:
            value[node] = (value[a] * cover[a] + value[a + 1] * cover[a + 1]) / cover[node]
    return tree.with_node_values(np.array(value))


def keep_monotone(tree: Tree, directions: np.ndarray) -> Tree:
    """Below a constrained split, clip each side at the midpoint of the two children's values."""
    value, bounds = tree.nodes["value"].copy(), {0: (-np.inf, np.inf)}
    for node, (feature, left) in enumerate(tree.nodes[["feature", "left"]].tolist()):
        if left < 0:
            continue
        low, high = bounds[left] = bounds[left + 1] = bounds[node]
        if directions[feature]:
            middle = value[left : left + 2].clip(low, high).mean()
            below, above = (left, left + 1) if directions[feature] > 0 else (left + 1, left)
            bounds[below], bounds[above] = (low, middle), (middle, high)
        for child in left, left + 1:
            value[child] = np.clip(value[child], *bounds[child])
    return tree.with_node_values(value)
