"""Find the cell of every value, and store it. `gbt.data.storage` draws where it goes.

`bin_entries` is the plain way, and can bin any column from a list of its stored values. The other
two are shortcuts to the same cells: `bin_dense` reads a dense table in place, with no such list,
and `bin_sorted` needs no search, because its columns are sorted already.

In all three, `edges[cell]` is the upper edge of the cell's bin.
"""

from typing import NamedTuple

from gbt.kernels.data.sorting import first_above
from gbt.kernels.data.table import TILE, dense_value, prefetch_rows
from gbt.kernels.records import NARROW, NARROW_CELLS, ROW, WIDE, Feature, Table
from gbt.kernels.runtime.arrays import fill, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import look_up, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop, slow_kernel
from gbt.kernels.types import Bytes, Floats, Indices, Int32s, Ints, Records, UInt32s


class BinColumns(NamedTuple):
    """The columns that hold a code for every row. A code is a cell, less the column's first."""

    narrow: Bytes  # [column, row]; each such column starts at a multiple of NARROW_CELLS
    wide: Indices  # [column, row], of uint16 or uint32
    wide_firsts: Ints  # [wide column] its first cell


@loop
def find_cells(values: Floats, feature: Feature, edges: Floats, cells: UInt32s) -> None:
    """For each value, find the first of the feature's cells whose upper edge is not below it.

    This is a binary search, but all the values take each step together, so no step has to wait
    for the result of the one before. A step adds its comparison's bit, shifted to the size of the
    step. If it were written as a choice, the compiler would make it a branch that is often wrong.
    """
    first = feature.first
    missing = feature.first + feature.missing
    n_steps = 0
    while 2 << n_steps < feature.size:
        n_steps += 1

    # A first, uneven step leaves each value a range of exactly 2^n_steps cells. That is either
    # the feature's first so many, or its last so many.
    uneven_step = feature.size - (1 << n_steps)
    edge = edges[first + max(uneven_step, 1) - 1]
    for k in range(len(values)):
        cells[k] = first + uneven_step * (edge < values[k])
    while n_steps:
        n_steps -= 1
        middle_edges = edges[(1 << n_steps) - 1 :]  # [cell] the edge that halves the range from it
        for k in range(len(values)):
            cells[k] += signed(look_up(middle_edges, signed(cells[k])) < values[k]) << n_steps
    for k in range(len(values)):
        cells[k] = cells[k] if values[k] == values[k] else missing


@inline
def _store(codes: Indices, first_cell: int, cells: UInt32s) -> None:
    """Write the codes of neighbouring rows."""
    for k in range(len(cells)):
        codes[k] = cells[k] - first_cell


@inline
def _store_entries(codes: Indices, first_cell: int, rows: Int32s, cells: UInt32s) -> None:
    """Write the codes of some `rows`."""
    for k in range(len(cells)):
        codes[u(rows[k])] = cells[k] - first_cell


@kernel
def bin_entries(
    features: Records,
    edges: Floats,
    starts: Ints,
    rows: Int32s,
    values: Floats,
    members: Ints,
    group_starts: Ints,
    cells: UInt32s,
    columns: BinColumns,
) -> None:
    """Bin lists of stored values, and merge each bundle (LightGBM paper, Algorithm 4).

    Feature f has the `rows` and `values` in `starts[f] : starts[f + 1]`, and gets the `cells`
    there. A group is a bundle or a lone feature, and has `members[group_starts[g]:]` up to the next
    group. Its members' cells do not overlap, so they can share a column. A row with no entry gets
    the first member's implied cell. In a conflict, the earlier member is written last, and so wins.
    """
    for group in prange(len(group_starts) - 1):
        leader = features[members[group_starts[group]]]
        if leader.storage == NARROW:
            fill(columns.narrow[leader.column], max(leader.implied, 0))
        elif leader.storage == WIDE:
            fill(columns.wide[leader.column], max(leader.implied, 0))
        for member in range(group_starts[group + 1] - 1, group_starts[group] - 1, -1):
            f = members[member]
            its_rows = rows[starts[f] : starts[f + 1]]
            its_cells = cells[starts[f] : starts[f + 1]]
            find_cells(values[starts[f] : starts[f + 1]], features[f], edges, its_cells)
            if leader.storage == NARROW:
                _store_entries(columns.narrow[leader.column], leader.first, its_rows, its_cells)
            elif leader.storage == WIDE:  # A SPARSE feature has no column to write to.
                _store_entries(columns.wide[leader.column], leader.first, its_rows, its_cells)


@loop
def _bin_dense_task(
    task: int,
    table: Table,
    features: Records,
    chosen: Ints,
    edges: Floats,
    tile_values: Floats,
    tile_cells: UInt32s,
    columns: BinColumns,
) -> None:
    start, stop = share(table.n_rows, task, len(tile_values))
    values = tile_values[task]
    cells = tile_cells[task]
    reads_most_columns = len(features) <= 2 * len(chosen)
    for tile_start in range(start, stop, TILE):
        size = min(TILE, stop - tile_start)
        next_start = tile_start + size
        for j in range(len(chosen)):
            f = chosen[j]
            feature = features[f]
            if reads_most_columns:
                prefetch_rows(table, next_start, min(TILE, stop - next_start), j, len(chosen))
            for k in range(size):
                values[k] = dense_value(table, tile_start + k, f)
            find_cells(values[:size], feature, edges, cells)
            if feature.storage == NARROW:
                _store(columns.narrow[feature.column, tile_start:], feature.first, cells[:size])
            else:
                _store(columns.wide[feature.column, tile_start:], feature.first, cells[:size])


@slow_kernel(1)
def bin_dense(
    table: Table,
    features: Records,
    chosen: Ints,
    edges: Floats,
    tile_values: Floats,
    tile_cells: UInt32s,
    columns: BinColumns,
) -> None:
    """Bin the `chosen` features of a dense table, each of which has a column to itself.

    It takes a tile of rows at a time, so the table is read from memory only once. `tile_values`
    and `tile_cells` are scratch space, as [task, row of the tile].
    """
    arguments = pack(table, features, chosen, edges, tile_values, tile_cells, columns)
    for task in prange(len(tile_values)):
        _bin_dense_task(signed(task), *unpack(arguments))


@loop
def _bin_sorted_column(
    entries: Ints, fine: Feature, values: Floats, coarse: Feature, edges: Floats, codes: Bytes
) -> None:
    k = 0
    end_cell = fine.first  # The present bin has the fine cells before this one.
    for cell in range(coarse.first, coarse.first + coarse.size + 1):
        if cell < coarse.first + coarse.size:
            end_cell = first_above(values, end_cell, fine.first + fine.size, edges[cell])
        else:
            end_cell += 1  # The last bin is for the missing values, which sort last.
        while k < len(entries) and entries[u(k)] >> 32 < end_cell:
            codes[u(entries[u(k)] & ROW)] = cell - coarse.column * NARROW_CELLS
            k += 1


@kernel
def bin_sorted(
    entries: Ints,
    starts: Ints,
    fine: Records,
    values: Floats,
    coarse: Records,
    edges: Floats,
    chosen: Ints,
    narrow: Bytes,
) -> None:
    """Bin the `chosen` features, which are narrow and have a sorted entry for every row.

    The `fine` features have a cell for each of their `values`, and the `coarse` ones a cell for
    each bin. A bin is a run of sorted entries, so there is one search for a bin, not one for a row.
    """
    for j in prange(len(chosen)):
        f = chosen[j]
        column = entries[starts[f] : starts[f + 1]]
        _bin_sorted_column(column, fine[f], values, coarse[f], edges, narrow[coarse[f].column])


@kernel
def transpose(by_column: Indices, by_row: Indices) -> None:
    """Copy [column, row] to [row, column], a tile of rows at a time so that both stay cached."""
    for tile in prange((len(by_row) + TILE - 1) // TILE):
        start = signed(tile) * TILE
        for column in range(len(by_column)):
            for row in range(start, min(start + TILE, len(by_row))):
                by_row[u(row), column] = by_column[column, u(row)]
