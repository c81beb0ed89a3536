"""Cut sorted, weighted values into bins of about equal weight (XGBoost paper, section 3.3)."""

import numpy as np

from gbt.kernels.runtime.arrays import u
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints


@inline
def midpoint(below: float, above: float) -> float:
    """Return a threshold t with below <= t < above, even for neighbouring floats and infinities."""
    middle = 0.5 * below + 0.5 * above
    return middle if below <= middle < above else below


@loop
def choose_cuts(weights: Ints, n_bins: int, cuts: Ints) -> int:
    """Cut a list of distinct values, given by their weights, into at most `n_bins` bins.

    It writes the index of the last value of each bin but the final one, and returns how many.

        weights   1  1  1 | 9 | 1  1  1         with three bins, the cuts are 2 and 3

    If there are no more values than bins, each has its own. Otherwise a *heavy* value, which has
    1 / `n_bins` of the total weight or more, gets a bin to itself. The *light* values share the
    other bins evenly. The fair share is worked out again after each cut, so errors do not add up.
    """
    n_values = len(weights)
    total = 0
    largest = 0
    for k in range(n_values):
        total += weights[k]
        largest = max(largest, weights[k])
    heavy = total / n_bins
    light_weight = total  # of the light values that no finished bin has taken
    light_bins = n_bins  # the bins that are left for them
    if largest >= heavy:
        for k in range(n_values):
            if weights[k] >= heavy:
                light_weight -= weights[k]
                light_bins -= 1

    n_cuts = 0
    bin_weight = 0  # of the light values in the present bin
    fair_share = light_weight / max(light_bins, 1)
    k = -1
    while k + 2 < n_values:  # No cut can follow the last value.
        k += 1
        bins_left = n_bins - n_cuts

        # This loop changes no result. It only hurries, in integers alone, over the values that
        # cannot end a bin: none is heavy, the bin is far from full, and many values are left.
        far_from_full = int(0.99 * fair_share) - largest
        hurry_until = min(n_values - bins_left - 1, n_values - 2)
        while largest < heavy and bin_weight + largest < far_from_full and k < hurry_until:
            bin_weight += weights[u(k)]
            k += 1

        weight = weights[u(k)]
        next_weight = weights[u(k + 1)]
        bin_weight += weight if weight < heavy else 0
        has_a_bin_for_each = n_values - k <= bins_left
        is_beside_heavy = max(weight, next_weight) >= heavy
        is_full = bin_weight + 0.5 * next_weight >= fair_share  # One more would be further off.
        if has_a_bin_for_each or is_beside_heavy or is_full:
            if bins_left == 1:
                break
            cuts[n_cuts] = k
            n_cuts += 1
            light_weight -= bin_weight
            light_bins -= bin_weight > 0
            bin_weight = 0
            fair_share = light_weight / max(light_bins, 1)
    return n_cuts


@kernel
def quantile_edges(values: Floats, weights: Ints, cuts: Ints, thresholds: Floats) -> int:
    """Write the thresholds that cut distinct `values` into at most `len(cuts)` bins; count them."""
    n_cuts = choose_cuts(weights, len(cuts), cuts)
    for k in range(n_cuts):
        thresholds[k] = midpoint(values[cuts[k]], values[cuts[k] + 1])
    return n_cuts


@kernel
def collapse(values: Floats, weights: Ints, absent: float, absent_weight: int) -> int:
    """Merge equal neighbours of sorted `values` in place, and return how many values remain.

    Their weights are added, and NaN is dropped. Both arrays have one spare element at the end, so
    that the value `absent` can be put in. With an absent 0 of weight 5:

        values    -1  2  2  NaN  _      become     -1  0  2
        weights    1  1  3    1  _                  1  5  4
    """
    size = len(values) - 1
    while size and values[size - 1] != values[size - 1]:
        size -= 1
    if absent_weight and absent == absent:
        position = size
        while position and values[position - 1] > absent:
            values[position] = values[position - 1]
            weights[position] = weights[position - 1]
            position -= 1
        values[position] = absent
        weights[position] = absent_weight
        size += 1

    # Every step writes, to a new place or over the last one. That is quicker than a branch.
    n_distinct = 0
    previous = np.nan
    value_weight = 0
    for k in range(size):
        value = values[k] + 0.0  # Adding 0 turns -0 into 0.
        is_new = value != previous
        n_distinct += is_new
        value_weight = weights[k] + (0 if is_new else value_weight)
        values[u(n_distinct - 1)] = value
        weights[u(n_distinct - 1)] = value_weight
        previous = value
    return n_distinct
