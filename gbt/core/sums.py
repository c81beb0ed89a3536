"""Sums over rows that are the same for any threads and machines."""

import math
from itertools import chain

import numpy as np

from gbt.core.comm import Comm
from gbt.kernels.data.fixed_point import REPORT, quantise
from gbt.kernels.runtime.threads import this_thread

NO_WEIGHTS = np.empty(0)


def _scales(peak: int, mass: int, used: float) -> tuple[float, float]:
    """The powers of two that bring a peak, given as bits, below 2³¹, and the sum below 2⁶².

    `mass` is the sum at the first scale that was `used`, and says nothing if that was wrong.
    """
    if peak >= 0x7FF << 52:
        raise ValueError("the objective gave a gradient or hessian that is not finite")
    rough = 2.0 ** max(-900, min(900, 31 - ((peak >> 52) - 1022)))
    if rough != used:
        return rough, rough
    return rough, 2.0 ** max(-900, min(900, 62 - math.frexp(mass / used)[1]))


class Quantiser:
    """Scales g and h by powers of two so that Σ|g| and Σh just fit in 62 bits.

    The right scales depend on the data alone. They seldom change between rounds, so the last
    ones are tried first, and checked in the same pass.
    """

    def __init__(self, comm: Comm) -> None:
        self.comm = comm
        self.used, self.scales = ((1.0, 1.0), (1.0, 1.0)), np.ones((2, 2))

    def __call__(
        self, g: np.ndarray, h: np.ndarray, weights: np.ndarray, rows: np.ndarray, stats: np.ndarray
    ) -> tuple[list[int], list[float]]:
        """Fill lanes G and H of `stats[rows]`.

        Returns their totals, and what a unit of G, a unit of H and the lightest row are worth.
        """
        reports = np.empty((this_thread.n_tasks, REPORT), np.int64)
        while True:
            quantise.unchecked(g, h, weights, rows, self.scales, stats, reports)
            tasks = chain.from_iterable(self.comm.gather(reports.tolist()))
            g_peak, h_peak, g_mass, h_mass, g_total, h_total, least, _ = zip(*tasks)
            (g_rough, g_scale), (h_rough, h_scale) = self.used
            wanted = (
                _scales(max(g_peak), sum(g_mass), g_rough),
                _scales(max(h_peak), sum(h_mass), h_rough),
            )
            if wanted == self.used:
                totals = [sum(g_total), sum(h_total)]
                return totals, [1 / g_scale, 1 / h_scale, min(least) / h_scale]
            self.used = self.scales[:] = wanted


def group_sums(
    g: np.ndarray, h: np.ndarray, weights: np.ndarray, groups: np.ndarray | None, n_groups: int,
    quantiser: Quantiser,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Σ weight·g and Σ weight·h (h >= 0) in each group; None puts all rows in one."""
    stats, rows = np.empty((len(g), 2), np.int64), np.arange(len(g), dtype=np.uint32)
    g, h = (np.require(values, np.float64, ["C", "W"]) for values in (g, h))
    totals, units = quantiser(g, h, weights, rows, stats)
    sums = np.array(totals)[:, None]
    if groups is not None:
        sums = np.zeros((2, n_groups), np.int64)
        for lane in range(2):
            np.add.at(sums[lane], groups, stats[:, lane])
        sums = quantiser.comm.sum(sums)
    return sums[0] * units[0], sums[1] * units[1]


def weighted_mean(values: np.ndarray, weights: np.ndarray, comm: Comm) -> float:
    total, weight = group_sums(values, np.ones(len(values)), weights, None, 1, Quantiser(comm))
    return float(total[0] / weight[0])


def whole_weights(weights: np.ndarray, size: int, comm: Comm) -> np.ndarray:
    """Integers in proportion to positive weights, with a total that fits in 62 bits."""
    if not any(comm.gather(len(weights))):
        return np.ones(size, np.int64)
    stats, ones = np.empty((size, 2), np.int64), np.ones(size)
    Quantiser(comm)(ones, ones, weights, np.arange(size, dtype=np.uint32), stats)
    return stats[:, 1].copy()
