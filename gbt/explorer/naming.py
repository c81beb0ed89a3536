"""Keep what the user's table calls its rows and its target. A model's `Data` has only numbers."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gbt.data.columns import NUMBER
from gbt.data.dataset import Given
from gbt.data.schema import Schema
from gbt.data.types import ColumnKey
from gbt.kernels.types import Indices


class Naming(NamedTuple):
    """The names that a page takes from the arguments of `fit`."""

    rows: pd.Index | None = None  # Without these, a row is named by its place.
    target: str | None = None
    booleans: frozenset[ColumnKey] = frozenset()  # A model reads their True and False as 1 and 0.

    @classmethod
    def of(cls, given: Given) -> "Naming":
        X, y, *_ = given.opened()
        target = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
        if isinstance(X, pd.DataFrame):
            booleans = [name for name, dtype in X.dtypes.items() if dtype.kind == "b"]
            return cls(X.index, target, frozenset(booleans))
        if isinstance(X, np.ndarray) and X.dtype.kind == "b":
            return cls(None, target, frozenset(range(X.shape[1])))
        return cls(None, target)

    def of_rows(self, rows: Indices) -> "Naming":
        """Name the table that is made of these rows."""
        return self._replace(rows=pd.Index(rows) if self.rows is None else self.rows[rows])

    def kinds(self, schema: Schema) -> list[str]:
        """List the kind of each column, where the schema takes a boolean for a number."""
        return [
            "boolean" if kind == NUMBER and label in self.booleans else kind
            for label, kind in zip(schema.labels, schema.kinds)
        ]
