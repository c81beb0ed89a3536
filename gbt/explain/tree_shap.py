"""Hand a model's trees to the SHAP kernel, with the share of the rows that takes each branch."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import binom

from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.shap import Background, Scratch, Trees, tree_shap
from gbt.kernels.score.shortcuts.forest import TILE
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import SCALE, Ensemble
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree

PADDING = 16  # spare words in each task's scratch, so that no two tasks write to one cache line


class Branching(NamedTuple):
    """How the training rows spread over the nodes. All the trees' nodes lie end to end."""

    parents: Ints  # [node] A root is its own parent.
    shares_of_parent: Floats  # [node] the probability of going there from the parent
    shares_of_root: Floats  # [node] the probability of reaching it at all


class TreeShap:
    """The SHAP values of a model's trees. They are linear in it, so its calibration scales them."""

    def __init__(self, ensemble: Ensemble, by_hessian: bool) -> None:
        self.predictor = ensemble.predictor
        if self.predictor.terms is not None:
            raise ValueError("TreeSHAP needs constant leaves, so it does not apply to LinearLeaves")
        forest = self.predictor.forest
        self.n_outputs = len(ensemble.base)
        self.n_features = ensemble.schema.n_columns
        self.tree_sizes = np.diff(forest.roots)

        # A tree with several values in each leaf adds them to consecutive outputs.
        outputs = np.repeat(forest.outputs, self.tree_sizes)[:, None] + range(
            forest.values.shape[1]
        )
        values = forest.values * np.repeat(ensemble.tree_weights, self.tree_sizes)[:, None]
        if ensemble.calibration is not None:
            values *= ensemble.calibration[SCALE, outputs]
        covers = np.concatenate([_cover(tree, by_hessian) for tree in ensemble.trees], dtype=float)
        branching = _branching(self.predictor, covers)

        # The trees' expected score is the sum over their leaves of P(leaf) × value.
        leaf_probabilities = branching.shares_of_root * (self.predictor.nodes["left"] < 0)
        weighted = values * leaf_probabilities[:, None]
        self.expected = np.bincount(outputs.ravel(), weighted.ravel(), self.n_outputs)

        # A path of d distinct features gives a polynomial of degree d − 1, and ⌈d / 2⌉ points
        # integrate that exactly.
        self.most_on_path = min(int(forest.depths.max()), self.n_features)
        rules = _quadrature_rules((self.most_on_path + 1) // 2)
        players = ensemble.schema.origins
        self.trees = Trees(values, players, branching.parents, branching.shares_of_parent, rules)

    def _run(
        self, table: Table, background: Background | None, n_paired: int
    ) -> tuple[Floats, Floats]:
        n_tasks = this_thread.n_tasks
        width = max(1, min(TILE, math.ceil(table.n_rows / n_tasks)))
        on_path = self.most_on_path + PADDING
        by_feature = self.n_outputs, self.n_features
        by_pair = self.n_outputs, n_paired, n_paired
        scratch = Scratch(
            tiles=self.predictor.tiles(),
            takes_branch=np.zeros((n_tasks, 2, self.tree_sizes.max() + PADDING), np.int64),
            path_features=np.empty((n_tasks, 2, on_path), np.int64),
            path_shares=np.empty((n_tasks, on_path)),
            path_masks=np.empty((n_tasks, 2, on_path), np.int64),
            floats=np.empty((n_tasks, on_path, TILE)),
            integers=np.empty((n_tasks, TILE + PADDING), np.int64),
            contributions=np.zeros((n_tasks, *by_feature, width)),
            pairs=np.zeros((n_tasks, *by_pair, width)),
        )
        values = np.zeros((table.n_rows, *by_feature))
        pairs = np.zeros((table.n_rows, *by_pair))
        tree_shap(table, self.predictor.forest, self.trees, background, scratch, values, pairs)
        return values, pairs

    def by_cover(self, table: Table) -> Floats:
        """[row, output, feature] the values if unknown features go as the training rows did."""
        values, _ = self._run(table, None, 0)
        return values

    def interactions(self, table: Table) -> Floats:
        """[row, output, feature, feature]. The diagonal has what the pairs leave of each value."""
        values, pairs = self._run(table, None, self.n_features)
        for of_row in pairs:  # Row by row, so that there is never a second copy of them all.
            of_row += of_row.transpose(0, 2, 1)
        diagonal = np.arange(self.n_features)
        pairs[:, :, diagonal, diagonal] = values - pairs.sum(axis=3)
        return pairs

    def against(self, table: Table, background: Table, weights: Floats | None) -> Floats:
        """[row, output, feature] summed over up to a tile of background rows: see `Background`."""
        if weights is None:
            weights = np.empty((self.n_outputs, self.n_outputs, 0, 0))
        counts = np.arange(self.most_on_path + 1)
        binomials = 1 / binom(counts[:, None] + counts, counts)
        tiles = self.predictor.tiles()
        values, _ = self._run(table, Background(background, tiles, binomials, weights), 0)
        return values


def _cover(tree: Tree, by_hessian: bool) -> Floats | Ints:
    """For each node, how much of the training data reaches it. Only the ratios matter."""
    has_counts = tree.nodes["n"][0] > 0  # A tree that was imported from XGBoost has none.
    if by_hessian:
        return tree.nodes["H"]
    if tree._shares is not None:  # Its counts would mislead, as they do with weights or sampling.
        return tree._shares
    return tree.nodes["n"] if has_counts else tree.nodes["H"]


def _branching(predictor: Predictor, covers: Floats) -> Branching:
    inner = np.flatnonzero(predictor.nodes["left"] >= 0)
    lefts = predictor.forest.lefts[inner].astype(np.int64)
    cover_of_both = covers[lefts] + covers[lefts + 1]
    is_reached = cover_of_both > 0
    parents = np.arange(len(covers))
    shares_of_parent = np.ones(len(covers))
    for children in lefts, lefts + 1:
        parents[children] = inner
        halves = np.full(len(inner), 0.5)  # for the children of a node that no row reaches
        shares_of_parent[children] = np.divide(
            covers[children], cover_of_both, out=halves, where=is_reached
        )

    # A node's share of the root is the product of the shares on its path. Each pass doubles the
    # length of the path that has been multiplied up, so log₂(depth) passes do for all the trees.
    shares_of_root = shares_of_parent
    ancestors = parents
    for _ in range(int(predictor.forest.depths.max()).bit_length()):
        shares_of_root = shares_of_root * shares_of_root[ancestors]
        ancestors = ancestors[ancestors]
    return Branching(parents, shares_of_parent, shares_of_root)


def _quadrature_rules(most_points: int) -> Floats:
    """`rules[n, i]` is point i of the n-point Gauss-Legendre rule on [0, 1], and its weight."""
    rules = np.zeros((most_points + 1, max(most_points, 1), 2))
    for n in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(n)  # These are for [−1, 1].
        rules[n, :n] = np.column_stack([points + 1, weights]) / 2
    return rules
