"""Leaf-wise growth, as in LightGBM: Shi, "Best-first Decision Tree Learning" (2007).

A node's best split does not depend on when it is made, so the order of growth matters only when
the number of leaves is limited. Then it decides where they are spent.

    find_split, leaf_weight = newton.rules(X, g, h)
    root = grow(X, np.arange(len(X)), find_split, leaf_weight, max_leaves=31)
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from gbt.textbook.tree import FindSplit, Floats, LeafValue, Node, Rows, Split


class Waiting(NamedTuple):
    """A leaf whose best split is known, but not yet made."""

    node: Node
    depth: int
    split: Split


def best_first(leaf: Waiting) -> tuple[float, ...]:
    """Leaf-wise: the largest gain goes next, however deep it lies."""
    return (leaf.split.gain,)


def level_first(leaf: Waiting) -> tuple[float, ...]:
    """Depth-wise: a level is finished before the next begins. Gain decides only within it."""
    return (-leaf.depth, leaf.split.gain)


def grow(
    X: Floats,
    rows: Rows,
    find_split: FindSplit,
    leaf_value: LeafValue,
    max_leaves: float,
    max_depth: float = math.inf,
    priority: Callable[[Waiting], tuple[float, ...]] = best_first,
) -> Node:
    """Split the waiting leaf of the highest priority, until there are `max_leaves` leaves."""
    waiting: list[Waiting] = []

    def add_leaf(rows: Rows, depth: int) -> Node:
        node = Node(rows, leaf_value(rows))
        split = find_split(rows) if depth < max_depth else None
        if split is not None:
            waiting.append(Waiting(node, depth, split))
        return node

    root = add_leaf(rows, depth=0)
    while waiting and len(root.leaves()) < max_leaves:
        waiting.sort(key=priority, reverse=True)  # Of equal leaves, the oldest stays first.
        node, depth, split = waiting.pop(0)
        node.split = split
        node.children = tuple(add_leaf(side, depth + 1) for side in split.sides(X, node.rows))
    return root
