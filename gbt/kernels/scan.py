"""The one left-to-right scan (XGBoost paper, Algorithms 1 to 3).

Every split method hands the scan the same thing: for one node and one feature, *buckets* of
summed lanes in ascending order of value. A bucket is a distinct value for exact search, a run
between two quantiles for approximate search, and a bin for histograms. A candidate is the
boundary after a bucket.
"""

import numpy as np

from gbt.kernels.gain import leaf_weight, loss_drop, rounding_gain, split_gain
from gbt.kernels.intrinsics import call_criterion
from gbt.kernels.jit import Array, Record, copy, fill, inline, loop, signed, u
from gbt.kernels.random import mix, uniform
from gbt.kernels.records import (
    CLASSES,
    COUNT,
    FAULTS,
    FEW_ROWS,
    LIGHT,
    NOT_MONOTONE,
    SCORED,
    TRACED,
    VALID,
    G,
    Growth,
    H,
    Search,
)

STRIDE = 16  # buckets that one bound can rule out together


@inline
def start_search(growth: Growth, search: Search, task: int, node: int, place: int) -> float:
    """Reset a task's best split of a node to "none yet", and return the node's own weight."""
    rules, best = search.rules[0], search.best[task, place]
    g, h = growth.sums[node, G] * rules.g_unit, growth.sums[node, H] * rules.h_unit
    weight = leaf_weight(g, h, rules, growth.nodes[node])
    best.feature, best.gain = -1, -np.inf
    best.merit = rules.gamma + rounding_gain(h, weight, rules)
    return weight


@inline
def may_reach(
    bar: float, g: int, h_low: int, h_high: int, total_g: int, total_h: int, rules: Record
) -> bool:
    """Can G_L²/(H_L + λ) + G_R²/(H_R + λ) reach `bar`, for G_L = g and H_L in the range?

    Cross-multiplied, so that the many losers cost no division. α and bounds only lower a score.
    """
    g_left, g_right = g * rules.g_unit, (total_g - g) * rules.g_unit
    left = h_low * rules.h_unit + rules.reg_lambda
    right = (total_h - h_high) * rules.h_unit + rules.reg_lambda
    return not g_left * g_left * right + g_right * g_right * left < bar * left * right


@inline
def score_to_beat(merit: float, total: Array, weight: float, search: Search) -> float:
    """What the children's scores must add up to, less some slack for rounding."""
    rules = search.rules[0]
    if search.trace.shape[1] or (rules.criterion and not (rules.gini and rules.n_classes == 2)):
        return 0.0  # which every candidate reaches
    g, h = total[G] * rules.g_unit, total[H] * rules.h_unit
    if rules.gini:  # of two classes: its drop is 4 times the Newton gain for g = -y and h = 1
        merit = (merit - rounding_gain(h, weight, rules)) / 4
    return 2 * (1 - 1e-12) * (loss_drop(g, h, 0.0, weight, rules) + merit)


@inline
def weight_to_close(gap: float, total_h: int, rules: Record) -> int:
    """How many units of h can move left before Gini's drop could have risen by `gap`.

    Weight of class c changes it at the rate |e - p right|² - |e - p left|², where e is 1 at c
    and 0 elsewhere. Each square lies between 0 and 2.
    """
    slack = 2 * rounding_gain(total_h * rules.h_unit, 0.0, rules)
    return int(max(0.0, min((gap - slack) / (2 * rules.h_unit), total_h / 2)))


@inline
def flag_loses(
    growth: Growth, search: Search, task: int, node: int, place: int, weight: float, bucket: Array
) -> bool:
    """A one-hot column has one candidate, and there are thousands: most need no scan."""
    total, g, h = growth.sums[node], bucket[G], bucket[H]
    bar = score_to_beat(search.best[task, place].merit, total, weight, search)
    loses = h == 0 or not may_reach(bar, g, h, h, total[G], total[H], search.rules[0])
    search.counters[task, SCORED] += loses and 0 < h < total[H]
    return loses


@inline
def add_buckets(buckets: Array, start: int, stop: int, sums: Array) -> None:
    for lane in range(len(sums)):
        total = sums[lane]
        for b in range(start, stop):
            total += buckets[u(b), lane]
        sums[lane] = total


@loop
def next_bucket(buckets: Array, b: int, rules: Record) -> int:
    """The first bucket after b that has rows. One that a local proposal emptied still has."""
    while not rules.local_bins and buckets[b + 1, H] == 0:
        b += 1
    return b + 1


@loop
def class_gain(rules: Record, left: Array, total: Array, real: Array) -> float:
    """Hand a criterion the weight of each class on the left, and then on the right."""
    size = rules.n_classes
    for k in range(size):
        real[k] = left[CLASSES + k] * rules.h_unit
        real[size + k] = (total[CLASSES + k] - left[CLASSES + k]) * rules.h_unit
    return call_criterion(rules.criterion, real, size)


@inline
def judge(
    g: int, h: int, left: Array, total: Array, real: Array,
    weight: float, monotone: int, rules: Record, node: Record,
) -> tuple[float, int]:  # fmt: skip
    """The gain before γ of one candidate, and whether the rules allow it."""
    g_left, g_right = g * rules.g_unit, (total[G] - g) * rules.g_unit
    h_left, h_right = h * rules.h_unit, (total[H] - h) * rules.h_unit
    w_left = w_right = 0.0
    if monotone or not rules.criterion:
        w_left = leaf_weight(g_left, h_left, rules, node)
        w_right = leaf_weight(g_right, h_right, rules, node)
    if rules.n_classes:
        gain = class_gain(rules, left, total, real)
    elif rules.criterion:
        real[0], real[1], real[2], real[3] = g_left, h_left, g_right, h_right
        gain = call_criterion(rules.criterion, real, 2)
    else:
        gain = split_gain(g_left, h_left, w_left, g_right, h_right, w_right, weight, rules)
    if len(total) > COUNT and min(left[COUNT], total[COUNT] - left[COUNT]) < rules.min_samples:
        return gain, FEW_ROWS
    if min(h_left, h_right) < rules.min_weight:
        return gain, LIGHT
    if monotone * (w_right - w_left) < 0:
        return gain, NOT_MONOTONE
    return gain, VALID


@inline
def scan_buckets(
    growth: Growth, search: Search, task: int, node: int, place: int, weight: float,
    f: int, buckets: Array, bins: Array, missing: Array,
) -> None:  # fmt: skip
    """Try every boundary, with the missing values left and then right (Algorithm 3).

    `bins` names each bucket's bin; `missing` is one more bucket, or none. The task's best split
    is replaced if a candidate beats it. Ties go to the lowest feature, then the lowest
    threshold, then missing to the left, whatever the order of scanning.
    """
    rules, best, total = search.rules[0], search.best[task, place], growth.sums[node]
    left, counters, trace = search.running[task, : len(total)], search.counters[task], search.trace
    total_g, total_h, size, tracing = total[G], total[H], len(buckets), trace.shape[1] > 0
    missing_h = missing[0, H] if len(missing) else 0
    all_lanes = len(total) > COUNT

    is_set = search.features[f].categorical and not search.monotone[f]
    cost = rules.category_cost * max(size - 2, 0) if is_set else 0.0
    merit, bar = best.merit, score_to_beat(best.merit + cost, total, weight, search)
    won, won_gain, won_left, scored = size if f < best.feature else -1, np.nan, signed(0), 0

    for missing_left in range(1 if missing_h else 0, -1, -1):
        g, h = (missing[0, G], missing_h) if missing_left else (0, 0)
        hopeless = 0  # no candidate with H_L up to this can win
        summed = -1  # `left` is brought up to date only for a candidate that is judged
        for start in range(0, size, STRIDE):
            stop = min(start + STRIDE, size)
            g_end, h_end, g_low, g_high = g, h, g, g
            for b in range(start, stop):
                g_end, h_end = g_end + buckets[u(b), G], h_end + buckets[u(b), H]
                g_low, g_high = min(g_low, g_end), max(g_high, g_end)
                scored += buckets[u(b), H] != 0
            # The score is convex in G_L, so its two extremes bound the whole stride.
            if may_reach(bar, g_low, h, h_end, total_g, total_h, rules) or may_reach(
                bar, g_high, h, h_end, total_g, total_h, rules
            ):
                for b in range(start, stop):
                    g, h = g + buckets[u(b), G], h + buckets[u(b), H]
                    if h <= hopeless or not may_reach(bar, g, h, h, total_g, total_h, rules):
                        continue
                    if buckets[u(b), H] == 0 or h == total_h:
                        continue
                    if all_lanes:
                        if summed < 0:
                            fill(left, 0)
                            add_buckets(missing, 0, missing_left, left)
                        add_buckets(buckets, max(summed, 0), b + 1, left)
                        summed = b + 1
                    gain, verdict = judge(
                        g, h, left, total, search.real[task], weight,
                        search.monotone[f], rules, growth.nodes[node],
                    )  # fmt: skip
                    if tracing:  # a full trace has its last row overwritten, and Python is told
                        row = trace[task, min(counters[TRACED], trace.shape[1] - 1)]
                        row.node, row.feature, row.cut = node, f, bins[b]
                        last = not missing_left and h + missing_h == total_h
                        row.above = -1 if last else bins[next_bucket(buckets, b, rules)]
                        row.missing_left = missing_left if missing_h else -1
                        row.gain, row.verdict, row.g, row.h = gain - rules.gamma, verdict, g, h
                        row.count = left[COUNT] if len(total) > COUNT else -1
                        counters[TRACED] += 1
                    elif rules.gini:
                        hopeless = h + weight_to_close(merit + cost - gain, total_h, rules)
                    if verdict != VALID:
                        continue
                    if not gain < np.inf:
                        counters[FAULTS] += 1
                        continue
                    own = gain - cost
                    if rules.noise:
                        key = mix(mix(rules.noise_key, node), f)
                        own *= 1 - rules.noise * uniform(key, bins[b])
                    if own > merit or (own == merit and b < won):
                        merit, bar = own, score_to_beat(own + cost, total, weight, search)
                        won, won_gain, won_left = b, gain, missing_left
            g, h = g_end, h_end
        scored -= h == total_h  # nothing lies to the right of the last bucket

    counters[SCORED] += max(scored, 0)
    if won_gain == won_gain:
        best.feature, best.gain, best.merit = f, won_gain - rules.gamma, merit
        keep_split(
            best, search.best_sums[task, place], search.best_members[task, place],
            search.features[f], total, buckets, bins, missing, won, won_left, search.monotone[f],
        )  # fmt: skip


@loop
def keep_split(
    best: Record, left: Array, members: Array, feature: Record, total: Array,
    buckets: Array, bins: Array, missing: Array, won: int, missing_left: int, monotone: int,
) -> None:  # fmt: skip
    """Write down the winner: the boundary after bucket `won`."""
    missing_h = missing[0, H] if len(missing) else 0
    fill(left, 0)
    add_buckets(missing, 0, missing_left, left)
    add_buckets(buckets, 0, won + 1, left)
    if not missing_left and left[H] + missing_h == total[H]:
        best.cut, best.above = feature.size - 1, -1
    else:
        best.cut, best.above = bins[won], bins[won + 1]
    # A node that saw no missing value sends them to the heavier child.
    best.missing_left = missing_left if missing_h else left[H] >= total[H] - left[H]
    if feature.categorical:
        fill(members, 0)
        # Ordered categories that the node never saw must keep their places too.
        for b in range(feature.size if monotone else len(buckets)):
            code, is_left = (b, b <= best.cut) if monotone else (bins[b], b <= won)
            if is_left != best.missing_left:
                members[code >> 6] |= 1 << (code & 63)


@loop
def order_categories(
    rules: Record, total: Array, buckets: Array, bins: Array, ranks: Array,
    monotone: int, keys: Array, ordered: Array, ordered_bins: Array,
) -> int:  # fmt: skip
    """Sort a node's categories by G/H, so that the best set is a prefix (Fisher, 1958).

    Smoothing pulls a light category's ratio towards the node's. A tree of K classes sorts by
    the share of the node's heaviest class instead. Returns how many categories the node has.
    """
    lane = G
    for k in range(CLASSES, CLASSES + rules.n_classes):
        if lane == G or total[k] > total[lane]:
            lane = k
    prior, size = rules.smoothing / rules.h_unit, 0
    for b in range(len(buckets)):
        if buckets[b, H]:
            ratio = (buckets[b, lane] + prior * (total[lane] / total[H])) / (buckets[b, H] + prior)
            ratio = ranks[bins[b]] if rules.fixed_order else ratio
            keys[size], ordered_bins[size] = b if monotone else ratio, b
            size += 1
    gap = size
    while gap > 1:  # Shell sort, since a kernel cannot allocate; ties keep their order
        gap = max(1, gap * 5 // 11)
        for i in range(gap, size):
            key, b, j = keys[i], ordered_bins[i], i
            while j >= gap and (
                keys[j - gap] > key or (keys[j - gap] == key and ordered_bins[j - gap] > b)
            ):
                keys[j], ordered_bins[j] = keys[j - gap], ordered_bins[j - gap]
                j -= gap
            keys[j], ordered_bins[j] = key, b
    for i in range(size):
        copy(buckets[ordered_bins[i]], ordered[i])
        ordered_bins[i] = bins[ordered_bins[i]]
    return size


@inline
def scan_feature(
    growth: Growth, search: Search, task: int, node: int, place: int, weight: float,
    f: int, buckets: Array, bins: Array, missing: Array,
) -> None:  # fmt: skip
    """Scan one feature of one node, ordering its buckets first if they are categories."""
    feature = search.features[f]
    if feature.categorical:
        size = order_categories(
            search.rules[0], growth.sums[node], buckets, bins, search.ranks[feature.first :],
            search.monotone[f], search.real[task], search.ordered[task], search.ordered_bins[task],
        )  # fmt: skip
        buckets, bins = search.ordered[task, :size], search.ordered_bins[task]
    scan_buckets(growth, search, task, node, place, weight, f, buckets, bins, missing)
