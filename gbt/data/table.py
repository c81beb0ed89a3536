"""Build and slice the `Table` of raw values. A sparse table is never made dense."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from gbt.data.targets import read_only
from gbt.kernels.data.table import gather_columns
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread, thread_map

CHUNK_VALUES = 2**19  # dense columns are copied out this many values at a time


def _frozen(array: np.ndarray, dtype: Any) -> np.ndarray:
    """Read-only and C-ordered, so that all input has one Numba type."""
    return read_only(np.require(array, dtype, ["C", "A"]))


_NO_SINGLE, _NO_DOUBLE = _frozen(np.empty((0, 0)), "f4"), _frozen(np.empty((0, 0)), "f8")
_NO_ENTRIES = tuple(_frozen(np.empty(0), dtype) for dtype in ("i8", "i4", "f8"))


def dense_table(values: np.ndarray, absent: np.ndarray) -> Table:
    if values.dtype == np.float32:
        return Table(len(values), _frozen(values, "f4"), _NO_DOUBLE, *_NO_ENTRIES, absent)  # type: ignore
    return Table(len(values), _NO_SINGLE, _frozen(values, "f8"), *_NO_ENTRIES, absent)  # type: ignore


def sparse_table(rows: Any, absent: np.ndarray) -> Table:
    """`rows` is a CSR array with sorted indices, no repeats and no entry equal to `absent`."""
    starts, indices = _frozen(rows.indptr, "i8"), _frozen(rows.indices, "i4")
    entries = _frozen(rows.data, "f8")
    return Table(rows.shape[0], _NO_SINGLE, _NO_DOUBLE, starts, indices, entries, absent)


def is_sparse(table: Table) -> bool:
    return len(table.starts) > 0


def count_values(table: Table) -> int:
    return table.single.size + table.double.size + len(table.entries) + table.n_rows


def as_matrix(table: Table) -> Any:
    """The table's own values as a NumPy or CSR array, without copying them."""
    if not is_sparse(table):
        return table.single if len(table.single) else table.double
    starts = table.starts.astype(np.int32) if table.starts[-1] < 2**31 else table.starts
    return sparse.csr_array(
        (table.entries, table.indices, starts), (table.n_rows, len(table.absent))
    )


def take_rows(table: Table, rows: np.ndarray) -> Table:
    make = sparse_table if is_sparse(table) else dense_table
    return make(as_matrix(table)[rows], table.absent)


def copied(table: Table) -> Table:
    """A table that later edits to the caller's array cannot reach."""
    return (sparse_table if is_sparse(table) else dense_table)(
        as_matrix(table).copy(), table.absent
    )


def dense_columns(table: Table, features: Any) -> np.ndarray:
    """Some columns in full, as float64 [row, column]."""
    features = np.array(features, np.int64).ravel()
    if len(features) and not 0 <= features.min() <= features.max() < len(table.absent):
        raise ValueError(f"X has {len(table.absent)} columns, so it has none at {features}")
    if not is_sparse(table):
        values = np.empty((len(features), table.n_rows))
        gather_columns(table, np.arange(table.n_rows, dtype=np.uint32), features, values)
        return values.T
    stored = as_matrix(table)[:, features].tocoo()
    values = np.repeat(table.absent[features, None], table.n_rows, axis=1).T
    values[stored.row, stored.col] = stored.data
    return values


def dense_rows(table: Table, rows: Any) -> np.ndarray:
    """Some rows in full, as float64 [row, column]."""
    some = take_rows(table, np.asarray(rows))
    if not is_sparse(some):
        return as_matrix(some).astype(float)
    values, stored = np.tile(table.absent, (some.n_rows, 1)), as_matrix(some).tocoo()
    values[stored.row, stored.col] = stored.data
    return values


def is_stored(values: np.ndarray, absent: Any) -> np.ndarray:
    return (values != absent) & ((values == values) | (absent == absent))


Column = tuple[int, np.ndarray, np.ndarray]  # feature, rows, their values


class ColumnReader:
    """Hands out a table's columns, a chunk of features at a time."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.by_column = as_matrix(table).tocsc() if is_sparse(table) else None

    def chunks(
        self, features: np.ndarray, rows: np.ndarray, step: int = 0
    ) -> Iterator[list[Column]]:
        """The stored entries of `features` in `rows`, `step` features at a time."""
        table, matrix = self.table, self.by_column
        step = step or (
            2048
            if matrix is not None
            else max(this_thread.n_tasks, CHUNK_VALUES // max(len(rows), 1))
        )
        wanted = None
        if matrix is not None and len(rows) < table.n_rows:
            wanted = np.zeros(table.n_rows, bool)
            wanted[rows] = True
        for start in range(0, len(features), step):
            chosen = np.ascontiguousarray(features[start : start + step], np.int64)
            if matrix is None:
                values = np.empty((len(chosen), len(rows)))
                gather_columns(table, rows, chosen, values)
                yield self._stored_entries(chosen, rows, values)
            else:
                yield [self._sparse_column(f, wanted) for f in chosen.tolist()]

    def _stored_entries(self, chosen: np.ndarray, rows: np.ndarray, values: Any) -> list[Column]:
        keep = is_stored(values, self.table.absent[chosen, None])
        full: Any = keep.all(axis=1)

        def column(j: int) -> Column:
            kept = slice(None) if full[j] else np.flatnonzero(keep[j])  # a mask is much slower
            return int(chosen[j]), rows[kept], values[j][kept]

        return thread_map(column, range(len(chosen)), len(rows) > 200_000 and not full.all())

    def _sparse_column(self, f: int, wanted: np.ndarray | None) -> Column:
        matrix: Any = self.by_column
        span = slice(matrix.indptr[f], matrix.indptr[f + 1])
        rows, values = matrix.indices[span], matrix.data[span]
        return (
            (f, rows, values) if wanted is None else (f, rows[wanted[rows]], values[wanted[rows]])
        )

    def entries(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Compressed columns (starts, rows, values) that hold the ascending `features` alone."""
        n_features, matrix = len(self.table.absent), self.by_column
        if matrix is not None and len(features) == n_features:
            return (
                matrix.indptr.astype(np.int64),
                matrix.indices.astype("i4", copy=False),
                matrix.data,
            )
        sizes = np.zeros(n_features + 1, np.int64)
        rows, values = [np.empty(0, np.int32)], [np.empty(0)]
        every_row = np.arange(self.table.n_rows if len(features) else 0, dtype=np.uint32)
        for chunk in self.chunks(features, every_row):
            for f, own_rows, own_values in chunk:
                sizes[f + 1] = len(own_rows)
                rows.append(own_rows.astype(np.int32))
                values.append(own_values)
        return sizes.cumsum(), np.concatenate(rows), np.concatenate(values)
