"""The mean of a residual in each category, pulled towards 0 as far as their spread calls for."""

import math
from typing import NamedTuple

import numpy as np

from gbt.core.comm import Comm
from gbt.core.sums import NO_WEIGHTS, Quantiser
from gbt.data.checked import Data
from gbt.data.folds import Folds
from gbt.data.table import dense_columns
from gbt.extras.pilot import Residual
from gbt.kernels.types import Floats, Indices, Ints

STRONGEST_PRIOR = 1000  # In rows: where categories seem not to differ at all.
KEPT_BITS = 32  # of a mean that is as large as a typical residual


class Codes(NamedTuple):
    """One categorical column. The missing are one more category, after the last."""

    of_rows: Ints
    n_categories: int

    @classmethod
    def of(cls, data: Data, feature: int) -> "Codes":
        values = dense_columns(data.table, [feature])[:, 0]
        n_categories = len(data.schema.categories[feature])
        return cls(np.nan_to_num(values, nan=n_categories).astype(np.int64), n_categories)

    def sizes(self, rows: Indices, comm: Comm) -> Ints:
        return comm.sum(np.bincount(self.of_rows[rows], minlength=self.n_categories + 1))


class MeanResiduals:
    """One residual, ready to be summed by any column. A category's mean is -G / (H + prior)."""

    def __init__(self, data: Data, residual: Residual) -> None:
        self.data = data
        g, h, self.unit = _standardised(data, residual.g, residual.h)
        # A row and its copies are one row of their summed g and h, and no pairs of rows that agree.
        n_copies = data.active(data.n_copies)
        self.integers = np.zeros((4, data.n_rows), np.int64)  # g, h, g² and h²
        self.units = np.empty((4, 1))
        for first, of_g, of_h in (0, g, h), (2, n_copies * g * g, n_copies * h * h):
            stats = np.empty((len(g), 2), np.int64)
            places = np.arange(len(g), dtype=np.uint32)
            _, units = Quantiser(data.comm)(of_g, of_h, NO_WEIGHTS, places, stats)
            self.integers[first : first + 2, data.rows] = stats.T
            self.units[first : first + 2, 0] = units[:2]

    def _sums(self, codes: Codes, rows: Indices | slice = slice(None)) -> Floats:
        """[g, h, g² or h², category]"""
        sums = np.zeros((4, codes.n_categories + 1), np.int64)
        for total, integers in zip(sums, self.integers):
            np.add.at(total, codes.of_rows[rows], integers[rows])
        return self.data.comm.sum(sums) * self.units

    def effect(self, codes: Codes) -> float:
        """How clearly the categories differ, in standard errors."""
        return _prior(*self._sums(codes)[:, :-1])[1]

    def cross_fitted(self, codes: Codes, folds: Folds) -> tuple[Floats, Floats]:
        """Each category's mean; and each row's, from the training rows of its fold."""
        totals = self._sums(codes)[:, :-1]
        prior, _ = _prior(*totals)

        def means(sums: Floats) -> Floats:
            G, H, _, _ = sums
            return _rounded(-self.unit * G / (H + prior), self.unit)

        by_row = np.zeros(self.data.n_rows)
        for train, held in folds:
            by_row[held] = means(self._sums(codes, train))[codes.of_rows[held]]
        return means(totals), by_row


def _rounded(means: Floats, unit: float) -> Floats:
    """Drop the last bits, in which `exp` and `log` differ from one processor to the next.

    Thresholds lie on these means, so a saved model could otherwise be replayed only where it was
    fitted. The factor keeps the step away from its own jumps if the unit is a power of two.
    """
    _, exponent = math.frexp(1.1 * unit)
    steps = np.ldexp(means, KEPT_BITS - exponent).round()
    return np.ldexp(steps, exponent - KEPT_BITS) + 0.0  # Adding 0 turns -0 into 0.


def _standardised(data: Data, g: Floats, h: Floats) -> tuple[Floats, Floats, float]:
    """The active rows' weighted g and h, with G = 0 and sizes near 1; and the unit of g / h."""
    mean_h = data.mean(h) or 1.0
    centred = g - h * (data.mean(g) / mean_h)
    mean_g = data.mean(np.abs(centred)) or 1.0
    weights = data.active_weights / data.mean_weight if len(data.weights) else 1.0
    scaled_g = data.active(centred) / mean_g * weights
    scaled_h = data.active(h) / mean_h * weights
    return scaled_g, scaled_h, mean_g / mean_h


def _prior(g: Floats, h: Floats, g_squares: Floats, h_squares: Floats) -> tuple[float, float]:
    """The H by which means are pulled towards 0: the variance within categories over that between.

    Two rows of one category have E[gᵢ gⱼ] = τ² hᵢ hⱼ, where τ² is the variance between categories.
    Summed over a category's pairs, the left side is G² - Σg², and the right is τ² (H² - Σh²).
    The second result is how many standard errors τ² lies above 0.
    """
    present = h > 0
    g, h, g_squares, h_squares = g[present], h[present], g_squares[present], h_squares[present]
    products = ((g * g - g_squares) / h).sum()
    pairs = ((h * h - h_squares) / h).clip(0, h)  # Rounding could put it outside.
    if products <= 0 or pairs.sum() <= 1e-9:
        return float(STRONGEST_PRIOR), 0.0
    between = products / pairs.sum()
    within = (g_squares.sum() - between * h_squares.sum()) / h.sum()
    error_of_products = g_squares.sum() / h.sum() * math.sqrt(2 * (pairs / h).sum())
    return float(np.clip(within / between, 1e-3, STRONGEST_PRIOR)), products / error_of_products
