"""Draw an exact number of rows: give each a key, and take those up to the k-th smallest key.

The first three kernels find the k-th key without sorting, by counting keys by their digits.
`gbt.core.ranks` runs them, and explains the method. The others make the keys and mark the rows.
A random key is a hash of the row's number, so a draw is the same on any threads and machines.
"""

from gbt.kernels.data.sorting import LARGEST_KEY, first_above, sort_key
from gbt.kernels.random import mix, uniform
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits
from gbt.kernels.runtime.jit import inline, kernel
from gbt.kernels.types import Floats, Indices, Ints, UInt32s

KEPT = -1  # the key of a row that GOSS keeps for its large gradient
TIE_BITS = 2**26 - 1  # the low bits of a gradient's size that are scrambled, to break ties


@kernel
def count_digits(keys: Ints, low: int, shift: int, counts: Ints) -> None:
    """Count the keys by their digit `(key - low) >> shift`, in `counts[task, digit]`.

    Keys that lie beyond the digits are not counted. Nor are those below `low`, because unsigned
    arithmetic makes their digit huge. The last column stays 0, and only parts the tasks' counts.
    """
    for task in prange(len(counts)):
        start, stop = share(len(keys), signed(task), len(counts))
        task_counts = counts[task]
        n_digits = u(counts.shape[1] - 1)
        for k in range(start, stop):
            digit = u(keys[u(k)] - low) >> u(shift)
            if digit < n_digits:
                task_counts[digit] += 1


@kernel
def gather_keys(keys: Ints, low: int, shift: int, task_starts: Ints, gathered: Ints) -> None:
    """Copy the keys in [low, low + 2^shift) to `gathered`, each task from its own start on."""
    for task in prange(len(task_starts)):
        start, stop = share(len(keys), signed(task), len(task_starts))
        position = task_starts[task]
        for k in range(start, stop):
            if u(keys[u(k)] - low) >> u(shift) == 0:
                gathered[position] = keys[u(k)]
                position += 1


@kernel
def weigh_digits(
    values: Floats, groups: Indices, weights: Ints, lows: Ints, shift: int, totals: Ints
) -> None:
    """Do as `count_digits` does for many groups at once, with weights in place of counts.

    It adds to `totals[task, group, digit]`. Each group counts its digits from its own low key.
    """
    for task in prange(len(totals)):
        start, stop = share(len(values), signed(task), len(totals))
        for k in range(start, stop):
            group = u(groups[u(k)])
            digit = u(sort_key(values[u(k)]) - lows[group]) >> u(shift)
            if digit < u(totals.shape[2]):
                totals[task, group, digit] += weights[u(k)]


@inline
def _random_key(key: int, row: int) -> int:
    """Return a random integer in [0, 2⁶²)."""
    return (mix(key, row) >> 1) & (2**62 - 1)


@kernel
def random_keys(key: int, first_row: int, rows: UInt32s, keys: Ints) -> None:
    """Give each of the rows a random key. `first_row` is this machine's first among all rows."""
    for k in prange(len(rows)):
        keys[k] = _random_key(key, first_row + rows[k])


@kernel
def size_keys(
    g: Floats,
    h: Floats,
    weights: Floats,
    by_hessian: bool,
    key: int,
    first_row: int,
    rows: UInt32s,
    keys: Ints,
) -> None:
    """GOSS's first step: give the smallest keys to the rows of the largest |g|, or |g·h|.

    g and h are [output, row], and a row's size is summed over its outputs. The bits of a positive
    float order as it does, so they are subtracted from a constant to reverse that order.
    """
    for k in prange(len(rows)):
        row = rows[k]
        size = 0.0
        for output in range(len(g)):
            size += abs(g[output, row] * h[output, row]) if by_hessian else abs(g[output, row])
        if len(weights):
            size *= weights[row]
        tie_breaker = mix(key, first_row + row) & TIE_BITS
        keys[k] = LARGEST_KEY - 1 - (float_bits(size) ^ tie_breaker)


@kernel
def redraw_rest(cut: int, key: int, first_row: int, rows: UInt32s, keys: Ints) -> None:
    """GOSS's second step: mark the keys up to `cut` as KEPT, and make the others random."""
    for k in prange(len(rows)):
        keys[k] = KEPT if keys[k] <= cut else _random_key(key, first_row + rows[k])


@kernel
def weigh_drawn(keys: Ints, cut: int, boost: float, rows: UInt32s, weights: Floats) -> None:
    """Give a KEPT row the weight 1, a row with a key up to `cut` `boost`, and any other row 0.

    It multiplies where it could branch, since the processor could never guess a random draw.
    """
    for k in prange(len(rows)):
        is_kept = keys[k] < 0
        is_drawn = (keys[k] >= 0) & (keys[k] <= cut)
        weights[rows[k]] = is_kept + boost * is_drawn


@kernel
def separate_rows(weights: Floats, drawn_before: Ints, order: UInt32s) -> int:
    """List the rows of positive weight, and after them the others. Return how many come first.

        weights   0  2  0  1  1        order   1  3  4 | 0  2

    Each task first counts its drawn rows. From those counts it knows where its rows go in both
    parts, so all tasks can write at once. `drawn_before` is scratch, with an element for each task.
    """
    n_tasks = len(drawn_before)
    n_rows = len(weights)
    for task in prange(n_tasks):
        start, stop = share(n_rows, signed(task), n_tasks)
        count = 0
        for row in range(start, stop):
            count += weights[u(row)] > 0
        drawn_before[task] = count

    n_drawn = 0
    for earlier in range(n_tasks):
        drawn_in_task = drawn_before[earlier]
        drawn_before[earlier] = n_drawn
        n_drawn += drawn_in_task

    for task in prange(n_tasks):
        start, stop = share(n_rows, signed(task), n_tasks)
        next_drawn = drawn_before[task]
        next_other = n_drawn + start - drawn_before[task]
        for row in range(start, stop):
            is_drawn = signed(weights[u(row)] > 0)
            order[u(next_other + (next_drawn - next_other) * is_drawn)] = row  # without a branch
            next_drawn += is_drawn
            next_other += 1 - is_drawn
    return n_drawn


@kernel
def count_draws(key: int, size: int, row_ends: Floats, counts: Floats) -> None:
    """Draw `size` points on a line, and count each for the first row that ends beyond it."""
    n_rows = len(row_ends)
    for draw in range(size):
        place = uniform(key, draw)
        point = place * row_ends[n_rows - 1]
        row = min(int(place * n_rows), n_rows - 1)  # This is right if all rows are equally likely.
        if row_ends[row] <= point or (row and row_ends[row - 1] > point):
            row = first_above(row_ends, 0, n_rows, point)
        if row < n_rows:
            counts[row] += 1
