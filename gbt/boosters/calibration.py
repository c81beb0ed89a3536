"""Correct a model by what it gets wrong on rows that it has not seen.

Boosting fits its own rows more closely than new ones. So the quantiles and scales that it learns
from them are too narrow, and its probabilities too sure. More models therefore train beside it,
round for round, each with a fold of the rows held out. Their held-out scores give two things:

    a shift and a scale for each raw score     for quantiles, "normal" and probabilities
    the size of the errors on new rows         for `predict_interval`: see `intervals`

The shift and the scale are kept with each round, and never enter the training scores.
"""

from collections.abc import Callable
from typing import TypeAlias

from gbt.boosters.config import Config
from gbt.boosters.fold_models import assemble, fold_models, only_held
from gbt.boosters.intervals import centres, fit_spread
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.data.folds import cross_fitting_folds
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble, Round, Setup, Spread, calibrated
from gbt.objectives.base import CrossFitted, Objective
from gbt.objectives.probabilities import calibrate_probabilities

FOLDS = 3
# A fold's model has fewer rows than the whole one, and so larger errors. Where nothing corrects
# for that, as in an interval, the folds must be more, and most of all on a small table.
INTERVAL_FOLDS = 5
SMALL_TABLE = 5000  # rows, below which they are twice as many
FEWEST_ROWS = 20  # Fewer tell nothing of how wide an interval must be.

# Gives a fold's data crossed columns that are chosen on its training rows alone.
CrossAnew: TypeAlias = Callable[[Data], Data]


class CrossFit:
    """The folds of one run. They catch up with its rounds whenever they are asked."""

    def __init__(self, recipe: Recipe, setup: Setup, cross_anew: CrossAnew) -> None:
        self.config = recipe.config
        self.own_setup = setup
        self.data = recipe.data
        self.objective: Objective | None = getattr(recipe, "objective", None)
        self.make_splitter = recipe.make_splitter
        self.gives_spreads = self.config.calibration is True and not self.data.is_of_classes
        self.corrects_scores = self.data.is_of_classes or _is_too_narrow(recipe)

        count = INTERVAL_FOLDS * (2 if self.data.n_active < SMALL_TABLE else 1)
        is_corrected = self.corrects_scores and not self.gives_spreads
        count = FOLDS if is_corrected else count
        self.folds = cross_fitting_folds(self.data, count, "calibration")
        self.models = fold_models(self.data, self.folds)
        for model in self.models:
            model.data = cross_anew(model.data)
        # Probabilities are to be true of the rows as they were given, whatever the class weights.
        self.judged = only_held(self.data.as_given, self.folds)
        self.n_followed = 0  # the run's rounds that every fold has matched
        self.setup: Setup | None = None  # the one that the folds' recipes are made for

    def rewind(self, n_rounds: int) -> None:
        """Forget the rounds that the run has undone, and any that an interrupt left half done."""
        self.n_followed = min(self.n_followed, n_rounds)
        self.setup = None
        for model in self.models:
            del model.rounds[self.n_followed :]

    def _follow(self, rounds: list[Round]) -> None:
        for followed in rounds[self.n_followed :]:
            assert followed.setup is not None
            if followed.setup is not self.setup:
                config = self.config
                if followed.setup is not self.own_setup:  # A warm start's earlier rounds.
                    config = Config.recorded(followed.setup, config.owner, config.params)
                for model in self.models:
                    model.resume(config, followed.setup.seed, self.make_splitter)
                self.setup = followed.setup
            for model in self.models:
                model.step(followed.rate)
            self.n_followed += 1

    def calibrate(self, ensemble: Ensemble, newest: Round, training_score: Floats) -> Floats:
        """[SHIFT or SCALE, output] for the model that ends with the `newest` round."""
        self._follow([*ensemble.rounds, newest])
        models = self.models
        score = assemble(models, [model.score[:, model.held] for model in models])
        if self.data.is_of_classes:
            last = ensemble.rounds[-1].calibration if ensemble.rounds else None
            return calibrate_probabilities(self.judged, ensemble.link, score, last)

        def mean_in_folds(output: int) -> float:
            return sum(model.data.mean(model.score[output]) for model in models) / len(models)

        share_of_rows = (
            sum(model.data.n_active for model in models) / len(models) / self.data.n_active
        )
        assert self.objective is not None
        scores = CrossFitted(score, training_score, mean_in_folds, share_of_rows)
        return self.objective._calibration(self.judged, scores)

    def spreads(self, ensemble: Ensemble) -> list[Spread]:
        """For each target, the size of the errors of the rounds that the ensemble keeps."""
        self._follow(ensemble.kept)
        held_scores = [model.held_score_after(ensemble.n_kept) for model in self.models]
        score = assemble(self.models, held_scores)
        predicted = centres(
            ensemble.link, calibrated(score, ensemble.calibration, self.data.offset)
        )
        if len(predicted) != len(self.data.y):
            raise ValueError("calibration=True needs an objective that predicts each target once")
        targets = self.judged.by_target
        if len(targets) < len(predicted):
            raise ValueError("calibration=True needs held-out rows for every target")
        return [fit_spread(self.config, rows, predicted[k]) for k, rows in targets.items()]


def _is_too_narrow(recipe: Recipe) -> bool:
    return getattr(getattr(recipe, "objective", None), "_needs_calibration", False)


def cross_fit_for(recipe: Recipe, setup: Setup, cross_anew: CrossAnew) -> CrossFit | None:
    """None unless the parameters or the loss ask for a calibration."""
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
        return None if data.n_classes == 1 else CrossFit(recipe, setup, cross_anew)
    is_needed = wanted == "auto" and _is_too_narrow(recipe)
    can_be_made = not (data.has_queries or data.is_of_classes) and data.n_active >= FEWEST_ROWS
    return CrossFit(recipe, setup, cross_anew) if is_needed and can_be_made else None
