"""A shortcut for Gini's gain with many classes, where a bucket has a lane for each.

The gain is Σ L²/W_L + Σ R²/W_R - Σ T²/W, over the class weights on the left, on the right and
in the node. A row changes one term of each sum, so one pass estimates every boundary's gain.
Only those that may be the best become boundaries between buckets, for the scan to judge.
"""

from gbt.kernels.records import COUNT, ROW, STATISTICS, H
from gbt.kernels.runtime.arrays import Array, Record, fill, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import loop

AHEAD = 16


@loop
def estimate_gains(
    entries: Array, stats: Array, classes: Array, total: Array, rules: Record, merit: float,
    left: Array, ceilings: Array,
) -> tuple[float, int]:  # fmt: skip
    """Bound the gain after each entry from above, or write -1 where no split may go.

    Returns what the best must at least gain, and how many boundaries there are.
    """
    whole, last, count = total[STATISTICS:], len(entries) - 1, 0
    on_left = on_right = 0.0
    for k in range(rules.n_read):
        left[k], on_right = 0.0, on_right + float(whole[k]) * whole[k]
    node, h_left, floor = on_right / total[H], 0, merit / rules.h_unit
    error = 4e-15 * (len(entries) + rules.n_read) * float(total[H]) * total[H]
    for k in range(last):
        prefetch(stats, (entries[u(min(k + AHEAD, last))] & ROW) * len(total))
        row = u(entries[k] & ROW)
        h, label = float(stats[row, H]), u(classes[row])
        on_left += h * (2 * left[label] + h)
        on_right -= h * (2 * (whole[label] - left[label]) - h)
        left[label], h_left, ceilings[k] = left[label] + h, h_left + stats[row, H], -1.0
        if entries[k] >> 32 == entries[u(k + 1)] >> 32:
            continue
        count, h_right = count + 1, total[H] - h_left
        if (
            min(k + 1, last - k) >= rules.min_samples
            and min(h_left, h_right) * rules.h_unit >= rules.min_weight
        ):
            gain = on_left / h_left + (on_right + error) / h_right - node
            ceilings[k], floor = gain, max(floor, gain - 2 * error / h_right)
    ceilings[last] = -1.0
    return floor, count


@loop
def gather_hopeful(
    entries: Array, first: int, stats: Array, classes: Array, ceilings: Array, floor: float,
    buckets: Array, bins: Array,
) -> int:  # fmt: skip
    """Returns how many buckets. The bin after a hopeful boundary has its own, for the threshold."""
    hopeful = 0
    for k in range(len(entries)):
        hopeful += ceilings[k] >= floor
    size, is_new, follows = 0, True, False
    for k in range(len(entries) if hopeful else 0):
        if is_new:
            fill(buckets[size], 0)
            size += 1
        row, bucket, cell = u(entries[k] & ROW), buckets[size - 1], entries[k] >> 32
        bucket[H], bucket[COUNT] = bucket[H] + stats[row, H], bucket[COUNT] + 1
        bucket[u(STATISTICS + classes[row])] += stats[row, H]
        bins[size - 1], is_new = cell - first, False
        if k + 1 < len(entries) and entries[k + 1] >> 32 != cell:
            is_new, follows = follows or ceilings[k] >= floor, ceilings[k] >= floor
    return size
