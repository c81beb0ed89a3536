"""Train every combination of some choices on the same splits, and set them side by side."""

import itertools
import time
from typing import Any

import numpy as np
import pandas as pd

from gbt.boosters.run import Run
from gbt.cross_validation import read_folds
from gbt.data.class_weights import weigh_classes
from gbt.data.dataset import Dataset
from gbt.display import as_html
from gbt.explain.replay import Replay
from gbt.part import check_number
from gbt.plot import curves

REGRET_TREES, REGRET_NODES = 5, 32
READING = {"missing", "monotone_constraints"}  # the parameters that decide how X is read


class Comparison:
    """The result of `gbt.compare`.

    Attributes
    ----------
    table : DataFrame
        A row for each combination: its choices, the held-out metric's mean and standard
        deviation, and the mean `seconds` of a fit, `candidates` scored and `leaves`.
    models : list
        For each row, its model on the first split.
    scores : DataFrame
        The held-out metric for each row and split, for paired comparisons.
    """

    def __init__(self, choices: list[dict[str, Any]], trials: list[list[dict[str, Any]]]) -> None:
        self.models, self._metric = [own[0]["model"] for own in trials], trials[0][0]["metric"]
        self._names = [
            ", ".join(map(": ".join, own.items())) or "model" for own in map(_texts, choices)
        ]
        self._curves = [pd.concat([own["curve"] for own in row]).dropna() for row in trials]
        self.scores = pd.DataFrame([[own["score"] for own in row] for row in trials])
        shown = [
            {k: v if np.isscalar(v) or v is None else _text(v) for k, v in own.items()}
            for own in choices
        ]
        self.table = pd.DataFrame(shown, range(len(shown)), dtype=object)
        self.table[self._metric] = self.scores.mean(axis=1)
        self.table[f"{self._metric}_std"] = self.scores.std(axis=1)
        for name in "seconds", "candidates", "leaves", "regret":
            if name in trials[0][0]:
                self.table[name] = [np.mean([own[name] for own in row]) for row in trials]

    def plot(self, ax: Any = None) -> Any:
        """Draw the mean held-out metric against rounds and against seconds, on a pair of Axes.

        Given one Axes, it draws the rounds alone.
        """
        means = {}
        for name, own in zip(self._names, self._curves):
            by_round = own.groupby(level=0)  # only the rounds that every split reached
            means[name] = by_round.mean()[by_round.size() == self.scores.shape[1]]
        return curves.race(means, self._metric, ax)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.5g}".format)

    def _repr_html_(self) -> str:
        return as_html(self.table)


def _text(value: Any) -> str:
    return getattr(value, "__name__", None) or " ".join(str(value).split())


def _texts(choice: dict[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in choice.items()}


def _mean_regret(model: Any, data: Dataset) -> float:
    """Over the first splits of a few trees, spread evenly through the model."""
    regrets: list[float] = []
    replay = Replay(model, None, None, None, None)
    replay.data = data
    for index in np.unique(np.linspace(0, len(model.trees_) - 1, REGRET_TREES).astype(int)):
        grown = replay.tree(index)
        regrets += map(grown.regret, np.flatnonzero(grown.tree.nodes["left"] >= 0)[:REGRET_NODES])
    return float(np.mean(regrets or [0.0]))


def _trial(
    model: Any, data: Dataset, fold: Any, seed: int, metric: Any, regret: bool
) -> dict[str, Any]:
    """Fit on one split. The held rows are scored afterwards, so they neither stop nor slow it."""
    train, held = map(data.subset, fold)
    if getattr(model, "early_stopping_rounds", None) and model.validation_fraction is None:
        raise ValueError("in compare, early_stopping_rounds needs a validation_fraction")
    started = time.perf_counter()
    train, evals = model._hold_out(weigh_classes(getattr(model, "class_weight", None), train), seed)
    run = Run(model._tuned(train, seed), train, evals, seed)
    fitted = model._unfitted()._finish(run)
    seconds, rounds = time.perf_counter() - started, fitted.rounds_
    metric, losses = run._monitor.replay(run._ensemble, held, metric)
    trial = {
        "model": fitted,
        "metric": metric,
        "curve": pd.DataFrame({"loss": pd.Series(losses), "seconds": rounds["seconds"].cumsum()}),
        "score": losses[-1],
        "seconds": seconds,
        "candidates": rounds["candidates"].sum(),
        "leaves": rounds["leaves"][: len(losses)].sum(),
    }
    return trial | ({"regret": _mean_regret(fitted, train)} if regret else {})


def _warm_up(model: Any, data: Dataset, fold: Any) -> str:
    """Two rounds, which compile whatever the timed fits need. Returns the metric's name."""
    train, evals = model._hold_out(
        weigh_classes(getattr(model, "class_weight", None), data.subset(fold[0])), 0
    )
    model = model._unfitted()
    for name, value in ("n_estimators", 2), ("learning_rate", 1.0), ("max_depth", 6):
        if model._is_auto(name):
            setattr(model, name, value)
    return str(Run(model, train, evals, 0).step(2)._monitor.watched)


def compare(
    model: Any, X: Any, y: Any, *, folds: Any = 3, seeds: Any = 1, regret: bool = False,
    sample_weight: Any = None, qid: Any = None, **choices: Any,
) -> Comparison:  # fmt: skip
    """Fit `model` with every combination of `choices`, on the same splits and seeds.

    Parameters
    ----------
    model : estimator
        It is not changed. Its first `eval_metric`, or else its loss, is what is compared.
    X, y, sample_weight, qid
        As for `fit`.
    folds : int, scikit-learn splitter or list of (train, test) rows, default 3
    seeds : int or list of int, default 1
        How many times to repeat the folds, each with a new shuffle and `random_state`.
    regret : bool, default False
        Also report the mean gain lost against exact search, over up to 32 splits of 5 trees.
    **choices
        A list of values for any parameter, such as `split_method=["exact", "hist"]`.

    Returns
    -------
    Comparison
    """
    is_list = list | tuple | range | np.ndarray
    lists = {
        name: list(own) if isinstance(own, is_list) else [own] for name, own in choices.items()
    }
    for name in filter(lambda name: not lists[name], lists):
        raise ValueError(f"compare needs at least one value of {name}")
    if not np.iterable(seeds):
        check_number("seeds", seeds, 1, whole=True)
        seeds = np.arange(seeds) + (0 if model.random_state is None else model._draw_seed())
    combinations = [dict(zip(lists, own)) for own in itertools.product(*lists.values())]
    models = [model._unfitted().set_params(**own) for own in combinations]
    for own in models:
        own._check()
    data = _unweighted(model)._read(X, y, sample_weight, qid)
    splits = [
        (fold, int(seed)) for seed in seeds for fold in read_folds(folds, model, data, int(seed))
    ]
    metric = None
    reads = [
        _unweighted(own)._read(X, y, sample_weight, qid) if READING & lists.keys() else data
        for own in models
    ]
    if (
        len({_warm_up(*own, splits[0][0]) for own in zip(models, reads)}) > 1
        or "objective" in lists
    ):
        metric = model.eval_metric or _common_metric(data)  # the rows' own losses differ
    trials = []
    for own, choice, read in zip(models, combinations, reads):
        seeded = [
            (fold, own._draw_seed() if "random_state" in choice else seed) for fold, seed in splits
        ]
        trials.append([_trial(own, read, fold, seed, metric, regret) for fold, seed in seeded])
    return Comparison(combinations, trials)


def _unweighted(model: Any) -> Any:
    """`class_weight` is for training rows only, so each split applies it for itself."""
    model = model._unfitted()
    return model.set_params(class_weight=None) if hasattr(model, "class_weight") else model


def _common_metric(data: Dataset) -> str:
    return "ndcg" if data.qid is not None else "rmse" if data.classes is None else "log_loss"
