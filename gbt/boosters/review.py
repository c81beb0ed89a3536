"""Fits that go wrong quietly: the units swamped by λ, and a quantile that was never reached."""

import numpy as np

from gbt.boosters.sampling import as_sample
from gbt.core.notices import warn
from gbt.data.dataset import Data
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem, Settings

SMALL_UNIT = 0.02  # of an ordinary row's h, which is about 1
SWAMPED = 0.02  # the share of the root's H from which a penalty decides the fit


def review_units(data: Data, mean_h: float, settings: Settings) -> None:
    """λ and `min_child_weight` are amounts of H, which has the units of the weights and of h."""
    mean_weight, total = data.total_weight / data.n_active, data.total_weight * mean_h
    amounts = {"reg_lambda": settings.reg_lambda, "min_child_weight": settings.min_child_weight}
    large = " and ".join(
        f"{name}={own:g}" for name, own in amounts.items() if own > SWAMPED * total
    )
    if not large or not 0 < mean_weight * mean_h < SMALL_UNIT:
        return
    cause, cure = "sample_weight and class_weight are", "Scale the weights to a mean of 1"
    if mean_h < mean_weight:
        cause, cure = "the loss's h is", "Give y a unit in which its mean is near 1"
    warn(
        f"{large} will swamp this fit: {cause} so small that all the rows have an H of only "
        f"{total:.3g}. {cure}, or multiply reg_lambda and min_child_weight by "
        f"{mean_weight * mean_h:.1g}"
    )


def review_quantile(grower: Grower, residuals: np.ndarray, q: float) -> None:
    """A quantile's g is only a sign, so rows that all lie on one side of it move slowly.

    Once it is reached, the residuals are noise. If one tree can still predict them, it was not.
    """
    data = grower.data
    residuals = residuals - data.mean(residuals)
    nodes = grower.grow(Problem(residuals, np.ones(data.n_rows), as_sample(data, None), 0)).nodes
    leaves, spread = nodes[nodes["left"] < 0], data.mean(residuals**2) * data.total_weight
    explained = (leaves["G"] ** 2 / leaves["H"]).sum()
    if explained > 0.85 * spread > 0 and data.n_active > 10 * len(leaves):
        warn(
            f"the {q:g} quantile is not reached yet: X still explains {explained / spread:.0%} of "
            "the residuals. It converges slowly where y's range dwarfs its noise: raise "
            "learning_rate or n_estimators, or fit it to the residuals of a squared-loss model"
        )
