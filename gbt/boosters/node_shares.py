"""Each node's share of the training weight, by which SHAP takes its expectations.

A node's `n` counts the rows that were drawn, whatever they weigh, and its H has the hessians in
it. Neither makes the expected score the mean score.
"""

import numpy as np

from gbt.data.checked import Data
from gbt.growth.settings import Sample
from gbt.growth.splitter import Splitter
from gbt.kernels.score.node_weights import sum_upwards, weigh_leaves
from gbt.kernels.types import Floats
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree


def node_shares(trained: Data, splitter: Splitter, sample: Sample, tree: Tree) -> Floats | None:
    """For the tree that was just grown. None if its `n` is in proportion to the weight."""
    data = trained.as_given  # Class weights shape training, and not what is expected.
    # The splitter can tell each row's leaf, unless the row went by a cross-fitted mean.
    means = trained.mean_columns
    has_means = bool(means) and not set(means).isdisjoint(tree.nodes["feature"].tolist())
    is_counted = data.is_evenly_weighted and data.n_active == trained.n_active
    if is_counted and sample.rows is trained.rows and not has_means:
        return None
    weights = data.whole_weights
    placed = None if has_means else splitter.placed_rows()
    if placed is None:
        (leaves,) = find_leaves(trained.as_predicted.table, [tree])
        totals = np.zeros(len(tree.nodes), np.int64)
        np.add.at(totals, leaves, weights if len(weights) else 1)
    elif len(weights):
        by_block = np.zeros((splitter.n_tasks, len(tree.nodes)), np.int64)
        for rows in placed:
            weigh_leaves.unchecked(tree.nodes, rows.order, rows.spans, weights, by_block)
        totals = by_block.sum(axis=0)
    else:
        totals = np.zeros(len(tree.nodes), np.int64)
        for rows in placed:
            starts, stops = rows.spans[: len(tree.nodes)].T
            totals += stops - starts
    totals = data.comm.sum(totals)
    sum_upwards.unchecked(tree.nodes, totals)
    return totals / totals[0]
