"""Find the training values on either side of a threshold, so that it can be printed truly.

Any number between those two values splits the training rows in the same way, so the shortest of
them can be shown. Bins forget the values, and so the least and the greatest of each are noted.
"""

import numpy as np

from gbt.kernels.data.binning import BinColumns
from gbt.kernels.data.sorting import first_above
from gbt.kernels.data.table import TILE, dense_value
from gbt.kernels.records import NARROW, Table
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Int32s, Ints, Records, UInt32s

LOW, HIGH = range(2)


@inline
def _widen(extremes: Floats, cell: int, value: float) -> None:
    """Make a cell's range hold the value. A missing value fails both comparisons."""
    low = extremes[u(cell), LOW]
    high = extremes[u(cell), HIGH]
    extremes[u(cell), LOW] = value if value < low else low
    extremes[u(cell), HIGH] = value if value > high else high


@loop
def _widen_task(
    task: int,
    table: Table,
    features: Records,
    chosen: Ints,
    rows: UInt32s,
    columns: BinColumns,
    extremes: Floats,
) -> None:
    start, stop = share(len(rows), task, len(extremes))
    of_task = extremes[task]
    for tile_start in range(start, stop, 4 * TILE):
        tile = rows[tile_start : min(tile_start + 4 * TILE, stop)]
        for j in range(len(chosen)):
            f = chosen[j]
            first = features[f].first
            column = features[f].column
            if features[f].storage == NARROW:
                codes = columns.narrow[column]
                for k in range(len(tile)):
                    _widen(of_task, first + codes[u(tile[k])], dense_value(table, tile[k], f))
            else:
                for k in range(len(tile)):
                    cell = columns.wide_firsts[column] + columns.wide[column, u(tile[k])]
                    _widen(of_task, cell, dense_value(table, tile[k], f))


@kernel
def extremes_of_dense(
    table: Table,
    features: Records,
    chosen: Ints,
    rows: UInt32s,
    columns: BinColumns,
    extremes: Floats,
) -> None:
    """Widen `extremes[task, cell, LOW or HIGH]` to the values that `rows` have in each bin.

    The `chosen` features are those of a dense table that have a column of bins to themselves. A
    tile of rows is read one column after another, so that the column's cells stay in the cache.
    """
    arguments = pack(table, features, chosen, rows, columns, extremes)
    for task in prange(len(extremes)):
        _widen_task(signed(task), *unpack(arguments))


@kernel
def extremes_of_entries(
    rows: Int32s, values: Floats, cells: UInt32s, weights: Floats, extremes: Floats
) -> None:
    """Widen `extremes[cell, LOW or HIGH]` to the listed values whose rows have weight."""
    for k in range(len(values)):
        cell = cells[k]
        # A run of entries often has one cell. Were it written each time, each would wait its turn.
        is_inside = extremes[cell, LOW] <= values[k] <= extremes[cell, HIGH]
        if not is_inside and (len(weights) == 0 or weights[rows[k]] > 0):
            _widen(extremes, cell, values[k])


@kernel
def find_neighbours(
    nodes: Records, starts: Ints, stops: Ints, values: Floats, found: Floats
) -> None:
    """Write the nearest value at or below each node's threshold, and the nearest above it.

    Feature f has the ascending `values[starts[f] : stops[f]]`. In `found[node, LOW or HIGH]`, a
    node that has no threshold gets NaN, and a side that has no value gets an infinity.
    """
    for node in range(len(nodes)):
        threshold = nodes[node].threshold
        if threshold != threshold:
            found[node, LOW] = np.nan
            found[node, HIGH] = np.nan
            continue
        start = starts[nodes[node].feature]
        stop = stops[nodes[node].feature]
        above = first_above(values, start, stop, threshold)
        found[node, LOW] = values[above - 1] if above > start else -np.inf
        found[node, HIGH] = values[above] if above < stop else np.inf
