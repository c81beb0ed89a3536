"""What the training columns were, so that later input is read the same way."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gbt.core.display import number_text, shortest_between
from gbt.core.limits import MAX_ROWS
from gbt.data import columns
from gbt.data.dialects import DIALECTS, Dialect
from gbt.data.table import dense_table, is_stored, sparse_table
from gbt.data.text import check_text
from gbt.kernels.records import Table


def as_input(X: Any) -> Any:
    """X as a DataFrame, a sparse matrix or a numeric 2-D array."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f":
        return X  # the checks below would be a tenth of the time that one row takes
    if type(X).__module__.startswith(("polars", "pyarrow")) and len(X.shape) == 2:
        X = _to_pandas(X)
    if not isinstance(X, pd.DataFrame) and not sparse.issparse(X):
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        array = np.asarray(X)
        # NumPy turns a list that mixes text and numbers into text.
        X = np.array(X, object) if array.dtype.kind == "U" else array
    if X.ndim != 2:
        raise ValueError(
            f"X must be a 2D table of rows and columns, but has shape {X.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    if isinstance(X, pd.DataFrame):
        return X
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported in X")
    return X if X.dtype.kind in "biuf" else pd.DataFrame(X)


def _to_pandas(frame: Any) -> pd.DataFrame:
    """Polars' own `to_pandas` needs pyarrow, which Polars users may not have."""
    if not hasattr(frame, "get_columns"):
        return frame.to_pandas()
    plain = {own.name: own.to_numpy() for own in frame.get_columns()}
    for name, dtype in frame.schema.items():
        if str(dtype).startswith("Enum"):
            plain[name] = pd.Categorical(plain[name], dtype.categories.to_list(), ordered=True)
        elif str(dtype).startswith("Categorical"):
            plain[name] = pd.Categorical(plain[name])
    return pd.DataFrame(plain, index=range(frame.height))


def _names_of(X: Any) -> list[Any] | None:
    """Column labels, unless they are only positions."""
    if not isinstance(X, pd.DataFrame):
        return None
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has more than one column named {repeated}")
    names = X.columns.tolist()
    return None if names == list(range(len(names))) else names


def check_size(n_rows: int, n_columns: int) -> None:
    for count, what in (n_rows, "sample(s)"), (n_columns, "feature(s)"):
        if count == 0:
            shape = (n_rows, n_columns)
            raise ValueError(
                f"X is empty: it has 0 {what} (shape={shape}) while a minimum of 1 is required."
            )
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, and the limit is {MAX_ROWS:,}")


@dataclass(eq=False)
class Schema:
    """Each column's name and kind, and the categories of those that have them."""

    names: list[Any] | None
    kinds: list[str]
    categories: dict[int, pd.Index] = field(default_factory=dict)
    missing: float = np.nan
    origin: str = "gbt"  # or "xgboost" or "lightgbm": an imported model reads input as they do
    ordered: tuple[int, ...] = ()  # the columns whose categories are listed in their own order
    coded: tuple[int, ...] = ()  # those that a peer knew by their codes alone
    sparse: bool = False  # whether the training table was
    gaps: tuple[int, ...] | None = None  # the columns in which it had missing values, if known

    @classmethod
    def infer(
        cls, X: Any, missing: float, monotone: Collection[int] = (), categorical: Any = None
    ) -> "Schema":
        """`X` has been through `as_input`. Only a `monotone` column keeps its categories' order."""
        kinds = [columns.NUMBER] * X.shape[1]
        schema = cls(_names_of(X), kinds, missing=float(missing), sparse=sparse.issparse(X))
        declared = schema._declared(categorical)
        if declared and schema.sparse:
            raise ValueError(
                "categorical_features needs an array or a DataFrame, not a sparse matrix"
            )
        for f in declared:
            column = pd.DataFrame(X).iloc[:, f]
            if columns.kind_of(column, schema.labels[f]) == columns.NUMBER:
                kinds[f] = columns.CATEGORY
                schema.categories[f] = columns.find_codes(column, schema.labels[f], missing)
        for f, dtype in enumerate(X.dtypes if isinstance(X, pd.DataFrame) else ()):
            schema.sparse |= isinstance(dtype, pd.SparseDtype)
            if dtype.kind in "biuf" or f in schema.categories:
                continue
            column, name = X.iloc[:, f], X.columns[f]
            kinds[f] = columns.kind_of(column, name)
            if f in monotone and getattr(dtype, "ordered", False):
                schema.categories[f] = columns.ordered_categories(column, name)
                schema.ordered += (f,)
            elif kinds[f] == columns.CATEGORY:
                if not columns.is_categorical(dtype) and f not in declared:
                    check_text(column, name)
                schema.categories[f] = columns.find_categories(column, name)
        return schema

    def new_categories(self, X: Any, owner: str) -> dict[int, tuple[str, list[Any]]]:
        """The kind and the unknown categories of each column of X that the schema would miss.

        That includes a column which was empty in training, and has values now.
        """
        unread = [f for f, kind in enumerate(self.kinds) if kind == columns.EMPTY]
        X = self._align(X, owner)
        if sparse.issparse(X) or not (self.categories or unread):
            return {}
        found, frame = {}, pd.DataFrame(X)
        for f in unread:
            column, name = frame.iloc[:, f], self.labels[f]
            kind = columns.kind_of(column, name) if column.notna().any() else columns.EMPTY
            if kind == columns.CATEGORY:
                found[f] = kind, list(columns.find_categories(column, name))
            elif kind != columns.EMPTY:
                found[f] = kind, []
        for f, known in self.categories.items():
            column, name = frame.iloc[:, f], self.labels[f]
            unknown = column[np.isnan(columns.read_codes(column, known, name))].dropna()
            if columns.kind_of(unknown, name) == columns.NUMBER:
                new = list(columns.find_codes(unknown, name, self.missing))
            else:
                new = list(columns.find_categories(unknown, name))
            if new and f in self.ordered:
                raise ValueError(
                    f"column {name!r} has the new level {new[0]!r}, but a monotone constraint "
                    "fixed its order in the first round: fit a new model"
                )
            if new:
                found[f] = columns.CATEGORY, new
        return found

    def extended(self, news: list[dict[int, tuple[str, list[Any]]]]) -> "Schema":
        """With the `new_categories` of some tables after the known ones, which keep their codes."""
        if not any(news):
            return self
        kinds, categories = list(self.kinds), dict(self.categories)
        for f in {f for found in news for f in found}:
            kinds[f] = next(found[f][0] for found in news if f in found)
            if kinds[f] == columns.CATEGORY:
                known, name = list(categories.get(f, ())), self.labels[f]
                new = [value for found in news if f in found for value in found[f][1]]
                columns.category_index(known + new, name)  # It refuses too many.
                categories[f] = pd.Index([*known, *columns.category_index(new, name)], dtype=object)
        return replace(self, kinds=kinds, categories=categories)

    def _declared(self, wanted: Any) -> list[int]:
        if wanted is None:
            return []
        if isinstance(wanted, str) or not np.iterable(wanted):
            raise ValueError(f"categorical_features must be a list of columns; got {wanted!r}")
        wanted = list(wanted)
        if len(wanted) == len(self.kinds) and all(isinstance(f, bool | np.bool_) for f in wanted):
            return np.flatnonzero(wanted).tolist()
        return sorted({self.position(f, "categorical_features") for f in wanted})

    def reads_like(self, other: "Schema") -> bool:
        def described(schema: Schema) -> Any:
            categories = {f: list(known) for f, known in schema.categories.items()}
            return schema.names, schema.kinds, categories, repr(schema.missing), schema.origin

        return self is other or described(self) == described(other)

    @property
    def labels(self) -> list[Any]:
        """How columns are referred to: by name, or else by position."""
        return list(range(len(self.kinds))) if self.names is None else self.names

    def title(self, f: int) -> str:
        return f"x{f}" if self.names is None else str(self.names[f])

    def shown(self, f: int, value: float) -> Any:
        """A value that was read, as the user holds it. A missing or unseen one is None."""
        known, kind = self.categories.get(f), self.kinds[f]
        if known is not None:
            return known[int(value)] if 0 <= value < len(known) else None
        if kind in (columns.DATETIME, columns.DURATION) and abs(value) < 9e9:
            convert = pd.Timestamp if kind == columns.DATETIME else pd.Timedelta
            return convert(int(value), unit="s")
        return float(value) if value == value else None

    def words(self, f: int, value: float) -> str:
        shown = self.shown(f, value)
        if f in self.categories or not isinstance(shown, float):
            return "missing" if shown is None else str(shown)
        return f"{shown:.{4 if abs(shown) < 1e3 else 6 if abs(shown) < 1e5 else 10}g}"

    def threshold_words(self, f: int, threshold: float, low: float, high: float) -> str:
        """A threshold as the shortest number, date or duration from `low` to just below `high`."""
        if self.kinds[f] not in (columns.DATETIME, columns.DURATION) or not abs(threshold) < 9e9:
            return number_text(shortest_between(low, high, threshold))
        convert = pd.Timestamp if self.kinds[f] == columns.DATETIME else pd.Timedelta
        for seconds in 86_400, 3_600, 60, 1:
            below = math.floor(threshold / seconds) * seconds
            for moment in sorted([below, below + seconds], key=lambda at: abs(at - threshold)):
                if low <= moment < high:
                    return str(convert(moment, unit="s")).removesuffix(" 00:00:00")
        exact = Decimal(repr(shortest_between(low, high, threshold)))
        return str(convert(int(exact * 10**9), unit="ns"))

    def had_gaps(self, f: int) -> bool:
        return self.gaps is None or f in self.gaps

    def position(self, feature: Any, role: str = "feature") -> int:
        """A column's place, from its name or its place."""
        if self.names is not None and feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.kinds):
            return int(feature)
        raise ValueError(f"{role} names {feature!r}, which is not a column of X")

    @property
    def _dialect(self) -> Dialect:
        return DIALECTS[self.origin]

    @cached_property
    def _absent(self) -> np.ndarray:
        return np.full(len(self.kinds), np.nan if self.missing == 0 else 0.0)

    @cached_property
    def _all_numbers(self) -> bool:
        return set(self.kinds) == {columns.NUMBER}

    def read(self, X: Any, owner: str, training: bool = False) -> Table:
        """Match X's columns to the training columns, and turn it into numbers."""
        X = self._align(as_input(X), owner)
        if X.shape[0] > MAX_ROWS:
            check_size(*X.shape)
        if isinstance(X, np.ndarray) and self._all_numbers:
            if training and X.dtype.kind in "iu" and X.dtype.itemsize == 8:
                for f in np.flatnonzero((X.max(axis=0) >= 2**53) | (X.min(axis=0) <= -(2**53))):
                    columns.check_distinct(X[:, f], X[:, f].astype(float), int(f))
            return self._dense(X)
        if sparse.issparse(X):
            if self.categories:
                name = self.labels[min(self.categories)]
                raise ValueError(f"column {name!r} held categories in training: pass a DataFrame")
            return self._sparse(X, np.full(X.shape[1], self._dialect.unstored))
        return self._frame(pd.DataFrame(X), training, isinstance(X, np.ndarray))

    def _align(self, X: Any, owner: str) -> Any:
        if isinstance(X, pd.DataFrame):
            both_named = _names_of(X) is not None and self.names is not None
            given, wanted = X.columns.tolist(), self.labels
            given = self._dialect.names(given) if both_named else given
            if given != wanted and set(given) == set(wanted):
                places = {name: place for place, name in enumerate(given)}
                return X.iloc[:, [places[name] for name in wanted]]
            if given != wanted and both_named:
                held, known = set(given), set(wanted)
                raise ValueError(
                    f"X has other columns than the {len(wanted)} features of training. Missing: "
                    f"{[name for name in wanted if name not in held][:10]}; not seen in "
                    f"training: {[name for name in given if name not in known][:10]}"
                )
        if X.shape[1] != len(self.kinds):
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input"
            )
        return X

    def _mark_missing(self, values: np.ndarray) -> np.ndarray:
        return self._dialect.mark_missing(values, self.missing)

    def _dense(self, values: np.ndarray) -> Table:
        values = self._mark_missing(values)
        if values.dtype.itemsize <= 2:
            values = values.astype(np.float32, order="C")
        return dense_table(values, self._absent)

    def _sparse(self, X: Any, fills: np.ndarray, marked: bool = False) -> Table:
        rows = sparse.csr_array(X, dtype=np.float64)
        rows.check_format(full_check=True)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        values = rows.data if marked else self._mark_missing(rows.data)
        absent = self._mark_missing(fills).astype(float)
        uniform = len(np.unique(absent)) == 1
        keep = is_stored(values, absent[0] if uniform else absent[rows.indices])
        indices, starts = rows.indices, rows.indptr
        if not keep.all():
            values, indices = values[keep], indices[keep]
            starts = np.append(0, keep.cumsum())[starts]
        return sparse_table(sparse.csr_array((values, indices, starts), rows.shape), absent)

    def _column(self, column: pd.Series, f: int, training: bool, from_array: bool) -> np.ndarray:
        name, kind = self.labels[f], self.kinds[f]
        if kind == columns.CATEGORY:
            is_coded = f in self.coded
            known, as_codes = self.categories[f], from_array or is_coded
            return self._dialect.codes(column, known, name, self.missing, as_codes, is_coded)
        self._dialect.check_numbers(column, name)
        if kind == columns.EMPTY:
            return np.full(len(column), np.nan)
        values = columns.read_numbers(column, kind, name)
        if training and column.dtype.kind in "iuO":
            columns.check_distinct(column, values, name)
        narrow = column.dtype == np.float32  # so that `missing=0.1` finds a float32 0.1
        return self._mark_missing(values.astype(np.float32) if narrow else values)

    def _frame(self, X: pd.DataFrame, training: bool, from_array: bool) -> Table:
        dtypes = set(X.dtypes)
        if self._all_numbers and dtypes in ({np.dtype("f4")}, {np.dtype("f8")}):
            return self._dense(X.to_numpy())
        if not any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
            values = np.empty(X.shape[::-1])
            for f, (_, column) in enumerate(X.items()):
                values[f] = self._column(column, f, training, from_array)
            return dense_table(values.T, self._absent)
        fills, rows, entries = np.zeros(X.shape[1]), [], []
        for f, (_, column) in enumerate(X.items()):
            if isinstance(column.dtype, pd.SparseDtype) and self.kinds[f] == columns.NUMBER:
                fills[f] = np.nan if pd.isna(column.dtype.fill_value) else column.dtype.fill_value
                rows.append(column.array.sp_index.to_int_index().indices)
                entries.append(self._mark_missing(column.array.sp_values.astype(float)))
            else:
                rows.append(np.arange(len(X)))
                entries.append(self._column(column, f, training, from_array))
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csc_array((np.concatenate(entries), np.concatenate(rows), starts), X.shape)
        return self._sparse(matrix, fills, marked=True)
