"""Correct a model by what it gets wrong on rows that it has not seen.

Boosting fits its own rows more closely than new ones. So the quantiles and scales that it learns
from them are too narrow, and its probabilities too sure. More models therefore train beside it,
round for round, each with a fold of the rows held out. Their held-out scores give two things:

    a shift and a scale for each raw score     for quantiles, "normal" and probabilities
    the size of the errors on new rows         for `predict_interval`: see `intervals`

The shift and the scale are kept with each round, and never enter the training scores.
"""

import itertools
import math

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.boosters.monitor import Monitor
from gbt.boosters.recipe import Recipe
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.data.folds import Fold, Folds, judging_folds, only_held, strata, without_held
from gbt.extras.cross_fitting import CrossFit, FoldModel
from gbt.extras.inner_fits import inner_loop
from gbt.extras.intervals import centres, fit_spread
from gbt.extras.probabilities import calibrate_probabilities, with_known_classes
from gbt.extras.tuning import tune
from gbt.growth.scratch import SharedScratch
from gbt.kernels.types import Floats
from gbt.model.ensemble import SUM, Ensemble, Round, Setup, Spread, calibrated
from gbt.objectives.base import CrossFitted, Objective
from gbt.objectives.quantile import Quantile

FOLDS = 3
# A fold's model has fewer rows than the whole one, and so larger errors. Where nothing corrects
# for that, as in an interval, the folds must be more, and most of all on a small table.
INTERVAL_FOLDS = 5
SMALL_TABLE = 5000  # rows, below which they are twice as many
FEWEST_ROWS = 20  # Fewer tell nothing of how wide an interval must be.
# A shift and a scale are fixed well enough by so many held-out rows, if so many of them are of the
# rarest class or lie beyond the outermost quantile. The share beyond 0.9 is then right to 0.002.
AMPLE_ROWS = 20_000
AMPLE_RARE_ROWS = 1000


def _is_too_narrow(recipe: Recipe) -> bool:
    return getattr(getattr(recipe, "objective", None), "_needs_calibration", False)


def is_calibrated(recipe: Recipe) -> bool:
    """Whether the parameters or the loss ask for a calibration."""
    wanted = recipe.config.calibration
    data = recipe.data
    if wanted is True:
        if data.has_queries or getattr(recipe, "shift_free", False):
            raise ValueError(
                "calibration=True has no meaning for a loss that only orders the rows, such as a "
                "ranker's or Cox's"
            )
        if data.n_active < FEWEST_ROWS:
            raise ValueError(
                f"calibration=True needs {FEWEST_ROWS} training rows, but there is too little "
                f"data: n_samples={data.n_active}"
            )
        return data.n_classes != 1
    can_be_made = not (data.has_queries or data.is_of_classes) and data.n_active >= FEWEST_ROWS
    return wanted == "auto" and _is_too_narrow(recipe) and can_be_made


def _rarest_share(recipe: Recipe, rows: Data) -> float:
    """The share of the rows in the rarest class, or beyond the outermost quantile."""
    if rows.labels is not None:
        shares = rows.means(rows.y)
    elif rows.classes is not None:
        sizes = np.bincount(rows.active(strata(rows)), minlength=rows.n_classes)
        shares = rows.comm.sum(sizes) / rows.n_active
    else:
        objective = getattr(recipe, "objective", None)
        shares = np.ravel(objective.alpha if isinstance(objective, Quantile) else 0.5)
    return float(np.minimum(shares, 1 - shares).min())


def _ample_folds(recipe: Recipe, rows: Data, folds: Folds) -> Folds:
    """The first of gbt's own folds, as many as a shift and a scale need.

    Where rows are grouped, weighted or lack targets, their number does not say how much they tell.
    """
    is_countable = rows.groups is None and rows.is_evenly_weighted and not rows.has_missing_targets
    if rows.cv is not None or not is_countable:
        return folds
    n_wanted = max(AMPLE_ROWS, AMPLE_RARE_ROWS / max(_rarest_share(recipe, rows), 1e-9))
    return folds[: math.ceil(n_wanted * len(folds) / rows.n_active)]


class CalibratedLoop(RoundLoop):
    """A round loop with fold models beside it. They catch up whenever they are asked.

    `rows` are the training rows before anything was fitted to their targets, but for crosses.
    """

    def __init__(
        self, recipe: Recipe, evals: dict[str, Data], known: Ensemble | None, rows: Data
    ) -> None:
        self.rows = rows.without_orders  # A warm start's have the means of the whole model.
        self.gives_spreads = recipe.config.calibration is True and not rows.is_of_classes
        self.corrects_scores = rows.is_of_classes or _is_too_narrow(recipe)
        recipe.scratch = SharedScratch()
        super().__init__(recipe, evals, known)
        self._check_rounds_are_of_these_rows()

        count = INTERVAL_FOLDS * (2 if rows.n_active < SMALL_TABLE else 1)
        with self.at_work():
            self.folds = judging_folds(rows, count if self.gives_spreads else FOLDS, "calibration")
            if not self.gives_spreads:
                self.folds = _ample_folds(recipe, rows.as_given, self.folds)
            # Probabilities are to be true of the rows as they were given, whatever class weights.
            judged_folds = with_known_classes(rows, self.folds)
            self.judged = only_held(rows.as_given, judged_folds)
        if self.judged.n_active < min(FEWEST_ROWS, rows.n_active // 2):
            raise ValueError(
                f"a calibration cannot be combined with a cv that holds out under {FEWEST_ROWS} "
                "rows: hold out more, or set calibration=None"
            )
        self.rows_of_folds: dict[int, Data] = {}  # They are made when they are first needed.
        self.cross_fit: CrossFit | None = None
        self.followed_setup: Setup | None = None  # the one that the folds' loops are made for
        self.n_followed = 0  # the rounds that every fold has matched

    def _check_rounds_are_of_these_rows(self) -> None:
        """The folds repeat the model's training, so they need the rows of all its rounds."""
        if self.config.booster == "bagging" and self.ensemble.link == "softmax":
            raise ValueError("a warm start cannot go on with a forest that gbt 0.2 calibrated")
        setups = {done.setup for done in self.rounds}
        if any(setup is None or setup.fingerprint != self.setup.fingerprint for setup in setups):
            raise ValueError(
                "a warm start on other rows cannot be combined with a calibration, whose folds "
                "need the rows of every round: fit anew on all the rows, or set calibration=None"
            )

    def _make_monitor(self, evals: dict[str, Data]) -> Monitor:
        return Monitor(self.recipe, evals, is_calibrated=self.corrects_scores)

    # The folds follow the model.

    def _fold_rows(self, fold: Fold) -> Data:
        """The whole model's crosses were fitted to held-out rows too, so a fold chooses its own."""
        rows = without_held(self.rows, fold)
        if not rows.schema.crosses:
            return rows
        _, crossed = tune(self.config, rows.read_as(rows.schema.crossed([])), self.ensemble.seed)
        return crossed

    def _resume_folds(self, setup: Setup) -> CrossFit:
        """Fold models that go on from their rounds, with the parameters of this setup."""
        config = self.config
        if setup is not self.setup:  # These are a warm start's earlier rounds.
            config = Config.recorded(setup, config.owner, config.params)
        earlier = self.cross_fit

        def begin(number: int, fold: Fold) -> FoldModel:
            known = None if earlier is None else earlier.loops[number].ensemble
            with forwarded(lambda message: None):  # The model itself gives any warning.
                if number not in self.rows_of_folds:
                    self.rows_of_folds[number] = self._fold_rows(fold)
                rows = self.rows_of_folds[number]
                loop = inner_loop(config, rows, setup.seed, None, known, self.recipe.make_splitter)
            return FoldModel(loop, fold)

        return CrossFit(config, self.rows, self.folds, begin, self.recipe.scratch)

    def _follow(self, rounds: list[Round]) -> CrossFit:
        """Give each fold the rounds that it lacks, with the parameters and the rates of these."""
        lacking = rounds[self.n_followed :]
        for (setup, rate), alike in itertools.groupby(lacking, lambda r: (r.setup, r.rate)):
            assert setup is not None
            if self.cross_fit is None or setup is not self.followed_setup:
                self.cross_fit = self._resume_folds(setup)
                self.followed_setup = setup
            for loop in self.cross_fit.loops:
                loop.rate = rate
            n_wanted = self.n_followed + len(list(alike))
            self.cross_fit.step_to(n_wanted, is_last=not self.corrects_scores)
            self.n_followed = n_wanted
        assert self.cross_fit is not None
        return self.cross_fit

    def _restore(self) -> None:
        """The folds forget the rounds that were undone, and any that an interrupt left over."""
        self.n_followed = min(self.n_followed, self.n_rounds)
        for loop in self.cross_fit.loops if self.cross_fit else ():
            loop.undo(max(loop.n_rounds - self.n_followed, 0))
        super()._restore()

    # What the folds tell.

    def _measure(self, new_round: Round, training_loss: float | None) -> None:
        if self.corrects_scores:
            new_round.calibration = self._calibration(self._follow([*self.rounds, new_round]))
        super()._measure(new_round, training_loss)

    def _calibration(self, cross_fit: CrossFit) -> Floats:
        """[SHIFT or SCALE, output] for the model that ends with the round that the folds are at."""
        score = cross_fit.held_out_scores(self.n_followed)
        if self.rows.is_of_classes:
            if self.ensemble.combine == SUM:
                # A fold that holds out many rows of a class trains on few, and so starts from
                # lower odds. Its scores would seem to point away from the truth.
                for model in cross_fit.models:
                    _, held = model.fold
                    score[:, held] += (self.ensemble.base - model.loop.ensemble.base)[:, None]
            last = self.rounds[-1].calibration if self.rounds else None
            return calibrate_probabilities(self.judged, self.ensemble.link, score, last)

        loops = cross_fit.loops

        def mean_in_folds(output: int) -> float:
            means = [loop.data.mean(loop.recipe.stage.score[output]) for loop in loops]
            return sum(means) / len(loops)

        share_of_rows = sum(loop.data.n_active for loop in loops) / len(loops) / self.rows.n_active
        objective: Objective = self.recipe.objective  # type: ignore[attr-defined]
        scores = CrossFitted(score, self.recipe.stage.total, mean_in_folds, share_of_rows)
        return objective._calibration(self.judged, scores)

    def summed_up(self) -> Ensemble:
        ensemble = super().summed_up()
        if self.gives_spreads and self.rounds:
            with self.at_work():
                ensemble.spreads = self._spreads(ensemble)
        return ensemble

    def _spreads(self, ensemble: Ensemble) -> list[Spread]:
        """For each target, the size of the errors of the rounds that the ensemble keeps."""
        score = self._follow(ensemble.kept).held_out_scores(ensemble.n_kept)
        score = calibrated(score, ensemble.calibration, self.rows.offset)
        predicted = centres(ensemble.link, score)
        if len(predicted) != len(self.rows.y):
            raise ValueError("calibration=True needs an objective that predicts each target once")
        targets = self.judged.by_target
        if len(targets) < len(predicted):
            raise ValueError("calibration=True needs held-out rows for every target")
        return [fit_spread(self.config, rows, predicted[k]) for k, rows in targets.items()]
