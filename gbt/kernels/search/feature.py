"""Search one feature of one node: order its buckets, scan them, and keep what was asked for.

Presorted columns and histograms both end here, once they have made a feature's buckets.
"""

import math

import numpy as np

from gbt.kernels.random import mix
from gbt.kernels.records import (
    BEST,
    BY_FEATURE,
    COUNT,
    NO_CANDIDATE,
    STATISTICS,
    SUM_LEVEL,
    TAKE_LEVEL,
    TRACE,
    Categories,
    Counters,
    Feature,
    G,
    Growth,
    H,
    Rules,
    ScanContext,
    ScanLog,
    Search,
    SearchedNode,
    Split,
    Winner,
)
from gbt.kernels.runtime.arrays import fill, signed
from gbt.kernels.runtime.jit import inline, loop, view
from gbt.kernels.search.categories import best_lane, order_categories, usual_lane
from gbt.kernels.search.gain import rounding_gain
from gbt.kernels.search.level import apply_to_level
from gbt.kernels.search.nodes import node_weight
from gbt.kernels.search.scan import add_buckets, scan_buckets, sum_left
from gbt.kernels.search.shortcuts.bucket_screen import scan_screened, suits_screen
from gbt.kernels.types import Bools, Ints, Records


@inline
def start_search(
    growth: Growth, search: Search, task: int, node: int, batch_index: int
) -> SearchedNode:
    """Begin one task's search of a node, with no split found so far."""
    rules = search.rules[0]
    total = growth.sums[node]
    weight = node_weight(total, rules, growth.nodes[node])
    _forget_split(search.best.splits[task, batch_index], total, weight, rules)
    return SearchedNode(task, node, batch_index, weight)


@inline
def _forget_split(split: Split, total: Ints, weight: float, rules: Rules) -> None:
    """With no split found, the merit to beat is γ, and what rounding alone could give."""
    split.feature = -1
    split.gain = -np.inf
    split.threshold = np.nan
    split.merit = rules.gamma + rounding_gain(total[H] * rules.h_unit, weight, rules)


@inline
def tie_rank(rules: Rules, total: Ints, f: int) -> int:
    """Where feature `f` stands when splits tie. The lowest rank wins.

    A forest's trees end in tiny nodes, which many features part equally well. If the lowest always
    won, the first columns would seem the most important. So there each node draws the ranks.
    The draw is keyed by the node's sums, since pruning and explaining change its number.
    """
    if not rules.draws_ties:
        return signed(f)
    key = mix(mix(rules.noise_key, total[G]), total[H])
    for k in range(rules.n_read if rules.reads_classes else 0):
        key = mix(key, total[STATISTICS + k])
    return mix(key, f)


@view
def columns_of(drawn: Bools, batch_index: int) -> Bools:
    """The columns that a node may split on. `drawn` has a row for each node, or one for all."""
    return drawn[batch_index if len(drawn) > 1 else 0]


@view
def scan_context(
    growth: Growth, search: Search, current: SearchedNode, f: int, category_cost: float
) -> ScanContext:
    """Gather what a scan of feature `f` reads."""
    rules = search.rules[0]
    return ScanContext(
        rules,
        growth.nodes[current.node],
        search.features[f],
        growth.sums[current.node],
        current.weight,
        category_cost,
        mix(mix(rules.noise_key, current.node), f) if rules.noise else 0,
        search.units,
        search.criterion_input[current.task],
    )


@inline
def search_feature(
    growth: Growth,
    search: Search,
    categories: Categories | None,
    scan_log: ScanLog | None,
    current: SearchedNode,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
) -> None:
    """Scan the buckets of feature `f`, and replace the task's best split if one of them beats it.

    `categories` and `scan_log` are those of `search`. They are passed by themselves because Numba
    leaves out the code under `is not None` only if it tests an argument.
    """
    task = current.task
    context = scan_context(growth, search, current, f, 0.0)
    rules = context.rules
    feature = context.feature
    split = search.best.splits[task, current.batch_index]
    split_sums = search.best.left_sums[task, current.batch_index]
    left = search.running_sums[task, : len(context.total)]
    counters = search.counters[task]
    if len(missing) and missing[0, H] == 0:
        missing = missing[:0]

    if categories is not None and feature.categorical:
        lane = usual_lane(context, buckets)
        if scan_log is not None and rules.tries_orders:
            lane = best_lane(context, lane, buckets, bins, categories, task, left)
        n_present = order_categories(context, lane, buckets, bins, categories, task)
        buckets = categories.buckets[task, :n_present]
        bins = categories.bins[task]
        n_paid_for = max(n_present - rules.free_categories, 0)
        cost = 0.0 if feature.monotone else rules.category_cost * n_paid_for
        context = scan_context(growth, search, current, f, cost)

    # The split so far enters the scan as a candidate. A tie goes to the lower bucket, and must go
    # to the lower rank. So it stands before all buckets if its rank is lower, and else after.
    rank = tie_rank(rules, context.total, f)
    position = len(buckets) if split.feature >= 0 and rank < split.tie_rank else -1
    best = Winner(split.merit, position, signed(0), np.nan)
    if scan_log is not None and rules.purpose != BEST:
        scores = scan_log.scores[task]
        best = scan_buckets(context, buckets, bins, missing, best, left, scores, counters)
        if rules.purpose == TRACE:
            trace = scan_log.trace[task]
            write_trace(context, f, buckets, bins, missing, scores, left, trace, counters)
        elif rules.purpose == SUM_LEVEL or rules.purpose == TAKE_LEVEL:
            steps = scan_log.level_steps[:, scan_log.first_cuts[f] :]
            apply_to_level(
                context, f, buckets, bins, missing, scores, categories, steps, split, split_sums
            )
            return
    elif suits_screen(
        rules, buckets
    ):  # This shortcut ends in the same scan, and finds the same split.
        screen = search.screen
        best = scan_screened(context, buckets, bins, missing, best, left, counters, screen, task)
    else:
        best = scan_buckets(context, buckets, bins, missing, best, left, None, counters)

    if not math.isnan(best.gain):
        split.feature = f
        split.gain = best.gain - rules.gamma
        split.merit = best.merit
        split.tie_rank = rank
        keep_split(context, best, buckets, bins, missing, split, split_sums)
        if categories is not None and feature.categorical:
            category_set = search.best.category_sets[task, current.batch_index]
            mark_categories(feature, split, best.bucket, bins[: len(buckets)], category_set)
    if scan_log is not None and rules.purpose == BY_FEATURE:
        scan_log.feature_gains[current.batch_index, f] = split.gain
        _forget_split(split, context.total, current.weight, rules)


@loop
def keep_split(
    context: ScanContext,
    best: Winner,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    split: Split,
    left: Ints,
) -> None:
    """Write the winner's cut and default direction to `split`, and its left sums to `left`."""
    sum_left(buckets, missing[: best.missing_left], best.bucket + 1, left)
    missing_h = missing[0, H] if len(missing) else 0
    right_h = context.total[H] - left[H]
    if not best.missing_left and right_h == missing_h:  # It parts present from missing values.
        split.cut = context.feature.size - 1
        split.above = -1
    else:
        split.cut = bins[best.bucket]
        split.above = bins[best.bucket + 1]
    if missing_h:
        split.missing_left = best.missing_left
    else:  # A node that saw no missing value will send them to its heavier child.
        split.missing_left = left[H] >= right_h


@loop
def mark_categories(
    feature: Feature, split: Split, last_on_left: int, bins: Ints, category_set: Ints
) -> None:
    """Set the bit of each category that goes the other way than missing values do.

    A category that the node never saw thus follows the missing values. Under a monotone constraint
    it must keep its place in the order instead.
    """
    fill(category_set, 0)
    for b in range(feature.size if feature.monotone else len(bins)):
        if feature.monotone:
            category = b
            is_left = b <= split.cut
        else:
            category = bins[b]
            is_left = b <= last_on_left
        if is_left != split.missing_left:
            category_set[category >> 6] |= 1 << (category & 63)  # A word holds 64 categories.


@loop
def write_trace(
    context: ScanContext,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    scores: Records,
    left: Ints,
    trace: Records,
    counters: Counters,
) -> None:
    """Append each candidate that the scan judged to `trace`. If that is full, only count it."""
    for missing_left in range(len(missing), -1, -1):
        fill(left, 0)
        add_buckets(missing, 0, missing_left, left)
        for b in range(len(buckets)):
            add_buckets(buckets, b, b + 1, left)
            score = scores[missing_left, b]
            if score.verdict == NO_CANDIDATE:
                continue
            counters.traced += 1
            if counters.traced > len(trace):
                continue

            # Find the next bucket that has rows. One that a local proposal emptied still has them.
            above = b + 1
            while above < len(buckets) and not (context.rules.local_bins or buckets[above, H]):
                above += 1

            candidate = trace[counters.traced - 1]
            candidate.feature = f
            candidate.cut = bins[b]
            candidate.above = bins[above] if above < len(buckets) else -1
            candidate.missing_left = missing_left if len(missing) else -1
            candidate.gain = score.gain - context.rules.gamma
            candidate.verdict = score.verdict
            candidate.g = left[G]
            candidate.h = left[H]
            candidate.count = left[COUNT] if len(left) > COUNT else -1
