"""The one predictor: a tile of rows steps down each tree together, without branching.

The tile's values are first turned into integer keys that order as the floats do. A feature has
a *slot* of keys for each way that trees read it: with missing as the lowest key, with missing
as the highest, or as a category. A step is then one comparison, whatever the input was.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.data.selection import LAST, sort_key
from gbt.kernels.data.table import any_value, dense_value
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import Array, fill, kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import look_up, pack, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop, slow_kernel

TILE = 64
SWEPT = 7  # so many of a tree's first nodes hold enough rows for `_sweep` to pay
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
    slots: Array  # [node] the slot that it reads, times TILE
    keys: Array  # [node] its threshold's key, or where its bits start in `right_sets`
    lefts: Array  # [node]
    values: Array  # [node, width]
    right_sets: Array  # a bit for each category, set if it goes right
    slot_features: Array  # [slot]
    slot_kinds: Array  # [slot] the slots of categories come last,
    first_set_slot: int  # from this one (times TILE)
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
def to_key(value: float, kind: int, set_size: int) -> int:
    if kind == CATEGORY:
        return int(value) if 0 <= value < set_size else set_size
    missing = LAST if kind == MISSING_HIGH else -LAST
    return sort_key(value) if value == value else missing


@inline
def _write_sparse(
    table: Table, forest: Forest, start: int, size: int, tile: Array, erase: bool
) -> None:
    for i in range(size):
        for at in range(table.starts[start + i], table.starts[start + i + 1]):
            f = table.indices[at]
            for kind in range(3):
                slot = forest.feature_slots[f, kind]
                if slot >= 0:
                    value = table.absent[f] if erase else table.entries[at]
                    tile[slot * TILE + i] = to_key(value, kind, forest.set_size)


@loop
def load_tile(
    table: Table, forest: Forest, start: int, size: int, previous: int, tile: Array
) -> None:
    """Fill `tile[slot * TILE + i]`. Sparse rows only undo the `previous` tile and add their own."""
    sparse = len(table.starts) > 0
    if sparse and previous >= 0:
        _write_sparse(table, forest, previous, TILE, tile, True)
    else:
        for slot in range(len(forest.slot_features)):
            f, kind = forest.slot_features[slot], forest.slot_kinds[slot]
            for i in range(size):
                value = table.absent[f] if sparse else dense_value(table, start + i, f)
                tile[u(slot * TILE + i)] = to_key(value, kind, forest.set_size)
    if sparse:
        _write_sparse(table, forest, start, size, tile, False)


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
def _sweep(forest: Forest, node: int, tile: Array, at: Array) -> None:
    """Move the rows that are at one node. It reads every row, but as whole vectors."""
    own, key, left = tile[forest.slots[node] :], forest.keys[node], forest.lefts[node]
    for i in range(len(at)):
        is_here = np.uint32(0 - (at[i] == np.uint32(node)))  # all ones, or none
        at[i] += np.uint32(left - node + (own[i] > key)) & is_here


@inline
def _descend(forest: Forest, tree: int, tile: Array, at: Array, has_sets: bool) -> None:
    root = forest.roots[tree]
    fill(at, root)
    for node in range(root, root + forest.swept[tree]):
        _sweep(forest, node, tile, at)
    for step in range(forest.steps[tree]):
        if step >= SHALLOW and _all_in_leaves(forest, at):
            break
        for i in range(len(at)):
            node = u(at[i])
            at[i] = forest.lefts[node] + goes_right(forest, node, tile, i, has_sets)


@inline
def _answer_all(forest: Forest, table: Array, root: int, tile: Array, at: Array) -> None:
    """A shortcut: every row takes every test, as whole vectors, and its answers name its leaf."""
    fill(at, 0)
    for j in range(table[0]):
        node = root + table[1 + j]
        keys, key, bit = tile[forest.slots[node] :], forest.keys[node], np.uint32(1 << j)
        for i in range(len(at)):
            at[i] |= np.uint32(0 - (keys[i] > key)) & bit
    for i in range(len(at)):
        at[i] = root + look_up(table, 1 + TESTS + signed(at[i]))


@inline
def _test_of(forest: Forest, table: Array, root: int, node: int) -> int:
    """Its place among the table's tests, or their count."""
    j = 0
    while j < table[0] and (
        forest.slots[root + table[1 + j]] != forest.slots[node]
        or forest.keys[root + table[1 + j]] != forest.keys[node]
    ):
        j += 1
    return j


@loop
def _tabulate(forest: Forest, table: Array, root: int, end: int) -> None:
    table[0] = 0
    for node in range(root, end):
        if forest.lefts[node] != node and _test_of(forest, table, root, node) == table[0]:
            if table[0] == TESTS:
                table[0] = -1
                return
            table[1 + table[0]] = node - root
            table[0] += 1
    for answers in range(1 << table[0]):
        node = root
        while forest.lefts[node] != node:
            node = forest.lefts[node] + ((answers >> _test_of(forest, table, root, node)) & 1)
        table[1 + TESTS + answers] = node - root


@inline
def _all_in_leaves(forest: Forest, at: Array) -> bool:
    i = 0
    while i < len(at) and forest.lefts[u(at[i])] == at[i]:
        i += 1
    return i == len(at)


@loop
def _predict(
    task: int, table: Table, forest: Forest, terms: Terms | None, weights: Array,
    tiles: Array, nodes: Array, score: Array, leaves: Array,
) -> None:  # fmt: skip
    (low, high), tile = share(table.n_rows, task, len(tiles)), tiles[task]
    for start in range(low, high, TILE):
        at = nodes[task, : min(TILE, high - start)]
        load_tile(table, forest, start, len(at), start - TILE if start > low else -1, tile)
        for tree in range(len(forest.depths)):
            if forest.tables[tree, 0] >= 0:
                _answer_all(forest, forest.tables[tree], forest.roots[tree], tile, at)
            elif forest.has_sets[tree]:
                _descend(forest, tree, tile, at, True)
            else:
                _descend(forest, tree, tile, at, False)
            if len(leaves):
                for i in range(len(at)):
                    leaves[start + i, tree] = at[i] - forest.roots[tree]
                continue
            for j in range(forest.values.shape[1]):
                out, weight = score[forest.outputs[tree] + j, start:], weights[tree]
                for i in range(len(at)):
                    out[i] += weight * forest.values[u(at[i]), j]
                if terms is not None:
                    for i in range(len(at)):
                        out[i] += weight * linear_part(table, terms, u(at[i]), start + i)


@slow_kernel(2)
def predict(
    table: Table, forest: Forest, terms: Terms | None, weights: Array, tiles: Array, nodes: Array,
    score: Array, leaves: Array,
) -> None:  # fmt: skip
    """Add each tree's weighted values to `score[output, row]`, or fill `leaves[row, tree]`."""
    shared = pack(table, forest, terms, weights, tiles, nodes, score, leaves)
    for task in prange(len(tiles)):
        _predict(signed(task), *unpack(shared))


@kernel
def pack_trees(nodes: Array, set_starts: Array, depth: Array, forest: Forest) -> None:
    """Fill what a forest says of each tree and node, from TREE_NODE records laid end to end."""
    for tree in range(len(forest.depths)):
        root = forest.roots[tree]
        for i in range(root, forest.roots[tree + 1]):
            node = nodes[i]
            forest.depths[tree] = max(forest.depths[tree], depth[i, 0])
            forest.steps[tree] = max(forest.steps[tree], depth[i, 1])
            is_swept = i - root == forest.swept[tree] < SWEPT and node.categories < 0
            forest.swept[tree] += is_swept
            if node.left < 0:
                forest.slots[i], forest.keys[i], forest.lefts[i] = 0, LAST, i
                continue
            forest.lefts[i] = root + node.left
            for child in range(root + node.left, root + node.left + 2):
                depth[child, 0], depth[child, 1] = depth[i, 0] + 1, depth[i, 1] + (not is_swept)
            if node.categories >= 0:
                kind, forest.has_sets[tree] = CATEGORY, True
                forest.keys[i] = (set_starts[tree] + node.categories) * (forest.set_size + 64)
            else:
                kind = MISSING_LOW if node.missing_left else MISSING_HIGH
                # Only an imported tree has a NaN threshold: no present value goes left.
                forest.keys[i] = to_key(node.threshold, MISSING_LOW, 0)
            forest.slots[i] = forest.feature_slots[node.feature, kind] * TILE
        forest.tables[tree, 0] = -1
        if not forest.has_sets[tree] and forest.roots[tree + 1] - root < 2**15:
            _tabulate(forest, forest.tables[tree], root, forest.roots[tree + 1])
