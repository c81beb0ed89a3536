"""Find the rows that are copies of one another, as oversampling or a careless join makes them.

A copy in another fold gives a row's target away, so copies belong in one fold. But rows can also be
equal by nature, as in a table of a few categories. Each of those has a target of its own, and if
they shared a fold, no other fold could tell anything of them. Two things mark real copies:

- they have the same target too, far more often than any two rows do;
- the columns have room for many more different rows than the table has.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gbt.data.table import as_matrix, dense_columns, is_sparse
from gbt.kernels.types import Floats, Ints

if TYPE_CHECKING:
    from gbt.data.checked import Data

Hashes = NDArray[np.uint64]

MOST_DISAGREEMENT = 0.1  # how often copies may differ in y, as a share of how often any rows do
LEAST_ROOM = 2  # different rows that the columns' values can form, for each row of the table
VALUES_AT_ONCE = 2**20


def first_copies(data: "Data") -> Ints | None:
    """[row] the number, among all machines' rows, of its first copy. None if no row has one.

    Only the user's own columns and the active rows count. Any other row is its own first copy.
    """
    numbers = data.first_row + np.arange(data.n_rows)

    def gathered(values: np.ndarray) -> np.ndarray:
        return np.concatenate(data.comm.gather(data.active(values)))

    # One column without equal values settles it, and is far quicker than all of them.
    first_column = dense_columns(data.table, [0])
    if pd.Index(gathered(_hash_rows(first_column))).is_unique:
        return None
    kinds, distinct = pd.factorize(gathered(_hash_inputs(data)))
    if len(distinct) == len(kinds):
        return None
    targets, _ = pd.factorize(gathered(_hash_rows(data.y.T)))
    if not (_agree_in_y(kinds, targets) and _has_room(data)):
        return None

    _, firsts = np.unique(kinds, return_index=True)
    start = sum(data.comm.gather(len(data.rows))[: data.comm.rank])
    own_kinds = kinds[start : start + len(data.rows)]
    numbers[data.rows] = gathered(numbers)[firsts[own_kinds]]
    return numbers


def count_copies(data: "Data") -> Ints:
    """[row] how many active rows it is one of, if it has copies, and otherwise 1."""
    firsts = data.first_copies
    if firsts is None:
        return np.ones(data.n_rows, np.int64)
    of_all_machines = np.concatenate(data.comm.gather(firsts))
    return np.bincount(of_all_machines)[firsts]


def _hash_values(values: Floats, features: Ints) -> Hashes:
    """Hash each value with its column. All NaN are one value, and so are 0 and -0."""
    bits = np.where(np.isnan(values), np.nan, values.astype(float) + 0.0).view(np.uint64)
    salted = bits + pd.util.hash_array(features.astype(np.uint64) + np.uint64(1))
    return pd.util.hash_array(salted.ravel()).reshape(values.shape)


def _hash_rows(values: Floats) -> Hashes:
    """[row] a hash of `values[row, column]`."""
    features = np.arange(values.shape[1])
    hashes = np.empty(len(values), np.uint64)
    size = max(1, VALUES_AT_ONCE // len(features))
    for start in range(0, len(values), size):
        block = slice(start, start + size)
        hashes[block] = _hash_values(values[block], features).sum(axis=1)
    return hashes


def _hash_inputs(data: "Data") -> Hashes:
    """[row] a hash of the user's columns."""
    inputs = as_matrix(data.table)[:, : data.schema.n_inputs]
    if not is_sparse(data.table):
        return _hash_rows(inputs)
    stored = sparse.coo_array(inputs)
    hashes = np.zeros(data.n_rows, np.uint64)
    np.add.at(hashes, stored.row, _hash_values(stored.data, stored.col))
    return hashes


def _agree_in_y(kinds: Ints, targets: Ints) -> bool:
    """Compare the first two rows of each kind, so that one large kind cannot decide alone."""
    order = np.argsort(kinds, kind="stable")
    sizes = np.bincount(kinds)
    starts = (sizes.cumsum() - sizes)[sizes > 1]
    disagreement = (targets[order[starts]] != targets[order[starts + 1]]).mean()
    shares = np.bincount(targets[order[sizes.cumsum() - sizes]]) / len(sizes)
    by_chance = 1 - (shares * shares).sum()
    return bool(disagreement < MOST_DISAGREEMENT * by_chance)


def _has_room(data: "Data") -> bool:
    room = 1
    for feature in range(data.schema.n_inputs):
        own_values = np.unique(dense_columns(data.table, [feature])[data.rows])
        room *= len(np.unique(np.concatenate(data.comm.gather(own_values))))
        if room > LEAST_ROOM * data.n_active:
            return True
    return False
