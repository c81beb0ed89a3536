"""Piecewise linear trees (Shi, Li and Li, 2019): a small regression in each leaf."""

from collections.abc import Callable

import numpy as np

from gbt.boosters.leaves import LeafRule
from gbt.core.part import check_number
from gbt.kernels.score.leaf_moments import leaf_moments
from gbt.kernels.types import Floats, Ints
from gbt.model.tree import Tree

CHUNKS = 8  # Rows are summed in a fixed number of chunks, so the threads do not change the bits.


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

    def _path_features(self, tree: Tree) -> Ints:
        """[node, term] the numeric columns on each leaf's path, the last first; -1 is none."""
        paths: dict[int, list[int]] = {0: []}
        splits = tree.nodes[["feature", "left", "categories"]].tolist()
        for node, (feature, left, category_set) in enumerate(splits):
            if left < 0:
                continue
            path = paths.pop(node)
            if category_set < 0:
                path = [feature, *(earlier for earlier in path if earlier != feature)]
            paths[left] = paths[left + 1] = path[: self.max_terms]
        features = np.full((len(tree.nodes), max(map(len, paths.values()))), -1)
        for node, path in paths.items():
            features[node, : len(path)] = path
        return features

    def values(  # type: ignore[override]
        self,
        tree: Tree,
        leaf: Ints,
        g: Floats,
        h: Floats,
        sample_weight: Floats,
        columns: Callable[[Ints], Floats],
    ) -> Tree:
        """With z = x - centre, each leaf solves (Σ h z zᵀ + ridge) · slopes = -Σ g z."""
        if g.ndim > 1:
            raise ValueError("LinearLeaves cannot be combined with outputs='shared'")
        features = self._path_features(tree)
        if not features.size:
            return tree
        n_terms = features.shape[1]
        used = np.unique(features[features >= 0])
        x = columns(used).T
        terms = np.where(features < 0, -1, np.searchsorted(used, features))  # as rows of x
        g = g * sample_weight
        h = h * sample_weight

        def moments(centres: Floats, products: bool) -> Floats:
            sums = np.zeros((CHUNKS, *terms.shape, n_terms + 1))
            scratch = np.empty((CHUNKS, n_terms + 16))
            leaf_moments(x, leaf, terms, centres, g, h, products, scratch, sums)
            return sums.sum(axis=0)

        # The first pass gives Σ h x and Σ h for each leaf and term, and so the centres.
        first = moments(np.zeros(terms.shape), products=False)
        h_sums = first[..., n_terms]
        centres = first[..., 0] / np.where(h_sums > 0, h_sums, 1)

        # The second gives the lower triangle of Σ h z zᵀ, and Σ g z as one more column.
        with np.errstate(all="ignore"):  # A column that is too large to square gets no slope.
            second = moments(centres, products=True)
            triangle = second[..., :n_terms]
            gram = triangle + np.tril(triangle, -1).transpose(0, 2, 1)
            squares = np.einsum("njj->nj", triangle)
            variances = _variances(len(x), terms, centres, h_sums, squares)
            diagonal = squares * (1 + 1e-9) + self.ridge * variances[terms]
            varies = squares > 1e-20 * h_sums * centres**2
            is_usable = (terms >= 0) & varies & np.isfinite(diagonal)

            # Scale each system to a unit diagonal. A term that is not usable is scaled to 0.
            scales = np.where(is_usable, diagonal, np.inf) ** -0.5
            gram = np.nan_to_num(gram * scales[:, None] * scales[..., None])
            gram[:, range(n_terms), range(n_terms)] = 1
            g_sums = np.nan_to_num(second[..., n_terms] * scales)
        slopes = -np.linalg.solve(gram, g_sums[..., None])[..., 0] * scales
        linear = features, np.where(is_usable, centres, 0), slopes
        return tree.with_values(tree.values[:, 0], linear)


def _variances(
    n_columns: int, terms: Ints, centres: Floats, h_sums: Floats, squares: Floats
) -> Floats:
    """Each column's variance over all the leaves that use it: within them, plus between them."""
    is_term = terms >= 0

    def by_column(values: Floats) -> Floats:
        return np.bincount(terms[is_term], values[is_term], n_columns).astype(float)

    weights = by_column(h_sums).clip(1e-300)
    means = by_column(h_sums * centres) / weights
    return by_column(squares + h_sums * (centres - means[terms]) ** 2) / weights
