"""Cut sorted, weighted values into runs of about equal weight (XGBoost paper, section 3.3)."""

import numpy as np

from gbt.kernels.runtime.arrays import Array, u
from gbt.kernels.runtime.jit import inline, kernel, loop


@inline
def midpoint(below: float, above: float) -> float:
    """A threshold t with below <= t < above, even for neighbouring floats and infinities."""
    middle = 0.5 * below + 0.5 * above
    return middle if below <= middle < above else below


@loop
def choose_cuts(weights: Array, n_bins: int, cuts: Array) -> int:
    """Write the index of the last value of each run but the final one; return how many.

    With no more values than bins, each has its own. Otherwise a value that outweighs a fair
    share is set apart, and the others share the remaining bins evenly.
    """
    size, total, largest = len(weights), 0, 0
    for k in range(size):
        total, largest = total + weights[k], max(largest, weights[k])
    heavy, light_weight, light_bins = total / n_bins, total, n_bins
    for k in range(size if largest >= heavy else 0):
        if weights[k] >= heavy:
            light_weight, light_bins = light_weight - weights[k], light_bins - 1
    count, run, fair, k = 0, 0, light_weight / max(light_bins, 1), -1
    while k + 2 < size:
        k += 1
        # Pass over values that cannot end a run, in integers alone.
        short, few = int(0.99 * fair) - largest, size - (n_bins - count) - 1
        while largest < heavy and run + largest < short and k < min(few, size - 2):
            run, k = run + weights[u(k)], k + 1
        this, following = weights[u(k)], weights[u(k + 1)]
        run += this if this < heavy else 0
        plenty = size - k <= n_bins - count
        if plenty or max(this, following) >= heavy or run + 0.5 * following >= fair:
            if count == n_bins - 1:
                break
            cuts[count] = k
            count += 1
            light_weight, light_bins, run = light_weight - run, light_bins - (run > 0), 0
            fair = light_weight / max(light_bins, 1)
    return count


@kernel
def quantile_edges(values: Array, weights: Array, cuts: Array, edges: Array) -> int:
    """Thresholds that cut distinct `values` into at most `len(cuts)` bins; returns how many."""
    count = choose_cuts(weights, len(cuts), cuts)
    for k in range(count):
        edges[k] = midpoint(values[cuts[k]], values[cuts[k] + 1])
    return count


@kernel
def collapse(values: Array, weights: Array, absent: float, absent_weight: int) -> int:
    """Merge equal neighbours of sorted `values` in place, dropping NaN; return how many remain.

    The arrays have one spare element at the end, in which the value `absent` is given its place.
    """
    size = len(values) - 1
    while size and values[size - 1] != values[size - 1]:
        size -= 1
    if absent_weight and absent == absent:
        at = size
        while at and values[at - 1] > absent:
            values[at], weights[at] = values[at - 1], weights[at - 1]
            at -= 1
        values[at], weights[at] = absent, absent_weight
        size += 1
    count, previous, run = 0, np.nan, 0
    for k in range(size):
        value = values[k] + 0.0  # -0.0 becomes 0.0
        fresh = value != previous
        count, run, previous = count + fresh, weights[k] + (0 if fresh else run), value
        values[u(count - 1)], weights[u(count - 1)] = value, run
    return count
