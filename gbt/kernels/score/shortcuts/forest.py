"""The arrays that `packed` reads: trees laid end to end, and a tile of rows.

A node of a tree asks one of three kinds of question, and a row may be dense or sparse, float32 or
float64, missing or not. `packed` deals with all that once for a *tile* of rows, by turning
their values into integer *keys*. After that, a numeric step is just `key > the node's key`.

A feature has a *slot* of keys for each kind of question that the trees ask of it:

                                       row 0     row 1     row 2
    slot 0   age, MISSING_LOW          key(31)   lowest    key(58)     missing goes left
    slot 1   income, MISSING_LOW       key(9)    key(4)    key(7)
    slot 2   age, MISSING_HIGH         key(31)   highest   key(58)     missing goes right
    slot 3   city, CATEGORY            2         0         default     the category's code

A tile is these slots end to end, each `tile_rows` long. A key has one of two forms:

- Usually it is an int64 that orders as the float does.
- For large jobs it is one byte: how many of the forest's thresholds on that feature lie below the
  value. That is enough to answer every question, and a vector holds eight times as many. The
  bytes count from `LOWEST_BYTE`, because AVX2 has a quick comparison only for signed ones.
"""

from typing import NamedTuple

from gbt.kernels.data.sorting import LARGEST_KEY, sort_key
from gbt.kernels.runtime.jit import inline
from gbt.kernels.score.shortcuts.ladders import (
    LOWEST_BYTE,
    MOST_THRESHOLDS,
    Ladders,
    count_thresholds_below,
)
from gbt.kernels.types import Bools, Floats, Int8s, Int16s, Ints, UInt32s

TILE = 64  # the rows of a tile of int64 keys
BYTE_TILE = 1024  # and of a tile of bytes
MISSING_LOW, MISSING_HIGH, CATEGORY = range(3)  # the kinds of slot
N_KINDS = 3

Tile = Ints | Int8s


class Forest(NamedTuple):
    """Trees whose nodes are numbered straight through.

    A leaf is its own left child, and has a key that nothing exceeds. So a row that has reached its
    leaf stays there, however many more steps it takes.
    """

    # For each tree.
    roots: Ints  # [tree + 1] its first node
    depths: Ints
    outputs: Ints  # the first score that it adds to
    has_sets: Bools  # whether it splits on categories
    n_swept: Ints  # how many of its first nodes `sweep` handles
    steps_after_sweep: Ints  # the most steps that a row has left after those
    tables: Int16s  # [tree, :] see `gbt.kernels.score.shortcuts.tables`

    # For each node.
    slot_starts: UInt32s  # where in the tile the slot starts that it reads
    keys: Ints  # its threshold's key, or for a set the first of its bits in `right_sets`
    lefts: UInt32s  # its left child; the right child is the next node
    has_even_depth: Bools
    values: Floats  # [node, score]

    # For categorical splits.
    right_sets: Ints  # a bit for each split and category, which is set if the category goes right
    default_code: int  # the key of a missing or unseen category, which is above all other codes

    # For the tile.
    tile_rows: int
    slot_features: Ints  # [slot]
    slot_kinds: Ints  # [slot], with all the CATEGORY slots last
    categories_start: int  # where in the tile those slots start
    feature_slots: Ints  # [feature, kind] its slot, or -1 if no node asks that


@inline
def to_key(value: float, kind: int, default_code: int, ladders: Ladders | None, slot: int) -> int:
    """Return a value's key in a slot of this kind. With `ladders`, the key fits in a byte."""
    if kind == CATEGORY:
        code = int(value) if 0 <= value < default_code else default_code
        return code if ladders is None else LOWEST_BYTE + code
    if ladders is not None:
        # No threshold is below NaN, so it gets 0. The OR turns that into the highest byte.
        is_highest = (value != value) & (kind == MISSING_HIGH)
        count = count_thresholds_below(ladders, slot, value) | MOST_THRESHOLDS * is_highest
        return LOWEST_BYTE + count
    missing_key = LARGEST_KEY if kind == MISSING_HIGH else -LARGEST_KEY
    return sort_key(value) if value == value else missing_key
