"""From what `fit` is given to a `Dataset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gbt.comm import LOCAL, Comm
from gbt.data import targets
from gbt.data.class_weights import weigh_classes
from gbt.data.dataset import Dataset
from gbt.data.schema import Schema
from gbt.sums import NO_WEIGHTS


def holds_probabilities(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def classes_of(y: Any, n_rows: int) -> np.ndarray:
    if holds_probabilities(y):
        return np.asarray(y.columns) if isinstance(y, pd.DataFrame) else np.arange(np.shape(y)[1])
    return targets.find_classes(targets.read_vector(y, "y", n_rows))


def _class_codes(model: Any, y: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    if not holds_probabilities(y):
        return targets.encode_labels(targets.read_vector(y, "y", n_rows), classes)[None]
    if not hasattr(model, "objective"):
        raise ValueError(
            "y should be a 1d array: only BoostingClassifier takes class probabilities"
        )
    if isinstance(y, pd.DataFrame) and set(y.columns) == set(classes):
        y = y[list(classes)]
    shares = targets.read_probabilities(y, n_rows)
    if len(shares) != len(classes):
        raise ValueError(f"y has probabilities of {len(shares)} classes, not of {len(classes)}")
    return shares[1:].copy() if len(classes) == 2 else shares


def read_dataset(
    model: Any, schema: Schema, classes: np.ndarray | None, X: Any, y: Any,
    sample_weight: Any = None, qid: Any = None, training: bool = True,
    comm: Comm = LOCAL, first_row: int = 0,
) -> Dataset:  # fmt: skip
    table = schema.read(X, type(model).__name__, training)
    n_rows = table.n_rows
    if classes is None:
        target = targets.read_numbers(y, "y", n_rows)[None]
    else:
        target = _class_codes(model, y, classes, n_rows)
    weights = targets.read_weights(sample_weight, n_rows)
    weights = NO_WEIGHTS if weights is None else weights
    if model._ranks != (qid is not None):
        raise ValueError(
            "a ranker needs qid, each row's query; an eval_set holds (X, y, qid)"
            if model._ranks
            else f"qid is for BoostingRanker, not for {type(model).__name__}"
        )
    if qid is not None:
        qid = pd.factorize(targets.read_vector(qid, "qid", n_rows), sort=True)[0]
    target = np.ascontiguousarray(target)
    data = Dataset(schema, table, target, weights, qid, classes, comm, first_row)
    return weigh_classes(getattr(model, "class_weight", None), data) if training else data


def name_eval_sets(eval_set: Any, ranks: bool) -> dict[str, dict[str, Any]]:
    """Each evaluation set's name, and its arguments for `read_dataset`."""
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
    return {str(name): dict(zip(roles, own)) for name, own in eval_set.items()}
