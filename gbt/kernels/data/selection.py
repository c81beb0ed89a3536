"""Find the k-th key without sorting, and draw rows by their keys.

Selection counts keys by their leading digits and looks closer at one digit only. Counts add up
across threads and machines, so the answer is exact however the rows are shared out.
"""

from gbt.kernels.random import mix
from gbt.kernels.runtime.arrays import Array, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits
from gbt.kernels.runtime.jit import inline, kernel

LAST = 2**63 - 1  # the key of a row that takes no part


@inline
def sort_key(value: float) -> int:
    """An integer that orders as the float does."""
    bits = float_bits(value + 0.0)
    return bits ^ ((bits >> 63) & LAST)


@kernel
def count_digits(keys: Array, low: int, shift: int, counts: Array) -> None:
    """Count the keys from `low` on in steps of 2^shift; the last count is for all the others."""
    for task in prange(len(counts)):
        start, stop = share(len(keys), signed(task), len(counts))
        own, beyond = counts[task], u(counts.shape[1] - 1)
        for k in range(start, stop):
            digit = u(keys[u(k)] - low) >> u(shift)
            if digit < beyond:
                own[digit] += 1


@kernel
def gather_keys(keys: Array, low: int, shift: int, offsets: Array, out: Array) -> None:
    """Copy out the keys in [low, low + 2^shift); each task knows where its own go."""
    for task in prange(len(offsets)):
        start, stop = share(len(keys), signed(task), len(offsets))
        at = offsets[task]
        for k in range(start, stop):
            if u(keys[u(k)] - low) >> u(shift) == 0:
                out[at] = keys[u(k)]
                at += 1


@kernel
def weigh_digits(
    values: Array, groups: Array, weights: Array, lows: Array, shift: int, counts: Array
) -> None:
    """`count_digits` for a weighted quantile in each of many groups: counts[task, group, digit]."""
    for task in prange(len(counts)):
        start, stop = share(len(values), signed(task), len(counts))
        for k in range(start, stop):
            group = u(groups[u(k)])
            digit = u(sort_key(values[u(k)]) - lows[group]) >> u(shift)
            if digit < u(counts.shape[2]):
                counts[task, group, digit] += weights[u(k)]


@kernel
def random_keys(key: int, first_row: int, rows: Array, keys: Array) -> None:
    for k in prange(len(rows)):
        keys[k] = (mix(key, first_row + rows[k]) >> 1) & (2**62 - 1)


@kernel
def size_keys(
    g: Array, h: Array, weights: Array, by_hessian: bool, key: int, first_row: int, rows: Array,
    keys: Array,
) -> None:  # fmt: skip
    """Keys that put the largest |g| (or |g·h|) first; random low bits break the ties."""
    for k in prange(len(rows)):
        row, size = rows[k], 0.0
        for output in range(len(g)):
            size += abs(g[output, row] * h[output, row]) if by_hessian else abs(g[output, row])
        if len(weights):
            size *= weights[row]
        keys[k] = LAST - 1 - (float_bits(size) ^ (mix(key, first_row + row) & (2**26 - 1)))


@kernel
def redraw_rest(cut: int, key: int, first_row: int, rows: Array, keys: Array) -> None:
    """GOSS: rows up to `cut` are kept, and marked with -1; the rest get fresh random keys."""
    for k in prange(len(rows)):
        keys[k] = -1 if keys[k] <= cut else (mix(key, first_row + rows[k]) >> 1) & (2**62 - 1)


@kernel
def weigh_drawn(keys: Array, cut: int, boost: float, rows: Array, out: Array) -> None:
    """1 for a kept row, `boost` for a drawn one and 0 for the others."""
    for k in prange(len(rows)):
        out[rows[k]] = (keys[k] < 0) + boost * ((keys[k] >= 0) & (keys[k] <= cut))


@kernel
def separate_rows(weights: Array, counts: Array, out: Array) -> int:
    """List the rows of positive weight and then the others, both ascending; count the first."""
    tasks, size = len(counts), len(weights)
    for task in prange(tasks):
        start, stop = share(size, signed(task), tasks)
        count = 0
        for row in range(start, stop):
            count += weights[u(row)] > 0
        counts[task] = count
    drawn = 0
    for other in range(tasks):
        counts[other], drawn = drawn, drawn + counts[other]
    for task in prange(tasks):
        start, stop = share(size, signed(task), tasks)
        front, back = counts[task], drawn + start - counts[task]
        for row in range(start, stop):
            go = signed(weights[u(row)] > 0)
            out[u(back + (front - back) * go)] = row
            front, back = front + go, back + 1 - go
    return drawn
