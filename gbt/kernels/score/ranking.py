"""LambdaMART's gradients (Burges, 2010)."""

import math

from gbt.kernels.runtime.arrays import Array, prange
from gbt.kernels.runtime.jit import kernel, loop


@loop
def _query(
    rows: Array, score: Array, gains: Array, discounts: Array, ideal: float, top: int,
    g: Array, h: Array,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        g[rows[i]] = h[rows[i]] = 0.0
    spread, total = score[rows[0]] != score[rows[len(rows) - 1]], 0.0
    for i in range(min(top, len(rows))):
        for j in range(i + 1, len(rows)):
            if gains[rows[i]] == gains[rows[j]]:
                continue
            better, worse = (
                (rows[i], rows[j]) if gains[rows[i]] > gains[rows[j]] else (rows[j], rows[i])
            )
            margin = score[better] - score[worse]
            # What swapping the two would change in NDCG, damped for pairs already far apart.
            stake = (gains[better] - gains[worse]) * (discounts[i] - discounts[j]) / ideal
            if spread:
                stake /= 0.01 + abs(margin)
            wrong = 1 / (1 + math.exp(margin)) if margin < 709 else 0.0
            pull, curvature = stake * wrong, stake * wrong * (1 - wrong)
            g[better], g[worse] = g[better] - pull, g[worse] + pull
            h[better], h[worse] = h[better] + curvature, h[worse] + curvature
            total += 2 * pull
    if total > 0:  # a query with many pairs counts for more, but only logarithmically
        damping = math.log2(1 + total) / total
        for i in range(len(rows)):
            g[rows[i]], h[rows[i]] = g[rows[i]] * damping, h[rows[i]] * damping


@kernel
def lambdas(
    ranked: Array, starts: Array, score: Array, gains: Array, discounts: Array, ideals: Array,
    top: int, g: Array, h: Array,
) -> None:  # fmt: skip
    """`ranked` lists each query's rows, best score first. A pair needs a row in the `top`."""
    for q in prange(len(ideals)):
        _query(ranked[starts[q] : starts[q + 1]], score, gains, discounts, ideals[q], top, g, h)
