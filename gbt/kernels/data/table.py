"""Read the raw values of a `Table`: one at a time, by column, or all of them in a survey."""

from gbt.kernels.random import mix
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits, prefetch_far
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Ints, UInt32s

# A dense table is stored by row, so reading one column whole would load every row for one value.
# Kernels therefore take a *tile* of rows, and read all its columns while it stays in the cache.
TILE = 128
STORED, MISSING = range(2)  # what a survey counts


@inline
def dense_value(table: Table, row: int, f: int) -> float:
    if len(table.single):
        return float(table.single[u(row), u(f)])
    return table.double[u(row), u(f)]


@inline
def any_value(table: Table, row: int, f: int) -> float:
    """Return one value of a dense or a sparse table. A sparse row is searched from its start."""
    if not len(table.starts):
        return dense_value(table, row, f)
    for entry in range(table.starts[row], table.starts[row + 1]):
        if table.indices[entry] == f:
            return table.entries[entry]
    return table.absent[f]


@inline
def prefetch_rows(table: Table, first_row: int, n_rows: int, part: int, n_parts: int) -> None:
    """Ask the cache for one of `n_parts` equal parts of some dense rows.

    The processor cannot foresee reads by column, and would wait for each row of a new tile. So a
    kernel fetches the next tile piece by piece, between the steps of its work on the present one.
    """
    n_features = len(table.absent)
    start, stop = share(n_rows * n_features, part, n_parts)
    values_a_cache_line = 16 if len(table.single) else 8
    for position in range(start, stop, values_a_cache_line):
        if len(table.single):
            prefetch_far(table.single, first_row * n_features + position)
        else:
            prefetch_far(table.double, first_row * n_features + position)


@kernel
def gather_columns(table: Table, rows: UInt32s, features: Ints, columns: Floats) -> None:
    """Set `columns[j, k]` to the value of `features[j]` in `rows[k]` of a dense table."""
    for tile in prange((len(rows) + TILE - 1) // TILE):
        start = signed(tile) * TILE
        for j in range(len(features)):
            for k in range(start, min(start + TILE, len(rows))):
                columns[j, u(k)] = dense_value(table, rows[u(k)], features[j])


@inline
def _count_and_hash(value: float, absent: float, f: int, counts: Ints) -> int:
    """Count one value, and return what it adds to its row's hash.

    An absent value adds 0, so a dense row and a sparse one with the same values hash alike.
    """
    is_missing = value != value
    is_stored = (value != absent) & ((absent == absent) | (not is_missing))
    counts[STORED, f] += is_stored
    counts[MISSING, f] += is_missing
    bits = -1 if is_missing else float_bits(value + 0.0)  # All NaNs hash alike, and so do ±0.
    odd_factor = 2 * f + 0x2545F4914F6CDD1D  # It differs by feature, and loses no bit.
    return (bits ^ (bits >> 32)) * odd_factor if is_stored else 0


@loop
def _survey_rows(table: Table, first_row: int, start: int, stop: int, counts: Ints) -> int:
    total = 0
    for row in range(start, stop):
        row_hash = 0
        if len(table.starts):
            for entry in range(table.starts[row], table.starts[row + 1]):
                f = signed(table.indices[entry])
                row_hash += _count_and_hash(table.entries[entry], table.absent[f], f, counts)
        else:
            for f in range(len(table.absent)):
                row_hash += _count_and_hash(dense_value(table, row, f), table.absent[f], f, counts)
        total += mix(row_hash, first_row + row)
    return total


@kernel
def survey(table: Table, first_row: int, counts: Ints, hashes: Ints) -> None:
    """Count each feature's stored and missing values, and hash the table, in one pass.

    It fills `counts[task, STORED or MISSING, feature]` and `hashes[task]`. The hash is a sum over
    the rows, each mixed with its number. So it notices a change in their order, but does not
    depend on how tasks and machines share them.
    """
    for task in prange(len(hashes)):
        start, stop = share(table.n_rows, signed(task), len(hashes))
        hashes[task] = _survey_rows(table, first_row, start, stop, counts[task])
