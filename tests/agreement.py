"""Grow the textbook's tree under the engine's parameters, and hold the engine's tree to it."""

import math

import numpy as np
import pytest

from gbt.textbook import leafwise, newton, sparsity_aware
from gbt.textbook.objective import Objective

ROUNDING = 1e-9  # The engine refuses a gain that rounding could explain, so the textbook must too.


def breadth_first(root):
    nodes = [root]
    for node in nodes:
        nodes.extend(node.children)
    return nodes


def textbook_nodes(
    X,
    g,
    h,
    propose=None,
    score=None,
    growth="depthwise",
    max_depth=3,
    max_leaves=math.inf,
    reg_lambda=0.0,
    reg_alpha=0.0,
    min_split_gain=0.0,
    min_samples_leaf=1,
    min_child_weight=0.0,
):
    """The nodes, as the engine numbers them. `score(left rows, right rows)` replaces the gain."""

    def search(X, g, h, rows, gain):
        for split in sparsity_aware.candidates(X, g, h, rows, gain, propose):
            sides = split.sides(X, rows)
            if min(len(side) for side in sides) < min_samples_leaf:
                continue
            if min(h[side].sum() for side in sides) < min_child_weight:
                continue
            if score is not None:
                split = split._replace(gain=score(*sides) - min_split_gain)
            if split.gain > ROUNDING:
                yield split

    objective = Objective(reg_lambda, min_split_gain, reg_alpha)
    find_split, leaf_weight = newton.rules(X, g, h, objective, search)
    made = []

    def note_and_weigh(rows):
        made.append(id(rows))
        return leaf_weight(rows)

    priority = leafwise.best_first if growth == "leafwise" else leafwise.level_first
    rows = np.flatnonzero(h > 0)
    root = leafwise.grow(X, rows, find_split, note_and_weigh, max_leaves, max_depth, priority)
    if growth == "leafwise":
        return sorted(root.walk(), key=lambda node: made.index(id(node.rows)))
    return breadth_first(root)


def assert_same_splits(tree, nodes, X, h, gain_factor=1.0):
    """The shape, and each node's rows, test, default direction and gain."""
    frame = tree.to_frame()
    numbers = {id(node): number for number, node in enumerate(nodes)}
    first_children = [numbers[id(node.children[0])] if node.children else -1 for node in nodes]
    assert frame["left"].tolist() == first_children
    for node, found in zip(nodes, frame.itertuples()):
        assert found.n == len(node.rows)
        if node.split is None:
            continue
        feature, threshold, gain, missing_left = node.split
        if not np.isnan(X[node.rows, feature]).any():  # Then the engine takes the heavier child.
            left, right = node.children
            missing_left = h[left.rows].sum() >= h[right.rows].sum() - ROUNDING
        assert (found.feature, found.missing_goes == "left") == (feature, missing_left)
        assert np.allclose([found.threshold, found.gain], [threshold, gain_factor * gain])


def assert_same_tree(tree, nodes, X, g, h, rate=1.0):
    """The splits, and each node's sums and value too."""
    assert_same_splits(tree, nodes, X, h)
    for node, found in zip(nodes, tree.to_frame().itertuples()):
        assert np.allclose([found.G, found.H], [g[node.rows].sum(), h[node.rows].sum()])
        assert found.value == pytest.approx(rate * node.value, abs=1e-8)
