"""Exact TreeSHAP (Lundberg and others, 2018 and 2020): values and interactions, leaf by leaf.

The papers' algorithms recurse for each row. This one takes a tile of rows through each tree:

1. For each node, a mask says which rows its parent would send to it, wherever they really go.
2. For each leaf, those masks are gathered along its path, by feature.
3. `shap_leaves` credits the features, against the training rows' cover or against a background.
"""

from typing import NamedTuple

from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import prange, share, signed
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.score.shap_leaves import Path, credit_by_background, credit_by_cover
from gbt.kernels.score.shortcuts.forest import TILE, Forest
from gbt.kernels.score.shortcuts.tiles import load_tile
from gbt.kernels.score.shortcuts.walk import goes_right
from gbt.kernels.types import Floats, Ints

EXPLAINED, BACKGROUND = range(2)  # whose masks


class Trees(NamedTuple):
    """What is needed beside the forest."""

    values: Floats  # [node, score] with the trees' weights multiplied in
    players: Ints  # [feature] whom it credits. A column and the means of its categories are one.
    parents: Ints  # [node]
    cover_shares: Floats  # [node] its share of its parent's cover
    rules: Floats  # [n, point, POINT or WEIGHT] the quadrature rule of n points on [0, 1]


class Background(NamedTuple):
    """Up to a tile of rows that stand for a feature's unknown values."""

    table: Table
    tiles: Ints  # [task, :] scratch for their keys
    binomials: Floats  # [a, c] 1 / C(a + c, a)
    # [score, output, background row, row] how much of a score's SHAP values for a pair of rows goes
    # to an output. Without any rows here, each score is its own output.
    weights: Floats


class Scratch(NamedTuple):
    """The first index of each array is the task, and a last index i is the row of the tile."""

    tiles: Ints
    takes_branch: Ints  # [task, EXPLAINED or BACKGROUND, node of a tree] a mask
    path_features: Ints  # [task, 2, j] the path's, and room for some of them
    path_shares: Floats  # [task, j]
    path_masks: Ints  # [task, EXPLAINED or BACKGROUND, j]
    floats: Floats  # [task, j + 2, i]
    integers: Ints  # [task, i]
    contributions: Floats  # [task, output, feature, i] all 0
    pairs: Floats  # [task, output, feature, feature, i] all 0; no features if none are wanted


@inline
def _all_of(n_rows: int) -> int:
    """The mask of the first rows. It shifts twice, since a shift by 64 bits is not defined."""
    return ~(signed(-1) << (n_rows - 1) << 1)


@loop
def _mark_branches(forest: Forest, tree: int, tile: Ints, n_rows: int, takes_branch: Ints) -> None:
    root = forest.roots[tree]
    for node in range(root, forest.roots[tree + 1]):
        if forest.lefts[node] != node:
            rights = signed(0)
            for i in range(n_rows):
                rights |= signed(goes_right(forest, node, tile, i, True)) << i
            left = forest.lefts[node] - root
            takes_branch[left] = ~rights
            takes_branch[left + 1] = rights


@inline
def _trace_path(
    forest: Forest, trees: Trees, takes_branch: Ints, leaf: int, root: int, path: Path
) -> int:
    """Climb from a leaf to the root, and fill `path`. Returns how many features it has."""
    n_features = 0
    node = leaf
    while node != root:
        slot = forest.slot_starts[trees.parents[node]] // TILE
        f = trees.players[forest.slot_features[slot]]
        j = 0
        while j < n_features and path.features[j] != f:
            j += 1
        if j == n_features:  # The feature is new to the path.
            path.features[j] = f
            path.cover_shares[j] = 1.0
            path.masks[j] = -1
            path.background_masks[j] = -1
            n_features += 1

        path.cover_shares[j] *= trees.cover_shares[node]
        path.masks[j] &= takes_branch[EXPLAINED, node - root]
        path.background_masks[j] &= takes_branch[BACKGROUND, node - root]
        node = trees.parents[node]
    return n_features


@loop
def _explain_tree(
    task: int,
    forest: Forest,
    trees: Trees,
    background: Background | None,
    scratch: Scratch,
    tree: int,
    start: int,
    n_rows: int,
) -> None:
    """Add one tree's SHAP values for the tile of rows from `start` on."""
    takes_branch = scratch.takes_branch[task]
    _mark_branches(forest, tree, scratch.tiles[task], n_rows, takes_branch[EXPLAINED])
    if background is not None:
        n_background = background.table.n_rows
        _mark_branches(forest, tree, background.tiles[task], n_background, takes_branch[BACKGROUND])

    features = scratch.path_features[task, 0]
    masks = scratch.path_masks[task]
    room = Path(features, scratch.path_shares[task], masks[EXPLAINED], masks[BACKGROUND])
    floats = scratch.floats[task]
    contributions = scratch.contributions[task]
    root = forest.roots[tree]
    for node in range(root, forest.roots[tree + 1]):
        if forest.lefts[node] != node:
            continue
        n_features = _trace_path(forest, trees, takes_branch, node, root, room)
        path = Path(features[:n_features], room.cover_shares, room.masks, room.background_masks)

        for k in range(trees.values.shape[1]):
            score = forest.outputs[tree] + k
            value = trees.values[node, k]
            if background is None:
                rule = trees.rules[(n_features + 1) // 2]
                pairs = scratch.pairs[task, score]
                credit_by_cover(
                    path, rule, value, floats[0, :n_rows], floats[2:], contributions[score], pairs
                )
            else:
                for output in range(len(contributions)):
                    weights = background.weights[score, output]
                    if value != 0 and (weights.size or output == score):
                        credit_by_background(
                            path,
                            _all_of(n_rows),
                            _all_of(background.table.n_rows),
                            weights,
                            start,
                            background.binomials,
                            value,
                            floats[0, :n_rows],
                            floats[1, :n_rows],
                            scratch.integers[task, :n_rows],
                            scratch.path_features[task, 1],
                            contributions[output],
                        )


@inline
def _move_out(by_tile: Floats, start: int, n_rows: int, by_row: Floats) -> None:
    """Add `by_tile[..., i]` to `by_row[start + i, ...]`, and clear it for the next tile."""
    width = by_tile.shape[-1]
    n_cells = by_tile.size // width
    for cell in range(n_cells):
        for i in range(n_rows):
            by_row.flat[(start + i) * n_cells + cell] += by_tile.flat[cell * width + i]
            by_tile.flat[cell * width + i] = 0.0


@loop
def _explain_rows(
    task: int,
    table: Table,
    forest: Forest,
    trees: Trees,
    background: Background | None,
    scratch: Scratch,
    contributions: Floats,
    pairs: Floats,
) -> None:
    if background is not None:
        n_background = background.table.n_rows
        load_tile(
            background.table, forest, None, signed(0), n_background, True, background.tiles[task]
        )

    first_row, end_row = share(table.n_rows, task, len(scratch.tiles))
    for start in range(first_row, end_row, TILE):
        n_rows = min(TILE, end_row - start)
        load_tile(table, forest, None, start, n_rows, start == first_row, scratch.tiles[task])
        for tree in range(len(forest.depths)):
            _explain_tree(task, forest, trees, background, scratch, tree, start, n_rows)
        _move_out(scratch.contributions[task], start, n_rows, contributions)
        _move_out(scratch.pairs[task], start, n_rows, pairs)


@slow_kernel(2)
def tree_shap(
    table: Table,
    forest: Forest,
    trees: Trees,
    background: Background | None,
    scratch: Scratch,
    contributions: Floats,
    pairs: Floats,
) -> None:
    """Add the SHAP values to `contributions[row, output, feature]`.

    Against a background they are summed over its rows. `pairs[row, output, feature, feature]` may
    have no features. Otherwise each interaction is added to one of its two places there.
    """
    arguments = pack(table, forest, trees, background, scratch, contributions, pairs)
    for task in prange(len(scratch.tiles)):
        _explain_rows(signed(task), *unpack(arguments))
