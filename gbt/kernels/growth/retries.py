"""What a single tree or a forest does with a node that found no split. A booster leaves it a leaf.

1. A forest's node draws twice as many columns, until it has them all. Otherwise the many constant
   columns of discrete data would end its trees early.
2. An impure node takes any allowed candidate, although none gains anything. On XOR, either first
   split leaves both sides as mixed as before, and only the second one gains.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.growth.draws import NODE, Draws, draw
from gbt.kernels.growth.steps import Steps, advance
from gbt.kernels.records import SEARCH, STATISTICS, Growth, H, Rows
from gbt.kernels.runtime.arrays import copy
from gbt.kernels.runtime.jit import either_way, kernel, loop
from gbt.kernels.types import Bools, Floats, Ints, Records

ANY_GAIN = -1e200  # a γ that every candidate beats


class Retries(NamedTuple):
    """`rules` and `counters` are the search's own."""

    are_wanted: bool
    rules: Records
    counters: Records
    saved_rules: Records
    saved_counters: Records
    rows: Rows
    all_columns: Bools  # [1, feature]
    n_classes: int
    splits_at_no_gain: bool
    # At no gain, a tree of classes searches by Gini. The error rate is flat over most thresholds,
    # so by its ties a tree would peel off one row at a time.
    criterion: int
    g: Floats  # [score, row], or empty in a tree of classes
    rounding: float  # Two rows whose g differ by no more have the same target.


@loop
def _is_worth_another_search(retries: Retries, growth: Growth, node: int) -> bool:
    """Whether the node found no split, but has enough rows and more than one class."""
    n_rows = retries.rows.spans[node, 1] - retries.rows.spans[node, 0]
    if growth.splits[node].gain > -np.inf or n_rows < 2 * retries.rules[0].min_samples:
        return False
    heaviest_class = 0
    for lane in range(STATISTICS, STATISTICS + retries.n_classes):
        heaviest_class = max(heaviest_class, growth.sums[node, lane])
    return bool(heaviest_class < growth.sums[node, H])


@kernel
def draw_more_columns(
    retries: Retries, draws: Draws, growth: Growth, node: int, is_drawn: Bools
) -> bool:
    """Make the node's next draw, if it needs one and has not had all the columns yet."""
    scope = NODE + growth.nodes[node].n_redraws + 1
    if scope == len(draws.scopes) or not _is_worth_another_search(retries, growth, node):
        return False
    growth.nodes[node].n_redraws += 1
    copy(draws.of_tree, is_drawn)
    draw(draws, scope, node, is_drawn)
    return True


@kernel
def is_stuck(retries: Retries, growth: Growth, node: int) -> bool:
    """Whether the node found no split, though it has enough rows, and those differ in y."""
    if not _is_worth_another_search(retries, growth, node):
        return False
    spans = retries.rows.spans
    rows = retries.rows.order[spans[node, 0] : spans[node, 1]]
    for score in range(len(retries.g)):
        lowest = np.inf
        highest = -np.inf
        for k in range(len(rows)):
            lowest = min(lowest, retries.g[score, rows[k]])
            highest = max(highest, retries.g[score, rows[k]])
        if highest - lowest > retries.rounding:
            return True
    return retries.n_classes > 0


@kernel
def accept_any_gain(retries: Retries) -> None:
    """Let any allowed candidate win, until `restore_rules`."""
    copy(retries.rules, retries.saved_rules)
    copy(retries.counters, retries.saved_counters)
    retries.rules[0].gamma = ANY_GAIN
    retries.rules[0].criterion = retries.criterion


@kernel
def restore_rules(retries: Retries, splits: Records, nodes: Ints) -> None:
    """Give a gain of 0 to those of the nodes that have found a split meanwhile."""
    copy(retries.saved_rules, retries.rules)
    copy(retries.saved_counters, retries.counters)  # The first search counted these candidates.
    for j in range(len(nodes)):
        if splits[nodes[j]].feature >= 0:
            splits[nodes[j]].gain = 0.0


@either_way
def retry(
    steps: Steps, retries: Retries, draws: Draws, growth: Growth, nodes: Ints, drawn: Bools
) -> None:
    """Search again those of the `nodes` that found no split. `drawn` is scratch."""
    no_parents = nodes[:0]
    for j in range(len(nodes)):
        alone = nodes[j : j + 1]
        while draw_more_columns(retries, draws, growth, nodes[j], drawn[0]):
            advance(steps, SEARCH, no_parents, alone, drawn)
        if retries.splits_at_no_gain and is_stuck(retries, growth, nodes[j]):
            accept_any_gain(retries)
            advance(steps, SEARCH, no_parents, alone, retries.all_columns)
            restore_rules(retries, growth.splits, alone)
