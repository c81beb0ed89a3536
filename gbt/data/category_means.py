"""Order rare categories by cross-fitted mean residuals, and search them as numbers.

The search over sets sorts a node's categories by the very rows that it then splits. With a few
rows in each category, that fits their noise. So such a column is replaced by each category's mean
residual, and a training row gets the mean of the *other* folds' rows (Micci-Barreca, 2001). A
threshold on the means is a set of categories, and that set is what the model keeps.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gbt.core.sums import NO_WEIGHTS, Quantiser, group_sums
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.folds import Folds
from gbt.data.table import dense_columns, with_columns
from gbt.kernels.types import Floats, Indices, Ints

FOLDS = 5
FEW_LEVELS = 16  # So many categories are always searched as sets.
ROWS_A_PAIR = 4  # More are rare if the table has fewer rows than this times their number squared.
STRONGEST_PRIOR = 1000  # In rows: where categories seem not to differ at all.
KEPT_BITS = 32  # of a mean that is as large as a typical residual


@dataclass(eq=False, frozen=True)
class CategoryOrders:
    """What a model keeps of the means. A column has several orders: one for each residual."""

    key: str  # tells these orders from those of other data
    features: list[int]  # [order] the column whose categories it orders
    means: list[Floats]  # [order][category] from all the training rows

    def members(self, order: int, threshold: float, missing_left: int, words: int) -> Ints:
        """A split as the bits of the categories that go against the missing values."""
        flags = np.zeros(64 * words, bool)
        goes_left = self.means[order] <= threshold
        flags[: len(goes_left)] = goes_left != bool(missing_left)
        return np.packbits(flags, bitorder="little").view("<i8")


def category_codes(data: Data, f: int) -> Ints:
    """Each row's category. The missing have one more, after the last."""
    values = dense_columns(data.table, [f])[:, 0]
    return np.nan_to_num(values, nan=len(data.schema.categories[f])).astype(np.int64)


def columns_for_means(data: Data, category_search: str) -> list[int]:
    """The categorical columns to search by their means. One with an order of its own keeps it."""
    known = data.schema.categories
    unordered = [f for f in sorted(known) if f not in data.schema.ordered]
    if category_search != "auto":
        return unordered if category_search == "means" else []
    rare = []
    for f in unordered:
        if len(known[f]) > FEW_LEVELS:
            counts = np.bincount(data.active(category_codes(data, f)), minlength=len(known[f]) + 1)
            levels = np.count_nonzero(data.comm.sum(counts)[:-1])
            if levels > FEW_LEVELS and data.n_active < ROWS_A_PAIR * levels**2:
                rare.append(f)
    return rare


def cross_fitted_means(
    data: Data, folds: Folds, codes: Ints, n_categories: int, g: Floats, h: Floats
) -> tuple[Floats, Floats]:
    """Each category's mean residual, -G / (H + prior), and the same for each row.

    A row's mean is from the training rows of the fold that holds it out. If none does, as with
    the first rows of a time series, it is 0, like that of an unseen category. A row of no weight
    is in no sum, so it gets its category's mean, as a new row would.
    """
    g, h, unit = _standardised(data, g, h)
    active_codes = data.active(codes)

    def sums_by_category(g: Floats, h: Floats, chosen: Indices | slice) -> tuple[Floats, Floats]:
        """Over some of the active rows. The missing are the last category."""
        groups = active_codes[chosen]
        quantiser = Quantiser(data.comm)
        return group_sums(g[chosen], h[chosen], NO_WEIGHTS, groups, n_categories + 1, quantiser)

    total_g, total_h = sums_by_category(g, h, slice(None))
    g_squares, h_squares = sums_by_category(g * g, h * h, slice(None))
    prior = _prior(total_g[:-1], total_h[:-1], g_squares[:-1], h_squares[:-1])
    by_category = -unit * total_g / (total_h + prior)

    by_row = np.zeros(data.n_rows)
    place_of_row = np.full(data.n_rows, -1)  # among the active rows
    place_of_row[data.rows] = np.arange(len(data.rows))
    for train, held in folds:
        places = place_of_row[train]
        fold_g, fold_h = sums_by_category(g, h, places[places >= 0])
        by_row[held] = (-unit * fold_g / (fold_h + prior))[codes[held]]
    by_row[data.weightless] = by_category[codes[data.weightless]]
    by_row[codes == n_categories] = np.nan
    return _rounded(by_category[:-1], unit), _rounded(by_row, unit)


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


def _prior(g: Floats, h: Floats, g_squares: Floats, h_squares: Floats) -> float:
    """The H by which means are pulled towards 0: the variance within categories over that between.

    Two rows of one category have E[gᵢ gⱼ] = τ² hᵢ hⱼ, where τ² is the variance between categories.
    Summed over a category's pairs, the left side is G² - Σg², and the right is τ² (H² - Σh²).
    """
    present = h > 0
    g, h, g_squares, h_squares = g[present], h[present], g_squares[present], h_squares[present]
    products = ((g * g - g_squares) / h).sum()
    pairs = ((h * h - h_squares) / h).sum()
    if products <= 0 or pairs <= 1e-9:
        return float(STRONGEST_PRIOR)
    between = products / pairs
    within = (g_squares.sum() - between * h_squares.sum()) / h.sum()
    return float(np.clip(within / between, 1e-3, STRONGEST_PRIOR))


def with_numbers(data: Data, replaced: dict[int, Floats], names: dict[int, str]) -> Data:
    """The same rows, with numeric columns at some places. Places past the last are added."""
    table = with_columns(data.table, replaced)
    n_features = len(table.absent)
    known = data.schema
    labels = known.labels
    schema = replace(
        known,
        names=[names[f] if f in replaced else labels[f] for f in range(n_features)],
        kinds=[columns.NUMBER if f in replaced else known.kinds[f] for f in range(n_features)],
        categories={f: levels for f, levels in known.categories.items() if f not in replaced},
        gaps=None,
        crosses=(),  # They are columns like any other here.
    )
    return replace(
        data, schema=schema, table=table, unweighed=None, recent=None, mean_columns=tuple(replaced)
    )
