"""XGBoost's objective: Chen and Guestrin, "XGBoost" (2016), sections 2.1 and 2.2.

The next tree f should lower Σ l(y, ŷ + f(x)) + Ω(f). To second order, a row's loss changes by
g f + ½ h f², where g and h are the loss's derivatives at ŷ. All the rows of a leaf share one
weight w, so only their sums G and H matter, and the rest is the algebra of a parabola.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gbt.textbook.tree import Floats

Derivatives = Callable[[Floats, Floats], tuple[Floats, Floats]]  # From y and ŷ to g and h.
Gain = Callable[[float, float, float, float], float]  # From G_L, H_L, G_R and H_R.


def squared(y: Floats, y_hat: Floats) -> tuple[Floats, Floats]:
    """g and h of l = (y − ŷ)² / 2."""
    return y_hat - y, np.ones(len(y))


def logistic(y: Floats, y_hat: Floats) -> tuple[Floats, Floats]:
    """g and h of the log loss, where y is 0 or 1 and ŷ is the log-odds."""
    if y.min() < 0 or y.max() > 1:
        raise ValueError("The labels must be 0 and 1.")
    p = 1 / (1 + np.exp(-y_hat))
    return p - y, p * (1 - p)


@dataclass(frozen=True)
class Objective:
    """The objective under the penalty Ω(f) = γT + ½λ Σ w² + α Σ |w|, for a tree of T leaves.

    The paper has no α. The library added it, and at 0 each formula here is the paper's.
    """

    lam: float = 1.0
    gamma: float = 0.0
    alpha: float = 0.0

    def penalty(self, w: Floats) -> float:
        """Ω(f) of equation 2, from the tree's leaf weights."""
        return self.gamma * len(w) + self.lam * np.sum(w**2) / 2 + self.alpha * np.abs(w).sum()

    def expansion(self, G: Floats, H: Floats, w: Floats) -> float:
        """Equations 3 and 4: the objective to second order, from each leaf's sums and weight."""
        return np.sum(G * w + H * w**2 / 2) + self.penalty(w)

    def weight(self, G: float, H: float) -> float:
        """Equation 5: w* = −G / (H + λ), the lowest point of one leaf's parabola."""
        shrunk = np.sign(G) * max(abs(G) - self.alpha, 0)
        return -shrunk / (H + self.lam)

    def score(self, G: float, H: float) -> float:
        """One leaf's part of equation 6: −½ G² / (H + λ) + γ, the objective at w*."""
        return -(H + self.lam) * self.weight(G, H) ** 2 / 2 + self.gamma

    def gain(self, G_L: float, H_L: float, G_R: float, H_R: float) -> float:
        """Equation 7: ½ [G_L² / (H_L + λ) + G_R² / (H_R + λ) − G² / (H + λ)] − γ."""
        one_leaf = self.score(G_L + G_R, H_L + H_R)
        two_leaves = self.score(G_L, H_L) + self.score(G_R, H_R)
        return one_leaf - two_leaves
