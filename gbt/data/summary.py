"""The weighted quantile summary of the XGBoost paper's appendix."""

import numpy as np
from numpy.typing import ArrayLike

from gbt.core.part import check_number
from gbt.kernels.types import Floats, Indices


class QuantileSummary:
    """A few values that bracket the weighted rank of any value. It can be merged and pruned.

    Parameters
    ----------
    values : array-like
        The data. NaN and values of zero weight are left out.
    weights : array-like, optional
        Non-negative weights; 1 by default.

    Attributes
    ----------
    values : ndarray
        The values kept, ascending.
    rank_min, rank_max, weights : ndarray
        For each: at least this much weight lies below it, at most this much lies at or below
        it, and at least this much lies on it (r⁻, r⁺ and ω in the paper).

    Examples
    --------
    >>> summary = QuantileSummary(range(1000)).merge(QuantileSummary(range(1000, 2000))).prune(20)
    >>> len(summary), summary.error <= 1 / 20
    (21, True)
    """

    def __init__(self, values: ArrayLike = (), weights: ArrayLike | None = None) -> None:
        values = np.asarray(values, float)
        weights = np.ones(values.shape) if weights is None else np.asarray(weights, float)
        if values.ndim != 1 or weights.shape != values.shape:
            raise ValueError("values and weights must be 1-D and of one length")
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("weights must be finite and not negative")
        keep = (weights > 0) & ~np.isnan(values)
        distinct, positions = np.unique(values[keep], return_inverse=True)
        # A summary that keeps every value is exact: its bounds are the true ranks.
        self.values: Floats = distinct
        self.weights: Floats = np.bincount(positions, weights[keep], len(distinct)).astype(float)
        self.rank_max: Floats = self.weights.cumsum()
        self.rank_min: Floats = np.append(0.0, self.rank_max)[:-1]

    @classmethod
    def _from_bounds(
        cls, values: Floats, rank_min: Floats, rank_max: Floats, weights: Floats
    ) -> "QuantileSummary":
        summary = cls()
        summary.values = values
        summary.rank_min = rank_min
        summary.rank_max = rank_max
        summary.weights = weights
        return summary

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<QuantileSummary of {len(self)} values, error {self.error:.3g}>"

    @property
    def total_weight(self) -> float:
        """The weight of all the data."""
        return float(self.rank_max[-1]) if len(self) else 0.0

    @property
    def _least_up_to(self) -> Floats:
        """r⁻ + ω: at least this much weight lies at or below each value."""
        return self.rank_min + self.weights

    @property
    def _most_below(self) -> Floats:
        """r⁺ - ω: at most this much weight lies below each value."""
        return self.rank_max - self.weights

    @property
    def error(self) -> float:
        """The least ε for which this is an ε-approximate summary."""
        if len(self) < 2:
            return 0.0
        doubt_between_values = self._most_below[1:] - self._least_up_to[:-1]
        doubt_on_values = self.rank_max - self.rank_min - self.weights
        doubt = max(doubt_between_values.max(), doubt_on_values.max(), 0.0)
        return float(doubt) / self.total_weight

    def rank_bounds(self, x: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Return `rank_min`, `rank_max` and `weights`, extended to any values `x`."""
        following = np.searchsorted(self.values, x)  # the first kept value that is not below x
        is_kept = np.append(self.values, np.nan)[following] == x
        # A value between two kept ones lies above all of the first, and below all of the second.
        after_previous = np.append(0.0, self._least_up_to)[following]
        before_next = np.append(self._most_below, self.total_weight)[following]
        rank_min = np.where(is_kept, np.append(self.rank_min, 0.0)[following], after_previous)
        rank_max = np.where(is_kept, np.append(self.rank_max, 0.0)[following], before_next)
        weights = np.where(is_kept, np.append(self.weights, 0.0)[following], 0.0)
        return rank_min, rank_max, weights

    def merge(self, other: "QuantileSummary") -> "QuantileSummary":
        """Return a summary of both sets of data, whose error is at most the larger of the two."""
        values = np.union1d(self.values, other.values)
        rank_min, rank_max, weights = self.rank_bounds(values)
        other_min, other_max, other_weights = other.rank_bounds(values)
        return self._from_bounds(
            values, rank_min + other_min, rank_max + other_max, weights + other_weights
        )

    def _query(self, ranks: Floats) -> Indices:
        """The paper's query function g(Q, d) (Algorithm 4), which here returns positions.

        The paper compares d with half of a sum, and this compares 2d with the sum.
        """
        twice_the_middles = self.rank_min + self.rank_max
        lower = np.searchsorted(twice_the_middles, 2 * ranks, "right") - 1
        lower = np.clip(lower, 0, len(self) - 1)
        upper = np.minimum(lower + 1, len(self) - 1)
        twice_the_boundary = self._least_up_to[lower] + self._most_below[upper]
        return np.where(2 * ranks < twice_the_boundary, lower, upper)

    def quantile(self, q: ArrayLike) -> Floats:
        """Return, for each q, a value whose share of the weight is within `error / 2` of q."""
        shares = np.asarray(q, float)
        if not len(self) or not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError("quantile needs a summary that is not empty, and q in [0, 1]")
        return self.values[self._query(shares * self.total_weight)]

    def prune(self, size: int) -> "QuantileSummary":
        """Return a summary of at most `size + 1` values. Its error grows by at most 1 / size."""
        check_number("size", size, 1, whole=True)
        if len(self) <= size + 1:
            return self
        inner = self._query(np.arange(1, size) / size * self.total_weight)
        keep = np.unique(np.concatenate([[0], inner, [len(self) - 1]]))
        return self._from_bounds(
            self.values[keep], self.rank_min[keep], self.rank_max[keep], self.weights[keep]
        )
