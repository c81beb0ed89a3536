"""The records of the growing tree, which every split method keeps in the same way."""

import numpy as np

from gbt.kernels.data.quantiles import midpoint
from gbt.kernels.records import Best, Feature, G, Growth, H, Node, Rows, Rules, Split
from gbt.kernels.runtime.arrays import bisect, copy, prange, share, signed, u
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.search.gain import leaf_weight
from gbt.kernels.types import Floats, Ints, Records, UInt32s


@inline
def node_weight(sums: Ints, rules: Rules, node: Node) -> float:
    """Equation 5 on integer sums."""
    return leaf_weight(sums[G] * rules.g_unit, sums[H] * rules.h_unit, rules, node)


@kernel
def fill_leaf_weights(
    g: Floats, h: Floats, all_rules: Records, nodes: Records, weights: Floats
) -> None:
    """Equation 5 for Python: the weight of each leaf, from its real G and H."""
    for i in range(len(weights)):
        weights[i] = leaf_weight(g[i], h[i], all_rules[0], nodes[i])


@inline
def _make_leaf(growth: Growth, number: int, parent: int, depth: int) -> None:
    """Give a new node no children, no histogram and no split."""
    node = growth.nodes[number]
    node.parent = parent
    node.left = 0
    node.depth = depth
    node.slot = -1
    node.n_redraws = 0
    growth.splits[number].feature = -1
    growth.splits[number].gain = -np.inf


@kernel
def plant_root(growth: Growth, rows: Rows, root_rows: UInt32s, lower: float, upper: float) -> None:
    """Make the tree a single leaf of these rows, whose weight has these bounds."""
    _make_leaf(growth, 0, -1, 0)
    growth.nodes[0].lower = lower
    growth.nodes[0].upper = upper
    rows.spans[0, 1] = len(root_rows)
    order = rows.order
    for k in prange(len(root_rows)):
        order[k] = root_rows[k]


@kernel
def begin_search(
    all_rules: Records,
    counters: Records,
    units: Floats,
    lightest_h: float,
    key: int,
    category_cost: float,
    gamma: float,
) -> None:
    """Set the rules that differ from tree to tree, and count from 0."""
    rules = all_rules[0]
    rules.g_unit = units[G]
    rules.h_unit = units[H]
    rules.lightest_h = lightest_h
    rules.noise_key = key
    rules.category_cost = category_cost
    rules.gamma = gamma
    for task in range(len(counters)):
        counters[task].scored = 0
        counters[task].faults = 0


@loop
def open_children(
    growth: Growth, rules: Rules, features: Records, parents: Ints, first_child: int
) -> None:
    """Give each parent two children, numbered from `first_child`, with the sums of its split."""
    for j in range(len(parents)):
        parent = parents[j]
        parent_node = growth.nodes[parent]
        left = first_child + 2 * j
        right = left + 1
        parent_node.left = left
        for lane in range(growth.sums.shape[1]):
            growth.sums[left, lane] = growth.left_sums[parent, lane]
            growth.sums[right, lane] = growth.sums[parent, lane] - growth.sums[left, lane]
        for child in range(left, right + 1):
            _make_leaf(growth, child, parent, parent_node.depth + 1)
            growth.nodes[child].lower = parent_node.lower
            growth.nodes[child].upper = parent_node.upper

        # Under a monotone constraint, no later leaf may cross the midpoint of the two weights.
        direction = features[growth.splits[parent].feature].monotone
        if direction:
            w_left = node_weight(growth.sums[left], rules, parent_node)
            w_right = node_weight(growth.sums[right], rules, parent_node)
            middle = 0.5 * (w_left + w_right)
            growth.nodes[left if direction > 0 else right].upper = middle
            growth.nodes[right if direction > 0 else left].lower = middle


@inline
def goes_left(split: Split, category_set: Ints, feature: Feature, row_bin: int) -> bool:
    """Whether a row in this bin of the split's feature goes to the left child."""
    if row_bin == feature.missing:
        return split.missing_left != 0
    if feature.categorical:
        goes_against_default = (category_set[row_bin >> 6] >> (row_bin & 63)) & 1
        return goes_against_default != split.missing_left
    return row_bin <= split.cut


@loop
def collect_best(growth: Growth, best: Best, nodes: Ints) -> None:
    """Give each node the best of the tasks' splits. A tie goes to the lower `tie_rank`."""
    for batch_index in range(len(nodes)):
        winner = 0
        for task in range(1, len(best.splits)):
            rival = best.splits[task, batch_index]
            leader = best.splits[winner, batch_index]
            is_tie = rival.merit == leader.merit and rival.feature >= 0
            wins_tie = is_tie and rival.tie_rank < leader.tie_rank
            if rival.merit > leader.merit or wins_tie:
                winner = task
        node = nodes[batch_index]
        growth.splits[node] = best.splits[winner, batch_index]
        copy(best.left_sums[winner, batch_index], growth.left_sums[node])
        copy(best.category_sets[winner, batch_index], growth.category_sets[node])


@kernel
def merge_best(growth: Growth, best: Best, nodes: Ints) -> None:
    """`collect_best` for Python, where machines take the place of tasks."""
    collect_best(growth, best, nodes)


@inline
def threshold(feature: Feature, values: Floats, is_exact: bool, cut: int, above: int) -> float:
    """The number t for which x <= t goes left.

    For exact search, `values[cell]` is a distinct value, and t lies halfway to the node's next
    one. Otherwise `values[cell]` is a bin's upper edge, and that is t.
    """
    if feature.categorical:
        return np.nan
    if above < 0:  # All present values go left.
        return np.inf
    below = values[feature.first + cut]
    return midpoint(below, values[feature.first + above]) if is_exact else below


@kernel
def trace_thresholds(
    trace: Records, features: Records, values: Floats, is_exact: bool, thresholds: Floats
) -> None:
    """Find the threshold of each candidate in a trace, or of each of some `Split` records."""
    for k in range(len(trace)):
        candidate = trace[k]
        feature = features[candidate.feature]
        thresholds[k] = threshold(feature, values, is_exact, candidate.cut, candidate.above)


@kernel
def find_cuts(thresholds: Floats, features: Records, values: Floats, splits: Records) -> None:
    """The way back, for exact search: make each split's cut the last value that goes left."""
    for i in range(len(splits)):
        if not np.isnan(thresholds[i]):  # A leaf has no threshold, and nor has a set.
            feature = features[splits[i].feature]
            stop = feature.first + feature.size
            above = bisect(values, feature.first, stop, thresholds[i])
            is_equal = above < stop and values[above] == thresholds[i]
            splits[i].cut = above + is_equal - 1 - feature.first


@kernel
def write_tree(
    growth: Growth,
    all_rules: Records,
    features: Records,
    spans: Ints,
    values: Floats,
    is_exact: bool,
    rate: float,
    tree: Records,
) -> int:
    """Fill the finished `tree`, and return how many of its splits are on categories.

    Bins become thresholds, and sums become weights, which the learning rate shrinks (section 2.3).
    """
    rules = all_rules[0]
    n_sets = 0
    for i in range(len(tree)):
        node = growth.nodes[i]
        finished = tree[i]
        finished.G = growth.sums[i, G] * rules.g_unit
        finished.H = growth.sums[i, H] * rules.h_unit
        finished.n = spans[i, 1] - spans[i, 0]
        finished.value = rate * node_weight(growth.sums[i], rules, node)
        finished.categories = -1
        if not node.left:
            finished.feature = -1
            finished.left = -1
            finished.missing_left = 0
            finished.threshold = np.nan
            finished.gain = np.nan
            continue
        split = growth.splits[i]
        feature = features[split.feature]
        finished.feature = split.feature
        finished.left = node.left
        finished.missing_left = split.missing_left
        finished.threshold = threshold(feature, values, is_exact, split.cut, split.above)
        if split.threshold == split.threshold:  # It is not NaN.
            finished.threshold = split.threshold
        finished.gain = split.gain
        if feature.categorical:
            finished.categories = n_sets
            n_sets += 1
    return n_sets


@loop
def _add_leaves_to_range(
    tree: Records, order: UInt32s, spans: Ints, first_row: int, end_row: int, score: Floats
) -> None:
    for i in range(len(tree)):
        if tree[i].left < 0:
            value = tree[i].value
            stop = spans[i, 1]
            k = bisect(order, spans[i, 0], stop, first_row)  # A node's rows ascend.
            while k < stop and order[u(k)] < end_row:
                score[order[u(k)]] += value
                k += 1


@kernel
def add_leaves(tree: Records, order: UInt32s, spans: Ints, score: Floats, n_tasks: int) -> None:
    """Add each leaf's value to the scores of its rows. Growth has left them sorted by leaf.

    A task takes a range of scores, and not some leaves, so that no two write to one cache line.
    """
    for task in prange(n_tasks):
        first_row, end_row = share(len(score), signed(task), n_tasks)
        _add_leaves_to_range(tree, order, spans, first_row, end_row, score)
