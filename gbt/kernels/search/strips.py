"""A shortcut to `add_narrow` for neighbouring rows, as in a root: a few columns at a time.

The histograms of 28 columns take 112 kB, and most additions wait for the second-level cache.
Those of four stay in the first. Scattered rows would cost more to pick out than that saves.
"""

from gbt.kernels.records import NARROW_CELLS, G, H
from gbt.kernels.runtime.arrays import Array, signed, u
from gbt.kernels.runtime.intrinsics import add_pair
from gbt.kernels.runtime.jit import inline, loop

STRIP_COLUMNS = 4
STRIP_ROWS = 8192  # their g and h stay in the second-level cache from one strip to the next
FEWEST_ROWS = 1024


@inline
def suits_strips(stats: Array, rows: Array) -> bool:
    """A node's rows ascend, so its ends tell whether any are left out."""
    return stats.shape[1] == 2 and len(rows) >= FEWEST_ROWS and rows[-1] - rows[0] < len(rows)


@inline
def _add_strip(columns: Array, width: int, stats: Array, low: int, high: int, hist: Array) -> None:
    for row in range(low, high):
        g, h = stats.flat[u(2 * row + G)], stats.flat[u(2 * row + H)]
        for j in range(width):
            add_pair(hist, 2 * (j * NARROW_CELLS + columns[j, u(row)]), g, h)


@loop
def add_strips(
    columns: Array, start: int, stop: int, stats: Array, rows: Array, hist: Array
) -> None:
    end = signed(rows[-1]) + 1
    for low in range(signed(rows[0]), end, STRIP_ROWS):
        high = min(low + STRIP_ROWS, end)
        for first in range(start, stop, STRIP_COLUMNS):
            strip, own = columns[first:], hist[first * NARROW_CELLS :]
            if stop - first >= STRIP_COLUMNS:  # a constant, so that the compiler unrolls it
                _add_strip(strip, STRIP_COLUMNS, stats, low, high, own)
            else:
                _add_strip(strip, stop - first, stats, low, high, own)
