"""Discrete AdaBoost (Freund and Schapire, 1997) and Real AdaBoost (Schapire and Singer, 1999).

The symbols are those of Algorithms 1 and 2 in Friedman, Hastie and Tibshirani, "Additive Logistic
Regression" (2000). The labels y are −1 and +1, and the sign of F(x) = Σ c_m f_m(x) predicts them.

    rounds = discrete(X, y, M=50)
    labels = np.sign(score(rounds, X_new))
"""

from typing import NamedTuple

import numpy as np

from gbt.textbook import cart, tree
from gbt.textbook.tree import Floats, Node

NEARLY_ZERO = 1e-15  # It stands in for a probability of 0, whose logarithm is infinite.


class Round(NamedTuple):
    """One term c f(x) of the sum, and the weights w of the rows that f was fitted to."""

    c: float
    f: Node
    w: Floats


def fit_probability(X: Floats, y: Floats, w: Floats, max_depth: int) -> Node:
    """The weak learner: a small tree whose leaves hold p(x), the weighted share of y = +1."""
    if not np.isin(y, [-1, 1]).all():
        raise ValueError("AdaBoost's labels must be −1 and +1.")
    # The variance of a column of 0 and 1 is half of its Gini impurity, so this is a Gini tree.
    return cart.grow(X, (y + 1) / 2, cart.variance, w, max_depth)


def discrete(X: Floats, y: Floats, M: int, max_depth: int = 1) -> list[Round]:
    """Algorithm 1. Each tree votes −1 or +1, and its say c grows as its error falls."""
    y = np.asarray(y, float)
    w = np.ones(len(y)) / len(y)
    rounds = []
    for _ in range(M):
        f = fit_probability(X, y, w, max_depth)
        for leaf in f.leaves():
            leaf.value = 1.0 if leaf.value > 0.5 else -1.0
        wrong = tree.predict(f, X) != y
        err = w[wrong].sum()
        c = np.log((1 - err) / max(err, NEARLY_ZERO))
        rounds.append(Round(c, f, w))
        if err == 0:
            break  # The weights would stay as they are, and the same tree would come again.
        w = w * np.exp(c * wrong)
        w = w / w.sum()
    return rounds


def real(X: Floats, y: Floats, M: int, max_depth: int = 1) -> list[Round]:
    """Algorithm 2. Each leaf has a say of its own: half the log-odds of its weighted rows."""
    y = np.asarray(y, float)
    w = np.ones(len(y)) / len(y)
    rounds = []
    for _ in range(M):
        f = fit_probability(X, y, w, max_depth)
        for leaf in f.leaves():
            p = np.clip(leaf.value, NEARLY_ZERO, 1 - NEARLY_ZERO)
            leaf.value = np.log(p / (1 - p)) / 2
        rounds.append(Round(1.0, f, w))
        w = w * np.exp(-y * tree.predict(f, X))
        w = w / w.sum()
    return rounds


def score(rounds: list[Round], X: Floats) -> Floats:
    """F(x) = Σ c_m f_m(x)."""
    return np.sum([c * tree.predict(f, X) for c, f, _ in rounds], axis=0)
