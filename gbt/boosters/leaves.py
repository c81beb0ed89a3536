"""What sets a grown tree's values: a rule for its leaves, and the monotone constraints."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gbt.core.part import Part
from gbt.kernels.types import Floats, Ints
from gbt.model.tree import Tree

# What `LeafRule.values` may name, beside what every plug-in of a round may.
OFFERED = ("held", "refit", "columns")


class LeafRule(Part):
    """Subclass this to set the leaves of each grown tree yourself.

    Both methods may also name side columns, `y`, `score`, `round`, `random` and `sample_weight`
    (the sampler's times yours). `hold_back` may name `group_of_row`, which numbers the `groups`
    from 0, or else the rows. `values` may name three more:

    - `held`: the rows that `hold_back` chose.
    - `refit`: a function of a weight for each row. It returns, for each node, the value that gbt
      would give that leaf from those rows, or NaN if it has none.
    - `columns`: a function of some columns' positions. It returns them as an array of floats.
    """

    def hold_back(self, g: Floats, h: Floats, random: np.random.Generator) -> ArrayLike | None:
        """Return True for each row that this round's search must not see. Optional."""
        return None

    def values(self, tree: Tree, leaf: Ints, g: Floats, h: Floats) -> ArrayLike | Tree:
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


def keep_monotone(tree: Tree, directions: NDArray[np.number]) -> Tree:
    """Restore the monotone constraints in a tree whose leaves were set after it was grown.

    Below a constrained split, the midpoint of the two children's values is an upper bound for
    one side and a lower bound for the other. Every node inherits its parent's bounds.
    """
    values = tree.nodes["value"].copy()
    bounds = {0: (-np.inf, np.inf)}
    for node, (feature, left) in enumerate(tree.nodes[["feature", "left"]].tolist()):
        if left < 0:
            continue
        right = left + 1
        low, high = bounds[node]
        bounds[left] = bounds[right] = low, high
        if directions[feature]:
            middle = values[left : right + 1].clip(low, high).mean()
            lesser, greater = (left, right) if directions[feature] > 0 else (right, left)
            bounds[lesser] = low, middle
            bounds[greater] = middle, high
        for child in left, right:
            values[child] = np.clip(values[child], *bounds[child])
    return tree._with_node_values(values)
