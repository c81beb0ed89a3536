"""Put a node's categories in an order in which the scan can treat them as numbers.

K categories can be parted in 2ᴷ⁻¹ - 1 ways. But if they are sorted by G/H, the best way puts some
first ones on the left (Fisher, 1958), so K - 1 candidates are enough. With many classes or scores
no one order is sure to hold the best split, and another lane takes the place of G as a good guess.
"""

import numpy as np

from gbt.kernels.data.sorting import shell_sort
from gbt.kernels.records import STATISTICS, VALID, Categories, G, H, ScanContext
from gbt.kernels.runtime.arrays import copy, fill
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.scan import add_buckets, judge
from gbt.kernels.search.shortcuts.rough_sort import sort_roughly_first, suits_rough_sort
from gbt.kernels.types import Ints


@loop
def usual_lane(context: ScanContext, buckets: Ints) -> int:
    """The lane whose ratio to H orders the categories. As a rule that is G.

    A tree of classes takes the node's heaviest class instead. A tree of vector leaves takes the
    score whose mean differs most between the categories.
    """
    rules = context.rules
    total = context.total
    chosen = G
    if rules.reads_classes:
        for lane in range(STATISTICS, STATISTICS + rules.n_read):
            if chosen == G or total[lane] > total[chosen]:
                chosen = lane
    largest_spread = -1.0
    for lane in range(STATISTICS, STATISTICS + rules.n_scores):
        spread = 0.0
        for b in range(len(buckets)):
            expected = buckets[b, H] * (total[lane] / total[H])
            excess = (buckets[b, lane] - expected) * context.units[lane]
            spread += excess * excess / max(buckets[b, H], 1)
        if spread > largest_spread:
            chosen = lane
            largest_spread = spread
    return chosen


@loop
def best_lane(
    context: ScanContext,
    usual: int,
    buckets: Ints,
    bins: Ints,
    categories: Categories,
    task: int,
    left: Ints,
) -> int:
    """For a user's `Criterion`: the lane whose order holds the split of the largest gain.

    Nothing says that such a criterion cares about G, so each of its statistics is tried after the
    `usual` lane. `left` is scratch.
    """
    chosen = usual
    largest_gain = -np.inf
    for trial in range(STATISTICS - 1, context.rules.first_read + context.rules.n_read):
        lane = usual if trial < STATISTICS else trial
        n_present = _sort_by_lane(context, lane, buckets, bins, categories, task)
        fill(left, 0)
        for position in range(n_present - 1):
            b = categories.bins[task, position]
            add_buckets(buckets, b, b + 1, left)
            gain, verdict = judge(context, left)
            if verdict == VALID and gain > largest_gain:
                chosen = lane
                largest_gain = gain
    return chosen


@loop
def order_categories(
    context: ScanContext, lane: int, buckets: Ints, bins: Ints, categories: Categories, task: int
) -> int:
    """Sort the node's categories by `lane` / H, and return how many it has.

    The sorted buckets are left in `categories.buckets[task]`, and their bins in
    `categories.bins[task]`. The root of an oblivious tree also notes each category's rank.
    """
    n_present = _sort_by_lane(context, lane, buckets, bins, categories, task)
    ranks = categories.ranks[context.feature.first :]
    order = categories.bins[task]
    for position in range(n_present):
        b = order[position]
        copy(buckets[b], categories.buckets[task, position])
        order[position] = bins[b]
        if len(ranks) and not context.rules.keeps_order:
            ranks[bins[b]] = position + 1
    return n_present


@inline
def _sort_by_lane(
    context: ScanContext, lane: int, buckets: Ints, bins: Ints, categories: Categories, task: int
) -> int:
    """List the indices of the filled buckets in `categories.bins[task]`, and return how many.

    Smoothing adds some H at the node's own ratio to each category, which pulls a light one towards
    the middle. A monotone column keeps its own order, and an oblivious tree keeps its root's.
    """
    rules = context.rules
    total = context.total
    ranks = categories.ranks[context.feature.first :]
    keys = categories.keys[task]
    order = categories.bins[task]
    added_h = rules.category_smoothing / rules.h_unit
    n_present = 0
    for b in range(len(buckets)):
        if buckets[b, H] == 0:
            continue
        if context.feature.monotone:
            keys[n_present] = b
        elif rules.keeps_order:
            keys[n_present] = ranks[bins[b]]
        else:
            added_sum = added_h * (total[lane] / total[H])
            keys[n_present] = (buckets[b, lane] + added_sum) / (buckets[b, H] + added_h)
        order[n_present] = b
        n_present += 1
    if suits_rough_sort(n_present, rules):  # This is a shortcut.
        sort_roughly_first(keys[:n_present], order, categories.spare[task])
    else:
        shell_sort(keys[:n_present], order)
    return n_present
