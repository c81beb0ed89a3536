"""Gradient boosting: Friedman, "Greedy Function Approximation" (2001).

Each round fits a regression tree to the pseudo-responses ỹ = −∂L/∂F, and then gives each leaf the
step γ that lowers the loss of its rows the most. A loss is a class that knows three things: the
best constant F₀, ỹ, and γ.

    F0, trees = boost(X, y, LeastAbsoluteDeviation(), M=100, nu=0.1)
    F = predict(F0, trees, X_new)

The paper limits a tree by its number of leaves J. Here it is limited by depth.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gbt.textbook import cart, tree
from gbt.textbook.tree import Floats, Node


class Loss(Protocol):
    """What `boost` asks of a loss L(y, F)."""

    def start(self, y: Floats) -> float:
        """F₀ = argmin_ρ Σ L(y, ρ)."""

    def pseudo_response(self, y: Floats, F: Floats) -> Floats:
        """ỹ = −∂L(y, F) / ∂F."""

    def step(self, y: Floats, F: Floats) -> float:
        """γ = argmin_γ Σ L(y, F + γ), over the rows of one leaf."""


class LeastSquares:
    """Algorithm 2: L = (y − F)² / 2."""

    def start(self, y: Floats) -> float:
        return y.mean()

    def pseudo_response(self, y: Floats, F: Floats) -> Floats:
        return y - F

    def step(self, y: Floats, F: Floats) -> float:
        return (y - F).mean()


class LeastAbsoluteDeviation:
    """Algorithm 3: L = |y − F|."""

    def start(self, y: Floats) -> float:
        return np.median(y)

    def pseudo_response(self, y: Floats, F: Floats) -> Floats:
        return np.sign(y - F)

    def step(self, y: Floats, F: Floats) -> float:
        return np.median(y - F)


@dataclass
class Huber:
    """Algorithm 4: squared loss up to |y − F| = δ, and absolute loss beyond.

    The paper sets δ to a quantile of |y − F| in each round. Here it is fixed.
    """

    delta: float

    def start(self, y: Floats) -> float:
        return np.median(y)

    def pseudo_response(self, y: Floats, F: Floats) -> Floats:
        return np.clip(y - F, -self.delta, self.delta)

    def step(self, y: Floats, F: Floats) -> float:
        r = y - F
        median = np.median(r)  # γ has no closed form, so take one step from the median.
        return median + np.mean(np.clip(r - median, -self.delta, self.delta))


class TwoClassLogistic:
    """Algorithm 5: L = log(1 + exp(−2yF)), where y is −1 or +1 and F is half the log-odds."""

    def start(self, y: Floats) -> float:
        if set(y) != {-1, 1}:
            raise ValueError("The labels must be −1 and +1, and both must occur.")
        return np.log((1 + y.mean()) / (1 - y.mean())) / 2

    def pseudo_response(self, y: Floats, F: Floats) -> Floats:
        return 2 * y / (1 + np.exp(2 * y * F))

    def step(self, y: Floats, F: Floats) -> float:
        y_tilde = self.pseudo_response(y, F)  # γ has no closed form, so take one Newton step.
        return y_tilde.sum() / np.sum(np.abs(y_tilde) * (2 - np.abs(y_tilde)))


def boost(
    X: Floats, y: Floats, loss: Loss, M: int, nu: float = 0.1, max_depth: int = 3
) -> tuple[float, list[Node]]:
    """Algorithm 1 with trees (section 4.3), each shrunk by the learning rate ν (section 5)."""
    y = np.asarray(y, float)
    F0 = loss.start(y)
    F = np.full(len(y), F0)
    trees = []
    for _ in range(M):
        y_tilde = loss.pseudo_response(y, F)
        root = cart.grow(X, y_tilde, max_depth=max_depth)
        for leaf in root.leaves():
            leaf.value = nu * loss.step(y[leaf.rows], F[leaf.rows])
        F = F + tree.predict(root, X)
        trees.append(root)
    return F0, trees


def predict(F0: float, trees: list[Node], X: Floats) -> Floats:
    """F(x): the first score, and a leaf from each tree."""
    return sum((tree.predict(root, X) for root in trees), start=np.full(len(X), F0))


def softmax(F: Floats) -> Floats:
    """p_k = exp(F_k) / Σ exp(F_l), in each row."""
    odds = np.exp(F - F.max(axis=1, keepdims=True))  # The shift cancels, and prevents overflow.
    return odds / odds.sum(axis=1, keepdims=True)


def boost_classes(
    X: Floats, y: Floats, M: int, nu: float = 0.1, max_depth: int = 3
) -> list[list[Node]]:
    """Algorithm 6: a list of trees for each of K classes. y is `cart.one_hot(labels)`."""
    y = np.asarray(y, float)
    N, K = y.shape
    F = np.zeros((N, K))
    trees: list[list[Node]] = [[] for _ in range(K)]
    for _ in range(M):
        p = softmax(F)
        for k in range(K):
            y_tilde = y[:, k] - p[:, k]
            root = cart.grow(X, y_tilde, max_depth=max_depth)
            for leaf in root.leaves():
                r = y_tilde[leaf.rows]
                gamma = (K - 1) / K * r.sum() / np.sum(np.abs(r) * (1 - np.abs(r)))
                leaf.value = nu * gamma
            F[:, k] += tree.predict(root, X)
            trees[k].append(root)
    return trees


def predict_classes(trees: list[list[Node]], X: Floats) -> Floats:
    """Each class's probability, from the trees of `boost_classes`."""
    return softmax(np.column_stack([predict(0.0, of_class, X) for of_class in trees]))
