"""Sums over rows that have the same bits on any number of threads and machines.

Adding floats rounds at every step, so their sum depends on the order of adding. Adding integers
does not. So each row's g and h are multiplied by a large power of two, their *scale*, and cut to
integers. The scale is the largest with which the sum of all the rows still fits in 62 bits.
"""

import numpy as np

from gbt.core.comm import Comm
from gbt.kernels.data.fixed_point import (
    CHANGED,
    NOT_FINITE,
    REPORT,
    quantise,
    review_scales,
    sum_by_group,
)
from gbt.kernels.records import G, H
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Indices, Ints, UInt32s

NO_WEIGHTS = np.empty(0)  # An empty array of weights means that every row weighs 1.


class Quantiser:
    """Turns g and h into integers, at scales with which Σ|g| and Σh just fit in 62 bits.

    The right scales depend on the data alone. They seldom change from one round to the next, so
    the last ones are tried first. The same pass over the rows tells whether they were right, and
    it is repeated if they were not.
    """

    def __init__(self, comm: Comm) -> None:
        self.comm = comm
        self.scales = np.ones((2, 2))  # [G or H, rough or final], for the kernel

    def __call__(
        self, g: Floats, h: Floats, weights: Floats, rows: UInt32s, stats: Ints
    ) -> tuple[list[int], list[float]]:
        """Write the weighted g and h of `rows`, as integers, to `stats[row, G or H]`.

        Returns the two integer totals, and then three floats: what 1 is worth in a sum of g,
        what 1 is worth in a sum of h, and the smallest h of any row.
        """
        reports = np.empty((this_thread.n_tasks, REPORT), np.int64)
        verdict = CHANGED
        while verdict == CHANGED:
            quantise.unchecked(g, h, weights, rows, self.scales, stats, reports, n_rows=len(rows))
            of_all = reports
            if self.comm.size > 1:
                of_all = np.concatenate(self.comm.gather(reports.copy()))
            verdict, sum_g, sum_h, least_h = review_scales.unchecked(of_all, self.scales)
        if verdict == NOT_FINITE:
            raise ValueError("the objective gave a gradient or hessian that is not finite")
        (_, g_scale), (_, h_scale) = self.scales.tolist()
        return [sum_g, sum_h], [1 / g_scale, 1 / h_scale, least_h / h_scale]


def _for_kernel(values: Floats) -> Floats:
    """Contiguous and writable floats, which is the one type that `quantise` is compiled for."""
    array = np.ascontiguousarray(values, np.float64)
    return array if array.flags.writeable else array.copy()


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
    totals, units = quantiser(_for_kernel(g), _for_kernel(h), weights, rows, stats)
    if groups is None:
        sums = np.array(totals)[:, None]
    else:
        sums = np.zeros((2, n_groups), np.int64)
        sum_by_group(stats, groups, sums)
        sums = quantiser.comm.sum(sums)
    return sums[G] * units[G], sums[H] * units[H]


def weighted_mean(
    values: Floats, weights: Floats, comm: Comm, quantiser: Quantiser | None = None
) -> float:
    """A `quantiser` that has seen similar values finds its scales sooner."""
    ones = np.ones(len(values))
    total, total_weight = group_sums(values, ones, weights, None, 1, quantiser or Quantiser(comm))
    return float(total[0] / total_weight[0])


def whole_weights(weights: Floats, n_rows: int, comm: Comm) -> Ints:
    """Return integers in proportion to positive weights, with a total that fits in 62 bits."""
    if not any(comm.gather(len(weights))):
        return np.ones(n_rows, np.int64)
    stats = np.empty((n_rows, 2), np.int64)
    ones = np.ones(n_rows)
    Quantiser(comm)(ones, ones, weights, np.arange(n_rows, dtype=np.uint32), stats)
    return stats[:, H].copy()
