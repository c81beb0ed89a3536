"""A shortcut for random thresholds in a dense table: sort nothing, and read the values themselves.

The plain way hands every sorted column down the tree, only to learn a node's least and greatest
values. Here a node copies its rows' lanes side by side, and then makes two passes for each feature
that it drew. The first copies the values, and finds those two. The second sums the lanes of the
rows that go left, which the processor does for several rows at once.
"""

import numpy as np

from gbt.kernels.records import STATISTICS, G, Growth, H, Rules, Search, SearchedNode, Split, Table
from gbt.kernels.runtime.arrays import copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import look_up, prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.feature import tie_rank
from gbt.kernels.search.random_thresholds import RandomScratch, draw_thresholds, scan_drawn
from gbt.kernels.search.shortcuts.bounds import children_score, score_to_beat
from gbt.kernels.types import Bytes, Float32s, Floats, Ints, UInt32s

SMALL_NODE = 2**13  # values
NARROW_TABLE = 64  # columns; a node of a forest reads few cache lines of a wider row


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
def prefetch_rows(table: Table, rows: UInt32s) -> None:
    """Ask for all of a small node's values at once. Its rows lie far apart, and in no cache."""
    n_features = len(table.absent)
    if len(rows) * n_features > SMALL_NODE or n_features > NARROW_TABLE:
        return
    for k in range(len(rows)):
        start = signed(rows[k]) * n_features
        if len(table.single):
            for f in range(0, n_features + 15, 16):
                prefetch(table.single, start + min(f, n_features - 1))
        else:
            for f in range(0, n_features + 7, 8):
                prefetch(table.double, start + min(f, n_features - 1))


@inline
def _mark_sides(table: Floats | Float32s, split: Split, rows: UInt32s, is_left: Bytes) -> None:
    f = u(split.feature)
    threshold = split.threshold
    missing_left = split.missing_left != 0
    for k in range(len(rows)):
        value = table[rows[k], f]
        is_left[rows[k]] = (value <= threshold) | (missing_left & (value != value))


@inline
def mark_by_values(table: Table, split: Split, rows: UInt32s, is_left: Bytes) -> None:
    """Mark the rows that a drawn threshold sends left. The search has just read their values."""
    if len(table.single):
        _mark_sides(table.single, split, rows, is_left)
    else:
        _mark_sides(table.double, split, rows, is_left)


@inline
def _purity(left: Ints, total: Ints, rules: Rules) -> float:
    """Σ (a class's weight)² / H over both children. Gini's gain is this less the parent's own."""
    on_left = 0.0
    on_right = 0.0
    for lane in range(STATISTICS, STATISTICS + rules.n_read):
        in_left_child = np.float64(left[u(lane)])
        in_right_child = np.float64(total[u(lane)] - left[u(lane)])
        on_left += in_left_child * in_left_child
        on_right += in_right_child * in_right_child
    purity: float = on_left / left[H] + on_right / (total[H] - left[H])
    return purity


@inline
def sum_feature(
    search: Search,
    random: RandomScratch,
    task: int,
    slot: int,
    f: int,
    key: int,
    rows: UInt32s,
    total: Ints,
    n_copied: int,
) -> bool:
    """Put feature `f` in a slot, after `copy_lanes`. Returns whether it has any candidate.

    Each bucket gets the sums of all those up to it. The slot's score is the children's score or
    purity of its only candidate. It is infinite if it has several, or neither bounds the gain.
    """
    feature = search.features[f]
    column = random.column[task, : len(rows)]
    if len(random.table.single):
        low, high = _copy_column(random.table.single, f, rows, column)
    else:
        low, high = _copy_column(random.table.double, f, rows, column)
    if low > high or (low == high and feature.missing < 0):
        return False
    n_thresholds = random.n_thresholds
    thresholds = random.thresholds[task, slot]
    draw_thresholds(key, low, high, feature, random.values, thresholds)

    buckets = random.buckets[task, slot]
    numbers = random.lane_numbers[task, :n_copied]
    for b in range(n_thresholds + (feature.missing >= 0)):
        if n_copied < len(total):
            fill(buckets[b], 0)
        threshold = thresholds[b] if b < n_thresholds else np.inf
        _sum_up_to(threshold, column, random.lanes[task], numbers, buckets[b])

    rules = search.rules[0]
    has_missing = feature.missing >= 0 and buckets[n_thresholds, H] < total[H]
    score = np.inf
    if n_thresholds == 1 and low < high and not has_missing:
        if rules.ceiling:
            score = children_score(buckets[0, G], buckets[0, H], total[G], total[H], rules)
        elif rules.is_gini and not rules.noise:
            score = _purity(buckets[0], total, rules)
    random.scores[task, slot] = score
    random.features[task, slot] = f
    return bool(low < high or has_missing)


@inline
def _scan_slot(
    growth: Growth, search: Search, random: RandomScratch, current: SearchedNode, slot: int
) -> None:
    """Turn what `sum_feature` left into each bucket's own sums, and scan those."""
    f = random.features[current.task, slot]
    total = growth.sums[current.node]
    buckets = random.buckets[current.task, slot]
    last = len(buckets) - 1
    if search.features[f].missing < 0:
        copy(total, buckets[last - 1])
    copy(total, buckets[last])
    for b in range(last, 0, -1):
        for lane in range(len(total)):
            buckets[u(b), lane] -= buckets[u(b - 1), lane]
    scan_drawn(growth, search, random, current, f, slot)


@inline
def _leading_slot(rules: Rules, total: Ints, features: Ints, scores: Floats) -> int:
    """The slot of the highest score. Of equal ones, it is that which would win the tie."""
    leader = 0
    for slot in range(1, len(scores)):
        leader = slot if scores[slot] > scores[leader] else leader
    top = scores[leader]
    leaders_rank = tie_rank(rules, total, features[leader])
    for slot in range(leader + 1, len(scores)):
        if scores[slot] == top:
            rank = tie_rank(rules, total, features[slot])
            leader = slot if rank < leaders_rank else leader
            leaders_rank = min(rank, leaders_rank)
    return leader


@inline
def _gain_alike(left: Ints, other: Ints, total: Ints, rules: Rules) -> bool:
    """Whether two candidates, of which these are the left sums, are sure to have the same merit."""
    is_same = (left[G] == other[G]) & (left[H] == other[H])
    is_mirrored = (left[G] == total[G] - other[G]) & (left[H] == total[H] - other[H])
    is_by_g_and_h = rules.ceiling > 0 and not rules.noise
    return bool(is_by_g_and_h and (is_same | (is_mirrored & (rules.criterion == 0))))


@inline
def scan_slots(
    growth: Growth, search: Search, random: RandomScratch, current: SearchedNode, n_slots: int
) -> None:
    """Scan the features that `sum_feature` has put in the slots, or rule them out.

    Setting up a scan costs far more than `bounds` do. So the likeliest winner goes first.
    """
    task = current.task
    rules = search.rules[0]
    total = growth.sums[current.node]
    best = search.best.splits[task, current.batch_index]
    buckets = random.buckets[task]
    features = random.features[task]
    scores = random.scores[task, :n_slots]
    leader = _leading_slot(rules, total, features, scores)
    to_beat = -np.inf
    for turn in range(n_slots):
        slot = turn - (turn <= leader) if turn else leader
        score = scores[slot]
        loses_tie = score == scores[leader] < np.inf and best.feature == features[leader]
        loses_tie = loses_tie and _gain_alike(buckets[slot, 0], buckets[leader, 0], total, rules)
        if score < to_beat or loses_tie:
            search.counters[task].scored += 1
        else:
            _scan_slot(growth, search, random, current, slot)
            if rules.ceiling:
                to_beat = score_to_beat(best.merit, total, current.weight, rules)
            elif best.feature == features[slot] and score < np.inf:
                to_beat = (1 - 1e-9) * score  # with some slack for rounding
