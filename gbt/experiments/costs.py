"""What a fit was given and what it took, beside time: its bins and its memory."""

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.recipe import Recipe
from gbt.core.memory import peak_bytes, result_bytes
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.estimators.run import Run
from gbt.growth.cutter import ForDrawing
from gbt.kernels.runtime.cores import count_cores
from gbt.kernels.runtime.interpreter import compiled
from gbt.model.ensemble import Ensemble

FIRST_ROUNDS = 2  # After so many, a fit has loaded its kernels and allocated its buffers.


def most_bins(recipe: Recipe) -> float:
    """The most pieces into which a node's candidates cut a numeric column; NaN if there is none.

    It is measured and not read off the split method, since a column may have fewer values.
    """
    if recipe.config.base_learner == "linear":
        return np.nan
    columns = recipe.source.fixed
    if columns is None:  # Each tree has its own, and some splitter still holds the last one's.
        growers = [*recipe.growers, recipe.grower]
        columns = next(grower.splitter.columns for grower in growers if grower.splitters)
    assert columns is not None
    features = columns.layout.features[: recipe.data.schema.n_columns]
    sizes = features["size"][features["categorical"] == 0]
    if not len(sizes) or isinstance(columns, ForDrawing):  # A random threshold may fall anywhere.
        return np.nan
    return min(int(sizes.max()), getattr(columns, "local_bins", 0) or np.inf)


def megabytes_as_read(config: Config, given: Given) -> float:
    """What a fit holds of the rows themselves. It reads an array in place, but converts a frame."""
    with compiled(), forwarded(lambda message: None):
        return result_bytes(lambda: config.reader.read(given)) / 1e6


def peak_megabytes(config: Config, train: Data, seed: int, fitted: Ensemble) -> float:
    """The most memory that a fit holds once it has read its rows. `fitted` is its model.

    Only its first rounds are run again, as the later ones add just their trees. But tuning holds
    the models of all its folds at once, so a fit with an "auto" is run whole.
    """
    with compiled(), forwarded(lambda message: None):  # The fit has given any warning.
        if config.auto:
            return peak_bytes(lambda: Run(config, train, {}, seed)._complete()) / 1e6
        # A forest has buffers for each thread, once each has had a tree to grow.
        n_threads = count_cores(config.n_jobs) if config.booster == "bagging" else 1
        n_rounds = min(max(FIRST_ROUNDS, n_threads), config.n_estimators)
        at_first = peak_bytes(lambda: Run(config, train, {}, seed).step(n_rounds))
    later_trees = [tree for done in fitted.rounds[n_rounds:] for tree in done.trees]
    arrays = [part for tree in later_trees for part in vars(tree).values()]
    return (at_first + sum(getattr(array, "nbytes", 0) for array in arrays)) / 1e6
