"""CART: Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees" (1984).

One procedure grows both kinds of tree. For regression, y holds numbers. For classification, y is
`one_hot(labels)`, so a node's mean of y is the share p(j | t) of each class j in it.

    root = grow(X, one_hot(labels), gini)
    shares = tree.predict(root, X_new)

CART grows a tree too large on purpose, and `pruning` cuts it back. The book's surrogate splits
and sets of categories are left out: features are numbers, and a missing one goes right.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from gbt.textbook import tree
from gbt.textbook.tree import Floats, Node, Rows, Split

Impurity = Callable[[Floats, Floats], float]  # i(t), from a node's targets y and weights w.


def one_hot(labels: ArrayLike) -> Floats:
    """A column for each class, in sorted order, that holds 1 in the rows of that class."""
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    return np.eye(len(classes))[codes]


def shares(y: Floats, w: Floats) -> Floats:
    """p(j | t): the share of a node's weight that each class j holds."""
    if y.ndim != 2:
        raise ValueError("This impurity needs a column for each class: pass one_hot(labels) as y.")
    return w @ y / w.sum()


def gini(y: Floats, w: Floats) -> float:
    """1 − Σ p²: the chance that two rows drawn at random differ in class."""
    p = shares(y, w)
    return 1 - np.sum(p**2)


def entropy(y: Floats, w: Floats) -> float:
    """−Σ p log₂ p: the bits that it takes to tell a row's class."""
    p = shares(y, w)
    p = p[p > 0]
    return -np.sum(p * np.log2(p))


def error(y: Floats, w: Floats) -> float:
    """1 − max p: the share that is wrong when the node names its heaviest class."""
    return 1 - shares(y, w).max()


def variance(y: Floats, w: Floats) -> float:
    """The mean of (y − ȳ)²: the squared error when the node predicts its mean."""
    mean = w @ y / w.sum()
    return np.sum(w @ (y - mean) ** 2) / w.sum()


def candidates(
    X: Floats, y: Floats, w: Floats, rows: Rows, impurity: Impurity, features: Iterable[int]
) -> Iterator[Split]:
    """Every split s of a node t, with its gain: Δi(s, t) times the node's weight.

    The book has Δi(s, t) = i(t) − p_L i(t_L) − p_R i(t_R). Multiplying by the weight changes no
    choice, and lets the gains of different nodes be compared.
    """

    def total_impurity(part: Rows) -> float:
        return w[part].sum() * impurity(y[part], w[part])

    before = total_impurity(rows)
    for feature in features:
        x = X[rows, feature]
        for threshold in tree.midpoints(x):
            goes_left = x <= threshold
            after = total_impurity(rows[goes_left]) + total_impurity(rows[~goes_left])
            yield Split(feature, threshold, before - after)


def grow(
    X: Floats,
    y: Floats,
    impurity: Impurity = variance,
    w: Floats | None = None,
    max_depth: float = math.inf,
    draw_features: Callable[[], Iterable[int]] | None = None,
) -> Node:
    """Take the best split of every node that is not pure, even if it gains nothing.

    A split that gains nothing may open the way to one that does, as in XOR. `draw_features` is
    for random forests, where each node may try only some of the features.
    """
    X = np.asarray(X, float)
    y = np.asarray(y, float)
    weights = np.ones(len(y)) if w is None else np.asarray(w, float)

    def find_split(rows: Rows) -> Split | None:
        if np.all(y[rows] == y[rows[0]]):
            return None
        features = range(X.shape[1]) if draw_features is None else draw_features()
        return tree.best(candidates(X, y, weights, rows, impurity, features))

    def mean(rows: Rows) -> Floats:
        return np.average(y[rows], axis=0, weights=weights[rows])

    return tree.grow(X, np.flatnonzero(weights > 0), find_split, mean, max_depth)
