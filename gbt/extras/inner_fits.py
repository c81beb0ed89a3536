"""Begin a model whose parameters are all settled, as those that train inside a fit are."""

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.boosters.recipe import Recipe
from gbt.boosters.recipes import recipe_of
from gbt.data.checked import Data
from gbt.extras.category_means import with_category_means
from gbt.extras.rehearsal import expect_fit
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.model.ensemble import Ensemble

# What an inner model leaves to the fit that it serves.
LEFT_TO_THE_FIT = {
    "verbose": False,
    "callbacks": None,
    "early_stopping_rounds": None,
    "validation_fraction": None,
    "oob_score": False,
    "calibration": None,
}


def prepared_recipe(
    config: Config, rows: Data, seed: int, make_splitter: MakeSplitter = local_splitter
) -> Recipe:
    """The recipe for these rows, which have their class weights and any crosses already."""
    expect_fit(config, rows)
    with config.threads(rows).at_work():
        return recipe_of(config)(config, with_category_means(config, rows), seed, make_splitter)


def read_like(recipe: Recipe, evals: dict[str, Data]) -> dict[str, Data]:
    """Other rows, with the derived columns that the recipe's table has."""
    return {name: rows.read_as(recipe.data.schema) for name, rows in evals.items()}


def inner_loop(
    config: Config,
    rows: Data,
    seed: int,
    held: Data | None = None,
    known: Ensemble | None = None,
    make_splitter: MakeSplitter = local_splitter,
) -> RoundLoop:
    """A model that nobody will ask to explain. It is measured only if there are `held` rows."""
    if known is not None:  # Its trees need the columns that they have.
        rows = rows.read_as(known.schema)
    recipe = prepared_recipe(config.changed(**LEFT_TO_THE_FIT), rows, seed, make_splitter)
    recipe.fitter.weighs_nodes = False
    return RoundLoop(recipe, None if held is None else read_like(recipe, {"valid": held}), known)
