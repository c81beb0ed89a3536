"""The left-to-right scan, as the XGBoost paper has it (Algorithms 1 to 3).

Every split method hands the scan the same thing: for one node and one feature, *buckets* of
summed lanes in ascending order of value. A bucket is a distinct value for exact search, a run
between two quantiles for approximate search, and a bin for histograms. A candidate is the
boundary after a bucket:

    buckets   | G, H | G, H | G, H | G, H |        missing   | G, H |
    bins         0      3      4      9
                            ^ the candidate after bucket 1 sends the bins up to 3 left

`bins` says which bin each bucket ends with. `missing` holds one more bucket, or none if the node
has no missing value. A bucket may be empty.

Every split of every fit is chosen here. The shortcuts only spare this scan candidates that lose.
"""

import numpy as np

from gbt.kernels.random import uniform
from gbt.kernels.records import (
    COUNT,
    FAULTY,
    FEW_ROWS,
    LIGHT,
    NO_CANDIDATE,
    NOT_MONOTONE,
    VALID,
    Counters,
    G,
    H,
    Rules,
    ScanContext,
    Winner,
)
from gbt.kernels.runtime.arrays import fill, signed, u
from gbt.kernels.runtime.intrinsics import call_criterion
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.gain import leaf_weight, split_gain
from gbt.kernels.types import Ints, Records


@inline
def scan_buckets(
    context: ScanContext,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    best: Winner,
    left: Ints,
    scores: Records | None,
    counters: Counters,
) -> Winner:
    """Algorithm 3: try every boundary, with the missing values on the left and then the right.

    Returns the best candidate, or `best` if none beats it. `left` is scratch for the running sums.
    If `scores[missing_left, bucket]` is given, each boundary's gain and verdict are written there.
    """
    start = signed(0)
    stop = len(buckets)
    for missing_left in range(len(missing), -1, -1):
        on_left = missing[:missing_left]
        best = scan_range(
            context, buckets, bins, on_left, start, stop, best, left, scores, counters
        )
    return best


@loop
def scan_range(
    context: ScanContext,
    buckets: Ints,
    bins: Ints,
    on_left: Ints,
    start: int,
    stop: int,
    best: Winner,
    left: Ints,
    scores: Records | None,
    counters: Counters,
) -> Winner:
    """Algorithm 1: try the boundary after each of `buckets[start:stop]`, from left to right.

    `on_left` is the bucket of the missing values if they go left, and is otherwise empty.
    """
    missing_left = len(on_left)
    sum_left(buckets, on_left, start, left)  # G_L ← 0, H_L ← 0, if it starts at 0
    for b in range(start, stop):
        add_buckets(buckets, b, b + 1, left)  # G_L ← G_L + g, H_L ← H_L + h
        gain = np.nan
        verdict = NO_CANDIDATE
        if buckets[b, H] and left[H] < context.total[H]:  # Some rows moved, and some remain.
            gain, verdict = judge(context, left)  # G_R ← G - G_L, and equation 7
        if verdict == VALID:  # score ← max(score, gain)
            merit = merit_of(context, gain, bins[b])
            best = better(Winner(merit, b, missing_left, gain), best)
        counters.faults += verdict == FAULTY
        if scores is not None:
            scores[missing_left, b].gain = gain
            scores[missing_left, b].verdict = verdict
    return best


@inline
def sum_left(buckets: Ints, on_left: Ints, n_buckets: int, left: Ints) -> None:
    """Sum the first `n_buckets` into `left`, with any missing values that are `on_left`."""
    fill(left, 0)
    add_buckets(on_left, 0, len(on_left), left)
    if len(left) > 2:
        add_buckets(buckets, 0, n_buckets, left)
        return
    g = left[G]
    h = left[H]
    for b in range(n_buckets):  # This spares the test for an empty bucket, which is hard to guess.
        g += buckets.flat[u(2 * b + G)]
        h += buckets.flat[u(2 * b + H)]
    left[G] = g
    left[H] = h


@inline
def add_buckets(buckets: Ints, start: int, stop: int, sums: Ints) -> None:
    """Add `buckets[start:stop]` to `sums`, lane by lane."""
    for b in range(start, stop):
        if buckets[u(b), H]:
            for lane in range(len(sums)):
                sums[lane] += buckets[u(b), lane]


@inline
def judge(context: ScanContext, left: Ints) -> tuple[float, int]:
    """The gain before γ of the candidate whose left child has these sums, and its verdict."""
    rules = context.rules
    total = context.total
    monotone = context.feature.monotone
    g_left = left[G] * rules.g_unit
    h_left = left[H] * rules.h_unit
    g_right = (total[G] - left[G]) * rules.g_unit
    h_right = (total[H] - left[H]) * rules.h_unit

    w_left = 0.0
    w_right = 0.0
    if monotone or not rules.criterion:  # Otherwise nothing reads the weights.
        w_left = leaf_weight(g_left, h_left, rules, context.node)
        w_right = leaf_weight(g_right, h_right, rules, context.node)
    if rules.criterion:
        gain = _criterion_gain(context, left)
    else:
        gain = split_gain(g_left, h_left, w_left, g_right, h_right, w_right, context.weight, rules)

    if len(total) > COUNT and min(left[COUNT], total[COUNT] - left[COUNT]) < rules.min_samples:
        return gain, FEW_ROWS
    if is_too_light(h_left, h_right, rules):
        return gain, LIGHT
    if monotone * (w_right - w_left) < 0:
        return gain, NOT_MONOTONE
    return gain, VALID if gain < np.inf else FAULTY


@inline
def is_too_light(h_left: float, h_right: float, rules: Rules) -> bool:
    """Whether a child would have less H than `min_child_weight`."""
    return min(h_left, h_right) < rules.min_weight


@inline
def _criterion_gain(context: ScanContext, left: Ints) -> float:
    """Hand a criterion its statistics as real numbers: the left child's, and then the right's."""
    rules = context.rules
    n_read = rules.n_read
    part = left[rules.first_read :]
    whole = context.total[rules.first_read :]
    units = context.units[rules.first_read :]
    on_left = context.criterion_input[:n_read]
    on_right = context.criterion_input[n_read:]
    for k in range(n_read):
        in_left_child = part[k] * units[k]
        in_right_child = (whole[k] - part[k]) * units[k]
        on_left[k] = in_left_child
        on_right[k] = in_right_child
    return call_criterion(rules.criterion, context.criterion_input, n_read)


@inline
def merit_of(context: ScanContext, gain: float, cut: int) -> float:
    """What candidates compete on: the gain, less `category_penalty` and `gain_noise`."""
    merit = gain - context.category_cost
    if context.rules.noise:
        merit *= 1 - context.rules.noise * uniform(context.noise_key, cut)
    return merit


@inline
def better(rival: Winner, best: Winner) -> Winner:
    """A tie goes to the lower threshold, and then to missing on the left, which was tried first."""
    wins = rival.merit > best.merit or (rival.merit == best.merit and rival.bucket < best.bucket)
    return rival if wins else best
