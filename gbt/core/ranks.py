"""Order statistics of rows that may lie on several machines, by radix selection.

Nothing is sorted. The keys are counted by their leading digit, and the running count tells which
digit the wanted key has. The keys with that digit are then counted by their next digit, and so on.
Machines need only add up their counts. One machine alone has shortcuts, which move the keys.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from gbt.core.comm import Comm
from gbt.core.sums import whole_weights
from gbt.kernels.data import group_ranks, selection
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
    if comm.size == 1:
        keys = _quantile_keys_here(values, weights, groups, n_groups, q, comm)
    else:
        keys = _quantile_keys_anywhere(values, weights, groups, n_groups, q, comm)
    bits = keys ^ ((keys >> 63) & LARGEST_KEY)  # This undoes `sort_key`.
    lower, upper = bits.view(np.float64).T
    return np.where(lower == upper, lower, 0.5 * lower + 0.5 * upper)


def _quantile_keys_anywhere(
    values: Floats, weights: Floats, groups: Indices, n_groups: int, q: float, comm: Comm
) -> Ints:
    """[group, lower or upper] the `sort_key` of the two ends of each group's quantile."""
    integer_weights = whole_weights(weights, len(values), comm)
    totals = np.zeros(n_groups, np.int64)
    np.add.at(totals, groups, integer_weights)
    lower_ranks, upper_ranks = _ranks_of(q, comm.sum(totals)).T
    lower = upper = _keys_at_ranks(values, integer_weights, groups, lower_ranks, comm)
    if (lower_ranks != upper_ranks).any():
        upper = _keys_at_ranks(values, integer_weights, groups, upper_ranks, comm)
    return np.column_stack([lower, upper])


def _quantile_keys_here(
    values: Floats, weights: Floats, groups: Indices, n_groups: int, q: float, comm: Comm
) -> Ints:
    """The same keys, in a small part of the time, if no other machine has any rows."""
    is_even = not len(weights) or weights.min() == weights.max()
    integer_weights = (
        np.empty(0, np.int64) if is_even else whole_weights(weights, len(values), comm)
    )
    starts = np.zeros(n_groups + 1, np.int64)
    keys = np.empty(len(values), np.int64)
    key_weights = np.empty_like(integer_weights)
    group_ranks.gather_groups(values, groups, integer_weights, starts, keys, key_weights)

    weight_before = starts if is_even else np.append(0, key_weights.cumsum())[starts]
    ranks = _ranks_of(q, weight_before[1:] - weight_before[:-1])
    found = np.zeros((n_groups, 2), np.int64)
    n_shared = len(keys) if n_groups > 1 else 0
    group_ranks.select_in_groups.unchecked(keys, key_weights, starts, ranks, found, n_rows=n_shared)
    return found


def _ranks_of(q: float, totals: Ints) -> Ints:
    """[group, lower or upper] the ceiling of q × total, and its floor plus 1.

    They differ only if it is whole. It is worked out in Python's integers, so nothing is rounded.
    """
    numerator, denominator = _as_meant(q).as_integer_ratio()
    products = [total * numerator for total in totals.tolist()]
    ranks = np.empty((len(products), 2), np.int64)
    ranks[:, group_ranks.LOWER] = [-(-product // denominator) for product in products]
    ranks[:, group_ranks.UPPER] = [product // denominator + 1 for product in products]
    return ranks


@lru_cache
def _as_meant(q: float) -> Fraction:
    """Return 1/10 for 0.1, whose float is a little more.

    The float of 0.9 is a little more too, so otherwise the two would not mirror each other.
    """
    simple = Fraction(q).limit_denominator(10**6)
    return simple if simple < 1 and math.isclose(simple, q, rel_tol=1e-12) else Fraction(q)


def _keys_at_ranks(values: Floats, weights: Ints, groups: Indices, ranks: Ints, comm: Comm) -> Ints:
    """Return the key of the value at which each group's cumulative weight reaches its rank.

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
    return keys
