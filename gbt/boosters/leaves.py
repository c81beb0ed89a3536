"""What sets a grown tree's values: a rule for its leaves, and the monotone constraints."""

from typing import Any

import numpy as np

from gbt.core.part import Part
from gbt.model.tree import Tree

OFFERED = ("held", "refit", "columns")  # to `LeafRule.values`, beside what a round has


class LeafRule(Part):
    """Subclass this to set the leaves of each grown tree yourself.

    Both methods may also name side columns, `y`, `score`, `round`, `random` and `sample_weight`
    (the sampler's times yours). `values` may name three more:

    - `held`: the rows that `hold_back` chose.
    - `refit`: a function of a weight for each row. It returns, for each node, the value that gbt
      would give that leaf from those rows, or NaN if it has none.
    - `columns`: a function of some columns' positions. It returns them as an array of floats.
    """

    def hold_back(self, g: np.ndarray, h: np.ndarray, random: np.random.Generator) -> Any:
        """Return True for each row that this round's search must not see. Optional."""
        return None

    def values(self, tree: Tree, leaf: np.ndarray, g: np.ndarray, h: np.ndarray) -> Any:
        """Return each node's value before the learning rate, or else `tree.with_values(...)`.

        Parameters
        ----------
        tree : Tree
            As it was grown, with the usual values.
        leaf : ndarray
            The node that each row reaches, whether or not it was searched.
        g, h : ndarray
            Before any weight; with a column for each score if the tree has vector leaves.
        """
        raise NotImplementedError(f"{type(self).__name__} must define values()")


def keep_monotone(tree: Tree, directions: np.ndarray) -> Tree:
    """Below a constrained split, clip each side at the midpoint of the two children's values."""
    value, bounds = tree.nodes["value"].copy(), {0: (-np.inf, np.inf)}
    for node, (feature, left) in enumerate(tree.nodes[["feature", "left"]].tolist()):
        if left < 0:
            continue
        low, high = bounds[left] = bounds[left + 1] = bounds[node]
        if directions[feature]:
            middle = value[left : left + 2].clip(low, high).mean()
            below, above = (left, left + 1) if directions[feature] > 0 else (left + 1, left)
            bounds[below], bounds[above] = (low, middle), (middle, high)
        for child in left, left + 1:
            value[child] = np.clip(value[child], *bounds[child])
    return tree._with_node_values(value)
