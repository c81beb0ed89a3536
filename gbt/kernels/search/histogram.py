"""Build histograms (LightGBM paper, Algorithm 1): add each row's g and h to the cell of its bin.

A node's histogram is int64 [cell, lane], for all features at once. A *narrow* column holds a byte
for each row, and has 260 cells whether or not it uses them all (`NARROW_CELLS` says why):

    codes[row]      |   3   |  200  |  ...          one byte for each column
    hist            | cells 0 to 259 | cells 260 to 519 | ...
                       ^ 3                          ^ 260 + 200

Most of a fit is spent here. It is fast because a row's codes are neighbours in memory, its g and h
are read once for all columns, and one 128-bit instruction adds both.
"""

from gbt.kernels.records import NARROW, NARROW_CELLS, WIDE, Bins, Block, G, H, OtherBins
from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.intrinsics import add_eight, add_pair, prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.types import Bytes, Indices, Ints, UInt32s

BLOCK_COLUMNS = 32  # The cells of so many columns stay in the second-level cache together.
FAR = 40  # how many rows ahead to fetch from memory into the second-level cache
NEAR = 5  # how many rows ahead to fetch from there into the first
SMALL_TABLE = 2**19  # So many codes stay in the second-level cache without help.


@inline
def _add_row(hist: Ints, cell: int, g: int, h: int, stats: Ints, row: int, n_lanes: int) -> None:
    """Add one row's lanes to one cell, eight at a time and then two at a time."""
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
    codes: Bytes, start: int, stop: int, stats: Ints, rows: UInt32s, hist: Ints, n_lanes: int
) -> None:
    cells = hist[start * NARROW_CELLS :]
    n_fours = min(stop - start, BLOCK_COLUMNS) >> 2 if n_lanes == 2 else 0
    n_prefetching = _rows_that_prefetch(codes, rows)
    for k in range(len(rows)):
        if k < n_prefetching:
            _prefetch_rows(codes, start, stop, stats, n_lanes, rows, k)
        row = rows[u(k)]
        g = stats[row, G]
        h = stats[row, H]
        bins = codes[row]
        # This is one loop over the columns j, taken in fours and then singly. Because the limit
        # of the fours is a constant, the compiler unrolls them, with each j * 260 worked out.
        # That is worth its time in compiling only for two lanes.
        for four in range(BLOCK_COLUMNS // 4):
            if four == n_fours:
                break
            for j in range(4 * four, 4 * four + 4):
                _add_row(cells, j * NARROW_CELLS + bins[u(start + j)], g, h, stats, row, n_lanes)
        for j in range(4 * n_fours, stop - start):
            _add_row(cells, j * NARROW_CELLS + bins[u(start + j)], g, h, stats, row, n_lanes)


@loop
def add_narrow(codes: Bytes, start: int, stop: int, stats: Ints, rows: UInt32s, hist: Ints) -> None:
    """Add `rows` to the narrow columns from `start` up to `stop`. This is gbt's hottest loop."""
    n_lanes = stats.shape[1]
    if n_lanes == 2:  # With a constant, the compiler drops the loop over further lanes.
        _add_narrow(codes, start, stop, stats, rows, hist, 2)
    elif n_lanes == 4:  # Rows are counted, as for `min_samples_leaf`.
        _add_narrow(codes, start, stop, stats, rows, hist, 4)
    else:
        _add_narrow(codes, start, stop, stats, rows, hist, n_lanes)


@loop
def add_wide(
    other: OtherBins, start: int, stop: int, stats: Ints, rows: UInt32s, hist: Ints
) -> None:
    """Add `rows` to the wide columns from `start` up to `stop`, which have over 256 cells each."""
    codes = other.wide_rows
    first_cells = other.wide_firsts
    n_lanes = stats.shape[1]
    n_prefetching = _rows_that_prefetch(codes, rows)
    for k in range(len(rows)):
        if k < n_prefetching:
            _prefetch_rows(codes, start, stop, stats, n_lanes, rows, k)
        row = rows[k]
        g = stats[row, G]
        h = stats[row, H]
        for column in range(start, stop):
            cell = first_cells[u(column)] + codes[row, u(column)]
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


@inline
def add_to_all_columns(
    bins: Bins, other: OtherBins | None, stats: Ints, rows: UInt32s, hist: Ints
) -> None:
    """Add `rows` to every column. `other` is `bins.other`, as an argument that Numba can test."""
    n_narrow = len(bins.used)
    for start in range(0, n_narrow, BLOCK_COLUMNS):
        stop = min(start + BLOCK_COLUMNS, n_narrow)
        add_narrow(bins.narrow_rows, start, stop, stats, rows, hist)
    if other is not None and len(other.wide_firsts):
        add_wide(other, 0, len(other.wide_firsts), stats, rows, hist)
    if other is not None and len(other.row_cells):
        add_sparse(other, stats, rows, hist)


@inline
def add_to_block(
    bins: Bins,
    other: OtherBins | None,
    block: Block,
    stats: Ints,
    rows: UInt32s,
    hist: Ints,
) -> None:
    """Add `rows` to one block of narrow or wide columns. Sparse ones cannot be built apart."""
    if block.storage == NARROW:
        add_narrow(bins.narrow_rows, block.column, block.column_end, stats, rows, hist)
    if other is not None and block.storage == WIDE:
        add_wide(other, block.column, block.column_end, stats, rows, hist)


# A narrow column of few bins leaves most of its cells unused. So the next functions take a
# block as *runs* of used cells: one for each narrow column, or else one for the whole block.


@inline
def _n_runs(block: Block) -> int:
    return block.column_end - block.column if block.storage == NARROW else 1


@inline
def _cells_of_run(block: Block, used: Ints, run: int) -> tuple[int, int]:
    if block.storage != NARROW:
        return block.cell, block.cell_end
    column = block.column + run
    start = column * NARROW_CELLS
    return start, start + used[column]


@loop
def clear_cells(hist: Ints, block: Block, used: Ints) -> None:
    """hist = 0, in a block's cells."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, used, run)
        cells = hist[start:stop]
        for k in range(cells.size):
            cells.flat[k] = 0


@loop
def add_cells(hist: Ints, part: Ints, block: Block, used: Ints) -> None:
    """hist += part, in a block's cells."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, used, run)
        cells = hist[start:stop]
        added = part[start:stop]
        for k in range(cells.size):
            cells.flat[k] += added.flat[k]


@loop
def subtract_cells(hist: Ints, part: Ints, block: Block, used: Ints) -> None:
    """hist -= part, in a block's cells. The sums are integers, so this is exact."""
    for run in range(_n_runs(block)):
        start, stop = _cells_of_run(block, used, run)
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
