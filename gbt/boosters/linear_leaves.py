"""Piecewise linear trees (Shi, Li and Li, 2019): a small regression in each leaf."""

from typing import Any

import numpy as np

from gbt.boosters.leaves import LeafRule
from gbt.core.part import check_number
from gbt.kernels.score.leaf_moments import leaf_moments
from gbt.model.tree import Tree

CHUNKS = 8


class LinearLeaves(LeafRule):
    """Give each leaf a slope on the numeric columns of its path, by one Newton step.

    A column is centred on the leaf's mean, so the leaf's value stays what it was, and a missing
    value counts as that mean. A slope goes on without end, so clip wild values of X first.

    Parameters
    ----------
    ridge : float, default 1.0
        The L2 penalty on the slopes, as if each column had been scaled to a variance of 1.
    max_terms : int, default 8
        The most columns in a leaf: the last that its path split on.
    """

    def __init__(self, ridge: float = 1.0, max_terms: int = 8) -> None:
        self.ridge = ridge
        self.max_terms = max_terms

    def check(self) -> None:
        check_number("ridge", self.ridge, 0)
        check_number("max_terms", self.max_terms, 1, 64, whole=True)

    def _terms(self, tree: Tree) -> np.ndarray:
        paths: dict[int, list[int]] = {0: []}
        for node, (f, left, kind) in enumerate(
            tree.nodes[["feature", "left", "categories"]].tolist()
        ):
            if left >= 0:
                path = paths.pop(node)
                path = path if kind >= 0 else [f, *(other for other in path if other != f)]
                paths[left] = paths[left + 1] = path[: self.max_terms]
        terms = np.full((len(tree.nodes), max(map(len, paths.values()))), -1)
        for node, path in paths.items():
            terms[node, : len(path)] = path
        return terms

    def values(  # type: ignore[override]
        self, tree: Tree, leaf: np.ndarray, g: np.ndarray, h: np.ndarray,
        sample_weight: np.ndarray, columns: Any,
    ) -> Any:  # fmt: skip
        if g.ndim > 1:
            raise ValueError("LinearLeaves cannot be combined with outputs='shared'")
        features = self._terms(tree)
        if not features.size:
            return tree
        used, size = np.unique(features[features >= 0]), features.shape[1]
        x, g, h = columns(used).T, g * sample_weight, h * sample_weight
        terms = np.where(features < 0, -1, np.searchsorted(used, features))

        def moments(centres: np.ndarray, products: bool) -> np.ndarray:
            sums, gaps = np.zeros((CHUNKS, *terms.shape, size + 1)), np.empty((CHUNKS, size + 16))
            leaf_moments(x, leaf, terms, centres, g, h, products, gaps, sums)
            return sums.sum(axis=0)

        first = moments(np.zeros(terms.shape), False)
        mass = first[..., size]
        centres = first[..., 0] / np.where(mass > 0, mass, 1)
        with np.errstate(all="ignore"):  # a column too large to square gets no slope
            second = moments(centres, True)
            gram, within = second[..., :size], np.einsum("njj->nj", second[..., :size])
            variance = self._variances(x, terms, centres, mass, within)[terms]
            gram = gram + np.tril(gram, -1).transpose(0, 2, 1)
            diagonal = within * (1 + 1e-9) + self.ridge * variance
            usable = (terms >= 0) & (within > 1e-20 * mass * centres**2) & np.isfinite(diagonal)
            scale = np.where(usable, diagonal, np.inf) ** -0.5
            gram = np.nan_to_num(gram * scale[:, None] * scale[..., None])
            gram[:, range(size), range(size)] = 1
            pull = np.nan_to_num(second[..., size] * scale)[..., None]
        slopes = -np.linalg.solve(gram, pull)[..., 0] * scale
        linear = features, np.where(usable, centres, 0), slopes
        return tree.with_values(tree.values[:, 0], linear)

    def _variances(
        self, x: np.ndarray, terms: np.ndarray, centres: np.ndarray, mass: np.ndarray,
        within: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Each column's, over all the leaves that use it: within them, and between them."""
        places, kept = terms[terms >= 0], terms >= 0
        weight = np.bincount(places, mass[kept], len(x)).clip(1e-300)
        mean = np.bincount(places, (mass * centres)[kept], len(x)) / weight
        return (
            np.bincount(places, (within + mass * (centres - mean[terms]) ** 2)[kept], len(x))
            / weight
        )
