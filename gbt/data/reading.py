"""From what `fit` is given to a checked `Data`."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from gbt.core.comm import LOCAL, Comm
from gbt.data import targets
from gbt.data.checked import Data
from gbt.data.dataset import Dataset, Given
from gbt.data.inputs import as_input, check_size
from gbt.data.recent import RecentCache
from gbt.data.scales import review_scales
from gbt.data.schema import Schema
from gbt.data.types import ColumnKey, ColumnLike, FoldsLike, InputTable, TableLike
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats, Ints

EvalSet: TypeAlias = Dataset | Sequence[TableLike]  # a Dataset, or a tuple that begins (X, y)
EvalSets: TypeAlias = EvalSet | Iterable[EvalSet] | Mapping[str, EvalSet] | None


class Encoding(Protocol):
    """How a model, or earlier data, turned columns and labels into numbers."""

    schema: Schema
    classes: np.ndarray | None
    labels: np.ndarray | None


@dataclass
class Learnt:
    """An `Encoding` that no model has yet."""

    schema: Schema
    classes: np.ndarray | None
    labels: np.ndarray | None


@dataclass(frozen=True)
class Reader:
    """The parameters of an estimator that decide how rows are read."""

    owner: str  # the estimator's name, for messages
    task: str  # "numbers", "classes" or "ranks"
    takes_2d_y: bool  # whether y may have several columns, of targets or of class probabilities
    missing: float
    monotone: Mapping[ColumnKey, int] | Sequence[int] | None  # `monotone_constraints`
    categorical: Iterable[ColumnKey] | None  # `categorical_features`
    n_jobs: int | None
    cv: FoldsLike | None

    def read(self, given: Given, known: Encoding | None = None, training: bool = True) -> Data:
        """Check and convert the rows. With `known`, they are encoded as earlier rows were."""
        dataset = given.X if isinstance(given.X, Dataset) else None
        given = given.opened()
        given = given._replace(y=targets.as_dense(given.y))
        X = as_input(given.X)
        check_size(*X.shape)
        n_rows = X.shape[0]

        recent = None
        if known is None:
            classes = targets.classes_of(given.y, n_rows) if self.task == "classes" else None
            if dataset is None:
                schema = self.schema(X)
            else:
                schema, recent = self.reading(dataset)
            is_multilabel = classes is not None and targets.has_several_labels(given.y)
            known = (
                Learnt(schema, None, classes) if is_multilabel else Learnt(schema, classes, None)
            )
        schema = known.schema

        if dataset is None:
            table = schema.read(X, self.owner, training)
        else:
            table = dataset._table(schema, self.owner, training)
        with JobThreads(self.n_jobs, n_rows).at_work():
            data = self.read_share(given, table, known)
        data.recent = recent
        return data

    def schema(self, X: InputTable) -> Schema:
        """Infer the schema of a training table."""
        constrained: list[ColumnKey]
        if isinstance(self.monotone, Mapping):
            names = list(getattr(X, "columns", ()))
            keys = [key for key, direction in self.monotone.items() if direction]
            constrained = [names.index(key) if key in names else key for key in keys]
        else:
            constrained = list(np.flatnonzero(np.asarray(self.monotone)).tolist())
        return Schema.infer(X, self.missing, constrained, self.categorical)

    def reading(self, dataset: Dataset) -> tuple[Schema, RecentCache]:
        """Return a `Dataset`'s schema under these parameters, and the cache for its bins.

        Both are kept in the dataset, so a later fit with the same parameters finds them again.
        """
        with np.printoptions(threshold=2**62):  # Otherwise a long array's text has an ellipsis.
            key = repr((self.missing, self.monotone, self.categorical))

        def make() -> tuple[Schema, RecentCache]:
            return self.schema(as_input(dataset._input)), RecentCache()

        return dataset._schemas.fetch(key, make)

    def extended(self, known: Encoding, tables: Sequence[TableLike], comm: Comm = LOCAL) -> Learnt:
        """Return the encoding for a warm start: the model's, with the tables' new categories."""
        local = [known.schema.new_categories(as_input(X), self.owner) for X in tables]
        by_table = [additions for machine in comm.gather(local) for additions in machine]
        return Learnt(known.schema.extended(by_table), known.classes, known.labels)

    def read_share(self, given: Given, table: Table, known: Encoding, comm: Comm = LOCAL) -> Data:
        """Join one machine's share of the table with its targets, weights and other columns."""
        n_rows = table.n_rows
        y = self._read_y(given.y, known, n_rows)
        weights = targets.read_weights(given.sample_weight, n_rows)
        if len(y) > 1:  # A row that has none of its targets has no say at all.
            has_target = ~np.isnan(y).all(axis=0)
            if any(comm.gather(not has_target.all())):
                weights = np.where(has_target, weights if len(weights) else 1.0, 0.0)
        targets.check_weighted_size(y, weights)
        qid = self._read_queries(given.qid, n_rows)
        first_row = sum(comm.gather(n_rows)[: comm.rank])
        return Data(
            known.schema,
            table,
            y,
            weights,
            qid,
            known.classes,
            comm,
            first_row,
            offset=targets.read_offset(given.offset, n_rows),
            side=targets.read_side(given.side, n_rows),
            labels=known.labels,
            groups=targets.read_groups(given.groups, qid, n_rows),
            group_names=None if given.groups is None else np.array(given.groups).ravel(),
            cv=self.cv,
        )

    def _read_y(self, y: ColumnLike | None, known: Encoding, n_rows: int) -> Floats:
        """Return y in one of the layouts of `Data.y`."""
        if self.task != "classes" and self.takes_2d_y:
            return targets.read_targets(y, n_rows)
        if self.task != "classes":
            return targets.read_numbers(y, "y", n_rows)[None]
        if known.classes is not None and not targets.is_table(y):
            return targets.encode_labels(targets.read_vector(y, "y", n_rows), known.classes)[None]
        if not self.takes_2d_y:
            raise ValueError(
                "y should be a 1d array: only BoostingClassifier takes class probabilities, or "
                "several labels for a row"
            )

        names = np.asarray(known.labels if known.classes is None else known.classes)
        y = targets.in_order_of(y, names)
        if known.classes is None:
            return targets.read_indicators(y, len(names), n_rows)
        probabilities = targets.read_probabilities(y, n_rows)
        if len(probabilities) != len(names):
            raise ValueError(
                f"y has probabilities of {len(probabilities)} classes, not of {len(names)}"
            )
        # With two classes, the probability of the second stands where its label of 0 or 1 would.
        return probabilities[1:].copy() if len(names) == 2 else probabilities

    def _read_queries(self, qid: ColumnLike | None, n_rows: int) -> Ints | None:
        """Number the queries from 0, in the order of their ids."""
        if qid is None:
            if self.task == "ranks":
                raise ValueError(
                    "a ranker needs qid, each row's query; an eval_set holds (X, y, qid)"
                )
            return None
        if self.task != "ranks":
            raise ValueError(f"qid is for BoostingRanker, not for {self.owner}")
        codes, _ = pd.factorize(targets.read_vector(qid, "qid", n_rows), sort=True)
        return codes

    def read_eval_sets(self, by_name: dict[str, Given], train: Data) -> dict[str, Data]:
        """Read each evaluation set as the training data was read."""
        try:
            evals = {name: self.read(given, train, False) for name, given in by_name.items()}
        except ValueError as error:
            raise ValueError(f"in eval_set: {error}") from None
        for name, data in evals.items():
            review_scales(train, data, name)
        return evals


def name_eval_sets(
    eval_set: EvalSets, ranks: bool, validation: Given | None = None
) -> dict[str, Given]:
    """Bring one evaluation set, a list of them or a dict of them to the form of a dict.

    `validation` holds `X_val` and its columns, which are all None if it was not given.
    """
    roles = ["X", "y", "qid", "sample_weight"] if ranks else ["X", "y", "sample_weight"]
    by_name = {}
    for name, rows in _with_names(eval_set).items():
        if isinstance(rows, Dataset):
            given = Given(rows)
        elif isinstance(rows, tuple | list) and 2 <= len(rows) <= len(roles):
            given = Given(**dict(zip(roles, rows)))
        else:
            raise ValueError(
                f"eval_set must be a list of tuples ({', '.join(roles[:-1])}) or of Datasets"
            )
        if name == "train" or "_" in str(name):  # `history_` has columns such as "train_rmse".
            raise ValueError(f"an eval_set cannot be named 'train' or hold '_'; got {name!r}")
        by_name[str(name)] = given
    if validation is not None and any(part is not None for part in validation):
        if validation.X is None or validation.opened().y is None:
            raise ValueError("X_val and y_val must be given together")
        by_name[next(name for name in _usual_names() if name not in by_name)] = validation
    return by_name


def _with_names(eval_set: EvalSets) -> Mapping[str, object]:
    """Sets that come without names are called "valid", "valid2", "valid3" and so on."""
    if eval_set is None:
        return {}
    if isinstance(eval_set, Mapping):
        return eval_set
    if isinstance(eval_set, Dataset):
        return {"valid": eval_set}
    if isinstance(eval_set, tuple) and eval_set and not isinstance(eval_set[0], tuple | Dataset):
        return {"valid": eval_set}
    return dict(zip(_usual_names(), eval_set))


def _usual_names() -> Iterator[str]:
    yield "valid"
    yield from (f"valid{number}" for number in itertools.count(2))
