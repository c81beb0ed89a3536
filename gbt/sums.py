"""Sums and order statistics over rows that are the same for any threads and machines."""

import math

import numpy as np

from gbt.comm import Comm
from gbt.kernels import selection
from gbt.kernels.fixed_point import LEAST, MASS, PEAK, TOTAL, quantise
from gbt.kernels.threads import team

NO_WEIGHTS = np.empty(0)
DIGIT_BITS = 11
FEW_KEYS = 2**14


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


def kth_smallest(keys: np.ndarray, k: int, bits: int, comm: Comm) -> int:
    """The k-th smallest (from 1) of all machines' keys in [0, 2^bits); negative keys are out."""
    low, shift = 0, bits
    if comm.size == 1 and len(keys) <= FEW_KEYS:
        return int(np.partition(keys[keys >= 0], k - 1)[k - 1])
    while True:
        shift = max(0, shift - DIGIT_BITS)
        counts = np.zeros((team.size, 2**DIGIT_BITS + 1), np.int64)
        selection.count_digits(keys, low, shift, counts)
        totals = comm.sum(counts.sum(axis=0))
        digit = int(np.searchsorted(totals.cumsum(), k))
        low, k = low + (digit << shift), k - int(totals[:digit].sum())
        if shift == 0:
            return low
        if totals[digit] <= FEW_KEYS:
            own = counts[:, digit]
            found = np.empty(own.sum(), np.int64)
            selection.gather_keys(keys, low, shift, own.cumsum() - own, found)
            return int(np.partition(np.concatenate(comm.gather(found)), k - 1)[k - 1])


def group_quantiles(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int, q: float, comm: Comm
) -> np.ndarray:
    """Each group's weighted q-quantile; the midpoint if a whole interval qualifies."""
    whole, totals = whole_weights(weights, len(values), comm), np.zeros(n_groups, np.int64)
    np.add.at(totals, groups, whole)
    top, bottom = float(q).as_integer_ratio()
    exact = [total * top for total in comm.sum(totals).tolist()]
    lower = np.array([-(-rank // bottom) for rank in exact])
    upper = np.array([rank // bottom + 1 for rank in exact])
    found = _select(values, whole, groups, lower, comm)
    if (lower == upper).all():
        return found
    return 0.5 * found + 0.5 * _select(values, whole, groups, upper, comm)


def _select(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, ranks: np.ndarray, comm: Comm
) -> np.ndarray:
    """The value at which each group's cumulative weight reaches its rank, a byte at a time."""
    lows, each = np.full(len(ranks), -(2**63)), np.arange(len(ranks))
    for shift in range(56, -1, -8):
        counts = np.zeros((team.size, len(ranks), 256), np.int64)
        selection.weigh_digits(values, groups, weights, lows, shift, counts)
        totals = comm.sum(counts.sum(axis=0))
        reached = totals.cumsum(axis=1)
        digits = np.minimum((reached < ranks[:, None]).sum(axis=1), 255)
        lows, ranks = lows + (digits << shift), ranks - (reached - totals)[each, digits]
    return (lows ^ ((lows >> 63) & selection.LAST)).view(np.float64)
