"""Order statistics of rows that may lie on several machines."""

import numpy as np

from gbt.core.comm import Comm
from gbt.core.sums import whole_weights
from gbt.kernels.data import selection
from gbt.kernels.runtime.threads import this_thread

DIGIT_BITS = 11
FEW_KEYS = 2**14


def kth_smallest(keys: np.ndarray, k: int, bits: int, comm: Comm) -> int:
    """The k-th smallest (from 1) of all machines' keys in [0, 2^bits); negative keys are out."""
    low, shift = 0, bits
    if comm.size == 1 and len(keys) <= FEW_KEYS:
        unsigned = keys.astype(np.uint64)  # so that the negative come last
        unsigned.partition(k - 1)
        return int(unsigned[k - 1])
    while True:
        shift = max(0, shift - DIGIT_BITS)
        counts = np.zeros((this_thread.n_tasks, 2**DIGIT_BITS + 1), np.int64)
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
        counts = np.zeros((this_thread.n_tasks, len(ranks), 256), np.int64)
        selection.weigh_digits(values, groups, weights, lows, shift, counts)
        totals = comm.sum(counts.sum(axis=0))
        reached = totals.cumsum(axis=1)
        digits = np.minimum((reached < ranks[:, None]).sum(axis=1), 255)
        lows, ranks = lows + (digits << shift), ranks - (reached - totals)[each, digits]
    return (lows ^ ((lows >> 63) & selection.LAST)).view(np.float64)
