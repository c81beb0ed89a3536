"""A checked table with its targets and weights: the rows that one machine holds."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.core.comm import LOCAL, Comm
from gbt.core.limits import LIGHTEST_SHARE
from gbt.core.sums import NO_WEIGHTS, Quantiser, weighted_mean, whole_weights
from gbt.data import copies
from gbt.data.recent import RecentCache
from gbt.data.schema import Schema
from gbt.data.survey import Survey, hash_column, side_column_as_numbers, survey_table
from gbt.data.table import copied, count_values, first_columns, take_rows, with_columns
from gbt.data.targets import drop_light_rows, read_only
from gbt.data.types import FoldsLike
from gbt.kernels.records import Table
from gbt.kernels.types import Bools, Floats, Indices, Ints, UInt32s


@dataclass(eq=False)
class Data:
    """What training works on.

    A row of positive weight is called *active*. The others stay in the table and get scores, but
    have no say in any sum or threshold.

    Whatever speaks of "all machines" calls `comm`, so every machine must ask for it together.
    """

    schema: Schema
    table: Table
    y: Floats  # [target, row] numbers, [1, row] class codes, or [class, row] probabilities
    weights: Floats = field(default_factory=lambda: NO_WEIGHTS)  # empty if every row weighs 1
    qid: Ints | None = None  # [row] its query, numbered from 0, for ranking
    classes: np.ndarray | None = None
    comm: Comm = LOCAL  # the machines that hold the other rows
    first_row: int = 0  # the number of this machine's first row among those of all machines
    unweighed: "Data | None" = None  # the same rows before `class_weight`, if it was applied
    offset: Floats | None = None  # [output, row] what is added to the raw scores
    side: dict[str, np.ndarray] = field(default_factory=dict)
    recent: RecentCache | None = None  # where a `Dataset` keeps this table's bins and sorted values
    mean_columns: tuple[int, ...] = ()  # the features that hold cross-fitted means of categories
    unsearched: tuple[int, ...] = ()  # the features that new trees may not split on
    has_targets: bool = True  # `grow_tree` needs none, and then y is all 0
    labels: np.ndarray | None = None  # if a row may have several: then y is [label, row], 0 or 1

    # How rows may be held out: see `gbt.data.folds`.
    groups: Ints | None = None  # [row] its group, numbered from 0
    group_names: np.ndarray | None = None  # [row] its group, as the user wrote it
    cv: FoldsLike | None = None
    is_part: bool = False  # whether gbt has left some of the user's rows out
    places: Indices | None = None  # [row] its place in the user's table, if this is a subset

    def __post_init__(self) -> None:
        if not self._has_weights():
            return
        mean = weighted_mean(self.weights, NO_WEIGHTS, self.comm)
        total = mean * sum(self.comm.gather(self.n_rows))
        if total <= 0:
            raise ValueError("sample_weight is zero in every row: at least one must be non-zero")
        self.weights = drop_light_rows(self.weights, total * LIGHTEST_SHARE)

    # Sizes.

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
    def is_of_classes(self) -> bool:
        """Whether y is a classifier's: a class for each row, or any number of labels."""
        return self.classes is not None or self.labels is not None

    @property
    def has_queries(self) -> bool:
        return self.qid is not None

    @property
    def n_values(self) -> int:
        return count_values(self.table)

    # Weights.

    def _has_weights(self) -> bool:
        """Whether any machine has weights. One that holds no rows cannot tell by itself."""
        return any(self.comm.gather(len(self.weights)))

    @cached_property
    def rows(self) -> UInt32s:
        """The active rows, in ascending order."""
        if len(self.weights):
            return np.flatnonzero(self.weights).astype(np.uint32)
        return np.arange(self.n_rows, dtype=np.uint32)

    @cached_property
    def weightless(self) -> UInt32s:
        """The rows that are not active, in ascending order."""
        return np.flatnonzero(self.weights == 0).astype(np.uint32)

    @cached_property
    def n_active(self) -> int:
        """How many rows are active, on all machines."""
        return sum(self.comm.gather(len(self.rows)))

    @cached_property
    def _row_indices(self) -> Ints:
        """`rows` in the type that NumPy would otherwise convert them to at each use."""
        return self.rows.astype(np.intp)

    def active(self, values: np.ndarray) -> np.ndarray:
        """Return `values[..., rows]`, without a copy if every row is active."""
        return values if len(self.rows) == self.n_rows else values.take(self._row_indices, axis=-1)

    @cached_property
    def active_weights(self) -> Floats:
        """The weights of the active rows, or an empty array if there are no weights."""
        return self.active(self.weights) if len(self.weights) else self.weights

    @cached_property
    def total_weight(self) -> float:
        """The weight of the rows of all machines."""
        local_weight = float(self.weights.sum()) if len(self.weights) else self.n_rows
        return float(sum(self.comm.gather(local_weight)))

    @cached_property
    def mean_weight(self) -> float:
        """The mean weight of an active row, with the same bits on any number of machines."""
        if not self._has_weights():
            return 1.0
        return weighted_mean(self.active_weights, NO_WEIGHTS, self.comm)

    @cached_property
    def is_evenly_weighted(self) -> bool:
        """Whether the active rows of all machines have the same weight."""
        weights = self.active_weights
        extremes = [weights.min(), weights.max()] if len(weights) else []
        return len({weight for machine in self.comm.gather(extremes) for weight in machine}) <= 1

    @cached_property
    def whole_weights(self) -> Ints:
        """Integers in proportion to the weights, or an empty array if there are no weights."""
        if not self._has_weights():
            return np.empty(0, np.int64)
        integers = np.zeros(self.n_rows, np.int64)
        integers[self.rows] = whole_weights(self.active_weights, len(self.rows), self.comm)
        return integers

    def mean(self, values: Floats, quantiser: Quantiser | None = None) -> float:
        """Return the weighted mean of a value for each row, over all machines."""
        return weighted_mean(self.active(values), self.active_weights, self.comm, quantiser)

    def means(self, values: Floats) -> Floats:
        """The same for each row of `values[quantity, row]`, in one exchange and less precisely."""
        terms = self.active(values) * (self.active_weights if len(self.weights) else 1.0)
        largest = np.max(self.comm.gather(np.abs(terms).max(axis=1, initial=1e-200)), axis=0)
        scales = 2.0**62 / self.n_active / largest
        sums = self.comm.sum((terms * scales[:, None]).astype(np.int64).sum(axis=1))
        return sums / scales / (self.n_active * self.mean_weight)

    # Missing targets.

    @cached_property
    def has_missing_targets(self) -> bool:
        """Whether some of several targets are NaN in some rows, on any machine."""
        return len(self.y) > 1 and any(self.comm.gather(bool(np.isnan(self.y).any())))

    @cached_property
    def by_target(self) -> dict[int, "Data"]:
        """For each target that any active row has: the data of it alone, where it is known."""
        found = {}
        for k, y in enumerate(self.y):
            is_missing = np.isnan(y)
            if any(self.comm.gather(not self.active(is_missing).all())):
                offset = None if self.offset is None else self.offset[k : k + 1]
                filled = np.where(is_missing, 1.0, y)  # Every built-in loss is defined at 1.
                rows = self.without(is_missing)
                found[k] = replace(rows, y=filled[None], offset=offset, unweighed=None)
        return found

    # Copied rows: see `gbt.data.copies`.

    @cached_property
    def first_copies(self) -> Ints | None:
        return copies.first_copies(self)

    @cached_property
    def n_copies(self) -> Ints:
        return copies.count_copies(self)

    @property
    def distinct_rows(self) -> UInt32s:
        """The active rows that are not a copy of an earlier one."""
        if self.first_copies is None:
            return self.rows
        return self.rows[self.active(self.first_copies) - self.first_row == self.rows]

    def of_output(self, output: int) -> "Data":
        """Return the rows that have a say in one raw score: those that do not lack its target."""
        return self.by_target[output] if self.has_missing_targets else self

    # What the columns hold.

    @cached_property
    def _survey(self) -> Survey:
        """The counts of all machines, with the hash of this machine's rows."""
        local = survey_table(self.table, self.first_row)
        n_stored, n_missing = self.comm.sum(np.array([local.n_stored, local.n_missing]))
        return Survey(n_stored, n_missing, local.hash)

    @property
    def n_stored(self) -> Ints:
        """For each feature, how many values on all machines differ from its absent value."""
        return self._survey.n_stored

    @property
    def has_missing(self) -> Bools:
        """For each feature, whether any machine has a missing value."""
        return self._survey.n_missing > 0

    @property
    def categorical(self) -> Bools:
        """For each feature, whether it holds categories."""
        is_categorical = np.zeros(self.n_features, bool)
        is_categorical[list(self.schema.categories)] = True
        return is_categorical

    def note_gaps(self) -> None:
        """Tell the schema which features have missing values, so that pictures name only those."""
        features = np.flatnonzero(self.has_missing[: self.schema.n_columns]).tolist()
        self.schema.gaps = tuple(sorted({*features, *(self.schema.gaps or ())}))

    @cached_property
    def fingerprint(self) -> str:
        """A hash that tells these rows from any others, however they are stored or shared out."""
        if self.schema.orders:  # They follow from the rest.
            return self.without_orders.fingerprint
        is_weighted = any(self.comm.gather((self.weights != 1).any()))
        columns = [*self.y, self.weights if is_weighted else None, self.qid]
        if self.offset is not None:
            columns += list(self.offset)
        if self.groups is not None:
            columns.append(self.groups)
        columns += [side_column_as_numbers(self.side[name]) for name in sorted(self.side)]
        local_sums = [self._survey.hash, self.n_rows]
        local_sums += [hash_column(column, self.first_row) for column in columns]
        sums = [sum(by_machine) % 2**64 for by_machine in zip(*self.comm.gather(local_sums))]
        return hashlib.blake2b(repr(sums).encode(), digest_size=12).hexdigest()

    # Other views of the rows.

    @property
    def as_given(self) -> "Data":
        """The rows with the user's weights. Class weights shape training, but no held-out score."""
        return self.unweighed or self

    def owned(self) -> "Data":
        """Return data that is safe to keep, since later edits to the user's X cannot reach it."""
        is_from_dataset = self.recent is not None  # A `Dataset` has made its own copy.
        table = self.table if is_from_dataset else copied(self.table)
        unweighed = None if self.unweighed is None else replace(self.unweighed, table=table)
        return replace(self, table=table, unweighed=unweighed)

    def subset(self, rows: Indices, comm: Comm | None = None) -> "Data":
        """Return a copy of some rows."""
        return replace(
            self,
            comm=comm or self.comm,
            table=take_rows(self.table, rows),
            y=np.ascontiguousarray(self.y[:, rows]),
            weights=self.weights[rows] if len(self.weights) else NO_WEIGHTS,
            qid=None if self.qid is None else self.qid[rows],
            groups=None if self.groups is None else pd.factorize(self.groups[rows])[0],
            group_names=None if self.group_names is None else self.group_names[rows],
            is_part=True,
            places=np.asarray(rows) if self.places is None else self.places[rows],
            offset=None if self.offset is None else np.ascontiguousarray(self.offset[:, rows]),
            side={name: read_only(column[rows]) for name, column in self.side.items()},
            unweighed=None,
            recent=None,
        )

    def with_table(self, schema: Schema, table: Table) -> "Data":
        """Return the same rows with other columns, of which none is cross-fitted."""
        rows = replace(
            self, schema=schema, table=table, recent=None, mean_columns=(), unsearched=()
        )
        if self.unweighed is not None:
            rows.unweighed = replace(rows, weights=self.unweighed.weights, unweighed=None)
        return rows

    def _derived_by(self, schema: Schema) -> "Data":
        inputs = first_columns(self.table, self.schema.n_inputs)
        return self.with_table(schema, schema.derive(inputs))

    def read_as(self, schema: Schema) -> "Data":
        """Return the rows with the derived columns of this schema, in place of any of their own."""
        if (schema.crosses, schema.orders) == (self.schema.crosses, self.schema.orders):
            return self
        return self._derived_by(schema)

    @property
    def without_orders(self) -> "Data":
        return self._derived_by(self.schema.with_orders([])) if self.schema.orders else self

    @cached_property
    def _looked_up_again(self) -> "Data":
        return self._derived_by(self.schema)

    @property
    def as_predicted(self) -> "Data":
        """The rows as `predict` reads them: with their categories' means of all the rows."""
        return self._looked_up_again if self.mean_columns else self

    @property
    def searched(self) -> "Data":
        """The table that splitters search."""
        return self._as_searched if self.unsearched or self.schema.orders else self

    @cached_property
    def _as_searched(self) -> "Data":
        """Common categories count as a column's own. An unsearched column has just one category."""
        categories = self.schema.categories | self.schema.common_categories
        categories |= dict.fromkeys(self.unsearched, pd.Index([""], dtype=object))
        blanks = dict.fromkeys(self.unsearched, np.zeros(self.n_rows))
        table = with_columns(self.table, blanks) if blanks else self.table
        return replace(self, schema=replace(self.schema, categories=categories), table=table)

    def without(self, is_held_out: Bools) -> "Data":
        """Return the same table, in which the rows that are held out weigh nothing."""
        weights = np.where(is_held_out, 0.0, self.weights if len(self.weights) else 1.0)
        unweighed = None if self.unweighed is None else self.unweighed.without(is_held_out)
        return replace(self, weights=weights, unweighed=unweighed, is_part=True)
