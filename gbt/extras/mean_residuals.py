"""The mean of a residual in each category, pulled towards 0 as far as their spread calls for."""

import math

import numpy as np

from gbt.core.sums import NO_WEIGHTS, Quantiser, group_sums
from gbt.data.checked import Data
from gbt.data.folds import Folds
from gbt.data.table import dense_columns
from gbt.extras.pilot import Residual
from gbt.kernels.types import Floats, Indices, Ints

STRONGEST_PRIOR = 1000  # In rows: where categories seem not to differ at all.
KEPT_BITS = 32  # of a mean that is as large as a typical residual


def category_codes(data: Data, feature: int) -> Ints:
    """Each row's category. The missing have one more, after the last."""
    values = dense_columns(data.table, [feature])[:, 0]
    return np.nan_to_num(values, nan=len(data.schema.categories[feature])).astype(np.int64)


class MeanResiduals:
    """A category's mean is -G / (H + prior).

    `effect` is how clearly the categories differ, in standard errors.
    """

    def __init__(self, data: Data, feature: int, residual: Residual) -> None:
        self.data = data
        self.codes = category_codes(data, feature)
        self.n_categories = len(data.schema.categories[feature])
        g, h, self.unit = _standardised(data, residual.g, residual.h)
        self.g = g
        self.h = h
        self.totals = self._sums(g, h, slice(None))
        # A row and its copies are one row of their summed g and h, and no pairs of rows that agree.
        n_copies = data.active(data.n_copies)
        squares = self._sums(n_copies * g * g, n_copies * h * h, slice(None))
        self.prior, self.effect = _prior(*(sums[:-1] for sums in (*self.totals, *squares)))

    def _sums(self, g: Floats, h: Floats, chosen: Indices | slice) -> tuple[Floats, Floats]:
        """By category, over some of the active rows. The missing are the last category."""
        groups = self.data.active(self.codes)[chosen]
        quantiser = Quantiser(self.data.comm)
        n_groups = self.n_categories + 1
        return group_sums(g[chosen], h[chosen], NO_WEIGHTS, groups, n_groups, quantiser)

    def _means(self, G: Floats, H: Floats) -> Floats:
        return _rounded(-self.unit * G / (H + self.prior), self.unit)

    def by_category(self) -> Floats:
        return self._means(*self.totals)[:-1]

    def by_row(self, folds: Folds) -> Floats:
        """Each row's category's mean, over the training rows of the fold that holds it out."""
        data = self.data
        means = np.zeros(data.n_rows)
        place_of_row = np.full(data.n_rows, -1)  # among the active rows
        place_of_row[data.rows] = np.arange(len(data.rows))
        for train, held in folds:
            places = place_of_row[train]
            sums = self._sums(self.g, self.h, places[places >= 0])
            means[held] = self._means(*sums)[self.codes[held]]
        return means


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
