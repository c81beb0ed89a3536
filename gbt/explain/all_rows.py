"""A tree that was grown on a sample, seen with every training row and column.

Its splits stay as they are. But a node now holds all the training rows that reach it, with the
user's weights and none of a sampler's, and a rival may split it on any column that is allowed.
"""

from dataclasses import replace

import numpy as np

from gbt.core.cached import cached_property
from gbt.explain.replay import GrownTree
from gbt.growth.methods import Exact
from gbt.growth.settings import Problem
from gbt.growth.splitter import Splitter
from gbt.kernels.search.judging import judge_splits
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model.few_trees import find_leaves


class OnAllRows(GrownTree):
    """Only a `rival` can search its nodes. The model's own splitter still has the sample."""

    def __init__(self, grown: GrownTree, problem: Problem) -> None:
        vars(self).update(vars(grown))
        self.problem = problem
        self.settings = replace(grown.settings, redraw=False)  # No rival's node draws few columns.
        self._rivals = {}
        self._all_sums: dict[Splitter, Ints] = {}

        # Growth leaves the drawn rows in the order of their leaves, so that a node's rows are a
        # span. Giving each row the place where its leaf began puts all the rows in that order.
        drawn_spans = grown._row_spans[: len(grown.nodes)]
        rows = problem.sample.rows
        (leaf_of_row,) = find_leaves(grown.recipe.data.table, [grown.tree])
        places = drawn_spans[leaf_of_row[rows], 0]
        order = np.argsort(places)
        self._row_order = rows[order]
        self._row_spans = np.searchsorted(places[order], drawn_spans)

        nodes = grown.tree.nodes.copy()
        nodes["n"] = self._row_spans[:, 1] - self._row_spans[:, 0]
        self.tree = replace(grown.tree, nodes=nodes)

    def columns(self, node: int) -> tuple[Bools, Bools]:
        draws = self.grower.splitter.draws
        allowed = draws.allowed_below(self.growth, int(self.growth.nodes["parent"][node]))
        return allowed, allowed

    def sums_in(self, splitter: Splitter) -> Ints:
        if splitter not in self._all_sums:
            so_far = np.zeros((len(self._row_order) + 1, splitter.stats.shape[1]), np.int64)
            np.cumsum(splitter.stats.take(self._row_order, axis=0), axis=0, out=so_far[1:])
            starts, stops = self._row_spans.T
            self._all_sums[splitter] = so_far[stops] - so_far[starts]
        return self._all_sums[splitter]

    @cached_property
    def true_gains(self) -> Floats:
        """[node] what its split gains on all its rows. That can be below 0."""
        splitter = self.rival(Exact(), unrounded=True)
        growth = self.growth._replace(sums=self.sums_in(splitter))
        # Without the parts that judging never reads, one compiled form serves every table.
        search = splitter.search._replace(categories=None, scan_log=None)
        gains = np.empty(len(self.nodes))
        judge_splits(growth, search, gains)
        return gains


def with_all_rows(grown: GrownTree) -> GrownTree:
    """The tree with every row and column. If it saw them all, that is the tree itself."""
    problem = grown.recipe.on_all_rows(grown.problem, grown.index % len(grown.problems))
    has_all_rows = np.array_equal(problem.sample.weights, grown.problem.sample.weights)
    has_all_columns = not grown.grower.splitter.draws.sampled
    return grown if has_all_rows and has_all_columns else OnAllRows(grown, problem)
