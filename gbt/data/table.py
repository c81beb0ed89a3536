"""Build and slice the `Table` of raw values. A sparse table is never made dense.

Each feature has an *absent* value, which is 0 or NaN. A sparse table has no entries for it. A
value that differs from it is called *stored*, in a dense table too, so that the two forms of the
same data are treated alike.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from gbt.data.targets import read_only
from gbt.kernels.data.table import gather_columns
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.kernels.types import Bools, Floats, Indices, Int32s, Ints, UInt32s

DENSE_CHUNK_VALUES = 2**19  # Dense columns are copied out about so many values at a time.
SPARSE_CHUNK_COLUMNS = 2048
ROWS_FOR_THREADS = 200_000  # From so many rows on, threads share the dropping of absent values.


def frozen(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Return the array read-only and C-ordered, so that all input has one type for Numba."""
    return read_only(np.require(array, dtype, ["C", "A"]))


# A table fills the fields of one form, and has these empty arrays in the others.
_NO_SINGLE = frozen(np.empty((0, 0)), np.float32)
_NO_DOUBLE = frozen(np.empty((0, 0)), np.float64)
_NO_STARTS = frozen(np.empty(0), np.int64)
_NO_INDICES = frozen(np.empty(0), np.int32)
_NO_ENTRIES = frozen(np.empty(0), np.float64)


def dense_table(values: np.ndarray, absent: Floats) -> Table:
    """Wrap `values[row, feature]`. float32 stays as it is, and all else becomes float64."""
    is_single = values.dtype == np.float32
    single = frozen(values, np.float32) if is_single else _NO_SINGLE
    double = _NO_DOUBLE if is_single else frozen(values, np.float64)
    return Table(len(values), single, double, _NO_STARTS, _NO_INDICES, _NO_ENTRIES, absent)


def sparse_table(matrix: sparse.csr_array, absent: Floats) -> Table:
    """Wrap a matrix that has sorted indices, no repeated entry and no entry equal to `absent`."""
    starts = frozen(matrix.indptr, np.int64)
    indices = frozen(matrix.indices, np.int32)
    entries = frozen(matrix.data, np.float64)
    return Table(matrix.shape[0], _NO_SINGLE, _NO_DOUBLE, starts, indices, entries, absent)


def is_sparse(table: Table) -> bool:
    return len(table.starts) > 0


def is_stored(values: np.ndarray, absent: float | Floats) -> Bools:
    """Whether each value differs from the absent one. Here NaN does not differ from NaN."""
    return (values != absent) & ((values == values) | (absent == absent))


def count_values(table: Table) -> int:
    """Count the values that a pass over the table reads, and one more for each row."""
    return table.single.size + table.double.size + len(table.entries) + table.n_rows


def as_matrix(table: Table) -> np.ndarray | sparse.csr_array:
    """Return the table's values as a NumPy array or a sparse one, without copying them."""
    if not is_sparse(table):
        return table.single if len(table.single) else table.double
    # Unless the two arrays of indices have one dtype, SciPy would copy the larger one.
    starts = table.starts.astype(np.int32) if table.starts[-1] < 2**31 else table.starts
    shape = table.n_rows, len(table.absent)
    return sparse.csr_array((table.entries, table.indices, starts), shape)


def _like(table: Table, matrix: np.ndarray | sparse.csr_array) -> Table:
    wrap = sparse_table if is_sparse(table) else dense_table
    return wrap(matrix, table.absent)


def first_columns(table: Table, count: int) -> Table:
    if count == len(table.absent):
        return table
    return _like(table._replace(absent=table.absent[:count]), as_matrix(table)[:, :count])


def take_rows(table: Table, rows: Indices) -> Table:
    return _like(table, as_matrix(table)[rows])


def with_columns(table: Table, columns: dict[int, Floats]) -> Table:
    """Return a copy with these columns at these places. Places past the last are added."""
    n_features = max(len(table.absent), max(columns) + 1)
    absent = np.resize(table.absent, n_features)
    absent[list(columns)] = np.nan  # In the new columns, 0 is a value like any other.
    if not is_sparse(table):
        matrix = np.empty((table.n_rows, n_features))
        matrix[:, : len(table.absent)] = as_matrix(table)
        for feature, column in columns.items():
            matrix[:, feature] = column
        return dense_table(matrix, absent)

    stored = sparse.coo_array(as_matrix(table))
    is_kept = ~np.isin(stored.col, list(columns))
    values = [stored.data[is_kept]]
    rows = [stored.row[is_kept]]
    features = [stored.col[is_kept]]
    for feature, column in columns.items():
        present = np.flatnonzero(~np.isnan(column))
        values.append(column[present])
        rows.append(present)
        features.append(np.full(len(present), feature))
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(features))
    return sparse_table(sparse.csr_array(entries, (table.n_rows, n_features)), absent)


def with_values_of_others(
    table: Table, rows: Indices, others: Indices, features: Ints, origins: Ints
) -> Table:
    """Return a table whose row k is `rows[k]`, but with `others[k]`'s value of `features[k]`.

    A feature takes along all those that have it as their origin.
    """
    matrix = as_matrix(table)
    if not is_sparse(table):
        is_taken = origins == features[:, None]
        return dense_table(np.where(is_taken, matrix[others], matrix[rows]), table.absent)

    kept = sparse.coo_array(matrix[rows])
    taken = sparse.coo_array(matrix[others])
    is_kept = origins[kept.col] != features[kept.row]
    is_chosen = np.append(is_kept, origins[taken.col] == features[taken.row])
    values = np.append(kept.data, taken.data)[is_chosen]
    places = np.append(kept.row, taken.row)[is_chosen], np.append(kept.col, taken.col)[is_chosen]
    return sparse_table(sparse.csr_array((values, places), kept.shape), table.absent)


def copied(table: Table) -> Table:
    """Return a table that later edits to the caller's array cannot reach."""
    return _like(table, as_matrix(table).copy())


def dense_columns(table: Table, features: ArrayLike) -> Floats:
    """Return some columns in full, as [row, column]."""
    chosen = np.array(features, np.int64).ravel()
    if len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(table.absent):
        raise ValueError(f"X has {len(table.absent)} columns, so it has none at {chosen}")
    if not is_sparse(table):
        by_column = np.empty((len(chosen), table.n_rows))
        gather_columns(table, np.arange(table.n_rows, dtype=np.uint32), chosen, by_column)
        return by_column.T
    stored = sparse.coo_array(as_matrix(table)[:, chosen])
    values = np.repeat(table.absent[chosen, None], table.n_rows, axis=1).T
    values[stored.row, stored.col] = stored.data
    return values


def dense_rows(table: Table, rows: ArrayLike) -> Floats:
    """Return some rows in full, as [row, column]."""
    matrix = as_matrix(table)[np.asarray(rows)]
    if not is_sparse(table):
        return np.ascontiguousarray(matrix, float)
    stored = sparse.coo_array(matrix)
    values = np.tile(table.absent, (matrix.shape[0], 1))
    values[stored.row, stored.col] = stored.data
    return values


class Column(NamedTuple):
    """The stored values of one feature, and the row of each."""

    feature: int
    rows: Indices
    values: Floats


class Entries(NamedTuple):
    """Stored values as compressed sparse columns: feature f has `starts[f]:starts[f + 1]`."""

    starts: Ints
    rows: Int32s
    values: Floats


class ColumnReader:
    """Hands out the stored values of a table, which is kept by row, one column at a time."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.by_column = sparse.csc_array(as_matrix(table)) if is_sparse(table) else None

    def chunks(self, features: Indices, rows: UInt32s, size: int = 0) -> Iterator[list[Column]]:
        """Yield the columns of `features`, cut to `rows`, in lists of `size`.

        By default a list has equally many columns for each thread, yet takes little memory.
        """
        if self.by_column is None:
            n_tasks = this_thread.n_tasks
            size = size or n_tasks * math.ceil(DENSE_CHUNK_VALUES / (n_tasks * max(len(rows), 1)))
            for start in range(0, len(features), size):
                yield self._dense_chunk(features[start : start + size], rows)
            return
        is_wanted = None
        if len(rows) < self.table.n_rows:
            is_wanted = np.zeros(self.table.n_rows, bool)
            is_wanted[rows] = True
        size = size or SPARSE_CHUNK_COLUMNS
        for start in range(0, len(features), size):
            chunk = features[start : start + size].tolist()
            yield [_sparse_column(self.by_column, feature, is_wanted) for feature in chunk]

    def _dense_chunk(self, features: Indices, rows: UInt32s) -> list[Column]:
        features = np.ascontiguousarray(features, np.int64)
        values = np.empty((len(features), len(rows)))
        gather_columns(self.table, rows, features, values)
        keep = is_stored(values, self.table.absent[features, None])
        is_full = np.asarray(keep.all(axis=1))

        def stored_part(j: int) -> Column:
            # Indexing by positions is much quicker than indexing by a mask.
            kept = slice(None) if is_full[j] else np.flatnonzero(keep[j])
            return Column(int(features[j]), rows[kept], values[j][kept])

        use_threads = len(rows) > ROWS_FOR_THREADS and not is_full.all()
        return thread_map(stored_part, range(len(features)), use_threads)

    def entries(self, features: Indices) -> Entries:
        """Return the stored values of the ascending `features`. All other features are empty."""
        n_features = len(self.table.absent)
        matrix = self.by_column
        if matrix is not None and len(features) == n_features:
            starts = matrix.indptr.astype(np.int64)
            return Entries(starts, matrix.indices.astype(np.int32, copy=False), matrix.data)
        sizes = np.zeros(n_features + 1, np.int64)
        rows = [np.empty(0, np.int32)]
        values = [np.empty(0)]
        every_row = np.arange(self.table.n_rows if len(features) else 0, dtype=np.uint32)
        for chunk in self.chunks(features, every_row):
            for column in chunk:
                sizes[column.feature + 1] = len(column.rows)
                rows.append(column.rows.astype(np.int32))
                values.append(column.values)
        return Entries(sizes.cumsum(), np.concatenate(rows), np.concatenate(values))


def _sparse_column(matrix: sparse.csc_array, feature: int, is_wanted: Bools | None) -> Column:
    span = slice(matrix.indptr[feature], matrix.indptr[feature + 1])
    rows = matrix.indices[span]
    values = matrix.data[span]
    if is_wanted is None:
        return Column(feature, rows, values)
    keep = is_wanted[rows]
    return Column(feature, rows[keep], values[keep])
