"""A shortcut for random thresholds in a dense table: sort nothing, and read it row by row.

The plain way hands every sorted column down the tree, only to learn a node's least and greatest
values. Here a node makes two passes over its rows, each for all the features that it drew. The
first finds those values, and the second adds each row to its bucket.
"""

import numpy as np

from gbt.kernels.random import mix
from gbt.kernels.records import G, Growth, H, Search, SearchedNode
from gbt.kernels.runtime.arrays import fill, signed, u
from gbt.kernels.runtime.intrinsics import add_pair, prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.random_thresholds import (
    RandomScratch,
    draw_thresholds,
    node_key,
    scan_slot,
)
from gbt.kernels.search.shortcuts.bounds import may_reach, score_to_beat
from gbt.kernels.types import Bools, Float32s, Floats, Ints, UInt32s

ROWS_AHEAD = 6  # how far ahead to prefetch a row's values
FEW_LANES = 8  # Of more lanes, most are 0 in any one row: those of the classes that it is not in.


@loop
def _find_extremes(
    table: Floats | Float32s, rows: UInt32s, features: Ints, lows: Floats, highs: Floats
) -> None:
    """The first pass. A NaN is neither less nor greater than anything, so it has no say."""
    fill(lows, np.inf)
    fill(highs, -np.inf)
    for k in range(len(rows)):
        values = table[rows[k]]
        later = table[rows[min(k + ROWS_AHEAD, len(rows) - 1)]]
        for slot in range(len(features)):
            f = features[slot]
            prefetch(later, f)
            value = np.float64(values[u(f)])
            lows[slot] = value if value < lows[slot] else lows[slot]
            highs[slot] = value if value > highs[slot] else highs[slot]


@inline
def _bucket_of(value: float, thresholds: Floats, slot: int, n_thresholds: int) -> int:
    bucket = 0
    for k in range(n_thresholds):
        bucket += signed(value > thresholds.flat[u(slot * n_thresholds + k)])
    return bucket + (n_thresholds + 1) * signed(value != value)


@inline
def _add_rows(
    table: Floats | Float32s,
    rows: UInt32s,
    stats: Ints,
    features: Ints,
    thresholds: Floats,
    buckets: Ints,
    places: Ints,
    n_thresholds: int,
    n_lanes: int,
) -> None:
    for k in range(len(rows)):
        values = table[rows[k]]
        lanes = stats[rows[k]]
        g = lanes[G]
        h = lanes[H]
        for slot in range(len(features)):
            value = np.float64(values[u(features[slot])])
            bucket = _bucket_of(value, thresholds, slot, n_thresholds)
            place = (slot * (n_thresholds + 2) + bucket) * n_lanes
            add_pair(buckets, place, g, h)
            if n_lanes > 2:
                places[slot] = place
        for lane in range(2, n_lanes, 2):
            first = lanes[lane]
            second = lanes[lane + 1]
            if n_lanes <= FEW_LANES or first | second:
                for slot in range(len(features)):
                    add_pair(buckets, places[slot] + lane, first, second)


@loop
def _sum_rows(
    table: Floats | Float32s,
    rows: UInt32s,
    stats: Ints,
    features: Ints,
    thresholds: Floats,
    buckets: Ints,
    places: Ints,
) -> None:
    """The second pass. With constants, the compiler drops the loops over thresholds and lanes."""
    n_thresholds = thresholds.shape[1]
    n_lanes = stats.shape[1]
    for k in range(buckets.size):
        buckets.flat[k] = 0
    if n_thresholds == 1 and n_lanes == 2:
        _add_rows(table, rows, stats, features, thresholds, buckets, places, 1, 2)
    elif n_thresholds == 1:
        _add_rows(table, rows, stats, features, thresholds, buckets, places, 1, n_lanes)
    else:
        _add_rows(table, rows, stats, features, thresholds, buckets, places, n_thresholds, n_lanes)


@inline
def _draw_for_features(
    search: Search, random: RandomScratch, task: int, n_slots: int, key: int
) -> int:
    """Draw each slot's thresholds. Drop the features that have no candidate, and count the rest."""
    features = random.features[task]
    n_kept = 0
    for slot in range(n_slots):
        f = features[slot]
        feature = search.features[f]
        low = random.extremes[task, 0, slot]
        high = random.extremes[task, 1, slot]
        if low < high or (low == high and feature.missing >= 0):
            thresholds = random.thresholds[task, n_kept]
            draw_thresholds(mix(key, f), low, high, feature, random.values, thresholds)
            features[n_kept] = f
            n_kept += 1
    return n_kept


@inline
def _scan_slots(
    growth: Growth, search: Search, random: RandomScratch, current: SearchedNode, n_slots: int
) -> None:
    """Setting up a scan costs far more than ruling out a feature's only candidate by `bounds`."""
    task = current.task
    rules = search.rules[0]
    total = growth.sums[current.node]
    best = search.best.splits[task, current.batch_index]
    buckets = random.buckets[task]
    is_bounded = rules.ceiling > 0 and random.thresholds.shape[2] == 1
    to_beat = score_to_beat(best.merit, total, current.weight, rules)
    for slot in range(n_slots):
        g = buckets[slot, 0, G]
        h = buckets[slot, 0, H]
        has_one_candidate = is_bounded and buckets[slot, 2, H] == 0 and h < total[H]
        if has_one_candidate and not may_reach(to_beat, g, h, h, total[G], total[H], rules):
            search.counters[task].scored += 1
        else:
            scan_slot(growth, search, random, current, random.features[task, slot], slot)
            to_beat = score_to_beat(best.merit, total, current.weight, rules)


@inline
def search_by_rows(
    growth: Growth,
    search: Search,
    stats: Ints,
    random: RandomScratch,
    current: SearchedNode,
    is_drawn: Bools,
    rows: UInt32s,
) -> bool:
    """Search this task's drawn numeric features. Returns whether any others are `left_over`."""
    task = current.task
    n_slots = 0
    are_any_left = False
    for f in range(task, len(is_drawn), len(search.counters)):
        is_left_over = is_drawn[f] and search.features[f].categorical != 0
        random.left_over[task, f] = is_left_over
        are_any_left |= is_left_over
        random.features[task, n_slots] = f
        n_slots += signed(is_drawn[f] and not is_left_over)

    single = random.table.single
    double = random.table.double
    features = random.features[task, :n_slots]
    lows = random.extremes[task, 0, :n_slots]
    highs = random.extremes[task, 1, :n_slots]
    if len(single):
        _find_extremes(single, rows, features, lows, highs)
    else:
        _find_extremes(double, rows, features, lows, highs)

    n_slots = _draw_for_features(search, random, task, n_slots, node_key(search.rules[0], rows))
    features = features[:n_slots]
    thresholds = random.thresholds[task]
    buckets = random.buckets[task, :n_slots]
    if len(single):
        _sum_rows(single, rows, stats, features, thresholds, buckets, random.places[task])
    else:
        _sum_rows(double, rows, stats, features, thresholds, buckets, random.places[task])
    _scan_slots(growth, search, random, current, n_slots)
    return are_any_left
