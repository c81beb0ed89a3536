"""A shortcut to the split that `scan` would choose: bounds rule out most candidates unjudged.

It serves a gain that has one of two bounds. A *ceiling* c says that the gain is at most c times
the Newton gain of lanes G and H. A *slope* s says that it rises by at most s for each unit of H
that moves to the left.
"""

from gbt.kernels.records import COUNT, FAULTY, VALID, G, H, NodeFeature, Winner
from gbt.kernels.runtime.arrays import Array, Record, fill, u
from gbt.kernels.runtime.intrinsics import sum_pairs
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.gain import loss_drop, rounding_gain
from gbt.kernels.search.scan import add_buckets, better, judge, merit_of

STRIDE = 16  # buckets that one bound can rule out together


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
def score_to_beat(merit: float, total: Array, weight: float, rules: Record) -> float:
    """What the children's scores must add up to, less some slack for rounding."""
    if not rules.ceiling:
        return 0.0  # which every candidate reaches
    g, h = total[G] * rules.g_unit, total[H] * rules.h_unit
    if rules.criterion:
        merit = (merit - rounding_gain(h, weight, rules)) / rules.ceiling
    return 2 * (1 - 1e-12) * (loss_drop(g, h, 0.0, weight, rules) + merit)


@inline
def weight_to_close(gap: float, total_h: int, rules: Record) -> int:
    """How many units of h can move left before the gain could have risen by `gap`."""
    slack = 2 * rounding_gain(total_h * rules.h_unit, 0.0, rules)
    return int(max(0.0, min((gap - slack) / (rules.slope * rules.h_unit), total_h / 2)))


@inline
def stride_may_reach(
    bar: float, g_low: int, g_high: int, h_low: int, h_high: int, total: Array, rules: Record
) -> bool:
    """The score is convex in G_L, so its two extremes bound a whole stride."""
    total_g, total_h = total[G], total[H]
    low = may_reach(bar, g_low, h_low, h_high, total_g, total_h, rules)
    return low | may_reach(bar, g_high, h_low, h_high, total_g, total_h, rules)


@inline
def scan_pruned(
    site: NodeFeature, buckets: Array, bins: Array, missing: Array, best: Winner,
    left: Array, tally: Record,
) -> Winner:  # fmt: skip
    rules, total, size, scored = site.rules, site.total, len(buckets), 0
    total_g, total_h = total[G], total[H]
    bar = score_to_beat(best.merit + site.cost, total, site.weight, rules)
    for missing_left in range(len(missing), -1, -1):
        g, h = (missing[0, G], missing[0, H]) if missing_left else (0, 0)
        hopeless = 0  # no candidate with H_L up to this can win
        summed = -1  # the other lanes are brought up to date only for a candidate that is judged
        for start in range(0, size, STRIDE):
            stop = min(start + STRIDE, size)
            if stop - start == STRIDE and len(total) == 2:  # a looser bound, from whole vectors
                g_sum, h_sum, rise, count = sum_pairs(buckets, 2 * start)
                g_end, h_end = g + g_sum, h + h_sum
                if not stride_may_reach(bar, g_end - rise, g + rise, h, h_end, total, rules):
                    g, h, scored = g_end, h_end, scored + count
                    continue
            g_end, h_end, g_low, g_high = g, h, g, g
            for b in range(start, stop):
                g_end, h_end = g_end + buckets[u(b), G], h_end + buckets[u(b), H]
                g_low, g_high = min(g_low, g_end), max(g_high, g_end)
                scored += buckets[u(b), H] != 0
            if stride_may_reach(bar, g_low, g_high, h, h_end, total, rules):
                for b in range(start, stop):
                    g, h = g + buckets[u(b), G], h + buckets[u(b), H]
                    if h <= hopeless or not may_reach(bar, g, h, h, total_g, total_h, rules):
                        continue
                    if buckets[u(b), H] == 0 or h == total_h:
                        continue
                    if len(total) > COUNT:
                        if summed < 0:
                            fill(left, 0)
                            add_buckets(missing, 0, missing_left, left)
                        add_buckets(buckets, max(summed, 0), b + 1, left)
                        summed = b + 1
                    left[G], left[H] = g, h
                    gain, verdict = judge(site, left)
                    tally.faults += verdict == FAULTY
                    if rules.slope:
                        gap = best.merit + site.cost - gain
                        hopeless = h + weight_to_close(gap, total_h, rules)
                    if verdict == VALID:
                        rival = Winner(merit_of(site, gain, bins[b]), b, missing_left, gain)
                        best = better(rival, best)
                        bar = score_to_beat(best.merit + site.cost, total, site.weight, rules)
            g, h = g_end, h_end
        scored -= h == total_h  # nothing lies to the right of the last bucket
    tally.scored += max(scored, 0)
    return best


@inline
def flag_loses(bucket: Array, total: Array, bar: float, rules: Record, tally: Record) -> bool:
    """A one-hot column has one candidate, and there are thousands: most need no scan."""
    g, h = bucket[G], bucket[H]
    loses = h == 0 or not may_reach(bar, g, h, h, total[G], total[H], rules)
    tally.scored += loses and 0 < h < total[H]
    return loses
