"""The weighted quantile summary of the XGBoost paper's appendix."""

from typing import Any

import numpy as np

from gbt.core.part import check_number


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

    def __init__(self, values: Any = (), weights: Any = None) -> None:
        values = np.asarray(values, float)
        weights = np.ones(values.shape) if weights is None else np.asarray(weights, float)
        if values.ndim != 1 or weights.shape != values.shape:
            raise ValueError("values and weights must be 1-D and of one length")
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("weights must be finite and not negative")
        keep = (weights > 0) & ~np.isnan(values)
        self.values, inverse = np.unique(values[keep], return_inverse=True)
        self.weights = np.bincount(inverse, weights[keep], len(self.values)).astype(float)
        self.rank_max = self.weights.cumsum()
        self.rank_min = np.append(0.0, self.rank_max)[:-1]

    @classmethod
    def _of(cls, *fields: np.ndarray) -> "QuantileSummary":
        summary = cls()
        summary.values, summary.rank_min, summary.rank_max, summary.weights = fields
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
    def error(self) -> float:
        """The least ε for which this is an ε-approximate summary."""
        if len(self) < 2:
            return 0.0
        between = (self.rank_max - self.weights)[1:] - (self.rank_min + self.weights)[:-1]
        on = self.rank_max - self.rank_min - self.weights
        return float(max(between.max(), on.max(), 0.0)) / self.total_weight

    def rank_bounds(self, x: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`rank_min`, `rank_max` and `weights` extended to any values `x`."""
        at = np.searchsorted(self.values, x)
        kept = np.append(self.values, np.nan)[at] == x
        after_previous = np.append(0.0, self.rank_min + self.weights)[at]
        before_next = np.append(self.rank_max - self.weights, self.total_weight)[at]
        return (
            np.where(kept, np.append(self.rank_min, 0.0)[at], after_previous),
            np.where(kept, np.append(self.rank_max, 0.0)[at], before_next),
            np.where(kept, np.append(self.weights, 0.0)[at], 0.0),
        )

    def merge(self, other: "QuantileSummary") -> "QuantileSummary":
        """A summary of both sets of data, whose error is at most the larger of the two."""
        values = np.union1d(self.values, other.values)
        return self._of(values, *map(np.add, self.rank_bounds(values), other.rank_bounds(values)))

    def _query(self, ranks: np.ndarray) -> np.ndarray:
        """The paper's query function g(Q, d), as positions."""
        middles = self.rank_min + self.rank_max
        low = np.clip(np.searchsorted(middles, 2 * ranks, "right") - 1, 0, len(self) - 1)
        high = np.minimum(low + 1, len(self) - 1)
        gap = (self.rank_min + self.weights)[low] + (self.rank_max - self.weights)[high]
        return np.where(2 * ranks < gap, low, high)

    def quantile(self, q: Any) -> Any:
        """A value whose weighted rank is within `error / 2` of q, as a share of the total."""
        q = np.asarray(q, float)
        if not len(self) or not ((q >= 0) & (q <= 1)).all():
            raise ValueError("quantile needs a summary that is not empty, and q in [0, 1]")
        return self.values[self._query(q * self.total_weight)]

    def prune(self, size: int) -> "QuantileSummary":
        """A summary of at most `size + 1` values, whose error is larger by at most 1 / size."""
        check_number("size", size, 1, whole=True)
        if len(self) <= size + 1:
            return self
        inner = self._query(np.arange(1, size) / size * self.total_weight)
        keep = np.unique(np.concatenate([[0], inner, [len(self) - 1]]))
        fields = self.values, self.rank_min, self.rank_max, self.weights
        return self._of(*(own[keep] for own in fields))
