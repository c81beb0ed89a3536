"""The rules that answers are judged by. As they stand here, they are the textbook's.

A slip changes one of them. If a student's answers are all right under the changed rules, then
that is very likely the slip that the student made.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from gbt.textbook import cart, exact_greedy, objective
from gbt.textbook.objective import Derivatives, Gain, Objective
from gbt.textbook.tree import Floats, Rows, Split


def _gini(labels: Floats) -> float:
    return cart.gini(cart.one_hot(labels), np.ones(len(labels)))


def _weight(G: float, H: float, lam: float) -> float:
    return Objective(lam).weight(G, H)


def _gain(G_L: float, H_L: float, G_R: float, H_R: float, lam: float) -> float:
    return Objective(lam).gain(G_L, H_L, G_R, H_R)


def _exact_search(X: Floats, g: Floats, h: Floats, gain: Gain) -> Iterable[Split]:
    return exact_greedy.candidates(X, g, h, np.arange(len(X)), gain)


def _sum_by_bin(bins: Rows, values: Floats, n_bins: int) -> Floats:
    return np.bincount(bins, values, n_bins).astype(float)


def _weigh(g: Floats, h: Floats, w: Floats) -> tuple[Floats, Floats]:
    return w * g, w * h


@dataclass(frozen=True)
class Rules:
    """Each thing that students get wrong in a way of its own. A factor of 0 leaves a term out."""

    # the formulas
    impurity: Callable[[Floats], float] = _gini
    derivatives: Derivatives = objective.logistic
    weight_formula: Callable[[float, float, float], float] = _weight
    gain_formula: Callable[[float, float, float, float, float], float] = _gain
    lambda_in_weight: float = 1
    lambda_in_gain: float = 1
    weight_factor: float = 1
    gain_factor: float = 1
    gamma_factor: float = 1
    counts_rows: bool = False  # whether each h is taken to be 1

    # the search
    search: Callable[[Floats, Floats, Floats, Gain], Iterable[Split]] = _exact_search
    takes_least: bool = False
    n_columns: int | None = None
    extra_depth: int = 0
    depth_factor: int = 1

    # histograms and missing values
    find_bins: Callable[[Floats, Floats], Rows] = np.searchsorted
    sum_by_bin: Callable[[Rows, Floats, int], Floats] = _sum_by_bin
    missing_factor: float = 1
    directions: tuple[bool, ...] = (True, False)  # those that are tried, as `missing_left`
    last_bins_skipped: int = 0

    # the way down a tree
    goes_left: Callable[[Floats, float], Floats] = np.less_equal
    missing_goes_left: Callable[[bool], bool] = bool

    # the rounds
    next_score: Callable[[Floats, Floats, float], Floats] = lambda old, f, eta: old + eta * f
    shrinks_leaves: bool = False
    weigh: Callable[[Floats, Floats, Floats], tuple[Floats, Floats]] = _weigh
    samples_once: bool = False
    moves_sample_only: bool = False

    # GOSS
    size: Callable[[Floats], Floats] = np.abs
    amplify: Callable[[float, float], float] = lambda a, b: (1 - a) / b
    share_drawn: Callable[[float, float], float] = lambda a, b: b

    def weight(self, G: float, H: float, lam: float) -> float:
        """Equation 5."""
        return self.weight_factor * self.weight_formula(G, H, self.lambda_in_weight * lam)

    def gain(self, lam: float, gamma: float = 0.0) -> Gain:
        """Equation 7, as a function of the two sides' sums."""

        def of_sums(G_L: float, H_L: float, G_R: float, H_R: float) -> float:
            fall = self.gain_formula(G_L, H_L, G_R, H_R, self.lambda_in_gain * lam)
            return self.gain_factor * fall - self.gamma_factor * gamma

        return of_sums

    def hessians(self, h: Floats) -> Floats:
        """The h that the sums are made of."""
        return np.ones(len(h)) if self.counts_rows else h
