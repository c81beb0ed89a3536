"""Which columns each node of one tree may split on: sampling, and interaction constraints.

Columns are sampled for the tree, from those for each level, and from those for each node. Every
draw is keyed by what it is for, so it can be asked for again and gives the same columns.
"""

import numpy as np

from gbt.core import keys
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.random import draw_columns
from gbt.kernels.types import Bools, Ints

NO_PARENT = -1


class ColumnDraws:
    def __init__(self, splitter: Splitter, key: int) -> None:
        settings = splitter.settings
        self.splitter = splitter
        self.settings = settings
        self.key = key
        self.keys: dict[str, int] = {}  # by scope
        self.of_tree = self._draw(splitter.all_columns, "tree", settings.colsample_bytree, [0])
        is_sampled = settings.colsample_bylevel != 1 or settings.colsample_bynode != 1
        self.differs_by_node = is_sampled or settings.interactions is not None
        self.redrawn: dict[int, Bools] = {}  # the columns of each node that was searched again
        self.grown_as: Ints | None = None  # [node] its number before the tree was pruned
        self.on_path: dict[int, Bools] = {}  # the features that a node and its ancestors split on
        if settings.interactions is not None:
            self.on_path[NO_PARENT] = ~splitter.all_columns[0]

    def _draw(self, allowed: Bools, scope: str, rate: float, items: Ints | list[int]) -> Bools:
        """[item, feature] a share `rate` of `allowed`, which has a row for each item or for all."""
        if rate == 1:
            return allowed
        if scope not in self.keys:
            self.keys[scope] = keys.key(self.key, scope)
        # Rare categories give one of the user's columns several features, which are drawn together.
        origins = self.settings.origins
        if origins is not None:
            allowed = allowed[:, : origins.max() + 1]
        drawn = allowed.repeat(len(items) // len(allowed), axis=0)
        draw_columns.unchecked(self.keys[scope], np.asarray(items, np.int64), float(rate), drawn)
        return drawn if origins is None else drawn.take(origins, axis=1)

    def of_children(self, parents: Ints, first: int, depth: int) -> Bools:
        """Column sampling (XGBoost paper, section 2.3) for new nodes, numbered from `first`.

        The result has a row for each of them, or just one if they all have the same columns.
        """
        if not self.differs_by_node:
            return self.of_tree
        of_level = self._draw(self.of_tree, "level", self.settings.colsample_bylevel, [depth])
        drawn = of_level
        if self.settings.interactions is not None and len(parents):
            allowed = [self.allowed_below(parent) for parent in parents]
            drawn = drawn & np.repeat(allowed, 2, axis=0)
        if self.settings.growth == "oblivious":  # A level is one split, so it makes one draw.
            return self._draw(of_level, "node", self.settings.colsample_bynode, [depth]) & drawn
        nodes = np.arange(first, first + (2 * len(parents) or 1))
        return self._draw(drawn, "node", self.settings.colsample_bynode, nodes)

    def of_node(self, node: int, depth: int) -> Bools:
        """The columns that one existing node drew."""
        parents = NO_NODES if node == 0 else self.splitter.growth.nodes["parent"][[node]]
        number = node if self.grown_as is None else int(self.grown_as[node])
        return self.of_children(parents, number, depth)[0]

    def keep_nodes(self, kept: Ints) -> None:
        """Follow a pruned tree's new numbers. A node's draw stays keyed by its first one."""
        self.grown_as = kept if self.grown_as is None else self.grown_as[kept]
        new_numbers = {old: new for new, old in enumerate(kept.tolist())} | {NO_PARENT: NO_PARENT}

        def renumbered(by_node: dict[int, Bools]) -> dict[int, Bools]:
            return {new_numbers[old]: by_node[old] for old in by_node.keys() & new_numbers}

        self.redrawn = renumbered(self.redrawn)
        self.on_path = renumbered(self.on_path)

    def allowed_below(self, node: int) -> Bools:
        """The features that interaction constraints leave to the children of a split node.

        All the features on a path from the root must lie in one group.
        """
        groups = self.settings.interactions
        if groups is None or node == NO_PARENT:
            return self.splitter.all_columns[0]
        growth = self.splitter.growth
        feature = growth.splits["feature"][node]
        origins = self.settings.origins
        on_path = self.on_path[growth.nodes["parent"][node]].copy()
        on_path[feature if origins is None else origins == origins[feature]] = True
        self.on_path[node] = on_path
        holds_whole_path = groups[:, on_path].all(axis=1)
        return on_path | groups[holds_whole_path].any(axis=0)

    def redraw(self, nodes: Ints) -> None:
        """A forest's node that found no split draws twice as many columns, until it has them all.

        Otherwise the many constant columns of discrete data would end its trees early.
        """
        for node in self.splitter.worth_searching_again(nodes).tolist():
            rate = self.settings.colsample_bynode
            while rate < 1 and self.splitter.gains[node] == -np.inf:
                rate = min(2 * rate, 1.0)
                drawn = self._draw(self.of_tree, str(rate), rate, [node])
                self.splitter.search_nodes(np.array([node]), drawn)
                self.redrawn[node] = drawn[0]
