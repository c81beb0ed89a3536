"""Rank each query's rows, and find their DCG and LambdaMART's gradients (Burges, 2010).

Each pair of a query's rows that differ in relevance adds to the g and h of both. With the score
margin m of the better row over the worse one, ρ = 1 / (1 + eᵐ) is the model's probability that the
pair is the wrong way round. |ΔNDCG| is what swapping the two rows would change. Then

    λ = |ΔNDCG| ρ    is taken from the better row's g, and added to the worse row's,
    λ (1 - ρ)        is added to the h of both.

Two dampings follow LightGBM: one for pairs that are far apart, and one for queries of many pairs.
"""

import math
from typing import NamedTuple

from gbt.kernels.runtime.arrays import kept, prange, signed, u
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.score.elementary import exp
from gbt.kernels.types import Floats, Ints


class Ranking(NamedTuple):
    """The rows, query by query, with the best of each first. `gbt.objectives.queries` draws it."""

    starts: Ints  # [query + 1]
    rows: Ints  # [place]
    scores: Floats  # [place]
    gains: Floats  # [place]


@loop
def _sort_query(rows: Ints, scores: Floats) -> None:
    """Shell's sort, by descending score and then by row. It is quick on rows nearly in order."""
    gap = 1
    while 20 * gap < len(rows):
        gap = 3 * gap + 1
    while gap:
        for unsorted in range(gap, len(rows)):
            row = rows[u(unsorted)]
            score = scores[u(unsorted)]
            place = unsorted
            while place >= gap:
                other = u(place - gap)
                if not (scores[other] < score or (scores[other] == score and rows[other] > row)):
                    break
                rows[u(place)] = rows[other]
                scores[u(place)] = scores[other]
                place -= gap
            rows[u(place)] = row
            scores[u(place)] = score
        gap //= 3


@kernel
def rank_queries(score: Floats, gains: Floats, ranking: Ranking) -> None:
    """Put each query's rows in the order of `score[row]`, whatever order they were in."""
    for query in prange(len(ranking.starts) - 1):
        start = ranking.starts[query]
        stop = ranking.starts[signed(query) + 1]
        for place in range(start, stop):
            ranking.scores[place] = score[ranking.rows[place]]
        _sort_query(ranking.rows[start:stop], ranking.scores[start:stop])
        for place in range(start, stop):
            ranking.gains[place] = gains[ranking.rows[place]]


@kernel
def discounted_gains(ranking: Ranking, discounts: Floats, dcg: Floats) -> None:
    """Fill each query's DCG, over as many positions as there are `discounts`.

    Rows of equal score share their gains, so their order does not matter.
    """
    for query in range(len(dcg)):
        start = ranking.starts[query]
        stop = ranking.starts[query + 1]
        last_counted = min(stop, start + len(discounts))
        total = 0.0
        place = start
        while place < last_counted:
            first_tied = place
            tied_gain = 0.0
            tied_discount = 0.0
            while place == first_tied or (
                place < stop and ranking.scores[place] == ranking.scores[first_tied]
            ):
                tied_gain += ranking.gains[place]
                if place < last_counted:
                    tied_discount += discounts[place - start]
                place += 1
            total += tied_gain / (place - first_tied) * tied_discount
        dcg[query] = total


@loop
def _pairs_of_first(
    scores: Floats, gains: Floats, discounts: Floats, damps: bool, lambdas: Floats, hs: Floats
) -> None:
    """Fill λ and λ (1 - ρ) for the pair of the first row with each row, but for the ideal DCG.

    λ is negative where the other row is the better one, and 0 where they are as relevant. So there
    is no branch, and the compiler can handle several pairs at once.
    """
    first_score = scores[0]
    first_gain = gains[0]
    first_discount = discounts[0]
    for j in range(len(scores)):
        lead = first_score - scores[j]  # It is never negative.
        odds_of_other = exp(-lead)
        chance_of_first = 1 / (1 + odds_of_other)
        chance_of_other = odds_of_other * chance_of_first
        delta_dcg = (first_gain - gains[j]) * (first_discount - discounts[j])
        delta_dcg /= 0.01 + lead if damps else 1.0
        rho = kept(chance_of_other, delta_dcg > 0) + kept(chance_of_first, delta_dcg < 0)
        lambdas[j] = delta_dcg * rho
        hs[j] = abs(delta_dcg) * chance_of_first * chance_of_other


@loop
def _add_pairs(
    scores: Floats, gains: Floats, discounts: Floats, truncation: int, work: Floats, start: int
) -> float:
    """Sum one query's g and h, by place, in `work[0]` and `work[1]`. Return the sum of |λ|."""
    size = len(scores)
    g = work[0, start : start + size]
    h = work[1, start : start + size]
    pair_lambdas = work[2, start : start + size]
    pair_hs = work[3, start : start + size]
    for i in range(size):
        g[i] = 0.0
        h[i] = 0.0
    scores_differ = scores[0] != scores[size - 1]
    total = 0.0
    for i in range(min(truncation, size - 1)):
        _pairs_of_first(scores[i:], gains[i:], discounts[i:], scores_differ, pair_lambdas, pair_hs)
        own_g = 0.0
        own_h = 0.0
        for j in range(1, size - i):
            pair_lambda = pair_lambdas[u(j)]
            pair_h = pair_hs[u(j)]
            own_g -= pair_lambda
            own_h += pair_h
            g[u(i + j)] += pair_lambda
            h[u(i + j)] += pair_h
            total += abs(pair_lambda)
        g[i] += own_g
        h[i] += own_h
    return total


@kernel
def lambdas(
    ranking: Ranking,
    discounts: Floats,
    ideal_dcg: Floats,
    truncation: int,
    work: Floats,
    g: Floats,
    h: Floats,
) -> None:
    """Fill g and h for all queries. `work` has four floats for each place of the ranking.

    A pair counts only if one of its rows is among the query's first `truncation`, so a long query
    does not cost its length squared. Queries share no row, so threads can take one each.
    """
    for query in prange(len(ideal_dcg)):
        start = ranking.starts[query]
        stop = ranking.starts[signed(query) + 1]
        scores = ranking.scores[start:stop]
        total = _add_pairs(scores, ranking.gains[start:stop], discounts, truncation, work, start)
        factor = 0.0
        if total > 0:  # A query with many pairs counts for more, but only logarithmically.
            total_lambda = 2 * total / ideal_dcg[query]
            factor = math.log2(1 + total_lambda) / total_lambda / ideal_dcg[query]
        for place in range(start, stop):
            g[ranking.rows[place]] = factor * work[0, place]
            h[ranking.rows[place]] = factor * work[1, place]
