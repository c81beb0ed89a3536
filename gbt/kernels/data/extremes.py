"""Find the training values on either side of a threshold, so that it can be printed truly."""

import numpy as np

from gbt.kernels.data.table import TILE, dense_value
from gbt.kernels.records import NARROW, Table
from gbt.kernels.runtime.arrays import Array, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop

LOW, HIGH = range(2)


@inline
def _widen(extremes: Array, cell: int, value: float) -> None:
    """Make a cell's range hold the value. A missing value fails both comparisons."""
    low = extremes[u(cell), LOW]
    high = extremes[u(cell), HIGH]
    extremes[u(cell), LOW] = value if value < low else low
    extremes[u(cell), HIGH] = value if value > high else high


@loop
def _widen_for_rows(
    task: int,
    table: Table,
    features: Array,
    chosen: Array,
    rows: Array,
    narrow: Array,
    wide: Array,
    firsts: Array,
    extremes: Array,
) -> None:
    """A tile of rows is read one column after another, so that the column's cells stay cached."""
    start, stop = share(len(rows), task, len(extremes))
    of_task = extremes[task]
    for tile_start in range(start, stop, 4 * TILE):
        tile = rows[tile_start : min(tile_start + 4 * TILE, stop)]
        for j in range(len(chosen)):
            f = chosen[j]
            first = features[f].first
            column = features[f].column
            if features[f].storage == NARROW:
                codes = narrow[column]
                for k in range(len(tile)):
                    _widen(of_task, first + codes[u(tile[k])], dense_value(table, tile[k], f))
            else:
                for k in range(len(tile)):
                    cell = firsts[column] + wide[u(tile[k]), column]
                    _widen(of_task, cell, dense_value(table, tile[k], f))


@kernel
def extremes_of_dense(
    table: Table,
    features: Array,
    chosen: Array,
    rows: Array,
    narrow: Array,
    wide: Array,
    firsts: Array,
    extremes: Array,
) -> None:
    """Widen `extremes[task, cell, LOW or HIGH]` to the values that `rows` have in each bin.

    The `chosen` features are those of a dense table that have a column of bins to themselves.
    """
    shared = pack(table, features, chosen, rows, narrow, wide, firsts, extremes)
    for task in prange(len(extremes)):
        _widen_for_rows(signed(task), *unpack(shared))


@kernel
def extremes_of_entries(
    rows: Array, values: Array, cells: Array, weights: Array, extremes: Array
) -> None:
    """The same for the entries of sparse columns, in `extremes[cell, LOW or HIGH]`."""
    for k in range(len(values)):
        if len(weights) == 0 or weights[rows[k]] > 0:
            _widen(extremes, cells[k], values[k])


@kernel
def find_gaps(nodes: Array, starts: Array, stops: Array, values: Array, gaps: Array) -> None:
    """Write the nearest value at or below each node's threshold, and the nearest above it.

    Feature f's values are `values[starts[f]:stops[f]]`, ascending. A node that has no
    threshold gets NaN, and a side that has no value gets an infinity.
    """
    for i in range(len(nodes)):
        threshold = nodes[i].threshold
        gaps[i, LOW] = np.nan
        gaps[i, HIGH] = np.nan
        if threshold != threshold:
            continue
        start = starts[nodes[i].feature]
        stop = stops[nodes[i].feature]
        above, end = start, stop
        while above < end:
            middle = (above + end) >> 1
            if values[middle] <= threshold:
                above = middle + 1
            else:
                end = middle
        gaps[i, LOW] = values[above - 1] if above > start else -np.inf
        gaps[i, HIGH] = values[above] if above < stop else np.inf
