"""Bookkeeping on the growing tree that every split method shares."""

import numpy as np

from gbt.kernels.data.quantiles import midpoint
from gbt.kernels.records import Best, G, Growth, H
from gbt.kernels.runtime.arrays import Array, Record, bisect, copy, prange, share, signed, u
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.search.gain import leaf_weight


@inline
def node_weight(sums: Array, rules: Record, bounds: Record) -> float:
    return leaf_weight(sums[G] * rules.g_unit, sums[H] * rules.h_unit, rules, bounds)


@loop
def open_children(
    growth: Growth, rules: Record, features: Array, parents: Array, first: int
) -> None:
    """Give each parent two children, numbered from `first`, with the sums of its best split."""
    for j in range(len(parents)):
        parent, left = parents[j], first + 2 * j
        above = growth.nodes[parent]
        above.left = left
        for lane in range(growth.sums.shape[1]):
            growth.sums[left, lane] = growth.left_sums[parent, lane]
            growth.sums[left + 1, lane] = growth.sums[parent, lane] - growth.sums[left, lane]
        for child in range(left, left + 2):
            node = growth.nodes[child]
            node.parent, node.left, node.depth, node.slot = parent, 0, above.depth + 1, -1
            node.lower, node.upper = above.lower, above.upper
            growth.splits[child].feature, growth.splits[child].gain = -1, -np.inf
        direction = features[growth.splits[parent].feature].monotone
        if direction:  # no later leaf on one side may cross the midpoint of the two weights
            on_left = node_weight(growth.sums[left], rules, above)
            middle = 0.5 * (on_left + node_weight(growth.sums[left + 1], rules, above))
            growth.nodes[left + (direction < 0)].upper = middle
            growth.nodes[left + (direction > 0)].lower = middle


@inline
def goes_left(split: Record, members: Array, feature: Record, at_bin: int) -> bool:
    if at_bin == feature.missing:
        return split.missing_left != 0
    if feature.categorical:
        return (members[at_bin >> 6] >> (at_bin & 63)) & 1 != split.missing_left
    return at_bin <= split.cut


@loop
def collect_best(growth: Growth, best: Best, nodes: Array) -> None:
    """Each task searched some of the features: keep the best of their bests for every node."""
    for place in range(len(nodes)):
        node, top = nodes[place], 0
        for task in range(1, len(best.splits)):
            rival, held = best.splits[task, place], best.splits[top, place]
            if rival.merit > held.merit or (
                rival.merit == held.merit and 0 <= rival.feature < held.feature
            ):
                top = task
        growth.splits[node] = best.splits[top, place]
        copy(best.sums[top, place], growth.left_sums[node])
        copy(best.members[top, place], growth.members[node])


@kernel
def merge_best(growth: Growth, best: Best, nodes: Array) -> None:
    """`collect_best` for Python, where the tasks are other machines."""
    collect_best(growth, best, nodes)


@inline
def threshold(feature: Record, values: Array, exact: bool, cut: int, above: int) -> float:
    """`values` holds each cell's own value if `exact`, and otherwise its upper edge."""
    if feature.categorical:
        return np.nan
    if above < 0:
        return np.inf
    below = values[feature.first + cut]
    return midpoint(below, values[feature.first + above]) if exact else below


@kernel
def trace_thresholds(trace: Array, features: Array, values: Array, exact: bool, out: Array) -> None:
    for k in range(len(trace)):
        out[k] = threshold(features[trace[k].feature], values, exact, trace[k].cut, trace[k].above)


@kernel
def write_tree(
    growth: Growth, all_rules: Array, features: Array, spans: Array, values: Array, exact: bool,
    rate: float, out: Array,
) -> int:  # fmt: skip
    """Turn bins into thresholds and sums into leaf values. Returns how many splits are sets."""
    rules, sets = all_rules[0], 0
    for i in range(len(out)):
        node, split, row = growth.nodes[i], growth.splits[i], out[i]
        row.G, row.H = growth.sums[i, G] * rules.g_unit, growth.sums[i, H] * rules.h_unit
        row.n, row.value = (
            spans[i, 1] - spans[i, 0],
            rate * node_weight(growth.sums[i], rules, node),
        )
        row.feature, row.left, row.missing_left, row.categories = -1, -1, 0, -1
        row.threshold, row.gain = np.nan, np.nan
        if node.left:
            feature = features[split.feature]
            row.feature, row.left, row.missing_left = split.feature, node.left, split.missing_left
            row.threshold = threshold(feature, values, exact, split.cut, split.above)
            row.gain = split.gain
            if feature.categorical:
                row.categories = sets
                sets += 1
    return sets


@loop
def _add_rows(tree: Array, order: Array, spans: Array, low: int, high: int, score: Array) -> None:
    for i in range(len(tree)):
        if tree[i].left < 0:
            value, stop = tree[i].value, spans[i, 1]
            k = bisect(order, spans[i, 0], stop, low)  # a node's rows ascend
            while k < stop and order[u(k)] < high:
                score[order[u(k)]] += value
                k += 1


@kernel
def add_leaves(tree: Array, order: Array, spans: Array, score: Array, tasks: int) -> None:
    """Add each leaf's value to the scores of its rows.

    A task owns a range of scores rather than some leaves, so that no two share a cache line.
    """
    for task in prange(tasks):
        low, high = share(len(score), signed(task), tasks)
        _add_rows(tree, order, spans, low, high, score)
