"""SHAP values: each feature's share of a row's raw score.

The kernel in `gbt.kernels.score.shap` has the algorithm for trees. This file gives it the share of
the training rows that takes each branch, and adds what lies outside the trees: the first score, a
linear model and a calibration. The result has the layout

    contributions[row, output] = | feature 0 | feature 1 | ... | the expected score |

and each such line sums to the row's raw score.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.data.columns import NUMBER
from gbt.data.table import dense_rows
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.predict import TILE
from gbt.kernels.score.shap import tree_shap
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import MEDIAN, SCALE, SHIFT, Ensemble, check_linear_input
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree

if TYPE_CHECKING:
    import shap

PADDING = 16  # spare words in each task's scratch, so that no two tasks write to one cache line


class Branching(NamedTuple):
    """How the training rows spread over the nodes. All the trees' nodes lie end to end."""

    parents: Ints  # [node] A root is its own parent.
    shares_of_parent: Floats  # [node] the probability of going there from the parent
    shares_of_root: Floats  # [node] the probability of reaching it at all


def tree_shap_values(ensemble: Ensemble, table: Table, by_hessian: bool) -> Floats:
    """The contributions, as [row, output, feature + 1].

    With `by_hessian`, expectations are taken as XGBoost takes them, and not over the rows.
    """
    if ensemble.combine == MEDIAN:
        raise ValueError(
            "AdaBoost.R2 predicts a median, not a sum of trees, so TreeSHAP does not apply"
        )
    n_features = len(table.absent)
    contributions = np.zeros((table.n_rows, len(ensemble.base), n_features + 1))
    contributions[:, :, -1] = ensemble.base
    coefficients = ensemble.linear
    if coefficients is not None:
        _add_linear_model(ensemble, coefficients, table, by_hessian, contributions)
    elif ensemble.rounds:
        _add_trees(ensemble, table, by_hessian, contributions)

    # SHAP values are linear in the model, so they follow score → scale × score + shift.
    calibration = ensemble.calibration
    if calibration is not None:
        contributions *= calibration[SCALE, :, None]
        contributions[:, :, -1] += calibration[SHIFT]
    return contributions


def _add_linear_model(
    ensemble: Ensemble, coefficients: Floats, table: Table, by_hessian: bool, contributions: Floats
) -> None:
    """Feature j contributes βⱼ (xⱼ − its mean), and the expected score is that at the means."""
    check_linear_input(table, ensemble.schema)
    matrix = dense_rows(table, np.arange(table.n_rows))
    means = ensemble.extras.get("column_means")
    if by_hessian or means is None:
        # XGBoost measures from a row of zeros. So must a model whose file holds no means.
        means = np.zeros(len(table.absent))
    slopes = coefficients[:, :-1]
    intercepts = coefficients[:, -1]
    contributions[:, :, :-1] = (matrix - means)[:, None] * slopes
    contributions[:, :, -1] += intercepts + slopes @ means


def _add_trees(ensemble: Ensemble, table: Table, by_hessian: bool, contributions: Floats) -> None:
    predictor = ensemble.predictor
    if predictor.terms is not None:
        raise ValueError("TreeSHAP needs constant leaves, so it does not apply to LinearLeaves")
    forest = predictor.forest
    n_outputs = len(ensemble.base)
    n_features = len(table.absent)
    tree_sizes = np.diff(forest.roots)
    values = forest.values * np.repeat(ensemble.tree_weights, tree_sizes)[:, None]
    covers = np.concatenate([_cover(tree, by_hessian) for tree in ensemble.trees], dtype=float)
    branching = _branching(predictor, covers)

    # A tree's expected value is the sum over its leaves of P(leaf) × value. A tree with several
    # values in each leaf adds them to consecutive outputs.
    leaf_probabilities = branching.shares_of_root * (predictor.nodes["left"] < 0)
    expected = np.add.reduceat(values * leaf_probabilities[:, None], forest.roots[:-1])
    for k, of_trees in enumerate(expected.T):
        contributions[:, :, -1] += np.bincount(forest.outputs + k, of_trees, n_outputs)

    # A path of d distinct features gives a polynomial of degree d − 1, and ⌈d / 2⌉ points
    # integrate that exactly.
    most_on_path = min(int(forest.depths.max()), n_features)
    rules = _quadrature_rules((most_on_path + 1) // 2)

    # The kernel allocates nothing, so each task gets its scratch here. It takes TILE rows at once.
    n_tasks = this_thread.n_tasks
    row_takes_branch = np.empty((n_tasks, tree_sizes.max(), TILE), np.uint8)
    path_features = np.empty((n_tasks, most_on_path + PADDING), np.int64)
    path_shares = np.empty((n_tasks, most_on_path + PADDING))
    row_follows_path = np.empty((n_tasks, most_on_path + 2, TILE), np.uint8)
    products = np.empty((n_tasks, 2 * TILE))
    tile_contributions = np.zeros((n_tasks, n_outputs, n_features, TILE))
    tree_shap(
        table,
        forest,
        values,
        branching.parents,
        branching.shares_of_parent,
        rules,
        predictor.tiles(),
        row_takes_branch,
        path_features,
        path_shares,
        row_follows_path,
        products,
        tile_contributions,
        contributions,
    )


def _cover(tree: Tree, by_hessian: bool) -> Floats | Ints:
    """For each node, how much of the training data reaches it. Only the ratios matter."""
    has_counts = tree.nodes["n"][0] > 0  # A tree that was imported from XGBoost has none.
    if by_hessian or not has_counts:
        return tree.nodes["H"]
    # A tree stores shares if its counts would mislead, as they do with weights or sampling.
    return tree.nodes["n"] if tree._shares is None else tree._shares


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


def as_explanation(ensemble: Ensemble, table: Table, contributions: Floats) -> "shap.Explanation":
    """The result of `model.contributions` for the shap package, which puts any outputs last."""
    import shap

    schema = ensemble.schema
    rows = dense_rows(table, np.arange(table.n_rows))

    # shap colours its dots by `data`, and takes the labels of categories and dates from this.
    display_rows = None
    if set(schema.kinds) != {NUMBER}:
        display_rows = rows.astype(object)
        for feature, kind in enumerate(schema.kinds):
            if kind != NUMBER:
                texts = [schema.words(feature, value) for value in rows[:, feature]]
                display_rows[:, feature] = texts

    output_names = None
    if contributions.ndim == 3:
        outputs = range(len(ensemble.base)) if ensemble.classes is None else ensemble.classes
        output_names = [str(output) for output in outputs]

    return shap.Explanation(
        np.moveaxis(contributions[..., :-1], -1, 1),
        base_values=contributions[..., -1],
        data=rows,
        display_data=display_rows,
        feature_names=[schema.title(feature) for feature in range(rows.shape[1])],
        output_names=output_names,
    )
