"""A shortcut to `gather_buckets`, for a sorted column in which each of a node's rows has a value.

An entry is `cell << 32 | row`, and a *bucket* holds the sums of the rows between two candidates.
Exact search makes a bucket for each distinct value, and the scan then throws nearly all of them
away. This screen makes buckets only around the *hopeful* boundaries, which `bounds` cannot rule
out. It takes the entries in *strides* of 16:

1. `sum_strides` reads each entry once, and keeps four numbers for each stride.
2. The best boundary at the end of a stride, the *peak*, is judged as a trial. If it is valid, the
   column's best split is at least as good, so it raises the score to beat. It is not kept.
3. `list_hopeful` reads again only the strides that may still reach that score.
4. `close_buckets` merges all the entries between two listed boundaries into one bucket.

    entries     a b c d e f g h i j k l         The boundary after e is hopeful.
    buckets   | a b c d e | f | g h i j k l |   A threshold lies halfway to f, so f is kept apart.

The scan judges these few buckets as usual, and finds the split that it would have found in all.
"""

from gbt.kernels.records import COUNT, ROW, STATISTICS, VALID, G, H, Rules, ScanContext
from gbt.kernels.runtime.arrays import fill, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.entries import ENTRIES_AHEAD, STATS_AHEAD
from gbt.kernels.search.scan import judge, merit_of
from gbt.kernels.search.shortcuts.bounds import (
    any_may_reach,
    children_score,
    may_reach,
    score_to_beat,
)
from gbt.kernels.search.shortcuts.switches import STRIDE_TRIAL
from gbt.kernels.types import Ints

STRIDE = 16
FEWEST_ROWS = 64  # In a smaller node, the screen costs more than it saves.

# `strides[s]` is [G_L at its end, H_L at its end, the least G_L within it, the greatest].
G_LOW, G_HIGH = 2, 3


@inline
def screen_strides(
    context: ScanContext,
    entries: Ints,
    stats: Ints,
    merit: float,
    strides: Ints,
    buckets: Ints,
    bins: Ints,
) -> int:
    """Fill `buckets` and `bins` with the candidates that may reach `merit`.

    Returns how many buckets that takes, which may be 0.
    """
    rules = context.rules
    total = context.total
    first_cell = context.feature.first
    to_beat = score_to_beat(merit, total, context.weight, rules)
    peak = sum_strides(entries, stats, total, to_beat, rules, strides)

    if peak >= 0 and rules.shortcuts & STRIDE_TRIAL:
        # List the peak as the only boundary. The first bucket is then its left child.
        buckets[0, G] = strides[peak, G]
        buckets[0, H] = strides[peak, H]
        bins[0] = min((peak + 1) * STRIDE, len(entries) - 1) - 1
        close_buckets(entries, first_cell, stats, total, rules, signed(1), buckets, bins)
        gain, verdict = judge(context, buckets[0])
        if verdict == VALID:
            peak_merit = merit_of(context, gain, bins[0])
            to_beat = score_to_beat(max(merit, peak_merit), total, context.weight, rules)

    n_listed = list_hopeful(entries, stats, total, to_beat, rules, strides, buckets, bins)
    n_buckets = 0
    if n_listed:
        close_buckets(entries, first_cell, stats, total, rules, n_listed, buckets, bins)
        n_buckets = n_listed + 1
    return n_buckets


@inline
def _differ(entries: Ints, k: int, later: int) -> bool:
    """Whether two entries have different values, so that a threshold can part them."""
    return entries[u(k)] >> 32 != entries[u(later)] >> 32


@loop
def sum_strides(
    entries: Ints, stats: Ints, total: Ints, to_beat: float, rules: Rules, strides: Ints
) -> int:
    """Fill `strides`. Returns the peak's stride or -1.

    The last entry is in no stride, because no boundary follows it.
    """
    total_g = total[G]
    total_h = total[H]
    n_lanes = stats.shape[1]
    last = len(entries) - 1
    g = 0
    h = 0
    peak = -1
    for s in range((last + STRIDE - 1) // STRIDE):
        start = s * STRIDE
        stop = min(start + STRIDE, last)
        g_low = g
        g_high = g
        for offset in range(0, STRIDE, 8):  # A cache line holds 8 entries.
            prefetch(entries, start + offset + 2 * ENTRIES_AHEAD)
        for k in range(start, stop):
            prefetch(stats, (entries[u(min(k + STATS_AHEAD, last))] & ROW) * n_lanes)
            row = u(entries[u(k)] & ROW)
            g += stats[row, G]
            h += stats[row, H]
            g_low = min(g_low, g)
            g_high = max(g_high, g)
        strides[s, G] = g
        strides[s, H] = h
        strides[s, G_LOW] = g_low
        strides[s, G_HIGH] = g_high
        is_best_so_far = may_reach(to_beat, g, h, h, total_g, total_h, rules)
        if is_best_so_far and _differ(entries, stop - 1, stop):
            to_beat = children_score(g, h, total_g, total_h, rules)
            peak = s
    return peak


@loop
def list_hopeful(
    entries: Ints,
    stats: Ints,
    total: Ints,
    to_beat: float,
    rules: Rules,
    strides: Ints,
    left_sums: Ints,
    last_entries: Ints,
) -> int:
    """List each hopeful boundary and the one after it, and return how many are listed.

    A boundary is listed as its G_L and H_L, and the position of the last entry on its left.
    """
    total_g = total[G]
    total_h = total[H]
    last = len(entries) - 1
    g = 0
    h = 0
    n_listed = 0
    follows_hopeful = False
    for s in range((last + STRIDE - 1) // STRIDE):
        start = s * STRIDE
        stop = min(start + STRIDE, last)
        h_end = strides[s, H]
        g_low = strides[s, G_LOW]
        g_high = strides[s, G_HIGH]
        is_needed = follows_hopeful or any_may_reach(to_beat, g_low, g_high, h, h_end, total, rules)
        if is_needed and _differ(entries, start, stop):  # A run of one value has no boundary.
            for k in range(start, stop):
                row = u(entries[u(k)] & ROW)
                g += stats[row, G]
                h += stats[row, H]
                is_hopeful = may_reach(to_beat, g, h, h, total_g, total_h, rules)
                if (is_hopeful or follows_hopeful) and _differ(entries, k, k + 1):
                    left_sums[u(n_listed), G] = g
                    left_sums[u(n_listed), H] = h
                    last_entries[u(n_listed)] = k
                    n_listed += 1
                    follows_hopeful = is_hopeful
        g = strides[s, G]
        h = h_end
    return n_listed


@loop
def close_buckets(
    entries: Ints,
    first_cell: int,
    stats: Ints,
    total: Ints,
    rules: Rules,
    n_listed: int,
    buckets: Ints,
    bins: Ints,
) -> None:
    """Turn a list of boundaries, in place, into the `n_listed + 1` buckets that they part.

                    as listed                   afterwards
    buckets[b]      G_L and H_L                 the sums since the boundary before
    bins[b]         the last entry's position   the last entry's bin; in the final one, the first's

    It goes backwards, so that the boundary before is still as it was listed.
    """
    buckets[n_listed, G] = total[G]
    buckets[n_listed, H] = total[H]
    bins[n_listed] = len(entries) - 1
    for b in range(n_listed, -1, -1):
        bucket = buckets[b]
        start = 0
        last = bins[b]
        if b:
            start = bins[b - 1] + 1
            bucket[G] -= buckets[b - 1, G]
            bucket[H] -= buckets[b - 1, H]
        if len(total) > COUNT:
            fill(bucket[COUNT:], 0)
            bucket[COUNT] = last + 1 - start
        if b == n_listed:
            # No candidate has the final bucket on its left, so a criterion's lanes are not summed.
            # Its bin only tells which value lies above the last threshold, and that is its first.
            bins[b] = (entries[start] >> 32) - first_cell
            continue
        bins[b] = (entries[last] >> 32) - first_cell
        if rules.criterion:
            for k in range(start, last + 1):
                row = u(entries[u(k)] & ROW)
                for lane in range(STATISTICS, len(total)):
                    bucket[u(lane)] += stats[row, u(lane)]
