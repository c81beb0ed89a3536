"""A shortcut for random thresholds in a dense table: sort nothing, and read the values themselves.

The plain way hands every sorted column down the tree, only to learn a node's least and greatest
values. Here a node copies its rows' lanes side by side, and then makes two passes for each feature
that it drew. The first copies the values, and finds those two. The second sums the lanes of the
rows that go left, which the processor does for several rows at once.
"""

import numpy as np

from gbt.kernels.records import STATISTICS, G, Growth, H, Rules, Search, SearchedNode
from gbt.kernels.runtime.arrays import copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import look_up
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.feature import tie_rank
from gbt.kernels.search.random_thresholds import RandomScratch, draw_thresholds, scan_drawn
from gbt.kernels.search.shortcuts.bounds import may_reach, score_to_beat
from gbt.kernels.types import Float32s, Floats, Ints, UInt32s


@loop
def copy_lanes(
    stats: Ints, total: Ints, rules: Rules, rows: UInt32s, lanes: Ints, numbers: Ints
) -> int:
    """Fill `lanes[j, k]` with lane `numbers[j]` of `rows[k]`, and return how many lanes that is.

    A pair of lanes is left out if it holds two classes that the node does not have.
    """
    n_copied = 0
    n_lanes = len(total)
    for lane in range(0, n_lanes, 2):
        are_classes = rules.reads_classes and STATISTICS <= lane < STATISTICS + rules.n_read
        if are_classes and total[lane] == 0 and total[lane + 1] == 0:
            continue
        first = lanes[n_copied]
        second = lanes[n_copied + 1]
        for k in range(len(rows)):
            place = signed(rows[k]) * n_lanes + lane
            first[k] = look_up(stats, place)
            second[k] = look_up(stats, place + 1)
        numbers[n_copied] = lane
        numbers[n_copied + 1] = lane + 1
        n_copied += 2
    return n_copied


@inline
def _copy_column(
    table: Floats | Float32s, f: int, rows: UInt32s, column: Floats
) -> tuple[float, float]:
    """The first pass. A NaN is neither less nor greater than anything, so it has no say."""
    low = np.inf
    high = -np.inf
    for k in range(len(rows)):
        value = np.float64(table[rows[k], u(f)])
        column[k] = value
        low = value if value < low else low
        high = value if value > high else high
    return low, high


@inline
def _sum_up_to(threshold: float, column: Floats, lanes: Ints, numbers: Ints, sums: Ints) -> None:
    """The second pass: sum the rows whose value is at most the threshold, two lanes at a time."""
    for j in range(0, len(numbers), 2):
        first = lanes[u(j)]
        second = lanes[u(j + 1)]
        first_sum = 0
        second_sum = 0
        for k in range(len(column)):
            mask = -signed(column[k] <= threshold)  # It has every bit set, or none.
            first_sum += first[k] & mask
            second_sum += second[k] & mask
        sums[u(numbers[u(j)])] = first_sum
        sums[u(numbers[u(j + 1)])] = second_sum


@inline
def _cannot_win(search: Search, current: SearchedNode, f: int, left: Ints, total: Ints) -> bool:
    """Whether a feature's only candidate loses. Setting up its scan would cost far more."""
    rules = search.rules[0]
    best = search.best.splits[current.task, current.batch_index]
    to_beat = score_to_beat(best.merit, total, current.weight, rules)
    if not may_reach(to_beat, left[G], left[H], left[H], total[G], total[H], rules):
        return True

    # In a tiny node, many features part the rows alike. Under equation 7, those tie.
    if best.feature < 0 or rules.criterion or rules.noise or rules.category_cost:
        return False
    leader = search.best.left_sums[current.task, current.batch_index]
    is_same = (left[G] == leader[G]) & (left[H] == leader[H])
    is_mirrored = (left[G] == total[G] - leader[G]) & (left[H] == total[H] - leader[H])
    return bool((is_same | is_mirrored) and tie_rank(rules, total, f) > best.tie_rank)


@inline
def search_by_rows(
    growth: Growth,
    search: Search,
    random: RandomScratch,
    current: SearchedNode,
    f: int,
    key: int,
    rows: UInt32s,
    n_copied: int,
) -> None:
    """Search the numeric feature `f`, after `copy_lanes`."""
    task = current.task
    feature = search.features[f]
    column = random.column[task, : len(rows)]
    if len(random.table.single):
        low, high = _copy_column(random.table.single, f, rows, column)
    else:
        low, high = _copy_column(random.table.double, f, rows, column)
    if low > high or (low == high and feature.missing < 0):
        return
    thresholds = random.thresholds[task, : random.n_thresholds]
    draw_thresholds(key, low, high, feature, random.values, thresholds)

    # Bucket b first gets the sums of all the buckets up to it.
    total = growth.sums[current.node]
    buckets = random.buckets[task, : random.n_thresholds + 2]
    numbers = random.lane_numbers[task, :n_copied]
    n_thresholds = len(thresholds)
    for b in range(n_thresholds + (feature.missing >= 0)):
        if n_copied < len(total):
            fill(buckets[b], 0)
        threshold = thresholds[b] if b < n_thresholds else np.inf
        _sum_up_to(threshold, column, random.lanes[task], numbers, buckets[b])

    has_missing = feature.missing >= 0 and buckets[n_thresholds, H] < total[H]
    has_one_candidate = n_thresholds == 1 and low < high and not has_missing
    if has_one_candidate and search.rules[0].ceiling:
        if _cannot_win(search, current, f, buckets[0], total):
            search.counters[task].scored += 1
            return

    for b in range(n_thresholds + has_missing, n_thresholds + 2):
        copy(total, buckets[b])
    for b in range(n_thresholds + 1, 0, -1):
        for lane in range(len(total)):
            buckets[u(b), lane] -= buckets[u(b - 1), lane]
    scan_drawn(growth, search, random, current, f)
