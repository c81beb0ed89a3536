"""Fit a model again with something changed, and measure it on rows that it did not see.

The user's model has seen every row of X. So unless there is an `X_val`, no loss of that model can
be held out. Each version is then fitted again without some of the rows, on the same folds.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from gbt.boosters.config import Config, Owner
from gbt.boosters.loop import RoundLoop
from gbt.boosters.monitor import Monitor
from gbt.core.cached import cached_property
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.data.folds import Folds, tuning_folds
from gbt.estimators.fitted import FittedModel
from gbt.estimators.run import Run
from gbt.explain.replay import Replay
from gbt.explorer.live.jobs import Progress
from gbt.explorer.shown import X_VAL, monitor_of
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.objectives.metrics import true_probabilities

FOLDS = 5
ROWS_FOR_ONE_FOLD = 20_000  # From so many rows on, one fold is enough, and five would be slow.
MAY_DIFFER_BY_STAGE = {"n_estimators", "learning_rate", "n_jobs", "verbose", "warm_start"}


def recorded_config(model: FittedModel) -> Config:
    """What would train the model again from the start, with no `eval_set` and no callback.

    It has the value that was chosen for each "auto", and the seed that was drawn.
    """
    ensemble, present = model._fitted, model.get_params(deep=False)
    owner, setup = cast(Owner, type(model)), ensemble.rounds[-1].setup
    assert setup is not None
    recorded = Config.recorded(setup, owner, present)
    params = {name: recorded.params[name] for name in present}
    changed: dict[str, object] = {"random_state": setup.seed, "warm_start": False}
    stops_by_itself = recorded.early_stopping_rounds and recorded.validation_fraction is not None
    if recorded.booster in ("gradient", "bagging") and not stops_by_itself:
        changed |= {"n_estimators": ensemble.n_kept, "early_stopping_rounds": None}
    return Config.of(params | {name: changed[name] for name in changed if name in params}, owner)


def check_repeatable(ensemble: Ensemble) -> None:
    """Refuse a model that one fit could not make, since its refit would differ in other ways."""
    first, *later = dict.fromkeys(done.setup for done in ensemble.rounds)
    assert first is not None
    for setup in filter(None, later):
        names = sorted(setup.params.keys() - MAY_DIFFER_BY_STAGE)
        differing = [name for name in names if repr(setup.params[name]) != repr(first.params[name])]
        if differing or setup.seed != first.seed:
            raise ValueError(
                f"this model was trained in stages that differ in {(*differing, 'seed')[0]}, so "
                "it cannot be refitted with one thing changed"
            )


@dataclass
class HeldOut:
    """One version's measure on rows that it did not see."""

    metric: str
    sign: int  # Times this, less is better.
    curves: list[list[float]]  # [fold, round]
    ensembles: list[Ensemble]  # [fold]
    shares: Floats | None = None  # [row] of the only fold, the rows' shares of its weight
    row_losses: Floats | None = None  # [row] of that fold, if the metric is a known mean

    @property
    def finals(self) -> Floats:
        """[fold]"""
        return np.array([curve[-1] for curve in self.curves])

    @property
    def loss(self) -> float:
        return float(self.finals.mean())

    @property
    def curve(self) -> Floats:
        """The folds' mean after each round. One that stopped early keeps its last value."""
        longest = max(map(len, self.curves))
        padded = [np.pad(curve, (0, longest - len(curve)), "edge") for curve in self.curves]
        return np.mean(padded, axis=0)


class Trainer:
    """Fits versions of one model, all on its rows and with its seed."""

    def __init__(self, model: FittedModel, given: Given, validation: Given | None) -> None:
        self.ensemble = model._fitted
        self.config = recorded_config(model)
        self.given = given
        self.validation = validation
        self.seed = cast(int, self.config.random_state)

    @cached_property
    def data(self) -> Data:
        return self.config.reader.read(self.given)

    @cached_property
    def folds(self) -> Folds:
        """Those of `cv`, or else random ones. Groups, queries and copies of a row stay whole."""
        if self.validation is not None:
            return []
        try:
            folds = tuning_folds(self.data, FOLDS, self.seed)
        except ValueError:  # There are too few rows or groups to hold any out.
            return []
        return folds[-1 if len(self.data.rows) >= ROWS_FOR_ONE_FOLD else -FOLDS :]

    def _complete(self, config: Config, rows: Data, progress: Progress) -> RoundLoop:
        loop = Run(config, rows, {}, self.seed)._loop
        # A callback may have set each round's rate. That holds until the page sets another.
        has_same_rate = config.learning_rate == self.config.learning_rate
        rates = [done.rate for done in self.ensemble.rounds] if has_same_rate else []
        is_scheduled = any(rate != config.learning_rate for rate in rates)

        def between_rounds() -> bool:
            progress.count(loop.n_rounds, config.n_estimators)
            if is_scheduled and loop.n_rounds < len(rates):
                loop.rate = rates[loop.n_rounds]
            return False

        between_rounds()
        loop.complete(between_rounds)
        return loop

    def fit(self, config: Config, progress: Progress) -> FittedModel:
        """Fit to all the rows."""
        progress.begin("Refitting")
        loop = self._complete(config, self.data, progress)
        return cast(FittedModel, config.owner._holding(loop.config.params, loop.ensemble))

    def held_out(
        self, config: Config, replay: Replay, name: str, progress: Progress
    ) -> HeldOut | None:
        """Measure a version, whose model of all the rows is `replay`'s. None if no row can be."""
        if self.validation is not None:
            with replay.threads():
                monitor = monitor_of(replay, replay.recipe(0), self.validation)
            return _measured([Trial(monitor, replay.ensemble, monitor.evals[X_VAL])])
        trials = []
        for number, (train, held_rows) in enumerate(self.folds, 1):
            fold = f"fold {number}" if len(self.folds) > 1 else "the held-out rows"
            progress.begin(f"Fitting the {name} model without {fold}")
            loop = self._complete(config, self.data.subset(train), progress)
            assert loop.monitor is not None
            trials.append(Trial(loop.monitor, loop.ensemble, self.data.subset(held_rows)))
        return _measured(trials) if trials else None


class Trial(NamedTuple):
    monitor: Monitor
    ensemble: Ensemble
    held: Data


def _measured(trials: list[Trial]) -> HeldOut:
    """The rows are scored only once the fit is over, so they cannot have stopped it."""
    curves = [monitor.replay(ensemble, held, None)[1] for monitor, ensemble, held in trials]
    monitor = trials[0].monitor
    found = HeldOut(monitor.watched, monitor.sign, curves, [trial.ensemble for trial in trials])
    if len(trials) == 1:
        _, ensemble, held = trials[0]
        weights = held.weights if len(held.weights) else np.ones(held.n_rows)
        found.shares = weights / weights.sum()
        found.row_losses = _row_losses(found.metric, ensemble, held.read_as(ensemble.schema))
    return found


def _row_losses(metric: str, ensemble: Ensemble, held: Data) -> Floats | None:
    """Each row's part in a metric that is a mean over the rows, or the root of one."""
    predicted = LINKS[ensemble.link](ensemble.raw(held.table, held.offset))
    if len(held.y) > 1:
        return None
    if metric == "log_loss" and held.n_classes == len(predicted):
        truth = true_probabilities(held, len(predicted))
        return -(truth * np.log(predicted.clip(1e-15))).sum(axis=0)
    if metric in ("rmse", "mse", "mae") and len(predicted) == 1:
        return np.abs(held.y[0] - predicted[0]) ** (1 if metric == "mae" else 2)
    return None
