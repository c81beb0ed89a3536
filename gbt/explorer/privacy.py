"""Decide which rows a page draws, and which categories it names.

docs/explorer.md gives the promise and its limits. The modules `guards` and `row_sets` keep it for
the candidates' sums, and `axes` for the precision of a dot.
"""

import numpy as np
import pandas as pd

from gbt.data.checked import Data
from gbt.data.table import dense_columns
from gbt.kernels.types import Bools, Floats, Ints

FEWEST_ROWS = 5  # A private page adds no sum, and names no category, of fewer rows than this.
FEW = range(1, FEWEST_ROWS)  # So many rows are too few to hide one among.
WHOLE_ROWS = 2048  # In a node of up to so many rows, the guards look at every one.


def shuffled_rows(data: Data, features: list[int], scores: Floats) -> Ints:
    """Put the training rows in a random order that is blind to their places in the table.

    A row's key is a hash of what a page can draw of it. Equal rows are numbered, so that they
    are not all chosen together. The sum of all the hashes is mixed in as a secret: without the
    whole table, nobody can test a guess at a row against its having been chosen.
    """
    rows = data.rows.astype(np.int64)
    contents = np.column_stack([dense_columns(data.table, features), data.y.T, scores.T])[rows]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(contents), index=False)
    repeats = hashes.groupby(hashes).cumcount()
    keyed = pd.DataFrame({"row": hashes, "repeat": repeats, "secret": hashes.to_numpy().sum()})
    keys = pd.util.hash_pandas_object(keyed, index=False).to_numpy()
    return rows[np.argsort(pd.util.hash_array(keys), kind="stable")]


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
