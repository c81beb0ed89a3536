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


def vector_gain(sums: Array, size: int) -> float:
    """Equation 7 for each score, in the form of `split_gain`, less what rounding can explain."""
    lam, alpha, count = sums[2 * size], sums[2 * size + 1], int(sums[2 * size + 2])
    gain = h_left = h_right = per_left = per_right = per_node = 0.0
    for k in range(count):
        if count + k < size:
            h_left, h_right = sums[count + k] + lam, sums[size + count + k] + lam
            per_left, per_right = 1 / max(h_left, 1e-300), 1 / max(h_right, 1e-300)
            per_node = 1 / max(h_left + h_right - lam, 1e-300)
        g_left, g_right = sums[k], sums[size + k]
        a, b = -_shrunk(g_left, alpha) * per_left, -_shrunk(g_right, alpha) * per_right
        w = -_shrunk(g_left + g_right, alpha) * per_node
        gain += (w - a) * (g_left + 0.5 * h_left * (w + a))
        gain += (w - b) * (g_right + 0.5 * h_right * (w + b))
        gain += alpha * (abs(w) - abs(a) - abs(b))
        gain -= (0.5 * lam + 1e-20 * (h_left + h_right)) * w * w
    return gain
