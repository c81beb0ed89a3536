"""Breiman, "Bagging Predictors" (1996) and "Random Forests" (2001).

Deep trees have little bias and much variance. Bagging averages the variance away, over trees
that each see a bootstrap sample. A random forest also lets each node try only m of the features,
which makes the trees less alike, and so makes their average steadier.

    random = np.random.default_rng(0)
    samples = bootstrap(len(y), 50, random)
    bagged = grow(X, y, samples)
    forest = grow(X, y, samples, draw_features=feature_draws(X.shape[1], 3, random))

For classes, y is `cart.one_hot(labels)`, and the trees' class shares are averaged. Where the
leaves are pure, that is Breiman's vote.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from gbt.textbook import cart, tree
from gbt.textbook.tree import Floats, Node


def bootstrap(N: int, B: int, random: np.random.Generator) -> Floats:
    """B samples of N rows drawn with replacement. Each is a count of every row's draws."""
    counts = [np.bincount(random.integers(N, size=N), minlength=N) for _ in range(B)]
    return np.array(counts, float)


def feature_draws(p: int, m: int, random: np.random.Generator) -> Callable[[], Iterable[int]]:
    """A function that draws m of the p features afresh whenever a node calls it."""
    return lambda: sorted(random.choice(p, size=m, replace=False))


def grow(
    X: Floats,
    y: Floats,
    samples: Floats,
    impurity: cart.Impurity = cart.variance,
    max_depth: float = math.inf,
    draw_features: Callable[[], Iterable[int]] | None = None,
) -> list[Node]:
    """An unpruned tree for each sample. A row that was drawn twice has the weight 2."""
    return [cart.grow(X, y, impurity, counts, max_depth, draw_features) for counts in samples]


def predict(trees: list[Node], X: Floats) -> Floats:
    """The mean of the trees' predictions."""
    return np.mean([tree.predict(root, X) for root in trees], axis=0)


def out_of_bag(trees: list[Node], samples: Floats, X: Floats) -> Floats:
    """Predict each training row by the trees that never saw it, or as NaN if they all did.

    A sample misses a row with probability (1 − 1/N)^N ≈ 1/e, so this is a held-out test for free.
    """
    each = np.array([tree.predict(root, X) for root in trees])
    predictions = np.full(each.shape[1:], np.nan)
    for i in range(len(predictions)):
        unseen = samples[:, i] == 0
        if unseen.any():
            predictions[i] = each[unseen, i].mean(axis=0)
    return predictions
