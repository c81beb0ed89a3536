"""Order rare categories by cross-fitted mean residuals, and search them as numbers.

The search over sets sorts a node's categories by the very rows that it then splits. With a few
rows in each category, that fits their noise. So such a column is replaced by each category's mean
residual, and a training row gets the mean of the *other* folds' rows (Micci-Barreca, 2001). A
threshold on the means is a set of categories, and that set is what the model keeps.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gbt.core.sums import NO_WEIGHTS, Quantiser, group_sums
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.table import as_matrix, dense_columns, dense_table, is_sparse, sparse_table
from gbt.kernels.types import Floats, Ints

FOLDS = 5
FEW_LEVELS = 16  # So many categories are always searched as sets.
ROWS_A_PAIR = 4  # More are rare if the table has fewer rows than this times their number squared.
STRONGEST_PRIOR = 1000  # In rows: where categories seem not to differ at all.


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
    data: Data, codes: Ints, n_categories: int, g: Floats, h: Floats
) -> tuple[Floats, Floats]:
    """Each category's mean residual, -G / (H + prior), and the same for each row.

    A row's mean leaves out the row's own fold. A row of no weight is in no sum, so it gets its
    category's mean, as a new row would.
    """
    g, h, unit = _standardised(data, g, h)
    folds = data.deal(FOLDS, "category means")
    active_codes = data.active(codes)

    # G and H as [category, fold], and as [category]. The missing are the last category.
    groups = active_codes * FOLDS + data.active(folds)
    sums = group_sums(g, h, NO_WEIGHTS, groups, (n_categories + 1) * FOLDS, Quantiser(data.comm))
    fold_g, fold_h = (by_group.reshape(-1, FOLDS) for by_group in sums)
    total_g = fold_g.sum(axis=1)
    total_h = fold_h.sum(axis=1)

    squares = group_sums(g * g, h * h, NO_WEIGHTS, active_codes, len(total_g), Quantiser(data.comm))
    prior = _prior(total_g[:-1], total_h[:-1], squares[0][:-1], squares[1][:-1])

    by_category = -unit * total_g / (total_h + prior)
    other_g = total_g[:, None] - fold_g
    other_h = (total_h[:, None] - fold_h).clip(0)
    by_row = (-unit * other_g / (other_h + prior))[codes, folds]
    by_row[data.weightless] = by_category[codes[data.weightless]]
    by_row[codes == n_categories] = np.nan
    return by_category[:-1] + 0.0, by_row + 0.0  # Adding 0 turns -0 into 0.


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
    n_features = max(data.n_features, max(replaced) + 1)
    absent = np.resize(data.table.absent, n_features)
    absent[list(replaced)] = np.nan  # A mean of 0 is a value like any other.
    if is_sparse(data.table):
        stored = sparse.coo_array(as_matrix(data.table))
        kept = ~np.isin(stored.col, list(replaced))
        values, rows, places = [stored.data[kept]], [stored.row[kept]], [stored.col[kept]]
        for f, column in replaced.items():
            present = np.flatnonzero(~np.isnan(column))
            values.append(column[present])
            rows.append(present)
            places.append(np.full(len(present), f))
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(places))
        table = sparse_table(sparse.csr_array(entries, (data.n_rows, n_features)), absent)
    else:
        matrix = np.empty((data.n_rows, n_features))
        matrix[:, : data.n_features] = as_matrix(data.table)
        for f, column in replaced.items():
            matrix[:, f] = column
        table = dense_table(matrix, absent)

    known = data.schema
    schema = replace(
        known,
        names=[names[f] if f in replaced else known.labels[f] for f in range(n_features)],
        kinds=[columns.NUMBER if f in replaced else known.kinds[f] for f in range(n_features)],
        categories={f: levels for f, levels in known.categories.items() if f not in replaced},
        gaps=None,
    )
    return replace(
        data, schema=schema, table=table, unweighed=None, recent=None, mean_columns=tuple(replaced)
    )
