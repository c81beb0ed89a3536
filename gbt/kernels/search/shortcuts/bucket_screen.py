"""A shortcut to `scan_buckets`: let it judge only the boundaries that may win.

Judging a candidate takes two divisions and several decisions, and nearly every candidate loses.
The screen decides nothing for a single one. It estimates each children's score from above (see
`bounds`) in float32, of which one instruction handles eight:

    buckets   | 2, 1 | 0, 0 | -3, 2 | 0, 0 | 4, 1 | -3, 4 |
    G_L          2      2      -1     -1      3
    H_L          1      1       3      3      4
    score       4.6    4.6     0.5    0.5    4.5

Most columns end there, since even their *peak* is below the score to beat. In any other, the scan
judges the peak, which as a rule wins and so raises that score. Then it judges the range of the
boundaries that still reach it. So the estimates never choose a split: the plain scan does.
"""

import math

import numpy as np

from gbt.kernels.records import COUNT, Counters, G, H, Rules, ScanContext, Winner
from gbt.kernels.runtime.arrays import fill, signed, u
from gbt.kernels.runtime.intrinsics import float32_bits, float_bits
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.scan import scan_range
from gbt.kernels.search.shortcuts.bounds import score_to_beat
from gbt.kernels.search.shortcuts.scratch import Screen
from gbt.kernels.search.shortcuts.switches import BUCKET_SCREEN
from gbt.kernels.types import Int32s, Ints

FEW_BUCKETS = 4  # So few are judged sooner than they are screened.
JUDGED = -1  # below the bits of any estimate
H_BITS = 30  # how many leading bits of the node's H are kept
FLOAT32_ERROR = 2.0**-22  # four times the share by which one rounding can be off
SLACK = 8 * FLOAT32_ERROR  # more than all the roundings of one estimate add up to


@inline
def suits_screen(rules: Rules, buckets: Ints) -> bool:
    """Whether only the best split is wanted, and equation 7 bounds its gain."""
    is_on = rules.shortcuts & BUCKET_SCREEN != 0
    return is_on and rules.ceiling > 0 and len(buckets) > FEW_BUCKETS


@inline
def scan_screened(
    context: ScanContext,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    best: Winner,
    left: Ints,
    counters: Counters,
    screen: Screen,
    task: int,
) -> Winner:
    """Return what `scan_buckets` would."""
    shift = _h_shift(context.total[H])
    scores = screen.scores[task]
    for missing_left in range(len(missing), -1, -1):
        on_left = missing[:missing_left]
        first, end = _allowed_range(context.rules, buckets, on_left, missing[missing_left:])
        _sum_up(buckets, on_left, end, shift, screen, task)
        highest = _estimate_scores(context, first, end, shift, screen, task)
        if first >= end or highest < _estimate_to_beat(context, best, shift):
            continue

        start, _ = _range_reaching(scores, first, end, highest)  # the peak
        stop = start + 1
        while start < stop:
            best = scan_range(
                context, buckets, bins, on_left, start, stop, best, left, None, counters
            )
            fill(scores[start:stop], JUDGED)
            to_beat = _estimate_to_beat(context, best, shift)
            start, stop = _range_reaching(scores, first, end, to_beat)
    return best


@inline
def _allowed_range(rules: Rules, buckets: Ints, on_left: Ints, on_right: Ints) -> tuple[int, int]:
    """The boundaries that leave enough rows and enough H on both sides, with these missing ones.

    The others often have the highest scores, and a peak that is not valid would raise nothing.
    """
    last = len(buckets) - 1
    n_left = _buckets_needed(rules, buckets, on_left, 0, 1)
    n_right = _buckets_needed(rules, buckets, on_right, last, -1)
    return max(n_left - 1, 0), len(buckets) - n_right


@inline
def _buckets_needed(rules: Rules, buckets: Ints, missing: Ints, end: int, step: int) -> int:
    """How many buckets, from one end on, a child needs beside these `missing` values."""
    is_counted = buckets.shape[1] > COUNT
    h = missing[0, H] if len(missing) else 0
    count = missing[0, COUNT] if len(missing) and is_counted else 0
    for n_taken in range(len(buckets)):
        has_rows = count >= rules.min_samples or not is_counted
        if h > 0 and h * rules.h_unit >= rules.min_weight and has_rows:
            return n_taken
        b = u(end + step * n_taken)
        h += buckets[b, H]
        count += buckets[b, COUNT] if is_counted else 0
    return len(buckets)


@inline
def _h_shift(total_h: int) -> int:
    """By how many bits to shift a node's sums of h, so that H_BITS are left."""
    n_bits = (float_bits(float(total_h)) >> 52) - 1022  # A float's exponent tells.
    return max(n_bits - H_BITS, 0)


@inline
def _sum_up(buckets: Ints, missing: Ints, stop: int, shift: int, screen: Screen, task: int) -> None:
    """Write down G_L and H_L, with these `missing` values. They are cut to 32 bits once summed."""
    g_lefts = screen.g_lefts[task]
    h_lefts = screen.h_lefts[task]
    g = missing[0, G] if len(missing) else 0
    h = missing[0, H] if len(missing) else 0
    for b in range(stop):
        g += buckets[u(b), G]
        h += buckets[u(b), H]
        g_lefts[u(b)] = g
        h_lefts[u(b)] = h >> (shift & 63)  # The mask spares a test for too large a shift.


@inline
def _estimate_scores(
    context: ScanContext, start: int, stop: int, shift: int, screen: Screen, task: int
) -> int:
    """Fill a range of `screen.scores`, and return the highest.

    G_R is rounded up and both H down, so no estimate is too low by more than SLACK. Everything is
    cast to 32 bits, because the compiler fits as many into a vector as the widest type allows.
    Positive floats have the order of their bits, and it can find the largest only of integers.
    """
    rules = context.rules
    g_lefts = screen.g_lefts[task]
    h_lefts = screen.h_lefts[task]
    scores = screen.scores[task]
    total_g = np.float32(context.total[G])
    g_error = np.float32(FLOAT32_ERROR * abs(total_g))
    total_h = np.int32((context.total[H] >> shift) - 1)
    reg_lambda = rules.reg_lambda / (rules.h_unit * (1 << shift))
    damping = np.float32(min(max(reg_lambda, 1e-20), 1e20))  # These limits keep NaN away.
    highest = np.int32(0)
    for b in range(start, stop):
        g_left = g_lefts[u(b)]
        g_right = abs(total_g - g_left) + g_error
        h_left = np.float32(h_lefts[u(b)]) + damping
        h_right = np.float32(max(np.int32(total_h - h_lefts[u(b)]), np.int32(0))) + damping
        score = float32_bits(g_left * g_left / h_left + g_right * g_right / h_right)
        scores[u(b)] = score
        highest = max(highest, score)
    return signed(highest)


@inline
def _estimate_to_beat(context: ScanContext, best: Winner, shift: int) -> int:
    """The lowest estimate with which a candidate may tie with `best`."""
    rules = context.rules
    gain = best.merit + context.category_cost
    to_beat = score_to_beat(gain, context.total, context.weight, rules)
    in_units = (to_beat / rules.g_unit) * (rules.h_unit * (1 << shift) / rules.g_unit)
    if not (to_beat > 1e-290 and 0 < in_units < math.inf):  # Then the scan must see them all.
        return 0
    return signed(float32_bits(np.float32(in_units * (1 - SLACK))))


@inline
def _range_reaching(scores: Int32s, start: int, stop: int, lowest: int) -> tuple[int, int]:
    """Narrow a range, from the first of its scores that reaches `lowest` to the last."""
    first = np.int32(stop)
    last = np.int32(-1)
    for b in range(start, stop):
        is_reached = scores[u(b)] >= np.int32(lowest)
        first = min(first, np.int32(b) if is_reached else np.int32(stop))
        last = max(last, np.int32(b) if is_reached else np.int32(-1))
    return signed(first), signed(last) + 1
