"""Build histograms (LightGBM paper, Algorithm 1): add each row's g and h to the cell of its bin.

A node's histogram is int64 [cell, lane], for all features at once. A *narrow* column holds a byte
for each row, and has 260 cells whether or not it uses them all (`NARROW_CELLS` says why):

    codes[row]      |   3   |  200  |  ...          one byte for each column
    hist            | cells 0 to 259 | cells 260 to 519 | ...
                       ^ 3                          ^ 260 + 200

Most of a fit is spent here. It is fast because a row's codes are neighbours in memory, its g and h
are read once for all columns, and one 128-bit instruction adds both. Only the columns that the tree
has drawn are built; the cells of the others are never read.
"""

from gbt.kernels.records import (
    NARROW,
    NARROW_CELLS,
    SPARSE,
    WIDE,
    Bins,
    Block,
    G,
    H,
    OtherBins,
    Rules,
)
from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.intrinsics import add_eight, add_pair, add_quad, prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.shortcuts.four_columns import add_by_fours, suits_four_columns
from gbt.kernels.types import Bytes, Indices, Ints, Records, UInt32s

BLOCK_COLUMNS = 32  # The cells of so many columns stay in the second-level cache together.
FAR = 40  # how many rows ahead to fetch from memory into the second-level cache
NEAR = 5  # how many rows ahead to fetch from there into the first
SMALL_TABLE = 2**19  # So many codes stay in the second-level cache without help.


@inline
def _add_row(hist: Ints, cell: int, g: int, h: int, stats: Ints, row: int, n_lanes: int) -> None:
    """Add one row's lanes to one cell, eight at a time and then two at a time."""
    if n_lanes == 4:
        add_quad(hist, 4 * cell, stats, 4 * row)
        return
    in_eights = n_lanes // 8 * 8
    for lane in range(0, in_eights, 8):
        add_eight(hist, cell * n_lanes + lane, stats, row * n_lanes + lane)
    if not in_eights:
        add_pair(hist, cell * n_lanes, g, h)
    for lane in range(max(in_eights, 2), n_lanes, 2):
        add_pair(hist, cell * n_lanes + lane, stats[row, u(lane)], stats[row, u(lane + 1)])


@inline
def _rows_that_prefetch(codes: Indices, rows: UInt32s) -> int:
    """How many of the first rows should ask for later ones."""
    if not len(rows) or codes.size < SMALL_TABLE:
        return 0
    are_neighbours = rows[-1] - rows[0] < len(rows)
    if are_neighbours and codes.shape[1] <= 64:  # The processor sees that pattern by itself.
        return 0
    return len(rows) - NEAR


@inline
def _prefetch_rows(
    codes: Indices, start: int, stop: int, stats: Ints, n_lanes: int, rows: UInt32s, k: int
) -> None:
    """The rows of a deep node lie far apart, so ask for those that come soon after `rows[k]`."""
    far_row = rows[u(min(k + FAR, len(rows) - 1))]
    near_row = rows[u(k + NEAR)]
    for column in (start, stop - 1):  # A row's codes may straddle two cache lines.
        prefetch_far(codes, far_row * codes.shape[1] + column)
        prefetch(codes, near_row * codes.shape[1] + column)
    prefetch_far(stats, far_row * n_lanes)
    prefetch(stats, near_row * n_lanes)


@inline
def _add_narrow(
    codes: Bytes, groups: Records, stats: Ints, rows: UInt32s, hist: Ints, n_lanes: int
) -> None:
    n_prefetching = _rows_that_prefetch(codes, rows)
    start = groups[0].column
    stop = groups[-1].column + 1
    for k in range(len(rows)):
        if k < n_prefetching:
            _prefetch_rows(codes, start, stop, stats, n_lanes, rows, k)
        row = rows[u(k)]
        g = stats[row, G]
        h = stats[row, H]
        bins = codes[row]
        for j in range(len(groups)):
            column = groups[u(j)].column
            _add_row(hist, column * NARROW_CELLS + bins[u(column)], g, h, stats, row, n_lanes)


@inline
def _add_unrolled(
    codes: Bytes, start: int, stop: int, stats: Ints, rows: UInt32s, hist: Ints
) -> None:
    """The same for the usual case: two lanes, and all the columns from `start` up to `stop`."""
    cells = hist[start * NARROW_CELLS :]
    n_fours = (stop - start) >> 2
    n_prefetching = _rows_that_prefetch(codes, rows)
    for k in range(len(rows)):
        if k < n_prefetching:
            _prefetch_rows(codes, start, stop, stats, 2, rows, k)
        row = rows[u(k)]
        g = stats[row, G]
        h = stats[row, H]
        bins = codes[row]
        # This is one loop over the columns j, taken in fours and then singly. Because the limit
        # of the fours is a constant, the compiler unrolls them, with each j * 260 worked out.
        for four in range(BLOCK_COLUMNS // 4):
            if four == n_fours:
                break
            for j in range(4 * four, 4 * four + 4):
                add_pair(cells, 2 * (j * NARROW_CELLS + bins[u(start + j)]), g, h)
        for j in range(4 * n_fours, stop - start):
            add_pair(cells, 2 * (j * NARROW_CELLS + bins[u(start + j)]), g, h)


@loop
def add_narrow(codes: Bytes, groups: Records, stats: Ints, rows: UInt32s, hist: Ints) -> None:
    """Add `rows` to the narrow columns of one block's `groups`. This is gbt's hottest loop."""
    n_lanes = stats.shape[1]
    start = groups[0].column
    stop = groups[-1].column + 1
    if n_lanes == 2 and stop - start == len(groups):
        _add_unrolled(codes, start, stop, stats, rows, hist)
    elif n_lanes == 2:  # With a constant, the compiler drops the loop over further lanes.
        _add_narrow(codes, groups, stats, rows, hist, 2)
    elif n_lanes == 4:  # Rows are counted, as for `min_samples_leaf`.
        _add_narrow(codes, groups, stats, rows, hist, 4)
    else:
        _add_narrow(codes, groups, stats, rows, hist, n_lanes)


@loop
def add_wide(codes: Indices, groups: Records, stats: Ints, rows: UInt32s, hist: Ints) -> None:
    """The same for wide columns, which have over 256 cells each."""
    n_lanes = stats.shape[1]
    n_prefetching = _rows_that_prefetch(codes, rows)
    for k in range(len(rows)):
        if k < n_prefetching:
            _prefetch_rows(codes, groups[0].column, groups[-1].column + 1, stats, n_lanes, rows, k)
        row = rows[k]
        g = stats[row, G]
        h = stats[row, H]
        bins = codes[row]
        for j in range(len(groups)):
            cell = groups[j].cell + bins[u(groups[j].column)]
            if n_lanes == 2:
                add_pair(hist, 2 * cell, g, h)
            else:
                _add_row(hist, cell, g, h, stats, row, n_lanes)


@loop
def add_sparse(other: OtherBins, stats: Ints, rows: UInt32s, hist: Ints) -> None:
    """Add `rows` to the cells that they have entries in. Their absent values cost nothing."""
    starts = other.row_starts
    cells = other.row_cells
    n_lanes = stats.shape[1]
    for k in range(len(rows)):
        if k + FAR < len(rows):
            prefetch(starts, signed(rows[u(k + FAR)]))
            prefetch(cells, starts[rows[u(k + 2 * NEAR)]])
        row = rows[u(k)]
        g = stats[row, G]
        h = stats[row, H]
        for entry in range(starts[row], starts[u(row + 1)]):
            if n_lanes == 2:
                add_pair(hist, 2 * cells[u(entry)], g, h)
            else:
                _add_row(hist, cells[u(entry)], g, h, stats, row, n_lanes)


@loop
def add_to_block(
    bins: Bins,
    other: OtherBins | None,
    rules: Rules,
    block: Block,
    stats: Ints,
    rows: UInt32s,
    hist: Ints,
) -> None:
    """Add `rows` to one block of narrow or wide columns. Sparse ones cannot be built apart.

    `other` is `bins.other`, as an argument that Numba can test.
    """
    groups = bins.groups[block.start : block.stop]
    is_by_fours = block.storage != SPARSE and suits_four_columns(rules, groups, stats, rows)
    if block.storage == NARROW:
        if is_by_fours:  # This is a shortcut to the same sums.
            add_by_fours(bins.narrow_columns, groups, stats, rows, hist)
        else:
            add_narrow(bins.narrow_rows, groups, stats, rows, hist)
    if other is not None and block.storage == WIDE:
        if is_by_fours:
            add_by_fours(other.wide_columns, groups, stats, rows, hist)
        else:
            add_wide(other.wide_rows, groups, stats, rows, hist)


@loop
def add_to_all_columns(
    bins: Bins, other: OtherBins | None, rules: Rules, stats: Ints, rows: UInt32s, hist: Ints
) -> None:
    """Add `rows` to every column that is built."""
    has_sparse_block = False
    for b in range(len(bins.full_blocks)):
        block = bins.full_blocks[b]
        add_to_block(bins, other, rules, block, stats, rows, hist)
        has_sparse_block |= block.storage == SPARSE
    if other is not None and has_sparse_block:
        add_sparse(other, stats, rows, hist)


# Between the cells of two groups there may be some that are unused, or whose column is not built.
# So the next functions take a block as *runs* of cells: one for each group, or one for all that
# are sparse.


@inline
def _n_runs(block: Block) -> int:
    return 1 if block.storage == SPARSE else block.stop - block.start


@inline
def _cells_of_run(block: Block, groups: Records, run: int) -> tuple[int, int]:
    first = block.start + run
    last = block.stop - 1 if block.storage == SPARSE else first
    return groups[first].cell, groups[last].cell_end


@loop
def clear_cells(hist: Ints, block: Block, groups: Records) -> None:
    """hist = 0, in a block's cells."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, groups, run)
        cells = hist[start:stop]
        for k in range(cells.size):
            cells.flat[k] = 0


@loop
def add_cells(hist: Ints, part: Ints, block: Block, groups: Records) -> None:
    """hist += part, in a block's cells."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, groups, run)
        cells = hist[start:stop]
        added = part[start:stop]
        for k in range(cells.size):
            cells.flat[k] += added.flat[k]


@loop
def subtract_cells(hist: Ints, part: Ints, block: Block, groups: Records) -> None:
    """hist -= part, in a block's cells. The sums are integers, so this is exact."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, groups, run)
        cells = hist[start:stop]
        taken = part[start:stop]
        for k in range(cells.size):
            cells.flat[k] -= taken.flat[k]


@inline
def fill_implied(cells: Ints, implied: int, total: Ints) -> None:
    """Give a sparse feature's implied bin whatever its cells lack of the node's total."""
    for lane in range(len(total)):
        lacking = total[lane]
        for b in range(len(cells)):
            lacking -= cells[b, lane]
        cells[implied, lane] += lacking
