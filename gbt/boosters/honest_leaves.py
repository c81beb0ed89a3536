"""Honest trees (Athey and Imbens, 2016): other rows set the leaves than chose the splits."""

from typing import Any

import numpy as np

from gbt.boosters.leaves import LeafRule
from gbt.core.part import check_number
from gbt.model.tree import Tree


class HonestLeaves(LeafRule):
    """Hold some rows back from each round's search, and set its leaves from them alone.

    A leaf that no such row reaches takes the mean of the leaves below its nearest ancestor that
    has any, by their held-back weight.

    Parameters
    ----------
    fraction : float, default 0.5
        The share of rows to hold back.
    """

    def __init__(self, fraction: float = 0.5) -> None:
        self.fraction = fraction

    def check(self) -> None:
        check_number("fraction", self.fraction, 0, 1, above=True, below=True)

    def hold_back(  # type: ignore[override]
        self, g: np.ndarray, h: np.ndarray, random: np.random.Generator, sample_weight: np.ndarray
    ) -> Any:
        rows, held = np.flatnonzero(sample_weight), np.zeros(len(g), bool)
        count = min(max(1, round(self.fraction * len(rows))), len(rows) - 1)
        held[random.choice(rows, count, replace=False, shuffle=False)] = True
        return held

    def values(  # type: ignore[override]
        self, tree: Tree, leaf: np.ndarray, g: np.ndarray, h: np.ndarray,
        held: np.ndarray, sample_weight: np.ndarray, refit: Any,
    ) -> Any:  # fmt: skip
        if not held.any():
            return tree
        weights = sample_weight * held
        values, mass = refit(weights), np.bincount(leaf, weights, len(tree.nodes))
        if mass[tree.nodes["left"] < 0].all():
            return values
        total, parents = (np.nan_to_num(values).T * mass).T, tree.parents
        has_own = mass > 0
        for node in range(len(parents) - 1, 0, -1):
            total[parents[node]] += total[node]
            mass[parents[node]] += mass[node]
        for node in np.flatnonzero(~has_own).tolist():
            values[node] = total[node] / mass[node] if mass[node] else values[parents[node]]
        return values
