"""The one predictor: a tile of rows steps down each tree together, without branching.

The tile's values are first turned into integer keys that order as the floats do. A feature has
a *slot* of keys for each way that trees read it: with missing as the lowest key, with missing
as the highest, or as a category. A step is then one comparison, whatever the input was.

With `ladders`, a key is a value's rank among its feature's thresholds. That fits in a byte, so a
vector holds eight times as many.
"""

from typing import Any, NamedTuple

import numpy as np

from gbt.kernels.data.ladders import RUNGS, rank_on
from gbt.kernels.data.selection import LAST, sort_key
from gbt.kernels.data.table import any_value, dense_value, fetch_share
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import Array, fill, kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import look_up, pack, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel

TILE, BYTE_TILE = 64, 1024  # rows
SWEPT, BYTE_SWEPT = 7, 63  # so many of a tree's first nodes hold enough rows for `_sweep` to pay,
FEW_ROWS = 24  # unless the tile has fewer than these
SHALLOW = 4  # for so many steps, asking whether all the rows have arrived does not pay
TESTS = 8  # a tree of no more distinct tests, such as an oblivious one, gets a table
MISSING_LOW, MISSING_HIGH, CATEGORY = range(3)  # the ways to read a feature


class Forest(NamedTuple):
    """Trees laid end to end. A leaf points to itself, with a key that nothing exceeds."""

    roots: Array  # [tree + 1]
    depths: Array  # [tree]
    swept: Array  # [tree] how many of its first nodes are swept,
    steps: Array  # [tree] and the most steps that a row has left after them
    has_sets: Array  # [tree] whether it splits on categories
    tables: Array  # [tree, :] its count of tests or -1, a node with each, and the leaf by answers
    outputs: Array  # [tree] the first score that it adds to
    tile: int  # the most rows in one
    slots: Array  # [node] the slot that it reads, times `tile`
    keys: Array  # [node] its threshold's key, or where its bits start in `right_sets`
    lefts: Array  # [node]
    values: Array  # [node, width]
    right_sets: Array  # a bit for each category, set if it goes right
    slot_features: Array  # [slot]
    slot_kinds: Array  # [slot] the slots of categories come last,
    first_set_slot: int  # from this one (times `tile`)
    set_size: int  # categories from this code on, like missing values, go the default way
    feature_slots: Array  # [feature, kind] its slot, or -1


class Terms(NamedTuple):
    """Linear leaves, by [node, term]: see `Tree.with_values`."""

    features: Array
    centres: Array
    slopes: Array


@inline
def linear_part(table: Table, terms: Terms, node: int, row: int) -> float:
    total = 0.0
    for k in range(terms.features.shape[1]):
        f = terms.features[node, k]
        gap = any_value(table, row, max(f, 0)) - terms.centres[node, k]
        total += terms.slopes[node, k] * kept(gap, (f >= 0) & (abs(gap) < np.inf))
    return total


@inline
def to_key(value: float, kind: int, set_size: int, ladders: Array | None, slot: int) -> int:
    if kind == CATEGORY:
        return int(value) if 0 <= value < set_size else set_size
    if ladders is not None:
        is_last = (value != value) & (kind == MISSING_HIGH)
        return rank_on(ladders[u(slot)], value) | (RUNGS - 1) * is_last
    missing = LAST if kind == MISSING_HIGH else -LAST
    return sort_key(value) if value == value else missing


@inline
def _write_sparse(
    table: Table, forest: Forest, ladders: Array | None, start: int, size: int, tile: Array,
    erase: bool,
) -> None:  # fmt: skip
    for i in range(size):
        for at in range(table.starts[start + i], table.starts[start + i + 1]):
            f = table.indices[at]
            for kind in range(3):
                slot = forest.feature_slots[f, kind]
                if slot >= 0:
                    value = table.absent[f] if erase else table.entries[at]
                    key = to_key(value, kind, forest.set_size, ladders, slot)
                    tile[slot * forest.tile + i] = key


@inline
def _write_dense(
    table: Table, forest: Forest, ladders: Array | None, start: int, size: int, tile: Array
) -> None:
    for slot in range(len(forest.slot_features)):
        f, kind = forest.slot_features[slot], forest.slot_kinds[slot]
        keys, low = tile[slot * forest.tile :], forest.feature_slots[f, MISSING_LOW]
        if len(table.starts):
            fill(keys[:size], to_key(table.absent[f], kind, forest.set_size, ladders, slot))
        elif ladders is not None and kind == MISSING_HIGH and low >= 0:
            ranks = tile[low * forest.tile :]  # which differ only where a value is missing
            for i in range(size):
                value = dense_value(table, start + i, f)
                keys[i] = ranks[i] | (RUNGS - 1) * (value != value)
        else:
            for i in range(size):
                value = dense_value(table, start + i, f)
                keys[i] = to_key(value, kind, forest.set_size, ladders, slot)


@loop
def load_tile(
    table: Table, forest: Forest, ladders: Array | None, start: int, size: int, previous: int,
    tile: Array,
) -> None:  # fmt: skip
    """Fill each slot's keys. Sparse rows only undo the `previous` tile and add their own."""
    sparse = len(table.starts) > 0
    if sparse and previous >= 0:
        _write_sparse(table, forest, ladders, previous, forest.tile, tile, True)
    else:
        for low in range(0, size, 2 * TILE):  # so many rows stay in the first-level cache
            _write_dense(table, forest, ladders, start + low, min(2 * TILE, size - low), tile[low:])
    if sparse:
        _write_sparse(table, forest, ladders, start, size, tile, False)


@inline
def goes_right(forest: Forest, node: int, tile: Array, i: int, has_sets: bool) -> int:
    key = look_up(tile, forest.slots[node] + i)
    if not has_sets:
        return int(key > forest.keys[node])
    is_set = forest.slots[node] >= forest.first_set_slot
    bit = forest.keys[node] + key if is_set else 0
    member = (forest.right_sets[u(bit >> 6)] >> (bit & 63)) & 1
    return member if is_set else int(key > forest.keys[node])


@inline
def _next_test(forest: Forest, root: int, node: int, last: int, tile: Array) -> tuple[int, Any]:
    """The first inner node from this one on, or else `last`, and what `_moved` needs of it."""
    while node < last and forest.lefts[node] == node:
        node += 1
    node = min(node, last)
    here, right = np.uint8(node - root), np.uint8(forest.lefts[node] + 1 - root)
    return node, (here, right, signed(forest.slots[node]), tile.dtype.type(forest.keys[node]))


@inline
def _moved(place: int, test: Any, tile: Array, i: int) -> Any:
    here, right, slot, key = test
    child = np.uint8(right - np.uint8(tile[u(slot + i)] <= key))
    is_here = np.uint8(0 - (place == here))  # all ones, or none
    return np.uint8(place ^ ((place ^ child) & is_here))


@inline
def _sweep(forest: Forest, root: int, last: int, tile: Array, near: Array) -> None:
    """Take the nodes up to `last` in turn, and move the rows that are at each.

    A pass reads every row, but as whole vectors, and serves three nodes.
    """
    node = root - 1
    while node < last:
        node, first = _next_test(forest, root, node + 1, last, tile)
        node, second = _next_test(forest, root, node + 1, last, tile)
        node, third = _next_test(forest, root, node + 1, last, tile)
        for i in range(len(near)):
            place = _moved(_moved(near[i], first, tile, i), second, tile, i)
            near[i] = _moved(place, third, tile, i)


@inline
def _descend(
    forest: Forest, tree: int, tile: Array, near: Array, at: Array, has_sets: bool
) -> None:
    root, steps = forest.roots[tree], forest.depths[tree]
    near = near[: -(-len(at) // TILE) * TILE if len(at) >= FEW_ROWS else len(at)]  # whole vectors
    fill(near, 0)  # each row's node, counted from the root so that it fits in a byte
    if len(at) >= FEW_ROWS:
        steps = forest.steps[tree]
        _sweep(forest, root, root + forest.swept[tree] - 1, tile, near)
    for i in range(len(at)):
        at[i] = root + near[i]
    for step in range(steps):
        if step >= SHALLOW and _all_in_leaves(forest, at):
            break
        for i in range(len(at)):
            node = u(at[i])
            at[i] = forest.lefts[node] + goes_right(forest, node, tile, i, has_sets)


@inline
def _answer_all(
    forest: Forest, table: Array, root: int, tile: Array, answers: Array, at: Array
) -> None:
    """A shortcut: every row takes every test, as whole vectors, and its answers name its leaf."""
    fill(answers[: len(at)], 0)
    for j in range(table[0]):
        node, bit = root + table[1 + j], np.uint8(1 << j)
        keys, key = tile[forest.slots[node] :], tile.dtype.type(forest.keys[node])
        for i in range(len(at)):
            answers[i] |= bit if keys[i] > key else np.uint8(0)
    for i in range(len(at)):
        at[i] = root + look_up(table, 1 + TESTS + signed(answers[i]))


@inline
def _all_in_leaves(forest: Forest, at: Array) -> bool:
    i = 0
    while i < len(at) and forest.lefts[u(at[i])] == at[i]:
        i += 1
    return i == len(at)


@loop
def _predict(
    task: int, table: Table, forest: Forest, ladders: Array | None, terms: Terms | None,
    weights: Array, tiles: Array, nodes: Array, small: Array, score: Array, leaves: Array,
) -> None:  # fmt: skip
    (low, high), tile, size = share(table.n_rows, task, len(tiles)), tiles[task], forest.tile
    for start in range(low, high, size):
        at, near = nodes[task, : min(size, high - start)], small[task]
        load_tile(table, forest, ladders, start, len(at), start - size if start > low else -1, tile)
        for tree in range(len(forest.depths)):
            if ladders is not None and not len(table.starts):
                following = min(size, high - start - len(at))
                fetch_share(table, start + size, following, tree, len(forest.depths))
            if forest.tables[tree, 0] >= 0:
                _answer_all(forest, forest.tables[tree], forest.roots[tree], tile, near, at)
            elif forest.has_sets[tree]:
                _descend(forest, tree, tile, near, at, True)
            else:
                _descend(forest, tree, tile, near, at, False)
            if len(leaves):
                for i in range(len(at)):
                    leaves[start + i, tree] = at[i] - forest.roots[tree]
                continue
            for j in range(forest.values.shape[1]):
                out, weight = score[forest.outputs[tree] + j, start:], weights[tree]
                for i in range(len(at)):
                    out[i] += weight * look_up(forest.values, at[i] * forest.values.shape[1] + j)
                if terms is not None:
                    for i in range(len(at)):
                        out[i] += weight * linear_part(table, terms, u(at[i]), start + i)


@slow_kernel(2)
def predict(
    table: Table, forest: Forest, ladders: Array | None, terms: Terms | None, weights: Array,
    tiles: Array, nodes: Array, small: Array, score: Array, leaves: Array,
) -> None:  # fmt: skip
    """Add each tree's weighted values to `score[output, row]`, or fill `leaves[row, tree]`."""
    shared = pack(table, forest, ladders, terms, weights, tiles, nodes, small, score, leaves)
    for task in prange(len(tiles)):
        _predict(signed(task), *unpack(shared))
