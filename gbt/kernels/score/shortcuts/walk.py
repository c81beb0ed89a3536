"""Find the leaves of a tile's rows by their keys: step down the tree, one level at a time."""

from gbt.kernels.runtime.arrays import u
from gbt.kernels.runtime.intrinsics import look_up
from gbt.kernels.runtime.jit import inline
from gbt.kernels.score.shortcuts.forest import Forest, Tile
from gbt.kernels.types import UInt32s

SHALLOW = 4  # For so many steps, it does not pay to ask whether all the rows have arrived.


@inline
def goes_right(forest: Forest, node: int, tile: Tile, i: int, has_sets: bool) -> int:
    """Return 1 if row i of the tile goes right at the node, and 0 if it goes left.

    This is `predict.goes_left` on keys, into which `forest.to_key` has put the missing values.
    """
    key = look_up(tile, forest.slot_starts[node] + i)
    if not has_sets:
        return int(key > forest.keys[node])
    # Both answers are worked out and one is picked, which is quicker than a branch between them.
    is_set = forest.slot_starts[node] >= forest.categories_start
    bit = forest.keys[node] + key if is_set else 0
    is_in_right_set = (forest.right_sets[u(bit >> 6)] >> (bit & 63)) & 1
    return is_in_right_set if is_set else int(key > forest.keys[node])


@inline
def walk(forest: Forest, tile: Tile, nodes: UInt32s, n_steps: int, has_sets: bool) -> None:
    """Move each row i of the tile down from `nodes[i]`, by up to `n_steps` levels.

    Taking one row from the root to its leaf would be slow: each step must wait for the one before,
    and the processor guesses the end of the path wrongly. Here all the rows take a step together.
    Their steps do not depend on one another, so the processor overlaps them, and none branches.
    """
    for step in range(n_steps):
        if step >= SHALLOW and _are_all_leaves(forest, nodes):
            break
        for i in range(len(nodes)):
            node = u(nodes[i])
            nodes[i] = forest.lefts[node] + goes_right(forest, node, tile, i, has_sets)


@inline
def _are_all_leaves(forest: Forest, nodes: UInt32s) -> bool:
    i = 0
    while i < len(nodes) and forest.lefts[u(nodes[i])] == nodes[i]:
        i += 1
    return i == len(nodes)
