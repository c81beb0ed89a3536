"""A fit, from the rows that were read to the finished model. `fit` is a `Run` to the end."""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from gbt.boosters.checks import draw_seed
from gbt.boosters.config import Config
from gbt.boosters.loop import AfterRound, check_continuation
from gbt.boosters.progress import progress_bar
from gbt.boosters.recipe import Recipe
from gbt.boosters.start import training_rows
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.extras.preparing import prepared_loop
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.kernels.runtime.compiler import clock
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble


class Run:
    """Training in progress, from `model.start(X, y)`. Callbacks are handed one too.

    Stepping gives the same bits as one `fit`.

    Examples
    --------
    >>> run = model.start(X, y)                     # doctest: +SKIP
    >>> run.step(10).undo(2)                        # doctest: +SKIP
    >>> other = run.fork(learning_rate=0.03)        # doctest: +SKIP
    """

    _is_calling_back = False

    def __init__(
        self,
        config: Config,
        data: Data,
        evals: dict[str, Data],
        seed: int,
        known: Ensemble | None = None,
        make_splitter: MakeSplitter = local_splitter,
    ) -> None:
        started = clock()
        self._given = data, evals
        for rows in data, *evals.values():
            config.check_data(rows)
        has_nothing_to_watch = not evals and config.validation_fraction is None
        if config.early_stopping_rounds and has_nothing_to_watch and data.cv is not None:
            config = config.changed(validation_fraction="cv")  # The rounds record it, for a replay.

        # A warm start must hold out the rows that the model held out before.
        rows, held_out = training_rows(config, data, seed if known is None else known.seed)
        self._loop = prepared_loop(config, rows, evals | held_out, seed, known, make_splitter)
        self._loop.setup_seconds = clock() - started

    @property
    def _config(self) -> Config:
        """With a value for each "auto"."""
        return self._loop.config

    @property
    def _recipe(self) -> Recipe:
        return self._loop.recipe

    @property
    def n_rounds(self) -> int:
        """How many rounds are done."""
        return self._loop.n_rounds

    @property
    def metrics(self) -> dict[str, float]:
        """The last row of the history."""
        return dict(self._loop.rounds[-1].metrics) if self.n_rounds else {}

    def _current_recipe(self) -> Recipe:
        """The recipe, brought up to date. During a callback it is so already."""
        if not self._is_calling_back:
            self._loop.step(0)
        return self._recipe

    @property
    def scores(self) -> Floats:
        """The training rows' raw scores after these rounds, with any offset. Read-only."""
        stage = self._current_recipe().stage
        return by_row((stage.score if stage.rounds else stage.total).copy())

    @property
    def gradients(self) -> tuple[Floats, Floats]:
        """g and h at those scores, before any weight. Read-only."""
        with self._loop.at_work():
            g, h = self._current_recipe().gradients()
        return by_row(g.copy()), by_row(h.copy())

    @property
    def learning_rate(self) -> float:
        """The next round's learning rate. Assign to it to change it from there on."""
        return self._loop.learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        check_number("learning_rate", rate, 0, above=True)
        if "learning_rate" not in self._config.params:
            raise ValueError(f"{self._config.reader.owner} has no learning_rate")
        self._loop.rate = float(rate)

    @property
    def finished(self) -> bool:
        """Whether early stopping, or AdaBoost's own rule, has ended training."""
        return self._loop.finished

    @property
    def model(self) -> BaseEstimator:
        """A fitted model of the rounds so far. Later steps do not change it."""
        params = dict(self._config.params)
        if "n_estimators" in params:
            params["n_estimators"] = max(self.n_rounds, 1)
        # Dask calls back on one worker only, which cannot sum anything up without the others.
        is_alone_of_several = self._is_calling_back and self._loop.data.comm.size > 1
        ensemble = self._loop.ensemble.snapshot() if is_alone_of_several else self._loop.summed_up()
        return self._config.owner._holding(params, ensemble)

    def step(self, n: int = 1) -> "Run":
        """Train `n` more rounds, or until it is finished or a callback returns True."""
        check_number("n", n, 0, whole=True)
        with progress_bar(n, self._config.verbose) as bar:
            self._loop.step(n, self._after_round(bar.update))
        return self

    def _complete(self) -> Ensemble:
        """Step to `n_estimators`."""
        n_to_go = max(self._config.n_estimators - self.n_rounds, 0)
        with progress_bar(n_to_go, self._config.verbose) as bar:
            return self._loop.complete(self._after_round(bar.update))

    def _after_round(self, show_progress: Callable[[], object]) -> AfterRound:
        def after_round() -> bool:
            show_progress()
            return self._call_back()

        return after_round

    def _call_back(self) -> bool:
        """Show the newest round to the callbacks. True means that one of them asks to stop."""
        if not self._config.callbacks:
            return False
        self._is_calling_back = True
        try:
            answers = [callback(self) for callback in self._config.callbacks]
        finally:
            self._is_calling_back = False
        return any(answers)

    def undo(self, n: int = 1) -> "Run":
        """Take back the last `n` rounds."""
        check_number("n", n, 0, self.n_rounds, whole=True)
        self._loop.undo(n)
        return self

    def fork(self, **changed: object) -> "Run":
        """A second run that goes on from these rounds with some parameters changed."""
        loop = self._loop
        config = loop.config.owner._configure(loop.config.params, **changed)
        check_continuation(loop.setup.params, config.params)
        seed = draw_seed(config.random_state) if "random_state" in changed else loop.setup.seed
        other = Run(config, *self._given, seed, loop.ensemble)
        other._loop.rate = None if "learning_rate" in changed else loop.rate
        return other

    def __repr__(self) -> str:
        shown = "".join(f", {name} {value:.5g}" for name, value in self.metrics.items())
        return f"<Run of {self._config.reader.owner}: {self.n_rounds} rounds{shown}>"
