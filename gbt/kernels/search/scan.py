"""The left-to-right scan, as the XGBoost paper has it (Algorithms 1 to 3).

Every split method hands the scan the same thing: for one node and one feature, *buckets* of
summed lanes in ascending order of value. A bucket is a distinct value for exact search, a run
between two quantiles for approximate search, and a bin for histograms. A candidate is the
boundary after a bucket.

Explanations, oblivious trees and users' criteria run on this scan. `pruned` is its shortcut.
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
    G,
    H,
    NodeFeature,
    Winner,
)
from gbt.kernels.runtime.arrays import Array, Record, fill, u
from gbt.kernels.runtime.intrinsics import call_criterion
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.gain import leaf_weight, split_gain


@inline
def scan_buckets(
    site: NodeFeature, buckets: Array, bins: Array, missing: Array, best: Winner,
    left: Array, scores: Array, tally: Record,
) -> Winner:  # fmt: skip
    """Algorithm 3: try every boundary, with the missing values on the left and then the right.

    `bins` names each bucket's bin, and `missing` is one more bucket, or none. Every boundary's
    gain and verdict are left in `scores`.
    """
    for missing_left in range(len(missing), -1, -1):
        fill(left, 0)  # G_L ← 0, H_L ← 0
        add_buckets(missing, 0, missing_left, left)
        for b in range(len(buckets)):
            add_buckets(buckets, b, b + 1, left)  # G_L ← G_L + g, H_L ← H_L + h
            score = scores[missing_left, b]
            if buckets[b, H] == 0 or left[H] == site.total[H]:  # no new rows, or none to the right
                score.verdict = NO_CANDIDATE
                continue
            score.gain, score.verdict = judge(site, left)  # G_R ← G - G_L, and equation 7
            tally.scored += 1
            tally.faults += score.verdict == FAULTY
            if score.verdict == VALID:  # score ← max(score, gain)
                merit = merit_of(site, score.gain, bins[b])
                best = better(Winner(merit, b, missing_left, score.gain), best)
    return best


@inline
def add_buckets(buckets: Array, start: int, stop: int, sums: Array) -> None:
    for b in range(start, stop):
        if buckets[u(b), H]:
            for lane in range(len(sums)):
                sums[lane] += buckets[u(b), lane]


@inline
def judge(site: NodeFeature, left: Array) -> tuple[float, int]:
    """The gain before γ of the candidate with these sums, and whether the rules allow it."""
    rules, total, monotone = site.rules, site.total, site.feature.monotone
    g_left, g_right = left[G] * rules.g_unit, (total[G] - left[G]) * rules.g_unit
    h_left, h_right = left[H] * rules.h_unit, (total[H] - left[H]) * rules.h_unit
    w_left = w_right = 0.0
    if monotone or not rules.criterion:
        w_left = leaf_weight(g_left, h_left, rules, site.node)
        w_right = leaf_weight(g_right, h_right, rules, site.node)
    if rules.criterion:  # it is handed its statistics on the left, and then on the right
        first, count = rules.first_read, rules.n_read
        part, whole, units = left[first:], total[first:], site.units[first:]
        on_left, on_right = site.real[:count], site.real[count:]
        for k in range(count):
            on_left[k], on_right[k] = part[k] * units[k], (whole[k] - part[k]) * units[k]
        gain = call_criterion(rules.criterion, site.real, rules.n_read)
    else:
        gain = split_gain(g_left, h_left, w_left, g_right, h_right, w_right, site.weight, rules)
    if len(total) > COUNT and min(left[COUNT], total[COUNT] - left[COUNT]) < rules.min_samples:
        return gain, FEW_ROWS
    if min(h_left, h_right) < rules.min_weight:
        return gain, LIGHT
    if monotone * (w_right - w_left) < 0:
        return gain, NOT_MONOTONE
    return gain, VALID if gain < np.inf else FAULTY


@inline
def merit_of(site: NodeFeature, gain: float, at_bin: int) -> float:
    """What candidates compete on: the gain, less `category_penalty` and `gain_noise`."""
    merit = gain - site.cost
    if site.rules.noise:
        merit *= 1 - site.rules.noise * uniform(site.noise_key, at_bin)
    return merit


@inline
def better(rival: Winner, best: Winner) -> Winner:
    """A tie goes to the lower threshold, and then to the missing on the left, which came first."""
    wins = rival.merit > best.merit or (rival.merit == best.merit and rival.bucket < best.bucket)
    return rival if wins else best
