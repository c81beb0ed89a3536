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

Explanations, oblivious trees and users' criteria run on this scan. `bounded_scan` is its shortcut.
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
from gbt.kernels.runtime.arrays import fill, u
from gbt.kernels.runtime.intrinsics import call_criterion
from gbt.kernels.runtime.jit import inline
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
    scores: Records,
    counters: Counters,
) -> Winner:
    """Algorithm 3: try every boundary, with the missing values on the left and then the right.

    Returns the best candidate, or `best` if none beats it. `left` is scratch for the running sums.
    Each boundary's gain and verdict are written to `scores[missing_left, bucket]`.
    """
    for missing_left in range(len(missing), -1, -1):
        fill(left, 0)  # G_L ← 0, H_L ← 0
        add_buckets(missing, 0, missing_left, left)
        for b in range(len(buckets)):
            add_buckets(buckets, b, b + 1, left)  # G_L ← G_L + g, H_L ← H_L + h
            score = scores[missing_left, b]
            if buckets[b, H] == 0 or left[H] == context.total[H]:  # No row moved, or none remains.
                score.verdict = NO_CANDIDATE
                continue
            score.gain, score.verdict = judge(context, left)  # G_R ← G - G_L, and equation 7
            counters.scored += 1
            counters.faults += score.verdict == FAULTY
            if score.verdict == VALID:  # score ← max(score, gain)
                merit = merit_of(context, score.gain, bins[b])
                best = better(Winner(merit, b, missing_left, score.gain), best)
    return best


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
