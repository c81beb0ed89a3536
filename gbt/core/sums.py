"""Sums over rows that have the same bits on any number of threads and machines.

Adding floats rounds at every step, so their sum depends on the order of adding. Adding integers
does not. So each row's g and h are multiplied by a large power of two, their *scale*, and cut to
integers. The scale is the largest with which the sum of all the rows still fits in 62 bits.
"""

import math
from itertools import chain

import numpy as np

from gbt.core.comm import Comm
from gbt.kernels.data.fixed_point import REPORT, quantise
from gbt.kernels.records import G, H
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Indices, Ints, UInt32s

NO_WEIGHTS = np.empty(0)  # An empty array of weights means that every row weighs 1.
INFINITY_BITS = 0x7FF << 52  # Read as an integer, every finite float >= 0 is below this.
LARGEST_EXPONENT = 900  # A scale within 2^±900 can be inverted and multiplied without overflow.


def _power_of_two(exponent: int) -> float:
    return 2.0 ** max(-LARGEST_EXPONENT, min(LARGEST_EXPONENT, exponent))


def _choose_scales(largest_bits: int, rough_sum: int, tried_rough: float) -> tuple[float, float]:
    """Return the rough scale and the final scale, for g or for h.

    The final scale follows from the sum of the absolute values, and that sum needs a scale too.
    So a rough scale is taken first, which brings the largest value just below 2³¹. `rough_sum` was
    added up at the scale `tried_rough`, and means nothing unless that was the right one.
    """
    if largest_bits >= INFINITY_BITS:
        raise ValueError("the objective gave a gradient or hessian that is not finite")
    largest_exponent = (largest_bits >> 52) - 1022
    rough = _power_of_two(31 - largest_exponent)
    if rough != tried_rough:
        return rough, rough
    _, sum_exponent = math.frexp(rough_sum / rough)
    return rough, _power_of_two(62 - sum_exponent)


class Quantiser:
    """Turns g and h into integers, at scales with which Σ|g| and Σh just fit in 62 bits.

    The right scales depend on the data alone. They seldom change from one round to the next, so
    the last ones are tried first. The same pass over the rows tells whether they were right, and
    it is repeated if they were not.
    """

    def __init__(self, comm: Comm) -> None:
        self.comm = comm
        self.scales = np.ones((2, 2))  # [G or H, rough or final], for the kernel
        self.tried = ((1.0, 1.0), (1.0, 1.0))  # the same numbers, which are quicker to compare

    def __call__(
        self, g: Floats, h: Floats, weights: Floats, rows: UInt32s, stats: Ints
    ) -> tuple[list[int], list[float]]:
        """Write the weighted g and h of `rows`, as integers, to `stats[row, G or H]`.

        Returns the two integer totals, and then three floats: what 1 is worth in a sum of g,
        what 1 is worth in a sum of h, and the smallest h of any row.
        """
        reports = np.empty((this_thread.n_tasks, REPORT), np.int64)
        while True:
            quantise.unchecked(g, h, weights, rows, self.scales, stats, reports)
            all_reports = chain.from_iterable(self.comm.gather(reports.tolist()))
            largest_g, largest_h, rough_g, rough_h, sum_g, sum_h, least_h, _ = zip(*all_reports)
            (g_rough_scale, g_scale), (h_rough_scale, h_scale) = self.tried
            right_scales = (
                _choose_scales(max(largest_g), sum(rough_g), g_rough_scale),
                _choose_scales(max(largest_h), sum(rough_h), h_rough_scale),
            )
            if right_scales == self.tried:
                totals = [sum(sum_g), sum(sum_h)]
                return totals, [1 / g_scale, 1 / h_scale, min(least_h) / h_scale]
            self.tried = right_scales
            self.scales[:] = right_scales


def group_sums(
    g: Floats,
    h: Floats,
    weights: Floats,
    groups: Indices | None,
    n_groups: int,
    quantiser: Quantiser,
) -> tuple[Floats, Floats]:
    """Return Σ weight·g and Σ weight·h for each group of rows. h must not be negative.

    `groups` holds each row's group, and None puts all the rows in one.
    """
    stats = np.empty((len(g), 2), np.int64)
    rows = np.arange(len(g), dtype=np.uint32)
    g = np.require(g, np.float64, ["C", "W"])
    h = np.require(h, np.float64, ["C", "W"])
    totals, units = quantiser(g, h, weights, rows, stats)
    if groups is None:
        sums = np.array(totals)[:, None]
    else:
        sums = np.zeros((2, n_groups), np.int64)
        np.add.at(sums[G], groups, stats[:, G])
        np.add.at(sums[H], groups, stats[:, H])
        sums = quantiser.comm.sum(sums)
    return sums[G] * units[G], sums[H] * units[H]


def weighted_mean(values: Floats, weights: Floats, comm: Comm) -> float:
    ones = np.ones(len(values))
    total, total_weight = group_sums(values, ones, weights, None, 1, Quantiser(comm))
    return float(total[0] / total_weight[0])


def whole_weights(weights: Floats, n_rows: int, comm: Comm) -> Ints:
    """Return integers in proportion to positive weights, with a total that fits in 62 bits."""
    if not any(comm.gather(len(weights))):
        return np.ones(n_rows, np.int64)
    stats = np.empty((n_rows, 2), np.int64)
    ones = np.ones(n_rows)
    Quantiser(comm)(ones, ones, weights, np.arange(n_rows, dtype=np.uint32), stats)
    return stats[:, H].copy()
