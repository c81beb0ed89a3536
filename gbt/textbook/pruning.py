"""Minimal cost-complexity pruning: chapter 3 of Breiman, Friedman, Olshen and Stone (1984).

A tree T costs R_α(T) = R(T) + α |T|: its error on the training rows, and α for each leaf. As α
rises from 0, the cheapest subtree shrinks from the whole tree to its root. Rows that the tree
has not seen then choose among these few subtrees.

    R = resubstitution(y, cart.variance)
    for alpha, subtree in sequence(cart.grow(X, y), R): ...
"""

import math
from collections.abc import Callable

import numpy as np

from gbt.textbook.cart import Impurity
from gbt.textbook.tree import Floats, Node

Risk = Callable[[Node], float]


def resubstitution(y: Floats, impurity: Impurity, w: Floats | None = None) -> Risk:
    """R(t) = p(t) i(t): what node t adds to the training error if it is a leaf.

    The book prunes classification trees by `cart.error`, whichever impurity grew them.
    scikit-learn prunes by the impurity that grew them.
    """
    y = np.asarray(y, float)
    weights = np.ones(len(y)) if w is None else np.asarray(w, float)

    def R(t: Node) -> float:
        p = weights[t.rows].sum() / weights.sum()
        return p * impurity(y[t.rows], weights[t.rows])

    return R


def cost(T: Node, R: Risk, alpha: float) -> float:
    """R_α(T) = R(T) + α |T|."""
    return sum(R(leaf) + alpha for leaf in T.leaves())


def prune(t: Node, R: Risk, alpha: float) -> Node:
    """T(α), the smallest subtree of the least cost. The tree that is given stays whole."""
    as_leaf = Node(t.rows, t.value)
    children = tuple(prune(child, R, alpha) for child in t.children)
    as_branch = Node(t.rows, t.value, t.split, children)
    leaf_cost = cost(as_leaf, R, alpha)
    branch_cost = cost(as_branch, R, alpha)
    if leaf_cost < branch_cost or math.isclose(leaf_cost, branch_cost, rel_tol=1e-12):
        return as_leaf
    return as_branch


def link_strength(t: Node, R: Risk) -> float:
    """g(t) = (R(t) − R(T_t)) / (|T_t| − 1): the α at which the branch T_t stops paying."""
    return (R(t) - cost(t, R, alpha=0)) / (len(t.leaves()) - 1)


def sequence(root: Node, R: Risk) -> list[tuple[float, Node]]:
    """Cut the weakest link again and again. Each subtree comes with the α from which it is best."""
    T = prune(root, R, alpha=0)
    subtrees = [(0.0, T)]
    while T.split is not None:
        alpha = min(link_strength(t, R) for t in T.walk() if t.split is not None)
        T = prune(T, R, alpha)
        subtrees.append((alpha, T))
    return subtrees
