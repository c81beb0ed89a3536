"""Which recipe a configuration asks for."""

from gbt.boosters.adaboost import R2, SAMME
from gbt.boosters.bagging import Bagging
from gbt.boosters.config import Config
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.linear_learner import LinearBoosting
from gbt.boosters.recipe import Recipe

RECIPES: dict[str, type[Recipe]] = {
    "gradient": GradientBoosting,
    "bagging": Bagging,
    "samme": SAMME,
    "r2": R2,
}


def recipe_of(config: Config) -> type[Recipe]:
    return LinearBoosting if config.base_learner == "linear" else RECIPES[config.booster]
