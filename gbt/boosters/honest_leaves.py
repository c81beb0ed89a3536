"""Honest trees (Athey and Imbens, 2016): other rows set the leaves than chose the splits."""

from collections.abc import Callable

import numpy as np

from gbt.boosters.leaves import LeafRule
from gbt.core.part import check_number
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model.tree import Tree


class HonestLeaves(LeafRule):
    """Hold some rows back from each round's search, and set its leaves from them alone.

    A leaf that no such row reaches takes the mean of the leaves below its nearest ancestor that
    has any, by their held-back weight.

    Parameters
    ----------
    fraction : float, default 0.5
        The share of rows to hold back. With `groups`, it is the share of whole groups.
    """

    def __init__(self, fraction: float = 0.5) -> None:
        self.fraction = fraction

    def check(self) -> None:
        check_number("fraction", self.fraction, 0, 1, above=True, below=True)

    def hold_back(  # type: ignore[override]
        self,
        g: Floats,
        h: Floats,
        random: np.random.Generator,
        sample_weight: Floats,
        group_of_row: Ints,
    ) -> Bools:
        is_drawn = sample_weight > 0
        drawn = np.flatnonzero(np.bincount(group_of_row, is_drawn))
        count = min(max(1, round(self.fraction * len(drawn))), len(drawn) - 1)
        is_held = np.zeros(group_of_row.max() + 1, bool)
        is_held[random.choice(drawn, count, replace=False, shuffle=False)] = True
        return is_drawn & is_held[group_of_row]

    def values(  # type: ignore[override]
        self,
        tree: Tree,
        leaf: Ints,
        g: Floats,
        h: Floats,
        held: Bools,
        sample_weight: Floats,
        refit: Callable[[Floats], Floats],
    ) -> Floats | Tree:
        if not held.any():
            return tree
        held_weights = sample_weight * held
        values = refit(held_weights)
        node_weights = np.bincount(leaf, held_weights, len(tree.nodes))
        is_leaf = tree.nodes["left"] < 0
        if node_weights[is_leaf].all():
            return values

        # Sum the reached leaves upwards. Children come after their parents in `nodes`.
        unreached = np.flatnonzero(node_weights == 0)
        totals = (np.nan_to_num(values).T * node_weights).T
        parents = tree.parents
        for node in range(len(parents) - 1, 0, -1):
            totals[parents[node]] += totals[node]
            node_weights[parents[node]] += node_weights[node]
        # Then hand the means downwards, to the nodes that have no held-back row below them.
        for node in unreached.tolist():
            if node_weights[node]:
                values[node] = totals[node] / node_weights[node]
            else:
                values[node] = values[parents[node]]
        return values
