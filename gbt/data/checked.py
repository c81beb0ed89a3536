"""A checked table with its targets and weights: the rows that one machine holds."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gbt.core import keys
from gbt.core.comm import LOCAL, Comm
from gbt.core.limits import LIGHTEST_SHARE
from gbt.core.sums import NO_WEIGHTS, weighted_mean, whole_weights
from gbt.data.schema import Schema
from gbt.data.table import copied, count_values, dense_table, take_rows
from gbt.data.targets import drop_light_rows, read_only
from gbt.kernels.data.table import survey
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread


def _as_numbers(column: np.ndarray) -> np.ndarray:
    """A hash of each row of a side column, the same for any dtype that holds its values."""
    values = column.astype(float if column.dtype.kind in "biuf" else str).reshape(len(column), -1)
    return (pd.util.hash_pandas_object(pd.DataFrame(values), False).to_numpy() >> 11).astype(float)


@dataclass(eq=False)
class Data:
    schema: Schema
    table: Table
    y: np.ndarray  # [target, row] numbers, [1, row] class codes, or [class, row] probabilities
    weights: np.ndarray = field(default_factory=lambda: NO_WEIGHTS)  # empty means all 1
    qid: np.ndarray | None = None  # query codes, for ranking
    classes: np.ndarray | None = None
    comm: Comm = LOCAL  # the machines that hold the other rows
    first_row: int = 0  # this machine's first row among them all
    unweighed: "Data | None" = None  # the same rows before `class_weight`, if it was applied
    offset: np.ndarray | None = None  # [output, row] added to the raw scores
    side: dict[str, np.ndarray] = field(default_factory=dict)
    recent: Any = None  # where a `Dataset` keeps this table's bins and presorted columns
    mean_columns: tuple[int, ...] = ()  # those that hold the means of rare categories
    has_targets: bool = True  # `grow_tree` needs none, and then y is all 0

    def __post_init__(self) -> None:
        if any(self.comm.gather(len(self.weights))):
            total = weighted_mean(self.weights, NO_WEIGHTS, self.comm) * sum(
                self.comm.gather(self.n_rows)
            )
            if total <= 0:
                raise ValueError(
                    "sample_weight is zero in every row: at least one must be non-zero"
                )
            self.weights = drop_light_rows(self.weights, total * LIGHTEST_SHARE)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def n_features(self) -> int:
        return len(self.table.absent)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def has_queries(self) -> bool:
        return self.qid is not None

    @property
    def n_values(self) -> int:
        return count_values(self.table)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of positive weight. The others have no say in anything."""
        if len(self.weights):
            return np.flatnonzero(self.weights).astype(np.uint32)
        return np.arange(self.n_rows, dtype=np.uint32)

    @cached_property
    def weightless(self) -> np.ndarray:
        return np.flatnonzero(self.weights == 0).astype(np.uint32)

    @cached_property
    def n_active(self) -> int:
        """How many rows have weight, on all machines."""
        return sum(self.comm.gather(len(self.rows)))

    @cached_property
    def total_weight(self) -> float:
        return float(
            sum(self.comm.gather(self.weights.sum() if len(self.weights) else self.n_rows))
        )

    @cached_property
    def mean_weight(self) -> float:
        """Of the rows that have any. It has the same bits on any number of machines."""
        if not any(self.comm.gather(len(self.weights))):
            return 1.0
        return weighted_mean(self.active_weights, NO_WEIGHTS, self.comm)

    @cached_property
    def is_evenly_weighted(self) -> bool:
        """Whether all the rows that have any weight have the same."""
        weights = self.active_weights
        ends = [weights.min(), weights.max()] if len(weights) else []
        return len({end for found in self.comm.gather(ends) for end in found}) <= 1

    def deal(self, count: int, purpose: str) -> np.ndarray:
        """A fold for each row, from its place among all machines' rows. A query stays whole.

        Equal rows must not share a fold on purpose: each would tell the others' target in reverse.
        """
        key = keys.key("folds", purpose)
        if self.qid is None:
            draws = keys.uniform(key, self.n_rows, self.first_row)
        else:
            draws = keys.uniform(key, int(self.qid.max()) + 1)[self.qid]
        return (draws * count).astype(np.int64)

    def active(self, values: np.ndarray) -> np.ndarray:
        """`values[..., rows]`, without a copy when every row has weight."""
        return values if len(self.rows) == self.n_rows else values[..., self.rows]

    @property
    def active_weights(self) -> np.ndarray:
        return self.active(self.weights) if len(self.weights) else self.weights

    def mean(self, values: np.ndarray) -> float:
        return weighted_mean(self.active(values), self.active_weights, self.comm)

    @cached_property
    def whole_weights(self) -> np.ndarray:
        """The weights as integers, or empty if there are none."""
        if not any(self.comm.gather(len(self.weights))):
            return np.empty(0, np.int64)
        whole = np.zeros(self.n_rows, np.int64)
        whole[self.rows] = whole_weights(self.active_weights, len(self.rows), self.comm)
        return whole

    @cached_property
    def _survey(self) -> tuple[np.ndarray, int]:
        counts = np.zeros(
            (this_thread.n_tasks, 3, self.n_features + 8), np.int64
        )  # padded between tasks
        hashes = np.zeros(this_thread.n_tasks, np.int64)
        survey(self.table, self.first_row, counts, hashes)
        stored, missing = counts.sum(axis=0)[:2, : self.n_features]
        missing = np.where(np.isnan(self.table.absent), self.n_rows - stored, missing)
        return self.comm.sum(np.array([stored, missing])), sum(hashes.tolist()) % 2**64

    @property
    def n_stored(self) -> np.ndarray:
        """For each feature, on all machines: how many values are not the absent one."""
        return self._survey[0][0]

    @property
    def has_missing(self) -> np.ndarray:
        return self._survey[0][1] > 0

    def note_gaps(self) -> None:
        """So that pictures speak of missing values only where training had some."""
        found = np.flatnonzero(self.has_missing).tolist()
        self.schema.gaps = tuple(sorted({*found, *(self.schema.gaps or ())}))

    @property
    def categorical(self) -> np.ndarray:
        flags = np.zeros(self.n_features, bool)
        flags[list(self.schema.categories)] = True
        return flags

    @cached_property
    def fingerprint(self) -> str:
        """Tells these values, targets and weights from any others, however they are stored."""
        weights = self.weights if any(self.comm.gather((self.weights != 1).any())) else None
        extras = [*self.y, weights, self.qid, *(() if self.offset is None else self.offset)]
        extras += [_as_numbers(self.side[name]) for name in sorted(self.side)]
        sums = [self._survey[1], self.n_rows, *map(self._hash_vector, extras)]
        totals = [sum(own) % 2**64 for own in zip(*self.comm.gather(sums))]
        return hashlib.blake2b(repr(totals).encode(), digest_size=12).hexdigest()

    def _hash_vector(self, values: np.ndarray | None) -> int:
        if values is None:
            return 0
        table = dense_table(values[:, None], np.zeros(1))
        hashes = np.zeros(this_thread.n_tasks, np.int64)
        survey(table, self.first_row, np.zeros((this_thread.n_tasks, 2, 16), np.int64), hashes)
        return sum(hashes.tolist())

    @property
    def as_given(self) -> "Data":
        """With the user's own weights. Class weights shape training, and never a held-out score."""
        return self.unweighed or self

    def owned(self) -> "Data":
        """For whatever outlives the call that read the table."""
        table = copied(self.table) if self.recent is None else self.table
        given = self.unweighed and replace(self.unweighed, table=table)
        return replace(self, table=table, unweighed=given)

    def subset(self, rows: np.ndarray, comm: Comm | None = None) -> "Data":
        return replace(
            self,
            comm=comm or self.comm,
            table=take_rows(self.table, rows),
            y=np.ascontiguousarray(self.y[:, rows]),
            weights=self.weights[rows] if len(self.weights) else NO_WEIGHTS,
            qid=None if self.qid is None else self.qid[rows],
            offset=None if self.offset is None else np.ascontiguousarray(self.offset[:, rows]),
            side={name: read_only(column[rows]) for name, column in self.side.items()},
            unweighed=None,
            recent=None,
        )

    def without(self, held: np.ndarray) -> "Data":
        """Training data in which the `held` rows weigh nothing."""
        weights = np.where(held, 0.0, self.weights if len(self.weights) else 1.0)
        return replace(
            self, weights=weights, unweighed=self.unweighed and self.unweighed.without(held)
        )
