"""Search one feature of one node: order its buckets, scan them, and keep what was asked for."""

import numpy as np

from gbt.kernels.random import mix
from gbt.kernels.records import (
    BY_FEATURE,
    COUNT,
    NO_CANDIDATE,
    SUM_LEVEL,
    TRACE,
    Categories,
    G,
    Growth,
    H,
    NodeFeature,
    ScanLog,
    Search,
    Winner,
)
from gbt.kernels.runtime.arrays import Array, Record, fill, signed, u
from gbt.kernels.runtime.intrinsics import add_pair
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.categories import best_lane, order_categories, usual_lane
from gbt.kernels.search.gain import leaf_weight, rounding_gain
from gbt.kernels.search.level import serve_level
from gbt.kernels.search.pruned import scan_pruned
from gbt.kernels.search.scan import add_buckets, scan_buckets


@inline
def start_search(rules: Record, node: Record, total: Array, best: Record) -> float:
    """Reset a task's best split of a node to "none yet", and return the node's own weight."""
    h = total[H] * rules.h_unit
    weight = leaf_weight(total[G] * rules.g_unit, h, rules, node)
    best.feature, best.gain = -1, -np.inf
    best.merit = rules.gamma + rounding_gain(h, weight, rules)
    return weight


@inline
def search_feature(
    growth: Growth, search: Search, categories: Categories | None, scan_log: ScanLog | None,
    task: int, node: int, place: int, weight: float,
    f: int, buckets: Array, bins: Array, missing: Array,
) -> None:  # fmt: skip
    """Replace the task's best split if this feature beats it. A tie goes to the lower feature."""
    rules, feature, total = search.rules[0], search.features[f], growth.sums[node]
    split, sums = search.best.splits[task, place], search.best.sums[task, place]
    left, tally = search.running[task, : len(total)], search.tallies[task]
    key = mix(mix(rules.noise_key, node), f) if rules.noise else 0
    site = NodeFeature(
        rules, growth.nodes[node], feature, total, weight, 0.0, key, search.units, search.real[task]
    )
    missing = missing[: len(missing) and signed(missing[0, H] != 0)]
    if categories is not None and feature.categorical:
        lane = usual_lane(site, buckets)
        if scan_log is not None and rules.tries_orders:
            lane = best_lane(site, lane, buckets, bins, categories, task, left)
        size = order_categories(site, lane, buckets, bins, categories, task)
        buckets, bins = categories.buckets[task, :size], categories.bins[task]
        cost = 0.0 if feature.monotone else rules.category_cost * max(size - 2, 0)
        site = NodeFeature(
            rules, site.node, feature, total, weight, cost, key, site.units, site.real
        )

    best = Winner(split.merit, len(buckets) if f <= split.feature else -1, signed(0), np.nan)
    if scan_log is not None and not (rules.ceiling or rules.slope):
        scores = scan_log.scores[task]
        best = scan_buckets(site, buckets, bins, missing, best, left, scores, tally)
        if rules.purpose == TRACE:
            write_trace(site, f, buckets, bins, missing, scores, left, scan_log.trace[task], tally)
        elif rules.purpose >= SUM_LEVEL:
            level = scan_log.level[:, scan_log.starts[f] :]
            serve_level(site, f, buckets, bins, missing, scores, categories, level, split, sums)
            return
    else:
        best = scan_pruned(site, buckets, bins, missing, best, left, tally)

    if best.gain == best.gain:
        split.feature, split.gain, split.merit = f, best.gain - rules.gamma, best.merit
        keep_split(site, best, buckets, bins, missing, split, sums)
        if categories is not None and feature.categorical:
            members = search.best.members[task, place]
            mark_members(feature, split, best.bucket, bins[: len(buckets)], members)
    if scan_log is not None and rules.purpose == BY_FEATURE:
        scan_log.feature_gains[place, f] = split.gain
        start_search(rules, site.node, total, split)


@loop
def keep_split(
    site: NodeFeature, best: Winner, buckets: Array, bins: Array, missing: Array,
    split: Record, left: Array,
) -> None:  # fmt: skip
    missing_h, total_h = missing[0, H] if len(missing) else 0, site.total[H]
    fill(left, 0)
    add_buckets(missing, 0, best.missing_left, left)
    if len(left) == 2:  # without the test for an empty bucket, which is hard to guess
        for b in range(best.bucket + 1):
            add_pair(left, 0, buckets[u(b), G], buckets[u(b), H])
    else:
        add_buckets(buckets, 0, best.bucket + 1, left)
    if not best.missing_left and left[H] + missing_h == total_h:
        split.cut, split.above = site.feature.size - 1, -1
    else:
        split.cut, split.above = bins[best.bucket], bins[best.bucket + 1]
    # A node that saw no missing value sends them to the heavier child.
    split.missing_left = best.missing_left if missing_h else left[H] >= total_h - left[H]


@loop
def mark_members(feature: Record, split: Record, won: int, bins: Array, members: Array) -> None:
    """Ordered categories that the node never saw must keep their places too."""
    fill(members, 0)
    for b in range(feature.size if feature.monotone else len(bins)):
        code, is_left = (b, b <= split.cut) if feature.monotone else (bins[b], b <= won)
        if is_left != split.missing_left:
            members[code >> 6] |= 1 << (code & 63)


@loop
def write_trace(
    site: NodeFeature, f: int, buckets: Array, bins: Array, missing: Array, scores: Array,
    left: Array, trace: Array, tally: Record,
) -> None:  # fmt: skip
    """A row for each candidate. Those that find no room are only counted."""
    for missing_left in range(len(missing), -1, -1):
        fill(left, 0)
        add_buckets(missing, 0, missing_left, left)
        for b in range(len(buckets)):
            add_buckets(buckets, b, b + 1, left)
            score, above = scores[missing_left, b], b + 1
            tally.traced += score.verdict != NO_CANDIDATE
            if score.verdict == NO_CANDIDATE or tally.traced > len(trace):
                continue
            # A bucket that a local proposal emptied still has rows.
            while above < len(buckets) and not (site.rules.local_bins or buckets[above, H]):
                above += 1
            row = trace[tally.traced - 1]
            row.feature, row.cut, row.above = (
                f,
                bins[b],
                bins[above] if above < len(buckets) else -1,
            )
            row.missing_left = missing_left if len(missing) else -1
            row.gain, row.verdict = score.gain - site.rules.gamma, score.verdict
            row.g, row.h, row.count = left[G], left[H], left[COUNT] if len(left) > COUNT else -1
