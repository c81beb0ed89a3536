"""Score a table by some trees just once: by the plain walk if they are few, and else packed."""

from collections.abc import Sequence

import numpy as np

from gbt.data.table import frozen, is_sparse
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score import predict
from gbt.kernels.types import Floats, Int32s
from gbt.model.predictor import Predictor
from gbt.model.structure import TreeStructure

FEW_TREES = 3
SHARED_ROWS = 2048  # Fewer are not worth handing to other threads.


def _are_few(table: Table, trees: Sequence[TreeStructure]) -> bool:
    return 0 < len(trees) <= FEW_TREES and not is_sparse(table)


def _count_tasks(table: Table) -> int:
    return this_thread.n_tasks if table.n_rows >= SHARED_ROWS else 1


def find_leaves(table: Table, trees: Sequence[TreeStructure]) -> Int32s:
    """Return the leaf that each row reaches, as [tree, row]."""
    if not _are_few(table, trees):
        predictor = Predictor(trees, [1.0] * len(trees), len(table.absent))
        return predictor.leaves_by_tree(table)
    leaves = np.empty((len(trees), table.n_rows), np.int32)
    for tree, of_tree in zip(trees, leaves):
        predict.find_leaves.unchecked(table, tree.nodes, tree.sets, of_tree, _count_tasks(table))
    return leaves


def add_at_leaves(
    table: Table, tree: TreeStructure, weight: float, leaves: Int32s, score: Floats
) -> None:
    """Add a tree to `score[output, row]`, given each row's leaf."""
    predict.add_tree.unchecked(
        table,
        frozen(tree.values, float),
        None if tree.linear is None else predict.Terms(*tree.linear),
        float(weight),
        leaves,
        score[tree.output :],
        _count_tasks(table),
        variant=tree.linear is None,
    )


def add_trees(
    table: Table, trees: Sequence[TreeStructure], weights: Sequence[float], score: Floats
) -> Floats:
    """Add the weighted trees, in order, to `score[output, row]`, and return it."""
    if not _are_few(table, trees):
        return Predictor(trees, weights, len(table.absent)).add(table, score)
    for tree, weight, leaves in zip(trees, weights, find_leaves(table, trees), strict=True):
        add_at_leaves(table, tree, weight, leaves, score)
    return score
