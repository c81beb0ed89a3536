"""Lay trees out as the predictor reads them (see `Forest`)."""

from gbt.kernels.data.selection import LAST
from gbt.kernels.runtime.arrays import Array, Record
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.score.predict import (
    BYTE_SWEPT,
    CATEGORY,
    MISSING_HIGH,
    MISSING_LOW,
    SWEPT,
    TESTS,
    TILE,
    Forest,
    to_key,
)


@inline
def _kind_of(node: Record) -> int:
    if node.categories >= 0:
        return CATEGORY
    return MISSING_LOW if node.missing_left else MISSING_HIGH


@kernel
def assign_slots(nodes: Array, feature_slots: Array, slots: Array) -> tuple[int, int]:
    """Fill `feature_slots`, and each slot's feature and kind. Count the numeric slots, and all."""
    for k in range(feature_slots.size):
        feature_slots.flat[k] = -1
    has_numbers, numeric, count = False, 0, 0
    for i in range(len(nodes)):
        if nodes[i].left >= 0:
            feature_slots[nodes[i].feature, _kind_of(nodes[i])] = 0
            has_numbers |= nodes[i].categories < 0
    if not has_numbers:
        feature_slots[0, MISSING_LOW] = 0  # leaves read slot 0
    for kind in range(3):
        numeric = count
        for f in range(len(feature_slots)):
            if feature_slots[f, kind] == 0:
                feature_slots[f, kind], slots[0, count], slots[1, count] = count, f, kind
                count += 1
    return numeric, count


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


@kernel
def pack_trees(nodes: Array, set_starts: Array, depth: Array, forest: Forest) -> None:
    """Fill what a forest says of each tree and node, from TREE_NODE records laid end to end."""
    for tree in range(len(forest.depths)):
        root, most = forest.roots[tree], SWEPT if forest.tile == TILE else BYTE_SWEPT
        for i in range(root, forest.roots[tree + 1]):
            node = nodes[i]
            forest.depths[tree] = max(forest.depths[tree], depth[i, 0])
            forest.steps[tree] = max(forest.steps[tree], depth[i, 1])
            is_swept = i - root == forest.swept[tree] < most and node.categories < 0
            is_swept &= node.left < 255
            forest.swept[tree] += is_swept
            if node.left < 0:
                forest.slots[i], forest.keys[i], forest.lefts[i] = 0, LAST, i
                continue
            forest.lefts[i] = root + node.left
            for child in range(root + node.left, root + node.left + 2):
                depth[child, 0], depth[child, 1] = depth[i, 0] + 1, depth[i, 1] + (not is_swept)
            if node.categories >= 0:
                forest.has_sets[tree] = True
                forest.keys[i] = (set_starts[tree] + node.categories) * (forest.set_size + 64)
            else:
                # Only an imported tree has a NaN threshold: no present value goes left.
                forest.keys[i] = to_key(node.threshold, MISSING_LOW, 0, None, 0)
            forest.slots[i] = forest.feature_slots[node.feature, _kind_of(node)] * forest.tile
        forest.tables[tree, 0] = -1
        if not forest.has_sets[tree] and forest.roots[tree + 1] - root < 2**15:
            _tabulate(forest, forest.tables[tree], root, forest.roots[tree + 1])
