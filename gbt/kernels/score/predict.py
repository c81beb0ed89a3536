"""The plain predictor: walk each row down a tree, and add its leaf's value to the row's score.

Done for every tree in turn, this is equation 1 of the XGBoost paper. A fit scores each new tree so.
For many trees at once, `gbt.kernels.score.shortcuts.packed` gives the same bits sooner.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.data.table import any_value
from gbt.kernels.records import Table, TreeNode
from gbt.kernels.runtime.arrays import fill, kept, prange, share, signed, u
from gbt.kernels.runtime.intrinsics import look_up
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.types import Floats, Indices, Int32s, Ints, Records

BLOCK = 128  # So many rows, and their leaves, stay in the cache while they are worked on.


class Terms(NamedTuple):
    """The terms of linear leaves, each as [node, term]. See `Tree.with_values`."""

    features: Ints  # -1 where a node has fewer terms
    centres: Floats
    slopes: Floats


@inline
def goes_left(node: TreeNode, sets: Ints, value: float) -> bool:
    """Whether a row with this value of the node's feature goes to its left child."""
    missing_left = node.missing_left != 0
    if node.categories < 0:
        is_missing = value != value
        return (value <= node.threshold) | (is_missing & missing_left)

    # A set has a bit for each category that goes the other way than missing values do.
    words = sets[node.categories]
    is_in_set = False
    if 0 <= value < 64 * len(words):
        category = int(value)
        is_in_set = (words[u(category >> 6)] >> (category & 63)) & 1 == 1
    return is_in_set != missing_left


@loop
def walk_rows(table: Table, nodes: Records, sets: Ints, first_row: int, reached: Int32s) -> None:
    """Take the rows from `first_row` on down one tree, and leave their leaves in `reached`.

    They all take one step before any takes the next. The steps of one row would each have to wait
    for the last, while the processor overlaps those of different rows.
    """
    fill(reached, 0)  # the root
    any_moved = True
    while any_moved:
        any_moved = False
        for i in range(len(reached)):
            node = nodes[u(reached[i])]
            if node.left >= 0:
                value = any_value(table, first_row + i, node.feature)
                reached[i] = node.left + (not goes_left(node, sets, value))  # Right is left + 1.
                any_moved = True


@kernel
def find_leaves(table: Table, nodes: Records, sets: Ints, leaves: Int32s, n_tasks: int) -> None:
    """Set `leaves[row]` to the leaf that the row reaches. `nodes` and `sets` are a `Tree`'s."""
    for task in prange(n_tasks):
        first_row, end_row = share(table.n_rows, signed(task), n_tasks)
        for start in range(first_row, end_row, BLOCK):
            walk_rows(table, nodes, sets, start, leaves[start : min(start + BLOCK, end_row)])


@kernel
def add_tree(
    table: Table,
    values: Floats,
    terms: Terms | None,
    weight: float,
    leaves: Int32s,
    score: Floats,
    n_tasks: int,
) -> None:
    """Add `weight` times the value of each row's leaf to `score[the tree's output, row]`."""
    for task in prange(n_tasks):
        first_row, end_row = share(table.n_rows, signed(task), n_tasks)
        for start in range(first_row, end_row, BLOCK):
            stop = min(start + BLOCK, end_row)
            add_values(table, values, terms, weight, leaves[start:stop], start, score)


@inline
def add_values(
    table: Table,
    values: Floats,
    terms: Terms | None,
    weight: float,
    leaves: Indices,
    start: int,
    score: Floats,
) -> None:
    """Add one tree to the scores of the rows from `start` on, which have reached `leaves`."""
    n_values = values.shape[1]
    for j in range(n_values):
        row_scores = score[j, start:]
        if n_values == 1:  # This spares each row a multiplication.
            for i in range(len(leaves)):
                row_scores[i] += weight * look_up(values, leaves[i])
        else:
            for i in range(len(leaves)):
                row_scores[i] += weight * look_up(values, leaves[i] * n_values + j)
        if terms is not None:
            for i in range(len(leaves)):
                row_scores[i] += weight * _linear_part(table, terms, u(leaves[i]), start + i)


@inline
def _linear_part(table: Table, terms: Terms, leaf: int, row: int) -> float:
    """Return Σ slope · (x - centre) over those of the leaf's terms whose x is finite."""
    total = 0.0
    for term in range(terms.features.shape[1]):
        f = terms.features[leaf, u(term)]
        deviation = any_value(table, row, max(f, 0)) - terms.centres[leaf, u(term)]
        counts = (f >= 0) & (abs(deviation) < np.inf)
        total += terms.slopes[leaf, u(term)] * kept(deviation, counts)
    return total
