"""A shortcut for the top of a tree: go through its nodes, and not through the rows.

In `walk`, each row reads the slot of its own node, so the rows must be handled one by one. A sweep
takes one node, compares its slot's keys for *all* the rows, and moves only the rows that are at it:

    offsets   1  2  1  2  1        node 1 has the children 3 and 4, and the key 5
    keys      7  0  2  9  5
    offsets   4  2  3  2  3

A row's *offset* is its node counted from the root, which fits in a byte. Most of the comparisons
are wasted, but the keys lie side by side, so one vector instruction does many. That pays near the
root, where a node has a good share of the rows. A child comes after its parent, so taking the nodes
in order moves each row through all of them.
"""

import numpy as np

from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.jit import inline
from gbt.kernels.score.forest import Forest, Tile
from gbt.kernels.types import Bytes

MOST_SWEPT = 7  # It pays for so many of a tree's first nodes if the keys are int64,
MOST_SWEPT_IN_BYTES = 63  # and for so many if they are bytes,
FEWEST_ROWS = 24  # but only in a tile of at least so many rows.

# A node's offset, its right child's offset, the start of its slot, and its key.
Question = tuple[np.uint8, np.uint8, int, np.integer]


@inline
def sweep_nodes(forest: Forest, root: int, last: int, tile: Tile, offsets: Bytes) -> None:
    """Move the rows through the nodes from `root` to `last`.

    One pass over the rows serves three nodes, so their offsets are loaded and stored less often.
    """
    node = root - 1
    while node < last:
        node, first = _next_question(forest, root, node + 1, last, tile)
        node, second = _next_question(forest, root, node + 1, last, tile)
        node, third = _next_question(forest, root, node + 1, last, tile)
        for i in range(len(offsets)):
            after_first = _moved(offsets[i], first, tile, i)
            after_second = _moved(after_first, second, tile, i)
            offsets[i] = _moved(after_second, third, tile, i)


@inline
def _next_question(
    forest: Forest, root: int, node: int, last: int, tile: Tile
) -> tuple[int, Question]:
    """Return the first inner node from `node` on, with its question.

    If none is left, `last` is asked again, which moves no row. Everything is cast to the narrowest
    type, because the compiler fits as many rows into a vector as the widest type allows.
    """
    while node < last and forest.lefts[node] == node:
        node += 1
    node = min(node, last)
    offset = np.uint8(node - root)
    right_offset = np.uint8(forest.lefts[node] + 1 - root)
    slot_start = signed(forest.slot_starts[node])
    key = tile.dtype.type(forest.keys[node])
    return node, (offset, right_offset, slot_start, key)


@inline
def _moved(row_offset: np.uint8, question: Question, tile: Tile, i: int) -> np.uint8:
    """Return the child that row i goes to if it is at this node, and else where it is now."""
    offset, right_offset, slot_start, key = question
    child = np.uint8(right_offset - np.uint8(tile[u(slot_start + i)] <= key))
    mask = np.uint8(0 - (row_offset == offset))  # all ones if the row is here, and otherwise 0
    return np.uint8(row_offset ^ ((row_offset ^ child) & mask))
