"""Tell the user when the rounds that were asked for do not do what they seem to."""

import numpy as np

from gbt.boosters.sampling import as_sample
from gbt.core.notices import warn
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem
from gbt.kernels.types import Floats


def review_quantile(grower: Grower, residuals: Floats, q: float) -> None:
    """A quantile's g is only a sign, so rows that all lie on one side of it move slowly.

    Once it is reached, the residuals are noise. If one tree can still predict them, it was not.
    """
    data = grower.data
    residuals = residuals - data.mean(residuals)
    probe = grower.grow(Problem(residuals, np.ones(data.n_rows), as_sample(data, None), 0))
    leaves = probe.nodes[probe.nodes["left"] < 0]
    # These are the residuals' sum of squares, and the part of it that the leaves' means explain.
    spread = data.mean(residuals**2) * data.total_weight
    explained = (leaves["G"] ** 2 / leaves["H"]).sum()
    if explained > 0.85 * spread > 0 and data.n_active > 10 * len(leaves):
        warn(
            f"the {q:g} quantile is not reached yet: X still explains {explained / spread:.0%} of "
            "the residuals. It converges slowly where y's range dwarfs its noise: raise "
            "learning_rate or n_estimators, or fit it to the residuals of a squared-loss model"
        )


def review_warm_start(had_rounds: int, has_rounds: int, wanted: int) -> None:
    if had_rounds and has_rounds == had_rounds:
        cause = "raise n_estimators" if wanted <= had_rounds else "training had stopped early"
        warn(
            f"warm_start added nothing to the {had_rounds} rounds that were done, so the model is "
            f"as it was: {cause}, or set warm_start=False to fit anew"
        )
