"""The metrics that `eval_metric` can name."""

import inspect
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.objectives.queries import Queries


class Metric(NamedTuple):
    name: str
    measure: Callable[[Data, np.ndarray], float]  # of predictions as [output or class, row]
    higher_is_better: bool = False
    is_mean: bool = True  # so machines can each measure their own rows


def _mean(data: Data, values: np.ndarray) -> float:
    total = (values * data.weights).sum() if len(data.weights) else values.sum()
    return sum(data.comm.gather(float(total))) / data.total_weight


def _truth(data: Data, probabilities: np.ndarray) -> np.ndarray:
    """Each row's true probability of each class."""
    if len(data.y) > 1:
        return data.y
    if len(probabilities) == 2:
        return np.concatenate([1 - data.y, data.y])
    return data.y == np.arange(len(probabilities))[:, None]


def _labels(data: Data) -> np.ndarray:
    return data.y.argmax(axis=0) if len(data.y) > 1 else data.y[0].round().astype(int)


def _weights(data: Data) -> np.ndarray | None:
    return data.weights if len(data.weights) else None


def _log_loss(data: Data, p: np.ndarray) -> float:
    return _mean(data, -(_truth(data, p) * np.log(p.clip(1e-15))).sum(axis=0))


def _auc(data: Data, p: np.ndarray) -> float:
    if len(p) == 2:
        return metrics.roc_auc_score(_labels(data), p[1], sample_weight=_weights(data))
    return metrics.roc_auc_score(
        _labels(data), p.T, sample_weight=_weights(data), multi_class="ovr", labels=range(len(p))
    )


def _r2(data: Data, p: np.ndarray) -> float:
    return metrics.r2_score(np.broadcast_to(data.y, p.shape).T, p.T, sample_weight=_weights(data))


FOR_NUMBERS = [
    Metric("rmse", lambda data, p: math.sqrt(_mean(data, ((p - data.y) ** 2).mean(axis=0)))),
    Metric("mse", lambda data, p: _mean(data, ((p - data.y) ** 2).mean(axis=0))),
    Metric("mae", lambda data, p: _mean(data, np.abs(p - data.y).mean(axis=0))),
    Metric("r2", _r2, True, False),
]
FOR_CLASSES = [
    Metric("error", lambda data, p: _mean(data, p.argmax(axis=0) != _labels(data))),
    Metric("accuracy", lambda data, p: _mean(data, p.argmax(axis=0) == _labels(data)), True),
    Metric("log_loss", _log_loss),
    Metric("brier", lambda data, p: _mean(data, ((p - _truth(data, p)) ** 2).sum(axis=0) / 2)),
    Metric("auc", _auc, True, False),
]


def higher_is_better(name: str, is_loss: bool = False) -> bool:
    """An objective's own loss is minimised whatever it is called; only ranking reports NDCG."""
    if is_loss:
        return name.startswith("ndcg@")
    known = {own.name for own in FOR_NUMBERS + FOR_CLASSES if own.higher_is_better}
    return name in known or name.startswith("ndcg@") or name.endswith("_score")


def _from_function(function: Callable[..., float]) -> Metric:
    """As in scikit-learn, a function whose name ends in `_score` is one to maximise."""

    name = getattr(getattr(function, "func", function), "__name__", "metric").strip("<>")
    takes_weights = any(
        own.name == "sample_weight" or own.kind is own.VAR_KEYWORD
        for own in inspect.signature(function).parameters.values()
    )

    def measure(data: Data, p: np.ndarray) -> float:
        data = data if takes_weights else data.as_given
        y = data.active(data.y if data.classes is None else data.classes[_labels(data)][None])
        p, weights = data.active(p), data.active_weights
        weighted = len(weights) and weights.min() < weights.max()
        if weighted and not takes_weights:
            raise ValueError(
                f"the rows have weights, so eval_metric {name} must take sample_weight"
            )
        options = {"sample_weight": weights.copy()} if len(weights) and takes_weights else {}
        p = p[1:] if data.n_classes == 2 else p
        named = PlugIn(partial(function, **options), 2, data, ())
        return float(named(by_row(y).copy(), by_row(p).copy(), now={}, rows=data.rows))

    return Metric(name, measure, higher_is_better(name), False)


def read_metrics(wanted: Any, data: Data) -> list[Metric]:
    """`wanted` is a name, a function of (y, prediction), a list of those, or None."""
    if wanted is None:
        return []
    if isinstance(wanted, list | tuple):
        return [metric for own in wanted for metric in read_metrics(own, data)]
    if callable(wanted):
        return [_from_function(wanted)]
    known = {own.name: own for own in (FOR_NUMBERS if data.classes is None else FOR_CLASSES)}
    name = "log_loss" if wanted == "logloss" else str(wanted)
    if data.qid is not None and (found := re.fullmatch(r"ndcg(?:@([1-9]\d*))?", name)):
        k = int(found[1] or 10)
        return [Metric(f"ndcg@{k}", lambda own, p: Queries(own).ndcg(p[0], k), True, False)]
    if name not in known:
        choices = [*known, *["ndcg@k"] * (data.qid is not None)]
        raise ValueError(f"eval_metric must be a function or one of {choices}; got {wanted!r}")
    return [known[name]]
