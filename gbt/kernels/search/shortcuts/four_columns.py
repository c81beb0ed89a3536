"""A shortcut to a node's histogram: add its rows to four columns, and then to the next four.

The plain way adds a row to all the columns before it takes the next row. A column's cells fill
4 kB, so those of 28 columns do not fit the first-level cache, and nearly every add waits for one.
The cells of four columns do fit:

    for each tile of rows:                 Their g and h stay in the second-level cache.
        for each four columns:             Their cells stay in the first-level cache.
            for each row of the tile:
                add g and h to four cells

This reads the codes by column, where a cache line holds neighbouring rows. So it pays only in a
node that has a good share of those, as the nodes near the root do.
"""

from gbt.kernels.records import G, H, Rules
from gbt.kernels.runtime.arrays import u
from gbt.kernels.runtime.intrinsics import add_pair, add_quad
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.shortcuts.switches import FOUR_COLUMNS
from gbt.kernels.types import Indices, Ints, Records, UInt32s

TILE_ROWS = 2048
FEWEST_ROWS = 256  # Fewer would not meet the same cells again.
WIDEST_SPACING = 8  # The node must have one in so many of the rows from its first to its last.
CACHED_CELLS = 2048  # So few stay in the first-level cache on the plain way too.


@inline
def suits_four_columns(rules: Rules, groups: Records, stats: Ints, rows: UInt32s) -> bool:
    """Whether the rows have few lanes, lie close together, and are added to many cells."""
    if not rules.shortcuts & FOUR_COLUMNS or stats.shape[1] > 4 or len(rows) < FEWEST_ROWS:
        return False
    n_cells = 0
    for j in range(len(groups)):
        n_cells += groups[j].cell_end - groups[j].cell
    return bool(n_cells > CACHED_CELLS and rows[-1] - rows[0] < WIDEST_SPACING * len(rows))


@loop
def add_by_fours(columns: Indices, groups: Records, stats: Ints, rows: UInt32s, hist: Ints) -> None:
    """Add `rows` to the columns of `groups`, whose codes are in `columns[column, row]`."""
    for start in range(0, len(rows), TILE_ROWS):
        tile = rows[start : start + TILE_ROWS]
        for first in range(0, len(groups), 4):
            four = groups[first : first + 4]
            if stats.shape[1] == 4:
                _add_to_four(columns, four, len(four) - 1, stats, 4, tile, hist)
            elif len(four) < 4:
                _add_to_four(columns, four, len(four) - 1, stats, 2, tile, hist)
            else:  # With a constant, the compiler drops the tests of `last`.
                _add_to_four(columns, four, 3, stats, 2, tile, hist)


@inline
def _add_row(cells: Ints, code: int, g: int, h: int, stats: Ints, row: int, n_lanes: int) -> None:
    if n_lanes == 2:
        add_pair(cells, 2 * code, g, h)
    else:
        add_quad(cells, 4 * code, stats, 4 * row)


@inline
def _add_to_four(
    columns: Indices,
    groups: Records,
    last: int,
    stats: Ints,
    n_lanes: int,
    rows: UInt32s,
    hist: Ints,
) -> None:
    """The columns are called a, b, c and d, so that each one's addresses stay in registers.

    If there are fewer than four, the `last` stands in for the others, and is read in vain.
    """
    a, b, c, d = groups[0], groups[min(1, last)], groups[min(2, last)], groups[last]
    codes_a, cells_a = columns[a.column], hist[a.cell :]
    codes_b, cells_b = columns[b.column], hist[b.cell :]
    codes_c, cells_c = columns[c.column], hist[c.cell :]
    codes_d, cells_d = columns[d.column], hist[d.cell :]
    for k in range(len(rows)):
        row = rows[k]
        g = stats.flat[u(n_lanes * row + G)]
        h = stats.flat[u(n_lanes * row + H)]
        # All four are read before a cell is written, so that no read waits for a write.
        code_a, code_b, code_c, code_d = codes_a[row], codes_b[row], codes_c[row], codes_d[row]
        _add_row(cells_a, code_a, g, h, stats, row, n_lanes)
        if last >= 1:
            _add_row(cells_b, code_b, g, h, stats, row, n_lanes)
        if last >= 2:
            _add_row(cells_c, code_c, g, h, stats, row, n_lanes)
        if last >= 3:
            _add_row(cells_d, code_d, g, h, stats, row, n_lanes)
