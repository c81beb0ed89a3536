"""Build histograms (LightGBM paper, Algorithm 1). A histogram is int64 [cell, lane]."""

from gbt.kernels.records import NARROW, NARROW_CELLS, WIDE, G, H, OtherBins
from gbt.kernels.runtime.arrays import Array, Record, signed, u
from gbt.kernels.runtime.intrinsics import add_pair, four_bytes, prefetch
from gbt.kernels.runtime.jit import inline, loop

BLOCK_COLUMNS = 32  # so many histograms stay in the second-level cache together
AHEAD = 16  # how many rows ahead to prefetch


@inline
def _add_row(hist: Array, cell: int, g: int, h: int, stats: Array, row: int, lanes: int) -> None:
    add_pair(hist, cell * lanes, g, h)
    for lane in range(2, lanes, 2):
        add_pair(hist, cell * lanes + lane, stats[row, u(lane)], stats[row, u(lane + 1)])


@inline
def _add_narrow(
    codes: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array, lanes: int
) -> None:
    width, last, rest = codes.shape[1], len(rows) - 1, stop - (stop - start) % 4
    for k in range(len(rows)):
        ahead = rows[u(min(k + AHEAD, last))]
        prefetch(codes, ahead * width + start)
        prefetch(codes, ahead * width + stop - 1)
        prefetch(stats, ahead * lanes)
        row = rows[k]
        g, h = stats[row, G], stats[row, H]
        for column in range(start, rest, 4):
            four = four_bytes(codes, row * width + column)
            for j in range(4):
                cell = (column + j) * NARROW_CELLS + ((four >> 8 * j) & 255)
                _add_row(hist, cell, g, h, stats, row, lanes)
        for column in range(rest, stop):
            _add_row(hist, column * NARROW_CELLS + codes[row, u(column)], g, h, stats, row, lanes)


@loop
def add_narrow(codes: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array) -> None:
    """The hottest loop in gbt: add `rows` to the histograms of columns `start` to `stop`."""
    lanes = stats.shape[1]
    if lanes == 2:  # a constant lets the compiler drop the loop over lanes
        _add_narrow(codes, start, stop, stats, rows, hist, signed(2))
    else:
        _add_narrow(codes, start, stop, stats, rows, hist, lanes)


@inline
def _add_cells(cells: Array, stats: Array, row: int, hist: Array) -> None:
    g, h, lanes = stats[row, G], stats[row, H], stats.shape[1]
    if lanes == 2:
        for k in range(len(cells)):
            add_pair(hist, 2 * cells[k], g, h)
    else:
        for k in range(len(cells)):
            _add_row(hist, cells[k], g, h, stats, row, lanes)


@loop
def add_wide(
    other: OtherBins, start: int, stop: int, stats: Array, rows: Array, hist: Array
) -> None:
    codes, firsts, lanes = other.wide_rows, other.wide_firsts, stats.shape[1]
    for k in range(len(rows)):
        row, ahead = rows[k], rows[u(min(k + AHEAD, len(rows) - 1))]
        prefetch(codes, ahead * len(firsts) + start)
        prefetch(codes, ahead * len(firsts) + stop - 1)
        prefetch(stats, ahead * lanes)
        g, h = stats[row, G], stats[row, H]
        for column in range(start, stop):
            cell = firsts[u(column)] + codes[row, u(column)]
            if lanes == 2:
                add_pair(hist, 2 * cell, g, h)
            else:
                _add_row(hist, cell, g, h, stats, row, lanes)


@loop
def add_sparse(other: OtherBins, stats: Array, rows: Array, hist: Array) -> None:
    starts, cells = other.row_starts, other.row_cells
    for k in range(len(rows)):
        prefetch(cells, starts[rows[u(min(k + AHEAD // 2, len(rows) - 1))]])
        _add_cells(cells[starts[rows[k]] : starts[rows[k] + 1]], stats, rows[k], hist)


@inline
def add_rows(
    narrow: Array, other: OtherBins | None, stats: Array, rows: Array, hist: Array
) -> None:
    """Add `rows` to every column."""
    for start in range(0, narrow.shape[1], BLOCK_COLUMNS):
        add_narrow(narrow, start, min(start + BLOCK_COLUMNS, narrow.shape[1]), stats, rows, hist)
    if other is not None and len(other.wide_firsts):
        add_wide(other, signed(0), len(other.wide_firsts), stats, rows, hist)
    if other is not None and len(other.row_cells):
        add_sparse(other, stats, rows, hist)


@inline
def add_block(
    narrow: Array, other: OtherBins | None, block: Record, stats: Array, rows: Array, hist: Array
) -> None:
    """Build one block of dense columns from nothing."""
    clear(hist, block.cell, block.cell_end)
    if block.storage == NARROW:
        add_narrow(narrow, block.column, block.column_end, stats, rows, hist)
    if other is not None and block.storage == WIDE:
        add_wide(other, block.column, block.column_end, stats, rows, hist)


@inline
def clear(hist: Array, start: int, stop: int) -> None:
    own = hist[start:stop]
    for k in range(own.size):
        own.flat[k] = 0


@inline
def add_scaled(source: Array, sign: int, target: Array, start: int, stop: int) -> None:
    """target += sign * source, on a range of cells. With -1 this is histogram subtraction."""
    given, held = source[start:stop], target[start:stop]
    for k in range(held.size):
        held.flat[k] += sign * given.flat[k]


@inline
def fill_implied(buckets: Array, implied: int, total: Array) -> None:
    """The bin that is never stored holds whatever the others do not."""
    for lane in range(len(total)):
        rest = total[lane]
        for b in range(len(buckets)):
            rest -= buckets[b, lane]
        buckets[implied, lane] += rest
