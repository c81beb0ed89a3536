"""Part a model's squared error into bias² and variance (Geman, Bienenstock and Doursat, 1992).

The model is fitted to several bootstrap resamples of a split's training rows. With f for their
predictions of one held-out row:

    mean (f - y)²  =  (E f - y)²  +  Var f

Real data does not tell y's noise from the bias, so the first term holds both. The noise is the
same for every model, and cancels in a difference. For classes, f and y are probabilities, and the
sum is the Brier score.
"""

from dataclasses import replace

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.sampling import bootstrap
from gbt.core import keys
from gbt.data.checked import Data
from gbt.estimators.run import Run
from gbt.objectives.links import LINKS
from gbt.objectives.metrics import true_probabilities

RESAMPLES = 10
NOT_MEANS = "Cox", "Quantile", "cox", "quantile"


def check_meaning(config: Config) -> None:
    """The parts are those of a squared error, so the model must predict y itself."""
    objective = config.objective
    name = objective if isinstance(objective, str) else type(objective).__name__
    if config.reader.task == "ranks" or name in NOT_MEANS:
        raise ValueError(f"bias_variance has no meaning for objective={objective!r}")


def bias_and_variance(
    config: Config, train: Data, held: Data, seed: int, n_resamples: int
) -> dict[str, float]:
    y = true_probabilities(held, held.n_classes) if held.n_classes else held.y
    errors = np.zeros(y.shape)  # Σ (f - y)
    squares = np.zeros(y.shape)  # Σ (f - y)²
    for index in range(n_resamples):
        # As weights, the copies of a row stay together in any folds that the fit itself makes.
        counts = bootstrap(train, train.n_active, keys.key(seed, index, "resample"))
        weights = counts * train.weights if len(train.weights) else counts
        ensemble = Run(config, replace(train, weights=weights), {}, seed + index)._complete()
        rows = held.read_as(ensemble.schema)
        error = LINKS[ensemble.link](ensemble.raw(rows.table, rows.offset)) - y
        errors += error
        squares += error**2

    def mean(by_output: np.ndarray) -> float:
        return held.mean(np.nansum(by_output, axis=0)) / (2 if held.n_classes else len(y))

    # The variance is the unbiased one, so that neither part depends on the number of resamples.
    variance = mean((squares - errors**2 / n_resamples).clip(0)) / (n_resamples - 1)
    return {"bias2": mean(squares) / n_resamples - variance, "variance": variance}
