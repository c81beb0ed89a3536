"""A shortcut to `add_narrow` for rows that are neighbours, as all of a root's are.

`add_narrow` adds a row to all columns before it takes the next row. The cells of 28 columns take
112 kB, so most of its additions wait for the second-level cache. The cells of a *strip* of four
columns take 16 kB, and stay in the first. So this takes many rows through one strip at a time:

                    columns 0 to 3    4 to 7    8 to 11
    rows 0 to 8191       1st           2nd        3rd
    the next 8192        4th           5th        ...

It reads the table by column. For scattered rows, that would cost more than it saves.
"""

from gbt.kernels.records import NARROW_CELLS, G, H
from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.intrinsics import add_pair
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.shortcuts.switches import STRIPS
from gbt.kernels.types import Bytes, Ints, UInt32s

STRIP_COLUMNS = 4
STRIP_ROWS = 8192  # Their g and h stay in the second-level cache from one strip to the next.
FEWEST_ROWS = 1024


@inline
def suits_strips(stats: Ints, rows: UInt32s, shortcuts: int) -> bool:
    """Whether there are just two lanes, and many rows with none left out between them."""
    if not shortcuts & STRIPS or stats.shape[1] != 2 or len(rows) < FEWEST_ROWS:
        return False
    return rows[-1] - rows[0] < len(rows)  # A node's rows ascend, so its two ends tell.


@inline
def _add_strip(
    strip: Bytes, n_columns: int, stats: Ints, first_row: int, end_row: int, cells: Ints
) -> None:
    for row in range(first_row, end_row):
        g = stats.flat[u(2 * row + G)]
        h = stats.flat[u(2 * row + H)]
        for j in range(n_columns):
            add_pair(cells, 2 * (j * NARROW_CELLS + strip[j, u(row)]), g, h)


@loop
def add_strips(
    columns: Bytes, start: int, stop: int, stats: Ints, rows: UInt32s, hist: Ints
) -> None:
    """Add `rows` to the histograms of `columns[start:stop]`."""
    end = signed(rows[-1]) + 1
    for first_row in range(signed(rows[0]), end, STRIP_ROWS):
        end_row = min(first_row + STRIP_ROWS, end)
        for first_column in range(start, stop, STRIP_COLUMNS):
            strip = columns[first_column:]
            cells = hist[first_column * NARROW_CELLS :]
            if stop - first_column >= STRIP_COLUMNS:  # With a constant, the compiler unrolls it.
                _add_strip(strip, STRIP_COLUMNS, stats, first_row, end_row, cells)
            else:
                _add_strip(strip, stop - first_column, stats, first_row, end_row, cells)
