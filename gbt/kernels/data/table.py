"""Read raw values: count them, fingerprint them, and turn rows into columns."""

from gbt.kernels.random import mix
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import Array, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import float_bits, prefetch_far
from gbt.kernels.runtime.jit import inline, kernel, loop

TILE = 128  # rows that are turned into columns together
STORED, MISSING = range(2)


@inline
def dense_value(table: Table, row: int, f: int) -> float:
    if len(table.single):
        return float(table.single[u(row), u(f)])
    return table.double[u(row), u(f)]


@inline
def fetch_share(table: Table, row: int, size: int, part: int, parts: int) -> None:
    """Prefetch a part of `size` dense rows. Reading them by column would wait for them all."""
    start, stop = share(size * len(table.absent), part, parts)
    for at in range(start, stop, 16 if len(table.single) else 8):
        if len(table.single):
            prefetch_far(table.single, row * len(table.absent) + at)
        else:
            prefetch_far(table.double, row * len(table.absent) + at)


@inline
def any_value(table: Table, row: int, f: int) -> float:
    if not len(table.starts):
        return dense_value(table, row, f)
    for at in range(table.starts[row], table.starts[row + 1]):
        if table.indices[at] == f:
            return table.entries[at]
    return table.absent[f]


@inline
def _note(value: float, absent: float, f: int, counts: Array) -> int:
    """Count one value, and return its share of the row's hash: 0 if it could be left out."""
    missing = value != value
    stored = (value != absent) & ((absent == absent) | (not missing))
    counts[STORED, f] += stored
    counts[MISSING, f] += missing
    bits = -1 if missing else float_bits(value + 0.0)
    return (bits ^ (bits >> 32)) * (2 * f + 0x2545F4914F6CDD1D) if stored else 0


@loop
def _survey(table: Table, first_row: int, start: int, stop: int, counts: Array) -> int:
    total = 0
    for row in range(start, stop):
        own = 0
        if len(table.starts):
            for at in range(table.starts[row], table.starts[row + 1]):
                f = table.indices[at]
                own += _note(table.entries[at], table.absent[f], signed(f), counts)
        else:
            for f in range(len(table.absent)):
                own += _note(dense_value(table, row, f), table.absent[f], f, counts)
        total += mix(own, first_row + row)
    return total


@kernel
def survey(table: Table, first_row: int, counts: Array, hashes: Array) -> None:
    """Count each feature's stored and missing values, and hash the table, in one pass.

    The hash is a sum over rows, so it does not depend on how they are stored or shared out.
    """
    for task in prange(len(hashes)):
        start, stop = share(table.n_rows, signed(task), len(hashes))
        hashes[task] = _survey(table, first_row, start, stop, counts[task])


@kernel
def gather_columns(table: Table, rows: Array, features: Array, out: Array) -> None:
    """out[j, k] = the dense value of `features[j]` in `rows[k]`."""
    for tile in prange((len(rows) + TILE - 1) // TILE):
        start = signed(tile) * TILE
        for j in range(len(features)):
            for k in range(start, min(start + TILE, len(rows))):
                out[j, u(k)] = dense_value(table, rows[u(k)], features[j])
