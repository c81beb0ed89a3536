"""From what `fit` is given to a `Data`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from gbt.core.comm import LOCAL, Comm
from gbt.data import targets
from gbt.data.checked import Data
from gbt.data.dataset import Dataset, Given, RecentCache
from gbt.data.scales import review_scales
from gbt.data.schema import Schema, as_input, check_size
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import JobThreads


class Known(Protocol):
    """Earlier data, or a model: new rows are read as it read its own."""

    schema: Schema
    classes: np.ndarray | None


@dataclass
class Reading:
    """The least that is `Known`."""

    schema: Schema
    classes: np.ndarray | None


def _class_codes(y: Any, classes: np.ndarray, n_rows: int, soft: bool) -> np.ndarray:
    if not targets.is_table(y):
        return targets.encode_labels(targets.read_vector(y, "y", n_rows), classes)[None]
    if not soft:
        raise ValueError(
            "y should be a 1d array: only BoostingClassifier takes class probabilities"
        )
    if isinstance(y, pd.DataFrame) and set(y.columns) == set(classes):
        y = y[list(classes)]
    shares = targets.read_probabilities(y, n_rows)
    if len(shares) != len(classes):
        raise ValueError(f"y has probabilities of {len(shares)} classes, not of {len(classes)}")
    return shares[1:].copy() if len(classes) == 2 else shares


@dataclass(frozen=True)
class Reader:
    """The parameters that decide how rows are read."""

    owner: str  # the estimator's name, for messages
    task: str  # "numbers", "classes" or "ranks"
    soft: bool  # whether y may have several columns: targets, or class probabilities
    missing: float
    monotone: Any
    categorical: Any
    n_jobs: int | None

    def schema(self, X: Any) -> Schema:
        names, wanted = list(getattr(X, "columns", ())), self.monotone
        if isinstance(wanted, Mapping):
            places = [names.index(f) if f in names else f for f in wanted if wanted[f]]
        else:
            places = np.flatnonzero(wanted).tolist()
        return Schema.infer(X, self.missing, places, self.categorical)

    def read(self, given: Given, known: Known | None = None, training: bool = True) -> Data:
        kept, given = given.X if isinstance(given.X, Dataset) else None, given.opened()
        X = as_input(given.X)
        check_size(*X.shape)
        if known is not None:
            schema, classes, recent = known.schema, known.classes, None
        else:
            classes = targets.classes_of(given.y, X.shape[0]) if self.task == "classes" else None
            schema, recent = self.reading(kept) if kept else (self.schema(X), None)
        table = (
            kept._table(schema, self.owner, training)
            if kept
            else schema.read(X, self.owner, training)
        )
        with JobThreads(self.n_jobs, X.shape[0]).at_work():
            data = self.read_share(given, table, schema, classes)
        data.recent = recent
        return data

    def extended(self, known: Known, tables: Sequence[Any], comm: Comm = LOCAL) -> Known:
        """How a warm start reads: as the model does, but with any new categories as well."""
        new = [known.schema.new_categories(as_input(X), self.owner) for X in tables]
        everyones = [found for of_machine in comm.gather(new) for found in of_machine]
        return Reading(known.schema.extended(everyones), known.classes)

    def reading(self, kept: Dataset) -> tuple[Schema, RecentCache]:
        with np.printoptions(threshold=2**62):
            key = repr((self.missing, self.monotone, self.categorical))
        return kept._readings.fetch(
            key, lambda: (self.schema(as_input(kept._given.X)), RecentCache())
        )

    def read_share(
        self, given: Given, table: Table, schema: Schema, classes: np.ndarray | None,
        comm: Comm = LOCAL,
    ) -> Data:  # fmt: skip
        """One machine's rows."""
        n_rows, qid = table.n_rows, given.qid
        if classes is None and self.soft:
            y = targets.read_columns(given.y, "y", n_rows)
        elif classes is None:
            y = targets.read_numbers(given.y, "y", n_rows)[None]
        else:
            y = np.ascontiguousarray(_class_codes(given.y, classes, n_rows, self.soft))
        weights = targets.read_weights(given.sample_weight, n_rows)
        targets.check_weighted_size(y, weights)
        if self.task == "ranks" and qid is None:
            raise ValueError("a ranker needs qid, each row's query; an eval_set holds (X, y, qid)")
        if qid is not None:
            if self.task != "ranks":
                raise ValueError(f"qid is for BoostingRanker, not for {self.owner}")
            qid = pd.factorize(targets.read_vector(qid, "qid", n_rows), sort=True)[0]
        first_row = sum(comm.gather(n_rows)[: comm.rank])
        offset, side = (
            targets.read_offset(given.offset, n_rows),
            targets.read_side(given.side, n_rows),
        )
        return Data(schema, table, y, weights, qid, classes, comm, first_row, None, offset, side)

    def read_eval_sets(self, eval_set: Any, data: Data) -> dict[str, Data]:
        named = name_eval_sets(eval_set, self.task == "ranks")
        try:
            evals = {name: self.read(given, data, False) for name, given in named.items()}
        except ValueError as error:
            raise ValueError(f"in eval_set: {error}") from None
        for name, rows in evals.items():
            review_scales(data, rows, name)
        return evals


def name_eval_sets(eval_set: Any, ranks: bool) -> dict[str, Given]:
    is_one = (
        isinstance(eval_set, tuple) and eval_set and not isinstance(eval_set[0], tuple | Dataset)
    )
    if is_one or isinstance(eval_set, Dataset):
        eval_set = [eval_set]
    if not isinstance(eval_set, Mapping):
        sets = [] if eval_set is None else list(eval_set)
        eval_set = {f"valid{k + 1 if k else ''}": own for k, own in enumerate(sets)}
    roles = ["X", "y", *["qid"] * ranks, "sample_weight"]
    for name, own in eval_set.items():
        is_tuple = isinstance(own, tuple | list) and 2 <= len(own) <= len(roles)
        if not is_tuple and not isinstance(own, Dataset):
            raise ValueError(
                f"eval_set must be a list of tuples ({', '.join(roles[:-1])}) or of Datasets"
            )
        if name == "train" or "_" in str(name):
            raise ValueError(f"an eval_set cannot be named 'train' or hold '_'; got {name!r}")
    return {
        str(name): Given(rows) if isinstance(rows, Dataset) else Given(**dict(zip(roles, rows)))
        for name, rows in eval_set.items()
    }
