"""XGBoost's boosting loop: Chen and Guestrin, "XGBoost" (2016), section 2.

Friedman's trees are fitted to g alone, and get their leaves afterwards. These trees use g and h
for both, so each is a step of Newton's method. `search` is the `candidates` of `exact_greedy` or
of `sparsity_aware`, or any function like them:

    def search(X, g, h, rows, gain):
        propose = approximate.local_proposal(X, h, eps=0.1)
        return approximate.candidates(X, g, h, rows, gain, propose)

    trees = boost(X, y, objective.squared, K=100, search=search)
"""

from collections.abc import Callable, Iterable

import numpy as np

from gbt.textbook import exact_greedy, tree
from gbt.textbook.objective import Derivatives, Gain, Objective
from gbt.textbook.tree import Floats, Node, Rows, Split

Search = Callable[[Floats, Floats, Floats, Rows, Gain], Iterable[Split]]

DEFAULT = Objective(lam=1.0, gamma=0.0)


def rules(
    X: Floats,
    g: Floats,
    h: Floats,
    objective: Objective = DEFAULT,
    search: Search = exact_greedy.candidates,
) -> tuple[tree.FindSplit, tree.LeafValue]:
    """How a node finds its split and its weight. Any order of growth can use the two."""

    def find_split(rows: Rows) -> Split | None:
        split = tree.best(search(X, g, h, rows, objective.gain))
        return split if split is not None and split.gain > 0 else None

    def leaf_weight(rows: Rows) -> float:
        return objective.weight(g[rows].sum(), h[rows].sum())

    return find_split, leaf_weight


def boost(
    X: Floats,
    y: Floats,
    derivatives: Derivatives,
    K: int,
    eta: float = 0.1,
    max_depth: int = 3,
    objective: Objective = DEFAULT,
    search: Search = exact_greedy.candidates,
    base_score: float = 0.0,
) -> list[Node]:
    """Add K trees to the base score, each shrunk by the learning rate η (section 2.3)."""
    X = np.asarray(X, float)
    y = np.asarray(y, float)
    y_hat = np.full(len(y), base_score)
    trees = []
    for _ in range(K):
        g, h = derivatives(y, y_hat)
        find_split, leaf_weight = rules(X, g, h, objective, search)
        f = tree.grow(X, np.arange(len(y)), find_split, leaf_weight, max_depth)
        for leaf in f.leaves():
            leaf.value *= eta
        y_hat = y_hat + tree.predict(f, X)
        trees.append(f)
    return trees


def predict(trees: list[Node], X: Floats, base_score: float = 0.0) -> Floats:
    """Equation 1: ŷ = Σ f_k(x), on top of the base score."""
    return sum((tree.predict(f, X) for f in trees), start=np.full(len(X), base_score))
