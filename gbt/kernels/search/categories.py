"""Put a node's categories in an order in which the scan can treat them as numbers."""

import numpy as np

from gbt.kernels.data.sorting import DIGITS, shell_sort, sort_from_rough
from gbt.kernels.records import STATISTICS, VALID, Categories, G, H, NodeFeature
from gbt.kernels.runtime.arrays import Array, copy, fill, signed
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.scan import add_buckets, judge

MANY = 128  # categories, from which sorting them roughly first pays


@loop
def usual_lane(site: NodeFeature, buckets: Array) -> int:
    """The lane whose ratio to H orders the categories. As a rule that is G.

    A tree of K classes takes the node's heaviest class instead, and one of vector leaves takes
    the score that its categories explain best.
    """
    rules, total, lane = site.rules, site.total, G
    for k in range(STATISTICS, STATISTICS + rules.shares * rules.n_read):
        if lane == G or total[k] > total[lane]:
            lane = k
    most = -1.0
    for k in range(STATISTICS, STATISTICS + rules.n_scores):
        spread = 0.0
        for b in range(len(buckets)):
            gap = (buckets[b, k] - buckets[b, H] * (total[k] / total[H])) * site.units[k]
            spread += gap * gap / max(buckets[b, H], 1)
        if spread > most:
            lane, most = k, spread
    return lane


@loop
def best_lane(
    site: NodeFeature,
    usual: int,
    buckets: Array,
    bins: Array,
    space: Categories,
    task: int,
    left: Array,
) -> int:
    """For a user's `Criterion`: the lane in whose order some first categories gain the most.

    Nothing says that such a criterion cares about G, so each of its statistics is tried as well.
    """
    best, most = usual, -np.inf
    for trial in range(STATISTICS - 1, site.rules.first_read + site.rules.n_read):
        lane = usual if trial < STATISTICS else trial
        size = _sort_by_lane(site, lane, buckets, bins, space, task)
        fill(left, 0)
        for i in range(size - 1):
            place = space.bins[task, i]
            add_buckets(buckets, place, place + 1, left)
            gain, verdict = judge(site, left)
            if verdict == VALID and gain > most:
                best, most = lane, gain
    return best


@inline
def _sort_by_lane(
    site: NodeFeature, lane: int, buckets: Array, bins: Array, space: Categories, task: int
) -> int:
    """List the node's buckets in `space.bins[task]` by lane / H, and return how many there are.

    Smoothing pulls a light category's ratio towards the node's. A monotone column keeps its own
    order, and an oblivious tree keeps its root's.
    """
    rules, total, ranks = site.rules, site.total, space.ranks[site.feature.first :]
    keys, places = space.keys[task], space.bins[task]
    prior, size = rules.smoothing / rules.h_unit, 0
    for b in range(len(buckets)):
        if buckets[b, H]:
            ratio = (buckets[b, lane] + prior * (total[lane] / total[H])) / (buckets[b, H] + prior)
            ratio = ranks[bins[b]] if rules.fixed_order else ratio
            keys[size], places[size] = b if site.feature.monotone else ratio, b
            size += 1
    _sort(keys[:size], places, space.spare[task])
    return size


@loop
def order_categories(
    site: NodeFeature, lane: int, buckets: Array, bins: Array, space: Categories, task: int
) -> int:
    """Sort by G/H, so that the best set is a prefix (Fisher, 1958). Returns how many there are.

    `lane` takes the place of G. The sorted buckets and their bins are left in `space`.
    """
    size = _sort_by_lane(site, lane, buckets, bins, space, task)
    ranks, places = space.ranks[site.feature.first :], space.bins[task]
    for i in range(size):
        copy(buckets[places[i]], space.buckets[task, i])
        places[i] = bins[places[i]]
        if len(ranks) and not site.rules.fixed_order:
            ranks[places[i]] = i + 1
    return size


@loop
def _sort(keys: Array, places: Array, spare: Array) -> None:
    """Many keys are first sorted by 22 bits of their range."""
    size, low, high = len(keys), keys[0] if len(keys) else 0.0, keys[0] if len(keys) else 0.0
    for k in range(size):
        low, high = min(low, keys[k]), max(high, keys[k])
    if size < MANY or not 1e-290 < high - low < 1e290:
        shell_sort(keys, places)
        return
    scale = (DIGITS * DIGITS - 2) / (high - low)
    for k in range(size):
        spare[0, k] = int((keys[k] - low) * scale) << 32 | k
    sort_from_rough(keys, places, spare, signed(DIGITS * DIGITS - 1))
