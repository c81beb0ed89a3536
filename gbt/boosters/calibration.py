"""Correct a model's raw scores by what it gets wrong on rows that it has not seen.

Boosting fits its own rows more closely than new ones, so the quantiles and scales that it learns
from them are too narrow. Three more models therefore train beside it, round for round, each with
a third of the rows held out. The objective turns their held-out scores into a shift and a scale
for each raw score. Those are kept with the round, and never enter the training scores.
"""

from dataclasses import dataclass, field

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.rare_categories import searched_table
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.growth.grower import MakeSplitter
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble, Round, Setup
from gbt.objectives.base import CrossFitted, Objective

FOLDS = 3
FEWEST_ROWS = 20  # Fewer tell nothing of how wide an interval must be.


@dataclass(eq=False)
class Fold:
    """A model of all the rows but some. Those weigh nothing, so it scores them as it goes."""

    data: Data
    held: Indices  # the rows that it does not train on
    rounds: list[Round] = field(default_factory=list)
    start: Ensemble | None = None  # a model of no rounds, which holds the first score
    recipe: Recipe | None = None

    def resume(self, config: Config, seed: int, make_splitter: MakeSplitter) -> None:
        """Go on from its rounds with these parameters."""
        with forwarded(lambda message: None):  # The model itself gives any warning.
            table = searched_table(config, self.data)
            self.recipe = recipe_of(config)(config, table, seed, make_splitter)
            self.recipe.fitter.weighs_nodes = False
            self.start = self.start or self.recipe.begin()
        self.recipe.restore(self.start, self.rounds)

    def step(self, rate: float) -> Floats:
        """Train one round, and return the held rows' scores."""
        assert self.recipe is not None
        (grown,) = self.recipe.advance(1, rate)
        self.recipe.accept(grown)
        self.rounds.append(grown)
        return self.recipe.stage.total[:, self.held]

    def training_mean(self, output: int) -> float:
        assert self.recipe is not None
        return self.data.mean(self.recipe.stage.total[output])


class CrossFit:
    """The folds of one run. They catch up with its rounds whenever they are asked."""

    def __init__(
        self, config: Config, data: Data, objective: Objective, make_splitter: MakeSplitter
    ) -> None:
        self.config = config
        self.data = data
        self.objective = objective
        self.make_splitter = make_splitter
        fold_of_row = data.deal(FOLDS, "calibration")
        self.folds = [
            Fold(data.without(fold_of_row == k), np.flatnonzero(fold_of_row == k))
            for k in range(FOLDS)
        ]
        self.n_followed = 0  # the run's rounds that every fold has matched
        self.setup: Setup | None = None  # the one that the folds' recipes are made for

    def rewind(self, n_rounds: int) -> None:
        """Forget the rounds that the run has undone, and any that an interrupt left half done."""
        self.n_followed = min(self.n_followed, n_rounds)
        self.setup = None
        for fold in self.folds:
            del fold.rounds[self.n_followed :]

    def calibrate(self, earlier: list[Round], newest: Round, training_score: Floats) -> Floats:
        """[shift or scale, score] for the model that ends with the `newest` round."""
        for followed in [*earlier[self.n_followed :], newest]:
            assert followed.setup is not None
            if followed.setup is not self.setup:
                config = Config.recorded(followed.setup, self.config.owner, self.config.params)
                for fold in self.folds:
                    fold.resume(config, followed.setup.seed, self.make_splitter)
                self.setup = followed.setup
            held_scores = [fold.step(followed.rate) for fold in self.folds]
            self.n_followed += 1
        score = np.empty((len(held_scores[0]), self.data.n_rows))
        for fold, held_score in zip(self.folds, held_scores):
            score[:, fold.held] = held_score

        def mean_in_folds(output: int) -> float:
            return sum(fold.training_mean(output) for fold in self.folds) / FOLDS

        scores = CrossFitted(score, training_score, mean_in_folds, 1 - 1 / FOLDS)
        return self.objective._calibration(self.data, scores)


def cross_fit_for(recipe: Recipe) -> CrossFit | None:
    """None unless the parameters and the loss ask for a calibration."""
    config = recipe.config
    data = recipe.data
    objective: Objective | None = getattr(recipe, "objective", None)
    if config.calibration is None or objective is None or not objective._needs_calibration:
        return None
    if data.has_queries or data.n_classes or data.n_active < FEWEST_ROWS:
        return None
    return CrossFit(config, data, objective, recipe.make_splitter)
