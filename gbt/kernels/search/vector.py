"""The criterion of vector leaves: the Newton gains of all the scores, added up.

Each side's sums are every score's G, and then every score's H, or one H if they share it. After
both sides come λ, α and the number of scores.
"""

from gbt.kernels.runtime.arrays import Array
from gbt.kernels.runtime.jit import inline

SETTINGS = 3


@inline
def _shrunk(g: float, alpha: float) -> float:
    return g - max(-alpha, min(alpha, g))


@inline
def _one_score(
    g_left: float, g_right: float, h_left: float, h_right: float, lam: float, alpha: float
) -> float:
    """Equation 7 in the form of `split_gain`, less what rounding can explain."""
    h_left, h_right = max(h_left + lam, 1e-300), max(h_right + lam, 1e-300)
    a, b = -_shrunk(g_left, alpha) * (1 / h_left), -_shrunk(g_right, alpha) * (1 / h_right)
    w = -_shrunk(g_left + g_right, alpha) * (1 / max(h_left + h_right - lam, 1e-300))
    moved = (w - a) * (g_left + 0.5 * h_left * (w + a)) + (w - b) * (
        g_right + 0.5 * h_right * (w + b)
    )
    penalty = (0.5 * lam + 1e-20 * (h_left + h_right)) * w * w
    return moved + alpha * (abs(w) - abs(a) - abs(b)) - penalty


def vector_gain(sums: Array, size: int) -> float:
    """Each score's gain takes the place of its G, so that they are worked out side by side."""
    lam, alpha, count = sums[2 * size], sums[2 * size + 1], int(sums[2 * size + 2])
    gain, h_left, h_right = 0.0, sums[count], sums[size + count]
    if size == count + 1:
        for k in range(count):
            sums[k] = _one_score(sums[k], sums[size + k], h_left, h_right, lam, alpha)
    else:
        for k in range(count):
            h_left, h_right = sums[count + k], sums[size + count + k]
            sums[k] = _one_score(sums[k], sums[size + k], h_left, h_right, lam, alpha)
    for k in range(count):
        gain += sums[k]
    return gain
