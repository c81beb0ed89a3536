"""Bring the many forms that X may have down to three: a DataFrame, a sparse matrix or an array."""

from collections.abc import Mapping
from typing import Protocol, cast

import numpy as np
import pandas as pd
from scipy import sparse

from gbt.core.limits import MAX_ROWS
from gbt.data.types import ColumnKey, InputTable, TableLike


class _ForeignFrame(Protocol):
    """What gbt uses of a Polars frame. Of these, an Arrow table has `shape` and `to_pandas`."""

    shape: tuple[int, ...]
    schema: Mapping[str, pd.CategoricalDtype]

    def get_columns(self) -> list[pd.Series]: ...

    def to_pandas(self) -> pd.DataFrame: ...


def as_input(X: TableLike) -> InputTable:
    """Return X as a DataFrame, a sparse matrix or a 2-D array of numbers."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f":
        return X  # The checks below would be a tenth of the time that predicting one row takes.
    table = _as_frame_or_array(X)
    if table.ndim != 2:
        one_column, one_row = "X.reshape(-1, 1)", "X.reshape(1, -1)"
        if isinstance(X, pd.Series):
            one_column, one_row = "frame[[name]]", "frame.iloc[[row]]"
        raise ValueError(
            f"X must be a 2D table of rows and columns, but has shape {table.shape}. Reshape your "
            f"data with {one_column} for one column, or {one_row} for one row"
        )
    if isinstance(table, pd.DataFrame):
        return table
    if table.dtype.kind == "c":
        raise ValueError("Complex data not supported in X")
    return table if table.dtype.kind in "biuf" else pd.DataFrame(table)


def _as_frame_or_array(X: TableLike) -> InputTable:
    if isinstance(X, pd.DataFrame) or sparse.issparse(X):
        return X
    if type(X).__module__.startswith(("polars", "pyarrow")):
        frame = cast(_ForeignFrame, X)
        if len(frame.shape) == 2:
            return _polars_to_pandas(frame) if hasattr(frame, "get_columns") else frame.to_pandas()
    if isinstance(X, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(X.astype(float), np.nan))
    array = np.asarray(X)
    if array.dtype.kind == "U":  # NumPy turns a list that mixes text and numbers into text.
        return np.array(X, object)
    return array


def _polars_to_pandas(frame: _ForeignFrame) -> pd.DataFrame:
    """Convert column by column, since Polars' `to_pandas` needs pyarrow, which users may lack."""
    columns = {column.name: column.to_numpy() for column in frame.get_columns()}
    for name, dtype in frame.schema.items():
        if str(dtype).startswith("Enum"):
            columns[name] = pd.Categorical(columns[name], dtype.categories.to_list(), ordered=True)
        elif str(dtype).startswith("Categorical"):
            columns[name] = pd.Categorical(columns[name])
        elif getattr(dtype, "time_zone", None):  # NumPy has its dates in UTC, without their zone.
            columns[name] = pd.DatetimeIndex(columns[name], tz="UTC").tz_convert(dtype.time_zone)
    return pd.DataFrame(columns, index=range(frame.shape[0]))


def column_names(X: InputTable) -> list[ColumnKey] | None:
    """Return the names of X's columns, or None if they have only their positions."""
    if not isinstance(X, pd.DataFrame):
        return None
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has more than one column named {repeated}")
    names = X.columns.tolist()
    return None if names == list(range(len(names))) else names


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows == 0 or n_columns == 0:
        lacking = "sample(s)" if n_rows == 0 else "feature(s)"
        raise ValueError(  # scikit-learn's checks look for these words.
            f"X is empty: it has 0 {lacking} (shape={(n_rows, n_columns)}) while a minimum of 1 "
            "is required."
        )
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, and the limit is {MAX_ROWS:,}")
