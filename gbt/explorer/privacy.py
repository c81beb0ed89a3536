"""The rule of a private page: every figure in its file is of at least `FEWEST_ROWS` rows.

docs/explorer.md says what that promises. The difference of two figures is a figure too, so `ledger`
keeps the sets of rows that a page sums over. It is asked by `folding` about the model's splits,
then by `cells` about the groups that are drawn, and last by `offers` about the candidates.
`equations` looks at more than two sums at a time.
"""

import numpy as np
import pandas as pd

from gbt.data.checked import Data
from gbt.data.table import dense_columns
from gbt.explorer.encoding import significant
from gbt.kernels.types import Bools, Floats, Ints

FEWEST_ROWS = 5
FEW = range(1, FEWEST_ROWS)  # So many rows are too few to hide one among.
HASHED_COLUMNS = 8


def is_few(rows: Ints) -> Bools:
    """Tell whether each count, or difference of counts, is of some rows but of too few."""
    size = np.abs(rows)
    return (size > 0) & (size < FEWEST_ROWS)


def shuffled_rows(data: Data, features: list[int], scores: Floats) -> Ints:
    """Put the training rows in a random order that is blind to their places in the table.

    A row's key is a hash of what a page can draw of it, and of its first columns. Equal rows are
    numbered, so that they are not all chosen together.
    """
    rows = data.rows.astype(np.int64)
    hashed = [*features, *range(min(data.schema.n_inputs, HASHED_COLUMNS))]
    scores = significant(scores, 6)  # Their last bits can depend on the order of the rows.
    contents = np.column_stack([dense_columns(data.table, hashed), data.y.T, scores.T])[rows]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(contents), index=False)
    keyed = pd.DataFrame({"row": hashes, "repeat": hashes.groupby(hashes).cumcount()})
    keys = pd.util.hash_pandas_object(keyed, index=False).to_numpy()
    return rows[np.argsort(pd.util.hash_array(keys), kind="stable")]


def counted_rows(data: Data, output: int, order: Ints) -> Ints:
    """List the rows that count towards the rule, in this order of all the table's rows.

    A row of no weight, or without the target that the page follows, is in no sum.
    """
    is_counted = np.zeros(data.n_rows, bool)
    is_counted[data.rows] = True
    is_counted &= ~np.isnan(data.y[output % len(data.y)])
    return order[is_counted[order]]


def may_be_named(sizes: Ints, private: bool) -> Bools:
    """Tell for each category, from its number of rows, whether the page may give its name."""
    return sizes >= (FEWEST_ROWS if private else 0)


def named_categories(data: Data, private: bool) -> dict[int, Ints]:
    """Find, for each categorical column, the codes of the categories that the page may name."""
    named = {}
    for feature, known in data.schema.categories.items():
        codes = dense_columns(data.table, [feature])[data.rows, 0]
        sizes = np.bincount(codes[codes < len(known)].astype(np.int64), minlength=len(known))
        named[feature] = np.flatnonzero(may_be_named(sizes, private))
    return named
