"""Order statistics of rows that may lie on several machines, by radix selection.

Nothing is sorted. The keys are counted by their leading digit, and the running count tells which
digit the wanted key has. The keys with that digit are then counted by their next digit, and so on.
Machines need only add up their counts.
"""

import math
from fractions import Fraction

import numpy as np

from gbt.core.comm import Comm
from gbt.core.sums import whole_weights
from gbt.kernels.data import selection
from gbt.kernels.data.sorting import LARGEST_KEY
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Indices, Ints

DIGIT_BITS = 11
FEW_KEYS = 2**14  # So many keys are handed to `np.partition`.


def kth_smallest(keys: Ints, k: int, bits: int, comm: Comm) -> int:
    """Return the k-th smallest of all machines' keys, counting from 1.

    The keys are below 2^bits. Negative keys take no part.
    """
    if comm.size == 1 and len(keys) <= FEW_KEYS:
        unsigned = keys.astype(np.uint64)  # This puts the negative keys last.
        unsigned.partition(k - 1)
        return int(unsigned[k - 1])

    # The wanted key is always the k-th smallest of those in [low, low + 2^shift).
    low = 0
    shift = bits
    while True:
        shift = max(0, shift - DIGIT_BITS)
        task_counts = np.zeros((this_thread.n_tasks, 2**DIGIT_BITS + 1), np.int64)
        selection.count_digits(keys, low, shift, task_counts)
        counts = comm.sum(task_counts.sum(axis=0))
        digit = int(np.searchsorted(counts.cumsum(), k))
        low += digit << shift
        k -= int(counts[:digit].sum())
        if shift == 0:
            return low
        if counts[digit] <= FEW_KEYS:
            sizes = task_counts[:, digit]
            remaining = np.empty(sizes.sum(), np.int64)
            selection.gather_keys(keys, low, shift, sizes.cumsum() - sizes, remaining)
            return int(np.partition(np.concatenate(comm.gather(remaining)), k - 1)[k - 1])


def group_quantiles(
    values: Floats, weights: Floats, groups: Indices, n_groups: int, q: float, comm: Comm
) -> Floats:
    """Return each group's weighted q-quantile. If a whole interval qualifies, take its middle."""
    integer_weights = whole_weights(weights, len(values), comm)
    totals = np.zeros(n_groups, np.int64)
    np.add.at(totals, groups, integer_weights)

    # The rank q × total is worked out in Python's integers, so that nothing is rounded. The lower
    # rank is its ceiling and the upper one its floor plus 1. They differ only if it is whole.
    numerator, denominator = _as_meant(q).as_integer_ratio()
    products = [total * numerator for total in comm.sum(totals).tolist()]
    lower_ranks = np.array([-(-product // denominator) for product in products])
    upper_ranks = np.array([product // denominator + 1 for product in products])
    lower = _values_at_ranks(values, integer_weights, groups, lower_ranks, comm)
    if (lower_ranks == upper_ranks).all():
        return lower
    upper = _values_at_ranks(values, integer_weights, groups, upper_ranks, comm)
    return 0.5 * lower + 0.5 * upper


def _as_meant(q: float) -> Fraction:
    """Return 1/10 for 0.1, whose float is a little more.

    The float of 0.9 is a little more too, so otherwise the two would not mirror each other.
    """
    simple = Fraction(q).limit_denominator(10**6)
    return simple if simple < 1 and math.isclose(simple, q, rel_tol=1e-12) else Fraction(q)


def _values_at_ranks(
    values: Floats, weights: Ints, groups: Indices, ranks: Ints, comm: Comm
) -> Floats:
    """Return the value at which each group's cumulative weight reaches its rank.

    The value's `sort_key` is found one byte at a time, from the highest byte down.
    """
    n_groups = len(ranks)
    keys = np.full(n_groups, -(2**63))
    for shift in range(56, -1, -8):
        task_weights = np.zeros((this_thread.n_tasks, n_groups, 256), np.int64)
        selection.weigh_digits(values, groups, weights, keys, shift, task_weights)
        digit_weights = comm.sum(task_weights.sum(axis=0))
        cumulative = digit_weights.cumsum(axis=1)
        digits = np.minimum((cumulative < ranks[:, None]).sum(axis=1), 255)
        keys = keys + (digits << shift)
        ranks = ranks - (cumulative - digit_weights)[np.arange(n_groups), digits]
    bits = keys ^ ((keys >> 63) & LARGEST_KEY)  # This undoes `sort_key`.
    return bits.view(np.float64)
