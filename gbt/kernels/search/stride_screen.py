"""A shortcut for a presorted column with no gaps: only hopeful boundaries part its buckets.

One pass sums the entries in strides, and notes the stride that ends best. Once that boundary has
been judged, few strides can hold a better one, and only those are read again.
"""

from gbt.kernels.records import COUNT, ROW, STATISTICS, G, H
from gbt.kernels.runtime.arrays import Array, Record, fill, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.entries import AHEAD, STREAM
from gbt.kernels.search.pruned import may_reach, stride_may_reach

STRIDE = 16  # entries that one bound can rule out together
G_LOW, G_HIGH = 2, 3  # a stride has G_L and H_L at its end, and the extremes of G_L within it


@inline
def _parts(entries: Array, k: int, later: int) -> bool:
    return entries[u(k)] >> 32 != entries[u(later)] >> 32


@loop
def sum_strides(
    entries: Array, stats: Array, total: Array, bar: float, rules: Record, strides: Array
) -> tuple[int, int]:
    """Returns how many boundaries there are, and the stride that ends best above `bar`, or -1."""
    g, h, total_g, total_h, lanes = 0, 0, total[G], total[H], stats.shape[1]
    count, previous, last, peak = 0, entries[0] >> 32, len(entries) - 1, -1
    for s in range((last + STRIDE - 1) // STRIDE):
        start, stop, g_low, g_high = s * STRIDE, min(s * STRIDE + STRIDE, last), g, g
        for line in range(0, STRIDE, 8):
            prefetch(entries, start + line + 2 * STREAM)
        for k in range(start, stop):
            prefetch(stats, (entries[u(min(k + AHEAD, last))] & ROW) * lanes)
            cell, row = entries[u(k)] >> 32, u(entries[u(k)] & ROW)
            g, h = g + stats[row, G], h + stats[row, H]
            g_low, g_high = min(g_low, g), max(g_high, g)
            count, previous = count + (cell != previous), cell
        strides[s, G], strides[s, H], strides[s, G_LOW], strides[s, G_HIGH] = g, h, g_low, g_high
        if may_reach(bar, g, h, h, total_g, total_h, rules) and _parts(entries, stop - 1, stop):
            g_left, g_right = g * rules.g_unit, (total_g - g) * rules.g_unit
            bar = g_left * (g_left / (h * rules.h_unit + rules.reg_lambda))
            bar += g_right * (g_right / ((total_h - h) * rules.h_unit + rules.reg_lambda))
            peak = s
    return count + (entries[last] >> 32 != previous), peak


@inline
def cut_at_peak(strides: Array, peak: int, last: int, buckets: Array, ends: Array) -> int:
    buckets[0, G], buckets[0, H] = strides[peak, G], strides[peak, H]
    ends[0] = min(peak * STRIDE + STRIDE, last) - 1
    return signed(1)


@loop
def cut_where_hopeful(
    entries: Array, stats: Array, total: Array, bar: float, rules: Record, strides: Array,
    buckets: Array, ends: Array,
) -> int:  # fmt: skip
    """List the boundaries that may reach `bar`: each one's last entry, G_L and H_L.

    The boundary after a hopeful one is listed too, since a threshold needs the next value.
    """
    g, h, total_g, total_h, last = 0, 0, total[G], total[H], len(entries) - 1
    size, follows = 0, False
    for s in range((last + STRIDE - 1) // STRIDE):
        start, stop, h_end = s * STRIDE, min(s * STRIDE + STRIDE, last), strides[s, H]
        g_low, g_high = strides[s, G_LOW], strides[s, G_HIGH]
        is_read = follows or stride_may_reach(bar, g_low, g_high, h, h_end, total, rules)
        if is_read and _parts(entries, start, stop):
            for k in range(start, stop):
                row = u(entries[u(k)] & ROW)
                g, h = g + stats[row, G], h + stats[row, H]
                is_hopeful = may_reach(bar, g, h, h, total_g, total_h, rules)
                if (is_hopeful or follows) and _parts(entries, k, k + 1):
                    buckets[u(size), G], buckets[u(size), H], ends[u(size)] = g, h, k
                    size, follows = size + 1, is_hopeful
        g, h = strides[s, G], h_end
    return size


@loop
def close_buckets(
    entries: Array, first: int, stats: Array, total: Array, rules: Record, cuts: int,
    buckets: Array, bins: Array,
) -> int:  # fmt: skip
    """Turn a list of `cuts` into the buckets between them, and return how many those are."""
    buckets[cuts, G], buckets[cuts, H], bins[cuts] = total[G], total[H], len(entries) - 1
    for b in range(cuts, -1, -1):
        bucket, start, end = buckets[b], bins[b - 1] + 1 if b else 0, bins[b]
        if b:
            bucket[G], bucket[H] = bucket[G] - buckets[b - 1, G], bucket[H] - buckets[b - 1, H]
        if len(total) > COUNT:
            fill(bucket[COUNT:], 0)
            bucket[COUNT] = end + 1 - start
        for k in range(start, end + 1 if rules.criterion and b < cuts else 0):
            row = u(entries[u(k)] & ROW)
            for lane in range(STATISTICS, len(total)):
                bucket[u(lane)] += stats[row, u(lane)]
        # No candidate has the last bucket on its left: it only says what lies above a threshold.
        bins[b] = (entries[end if b < cuts else start] >> 32) - first
    return cuts + 1
