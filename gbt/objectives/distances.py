"""Tell a tree how far its rows are from their targets, where the gradient does not.

The gradient of a quantile's loss is the same for a row that is a hair too high and for one that is
far too high. So a node whose rows are all too high has no split that gains. Its one leaf then moves
by the residual of its nearest rows, and on a steep target the fit crawls. Huber's loss is the same
beyond δ. The cure changes only the g that splits are searched on: leaves still minimise the loss.
"""

import math
from typing import NamedTuple

import numpy as np

from gbt.core.sums import Quantiser
from gbt.data.checked import Data
from gbt.kernels.score.distances import add_distances
from gbt.kernels.types import Floats
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.outliers import capped_mean
from gbt.objectives.probes import gradients_by_residual

STRENGTH = 0.75  # The most that distance adds to a g, in standard deviations of g.
FINITE = 1e50  # A g that stays below this at a residual of 1e100 has levelled off.


class Slopes(NamedTuple):
    """The g of rows whose scores lie far from their targets."""

    below: float
    above: float
    quantiser: Quantiser  # for the mean distance, whose scale seldom changes between rounds


def far_slopes(evaluation: Evaluation) -> dict[int, Slopes]:
    """Return the slopes of each output whose g levels off on both sides."""
    found = {}
    for output in range(0 if evaluation.data.is_of_classes else evaluation.n_outputs):
        g = gradients_by_residual(evaluation.objective, output)
        if g is not None and -FINITE < g[0] < 0 < g[-1] < FINITE:
            found[output] = Slopes(float(g[0]), float(g[-1]), Quantiser(evaluation.data.comm))
    return found


def with_distances(data: Data, g: Floats, score: Floats, slopes: dict[int, Slopes]) -> Floats:
    """Return a copy of g[output, row], which grows a little with distance where it was level."""
    g = g.copy()
    for output, (below, above, quantiser) in slopes.items():
        rows = data.of_output(output)
        excess = score[output] - rows.y[output % len(rows.y)]
        usual = capped_mean(rows, np.abs(excess), quantiser) or 1.0
        spread = math.sqrt(-below) * math.sqrt(above)  # the standard deviation of a quantile's g
        add_distances.unchecked(g[output], excess, below, above, STRENGTH * spread, usual)
    return g
