"""Rows as the user gave them, and the `Dataset` that keeps them ready for many fits."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from gbt.data import targets
from gbt.data.schema import Schema, as_input, check_size
from gbt.data.types import TableLike
from gbt.kernels.records import Table

MOST_KEPT = 4


class RecentCache(dict[Any, Any]):
    """Holds the last few things that were made from one table."""

    def fetch(self, key: Any, make: Callable[[], Any]) -> Any:
        found = self.pop(key, None)
        self[key] = found = make() if found is None else found
        for old in list(self)[:-MOST_KEPT]:
            self.pop(old, None)
        return found


class Given(NamedTuple):
    X: Any  # a table, or a Dataset
    y: Any = None
    sample_weight: Any = None
    qid: Any = None
    offset: Any = None
    side: Any = None

    def opened(self) -> "Given":
        """With the table and the columns of a `Dataset` in its place."""
        if not isinstance(self.X, Dataset):
            return self
        held = self.X._given
        for name, outer, inner in list(zip(self._fields, self, held))[1:]:
            same = name != "side" and np.array_equal(outer, inner)
            if outer is not None and inner is not None and not same:
                raise ValueError(f"{name} is given twice: in the Dataset, and beside it")
        return Given(held.X, *(b if a is None else a for a, b in zip(self[1:], held[1:])))


class Dataset:
    """A table and all that belongs to its rows. It goes wherever X goes, and into `eval_set`.

    It copies what it is given. Each fit that reads, bins or presorts it leaves the result for the
    next, and it keeps the last four of each.

    Parameters
    ----------
    X : DataFrame, array-like or sparse matrix
    y, sample_weight, qid : array-like, optional
        As for `fit`.
    offset : array-like, optional
        Added to each row's raw score, such as the log of an exposure. With several scores it
        has a column for each.
    side : dict or DataFrame, optional
        Columns that no tree splits on. A plug-in gets one by naming it as an argument.
    """

    def __init__(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None,
        side: Any = None, qid: Any = None,
    ) -> None:  # fmt: skip
        given = Given(X, y, sample_weight, qid, offset, side).opened()
        self._given = given if hasattr(given.X, "dask") else _checked_copy(given)
        self._readings, self._tables, self._growers = RecentCache(), RecentCache(), RecentCache()
        self._newest: Any = None  # a tree just grown on these rows, and what adds up its leaves

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self._given.X.shape

    @property
    def y(self) -> np.ndarray | None:
        """The targets, read-only."""
        return None if self._given.y is None else targets.read_only(np.asarray(self._given.y))

    @property
    def offset(self) -> np.ndarray | None:
        """The offsets, read-only."""
        return self._given.offset

    @property
    def side(self) -> dict[str, np.ndarray]:
        """The side columns, read-only."""
        return dict(self._given.side or {})

    def _table(self, schema: Schema, owner: str, training: bool = False) -> Table:
        return self._tables.fetch(schema, lambda: schema.read(self._given.X, owner, training))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "Dataset":
        rows = np.arange(len(self))[rows].ravel()

        def take(values: Any) -> Any:
            if isinstance(values, Mapping):
                return {name: column[rows] for name, column in values.items()}
            return values if values is None or np.isscalar(values) else _safe_indexing(values, rows)

        return Dataset(**{name: take(values) for name, values in self._given._asdict().items()})

    def __reduce__(self) -> Any:
        X, y, sample_weight, qid, offset, side = self._given
        return Dataset, (X, y, sample_weight, offset, side, qid)

    def __repr__(self) -> str:
        held = [name for name, value in self._given._asdict().items() if value is not None]
        return f"<Dataset of {self.shape[0]} rows and {self.shape[1]} columns: {', '.join(held)}>"


TableOrDataset: TypeAlias = TableLike | Dataset


def _checked_copy(given: Given) -> Given:
    X, y, weights = as_input(given.X), given.y, given.sample_weight
    check_size(*X.shape)
    X, n_rows = X.tocsr(copy=True) if hasattr(X, "tocsr") else X.copy(), X.shape[0]
    if y is not None:
        y = y.copy() if isinstance(y, pd.DataFrame | pd.Series) else np.array(y)
        targets.check_length(y, "y", n_rows)
    offset = targets.read_offset(given.offset, n_rows)
    return Given(
        X, y,
        None if weights is None else targets.read_weights(weights, n_rows),
        None if given.qid is None else targets.read_vector(given.qid, "qid", n_rows).copy(),
        None if offset is None else targets.by_row(offset),
        targets.read_side(given.side, n_rows) or None,
    )  # fmt: skip


def table_of(X: Any, schema: Schema, owner: str) -> Table:
    return X._table(schema, owner) if isinstance(X, Dataset) else schema.read(X, owner)
