"""Thresholds that a node draws at random (Geurts, Ernst and Wehenkel, 2006).

For each numeric feature, a node draws a few thresholds between its own least and greatest values.
Its rows are summed into the buckets between them, and the usual scan judges each boundary:

    values        1.0   1.5   2.0       4.0   7.0
    thresholds               ^ 1.8   ^ 3.1
    buckets       | 0       | 1     | 2         |       and one more for the missing values

The scan takes those buckets for bins, so the `cut` that it finds counts thresholds, and means
nothing once the node is searched. The winner's rows are parted by its `threshold` itself.
"""

import math
from typing import NamedTuple

import numpy as np

from gbt.kernels.data.quantiles import midpoint
from gbt.kernels.random import mix, uniform
from gbt.kernels.records import (
    TRACE,
    Feature,
    Growth,
    H,
    Rules,
    Search,
    SearchedNode,
    Table,
)
from gbt.kernels.runtime.arrays import copy, fill
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.counting import count_in_buckets
from gbt.kernels.search.feature import search_feature
from gbt.kernels.search.scan import add_buckets
from gbt.kernels.types import Floats, Ints, Records, UInt32s


class RandomScratch(NamedTuple):
    """What the draws read, and each task's scratch. A *slot* holds one feature of one node."""

    n_thresholds: int
    values: Floats  # [cell] as in `Layout`
    thresholds: Floats  # [task, slot, k] ascending
    buckets: Ints  # [task, slot, bucket, lane] the last bucket is that of the missing values
    bins: Ints  # [task, :] which of them have rows
    traced: Floats  # [feature, k] the thresholds of the node that was traced last
    # The rest is for `gbt.kernels.search.shortcuts.row_sums`.
    table: Table
    features: Ints  # [task, slot]
    scores: Floats  # [task, slot]
    column: Floats  # [task, row of the node]
    lanes: Ints  # [task, :, row of the node]
    lane_numbers: Ints  # [task, :] which lanes those are


@inline
def node_key(rules: Rules, rows: UInt32s) -> int:
    """The key of a node's draws. Its number will not do, since pruning and explaining change that.

    Two nodes of a tree share a row only if one lies below the other, and then it has fewer rows.
    """
    return mix(mix(rules.noise_key, rows[0]), len(rows))


@inline
def draw_thresholds(
    key: int, low: float, high: float, feature: Feature, values: Floats, thresholds: Floats
) -> None:
    """Fill `thresholds` with uniform draws of low <= t < high, in ascending order."""
    start = low
    end = high
    if low < high:  # Nothing is uniform up to infinity, so the column's last number stands in.
        if low == -np.inf:
            start = values[feature.first + 1]
        if high == np.inf:
            end = values[feature.first + feature.size - 2]
    for k in range(len(thresholds)):
        share = uniform(key, k)
        threshold = (1 - share) * start + share * end + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        if not low <= threshold < high:  # by rounding, or beside an infinity
            threshold = midpoint(low, high)
        place = k
        while place and thresholds[place - 1] > threshold:
            thresholds[place] = thresholds[place - 1]
            place -= 1
        thresholds[place] = threshold


@inline
def scan_drawn(
    growth: Growth, search: Search, random: RandomScratch, current: SearchedNode, f: int, slot: int
) -> None:
    """Scan the buckets between the thresholds of feature `f`."""
    task = current.task
    thresholds = random.thresholds[task, slot]
    buckets = random.buckets[task, slot]
    bins = random.bins[task]

    # Several thresholds may fall between the same two values. The lowest stands for them all.
    n_present = 0
    for b in range(len(thresholds) + 1):
        if buckets[b, H]:
            if n_present < b:
                copy(buckets[b], buckets[n_present])
            bins[n_present] = b
            n_present += 1
    present = buckets[:n_present]
    missing = buckets[len(thresholds) + 1 :]
    search.counters[task].scored += count_in_buckets(present, missing)
    search_feature(growth, search, None, search.scan_log, current, f, present, bins, missing)

    split = search.best.splits[task, current.batch_index]
    if split.feature == f and split.above >= 0:
        split.threshold = thresholds[split.cut]
    if search.rules[0].purpose == TRACE:
        copy(thresholds, random.traced[f])


@loop
def draw_on_buckets(
    key: int,
    feature: Feature,
    present: Ints,
    bins: Ints,
    missing: Ints,
    random: RandomScratch,
    task: int,
) -> None:
    """Fill the task's first slot, given a bucket for each distinct value that the node has."""
    values = random.values[feature.first :]
    thresholds = random.thresholds[task, 0]
    buckets = random.buckets[task, 0]
    low = values[bins[0]]
    high = values[bins[len(present) - 1]]
    draw_thresholds(key, low, high, feature, random.values, thresholds)

    for k in range(len(buckets)):
        fill(buckets[k], 0)
    k = 0
    for b in range(len(present)):
        while k < len(thresholds) and thresholds[k] < values[bins[b]]:
            k += 1
        add_buckets(present, b, b + 1, buckets[k])
    add_buckets(missing, 0, len(missing), buckets[len(buckets) - 1])


@inline
def settle_splits(
    splits: Records, features: Records, random: RandomScratch | None, nodes: Ints
) -> None:
    """Leave each node's split either a drawn threshold, or else a cut."""
    if random is not None:
        for j in range(len(nodes)):
            split = splits[nodes[j]]
            if split.feature >= 0 and (features[split.feature].categorical or split.above < 0):
                split.threshold = np.nan  # It was that of an earlier leader.
            if not math.isnan(split.threshold):
                split.cut = 0
                split.above = 0
