"""Vector leaves, which hold a weight for each score. A split's gain is the sum of the scores'.

This is the one second form of equations 5 and 7. The scan calls the gain as it calls any
criterion, with an array of numbers and no `Rules` or `Node`, and this form lets the processor work
on several scores at once. `gbt.growth.edits` checks that it agrees with `gain.py`.

    sums    | left: G₀ G₁ ... H₀ H₁ ... | right: the same | λ | α | number of scores |
            |<--------- size ---------->|

If all the scores have the same hessians, each side has just one H.
"""

import numpy as np

from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Floats

N_SETTINGS = 3  # the numbers that follow the two sides
TINY = 1e-300  # A score's H can be 0, and so can λ. This keeps their sum from dividing by 0.


def vector_values(g: Floats, h: Floats, reg_lambda: float, reg_alpha: float, rate: float) -> Floats:
    """Equation 5 for each node and score, times the learning rate. This is plain NumPy."""
    minus_shrunk_g = g.clip(-reg_alpha, reg_alpha) - g
    return rate * minus_shrunk_g / np.maximum(h + reg_lambda, TINY)


@inline
def _weight(g: float, h_plus_lambda: float, reg_alpha: float) -> float:
    """Equation 5."""
    shrunk_g = g - max(-reg_alpha, min(reg_alpha, g))
    return -shrunk_g * (1 / h_plus_lambda)


@inline
def gain_of_one_score(
    g_left: float,
    h_left: float,
    g_right: float,
    h_right: float,
    reg_lambda: float,
    reg_alpha: float,
) -> float:
    """Equation 7, arranged as in `split_gain`, less what rounding alone could give."""
    curvature_left = max(h_left + reg_lambda, TINY)
    curvature_right = max(h_right + reg_lambda, TINY)
    curvature = max(curvature_left + curvature_right - reg_lambda, TINY)
    w_left = _weight(g_left, curvature_left, reg_alpha)
    w_right = _weight(g_right, curvature_right, reg_alpha)
    w_parent = _weight(g_left + g_right, curvature, reg_alpha)

    left = (w_parent - w_left) * (g_left + 0.5 * curvature_left * (w_parent + w_left))
    right = (w_parent - w_right) * (g_right + 0.5 * curvature_right * (w_parent + w_right))
    l1_drop = reg_alpha * (abs(w_parent) - abs(w_left) - abs(w_right))
    rounding = 1e-20 * (curvature_left + curvature_right)
    penalty = (0.5 * reg_lambda + rounding) * w_parent * w_parent
    return left + right + l1_drop - penalty


def vector_gain(sums: Floats, size: int) -> float:
    """The criterion of vector leaves.

    Each score's gain first overwrites its G_L, and the gains are added afterwards. A running total
    would force the processor to take the scores one at a time.
    """
    reg_lambda = sums[2 * size]
    reg_alpha = sums[2 * size + 1]
    n_scores = int(sums[2 * size + 2])
    if size == n_scores + 1:  # The scores share one H.
        h_left = sums[n_scores]
        h_right = sums[size + n_scores]
        for k in range(n_scores):
            g_right = sums[size + k]
            sums[k] = gain_of_one_score(sums[k], h_left, g_right, h_right, reg_lambda, reg_alpha)
    else:
        for k in range(n_scores):
            h_left = sums[n_scores + k]
            h_right = sums[size + n_scores + k]
            g_right = sums[size + k]
            sums[k] = gain_of_one_score(sums[k], h_left, g_right, h_right, reg_lambda, reg_alpha)
    gain = 0.0
    for k in range(n_scores):
        gain += sums[k]
    return gain
