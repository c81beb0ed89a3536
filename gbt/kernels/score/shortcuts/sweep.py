"""A shortcut for the top of a tree: go through its nodes, and not through the rows.

In `walk`, each row reads the slot of its own node, so the rows must be handled one by one. A sweep
takes one node, compares its slot's keys for *all* the rows, and moves only the rows that are at it:

    offsets   1  2  1  2  1        node 1 has the children 3 and 4, and the key 5
    keys      7  0  2  9  5
    offsets   4  2  3  2  3

A row's *offset* is its node counted from the root, which fits in a byte. Most of the comparisons
are wasted, but the keys lie side by side, so one vector instruction does many. That pays near the
root, where a node has a good share of the rows. A child comes after its parent, so taking the nodes
in order moves each row through all of them. A pass asks a node's two children as well, and so moves
its rows by two levels.
"""

import numpy as np

from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.jit import inline
from gbt.kernels.score.shortcuts.forest import Forest, Tile
from gbt.kernels.types import Bytes

MOST_SWEPT = 15  # It pays for so many of a tree's first nodes if the keys are int64,
MOST_SWEPT_IN_BYTES = 63  # and for so many if they are bytes,
FEWEST_ROWS = 24  # but only in a tile of at least so many rows.

# The offset of a node's left child, the start of its slot, and its key.
Question = tuple[np.uint8, int, np.integer]


@inline
def sweep_nodes(forest: Forest, root: int, last: int, tile: Tile, offsets: Bytes) -> None:
    """Move the rows through the nodes from `root` to `last`.

    One pass serves a node and its two children, so only the nodes at even depths need one.
    """
    for node in range(root, last + 1):
        left = signed(forest.lefts[u(node)])
        if left == node or not forest.has_even_depth[u(node)]:
            continue
        offset = np.uint8(node - root)
        _, slot_start, key = _question(forest, root, node, last, tile)
        on_left = _question(forest, root, left, last, tile)
        on_right = _question(forest, root, left + 1, last, tile)
        for i in range(len(offsets)):
            if_left = _child(on_left, tile, i)
            if_right = _child(on_right, tile, i)
            grandchild = _either(tile[u(slot_start + i)] <= key, if_left, if_right)
            offsets[i] = _either(offsets[i] == offset, grandchild, offsets[i])


@inline
def _question(forest: Forest, root: int, node: int, last: int, tile: Tile) -> Question:
    """A leaf, or a node past the `last`, gets a question that leaves every row where it is.

    Everything is cast to the narrowest type, because the compiler fits as many rows into a vector
    as the widest type allows.
    """
    is_swept = node <= last
    left = signed(forest.lefts[u(node)]) if is_swept else node
    slot_start = signed(forest.slot_starts[u(node)])
    key = tile.dtype.type(forest.keys[u(node)] if is_swept else np.iinfo(tile.dtype).max)
    return np.uint8(left - root), slot_start, key


@inline
def _child(question: Question, tile: Tile, i: int) -> np.uint8:
    left, slot_start, key = question
    return np.uint8(left + np.uint8(tile[u(slot_start + i)] > key))


@inline
def _either(condition: bool, if_true: np.uint8, if_false: np.uint8) -> np.uint8:
    """Choose by a mask of all ones or all zeros. A branch could not be vectorised."""
    mask = np.uint8(0 - condition)
    return np.uint8(if_false ^ ((if_false ^ if_true) & mask))
