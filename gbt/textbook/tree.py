"""A binary tree, and the recursion that grows one. The other files say how to choose a split.

`X` holds a row for each example and a column for each feature. A node knows its examples by
their row numbers, which the papers call its instance set I.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


class Split(NamedTuple):
    """The question "is x[feature] ≤ threshold?", and what asking it gains. Yes goes left."""

    feature: int
    threshold: float
    gain: float
    missing_left: bool = False  # NaN has no answer, so it takes this default direction.

    def sides(self, X: Floats, rows: Rows) -> tuple[Rows, Rows]:
        """Those of `rows` that go left, and those that go right."""
        x = X[rows, self.feature]
        goes_left = np.where(np.isnan(x), self.missing_left, x <= self.threshold)
        return rows[goes_left], rows[~goes_left]


@dataclass
class Node:
    """A node and all that hangs from it. A leaf has no split and no children."""

    rows: Rows  # The training rows that reach it.
    value: Floats | float  # What it predicts if it is a leaf.
    split: Split | None = None
    children: tuple["Node", ...] = ()  # The left one, then the right.

    def walk(self) -> Iterator["Node"]:
        """This node, then its left branch, then its right branch."""
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list["Node"]:
        """The leaves from left to right."""
        return [node for node in self.walk() if node.split is None]


FindSplit = Callable[[Rows], Split | None]
LeafValue = Callable[[Rows], Floats | float]


def midpoints(x: Floats) -> Floats:
    """A threshold halfway between each two neighbouring values. No other would part x anew."""
    distinct = np.unique(x[~np.isnan(x)])
    return (distinct[:-1] + distinct[1:]) / 2


def best(candidates: Iterable[Split]) -> Split | None:
    """The candidate of the largest gain. Of gains that differ only by rounding, the first wins."""
    winner = None
    for split in candidates:
        if winner is None or split.gain > winner.gain and not math.isclose(split.gain, winner.gain):
            winner = split
    return winner


def grow(
    X: Floats, rows: Rows, find_split: FindSplit, leaf_value: LeafValue, max_depth: float
) -> Node:
    """Split the rows in two, and then each half, until `find_split` declines or depth runs out."""
    node = Node(rows, leaf_value(rows))
    if max_depth > 0:
        node.split = find_split(rows)
    if node.split is not None:
        sides = node.split.sides(X, rows)
        node.children = tuple(
            grow(X, side, find_split, leaf_value, max_depth - 1) for side in sides
        )
    return node


def predict(root: Node, X: Floats) -> Floats:
    """The value of the leaf that each row falls into."""
    X = np.asarray(X, float)
    predictions = np.empty((len(X), *np.shape(root.value)))

    def descend(node: Node, rows: Rows) -> None:
        if node.split is None:
            predictions[rows] = node.value
            return
        for child, side in zip(node.children, node.split.sides(X, rows)):
            descend(child, side)

    descend(root, np.arange(len(X)))
    return predictions
