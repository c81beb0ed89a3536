"""Turn X into a `Table` of floats, once its columns are in the order of training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gbt.data import columns, few_rows
from gbt.data.dialects import Dialect
from gbt.data.table import dense_table, is_stored, sparse_table
from gbt.data.types import ColumnKey, InputTable, SparseMatrix
from gbt.kernels.records import Table
from gbt.kernels.types import Floats


@dataclass
class Converter:
    """Reads one table as a `Schema` says. Most of its fields are the schema's."""

    names: list[ColumnKey] | None
    kinds: list[str]
    categories: dict[int, pd.Index]
    coded: tuple[int, ...]
    missing: float
    dialect: Dialect
    absent: Floats  # [feature] the `absent` of a dense table
    is_all_numbers: bool
    is_training: bool  # Some checks are worth their time only for training data.
    code_book: Callable[[int], few_rows.CodeBook]  # of a feature

    def convert(self, X: InputTable) -> Table:
        if isinstance(X, np.ndarray):
            X = self.dialect.array(X)
        if isinstance(X, np.ndarray) and self.is_all_numbers:
            if self.is_training and X.dtype.kind in "iu" and X.dtype.itemsize == 8:
                _check_large_integers(X)
            return self._from_array(X)
        if sparse.issparse(X):
            if self.categories:
                name = self._name(min(self.categories))
                raise ValueError(f"column {name!r} held categories in training: pass a DataFrame")
            return self._from_sparse(X, np.full(X.shape[1], self.dialect.unstored))
        if isinstance(X, np.ndarray):
            return self._from_frame(pd.DataFrame(X), was_array=True)
        return self._from_frame(X, was_array=False)

    def _name(self, feature: int) -> ColumnKey:
        return feature if self.names is None else self.names[feature]

    def _mark_missing(self, values: np.ndarray) -> np.ndarray:
        """Put NaN in place of the value that the `missing` parameter names."""
        return self.dialect.mark_missing(values, self.missing)

    def _from_array(self, values: np.ndarray) -> Table:
        values = self._mark_missing(values)
        if values.dtype.itemsize <= 2:  # A float32 holds such values exactly, in half the memory.
            values = values.astype(np.float32, order="C")
        return dense_table(values, self.absent)

    def _from_sparse(self, X: SparseMatrix, fill_values: Floats, is_marked: bool = False) -> Table:
        """`fill_values[feature]` is the value of a row that has no entry for the feature.

        `is_marked` says that the missing values among the entries are NaN already.
        """
        matrix = sparse.csr_array(X, dtype=np.float64)
        matrix.check_format(full_check=True)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values = matrix.data if is_marked else self._mark_missing(matrix.data)
        features = matrix.indices
        row_starts = matrix.indptr

        # Entries that equal their feature's absent value are dropped, as a `Table` requires.
        absent = self._mark_missing(fill_values).astype(float)
        is_one_value = len(np.unique(absent)) == 1
        keep = is_stored(values, absent[0] if is_one_value else absent[features])
        if not keep.all():
            values = values[keep]
            features = features[keep]
            row_starts = np.append(0, keep.cumsum())[row_starts]
        return sparse_table(sparse.csr_array((values, features, row_starts), matrix.shape), absent)

    def _from_frame(self, X: pd.DataFrame, was_array: bool) -> Table:
        dtypes = X.dtypes.tolist()  # To hash a categorical dtype is to hash all its categories.
        if self.is_all_numbers and set(dtypes) in ({np.dtype(np.float32)}, {np.dtype(np.float64)}):
            return self._from_array(X.to_numpy())
        if any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
            return self._from_sparse_frame(X, was_array)
        is_plain = type(self.dialect) is Dialect and np.isnan(self.missing) and not self.is_training
        if is_plain and len(X) <= few_rows.FEW_ROWS:
            return self._from_few_rows(X, was_array)
        by_feature = np.empty(X.shape[::-1])
        for feature, (_, column) in enumerate(X.items()):
            by_feature[feature] = self._read_column(column, feature, was_array)
        return dense_table(by_feature.T, self.absent)

    def _from_few_rows(self, X: pd.DataFrame, was_array: bool) -> Table:
        by_feature = np.empty(X.shape[::-1])
        for feature, cells in enumerate(X.to_numpy(object).T.tolist()):
            values: object = None
            if self.kinds[feature] == columns.NUMBER:
                values = few_rows.read_numbers(cells)
            elif self.kinds[feature] == columns.CATEGORY:
                values = few_rows.read_codes(cells, self.code_book(feature))
            if values is None:
                values = self._read_column(X.iloc[:, feature], feature, was_array)
            by_feature[feature] = values
        return dense_table(by_feature.T, self.absent)

    def _from_sparse_frame(self, X: pd.DataFrame, was_array: bool) -> Table:
        """Read a frame of which some columns are sparse, without making those dense."""
        fill_values = np.zeros(X.shape[1])
        rows = []
        values = []
        for feature, (_, column) in enumerate(X.items()):
            if isinstance(column.dtype, pd.SparseDtype) and self.kinds[feature] == columns.NUMBER:
                fill_value = column.dtype.fill_value
                fill_values[feature] = np.nan if pd.isna(fill_value) else fill_value
                rows.append(column.array.sp_index.to_int_index().indices)
                values.append(self._mark_missing(column.array.sp_values.astype(float)))
            else:
                rows.append(np.arange(len(X)))
                values.append(self._read_column(column, feature, was_array))
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csc_array((np.concatenate(values), np.concatenate(rows), starts), X.shape)
        return self._from_sparse(matrix, fill_values, is_marked=True)

    def _read_column(self, column: pd.Series, feature: int, was_array: bool) -> np.ndarray:
        name = self._name(feature)
        kind = self.kinds[feature]
        if kind == columns.CATEGORY:
            is_coded = feature in self.coded
            holds_codes = was_array or is_coded
            known = self.categories[feature]
            return self.dialect.codes(column, known, name, self.missing, holds_codes, is_coded)
        self.dialect.check_numbers(column, name)
        if kind == columns.EMPTY:
            return np.full(len(column), np.nan)
        values = columns.read_numbers(column, kind, name)
        if self.is_training and column.dtype.kind in "iuO":
            columns.check_distinct(column, values, name)
        if column.dtype == np.float32:  # Compare as float32, so that `missing=0.1` finds its 0.1.
            return self._mark_missing(values.astype(np.float32))
        return self._mark_missing(values)


def _check_large_integers(X: np.ndarray) -> None:
    limit = columns.EXACT_INTEGERS
    for feature in np.flatnonzero((X.max(axis=0) >= limit) | (X.min(axis=0) <= -limit)).tolist():
        columns.check_distinct(X[:, feature], X[:, feature].astype(float), feature)
