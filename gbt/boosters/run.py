"""The one round loop. `fit` is a `Run` that steps to the end."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from gbt.boosters.calibration import CrossAnew, cross_fit_for
from gbt.boosters.checks import draw_seed
from gbt.boosters.config import Config
from gbt.boosters.monitor import Monitor
from gbt.boosters.parameters import Params
from gbt.boosters.progress import progress_bar
from gbt.boosters.rare_categories import searched_table
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.core.part import Unsaved, check_number
from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.growth.grower import MakeSplitter
from gbt.kernels.runtime.compiler import Job, clock
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble, Round, Setup

# Rounds that differed in one of these parameters could not be added up into one model.
FIXED = (
    "objective",
    "base_learner",
    "base_score",
    "missing",
    "class_weight",
    "validation_fraction",
    "outputs",
    "categorical_features",
    "cv",
    "crosses",
)

# `gbt.boosters.start.begin`, for the code that it calls and that starts runs of its own.
Begin: TypeAlias = Callable[[Config, Data, dict[str, Data], int], "Run"]


def check_continuation(before: Params, after: Params) -> None:
    def plain(value: object) -> object:
        """A model file gives arrays back as lists."""
        if isinstance(value, np.ndarray | list | tuple):
            return [plain(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    for name in FIXED:
        if name not in before or isinstance(before[name], Unsaved):
            continue
        if repr(plain(before[name])) != repr(plain(after.get(name))):
            raise ValueError(f"{name} cannot change once a model has rounds; fit a new model")


class Run:
    """Training in progress, from `model.start(X, y)`. Callbacks are handed one too.

    Stepping gives the same bits as one `fit`.

    Examples
    --------
    >>> run = model.start(X, y)                     # doctest: +SKIP
    >>> run.step(10).undo(2)                        # doctest: +SKIP
    >>> other = run.fork(learning_rate=0.03)        # doctest: +SKIP
    """

    _rate: float | None  # a learning rate that was assigned, in place of the model's
    _stale: bool  # whether the recipe's and the monitor's scores must be worked out again
    _is_calling_back = False

    def __init__(
        self,
        config: Config,
        data: Data,
        evals: dict[str, Data],
        seed: int,
        ensemble: Ensemble | None,
        make_splitter: MakeSplitter,
        fork: Callable[[Config, int, Ensemble], "Run"],
        rehearse: Callable[[], list[Job]],
        cross_anew: CrossAnew,
    ) -> None:
        started = clock()
        self._config = config
        self._fork = fork
        self._patience = config.early_stopping_rounds
        if self._patience is not None and not evals:
            raise ValueError("early_stopping_rounds needs an eval_set, validation_fraction or cv")
        threads = JobThreads(config.n_jobs, data.n_values, config.seconds_as_python(data))
        self._at_work = partial(threads.at_work, rehearse)
        with self._at_work():
            table = searched_table(config, data)
            self._recipe = recipe_of(config)(config, table, seed, make_splitter)
            params = {name: value for name, value in config.params.items() if name != "callbacks"}
            self._setup = Setup(params, seed, data.fingerprint, config.version)
            if ensemble is None:
                self._ensemble = self._recipe.begin()
            else:
                self._ensemble = ensemble.reading_by(data.schema)
                self._ensemble.spreads = ()  # They belong to the rounds that it has so far.
            self._check_rounds_suit(data)
            if not self._rounds or data.schema.gaps is not None:
                data.note_gaps()
            self._cross_fit = cross_fit_for(self._recipe, self._setup, cross_anew)
            self._is_calibrated = self._cross_fit is not None and self._cross_fit.corrects_scores
            self._choose_link_of_shares()
            self._monitor = Monitor(self._recipe, evals, self._is_calibrated)
        self._rewind()
        if self._rounds and self._rounds[-1].setup is not None:
            before = self._rounds[-1].setup.params
            check_continuation(before, params)
            if before.get("learning_rate") != params.get("learning_rate"):
                self._rate = None
        self._setup_seconds = clock() - started  # They are counted with the next round's.

    def _check_rounds_suit(self, data: Data) -> None:
        """A warm start's data must have as many scores as the model, and any offset."""
        ensemble = self._ensemble
        n_scores = getattr(self._recipe, "n_outputs", len(data.y))
        if not data.n_classes and len(ensemble.base) != n_scores:
            raise ValueError(
                f"the model has {len(ensemble.base)} score(s), but this y needs {n_scores}"
            )
        if ensemble.has_offset and data.offset is None:
            raise ValueError("the model was trained with an offset, so it needs one to go on")
        ensemble.has_offset = data.offset is not None

    def _choose_link_of_shares(self) -> None:
        """Class shares that are scaled and shifted are no probabilities, but their softmax is."""
        if self._config.booster == "bagging" and self._ensemble.classes is not None:
            link = "softmax" if self._is_calibrated else "shares"
            if self._rounds and link != self._ensemble.link:
                raise ValueError("a forest's calibration cannot change once it has trees")
            self._ensemble.link = link

    @property
    def _rounds(self) -> list[Round]:
        return self._ensemble.rounds

    def _rewind(self) -> None:
        """Forget all that was worked out from the rounds, since they have changed."""
        self._stale = True
        self._rate = self._rounds[-1].next_rate if self._rounds else None
        self._ensemble.best = None
        if self._patience is not None and self._rounds:
            badness = [self._monitor.badness(done) for done in self._rounds]
            is_measured = min(badness) < math.inf  # Earlier rounds may have had no eval_set.
            self._ensemble.best = badness.index(min(badness)) if is_measured else len(badness) - 1

    @property
    def n_rounds(self) -> int:
        """How many rounds are done."""
        return len(self._rounds)

    @property
    def metrics(self) -> dict[str, float]:
        """The last row of the history."""
        return dict(self._rounds[-1].metrics) if self._rounds else {}

    def _current_recipe(self) -> Recipe:
        """The recipe, brought up to date. During a callback it is so already."""
        if not self._is_calling_back:
            self.step(0)
        return self._recipe

    @property
    def scores(self) -> Floats:
        """The training rows' raw scores after these rounds, with any offset. Read-only."""
        stage = self._current_recipe().stage
        return by_row((stage.score if stage.rounds else stage.total).copy())

    @property
    def gradients(self) -> tuple[Floats, Floats]:
        """g and h at those scores, before any weight. Read-only."""
        with self._at_work():
            g, h = self._current_recipe().gradients()
        return by_row(g.copy()), by_row(h.copy())

    @property
    def learning_rate(self) -> float:
        """The next round's learning rate. Assign to it to change it from there on."""
        return float(self._config.learning_rate) if self._rate is None else self._rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        check_number("learning_rate", rate, 0, above=True)
        if "learning_rate" not in self._config.params:
            raise ValueError(f"{self._config.reader.owner} has no learning_rate")
        self._rate = float(rate)

    @property
    def finished(self) -> bool:
        """Whether early stopping, or AdaBoost's own rule, has ended training."""
        best = self._ensemble.best
        if best is not None and self._patience is not None:
            rounds_since_best = self.n_rounds - 1 - best
            if rounds_since_best >= self._patience:
                return True
        return not self._stale and self._recipe.finished

    @property
    def model(self) -> BaseEstimator:
        """A fitted model of the rounds so far. Later steps do not change it."""
        params = dict(self._config.params)
        if "n_estimators" in params:
            params["n_estimators"] = max(self.n_rounds, 1)
        return self._config.owner._holding(params, self._summed_up())

    def _summed_up(self) -> Ensemble:
        """A snapshot, with what is worked out only for a model that is handed over."""
        ensemble = self._ensemble.snapshot()
        is_alone_of_several = self._is_calling_back and self._recipe.data.comm.size > 1
        if not self._rounds or is_alone_of_several:  # Dask calls back on one worker only.
            return ensemble
        with self._at_work():
            ensemble.extras |= self._recipe.summary(ensemble)
            if self._cross_fit is not None and self._cross_fit.gives_spreads:
                self._current_recipe()
                ensemble.spreads = self._cross_fit.spreads(ensemble)
        return ensemble

    def step(self, n: int = 1) -> "Run":
        """Train `n` more rounds, or until it is finished or a callback returns True."""
        check_number("n", n, 0, whole=True)
        target = self.n_rounds + n
        with self._at_work(), progress_bar(n, self._config.verbose) as bar:
            self._round_started = clock() - self._setup_seconds
            if self._stale:
                self._restore()
            stop = False
            while self.n_rounds < target and not (stop or self.finished):
                self._stale = True  # It stays so if the round is interrupted half-way.
                for new_round in self._recipe.advance(target - self.n_rounds, self.learning_rate):
                    self._keep(new_round)
                    stop = self._call_back()
                    bar.update()
                    if stop:
                        break
                self._stale = False
            self._ensemble.extras = self._recipe.extras()
        return self

    def _restore(self) -> None:
        self._recipe.restore(self._ensemble, self._rounds)
        self._monitor.restore(self._ensemble)
        if self._cross_fit is not None:
            self._cross_fit.rewind(self.n_rounds)
        self._stale = False

    def _keep(self, new_round: Round) -> None:
        """Measure a round, and add it to the model."""
        new_round.setup = self._setup
        new_round.rate = self.learning_rate
        new_round.next_rate = self._rate
        training_loss = self._recipe.accept(new_round)
        if self._cross_fit is not None and self._is_calibrated:
            score = self._recipe.stage.total
            new_round.calibration = self._cross_fit.calibrate(self._ensemble, new_round, score)
        self._monitor.record(new_round, training_loss)
        new_round.seconds = clock() - self._round_started
        self._setup_seconds = 0.0

        ensemble = self._ensemble
        if new_round.trees and not ensemble.rounds:
            ensemble.bundles = self._recipe.bundles
        ensemble.rounds.append(new_round)
        if self._patience is not None:
            badness = self._monitor.badness
            if ensemble.best is None or badness(new_round) < badness(self._rounds[ensemble.best]):
                ensemble.best = self.n_rounds - 1

    def _call_back(self) -> bool:
        """Show the newest round to the callbacks. True means that one of them asks to stop."""
        newest = self._rounds[-1]
        self._is_calling_back = True
        try:
            answers = [callback(self) for callback in self._config.callbacks or ()]
        finally:
            self._is_calling_back = False
        newest.next_rate = self._rate
        self._round_started = clock()
        return any(answers)

    def _complete(self) -> Ensemble:
        """Step to `n_estimators`."""
        wanted = self._config.n_estimators
        if wanted < self.n_rounds:
            raise ValueError(
                f"n_estimators={wanted} is below the {self.n_rounds} rounds already done"
            )
        self.step(wanted - self.n_rounds)
        if not self._stale:
            with self._at_work():
                self._recipe.review()
        self._ensemble = self._summed_up()
        return self._ensemble

    def undo(self, n: int = 1) -> "Run":
        """Take back the last `n` rounds."""
        check_number("n", n, 0, self.n_rounds, whole=True)
        if n:
            self._ensemble.rounds = self._rounds[:-n]
            self._rewind()
            self.step(0)
        return self

    def fork(self, **changed: object) -> "Run":
        """A second run that goes on from these rounds with some parameters changed."""
        config = self._config.changed(**changed)
        check_continuation(self._setup.params, config.params)
        seed = draw_seed(config.random_state) if "random_state" in changed else self._setup.seed
        other = self._fork(config, seed, self._ensemble)
        other._rate = None if "learning_rate" in changed else self._rate
        return other

    def __repr__(self) -> str:
        shown = "".join(f", {name} {value:.5g}" for name, value in self.metrics.items())
        return f"<Run of {self._config.reader.owner}: {self.n_rounds} rounds{shown}>"
