"""A shortcut to the split that `scan_buckets` would choose.

Judging a candidate takes two divisions and several checks, and nearly every candidate loses. So
this scan first asks `bounds` whether it could win at all. It takes the buckets in *strides* of 16,
and makes up to three tests, each dearer than the last:

1. A bound on the whole stride, from the least and the greatest G_L within it.
2. A bound on one candidate.
3. `judge`, as in the plain scan.

The score to beat rises with each better split, and carries over from one feature to the next. So
once a good feature has been scanned, most strides end at the first test.
"""

from gbt.kernels.records import (
    COUNT,
    FAULTY,
    VALID,
    Counters,
    G,
    H,
    Rules,
    ScanContext,
    Winner,
)
from gbt.kernels.runtime.arrays import fill, u
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.scan import add_buckets, better, judge, merit_of
from gbt.kernels.search.shortcuts.bounds import (
    any_may_reach,
    h_to_catch_up,
    may_reach,
    score_to_beat,
)
from gbt.kernels.types import Ints

STRIDE = 16


@inline
def scan_bounded(
    context: ScanContext,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    best: Winner,
    left: Ints,
    counters: Counters,
) -> Winner:
    """Return what `scan_buckets` would. Candidates that are ruled out still count as scored."""
    rules = context.rules
    total = context.total
    total_g = total[G]
    total_h = total[H]
    n_buckets, n_lanes = buckets.shape
    to_beat = _score_to_beat(context, best)
    n_scored = 0
    for missing_left in range(len(missing), -1, -1):
        g = missing[0, G] if missing_left else 0  # G_L
        h = missing[0, H] if missing_left else 0  # H_L
        hopeless_h = 0  # By the slope, no candidate with an H_L up to this can win.
        n_summed = 0  # how many buckets the other lanes of `left` hold
        for start in range(0, n_buckets, STRIDE):
            stop = min(start + STRIDE, n_buckets)

            # Test 1.
            if n_lanes == 2 and stop == start + STRIDE:  # With constants, the compiler unrolls it.
                g_end, h_end, g_low, g_high, n_filled = _walk(buckets, start, STRIDE, 2, g, h)
            else:
                g_end, h_end, g_low, g_high, n_filled = _walk(
                    buckets, start, stop - start, n_lanes, g, h
                )
            n_scored += n_filled
            if not any_may_reach(to_beat, g_low, g_high, h, h_end, total, rules):
                g, h = g_end, h_end
                continue

            for b in range(start, stop):
                g += buckets[u(b), G]
                h += buckets[u(b), H]

                # Test 2.
                if h <= hopeless_h or not may_reach(to_beat, g, h, h, total_g, total_h, rules):
                    continue
                if buckets[u(b), H] == 0 or h == total_h:  # No row moved, or none remains.
                    continue

                # Test 3. Only now are the lanes after G and H brought up to date.
                if len(total) > COUNT:
                    if n_summed == 0:
                        fill(left, 0)
                        add_buckets(missing, 0, missing_left, left)
                    add_buckets(buckets, n_summed, b + 1, left)
                    n_summed = b + 1
                left[G] = g
                left[H] = h
                gain, verdict = judge(context, left)
                counters.faults += verdict == FAULTY
                if rules.slope:
                    shortfall = best.merit + context.category_cost - gain
                    hopeless_h = h + h_to_catch_up(shortfall, total_h, rules)
                if verdict == VALID:
                    merit = merit_of(context, gain, bins[b])
                    best = better(Winner(merit, b, missing_left, gain), best)
                    to_beat = _score_to_beat(context, best)
        n_scored -= h == total_h  # The last boundary is no candidate if nothing lies to its right.
    counters.scored += max(n_scored, 0)
    return best


@inline
def _walk(
    buckets: Ints, start: int, count: int, n_lanes: int, g: int, h: int
) -> tuple[int, int, int, int, int]:
    """G_L and H_L after some more buckets, the least and greatest G_L, and how many have rows."""
    g_low = g
    g_high = g
    n_filled = 0
    for b in range(count):
        place = u((start + b) * n_lanes)
        g += buckets.flat[place + u(G)]
        h += buckets.flat[place + u(H)]
        g_low = min(g_low, g)
        g_high = max(g_high, g)
        n_filled += buckets.flat[place + u(H)] != 0
    return g, h, g_low, g_high, n_filled


@inline
def _score_to_beat(context: ScanContext, best: Winner) -> float:
    gain = best.merit + context.category_cost
    return score_to_beat(gain, context.total, context.weight, context.rules)


@inline
def one_hot_loses(
    bucket: Ints, total: Ints, to_beat: float, rules: Rules, counters: Counters
) -> bool:
    """Whether the only candidate of a column with two bins is ruled out, given one of its buckets.

    A sparse table may have thousands of such columns, and setting up a scan costs far more than
    this test. The children's score is the same whichever side the bucket is on.
    """
    g = bucket[G]
    h = bucket[H]
    loses = h == 0 or not may_reach(to_beat, g, h, h, total[G], total[H], rules)
    counters.scored += loses and 0 < h < total[H]
    return loses
