"""The metrics that `eval_metric` can name. Each gets predictions as [output or class, row]."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gbt.core.notices import warn
from gbt.core.sums import NO_WEIGHTS
from gbt.data.checked import Data
from gbt.data.plugins import PlugIn
from gbt.data.targets import by_row
from gbt.kernels.score.concordance import area_under_curve
from gbt.kernels.types import Floats, Indices
from gbt.objectives.queries import Queries

MetricFunction: TypeAlias = Callable[..., float]  # of (y, prediction), as in scikit-learn
EvalMetric: TypeAlias = str | MetricFunction | Sequence[str | MetricFunction] | None
Kept = TypeVar("Kept")


class Metric(NamedTuple):
    name: str
    measure: Callable[[Data, Floats], float]
    higher_is_better: bool = False
    is_mean: bool = True  # If it is a mean over rows, each machine can measure its own rows.


def _once_for_each_data(prepare: Callable[[Data], Kept]) -> Callable[[Data], Kept]:
    """A metric meets the same rows in every round, so what it makes of them is kept."""
    kept: WeakKeyDictionary[Data, Kept] = WeakKeyDictionary()

    def fetch(data: Data) -> Kept:
        if data not in kept:
            kept[data] = prepare(data)
        return kept[data]

    return fetch


def _mean(data: Data, values: np.ndarray) -> float:
    """Return the weighted mean of a value for each row, over all machines."""
    total = (values * data.weights).sum() if len(data.weights) else values.sum()
    return sum(data.comm.gather(float(total))) / data.total_weight


def _mse(data: Data, predicted: Floats) -> float:
    return _mean(data, ((predicted - data.y) ** 2).mean(axis=0))


def _rmse(data: Data, predicted: Floats) -> float:
    return math.sqrt(_mse(data, predicted))


def _mae(data: Data, predicted: Floats) -> float:
    return _mean(data, np.abs(predicted - data.y).mean(axis=0))


def _r2(data: Data, predicted: Floats) -> float:
    """The mean over the columns. A constant target scores 1 if it is met, and otherwise 0."""
    if data.n_active < 2:
        return math.nan
    variances = np.broadcast_to(_variances(data), len(predicted)).tolist()
    errors = [_mean(data, squares) for squares in (predicted - data.y) ** 2]
    shares = [1 - error / var if var else float(not error) for error, var in zip(errors, variances)]
    return sum(shares) / len(shares)


@_once_for_each_data
def _variances(data: Data) -> list[float]:
    return [_mean(data, (y - _mean(data, y)) ** 2) for y in data.y]


def true_probabilities(data: Data, n_classes: int) -> np.ndarray:
    """Return each row's true probability of each class, as [class, row]."""
    if len(data.y) > 1:
        return data.y
    if n_classes == 2:
        return np.concatenate([1 - data.y, data.y])
    return data.y == np.arange(n_classes)[:, None]


@_once_for_each_data
def _true_classes(data: Data) -> Indices:
    """Return the code of each row's class, or of its likeliest one."""
    return data.y.argmax(axis=0) if len(data.y) > 1 else data.y[0].round().astype(int)


def _likeliest(p: Floats) -> Indices:
    """`p.argmax(axis=0)`. NumPy transposes a copy for that, so it is given bytes and not floats."""
    if len(p) == 2:
        return (p[1] > p[0]).view(np.uint8)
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
    """The share of pairs in which the row of the class has the higher probability of it.

    A tie counts half. With more than two classes, it is the mean over them.
    """
    classes = data.active(_true_classes(data))
    shares = []
    for k in [1] if len(p) == 2 else range(len(p)):
        # The bits of a float that is not negative are in its order, and so can serve as its rank.
        keys = np.maximum(data.active(p[k]), 0.0).view(np.int64)
        keys <<= 1
        keys += classes == k
        if data.is_evenly_weighted:
            keys.sort()
            shares.append(area_under_curve.unchecked(keys, NO_WEIGHTS))
        else:
            order = keys.argsort()
            weights = data.active_weights.take(order) / data.mean_weight
            shares.append(area_under_curve.unchecked(keys.take(order), weights))
    if math.isnan(sum(shares)):
        warn("auc is not defined on rows that lack a class, so it is NaN")
    return float(sum(shares) / len(shares))


_queries = _once_for_each_data(Queries)


def _ndcg(k: int, data: Data, score: Floats) -> float:
    return _queries(data).ndcg(score[0], k)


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
