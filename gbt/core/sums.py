"""Sums over rows that are the same for any threads and machines."""

import math

import numpy as np

from gbt.core.comm import Comm
from gbt.kernels.data.fixed_point import LEAST, MASS, PEAK, TOTAL, quantise
from gbt.kernels.runtime.threads import team

NO_WEIGHTS = np.empty(0)


def _scale(bits: int, size: float) -> float:
    """The power of two that brings `size` just below 2^bits."""
    return math.ldexp(1.0, max(-900, min(900, bits - math.frexp(size)[1])))


class Quantiser:
    """Scales g and h by powers of two so that Σ|g| and Σh just fit in 62 bits.

    The right scales depend on the data alone. They seldom change between rounds, so the last
    ones are tried first, and checked in the same pass.
    """

    def __init__(self, comm: Comm) -> None:
        self.comm = comm
        self.scales = np.ones((2, 2))

    def __call__(
        self, g: np.ndarray, h: np.ndarray, weights: np.ndarray, rows: np.ndarray, stats: np.ndarray
    ) -> tuple[list[int], list[float]]:
        """Fill lanes G and H of `stats[rows]`.

        Returns their totals, and what a unit of G, a unit of H and the lightest row are worth.
        """
        reports = np.empty((team.size, 4, 2), np.int64)
        while True:
            quantise.unchecked(g, h, weights, rows, self.scales, stats, reports)
            tasks = [task for own in self.comm.gather(reports.tolist()) for task in own]
            used = self.scales.tolist()
            wanted: list[list[float]] = [[], []]
            for lane in range(2):
                bits = max([task[PEAK][lane] for task in tasks])
                if bits >= 0x7FF << 52:
                    raise ValueError("the objective gave a gradient or hessian that is not finite")
                rough = _scale(31, math.ldexp(1.0, (bits >> 52) - 1023))
                mass = sum([task[MASS][lane] for task in tasks]) / used[0][lane]
                wanted[0].append(rough)
                wanted[1].append(_scale(62, mass) if rough == used[0][lane] else rough)
            if wanted == used:
                totals = [sum([task[TOTAL][lane] for task in tasks]) for lane in range(2)]
                g_unit, h_unit = (1 / scale for scale in used[1])
                return totals, [g_unit, h_unit, min([task[LEAST][1] for task in tasks]) * h_unit]
            self.scales[:] = wanted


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
