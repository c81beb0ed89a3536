"""Turn some rows of a table into a tile of keys, as `forest` draws it."""

from gbt.kernels.data.table import dense_value
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import copy, fill
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.score.shortcuts.forest import (
    CATEGORY,
    MISSING_HIGH,
    MISSING_LOW,
    N_KINDS,
    Forest,
    Tile,
    to_key,
)
from gbt.kernels.score.shortcuts.ladders import HIGHEST_BYTE, Ladders, count_for_column

# So many dense rows stay in the first-level cache while all their slots are read.
CACHED_ROWS = 128


@loop
def load_tile(
    table: Table,
    forest: Forest,
    ladders: Ladders | None,
    start: int,
    n_rows: int,
    is_first: bool,
    tile: Tile,
) -> None:
    """Fill the tile with the keys of `n_rows` rows from `start` on.

    Unless this `is_first`, the tile still holds the rows just before. A sparse table makes use of
    that: it erases those rows' entries and writes the new ones, so it never touches the many keys
    of absent values again.
    """
    if not len(table.starts):
        for done in range(0, n_rows, CACHED_ROWS):
            size = min(CACHED_ROWS, n_rows - done)
            _write_dense(table, forest, ladders, start + done, size, tile[done:])
        return
    if is_first:
        _write_absent(table, forest, ladders, n_rows, tile)
    else:
        previous = start - forest.tile_rows
        _write_entries(table, forest, ladders, previous, forest.tile_rows, tile, True)
    _write_entries(table, forest, ladders, start, n_rows, tile, False)


@inline
def _write_dense(
    table: Table, forest: Forest, ladders: Ladders | None, start: int, n_rows: int, tile: Tile
) -> None:
    has_missing = False  # in the numeric slots that are filled so far
    for slot in range(len(forest.slot_features)):
        f = forest.slot_features[slot]
        kind = forest.slot_kinds[slot]
        keys = tile[slot * forest.tile_rows : slot * forest.tile_rows + n_rows]
        if ladders is None or kind == CATEGORY:
            for i in range(n_rows):
                value = dense_value(table, start + i, f)
                keys[i] = to_key(value, kind, forest.default_code, ladders, slot)
            continue

        # Keys of one byte are dear to find. The two slots of a feature differ only in its missing
        # values, so the second is copied from the first.
        low_slot = forest.feature_slots[f, MISSING_LOW]
        if kind == MISSING_HIGH and low_slot >= 0:
            copy(tile[low_slot * forest.tile_rows :][:n_rows], keys)
        elif len(table.single):
            has_missing |= count_for_column(ladders, slot, table.single[start:], f, True, keys)
        else:
            has_missing |= count_for_column(ladders, slot, table.double[start:], f, False, keys)
        if kind == MISSING_HIGH and has_missing:
            for i in range(n_rows):
                value = dense_value(table, start + i, f)
                keys[i] = keys[i] if value == value else HIGHEST_BYTE


@inline
def _write_absent(
    table: Table, forest: Forest, ladders: Ladders | None, n_rows: int, tile: Tile
) -> None:
    """Give every row the key of each feature's absent value."""
    for slot in range(len(forest.slot_features)):
        absent = table.absent[forest.slot_features[slot]]
        key = to_key(absent, forest.slot_kinds[slot], forest.default_code, ladders, slot)
        slot_start = slot * forest.tile_rows
        fill(tile[slot_start : slot_start + n_rows], key)


@inline
def _write_entries(
    table: Table,
    forest: Forest,
    ladders: Ladders | None,
    start: int,
    n_rows: int,
    tile: Tile,
    erase: bool,
) -> None:
    """Write the keys of sparse rows' entries, or with `erase`, those of absent values over them."""
    for i in range(n_rows):
        for entry in range(table.starts[start + i], table.starts[start + i + 1]):
            f = table.indices[entry]
            for kind in range(N_KINDS):
                slot = forest.feature_slots[f, kind]
                if slot >= 0:
                    value = table.absent[f] if erase else table.entries[entry]
                    key = to_key(value, kind, forest.default_code, ladders, slot)
                    tile[slot * forest.tile_rows + i] = key
