"""The loops of a shortcut for exact search in large nodes. `column_group` puts them together.

A column's sorted values are grouped into up to 512 *coarse bins*, and a node sums its rows into
those as it would build a histogram. Each coarse bin also gets the sum of just its positive g.
However its rows are ordered, G_L can rise within it by at most that sum, and fall by at most the
sum of the others:

    G_L before the bin = g          G_L after it = g_end
    within it:   g_end - positive  <=  G_L  <=  g + positive

So `bounds` can rule out all the thresholds within a coarse bin at once. Those that it cannot rule
out are *hopeful*, and only their rows are sorted. The screen serves the two lanes G and H alone.

Each row has a *code* for each feature, which is its coarse bin. The codes of a *group* of features
lie side by side, so that one pass over the rows sums them all.
"""

from typing import NamedTuple

from gbt.kernels.records import Feature, G, H, Rules
from gbt.kernels.runtime.arrays import fill, signed, u
from gbt.kernels.runtime.intrinsics import add_pair, prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.shortcuts.bounds import any_may_reach
from gbt.kernels.types import Bytes, Ints, UInt16s, UInt32s

BINS = 512  # the most coarse bins
CELLS = BINS + 8  # with one for missing values, and padding to whole cache lines
FEW_VALUES = 256  # In a feature with no more values, each has a coarse bin to itself.
GROUP = 8  # the most features in a group
FAR = 96  # how many rows ahead to fetch from memory into the second-level cache
NEAR = 12  # how many rows ahead to fetch from there into the first
ALL_ROWS, POSITIVE_ROWS = 0, 1  # the two sets of sums


class Coarse(NamedTuple):
    """The codes, and each task's scratch for one group in one node."""

    codes: UInt16s  # [group, row, feature of the group]
    cells: Ints  # [task, ALL_ROWS or POSITIVE_ROWS, feature of the group, coarse bin, lane]
    shifts: Ints  # [task, feature of the group] `code >> shift` is the coarse bin in this node
    is_wanted: Bytes  # [task, coarse bin] 1 if its rows are to be sorted
    picked_rows: UInt32s  # [task, :] those rows


@inline
def shift_for(feature: Feature, n_rows: int) -> int:
    """By how many bits a node of so many rows shifts a feature's codes.

    Each bit joins the coarse bins in twos. That goes on until about 2√n are left: then a bound is
    loose by less than the noise in G_L.
    """
    shift = 0
    while feature.size > FEW_VALUES and (BINS >> shift) ** 2 > 8 * n_rows + 16:
        shift += 1
    return shift


@inline
def count_bins(shift: int) -> int:
    """How many coarse bins a shift leaves. The cell after them is for missing values."""
    return BINS >> shift


@loop
def sum_bins(codes: UInt16s, shifts: Ints, rows: UInt32s, stats: Ints, cells: Ints) -> None:
    """Sum `rows` into the `cells` of one group."""
    width = codes.shape[1]
    for j in range(width):
        of_all = cells[ALL_ROWS, j]
        of_positive = cells[POSITIVE_ROWS, j]
        for k in range(2 * (count_bins(shifts[j]) + 1)):
            of_all.flat[k] = 0
            of_positive.flat[k] = 0

    are_scattered = 3 * len(rows) < 2 * len(codes)
    n_prefetching = len(rows) - FAR if are_scattered else 0
    for k in range(len(rows)):
        if k < n_prefetching:
            prefetch_far(codes, rows[u(k + FAR)] * width + width // 2)
            prefetch_far(stats, rows[u(k + FAR)] * 2)
            prefetch(codes, rows[u(k + NEAR)] * width + width - 1)
            prefetch(stats, rows[u(k + NEAR)] * 2)
        row = rows[u(k)]
        g = stats[row, G]
        h = stats[row, H]
        # To halve the additions, a row with a positive g goes only to POSITIVE_ROWS for now.
        target = cells[u(g > 0)]
        for j in range(GROUP):  # With a constant, the compiler unrolls it.
            if j == width:
                break
            code = signed(codes[row, j])
            add_pair(target, 2 * (j * CELLS + (code >> shifts[j])), g, h)

    for j in range(width):
        of_all = cells[ALL_ROWS, j]
        of_positive = cells[POSITIVE_ROWS, j]
        for k in range(2 * (count_bins(shifts[j]) + 1)):
            of_all.flat[k] += of_positive.flat[k]


@loop
def list_filled(cells: Ints, buckets: Ints, bins: Ints) -> int:
    """Make a bucket of each cell that has rows, and return how many there are."""
    n_buckets = 0
    for b in range(len(cells)):
        g = cells[b, G]
        h = cells[b, H]
        buckets[u(n_buckets), G] = g
        buckets[u(n_buckets), H] = h
        bins[u(n_buckets)] = b
        n_buckets += h != 0  # An empty one is overwritten by the next.
    return n_buckets


@loop
def mark_hopeful(
    cells: Ints, positive: Ints, total: Ints, to_beat: float, rules: Rules, is_wanted: Bytes
) -> bool:
    """Mark the coarse bins in which a threshold may reach `to_beat`, and say if there are any.

    The last of the `cells` holds the missing values. The filled bin after a hopeful one is marked
    too, since a threshold lies halfway to the next value.
    """
    n_bins = len(cells) - 1
    has_missing = cells[n_bins, H] != 0
    any_hopeful = False
    fill(is_wanted[: n_bins + 1], 0)
    for missing_left in range(1 + has_missing):
        g = cells[n_bins, G] * missing_left
        h = cells[n_bins, H] * missing_left
        follows_hopeful = False
        for b in range(n_bins):
            g_end = g + cells[b, G]
            h_end = h + cells[b, H]
            g_low = g_end - positive[b, G]
            g_high = g + positive[b, G]
            is_hopeful = any_may_reach(to_beat, g_low, g_high, h, h_end, total, rules)
            if h_end > h:
                is_wanted[b] |= is_hopeful | follows_hopeful
                any_hopeful |= is_hopeful
                follows_hopeful = is_hopeful
            g, h = g_end, h_end
    return any_hopeful


@loop
def pick_rows(
    codes: UInt16s, j: int, shift: int, rows: UInt32s, is_wanted: Bytes, picked_rows: UInt32s
) -> int:
    """List the rows whose coarse bin in the group's feature j is wanted, and return how many."""
    n_picked = 0
    for k in range(len(rows)):
        picked_rows[u(n_picked)] = rows[k]  # The next row overwrites it, unless it is counted.
        n_picked += is_wanted[u(codes[rows[k], u(j)] >> shift)]
    return n_picked


@loop
def add_unwanted(cells: Ints, is_wanted: Bytes, buckets: Ints) -> None:
    """Add the sums of the unwanted coarse bins to `buckets`, which hold the wanted bins' values.

    Each joins the first bucket after it, so that every boundary between buckets has its true G_L.
    Those at the end join the last bucket.

        coarse bins   | unwanted | wanted: a b c | unwanted | wanted: d e | unwanted |
        buckets       | unwanted + a | b | c | unwanted + d | e + unwanted |
    """
    next_bucket = 0
    g = 0
    h = 0
    for b in range(len(cells)):
        if not is_wanted[b]:
            g += cells[b, G]
            h += cells[b, H]
            continue
        first_bucket = next_bucket
        h_to_pass = cells[b, H]  # A bin's buckets are those whose H add up to its own.
        while h_to_pass:
            h_to_pass -= buckets[next_bucket, H]
            next_bucket += 1
        add_pair(buckets, 2 * first_bucket, g, h)
        g = 0
        h = 0
    add_pair(buckets, 2 * (next_bucket - 1), g, h)
