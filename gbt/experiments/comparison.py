"""Train every combination of some choices on the same splits, and set them side by side."""

import itertools
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gbt.boosters.checks import draw_seed
from gbt.boosters.config import Config
from gbt.boosters.run import Run
from gbt.boosters.start import begin
from gbt.boosters.tuning import PLAIN
from gbt.core.display import as_html
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.estimators.base import Model
from gbt.experiments.trials import Split, Trial, draw_splits, read_seeds, run_trials
from gbt.explain.replay import Replay
from gbt.explorer.content import Shown
from gbt.explorer.page import Explorer
from gbt.kernels.runtime.interpreter import compiled
from gbt.plot import curves

REGRET_TREES, REGRET_NODES = 5, 32
READING = {"missing", "monotone_constraints", "categorical_features"}  # they decide how X is read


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
        self._firsts = [row[0] for row in trials]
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

    def explore(self, **selection: Any) -> Explorer:
        """A page of the first split's models side by side. It takes `gbt.explore`'s selection."""
        shown = []
        for name, first in zip(self._names, self._firsts):
            replay = first["model"]._replay(first["data"].subset(first["rows"]))
            shown.append(Shown(name, replay, {name: first["curve"]["loss"].dropna()}))
        return Explorer(shown, f"held-out {self._metric}", **selection)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.5g}".format)

    def _repr_html_(self) -> str:
        return as_html(self.table)


def _text(value: Any) -> str:
    return getattr(value, "__name__", None) or " ".join(str(value).split())


def _texts(choice: dict[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in choice.items()}


def _mean_regret(replay: Replay) -> float:
    """Over the first splits of a few trees, spread evenly through the model."""
    regrets: list[float] = []
    last = len(replay.ensemble.trees) - 1
    for index in np.unique(np.linspace(0, last, REGRET_TREES).astype(int)):
        grown = replay.tree(index)
        regrets += map(grown.regret, np.flatnonzero(grown.tree.nodes["left"] >= 0)[:REGRET_NODES])
    return float(np.mean(regrets or [0.0]))


def _prepare(config: Config, data: Data, is_seeded: bool, split: Split) -> Any:
    train, seed = data.subset(split.train), draw_seed(config.random_state) if is_seeded else None

    def fit() -> tuple[Run, Data]:
        run = begin(config, train, {}, split.seed if seed is None else seed)
        run._complete()
        return run, train

    return fit


def _judge(
    config: Config, data: Data, metric: Any, regret: bool, done: tuple[Run, Data], split: Split
) -> Trial:
    """The held rows are scored afterwards, so they neither stop nor slow the fit."""
    run, train = done
    fitted = config.owner._holding(config.params, run._ensemble)
    rounds = fitted.rounds_
    metric, losses = run._monitor.replay(run._ensemble, data.subset(split.held), metric)
    trial = {
        "data": data,
        "rows": split.train,
        "model": fitted,
        "metric": metric,
        "curve": pd.DataFrame({"loss": pd.Series(losses), "seconds": rounds["seconds"].cumsum()}),
        "score": losses[-1],
        "candidates": rounds["candidates"].sum(),
        "leaves": rounds["leaves"][: len(losses)].sum(),
    }
    return trial | ({"regret": _mean_regret(fitted._replay(train))} if regret else {})


def _warm_up(config: Config, data: Data, fold: Any) -> str:
    """Two rounds, which compile whatever the timed fits need. Returns the metric's name."""
    if config.early_stopping_rounds and config.validation_fraction is None:
        raise ValueError("in compare, early_stopping_rounds needs a validation_fraction")
    config = config.changed(**{name: PLAIN[name] for name in config.auto})
    with compiled():
        return begin(config, data.subset(fold[0]), {}, 0).step(2)._monitor.watched


def compare(
    model: Model, X: Any, y: Any = None, *, folds: Any = 3, seeds: Any = 1, regret: bool = False,
    sample_weight: Any = None, qid: Any = None, offset: Any = None, side: Any = None,
    **choices: Any,
) -> Comparison:  # fmt: skip
    """Fit `model` with every combination of `choices`, on the same splits and seeds.

    Parameters
    ----------
    model : estimator
        It is not changed. Its first `eval_metric`, or else its loss, is what is compared.
    X, y, sample_weight, qid, offset, side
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
    is_count = not np.iterable(seeds) and model.random_state is not None
    seeds = read_seeds(seeds, draw_seed(model.random_state) if is_count else 0)
    combinations = [dict(zip(lists, values)) for values in itertools.product(*lists.values())]
    configs = [model._configure(model.get_params(deep=False), **choice) for choice in combinations]
    given = Given(X, y, sample_weight, qid, offset, side)
    data = configs[0].reader.read(given).owned()  # `explore` may need it much later
    reads = [own.reader.read(given).owned() if READING & lists.keys() else data for own in configs]
    splits = draw_splits(data, folds, seeds)
    metric, watched = None, {_warm_up(*pair, splits[0]) for pair in zip(configs, reads)}
    if len(watched) > 1 or "objective" in lists:  # the rows' own losses differ
        common = "ndcg" if data.has_queries else "log_loss" if data.n_classes else "rmse"
        metric = model.eval_metric or common
    trials = [
        run_trials(
            splits,
            partial(_prepare, config, read, "random_state" in lists),
            partial(_judge, config, read, metric, regret),
        )
        for config, read in zip(configs, reads)
    ]
    return Comparison(combinations, trials)
