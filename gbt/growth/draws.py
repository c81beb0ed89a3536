"""Which columns each node of one tree may split on: sampling, and interaction constraints."""

from typing import Any

import numpy as np

from gbt.core import keys
from gbt.growth.splitter import Splitter
from gbt.kernels.random import draw_columns


class ColumnDraws:
    def __init__(self, splitter: Splitter, key: int) -> None:
        self.splitter, self.settings, self.key = splitter, splitter.settings, key
        self.keys: dict[str, int] = {}  # by scope
        self.of_tree = self._draw(splitter.all_columns, "tree", self.settings.colsample_bytree, [0])
        rates = self.settings.colsample_bylevel, self.settings.colsample_bynode
        self.is_fixed = rates == (1, 1) and self.settings.interactions is None
        self.redrawn: dict[int, np.ndarray] = {}  # the nodes that were searched again
        self.used: dict[int, np.ndarray] = {}  # the features on the path down to a split
        if self.settings.interactions is not None:
            self.used[-1] = ~splitter.all_columns[0]

    def _draw(self, allowed: np.ndarray, scope: str, rate: float, items: Any) -> np.ndarray:
        if rate == 1:
            return allowed
        if scope not in self.keys:
            self.keys[scope] = keys.key(self.key, scope)
        origins = self.settings.origins
        if origins is not None:  # All the orders of one column's categories are drawn together.
            allowed = allowed[:, : origins.max() + 1]
        drawn = allowed.repeat(len(items) // len(allowed), axis=0)
        draw_columns.unchecked(self.keys[scope], np.asarray(items, np.int64), float(rate), drawn)
        return drawn if origins is None else drawn.take(origins, axis=1)

    def of_children(self, parents: np.ndarray, first: int, depth: int) -> np.ndarray:
        """A row for each new node, or one for all if they are the same."""
        if self.is_fixed:
            return self.of_tree
        drawn = self._draw(self.of_tree, "level", self.settings.colsample_bylevel, [depth])
        if self.settings.interactions is not None and first:
            drawn = drawn & np.repeat([self.allowed_below(node) for node in parents], 2, axis=0)
        nodes = np.arange(first, first + (2 * len(parents) or 1))
        return self._draw(drawn, "node", self.settings.colsample_bynode, nodes)

    def of_node(self, node: int, depth: int) -> np.ndarray:
        parent = self.splitter.growth.nodes["parent"][node : node + (node > 0)]
        return self.of_children(parent, node, depth)[0]

    def allowed_below(self, node: int) -> np.ndarray:
        """Interaction constraints: the features on a path must all lie in one group."""
        growth, groups = self.splitter.growth, self.settings.interactions
        if groups is None or node < 0:
            return self.splitter.all_columns[0]
        used = self.used[node] = self.used[growth.nodes["parent"][node]].copy()
        feature, origins = growth.splits["feature"][node], self.settings.origins
        used[feature if origins is None else origins == origins[feature]] = True
        return used | groups[groups[:, used].all(axis=1)].any(axis=0)

    def redraw(self, first: int, count: int) -> None:
        """A forest's node draws twice as many columns until one splits it, or all have failed.

        Otherwise the many constant columns of discrete data would end its trees early.
        """
        for node in self.splitter.worth_searching_again(np.arange(first, first + count)).tolist():
            rate = self.settings.colsample_bynode
            while rate < 1 and self.splitter.gains[node] == -np.inf:
                rate = min(2 * rate, 1.0)
                drawn = self._draw(self.of_tree, str(rate), rate, [node])
                self.splitter.search_nodes(np.array([node]), drawn)
                self.redrawn[node] = drawn[0]
