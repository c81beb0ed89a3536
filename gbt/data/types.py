"""Names for what users pass in, for use in annotations."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

SparseMatrix: TypeAlias = sparse.sparray | sparse.spmatrix

# X as a user holds it. Nested lists and the frames of Polars and Arrow count as `ArrayLike`.
# Where a `Dataset` may stand in its place, see `gbt.data.dataset.TableOrDataset`.
TableLike: TypeAlias = pd.DataFrame | SparseMatrix | ArrayLike

# X after `as_input`, which leaves only these three forms. Each has a `shape` of two numbers.
InputTable: TypeAlias = pd.DataFrame | SparseMatrix | np.ndarray

# One value, or one row of values, for each row of X: y, sample_weight, qid or offset.
ColumnLike: TypeAlias = pd.Series | pd.DataFrame | ArrayLike

# Named columns that belong to the rows, but that no tree splits on.
SideColumns: TypeAlias = Mapping[str, ColumnLike] | pd.DataFrame

# A column of X, by its name or by its position. pandas lets any hashable value be a name.
ColumnKey: TypeAlias = Hashable

# One value of a categorical column, in the plain form that a model file can hold.
Category: TypeAlias = str | int | float


class Splitter(Protocol):
    """A splitter of scikit-learn's, such as `KFold`, or anything like one."""

    random_state: object  # Only one that shuffles has this.

    def split(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]: ...


# A number of folds, a splitter, or pairs of (training rows, held-out rows).
FoldsLike: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
