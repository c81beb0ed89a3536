"""Build histograms (LightGBM paper, Algorithm 1). A histogram is int64 [cell, lane]."""

from typing import NamedTuple

from gbt.kernels.records import NARROW, NARROW_CELLS, WIDE, Bins, G, H, OtherBins
from gbt.kernels.runtime.arrays import Array, Record, fill, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import add_pair, prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.search.strips import add_strips, suits_strips

BLOCK_COLUMNS = 32  # so many histograms stay in the second-level cache together
FAR, NEAR = 40, 5  # how many rows ahead to fetch from memory, and from the second-level cache
SMALL_TABLE = 2**19  # codes, which then stay in the second-level cache
PACKED_ROWS = 1000  # with fewer, emptying the packed cells costs more than they save


@inline
def _add_row(hist: Array, cell: int, g: int, h: int, stats: Array, row: int, lanes: int) -> None:
    add_pair(hist, cell * lanes, g, h)
    for lane in range(2, lanes, 2):
        add_pair(hist, cell * lanes + lane, stats[row, u(lane)], stats[row, u(lane + 1)])


@inline
def _rows_to_fetch(codes: Array, rows: Array) -> int:
    """How many rows look ahead. None need to if they are neighbours, or the table is small."""
    if not len(rows) or codes.size < SMALL_TABLE:
        return 0
    return 0 if rows[-1] - rows[0] < len(rows) and codes.shape[1] <= 64 else len(rows) - NEAR


@inline
def _look_ahead(
    codes: Array, start: int, stop: int, stats: Array, lanes: int, rows: Array, k: int
) -> None:
    """The rows of a deep node lie far apart, so ask for those that are soon to be added."""
    far, near = rows[u(min(k + FAR, len(rows) - 1))], rows[u(k + NEAR)]
    for column in (start, stop - 1):
        prefetch_far(codes, far * codes.shape[1] + column)
        prefetch(codes, near * codes.shape[1] + column)
    prefetch_far(stats, far * lanes)
    prefetch(stats, near * lanes)


@inline
def _add_narrow(
    codes: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array, lanes: int
) -> None:
    own, fours = hist[start * NARROW_CELLS :], min(stop - start, BLOCK_COLUMNS) >> 2
    fetching = _rows_to_fetch(codes, rows)
    for k in range(len(rows)):
        if k < fetching:
            _look_ahead(codes, start, stop, stats, lanes, rows, k)
        row = rows[u(k)]
        g, h, bins = stats[row, G], stats[row, H], codes[row]
        for group in range(BLOCK_COLUMNS // 4):  # a constant, so that the compiler unrolls it
            if group == fours:
                break
            for j in range(4 * group, 4 * group + 4):
                _add_row(own, j * NARROW_CELLS + bins[u(start + j)], g, h, stats, row, lanes)
        for j in range(4 * fours, stop - start):
            _add_row(own, j * NARROW_CELLS + bins[u(start + j)], g, h, stats, row, lanes)


@loop
def add_narrow(codes: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array) -> None:
    """The hottest loop in gbt: add `rows` to the histograms of columns `start` to `stop`."""
    lanes = stats.shape[1]
    if lanes == 2:  # a constant lets the compiler drop the loop over lanes
        _add_narrow(codes, start, stop, stats, rows, hist, 2)
    else:
        _add_narrow(codes, start, stop, stats, rows, hist, lanes)


class Packing(NamedTuple):
    """For `gradient_bits`: 32-bit cells, each with G in its upper half and H in its lower."""

    stats: Array  # [row] its own g and h in that form
    cells: Array  # [task, cell] all 0 between calls
    most_rows: int  # that a cell can take before a half overflows


@kernel
def pack_stats(stats: Array, rows: Array, packed: Array) -> None:
    """Only the drawn `rows` have had their lanes filled."""
    for k in prange(len(rows)):
        row = u(rows[k])
        packed[row] = (stats[row, G] << 16) + stats[row, H]


@loop
def add_packed(
    codes: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array,
    cells: Array, most_rows: int,
) -> None:  # fmt: skip
    """A shortcut to `add_narrow` for small integers, whose cells all fit the first-level cache."""
    fours, fetching = min(stop - start, BLOCK_COLUMNS) >> 2, _rows_to_fetch(codes, rows)
    batches = (len(rows) + most_rows - 1) // most_rows
    for batch in range(batches):
        low, high = share(len(rows), batch, batches)
        for k in range(low, high):
            if k < fetching:
                _look_ahead(codes, start, stop, stats, 1, rows, k)
            both, bins = stats[rows[u(k)]], codes[rows[u(k)]]
            for group in range(BLOCK_COLUMNS // 4):
                if group == fours:
                    break
                for j in range(4 * group, 4 * group + 4):
                    cells[j * NARROW_CELLS + bins[u(start + j)]] += both
            for j in range(4 * fours, stop - start):
                cells[u(j * NARROW_CELLS + bins[u(start + j)])] += both
        # A histogram ends at its last column's last bin, which may be short of 256.
        for cell in range(min(stop * NARROW_CELLS, len(hist)) - start * NARROW_CELLS):
            full = signed(cells[u(cell)])
            add_pair(hist, 2 * (start * NARROW_CELLS + cell), full >> 16, full & 0xFFFF)
        fill(cells, 0)


@inline
def add_bytes(
    bins: Bins, start: int, stop: int, stats: Array, rows: Array, hist: Array,
    packing: Packing | None, task: int,
) -> None:  # fmt: skip
    if packing is not None and len(rows) >= PACKED_ROWS:
        cells, most_rows = packing.cells[task], packing.most_rows
        add_packed(bins.narrow_rows, start, stop, packing.stats, rows, hist, cells, most_rows)
    elif suits_strips(stats, rows):
        add_strips(bins.narrow_columns, start, stop, stats, rows, hist)
    else:
        add_narrow(bins.narrow_rows, start, stop, stats, rows, hist)


@loop
def add_wide(
    other: OtherBins, start: int, stop: int, stats: Array, rows: Array, hist: Array
) -> None:
    codes, firsts, lanes = other.wide_rows, other.wide_firsts, stats.shape[1]
    fetching = _rows_to_fetch(codes, rows)
    for k in range(len(rows)):
        if k < fetching:
            _look_ahead(codes, start, stop, stats, lanes, rows, k)
        row = rows[k]
        g, h = stats[row, G], stats[row, H]
        for column in range(start, stop):
            cell = firsts[u(column)] + codes[row, u(column)]
            if lanes == 2:
                add_pair(hist, 2 * cell, g, h)
            else:
                _add_row(hist, cell, g, h, stats, row, lanes)


@loop
def add_sparse(other: OtherBins, stats: Array, rows: Array, hist: Array) -> None:
    starts, cells, lanes = other.row_starts, other.row_cells, stats.shape[1]
    for k in range(len(rows)):
        if k + FAR < len(rows):
            prefetch(starts, signed(rows[u(k + FAR)]))
            prefetch(cells, starts[rows[u(k + 2 * NEAR)]])
        row = rows[u(k)]
        g, h = stats[row, G], stats[row, H]
        for at in range(starts[row], starts[u(row + 1)]):
            if lanes == 2:
                add_pair(hist, 2 * cells[u(at)], g, h)
            else:
                _add_row(hist, cells[u(at)], g, h, stats, row, lanes)


@inline
def add_rows(
    bins: Bins, other: OtherBins | None, stats: Array, rows: Array, hist: Array,
    packing: Packing | None, task: int,
) -> None:  # fmt: skip
    """Add `rows` to every column."""
    for start in range(0, len(bins.used), BLOCK_COLUMNS):
        stop = min(start + BLOCK_COLUMNS, len(bins.used))
        add_bytes(bins, start, stop, stats, rows, hist, packing, task)
    if other is not None and len(other.wide_firsts):
        add_wide(other, 0, len(other.wide_firsts), stats, rows, hist)
    if other is not None and len(other.row_cells):
        add_sparse(other, stats, rows, hist)


@inline
def add_block(
    bins: Bins, other: OtherBins | None, block: Record, stats: Array, rows: Array, hist: Array,
    packing: Packing | None, task: int,
) -> None:  # fmt: skip
    """Add `rows` to one block of dense columns."""
    if block.storage == NARROW:
        add_bytes(bins, block.column, block.column_end, stats, rows, hist, packing, task)
    if other is not None and block.storage == WIDE:
        add_wide(other, block.column, block.column_end, stats, rows, hist)


@loop
def add_scaled(source: Array, sign: int, target: Array, block: Record, used: Array) -> None:
    """target += sign * source, on a block's cells. -1 is histogram subtraction, and 0 clears.

    A column of few bins leaves most of its 256 cells unused, and those are passed over.
    """
    is_narrow = block.storage == NARROW
    for column in range(block.column, block.column_end if is_narrow else block.column + 1):
        start = column * NARROW_CELLS if is_narrow else block.cell
        stop = start + used[column] if is_narrow else block.cell_end
        given, held = source[start:stop], target[start:stop]
        if sign == 0:
            for k in range(held.size):
                held.flat[k] = 0
        elif sign > 0:
            for k in range(held.size):
                held.flat[k] += given.flat[k]
        else:
            for k in range(held.size):
                held.flat[k] -= given.flat[k]


@inline
def fill_implied(buckets: Array, implied: int, total: Array) -> None:
    """The bin that is never stored holds whatever the others do not."""
    for lane in range(len(total)):
        rest = total[lane]
        for b in range(len(buckets)):
            rest -= buckets[b, lane]
        buckets[implied, lane] += rest
