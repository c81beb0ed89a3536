"""Fill a `Forest` from the trees' TREE_NODE records, which lie end to end in `nodes`."""

from gbt.kernels.data.sorting import LARGEST_KEY
from gbt.kernels.records import TreeNode
from gbt.kernels.runtime.jit import inline, kernel, slow_kernel
from gbt.kernels.score.shortcuts.forest import (
    CATEGORY,
    MISSING_HIGH,
    MISSING_LOW,
    N_KINDS,
    TILE,
    Forest,
    to_key,
)
from gbt.kernels.score.shortcuts.sweep import MOST_SWEPT, MOST_SWEPT_IN_BYTES
from gbt.kernels.score.shortcuts.tables import make_table
from gbt.kernels.types import Ints, Records

UNUSED = -1  # what `feature_slots` holds where no node asks that kind of question,
USED = -2  # and where one does, until the slots are numbered
DEPTH, STEPS_AFTER_SWEEP = range(2)  # the two ways to count the steps down to a node


@inline
def _slot_kind(node: TreeNode) -> int:
    if node.categories >= 0:
        return CATEGORY
    return MISSING_LOW if node.missing_left else MISSING_HIGH


@kernel
def assign_slots(
    nodes: Records, feature_slots: Ints, slot_features: Ints, slot_kinds: Ints
) -> tuple[int, int]:
    """Give a slot to each feature and kind that some node reads, and fill the three arrays.

    Returns the number of numeric slots, which come first, and the number of all slots.
    """
    for k in range(feature_slots.size):
        feature_slots.flat[k] = UNUSED
    has_numeric_split = False
    for k in range(len(nodes)):
        node = nodes[k]
        if node.left >= 0:
            feature_slots[node.feature, _slot_kind(node)] = USED
            has_numeric_split |= node.categories < 0
    if not has_numeric_split:  # A leaf reads slot 0, which must exist and be numeric.
        feature_slots[0, MISSING_LOW] = USED

    n_numeric = 0
    n_slots = 0
    for kind in range(N_KINDS):
        if kind == CATEGORY:
            n_numeric = n_slots
        for f in range(len(feature_slots)):
            if feature_slots[f, kind] == USED:
                feature_slots[f, kind] = n_slots
                slot_features[n_slots] = f
                slot_kinds[n_slots] = kind
                n_slots += 1
    return n_numeric, n_slots


@slow_kernel(1)
def pack_trees(nodes: Records, first_sets: Ints, steps: Ints, forest: Forest) -> None:
    """Fill what the forest says of each tree and each node.

    `first_sets[tree]` counts the categorical splits of the trees before it. `steps[node, :]` is
    scratch space. It must be all 0, as must the forest's arrays for each tree.
    """
    for tree in range(len(forest.depths)):
        _link_nodes(nodes, first_sets[tree], forest, tree)
        _count_steps(nodes, steps, forest, tree)
        make_table(forest, tree)


@inline
def _link_nodes(nodes: Records, first_set: int, forest: Forest, tree: int) -> None:
    """Write each node's left child, slot and key."""
    root = forest.roots[tree]
    bits_a_set = forest.default_code + 64  # A last word holds the bit of the default code.
    for k in range(root, forest.roots[tree + 1]):
        node = nodes[k]
        if node.left < 0:
            forest.lefts[k] = k
            forest.slot_starts[k] = 0
            forest.keys[k] = LARGEST_KEY
            continue
        forest.lefts[k] = root + node.left
        slot = forest.feature_slots[node.feature, _slot_kind(node)]
        forest.slot_starts[k] = slot * forest.tile_rows
        if node.categories >= 0:
            forest.has_sets[tree] = True
            forest.keys[k] = (first_set + node.categories) * bits_a_set
        else:
            # Only an imported tree has a NaN threshold. Its low key sends no present value left.
            forest.keys[k] = to_key(node.threshold, MISSING_LOW, 0, None, 0)


@inline
def _count_steps(nodes: Records, steps: Ints, forest: Forest, tree: int) -> None:
    """Choose how many of the tree's first nodes are swept, and count the steps to its leaves."""
    root = forest.roots[tree]
    most_swept = MOST_SWEPT if forest.tile_rows == TILE else MOST_SWEPT_IN_BYTES
    for k in range(root, forest.roots[tree + 1]):
        node = nodes[k]
        forest.depths[tree] = max(forest.depths[tree], steps[k, DEPTH])
        forest.has_even_depth[k] = steps[k, DEPTH] % 2 == 0
        steps_left = max(forest.steps_after_sweep[tree], steps[k, STEPS_AFTER_SWEEP])
        forest.steps_after_sweep[tree] = steps_left

        # The sweep ends at the first set of categories, or the first child that no byte can name.
        follows_swept = k - root == forest.n_swept[tree] and k - root < most_swept
        is_swept = follows_swept and node.categories < 0 and node.left < 255
        forest.n_swept[tree] += is_swept
        if node.left >= 0:
            for child in range(root + node.left, root + node.left + 2):
                steps[child, DEPTH] = steps[k, DEPTH] + 1
                steps[child, STEPS_AFTER_SWEEP] = steps[k, STEPS_AFTER_SWEEP] + (not is_swept)
