"""`gbt.compare`: fit every combination of some parameters' values on the same splits."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from gbt.boosters.checks import draw_seed
from gbt.boosters.config import Config
from gbt.boosters.parameters import EvalMetric
from gbt.boosters.run import Run
from gbt.boosters.start import begin
from gbt.boosters.tuning import PLAIN
from gbt.core.display import as_html
from gbt.data.checked import Data
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.types import ColumnLike, SideColumns
from gbt.estimators.base import Model
from gbt.experiments.splits import FoldsLike, SeedsLike, Split, draw_splits, read_seeds
from gbt.experiments.trials import timed
from gbt.explain.replay import Replay
from gbt.explorer.content import Shown
from gbt.explorer.page import Explorer
from gbt.explorer.selection import Options
from gbt.kernels.runtime.interpreter import compiled
from gbt.kernels.types import Indices
from gbt.plot import curves

if TYPE_CHECKING:
    from gbt.plot.style import Panels

Combination = dict[str, object]  # a value for each of the parameters that are compared

# Regret needs an exact search of each node, so it is estimated from a few nodes of a few trees.
REGRET_TREES = 5
REGRET_NODES = 32

# These decide how X is read. If one of them is compared, each combination reads X for itself.
READING_PARAMETERS = {"missing", "monotone_constraints", "categorical_features"}


@dataclass(eq=False)
class Trial:
    """One combination, fitted on one split."""

    model: Model
    data: Data  # the whole table, which all the trials share
    train_rows: Indices
    metric: str
    curve: pd.DataFrame  # after each round, the held-out `loss` and the `seconds` so far
    score: float  # the held-out metric of the finished model
    measures: dict[str, float]  # the other columns of `Comparison.table`


class Comparison:
    """The result of `gbt.compare`.

    Attributes
    ----------
    table : DataFrame
        A row for each combination. It has the parameters' values, and the mean and the standard
        deviation of the held-out metric. Then come the means of a fit's `seconds`, of the
        `candidates` that it scored, of its `leaves`, and of its `regret` if that was asked for.
    models : list
        For each row of `table`, the model that was fitted on the first split.
    scores : DataFrame
        The held-out metric, with a row for each combination and a column for each split. All the
        combinations had the same splits, so their scores can be compared in pairs.
    """

    def __init__(self, combinations: list[Combination], trials: list[list[Trial]]) -> None:
        """`trials` has a list for each combination, with a trial for each split."""
        self._first_trials = [by_split[0] for by_split in trials]
        self._metric = self._first_trials[0].metric
        self._names = [_name_of(combination) for combination in combinations]
        self._curves = [_mean_curve(by_split) for by_split in trials]
        self.models = [trial.model for trial in self._first_trials]
        self.scores = pd.DataFrame([[trial.score for trial in by_split] for by_split in trials])

        rows = [_as_cells(combination) for combination in combinations]
        self.table = pd.DataFrame(rows, range(len(rows)), dtype=object)
        self.table[self._metric] = self.scores.mean(axis=1)
        self.table[f"{self._metric}_std"] = self.scores.std(axis=1)
        for name in self._first_trials[0].measures:
            self.table[name] = [
                np.mean([trial.measures[name] for trial in by_split]) for by_split in trials
            ]

    def plot(self, ax: "Panels | None" = None) -> "Panels":
        """Draw the mean held-out metric against rounds, and beside that against seconds.

        It takes and returns a pair of Axes. Given a single one, it draws only the rounds.
        """
        return curves.race(dict(zip(self._names, self._curves)), self._metric, ax)

    def explore(self, **selection: Unpack[Options]) -> Explorer:
        """A page with the models of the first split side by side.

        It takes the keyword arguments by which `gbt.explore` selects what a page holds.
        """
        models = []
        for name, trial in zip(self._names, self._first_trials):
            replay = trial.model._replay(trial.data.subset(trial.train_rows))
            losses = {name: trial.curve["loss"].dropna()}
            models.append(Shown(name, replay, losses, labels=trial.train_rows.tolist()))
        return Explorer(models, f"held-out {self._metric}", **selection)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.5g}".format)

    def _repr_html_(self) -> str:
        return as_html(self.table)


def _as_text(value: object) -> str:
    """A function by its name, and anything else as it prints, on one line."""
    return getattr(value, "__name__", None) or " ".join(str(value).split())


def _as_cells(combination: Combination) -> Combination:
    """Numbers, text and None stay as they are in a table. Parts and lists become text."""
    return {
        name: value if value is None or np.isscalar(value) else _as_text(value)
        for name, value in combination.items()
    }


def _name_of(combination: Combination) -> str:
    """What a legend calls a combination."""
    settings = [f"{name}: {_as_text(value)}" for name, value in combination.items()]
    return ", ".join(settings) or "model"


def _mean_curve(trials: list[Trial]) -> pd.DataFrame:
    """The mean of the trials' curves, over the rounds that all of them reached."""
    by_round = pd.concat([trial.curve for trial in trials]).dropna().groupby(level=0)
    return by_round.mean()[by_round.size() == len(trials)]


def _mean_regret(replay: Replay) -> float:
    """The mean regret of the first splits of a few trees, spread evenly through the model."""
    last_tree = len(replay.ensemble.trees) - 1
    regrets = []
    for index in np.unique(np.linspace(0, last_tree, REGRET_TREES).astype(int)):
        grown = replay.tree(index)
        inner_nodes = np.flatnonzero(grown.tree.nodes["left"] >= 0)
        regrets += [grown.regret(node) for node in inner_nodes[:REGRET_NODES]]
    return float(np.mean(regrets)) if regrets else 0.0


def _run_trial(
    config: Config, data: Data, split: Split, seed: int, wanted_metric: EvalMetric, regret: bool
) -> Trial:
    """Fit on the split's training rows, and score every round on its held-out rows."""
    train = data.subset(split.train)

    def fit() -> Run:
        run = begin(config, train, {}, seed)
        run._complete()
        return run

    run, seconds = timed(fit)

    # The held-out rows are scored only now, so that they can neither stop the fit nor slow it.
    model = config.owner._holding(config.params, run._ensemble)
    metric, losses = run._monitor.replay(run._ensemble, data.subset(split.held), wanted_metric)
    rounds = model.rounds_
    curve = pd.DataFrame({"loss": pd.Series(losses), "seconds": rounds["seconds"].cumsum()})
    measures = {
        "seconds": seconds,
        "candidates": rounds["candidates"].sum(),
        "leaves": rounds["leaves"][: len(losses)].sum(),  # of the rounds that early stopping kept
    }
    if regret:
        measures["regret"] = _mean_regret(model._replay(train))
    return Trial(model, data, split.train, metric, curve, losses[-1], measures)


def _warm_up(config: Config, data: Data, split: Split) -> str:
    """Train two rounds, to load all that the timed fits will need. Returns the metric's name."""
    if config.early_stopping_rounds and config.validation_fraction is None:
        raise ValueError("in compare, early_stopping_rounds needs a validation_fraction")
    untuned = config.changed(**{name: PLAIN[name] for name in config.auto})
    with compiled():
        run = begin(untuned, data.subset(split.train), {}, 0).step(2)
    return run._monitor.watched


def _usual_metric(data: Data) -> str:
    if data.has_queries:
        return "ndcg"
    return "log_loss" if data.n_classes else "rmse"


def _combine(choices: dict[str, object]) -> list[Combination]:
    """Every way to pick one value for each parameter. A value that is no list is a list of one."""
    value_lists = []
    for name, choice in choices.items():
        values = list(choice) if isinstance(choice, list | tuple | range | np.ndarray) else [choice]
        if not values:
            raise ValueError(f"compare needs at least one value of {name}")
        value_lists.append(values)
    return [dict(zip(choices, values)) for values in itertools.product(*value_lists)]


def compare(
    model: Model,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    *,
    folds: FoldsLike = 3,
    seeds: SeedsLike = 1,
    regret: bool = False,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    **choices: object,
) -> Comparison:
    """Fit `model` with every combination of `choices`, on the same splits and with the same seeds.

    Parameters
    ----------
    model : estimator
        It is not changed. The combinations are compared by its first `eval_metric`, or by its
        loss if it has none.
    X, y, sample_weight, qid, offset, side
        As for `fit`.
    folds : int, scikit-learn splitter or list of (train, test) rows, default 3
        As for `cv`.
    seeds : int or list of int, default 1
        How many times to repeat the folds, or the seed of each repeat. Each repeat has a new
        shuffle and a new `random_state`.
    regret : bool, default False
        Whether to report the mean gain that a split loses against the exact search. It is taken
        over the first 32 splits of each of 5 trees.
    **choices
        A list of values for any parameter, such as `split_method=["exact", "hist"]`.

    Returns
    -------
    Comparison
    """
    combinations = _combine(choices)
    first_seed = 0
    if not np.iterable(seeds) and model.random_state is not None:
        first_seed = draw_seed(model.random_state)
    seed_list = read_seeds(seeds, first_seed)
    params = model.get_params(deep=False)
    configs = [model._configure(params, **combination) for combination in combinations]

    # The table is copied, because `Comparison.explore` may need it after the user has changed it.
    given = Given(X, y, sample_weight, qid, offset, side)
    if READING_PARAMETERS & choices.keys():
        tables = [config.reader.read(given).owned() for config in configs]
    else:
        tables = [configs[0].reader.read(given).owned()] * len(configs)
    splits = draw_splits(tables[0], folds, seed_list)

    # Each combination is judged by its own loss, unless those differ and so cannot be compared.
    losses = {_warm_up(config, data, splits[0]) for config, data in zip(configs, tables)}
    common_metric = None
    if len(losses) > 1 or "objective" in choices:
        common_metric = model.eval_metric or _usual_metric(tables[0])

    trials = []
    for config, data in zip(configs, tables):
        by_split = []
        for split in splits:
            seed = draw_seed(config.random_state) if "random_state" in choices else split.seed
            by_split.append(_run_trial(config, data, split, seed, common_metric, regret))
        trials.append(by_split)
    return Comparison(combinations, trials)
