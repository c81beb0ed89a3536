"""A shortcut to `gather_buckets`, for Gini's gain with three or more classes.

With K classes, a bucket has K lanes and judging it takes K steps. But Gini's gain is also

    Σₖ Lₖ²/W_L + Σₖ Rₖ²/W_R - Σₖ Tₖ²/W,

where Lₖ, Rₖ and Tₖ are the weights of class k on the left, on the right and in the node. A row that
moves left changes just one term of each sum, so one pass can estimate every boundary's gain in a
time that does not depend on K.

The running sums gather rounding errors, so the estimates do not choose the split. They only find
the *hopeful* boundaries, which may be the best. As in `stride_screen`, all the entries between two
of those become one bucket, and the scan judges what remains. Weights are in integer units here.
"""

from typing import NamedTuple

from gbt.kernels.records import COUNT, ROW, STATISTICS, H, Rules, ScanContext
from gbt.kernels.runtime.arrays import fill, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.types import Floats, Int32s, Ints

STATS_AHEAD = 16  # how many entries ahead to prefetch a row's statistics
NO_SPLIT = -1.0  # below any gain


class GiniScratch(NamedTuple):
    classes: Int32s  # [row]
    upper_bounds: Floats  # [task, entry] on the gain of the boundary after it, or NO_SPLIT
    left_weights: Floats  # [task, class] Lₖ


@inline
def screen_gini(
    context: ScanContext,
    entries: Ints,
    stats: Ints,
    merit: float,
    scratch: GiniScratch,
    task: int,
    buckets: Ints,
    bins: Ints,
) -> int:
    """Fill `buckets` and `bins` with the candidates that may reach `merit` and be the best.

    Returns how many buckets that takes, which may be 0.
    """
    total = context.total
    rules = context.rules
    first_cell = context.feature.first
    classes = scratch.classes
    upper_bounds = scratch.upper_bounds[task]
    to_beat = estimate_gains(
        entries, stats, classes, total, rules, merit, scratch.left_weights[task], upper_bounds
    )
    return gather_hopeful(entries, first_cell, stats, classes, upper_bounds, to_beat, buckets, bins)


@loop
def estimate_gains(
    entries: Ints,
    stats: Ints,
    classes: Int32s,
    total: Ints,
    rules: Rules,
    merit: float,
    left_weights: Floats,
    upper_bounds: Floats,
) -> float:
    """Fill `upper_bounds`. Returns a gain that the winner must reach."""
    node_weights = total[STATISTICS:]
    left_squares = 0.0  # Σ Lₖ²
    right_squares = 0.0  # Σ Rₖ²
    for k in range(rules.n_read):
        left_weights[k] = 0.0
        right_squares += float(node_weights[k]) * node_weights[k]
    node_term = right_squares / total[H]
    # Σ Rₖ² starts large and shrinks, so it keeps the rounding errors of its large beginning.
    error = 4e-15 * (len(entries) + rules.n_read) * float(total[H]) * total[H]

    last = len(entries) - 1
    to_beat = merit / rules.h_unit
    h_left = 0
    for k in range(last):
        prefetch(stats, (entries[u(min(k + STATS_AHEAD, last))] & ROW) * len(total))
        row = u(entries[k] & ROW)
        h = float(stats[row, H])
        label = u(classes[row])
        on_left = left_weights[label]
        on_right = node_weights[label] - on_left
        left_squares += h * (2 * on_left + h)  # (L + h)² - L²
        right_squares -= h * (2 * on_right - h)  # R² - (R - h)²
        left_weights[label] = on_left + h
        h_left += stats[row, H]

        upper_bounds[k] = NO_SPLIT
        if entries[k] >> 32 == entries[u(k + 1)] >> 32:  # No threshold parts equal values.
            continue
        h_right = total[H] - h_left
        if (
            min(k + 1, last - k) >= rules.min_samples
            and min(h_left, h_right) * rules.h_unit >= rules.min_weight
        ):
            at_most = left_squares / h_left + (right_squares + error) / h_right - node_term
            at_least = at_most - 2 * error / h_right
            upper_bounds[k] = at_most
            to_beat = max(to_beat, at_least)
    upper_bounds[last] = NO_SPLIT
    return to_beat


@loop
def gather_hopeful(
    entries: Ints,
    first_cell: int,
    stats: Ints,
    classes: Int32s,
    upper_bounds: Floats,
    to_beat: float,
    buckets: Ints,
    bins: Ints,
) -> int:
    """Sum the entries into buckets that end at hopeful boundaries, and return how many there are.

    The value after a hopeful boundary gets a bucket to itself, since the threshold needs it.
    """
    n_hopeful = 0
    for k in range(len(entries)):
        n_hopeful += upper_bounds[k] >= to_beat
    if not n_hopeful:
        return 0

    n_buckets = 0
    starts_bucket = True
    follows_hopeful = False
    for k in range(len(entries)):
        if starts_bucket:
            fill(buckets[n_buckets], 0)
            n_buckets += 1
            starts_bucket = False
        row = u(entries[k] & ROW)
        cell = entries[k] >> 32
        h = stats[row, H]
        bucket = buckets[n_buckets - 1]
        bucket[H] += h
        bucket[COUNT] += 1
        bucket[u(STATISTICS + classes[row])] += h
        bins[n_buckets - 1] = cell - first_cell
        if k + 1 < len(entries) and entries[k + 1] >> 32 != cell:
            is_hopeful = upper_bounds[k] >= to_beat
            starts_bucket = is_hopeful or follows_hopeful
            follows_hopeful = is_hopeful
    return n_buckets
