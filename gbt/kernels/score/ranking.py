"""LambdaMART's gradients (Burges, 2010).

Each pair of a query's rows that differ in relevance adds to the g and h of both. With the score
margin m of the better row over the worse one, ρ = 1 / (1 + eᵐ) is the model's probability that the
pair is the wrong way round. |ΔNDCG| is what swapping the two rows would change. Then

    λ = |ΔNDCG| ρ    is taken from the better row's g, and added to the worse row's,
    λ (1 - ρ)        is added to the h of both.

Two dampings follow LightGBM: one for pairs that are far apart, and one for queries of many pairs.
"""

import math

from gbt.kernels.runtime.arrays import prange
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Ints

LARGEST_MARGIN = 709  # The exp of a larger one would overflow.


@loop
def _add_pairs(
    rows: Ints,
    score: Floats,
    gains: Floats,
    discounts: Floats,
    ideal_dcg: float,
    truncation: int,
    g: Floats,
    h: Floats,
) -> None:
    """Fill g and h for the `rows` of one query, which are listed with the best score first."""
    for i in range(len(rows)):
        g[rows[i]] = 0.0
        h[rows[i]] = 0.0
    scores_differ = score[rows[0]] != score[rows[len(rows) - 1]]
    total_lambda = 0.0
    for i in range(min(truncation, len(rows))):
        for j in range(i + 1, len(rows)):
            better = rows[i]
            worse = rows[j]
            if gains[better] == gains[worse]:
                continue
            if gains[better] < gains[worse]:
                better, worse = worse, better
            margin = score[better] - score[worse]
            delta_ndcg = (gains[better] - gains[worse]) * (discounts[i] - discounts[j]) / ideal_dcg
            if scores_differ:
                delta_ndcg /= 0.01 + abs(margin)
            rho = 1 / (1 + math.exp(margin)) if margin < LARGEST_MARGIN else 0.0
            pair_lambda = delta_ndcg * rho
            pair_h = pair_lambda * (1 - rho)
            g[better] -= pair_lambda
            g[worse] += pair_lambda
            h[better] += pair_h
            h[worse] += pair_h
            total_lambda += 2 * pair_lambda
    if total_lambda > 0:  # A query with many pairs counts for more, but only logarithmically.
        damping = math.log2(1 + total_lambda) / total_lambda
        for i in range(len(rows)):
            g[rows[i]] *= damping
            h[rows[i]] *= damping


@kernel
def lambdas(
    ranking: Ints,
    starts: Ints,
    score: Floats,
    gains: Floats,
    discounts: Floats,
    ideal_dcg: Floats,
    truncation: int,
    g: Floats,
    h: Floats,
) -> None:
    """Fill g and h for all queries. `gbt.objectives.queries` draws `ranking` and `starts`.

    A pair counts only if one of its rows is among the query's first `truncation`, so a long query
    does not cost its length squared. Queries share no row, so threads can take one each.
    """
    for query in prange(len(ideal_dcg)):
        rows = ranking[starts[query] : starts[query + 1]]
        _add_pairs(rows, score, gains, discounts, ideal_dcg[query], truncation, g, h)
