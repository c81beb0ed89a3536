"""The one round loop. Every model trains in it, and so does every fold's model inside a fit."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gbt.boosters.monitor import Monitor
from gbt.boosters.parameters import FACTS, Params
from gbt.boosters.recipe import Recipe
from gbt.core.part import Unsaved
from gbt.core.side_by_side import stop_if_asked
from gbt.data.checked import Data
from gbt.kernels.runtime.compiler import clock
from gbt.model.ensemble import VERSION, Ensemble, Round, Setup

AfterRound: TypeAlias = Callable[[], bool]  # It is called after each round. True means stop.


def check_continuation(before: Params, after: Params) -> None:
    def plain(value: object) -> object:
        """A model file gives arrays back as lists."""
        if isinstance(value, np.ndarray | list | tuple):
            return [plain(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    for name, facts in FACTS.items():
        if not facts.is_fixed or name not in before or isinstance(before[name], Unsaved):
            continue
        if repr(plain(before[name])) != repr(plain(after.get(name))):
            raise ValueError(f"{name} cannot change once a model has rounds; fit a new model")


class RoundLoop:
    """Asks a recipe for one round after another, measures each, and adds it to the model.

    It goes on from the rounds of `known`, if there are any. `evals` are the rows to measure beside
    the training rows. With None, nothing at all is measured.
    """

    rate: float | None  # a learning rate that was assigned, in place of the model's
    _is_stale: bool  # whether the recipe's and the monitor's scores must be worked out again

    def __init__(
        self, recipe: Recipe, evals: dict[str, Data] | None, known: Ensemble | None = None
    ) -> None:
        self.recipe = recipe
        self.config = config = recipe.config
        self.data = data = recipe.data
        self.patience = config.early_stopping_rounds
        if self.patience is not None and not evals:
            raise ValueError("early_stopping_rounds needs an eval_set, validation_fraction or cv")
        self.at_work = config.threads(data).at_work
        self.setup_seconds = 0.0  # They are counted with the next round's.

        params = {name: value for name, value in config.params.items() if name != "callbacks"}
        with self.at_work():
            self.setup = Setup(params, recipe.seed, data.fingerprint, VERSION)
            self.ensemble = recipe.begin() if known is None else known.reading_by(data.schema)
            self.ensemble.spreads = ()  # A known model's belong to the rounds that it has so far.
            self._check_rounds_suit(data)
            if not self.rounds or data.schema.gaps is not None:
                data.note_gaps()
            self.monitor = None if evals is None else self._make_monitor(evals)

        self._rewind()
        if self.rounds and self.rounds[-1].setup is not None:
            before = self.rounds[-1].setup.params
            check_continuation(before, params)
            if before.get("learning_rate") != params.get("learning_rate"):
                self.rate = None

    def _make_monitor(self, evals: dict[str, Data]) -> Monitor:
        return Monitor(self.recipe, evals)

    def _check_rounds_suit(self, data: Data) -> None:
        """A warm start's data must have as many scores as the model, and any offset."""
        ensemble = self.ensemble
        n_scores = getattr(self.recipe, "n_outputs", len(data.y))
        if not data.n_classes and len(ensemble.base) != n_scores:
            raise ValueError(
                f"the model has {len(ensemble.base)} score(s), but this y needs {n_scores}"
            )
        if ensemble.has_offset and data.offset is None:
            raise ValueError("the model was trained with an offset, so it needs one to go on")
        ensemble.has_offset = data.offset is not None

    @property
    def rounds(self) -> list[Round]:
        return self.ensemble.rounds

    @property
    def n_rounds(self) -> int:
        return len(self.ensemble.rounds)

    @property
    def learning_rate(self) -> float:
        return float(self.config.learning_rate) if self.rate is None else self.rate

    @property
    def badness(self) -> list[float]:
        """[round] what early stopping watches, with a sign such that less is better."""
        assert self.monitor is not None
        return self.monitor.badness

    @property
    def finished(self) -> bool:
        """Whether early stopping, or AdaBoost's own rule, has ended training."""
        if self._is_stale:
            self.step(0)
        best = self.ensemble.best
        if best is not None and self.patience is not None:
            rounds_since_best = self.n_rounds - 1 - best
            if rounds_since_best >= self.patience:
                return True
        return self.recipe.finished

    def step(self, n: int, after_round: AfterRound | None = None) -> None:
        """Train `n` more rounds, or until it is finished or `after_round` asks to stop."""
        target = self.n_rounds + n
        with self.at_work():
            started = clock()
            if self._is_stale:
                self._restore()
            stop = False
            while self.n_rounds < target and not (stop or self.finished):
                stop_if_asked()
                self._is_stale = True  # It stays so if the round is interrupted half-way.
                new_rounds = self.recipe.advance(target - self.n_rounds, self.learning_rate)
                growing = 0.0
                if len(new_rounds) > 1:  # They grew together, so they share that time.
                    growing = (clock() - started) / len(new_rounds)
                    started = clock()
                for new_round in new_rounds:
                    self._keep(new_round)
                    new_round.seconds = growing + clock() - started + self.setup_seconds
                    self.setup_seconds = 0.0
                    stop = after_round is not None and after_round()
                    new_round.next_rate = self.rate
                    started = clock()
                    if stop:
                        break
                self._is_stale = False
            self.ensemble.extras = self.recipe.extras()

    def _keep(self, new_round: Round) -> None:
        """Move past a round, measure it, and add it to the model."""
        self._is_stale = True
        new_round.setup = self.setup
        new_round.rate = self.learning_rate
        new_round.next_rate = self.rate
        self._measure(new_round, self.recipe.accept(new_round))

        ensemble = self.ensemble
        if new_round.trees and not ensemble.rounds:
            ensemble.bundles = self.recipe.bundles
        ensemble.rounds.append(new_round)
        if self.patience is not None:
            is_best = ensemble.best is None or self.badness[-1] < self.badness[ensemble.best]
            if is_best:
                ensemble.best = self.n_rounds - 1
        self._is_stale = False

    def _measure(self, new_round: Round, training_loss: float | None) -> None:
        if self.monitor is not None:
            self.monitor.record(new_round, training_loss)

    def undo(self, n: int) -> None:
        """Take back the last `n` rounds."""
        if n:
            self.ensemble.rounds = self.rounds[:-n]
            self._rewind()
            self.step(0)

    def _rewind(self) -> None:
        """Forget all that was worked out from the rounds, since they have changed."""
        self._is_stale = True
        self.rate = self.rounds[-1].next_rate if self.rounds else None
        self.ensemble.best = None

    def _restore(self) -> None:
        """Work it all out again."""
        self.recipe.restore(self.ensemble, self.rounds)
        if self.monitor is not None:
            self.monitor.restore(self.ensemble)
        self.recipe.is_loss_wanted = self.monitor is not None and self.monitor.takes_recipes_loss
        if self.patience is not None and self.rounds:
            least = min(self.badness)
            is_measured = least < math.inf  # Earlier rounds may have had no eval_set.
            self.ensemble.best = self.badness.index(least) if is_measured else self.n_rounds - 1
        self._is_stale = False

    def summed_up(self) -> Ensemble:
        """A snapshot, with what is worked out only for a model that is handed over."""
        if self.rounds and self._is_stale:
            self.step(0)
        ensemble = self.ensemble.snapshot()
        if self.rounds:
            with self.at_work():
                ensemble.extras |= self.recipe.summary(ensemble)
        return ensemble

    def complete(self, after_round: AfterRound | None = None) -> Ensemble:
        """Step to `n_estimators`, and return the model."""
        wanted = self.config.n_estimators
        if wanted < self.n_rounds:
            raise ValueError(
                f"n_estimators={wanted} is below the {self.n_rounds} rounds already done"
            )
        self.step(wanted - self.n_rounds, after_round)
        self.ensemble = self.summed_up()
        return self.ensemble
