"""A shortcut for exact search in large nodes: only the rows of hopeful bins are sorted.

A column's values are grouped into bins. Within one, G_L can rise by at most the sum of its
positive g, and fall by at most that of its negative g. Once the best boundary between bins has
been judged, those bounds leave few bins that could hold a better one. It serves two lanes only.
"""

from typing import NamedTuple

from gbt.kernels.records import G, H
from gbt.kernels.runtime.arrays import Array, Record, fill, signed, u
from gbt.kernels.runtime.intrinsics import add_pair, prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.pruned import stride_may_reach

BINS = 512
ROOM = BINS + 8  # missing values have one more
FEW_VALUES = 256  # with no more, each value has a bin to itself
GROUP = 8  # the most features that are summed in one pass over the rows
FAR, NEAR = 96, 12  # how many rows ahead to prefetch


class Coarse(NamedTuple):
    codes: Array  # uint16 [group, row, feature] twice its bin, plus 1 if its value is shared
    cells: Array  # [task, :, feature of the group, bin, lane] of all its rows, then those of g > 0
    shifts: Array  # [task, feature of the group] from a code to its bin in this node
    wanted: Array  # [task, bin] whether its rows are to be sorted
    rows: Array  # [task, 2, :] those that share a value, and those that are to be sorted
    seen: Array  # [task, rank] all 0 between calls


@inline
def shift_for(feature: Record, n_rows: int) -> int:
    """Join bins in twos until about 2√n are left: then a bound is loose by less than the noise."""
    shift = 1
    while feature.size > FEW_VALUES and (2 * BINS >> shift) ** 2 > 8 * n_rows + 16:
        shift += 1
    return shift


@loop
def sum_bins(
    codes: Array, shifts: Array, rows: Array, stats: Array, cells: Array, tied: Array
) -> int:
    """Fill `cells`. List the rows that may share a value, and return how many."""
    count, width = 0, codes.shape[1]
    for j in range(width):
        every, positive = cells[0, j], cells[1, j]
        for k in range(2 * (2 * BINS >> shifts[j]) + 2):
            every.flat[k] = positive.flat[k] = 0
    fetching = len(rows) - FAR if 3 * len(rows) < 2 * len(codes) else 0
    for k in range(len(rows)):
        if k < fetching:
            prefetch_far(codes, rows[u(k + FAR)] * width + width // 2)
            prefetch_far(stats, rows[u(k + FAR)] * 2)
            prefetch(codes, rows[u(k + NEAR)] * width + width - 1)
            prefetch(stats, rows[u(k + NEAR)] * 2)
        row, shared = rows[u(k)], 0
        g, h = stats[row, G], stats[row, H]
        own = cells[u(g > 0)]
        for j in range(GROUP):  # a constant, so that the compiler unrolls it
            if j == width:
                break
            code = signed(codes[row, j])
            add_pair(own, 2 * (j * ROOM + (code >> shifts[j])), g, h)
            shared |= code
        tied[u(count)] = row
        count += shared & 1
    for j in range(width):  # so far a row is in just one of the two
        every, positive = cells[0, j], cells[1, j]
        for k in range(2 * (2 * BINS >> shifts[j]) + 2):
            every.flat[k] += positive.flat[k]
    return count


@loop
def count_repeats(codes: Array, j: int, ranks: Array, tied: Array, rows: Array, seen: Array) -> int:
    """How many of the `tied` rows have the value of an earlier one. `rows` is scratch."""
    size = count = 0
    for k in range(len(tied)):
        rows[u(size)] = tied[k]
        size += codes[tied[k], u(j)] & 1
    rows = rows[:size]
    for k in range(len(rows)):
        rank = ranks[rows[k]]
        count, seen[rank] = count + seen[rank], 1
    if len(seen) < 32 * len(rows):
        fill(seen, 0)
        return count
    for k in range(len(rows)):
        seen[ranks[rows[k]]] = 0
    return count


@loop
def list_bins(cells: Array, buckets: Array, bins: Array) -> int:
    """A bucket for each cell that has rows."""
    size = 0
    for b in range(len(cells)):
        buckets[u(size), G], buckets[u(size), H], bins[u(size)] = cells[b, G], cells[b, H], b
        size += cells[b, H] != 0
    return size


@loop
def mark_hopeful(
    cells: Array, positive: Array, total: Array, bar: float, rules: Record, wanted: Array
) -> bool:
    """Mark the bins in which a boundary may reach `bar`, and say whether there are any.

    The bin after a hopeful one is marked too, since a threshold needs the next value.
    """
    top, is_found = len(cells) - 1, False
    fill(wanted[: top + 1], 0)
    for missing_left in range(1 + (cells[top, H] != 0)):
        g, h, follows = cells[top, G] * missing_left, cells[top, H] * missing_left, False
        for b in range(top):
            g_end, h_end, rise = g + cells[b, G], h + cells[b, H], positive[b, G]
            is_hopeful = stride_may_reach(bar, g_end - rise, g + rise, h, h_end, total, rules)
            if h_end > h:
                wanted[b] |= is_hopeful | follows
                is_found, follows = is_found | is_hopeful, is_hopeful
            g, h = g_end, h_end
    return is_found


@loop
def pick_rows(codes: Array, j: int, shift: int, rows: Array, wanted: Array, picked: Array) -> int:
    count = 0
    for k in range(len(rows)):
        picked[u(count)] = rows[k]
        count += wanted[u(codes[rows[k], u(j)] >> shift)]
    return count


@loop
def add_unwanted(cells: Array, wanted: Array, buckets: Array) -> None:
    """`buckets` holds the wanted bins' values. Each other bin joins the next, or else the last."""
    at = g = h = 0
    for b in range(len(cells)):
        if not wanted[b]:
            g, h = g + cells[b, G], h + cells[b, H]
            continue
        first, rest = at, cells[b, H]
        while rest:
            at, rest = at + 1, rest - buckets[at, H]
        add_pair(buckets, 2 * first, g, h)
        g = h = 0
    add_pair(buckets, 2 * (at - 1), g, h)
