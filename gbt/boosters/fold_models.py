"""Small or partial models that train inside a fit, and that nobody will ask to explain."""

from dataclasses import dataclass, field

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.rare_categories import searched_table
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.data.folds import Folds
from gbt.data.table import take_rows
from gbt.growth.grower import MakeSplitter
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble, Round, Stage


@dataclass(eq=False)
class FoldModel:
    """A model of all the rows but some. Those weigh nothing, so it scores them as it goes."""

    data: Data
    held: Indices  # the rows that it is judged on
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

    def step(self, rate: float) -> None:
        """Train one round, unless AdaBoost's own rule has ended its training."""
        assert self.recipe is not None
        for grown in [] if self.recipe.finished else self.recipe.advance(1, rate):
            self.recipe.accept(grown)
            self.rounds.append(grown)

    @property
    def score(self) -> Floats:
        """Every row's raw scores after its rounds."""
        assert self.recipe is not None
        return self.recipe.stage.score

    def held_score_after(self, n_rounds: int) -> Floats:
        """The held rows' raw scores after only its first rounds."""
        assert self.start is not None
        offset = None if self.data.offset is None else self.data.offset[:, self.held]
        stage = Stage(self.start, take_rows(self.data.table, self.held), offset)
        return stage.extend(self.rounds[:n_rounds]).score


def fold_models(data: Data, folds: Folds) -> list[FoldModel]:
    models = []
    for train, held in folds:
        is_left_out = np.ones(data.n_rows, bool)
        is_left_out[train] = False
        models.append(FoldModel(data.without(is_left_out), held))
    return models


def only_held(data: Data, folds: Folds) -> Data:
    """The data, in which a row weighs nothing unless some fold holds it out."""
    is_left_out = np.ones(data.n_rows, bool)
    for _, held in folds:
        is_left_out[held] = False
    has_others = any(data.comm.gather(bool(data.active(is_left_out).any())))
    return data.without(is_left_out) if has_others else data


def assemble(models: list[FoldModel], held_scores: list[Floats]) -> Floats:
    """[output, row] each row's scores from the last model that held it out, or else 0."""
    score = np.zeros((len(held_scores[0]), models[0].data.n_rows))
    for model, held_score in zip(models, held_scores):
        score[:, model.held] = held_score
    return score
