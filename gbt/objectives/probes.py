"""Learn the shape of a loss by calling its `gradients` on a few made-up rows.

In this way a user's absolute, quantile or Huber loss gets the same leaves as the built-in one.
"""

import numpy as np

from gbt.data.targets import by_row
from gbt.kernels.types import Floats
from gbt.objectives.interface import Loss, derivatives

# The values of score - y at which g is probed: huge, ordinary and tiny, on each side of zero.
RESIDUALS = np.array([-1e100, -1.0, -1e-100, 1e-100, 1.0, 1e100])
MINUS_ONE, TINY, PLUS_ONE = 1, 3, 4  # positions in `RESIDUALS`


def gradients_by_residual(loss: Loss, output: int) -> Floats | None:
    """Return one score's g at the `RESIDUALS`, or None unless g depends on the residual alone."""
    if loss.link not in (None, "identity", "first", "sorted"):
        return None
    output %= loss.n_scores  # With several targets, every output has the same loss.

    def gradients_at(y: float) -> Floats:
        score = np.zeros((loss.n_scores, len(RESIDUALS)))
        score[output] = RESIDUALS + y
        g, _ = derivatives(loss, np.full(len(RESIDUALS), y), by_row(score))
        return np.atleast_2d(g.T)[output]

    try:
        with np.errstate(all="ignore"):
            g = gradients_at(0.0)
            g_elsewhere = gradients_at(4.0)
    except (ValueError, IndexError, TypeError):  # The loss needs columns as long as the data.
        return None
    ordinary = [MINUS_ONE, PLUS_ONE]
    return g if np.allclose(g[ordinary], g_elsewhere[ordinary], rtol=1e-12, atol=0) else None


def quantile_of(loss: Loss, output: int = 0) -> float | None:
    """Return the quantile of the residuals that minimises the loss, or None if there is none.

    There is one if g is a negative constant below the target and a positive one above it. The
    gradients then cancel where a share below / (below - above) of the targets is under the score.
    """
    g = gradients_by_residual(loss, output)
    if g is None:
        return None
    below = g[RESIDUALS < 0]
    above = g[RESIDUALS > 0]
    if np.ptp(below) or np.ptp(above) or not below[0] < 0 < above[0]:
        return None
    return float(below[0] / (below[0] - above[0]))


def is_like_huber(loss: Loss) -> bool:
    """Whether g is the residual itself near zero, and is symmetric and no steeper further out."""
    g = gradients_by_residual(loss, 0) if loss.n_scores == 1 else None
    if g is None:
        return False
    is_residual_near_zero = abs(g[TINY] / RESIDUALS[TINY] - 1) < 1e-9
    return is_residual_near_zero and 0 < g[PLUS_ONE] == -g[MINUS_ONE] <= 1
