"""Key each tree's column draws, and tell afterwards which columns a node had.

`gbt.kernels.growth.draws` makes the draws.
"""

import numpy as np

from gbt.core import keys
from gbt.growth.settings import Settings
from gbt.kernels.growth.draws import NODE, SCOPE, TREE, Draws, allow_below, draw, draw_for_children
from gbt.kernels.records import Growth
from gbt.kernels.types import Bools, Ints


def _scopes(settings: Settings) -> list[tuple[str, float]]:
    """The name by which each scope's key is made, and the share of the columns that it keeps."""
    rate = settings.colsample_bynode
    scopes = [("tree", settings.colsample_bytree), ("level", settings.colsample_bylevel)]
    scopes.append(("node", rate))
    while settings.redraw and rate < 1:
        rate = min(2 * rate, 1.0)
        scopes.append((str(rate), rate))
    return scopes


class ColumnDraws:
    """The draws of one tree after another."""

    def __init__(self, settings: Settings, n_features: int, batch_size: int) -> None:
        scopes = _scopes(settings)
        self.sampled = {scope: name for scope, (name, rate) in enumerate(scopes) if rate < 1}
        groups = settings.interactions
        self.differs_by_node = groups is not None or bool(self.sampled.keys() - {TREE})
        self.of_tree = np.ones(n_features, bool)
        self.of_batch = np.empty((batch_size if self.differs_by_node else 1, n_features), bool)
        origins = np.arange(n_features) if settings.origins is None else settings.origins
        self.arrays = Draws(
            scopes=np.array([(rate, 0) for _, rate in scopes], SCOPE),
            of_tree=self.of_tree,
            of_level=np.empty(n_features, bool),
            n_columns=int(origins.max()) + 1,
            origins=np.array(origins, np.int64),
            is_constrained=groups is not None,
            groups=np.empty((0, 0), bool) if groups is None else np.array(groups, order="C"),
            is_oblivious=settings.growth == "oblivious",
        )
        self.keys = self.arrays.scopes["key"]

    def start(self, key: int, offered: Bools | None) -> None:
        """Begin a tree, and draw its columns from those that are `offered`, or else from all."""
        self.grown_as: Ints | None = None  # [node] its number before the tree was pruned
        # An oblivious leaf that waits is searched again, on a later level's columns.
        self.last_levels: dict[int, int] = {}  # by that number
        for scope, name in self.sampled.items():
            self.keys[scope] = keys.key(key, name)
        self.of_tree[:] = True if offered is None else offered
        if TREE in self.sampled:
            draw.unchecked(self.arrays, TREE, 0, self.of_tree)

    def keep_nodes(self, kept: Ints) -> None:
        """Follow a pruned tree's new numbers. A node's draw stays keyed by its first one."""
        self.grown_as = kept if self.grown_as is None else self.grown_as[kept]

    def of_node(self, growth: Growth, node: int, level: int) -> Bools:
        """The columns that a node was last searched on. It was made at this level."""
        is_drawn = self.of_tree.copy()
        if not self.differs_by_node:
            return is_drawn
        number = node if self.grown_as is None else int(self.grown_as[node])
        if n_redraws := int(growth.nodes["n_redraws"][node]):
            draw.unchecked(self.arrays, NODE + n_redraws, number, is_drawn)
            return is_drawn
        parents = growth.nodes["parent"][[node] if node else []]
        level = self.last_levels.get(number, level)
        nodes, splits = growth.nodes, growth.splits
        children = np.array([number])
        draw_for_children(self.arrays, nodes, splits, parents, children, level, is_drawn[None])
        return is_drawn

    def allowed_below(self, growth: Growth, node: int) -> Bools:
        """The features that interaction constraints leave to a node's children. -1 has the root."""
        is_allowed = np.ones_like(self.of_tree)
        if self.arrays.is_constrained and node >= 0:
            allow_below(self.arrays, growth.nodes, growth.splits, node, is_allowed)
        return is_allowed
