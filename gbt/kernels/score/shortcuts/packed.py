"""A shortcut to `gbt.kernels.score.predict` for many trees, which are packed into one `Forest`.

    for each tile of rows:
        turn its values into keys                         tiles.load_tile
        for each tree:
            find each row's leaf                          tables, or else sweep and walk
            add weight × the leaf's value to its score

A tile's keys stay in the cache while all the trees read them. Each row adds its trees in order, so
the scores do not depend on the number of threads. `forest` draws the arrays.
"""

from typing import NamedTuple

from gbt.kernels.data.table import prefetch_rows
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import fill, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.score.predict import Terms, add_values
from gbt.kernels.score.shortcuts.forest import TILE, Forest, Tile
from gbt.kernels.score.shortcuts.ladders import Ladders
from gbt.kernels.score.shortcuts.sweep import FEWEST_ROWS, sweep_nodes
from gbt.kernels.score.shortcuts.tables import N_QUESTIONS, NO_TABLE, look_up_leaves
from gbt.kernels.score.shortcuts.tiles import load_tile
from gbt.kernels.score.shortcuts.walk import walk
from gbt.kernels.types import Bytes, Floats, Int32s, UInt32s


class Scratch(NamedTuple):
    tiles: Tile  # [task, :] the keys
    nodes: UInt32s  # [task, row of the tile] the node that the row has reached
    row_bytes: Bytes  # [task, row of the tile] its offset in a sweep, or its answers for a table


@slow_kernel(4)
def predict(
    table: Table,
    forest: Forest,
    ladders: Ladders | None,
    terms: Terms | None,
    weights: Floats,
    scratch: Scratch,
    score: Floats,
    leaves: Int32s,
) -> None:
    """Add each tree's values, times `weights[tree]`, to `score[output, row]`.

    If `leaves[tree, row]` is not empty, it gets the leaves, and `score` is left alone. `ladders`
    is given if the keys are bytes, and `terms` if the leaves are linear. The code for whichever of
    them is None is not compiled.
    """
    arguments = pack(table, forest, ladders, terms, weights, scratch, score, leaves)
    for task in prange(len(scratch.tiles)):
        _predict_task(signed(task), *unpack(arguments))


@loop
def _predict_task(
    task: int,
    table: Table,
    forest: Forest,
    ladders: Ladders | None,
    terms: Terms | None,
    weights: Floats,
    scratch: Scratch,
    score: Floats,
    leaves: Int32s,
) -> None:
    first_row, end_row = share(table.n_rows, task, len(scratch.tiles))
    n_trees = len(forest.depths)
    tile = scratch.tiles[task]
    row_bytes = scratch.row_bytes[task]
    for start in range(first_row, end_row, forest.tile_rows):
        n_rows = min(forest.tile_rows, end_row - start)
        nodes = scratch.nodes[task, :n_rows]
        load_tile(table, forest, ladders, start, n_rows, start == first_row, tile)
        for tree in range(n_trees):
            if ladders is not None and not len(table.starts):
                n_next_rows = min(forest.tile_rows, end_row - start - n_rows)
                prefetch_rows(table, start + forest.tile_rows, n_next_rows, tree, n_trees)

            if forest.tables[tree, N_QUESTIONS] != NO_TABLE:
                look_up_leaves(forest, tree, tile, row_bytes, nodes)
            else:
                _find_leaves(forest, tree, tile, row_bytes, nodes)

            if len(leaves):
                root = forest.roots[tree]
                for i in range(len(nodes)):
                    leaves[tree, u(start + i)] = nodes[i] - root
            else:
                tree_scores = score[forest.outputs[tree] :]
                add_values(table, forest.values, terms, weights[tree], nodes, start, tree_scores)


@inline
def _find_leaves(forest: Forest, tree: int, tile: Tile, offsets: Bytes, nodes: UInt32s) -> None:
    """Set `nodes[i]` to the leaf of row i: sweep the top of the tree, and walk the rest."""
    root = forest.roots[tree]
    if len(nodes) < FEWEST_ROWS:
        fill(nodes, root)
        n_steps = forest.depths[tree]
    else:
        # The sweep covers whole vectors. The rows past the tile's last are never read again.
        offsets = offsets[: (len(nodes) + TILE - 1) // TILE * TILE]
        fill(offsets, 0)
        sweep_nodes(forest, root, root + forest.n_swept[tree] - 1, tile, offsets)
        for i in range(len(nodes)):
            nodes[i] = root + offsets[i]
        n_steps = forest.steps_after_sweep[tree]
    if forest.has_sets[tree]:  # With a constant, trees without sets get a loop without them.
        walk(forest, tile, nodes, n_steps, True)
    else:
        walk(forest, tile, nodes, n_steps, False)
