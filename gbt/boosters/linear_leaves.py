"""Piecewise linear trees (Shi, Li and Li, 2019): a small regression in each leaf."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gbt.boosters.leaves import LeafRule
from gbt.core.part import check_number
from gbt.data.table import frozen
from gbt.kernels.score.leaf_moments import BLOCK, LeafRows, leaf_moments
from gbt.kernels.score.leaf_slopes import path_features, solve_leaves
from gbt.kernels.types import Floats, Ints
from gbt.model.tree import Slopes, Tree

# Rows are summed in chunks whose number the threads have no say in, so they do not change the bits.
CHUNK_ROWS = 1024
MOST_CHUNKS = 8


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

    def values(  # type: ignore[override]
        self,
        tree: Tree,
        leaf: Ints,
        g: Floats,
        h: Floats,
        sample_weight: Floats,
        columns: Callable[[Ints], Floats],
    ) -> Tree:
        """With d = x - centre, each leaf solves (Σ h d dᵀ + ridge) · slopes = -Σ g d."""
        if g.ndim > 1:
            raise ValueError("LinearLeaves cannot be combined with outputs='shared'")
        features = np.full((len(tree.nodes), self.max_terms), -1)
        nodes = tree.nodes
        if tree.schema.orders:  # A split on means counts as one on categories, which get no slope.
            nodes = nodes.copy()
            nodes["categories"][nodes["feature"] >= tree.schema.n_columns] = 0
        path_features.unchecked(frozen(nodes, nodes.dtype), features)
        n_terms = np.count_nonzero(features.max(axis=0) >= 0)
        if not n_terms:
            return tree
        features = features[:, :n_terms]

        # The kernels number the columns that are used from 0, and take the terms in whole blocks.
        used = np.flatnonzero(np.bincount(features.ravel() + 1)[1:])
        width = math.ceil(n_terms / BLOCK) * BLOCK
        terms = np.full((len(features), width), -1)
        terms[:, :n_terms] = np.where(features < 0, -1, used.searchsorted(features))
        x = frozen(columns(used).T, float)
        by_row = [frozen(values, float) for values in (g, h, sample_weight)]
        rows = LeafRows(x, terms, frozen(leaf, np.int64), *by_row)

        # The first pass gives Σ h x and Σ h for each leaf and term, and so the centres.
        first = _sum_moments(rows, np.zeros(terms.shape), is_second_pass=False)
        h_sums = first[:, width].copy()
        centres = first[:, 0] / np.where(h_sums > 0, h_sums, 1)
        moments = _sum_moments(rows, centres, is_second_pass=True)

        slopes = np.empty(terms.shape)
        scratch = np.zeros((len(used), 3))
        solve_leaves.unchecked(terms, centres, h_sums, moments, float(self.ridge), scratch, slopes)
        return replace(tree, linear=Slopes(features, centres[:, :n_terms], slopes[:, :n_terms]))


def _sum_moments(rows: LeafRows, centres: Floats, is_second_pass: bool) -> Floats:
    """[node, term + 1, term] as `gbt.kernels.score.leaf_moments` draws it."""
    n_nodes, width = centres.shape
    n_chunks = min(math.ceil(len(rows.leaves) / CHUNK_ROWS), MOST_CHUNKS)
    sums = np.zeros((n_chunks, n_nodes, width + 1, width))
    scratch = np.empty((n_chunks, width + 16))  # The padding keeps the threads' cache lines apart.
    leaf_moments.unchecked(rows, centres, is_second_pass, scratch, sums)
    with np.errstate(all="ignore"):  # A column that is too large to square gets no slope.
        return sums.sum(axis=0)
