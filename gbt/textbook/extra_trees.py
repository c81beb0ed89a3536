"""Geurts, Ernst and Wehenkel, "Extremely randomized trees" (2006).

A node does not search for a feature's best threshold. It draws one at random, between its own least
and greatest values, and only the features compete. The trees then differ so much that they need no
bootstrap, and each is grown on all the rows.

    draw = uniform_draws(np.random.default_rng(0))
    trees = [grow(X, y, random_proposal(X, draw)) for _ in range(50)]
    predictions = forest.predict(trees, X_new)

The same proposal serves boosting, in `approximate.candidates` or `sparsity_aware.candidates`.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gbt.textbook import cart, tree
from gbt.textbook.approximate import Proposal
from gbt.textbook.tree import Floats, Node, Rows, Split

Draw = Callable[[int, Rows], Floats]  # From a feature k and a node's rows to numbers in [0, 1).


def uniform_draws(random: np.random.Generator, n_thresholds: int = 1) -> Draw:
    """Fresh numbers whenever a node asks. The paper draws one for each feature."""
    return lambda k, rows: random.random(n_thresholds)


def random_proposal(X: Floats, draw: Draw) -> Proposal:
    """Thresholds that are uniform over the node's range of a feature. A constant one has none."""

    def propose(k: int, rows: Rows) -> Floats:
        x = X[rows, k]
        if len(x) == 0 or x.min() == x.max():
            return np.empty(0)
        return np.sort(x.min() + draw(k, rows) * (x.max() - x.min()))

    return propose


def grow(
    X: Floats,
    y: Floats,
    propose: Proposal,
    impurity: cart.Impurity = cart.variance,
    max_depth: float = math.inf,
    draw_features: Callable[[], Iterable[int]] | None = None,
) -> Node:
    """Split every node that is not pure, at the best of its features' random thresholds."""

    def total_impurity(rows: Rows) -> float:
        return len(rows) * impurity(y[rows], np.ones(len(rows)))

    def candidates(rows: Rows) -> Iterator[Split]:
        for k in range(X.shape[1]) if draw_features is None else draw_features():
            for threshold in propose(k, rows):
                goes_left = X[rows, k] <= threshold
                after = total_impurity(rows[goes_left]) + total_impurity(rows[~goes_left])
                yield Split(k, threshold, total_impurity(rows) - after)

    def find_split(rows: Rows) -> Split | None:
        return None if np.all(y[rows] == y[rows[0]]) else tree.best(candidates(rows))

    def mean(rows: Rows) -> Floats:
        return y[rows].mean(axis=0)

    return tree.grow(X, np.arange(len(y)), find_split, mean, max_depth)
