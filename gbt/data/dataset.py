"""Rows as the user gave them, and the `Dataset` that keeps them ready for many fits."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import _safe_indexing

from gbt.data import targets
from gbt.data.inputs import as_input, check_size
from gbt.data.recent import RecentCache
from gbt.data.schema import Schema
from gbt.data.types import ColumnLike, InputTable, SideColumns, SparseMatrix, TableLike
from gbt.kernels.records import Table
from gbt.kernels.types import Ints


class Given(NamedTuple):
    """The arguments of `fit` that describe rows, as yet unchecked."""

    X: "TableOrDataset"
    y: ColumnLike | None = None
    sample_weight: ColumnLike | None = None
    qid: ColumnLike | None = None
    offset: ColumnLike | None = None
    side: SideColumns | None = None
    groups: ColumnLike | None = None

    def opened(self) -> "Given":
        """If X is a `Dataset`, return its table and its columns, joined with those beside it."""
        if not isinstance(self.X, Dataset):
            return self
        inside = self.X._given
        additions = {}
        for name in self._fields[1:]:
            beside = getattr(self, name)
            if beside is None:
                continue
            held = getattr(inside, name)
            if held is not None and (name == "side" or not np.array_equal(beside, held)):
                raise ValueError(f"{name} is given twice: in the Dataset, and beside it")
            additions[name] = beside
        return inside._replace(**additions)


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
    groups : array-like, optional
        As for `fit`.
    """

    def __init__(
        self,
        X: "TableOrDataset",
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        qid: ColumnLike | None = None,
        groups: ColumnLike | None = None,
    ) -> None:
        given = Given(X, y, sample_weight, qid, offset, side, groups).opened()
        # A Dask collection is not in memory. Each worker checks its partitions when it gets them.
        self._given: Given = given if hasattr(given.X, "dask") else _checked_copy(given)
        self._schemas = RecentCache()  # by the parameters that decide how X is read
        self._tables = RecentCache()  # by schema
        self._growers = RecentCache()  # by the parameters of `grow_tree`
        # The `_mark` of the tree that `grow_tree` last grew on these rows, and each row's leaf.
        self._newest_leaves: tuple[int, Ints] | None = None

    @property
    def _input(self) -> InputTable:
        return self._given.X

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and the number of columns."""
        n_rows, n_columns = self._input.shape
        return n_rows, n_columns

    @property
    def y(self) -> np.ndarray | None:
        """The targets, read-only."""
        return None if self._given.y is None else targets.read_only(np.asarray(self._given.y))

    @property
    def offset(self) -> np.ndarray | None:
        """The offsets, read-only."""
        return cast(np.ndarray | None, self._given.offset)

    @property
    def side(self) -> dict[str, np.ndarray]:
        """The side columns, read-only."""
        return cast(dict[str, np.ndarray], dict(self._given.side or {}))

    @property
    def groups(self) -> np.ndarray | None:
        """Each row's group, read-only."""
        groups = self._given.groups
        return None if groups is None else targets.read_only(np.asarray(groups))

    def _table(self, schema: Schema, owner: str, training: bool = False) -> Table:
        return self._tables.fetch(schema, lambda: schema.read(self._input, owner, training))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: ArrayLike | slice | tuple[object, ...]) -> "Dataset":
        """Return some of the rows. scikit-learn's splitters ask for `[rows, ...]`."""
        rows = np.arange(len(self))[cast(slice, which)].ravel()
        parts = {}
        for name, values in self._given._asdict().items():
            if isinstance(values, Mapping):
                values = {key: column[rows] for key, column in values.items()}
            elif values is not None and not np.isscalar(values):
                values = _safe_indexing(values, rows)
            parts[name] = values
        return Dataset(**parts)

    def __reduce__(self) -> tuple[type["Dataset"], tuple[object, ...]]:
        """Pickle the rows, and nothing that fits have made of them."""
        X, y, sample_weight, qid, offset, side, groups = self._given
        return Dataset, (X, y, sample_weight, offset, side, qid, groups)

    def __repr__(self) -> str:
        names = [name for name, value in self._given._asdict().items() if value is not None]
        return f"<Dataset of {self.shape[0]} rows and {self.shape[1]} columns: {', '.join(names)}>"


TableOrDataset: TypeAlias = TableLike | Dataset


def _checked_copy(given: Given) -> Given:
    X = as_input(given.X)
    check_size(*X.shape)
    n_rows = X.shape[0]
    X = cast(SparseMatrix, X).tocsr(copy=True) if sparse.issparse(X) else X.copy()
    y = given.y
    if y is not None:
        y = targets.as_dense(y)
        y = y.copy() if isinstance(y, pd.DataFrame | pd.Series) else np.array(y)
        targets.check_length(y, "y", n_rows)
    offset = targets.read_offset(given.offset, n_rows)
    if offset is not None:
        offset = targets.by_row(offset)
    weights = given.sample_weight
    if weights is not None:
        weights = targets.read_weights(weights, n_rows)
    qid = given.qid
    if qid is not None:
        qid = targets.read_vector(qid, "qid", n_rows).copy()
    side = targets.read_side(given.side, n_rows)
    groups = given.groups
    if groups is not None:
        groups = targets.read_vector(groups, "groups", n_rows).copy()
    return Given(X, y, weights, qid, offset, side or None, groups)


def table_of(X: TableOrDataset, schema: Schema, owner: str) -> Table:
    """Read X by a schema. A `Dataset` keeps the result for the next time."""
    return X._table(schema, owner) if isinstance(X, Dataset) else schema.read(X, owner)
