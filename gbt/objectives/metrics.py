"""The metrics that `eval_metric` can name. Each gets predictions as [output or class, row]."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn import metrics

from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.kernels.types import Floats, Indices
from gbt.objectives.queries import Queries

MetricFunction: TypeAlias = Callable[..., float]  # of (y, prediction), as in scikit-learn
EvalMetric: TypeAlias = str | MetricFunction | Sequence[str | MetricFunction] | None


class Metric(NamedTuple):
    name: str
    measure: Callable[[Data, Floats], float]
    higher_is_better: bool = False
    is_mean: bool = True  # If it is a mean over rows, each machine can measure its own rows.


def _mean(data: Data, values: np.ndarray) -> float:
    """Return the weighted mean of a value for each row, over all machines."""
    total = (values * data.weights).sum() if len(data.weights) else values.sum()
    return sum(data.comm.gather(float(total))) / data.total_weight


def _sample_weight(data: Data) -> Floats | None:
    return data.weights if len(data.weights) else None


def _mse(data: Data, predicted: Floats) -> float:
    return _mean(data, ((predicted - data.y) ** 2).mean(axis=0))


def _rmse(data: Data, predicted: Floats) -> float:
    return math.sqrt(_mse(data, predicted))


def _mae(data: Data, predicted: Floats) -> float:
    return _mean(data, np.abs(predicted - data.y).mean(axis=0))


def _r2(data: Data, predicted: Floats) -> float:
    y = np.broadcast_to(data.y, predicted.shape)
    return metrics.r2_score(y.T, predicted.T, sample_weight=_sample_weight(data))


def true_probabilities(data: Data, n_classes: int) -> np.ndarray:
    """Return each row's true probability of each class, as [class, row]."""
    if len(data.y) > 1:
        return data.y
    if n_classes == 2:
        return np.concatenate([1 - data.y, data.y])
    return data.y == np.arange(n_classes)[:, None]


def _true_classes(data: Data) -> Indices:
    """Return the code of each row's class, or of its likeliest one."""
    return data.y.argmax(axis=0) if len(data.y) > 1 else data.y[0].round().astype(int)


def _likeliest(p: Floats) -> Indices:
    """`p.argmax(axis=0)`. NumPy transposes a copy for that, so it is given bytes and not floats."""
    return (p == p.max(axis=0)).argmax(axis=0)


def _error(data: Data, p: Floats) -> float:
    return _mean(data, _likeliest(p) != _true_classes(data))


def _accuracy(data: Data, p: Floats) -> float:
    return _mean(data, _likeliest(p) == _true_classes(data))


def _log_loss(data: Data, p: Floats) -> float:
    return _mean(data, -(true_probabilities(data, len(p)) * np.log(p.clip(1e-15))).sum(axis=0))


def _brier(data: Data, p: Floats) -> float:
    return _mean(data, ((p - true_probabilities(data, len(p))) ** 2).sum(axis=0) / 2)


def _auc(data: Data, p: Floats) -> float:
    classes = _true_classes(data)
    weights = _sample_weight(data)
    if len(p) == 2:
        return metrics.roc_auc_score(classes, p[1], sample_weight=weights)
    return metrics.roc_auc_score(
        classes, p.T, sample_weight=weights, multi_class="ovr", labels=range(len(p))
    )


def _ndcg(k: int, data: Data, score: Floats) -> float:
    return Queries(data).ndcg(score[0], k)


FOR_NUMBERS = [
    Metric("rmse", _rmse),
    Metric("mse", _mse),
    Metric("mae", _mae),
    Metric("r2", _r2, higher_is_better=True, is_mean=False),
]
FOR_CLASSES = [
    Metric("error", _error),
    Metric("accuracy", _accuracy, higher_is_better=True),
    Metric("log_loss", _log_loss),
    Metric("brier", _brier),
    Metric("auc", _auc, higher_is_better=True, is_mean=False),
]


def higher_is_better(name: str, is_loss: bool = False) -> bool:
    """Whether a metric of this name is to be maximised.

    As in scikit-learn, a function whose name ends in `_score` is. An objective's own loss is not,
    whatever it is called, unless it is the NDCG that ranking reports.
    """
    if name.startswith("ndcg@"):
        return True
    if is_loss:
        return False
    built_in = {metric.name for metric in FOR_NUMBERS + FOR_CLASSES if metric.higher_is_better}
    return name in built_in or name.endswith("_score")


def _from_function(function: MetricFunction) -> Metric:
    """Wrap a user's metric, which sees the active rows with their labels as they were given."""
    unwrapped = getattr(function, "func", function)  # A `partial` has no name itself.
    name = getattr(unwrapped, "__name__", "metric").strip("<>")
    takes_weights = any(
        argument.name == "sample_weight" or argument.kind is argument.VAR_KEYWORD
        for argument in inspect.signature(function).parameters.values()
    )

    def measure(data: Data, predicted: Floats) -> float:
        if not takes_weights:
            data = data.as_given
        weights = data.active_weights
        if not takes_weights and len(weights) and weights.min() < weights.max():
            raise ValueError(
                f"the rows have weights, so eval_metric {name} must take sample_weight"
            )
        y = data.y if data.classes is None else data.classes[_true_classes(data)][None]
        if data.n_classes == 2:  # scikit-learn's metrics expect the second class's probability.
            predicted = predicted[1:]
        options = {"sample_weight": weights.copy()} if takes_weights and len(weights) else {}
        plug_in = PlugIn(partial(function, **options), 2, data, ())
        # The copies can be written to, as some metrics need.
        arguments = by_row(data.active(y)).copy(), by_row(data.active(predicted)).copy()
        return float(plug_in(*arguments, offers={}, rows=data.rows))

    return Metric(name, measure, higher_is_better(name), is_mean=False)


def _column_by_column(metric: Metric, labels_too: bool = True) -> Metric:
    """Let a metric take several labels for a row, or missing targets, as a mean over columns."""

    def measure(data: Data, predicted: Floats) -> float:
        if data.labels is not None and labels_too:
            of_two_classes = replace(data, classes=np.arange(2), labels=None, unweighed=None)
            values = [
                metric.measure(replace(of_two_classes, y=y[None]), np.array([1 - p, p]))
                for y, p in zip(data.y, predicted)
            ]
        elif data.has_missing_targets:
            values = [metric.measure(rows, predicted[[k]]) for k, rows in data.by_target.items()]
        else:
            return metric.measure(data, predicted)
        is_root = metric.name == "rmse"
        return math.sqrt(np.mean(np.square(values))) if is_root else float(np.mean(values))

    return metric._replace(measure=measure)


def read_metrics(eval_metric: EvalMetric, data: Data) -> list[Metric]:
    """Return the metrics that the parameter gives: a name, a function, a list of them, or None."""
    if eval_metric is None:
        return []
    if isinstance(eval_metric, list | tuple):
        return [metric for item in eval_metric for metric in read_metrics(item, data)]
    if callable(eval_metric):
        return [_column_by_column(_from_function(eval_metric), labels_too=False)]

    name = "log_loss" if eval_metric == "logloss" else str(eval_metric)
    ndcg = re.fullmatch(r"ndcg(?:@([1-9]\d*))?", name)
    if ndcg and data.has_queries:
        k = int(ndcg[1] or 10)
        return [Metric(f"ndcg@{k}", partial(_ndcg, k), higher_is_better=True, is_mean=False)]
    suitable = FOR_CLASSES if data.is_of_classes else FOR_NUMBERS
    by_name = {metric.name: metric for metric in suitable}
    if name not in by_name:
        choices = [*by_name, "ndcg@k"] if data.has_queries else list(by_name)
        raise ValueError(f"eval_metric must be a function or one of {choices}; got {eval_metric!r}")
    return [_column_by_column(by_name[name])]
