"""From what `fit` is given to a `Data`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from gbt.core.comm import LOCAL, Comm
from gbt.data import targets
from gbt.data.dataset import Data
from gbt.data.schema import Schema, as_input, check_size
from gbt.kernels.runtime.threads import Crew


class Given(NamedTuple):
    """Rows as the user gave them."""

    X: Any
    y: Any
    sample_weight: Any = None
    qid: Any = None


class Known(Protocol):
    """Earlier data, or a model: new rows are read as it read its own."""

    schema: Schema
    classes: np.ndarray | None


def holds_probabilities(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def classes_of(y: Any, n_rows: int) -> np.ndarray:
    if holds_probabilities(y):
        return np.asarray(y.columns) if isinstance(y, pd.DataFrame) else np.arange(np.shape(y)[1])
    return targets.find_classes(targets.read_vector(y, "y", n_rows))


def _class_codes(y: Any, classes: np.ndarray, n_rows: int, soft: bool) -> np.ndarray:
    if not holds_probabilities(y):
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
    soft: bool  # whether y may hold class probabilities
    missing: float
    monotone: Any
    n_jobs: int | None

    def schema(self, X: Any) -> Schema:
        names, wanted = list(getattr(X, "columns", ())), self.monotone
        if not isinstance(wanted, Mapping):
            return Schema.infer(X, self.missing, np.flatnonzero(wanted).tolist())
        places = [names.index(f) if f in names else f for f in wanted if wanted[f]]
        return Schema.infer(X, self.missing, places)

    def read(self, given: Given, known: Known | None = None, training: bool = True) -> Data:
        X = as_input(given.X)
        check_size(*X.shape)
        if known is None:
            classes = classes_of(given.y, X.shape[0]) if self.task == "classes" else None
        schema, classes = (known.schema, known.classes) if known else (self.schema(X), classes)
        with Crew(self.n_jobs, X.shape[0]).at_work():
            return self.read_share(given._replace(X=X), schema, classes, training)

    def read_share(
        self, given: Given, schema: Schema, classes: np.ndarray | None, training: bool,
        comm: Comm = LOCAL,
    ) -> Data:  # fmt: skip
        """One machine's rows."""
        table, qid = schema.read(given.X, self.owner, training), given.qid
        n_rows = table.n_rows
        if classes is None:
            y = targets.read_numbers(given.y, "y", n_rows)[None]
        else:
            y = np.ascontiguousarray(_class_codes(given.y, classes, n_rows, self.soft))
        weights = targets.read_weights(given.sample_weight, n_rows)
        if self.task == "ranks" and qid is None:
            raise ValueError("a ranker needs qid, each row's query; an eval_set holds (X, y, qid)")
        if qid is not None:
            if self.task != "ranks":
                raise ValueError(f"qid is for BoostingRanker, not for {self.owner}")
            qid = pd.factorize(targets.read_vector(qid, "qid", n_rows), sort=True)[0]
        first_row = sum(comm.gather(n_rows)[: comm.rank])
        return Data(schema, table, y, weights, qid, classes, comm, first_row)

    def read_eval_sets(self, eval_set: Any, data: Data) -> dict[str, Data]:
        named = name_eval_sets(eval_set, self.task == "ranks")
        try:
            return {name: self.read(given, data, False) for name, given in named.items()}
        except ValueError as error:
            raise ValueError(f"in eval_set: {error}") from None


def name_eval_sets(eval_set: Any, ranks: bool) -> dict[str, Given]:
    if isinstance(eval_set, tuple) and eval_set and not isinstance(eval_set[0], tuple):
        eval_set = [eval_set]
    if not isinstance(eval_set, Mapping):
        sets = [] if eval_set is None else list(eval_set)
        eval_set = {f"valid{k + 1 if k else ''}": own for k, own in enumerate(sets)}
    roles = ["X", "y", *["qid"] * ranks, "sample_weight"]
    for name, own in eval_set.items():
        if not isinstance(own, tuple | list) or not 2 <= len(own) <= len(roles):
            raise ValueError(f"eval_set must be a list of tuples ({', '.join(roles[:-1])})")
        if name == "train" or "_" in str(name):
            raise ValueError(f"an eval_set cannot be named 'train' or hold '_'; got {name!r}")
    return {str(name): Given(**dict(zip(roles, own))) for name, own in eval_set.items()}
