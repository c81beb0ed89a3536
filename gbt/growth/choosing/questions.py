"""Turn a user's `Split` into the question that a node asks of a row, and back.

A `Split` speaks of the user's columns and categories. A `Question` speaks of features and codes,
and its feature may be one that was derived from a column of rare categories.
"""

import numbers
from typing import NamedTuple

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.data.table import ColumnReader, as_matrix
from gbt.data.zones import check_zone
from gbt.growth.choosing.chooser import Chooser, Split
from gbt.kernels.types import Bools, Floats, Indices, Ints


class Question(NamedTuple):
    """Whether a row goes left. It is asked of the row's value, and never of its bin."""

    feature: int
    threshold: float  # NaN for a set
    left_codes: Ints | None  # for a set: the categories that go left
    missing_left: bool | None  # None while it is left to gbt

    def goes_left(self, values: Floats) -> Bools:
        if self.left_codes is None:
            is_left = values <= self.threshold
        else:
            is_left = np.isin(values, self.left_codes)
        return is_left | np.isnan(values) if self.missing_left else is_left

    def against_default(self, n_categories: int) -> Ints:
        """A set as trees hold it: a bit for each category that does not follow the missing ones."""
        bits = np.zeros(-(-n_categories // 64) * 64, bool)
        bits[:n_categories] = self.goes_left(np.arange(n_categories, dtype=float))
        bits[:n_categories] ^= bool(self.missing_left)
        return np.packbits(bits, bitorder="little").view("<i8")


class Translator:
    """Stands between one chooser and one table, for all the trees of a fit."""

    def __init__(self, chooser: Chooser, data: Data) -> None:
        self.chooser = chooser
        self.data = data  # Unlike `data.searched`, it has the codes of rare categories.
        self.schema = data.schema
        self.labels = data.schema.labels
        self.choose = PlugIn(chooser.choose, 1, data, OF_A_ROUND)
        self._distinct: dict[int, Floats] = {}  # by feature

    # Reading the table.

    @cached_property
    def _reader(self) -> ColumnReader:
        return ColumnReader(self.data.table)

    def values(self, feature: int, rows: Indices) -> Floats:
        """One feature's values in some rows, which ascend."""
        by_column = self._reader.by_column
        if by_column is None:
            return np.asarray(as_matrix(self.data.table)[:, feature][rows], float)
        span = slice(*by_column.indptr[feature : feature + 2])
        stored_rows = np.append(by_column.indices[span], self.data.n_rows)
        places = np.searchsorted(stored_rows, rows)
        stored = np.append(by_column.data[span], np.nan)[places]
        return np.where(stored_rows[places] == rows, stored, self.data.table.absent[feature])

    def values_around(self, question: Question) -> Floats:
        """The training values on either side of a threshold. Bins do not know those inside them."""
        feature = question.feature
        if feature not in self._distinct:
            values = self.values(feature, self.data.rows)
            distinct = np.unique(values[~np.isnan(values)])
            self._distinct[feature] = np.concatenate([[-np.inf], distinct, [np.inf]])
        distinct = self._distinct[feature]
        above = np.searchsorted(distinct[:-1], question.threshold, "right")
        return distinct[above - 1 : above + 1]

    # From the user's terms.

    def question_of(self, split: Split) -> Question:
        if not isinstance(split, Split):
            raise TypeError(f"{self.choose.title} must give a gbt.Split or None; got {split!r}")
        feature = self.schema.position(split.feature, f"{split!r}")
        missing_left = None if split.missing is None else split.missing == "left"
        if feature in self.schema.categories:
            return Question(feature, np.nan, self._codes(split, feature), missing_left)
        return Question(feature, self._threshold(split, feature), None, missing_left)

    def _codes(self, split: Split, feature: int) -> Ints:
        title = self.schema.title(feature)
        if split.categories is None:
            raise ValueError(
                f"{split!r} has a threshold, but {title!r} holds categories: give those that go "
                "left as categories=[...]"
            )
        given = pd.Index(split.categories, dtype=object, tupleize_cols=False)
        codes: Ints = self.schema.categories[feature].get_indexer(given)
        if (codes < 0).any():
            unknown = given[codes.argmin()]
            raise ValueError(f"{split!r} names {unknown!r}, which is not a category of {title!r}")
        return codes

    def _threshold(self, split: Split, feature: int) -> float:
        title = self.schema.title(feature)
        kind = self.schema.kinds[feature]
        threshold = split.threshold
        if threshold is None:
            raise ValueError(f"{split!r} has categories, but {title!r} has none: give a threshold")
        if isinstance(threshold, numbers.Real):
            number = float(threshold)
        elif kind in (columns.DATETIME, columns.DURATION):
            time = pd.Timestamp if kind == columns.DATETIME else pd.Timedelta
            column = pd.Series([time(threshold)])
            if (zone := self.schema.zone(feature)) is not None:
                check_zone(column, zone, title)
            (number,) = columns.read_numbers(column, kind, title).tolist()
        else:
            number = np.nan
        if not number > -np.inf:
            raise ValueError(f"the threshold of {split!r} must be a number, and not NaN or -inf")
        return number

    # To the user's terms.

    def split_of(self, question: Question) -> Split:
        """A question on a derived feature becomes the set that `predict` would send left."""
        feature = question.feature
        origin = int(self.schema.origins[feature])
        known = self.schema.categories.get(origin)
        if known is None:
            missing = "left" if question.missing_left else "right"
            return Split(self.labels[origin], question.threshold, missing=missing)
        codes = np.append(np.arange(len(known)), np.nan)
        goes_left = question.goes_left(self.schema.values_of_codes(feature, codes))
        missing = "left" if goes_left[-1] else "right"
        return Split(
            self.labels[origin], categories=known[goes_left[:-1]].tolist(), missing=missing
        )
