"""Weighted quantiles: section 3.3 of Chen and Guestrin, "XGBoost" (2016).

Equation 3 is a squared loss in which a row has the weight h. So thresholds that cut the problem
into equal parts must cut the sum of h, and not the number of rows, into equal parts.
"""

import numpy as np

from gbt.textbook.tree import Floats, midpoints

ALMOST = 1 - 1e-9  # A sum that only rounding keeps from its goal counts as reaching it.


def rank(x: Floats, h: Floats, z: float) -> float:
    """Equation 8: r(z), the share of the weight that lies below z. Missing values have no part."""
    return h[x < z].sum() / h[~np.isnan(x)].sum()


def by_rank(x: Floats, h: Floats, eps: float) -> Floats:
    """Equation 9: thresholds about ε apart in rank, namely those nearest to ε, 2ε, 3ε, …"""
    thresholds = midpoints(x)
    if len(thresholds) == 0:
        return thresholds
    r = np.array([rank(x, h, z) for z in thresholds])
    nearest = [np.argmin(np.abs(r - wanted)) for wanted in np.arange(eps, ALMOST, eps)]
    return thresholds[sorted(set(nearest))]


def by_filling(x: Floats, h: Floats, eps: float) -> Floats:
    """The engine's rule: fill ⌈1/ε⌉ buckets from the left, each with a fair share of what is left.

    `by_rank` wastes thresholds when one value is heavy, as 0 is in a sparse column, since many of
    the wanted ranks fall on it. Here such a value gets a bucket to itself, and the light values
    share the other buckets.
    """
    n_buckets = int(np.ceil(ALMOST / eps))
    values = np.unique(x[~np.isnan(x)])
    weight = np.array([h[x == value].sum() for value in values])
    is_heavy = weight >= ALMOST * weight.sum() / n_buckets
    light_weight = np.where(is_heavy, 0, weight)
    light_buckets = n_buckets - is_heavy.sum()

    chosen: list[float] = []
    start = 0  # The first value of the bucket that is being filled.
    for k, threshold in enumerate(midpoints(x)):  # It lies between the values k and k + 1.
        filled = light_weight[start : k + 1].sum()
        fair_share = light_weight[start:].sum() / max(light_buckets, 1)
        is_full = filled + weight[k + 1] / 2 >= ALMOST * fair_share
        has_buckets_to_spare = len(values) - k <= n_buckets - len(chosen)
        if is_full or is_heavy[k] or is_heavy[k + 1] or has_buckets_to_spare:
            chosen.append(threshold)
            start = k + 1
            if filled > 0:
                light_buckets -= 1
    return np.array(chosen[: n_buckets - 1])
