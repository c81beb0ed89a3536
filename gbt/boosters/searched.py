"""The table that trees are grown on, and the way from it to the table that the user gave.

The two are the same unless some categories are rare. Then a tree is *grown* with thresholds on
their cross-fitted means, and *stored* with the sets of categories that those thresholds stand for:

    given      | price | shop           |
    searched   | price | shop, order 0  | shop, order 1 | ...
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gbt.data.category_means import CategoryOrders
from gbt.data.checked import Data
from gbt.kernels.types import Floats, Ints
from gbt.model import few_trees
from gbt.model.known_leaves import KnownLeaves
from gbt.model.tree import MeanSplits, Tree


@dataclass(eq=False)
class SearchedTable:
    given: Data  # the rows as the user gave them
    data: Data  # the rows that splitters search
    orders: CategoryOrders | None = None
    places: list[int] = field(default_factory=list)  # [order] its column in `data`

    def __post_init__(self) -> None:
        self.known_leaves = KnownLeaves(self.given.table)  # of the newest round's trees

    @property
    def origins(self) -> Ints | None:
        """For each searched column, the given column that it comes from. None if they are one."""
        if self.orders is None:
            return None
        origins = np.arange(self.data.n_features)
        origins[self.places] = self.orders.features
        return origins

    def as_stored(self, grown: Tree) -> Tree:
        """A tree of the searched table as a tree of the given one."""
        if self.orders is None:
            return grown
        schema = self.given.schema
        nodes = grown.nodes.copy()

        # Find the nodes that split on means, and for each its order and the user's column.
        order_of_column = np.full(self.data.n_features + 1, -1)  # A leaf's -1 finds the last.
        order_of_column[self.places] = np.arange(len(self.places))
        on_means = np.flatnonzero(order_of_column[nodes["feature"]] >= 0)
        orders = order_of_column[nodes["feature"][on_means]]
        thresholds = nodes["threshold"][on_means]
        features = np.array(self.orders.features)[orders]

        # Where training had no gaps, only unseen categories take the default. Their mean is 0.
        is_free = ~self.given.has_missing[features]
        nodes["missing_left"][on_means[is_free]] = thresholds[is_free] >= 0

        # Make them categorical splits, and number all the tree's sets again in node order.
        has_set = nodes["categories"] >= 0
        had_set = np.flatnonzero(has_set)
        has_set[on_means] = True
        nodes["categories"][has_set] = np.arange(has_set.sum())
        nodes["feature"][on_means] = features
        nodes["threshold"][on_means] = np.nan

        n_words = max(map(len, schema.categories.values())) // 64 + 1
        sets = np.zeros((has_set.sum(), n_words), np.int64)
        if len(had_set):
            sets[nodes["categories"][had_set], : grown.sets.shape[1]] = grown.sets
        for node, order, threshold in zip(nodes[on_means], orders, thresholds):
            members = self.orders.members(order, threshold, node["missing_left"], n_words)
            sets[node["categories"]] = members
        by_means = MeanSplits(self.orders, on_means, orders, thresholds) if len(on_means) else None
        return replace(grown, nodes=nodes, sets=sets, schema=schema, _by_means=by_means)

    def was_grown_on(self, tree: Tree) -> bool:
        """Whether the tree splits on these very means. A warm start may have other rows."""
        if self.orders is None or tree._by_means is None:
            return False
        return tree._by_means.orders.key == self.orders.key

    def as_grown(self, stored: Tree) -> Tree:
        """The way back from `as_stored`."""
        if stored._by_means is None or not self.was_grown_on(stored):
            return stored
        _, on_means, columns, thresholds = stored._by_means
        nodes = stored.nodes.copy()
        nodes["feature"][on_means] = np.array(self.places)[columns]
        nodes["threshold"][on_means] = thresholds
        nodes["categories"][on_means] = -1
        has_set = nodes["categories"] >= 0
        sets = stored.sets[nodes["categories"][has_set]]
        nodes["categories"][has_set] = np.arange(len(sets))
        return replace(stored, nodes=nodes, sets=sets, schema=self.data.schema, _by_means=None)

    def add_trees(self, trees: Sequence[Tree], weights: Sequence[float], score: Floats) -> Floats:
        """Add trees to the training rows' scores, with each row going the way that it trained."""
        start = 0
        for is_on_means, group in itertools.groupby(trees, self.was_grown_on):
            grown = [self.as_grown(tree) for tree in group]
            stop = start + len(grown)
            if is_on_means:
                few_trees.add_trees(self.data.table, grown, weights[start:stop], score)
            else:
                self.known_leaves.add_trees(grown, weights[start:stop], score)
            start = stop
        return score
