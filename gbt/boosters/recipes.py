"""Which recipe a configuration asks for."""

from gbt.boosters.adaboost import R2, SAMME
from gbt.boosters.bagging import Bagging
from gbt.boosters.config import Config
from gbt.boosters.gradient import GradientBoosting, LinearBoosting
from gbt.boosters.recipe import Recipe


def recipe_of(config: Config) -> type[Recipe]:
    gradient = GradientBoosting if config.base_learner == "tree" else LinearBoosting
    recipes = {"gradient": gradient, "bagging": Bagging, "samme": SAMME, "r2": R2}
    return recipes[config.booster]
