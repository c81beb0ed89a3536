"""ID3: Quinlan, "Induction of Decision Trees" (1986), section 4.

Every attribute is a set of categories, and a node has a branch for each value of the attribute
that tells the most about the class. `X` may hold text, and so may the labels `y`.

    root = grow(X, y)
    labels = [classify(root, x) for x in X_new]
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.object_]


@dataclass
class Node:
    """A node and all that hangs from it. A leaf has no attribute and no branches."""

    label: Hashable  # The most frequent class among its rows.
    attribute: int | None = None
    branches: dict[Hashable, "Node"] = field(default_factory=dict)


def information(y: Values) -> float:
    """I = −Σ p log₂ p: the bits that it takes to tell a row's class."""
    p = np.array(list(Counter(y).values())) / len(y)
    return -np.sum(p * np.log2(p))


def gain(A: Values, y: Values) -> float:
    """gain(A) = I − E(A), where E(A) is the information still needed once A is known."""
    E = 0.0
    for value in dict.fromkeys(A):
        has_value = np.equal(A, value)
        E += has_value.mean() * information(y[has_value])
    return information(y) - E


def grow(X: Values, y: Values) -> Node:
    """Branch on the attribute of the largest gain, until a node is pure or none is left."""
    X = np.asarray(X, object)
    y = np.asarray(y, object)
    if np.any(X != X):
        raise ValueError("ID3 cannot branch on NaN. Give the gaps a value, or use C4.5.")
    node = Node(label=Counter(y).most_common(1)[0][0])
    # An attribute that was tested higher up has one value here, so it is not tested again.
    attributes = [a for a in range(X.shape[1]) if len(set(X[:, a])) > 1]
    if len(set(y)) == 1 or not attributes:
        return node

    node.attribute = max(attributes, key=lambda a: gain(X[:, a], y))
    A = X[:, node.attribute]
    for value in dict.fromkeys(A):
        has_value = np.equal(A, value)
        node.branches[value] = grow(X[has_value], y[has_value])
    return node


def classify(node: Node, x: Sequence[Hashable]) -> Hashable:
    """Follow one row down. A value with no branch gets the most frequent class of its node."""
    while node.attribute is not None and x[node.attribute] in node.branches:
        node = node.branches[x[node.attribute]]
    return node.label
