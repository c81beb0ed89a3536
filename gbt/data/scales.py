"""Notice an evaluation set that missed a step of preprocessing."""

import numpy as np

from gbt.core.notices import warn
from gbt.data.checked import Data
from gbt.data.table import as_matrix, is_sparse
from gbt.kernels.types import Floats, Indices

FEWEST_ROWS = 20
MOST_ROWS = 500  # So many rows and columns are enough to judge by.
MOST_COLUMNS = 100
OTHER_SPREAD = 10  # times as wide, or as narrow


def _quantiles(data: Data, features: Indices) -> Floats:
    """[5%, 50% or 95%, feature] of some evenly spaced rows. A column of gaps alone has NaN."""
    values = as_matrix(data.table)[:: -(-data.n_rows // MOST_ROWS), features]
    ordered = np.sort(values, axis=0)  # The missing come last.
    last = np.maximum((values == values).sum(axis=0) - 1, 0)
    places = np.outer([0.05, 0.5, 0.95], last).round().astype(int)
    return np.take_along_axis(ordered, places, axis=0).astype(float)


def review_scales(train: Data, held: Data, name: str) -> None:
    """New rows may well drift in a few columns, so it takes most of them to raise the warning."""
    if min(train.n_rows, held.n_rows) < FEWEST_ROWS:
        return
    if is_sparse(train.table) or is_sparse(held.table):
        return
    features = np.flatnonzero(np.array(train.schema.kinds) == "number")[:MOST_COLUMNS]
    low, middle, high = _quantiles(train, features)
    held_low, held_middle, held_high = _quantiles(held, features)
    with np.errstate(all="ignore"):
        spread, held_spread = high - low, held_high - held_low
        has_moved = np.abs(held_middle - middle) > 2 * spread
        ratio = held_spread / spread
        is_stretched = (ratio > OTHER_SPREAD) | ((ratio > 0) & (ratio < 1 / OTHER_SPREAD))
    varies = spread > 0
    differs = varies & (has_moved | is_stretched)
    if differs.sum() > varies.sum() / 2:
        column = train.schema.labels[features[differs.argmax()]]
        warn(
            f"eval_set {name!r} is on another scale than X in most columns, such as {column!r}. "
            "Transform it as X was, or use validation_fraction"
        )
