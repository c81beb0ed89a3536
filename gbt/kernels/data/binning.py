"""Turn values into cells, and lay the cells out by row and by column."""

from gbt.kernels.data.ladders import rank_on
from gbt.kernels.data.table import TILE, dense_value, fetch_share
from gbt.kernels.records import NARROW, NARROW_CELLS, ROW, WIDE, Table
from gbt.kernels.runtime.arrays import Array, Record, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import look_up, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop


@loop
def find_cells(values: Array, feature: Record, edges: Array, cells: Array) -> None:
    """For each value, the first of the feature's cells whose upper edge is not below it.

    All the binary searches advance together, so none waits for its own last comparison. A step
    shifts the comparison's bit: the compiler would turn any choice into a branch.
    """
    first, missing, shift = feature.first, feature.first + feature.missing, 0
    while 2 << shift < feature.size:
        shift += 1
    rest = feature.size - (1 << shift)  # one uneven step leaves a power of two
    edge = edges[first + max(rest, 1) - 1]
    for k in range(len(values)):
        cells[k] = first + rest * (edge < values[k])
    while shift:
        shift -= 1
        probe = edges[(1 << shift) - 1 :]
        for k in range(len(values)):
            cells[k] += signed(look_up(probe, signed(cells[k])) < values[k]) << shift
    for k in range(len(values)):
        cells[k] = cells[k] if values[k] == values[k] else missing


@inline
def _store(feature: Record, row: int, cell: int, narrow: Array, wide: Array, firsts: Array) -> None:
    if feature.storage == NARROW:
        narrow[u(feature.column), u(row)] = cell & (NARROW_CELLS - 1)
    elif feature.storage == WIDE:
        wide[u(row), u(feature.column)] = cell - firsts[u(feature.column)]


@loop
def bin_rows(
    task: int, table: Table, features: Array, chosen: Array, edges: Array, ladders: Array,
    values: Array, cells: Array, narrow: Array, wide: Array, firsts: Array,
) -> None:  # fmt: skip
    start, stop = share(table.n_rows, task, len(values))
    own_values, own_cells = values[task], cells[task]
    for low in range(start, stop, TILE):
        size = min(TILE, stop - low)
        for j in range(len(chosen)):
            f, feature = chosen[j], features[chosen[j]]
            if len(features) <= 2 * len(chosen):
                fetch_share(table, low + size, min(TILE, stop - low - size), j, len(chosen))
            if feature.storage == NARROW:
                codes, ladder, missing = narrow[feature.column, low:], ladders[j], feature.missing
                for k in range(size):
                    value = dense_value(table, low + k, f)
                    codes[k] = rank_on(ladder, value) | (missing & -signed(value != value))
                continue
            for k in range(size):
                own_values[k] = dense_value(table, low + k, f)
            find_cells(own_values[:size], feature, edges, own_cells)
            for k in range(size):
                _store(feature, low + k, own_cells[k], narrow, wide, firsts)


@kernel
def bin_dense(
    table: Table, features: Array, chosen: Array, edges: Array, ladders: Array,
    values: Array, cells: Array, narrow: Array, wide: Array, firsts: Array,
) -> None:  # fmt: skip
    """Fill the columns of the `chosen` features, which are in no bundle, from a dense table.

    The narrow ones come first, and have `ladders`.
    """
    shared = pack(table, features, chosen, edges, ladders, values, cells, narrow, wide, firsts)
    for task in prange(len(values)):
        bin_rows(signed(task), *unpack(shared))


@loop
def _bin_column(
    entries: Array, fine: Record, values: Array, coarse: Record, edges: Array, codes: Array
) -> None:
    k, low = 0, fine.first
    for b in range(coarse.size + 1):  # the last is for the missing, which sort last
        high = fine.first + fine.size
        while low < high and b < coarse.size:  # bisect for the first value above the bin
            middle = (low + high) >> 1
            is_within = values[middle] <= edges[coarse.first + b]
            low, high = (middle + 1, high) if is_within else (low, middle)
        end = low + (b == coarse.size)
        while k < len(entries) and entries[u(k)] >> 32 < end:
            codes[u(entries[u(k)] & ROW)] = (coarse.first + b) & (NARROW_CELLS - 1)
            k += 1


@kernel
def bin_sorted(
    entries: Array, starts: Array, fine: Array, values: Array,
    coarse: Array, edges: Array, chosen: Array, narrow: Array,
) -> None:  # fmt: skip
    """A shortcut to `bin_dense` for narrow columns that are presorted: a bin is a run of them."""
    for j in prange(len(chosen)):
        f = chosen[j]
        own = entries[starts[f] : starts[f + 1]]
        _bin_column(own, fine[f], values, coarse[f], edges, narrow[coarse[f].column])


@kernel
def bin_entries(
    features: Array, edges: Array, starts: Array, rows: Array, values: Array,
    groups: Array, group_starts: Array, cells: Array, narrow: Array, wide: Array, firsts: Array,
) -> None:  # fmt: skip
    """Bin the entries of sparse columns, and merge each bundle (LightGBM paper, Algorithm 4).

    Its members' cells do not overlap, so they can share a column. A row with no entry gets the
    first member's implied cell; in a conflict the earlier member wins.
    """
    for group in prange(len(group_starts) - 1):
        leader = groups[group_starts[group]]
        if features[leader].storage == NARROW or features[leader].storage == WIDE:
            blank = features[leader].first + max(features[leader].implied, 0)
            for row in range(narrow.shape[1]):
                _store(features[leader], row, blank, narrow, wide, firsts)
        for member in range(group_starts[group + 1] - 1, group_starts[group] - 1, -1):
            f = groups[member]
            low, high = starts[f], starts[f + 1]
            find_cells(values[low:high], features[f], edges, cells[low:high])
            for at in range(low, high):
                _store(features[f], rows[at], cells[at], narrow, wide, firsts)


@kernel
def transpose(columns: Array, rows: Array) -> None:
    for tile in prange((len(rows) + TILE - 1) // TILE):
        start = signed(tile) * TILE
        for column in range(len(columns)):
            for row in range(start, min(start + TILE, len(rows))):
                rows[u(row), column] = columns[column, u(row)]
