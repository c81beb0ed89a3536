"""What `model.held_out_importance` returns: what each column's splits gain on new rows.

A split moves a row's score from its node's value v to its child's, c. With g for the gradient of
the row's loss, that lowers the loss by -g (c - v), to first order. On the training rows every split
gains so, even one on noise, since it was chosen for those very g. New rows had no say in it. So a
split on noise moves them up and down regardless of their g, and on average gains nothing.

The models differ in the score at which g is taken:

    gradient boosting    that of the earlier rounds, moved to the level of the new rows
    all other trees      the mean y of the node's new rows, under squared error or Brier's score

The new rows' y may have drifted as a whole. That is no column's doing, yet it would be credited to
any split that happens to move them up or down on average. So each round's scores first take the
Newton step -G / H of all the new rows, which turns g into g - h G / H.

The node's own v would not do for the second. A small node's is too extreme, and any split that
moved rows back from it would be credited for that, even one on noise.

In boosting, a column's splits follow its earlier ones. Those on noise thus pile up errors, and
their sum falls below 0. That tells of the model's overfitting, and the column itself is given 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gbt.boosters.config import Config
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.crosses import to_inputs
from gbt.data.table import dense_columns
from gbt.kernels.types import Floats, Int32s, Ints
from gbt.model.ensemble import LEAVES_AT_ONCE, SUM, Ensemble, Round, round_weights
from gbt.model.few_trees import add_at_leaves, find_leaves
from gbt.model.tree import Tree
from gbt.objectives.losses import read_objective
from gbt.objectives.missing_targets import evaluation_of


class Splits:
    """A tree's inner nodes, and ways to fill them from the leaves. Arrays are [node, score]."""

    def __init__(self, tree: Tree, leaf_of_row: Int32s) -> None:
        self.tree = tree
        self.leaf_of_row = leaf_of_row
        self.left: Ints = tree.nodes["left"].copy()
        self.levels: list[Ints] = []  # the inner nodes of each depth, from the deepest up
        nodes = np.zeros(1, np.int64)
        while len(nodes := nodes[self.left[nodes] >= 0]):
            self.levels.insert(0, nodes)
            nodes = np.concatenate([self.left[nodes], self.left[nodes] + 1])
        self.values = self._mean_values()

    def _mean_values(self) -> Floats:
        """A node's v is the mean of its leaves, by their training H. Not every tree stores that."""
        values = self.tree.values.copy()
        cover = self.tree.nodes["H"]
        for nodes in self.levels:
            left = self.left[nodes]
            both = cover[left] + cover[left + 1]
            share = np.divide(cover[left], both, np.full(len(nodes), 0.5), where=both > 0)
            values[nodes] = values[left + 1] + share[:, None] * (values[left] - values[left + 1])
        return values

    def sums(self, by_row: Floats) -> Floats:
        """Add up `by_row[score, row]` over the new rows that reach each node."""
        n_nodes = len(self.left)
        sums = np.column_stack([np.bincount(self.leaf_of_row, own, n_nodes) for own in by_row])
        for nodes in self.levels:
            left = self.left[nodes]
            sums[nodes] = sums[left] + sums[left + 1]
        return sums.astype(float, copy=False)

    def credits(self, g_of: Callable[[Ints, Ints], Floats], n_features: int) -> Floats:
        """[feature] Σ -g (c - v). `g_of(children, parents)` has the sum of g in each child."""
        (parents,) = np.nonzero(self.left >= 0)
        gains = np.zeros(len(parents))
        for children in self.left[parents], self.left[parents] + 1:
            moves = self.values[children] - self.values[parents]
            gains -= (g_of(children, parents) * moves).sum(axis=1)
        return np.bincount(self.tree.nodes["feature"][parents], gains, n_features).astype(float)


def _credits_by_gradients(splits: Splits, g: Floats, n_features: int) -> Floats:
    sums = splits.sums(g)
    return splits.credits(lambda children, parents: sums[children], n_features)


def _credits_by_targets(splits: Splits, weighted_y: Floats, weights: Floats, data: Data) -> Floats:
    """`weights` has a row for each score, or one for them all."""
    both = splits.sums(np.concatenate([weighted_y, weights]))
    y_sums, weight_sums = np.hsplit(both, [len(weighted_y)])
    means = np.divide(y_sums, weight_sums, np.zeros(y_sums.shape), where=weight_sums > 0)

    def g_of(children: Ints, parents: Ints) -> Floats:
        return weight_sums[children] * means[parents] - y_sums[children]

    g = weights[0] * means[splits.leaf_of_row, 0] - weighted_y[0]  # A linear leaf has one score.
    of_slopes = _credits_of_slopes(splits.tree, splits.leaf_of_row, g, data)
    return splits.credits(g_of, data.n_features) + of_slopes


def _credits_of_slopes(tree: Tree, leaf_of_row: Int32s, g: Floats, data: Data) -> Floats:
    """A linear leaf moves a row further, by slope × (x - centre). That is the credit of x."""
    credits = np.zeros(data.n_features)
    if tree.linear is None:
        return credits
    features, centres, slopes = tree.linear
    for feature in np.unique(features[features >= 0]).tolist():
        is_term = features == feature
        slope = np.where(is_term, slopes, 0.0).sum(axis=1)
        at_zero = np.where(is_term, slopes * centres, 0.0).sum(axis=1)
        x = dense_columns(data.table, [feature])[:, 0]
        is_finite = np.isfinite(x)
        leaves = leaf_of_row[is_finite]
        credits[feature] = -(g[is_finite] * (slope[leaves] * x[is_finite] - at_zero[leaves])).sum()
    return credits


def _rounds_with_leaves(fitted: Ensemble, data: Data) -> Iterator[tuple[Round, float, Int32s]]:
    """Each kept round, with its weight in the raw score, and the leaves as [tree, row]."""
    rounds = fitted.kept
    weights = round_weights(rounds)
    if fitted.combine != SUM:
        weights /= weights.sum()
    n_trees = len(rounds[0].trees)
    at_once = max(LEAVES_AT_ONCE // (data.n_rows * n_trees), 1)
    for start in range(0, len(rounds), at_once):
        batch = rounds[start : start + at_once]
        leaves = find_leaves(data.table, [tree for round_ in batch for tree in round_.trees])
        yield from zip(batch, weights[start:].tolist(), np.split(leaves, len(batch)))


def _outputs_of(tree: Tree) -> slice:
    return slice(tree.output, tree.output + tree.values.shape[1])


def _of_boosting(config: Config, fitted: Ensemble, data: Data, weights: Floats) -> Floats:
    assert config.objective is not None
    # A target that no new row has is no fault here, as it is in training.
    complete = replace(data, y=np.nan_to_num(data.y, nan=1.0)) if data.has_missing_targets else data
    objective = read_objective(config.objective, complete, config.reader.owner)
    loss = evaluation_of(objective, data)
    if loss.n_outputs != len(fitted.base) or objective._link(data) != fitted.link:
        raise ValueError(
            "held_out_importance needs a y and an objective like those of training, which had "
            f"{len(fitted.base)} score(s) and the link {fitted.link!r}"
        )

    credits = np.zeros(data.n_features)
    score = fitted.first_score(data.n_rows, data.offset)
    for index, (round_, weight, leaves) in enumerate(_rounds_with_leaves(fitted, data)):
        of_trees = [Splits(tree, of_tree) for tree, of_tree in zip(round_.trees, leaves)]
        before = score
        if (
            index == 0 and fitted.schema.origin == "lightgbm"
        ):  # Its first trees hold the first score.
            before = score + weight * np.array([splits.values[0] for splits in of_trees])
        loss.move_to(index, fitted.seed)
        loss.at(before, loss=False)
        g, h = (np.where(weights > 0, own, 0.0) * weights for own in (loss.g, loss.h))
        H = h.sum(axis=1, keepdims=True)
        g -= h / np.where(H > 0, H, 1.0) * g.sum(axis=1, keepdims=True)
        for splits in of_trees:
            tree = splits.tree
            credits += weight * _credits_by_gradients(splits, g[_outputs_of(tree)], len(credits))
            credits += weight * _credits_of_slopes(tree, splits.leaf_of_row, g[tree.output], data)
            add_at_leaves(data.table, tree, weight, splits.leaf_of_row, score)
    return credits


def _of_plain_trees(fitted: Ensemble, data: Data, weights: Floats) -> Floats:
    if data.n_classes:
        y = (data.y == np.arange(data.n_classes)[:, None]).astype(float)
    elif len(data.y) == len(fitted.base):
        y = data.y
    else:
        raise ValueError(f"held_out_importance needs the {len(fitted.base)} target(s) of training")
    by_target = np.where(np.isnan(y), 0.0, weights)
    weighted_y = by_target * np.nan_to_num(y)

    credits = np.zeros(data.n_features)
    for round_, weight, leaves in _rounds_with_leaves(fitted, data):
        for tree, of_tree in zip(round_.trees, leaves):
            outputs = _outputs_of(tree)
            own_weights = by_target[outputs] if data.has_missing_targets else weights[None]
            splits = Splits(tree, of_tree)
            credits += weight * _credits_by_targets(splits, weighted_y[outputs], own_weights, data)
    return credits


def held_out_importance(config: Config, fitted: Ensemble, data: Data) -> pd.Series:
    """Each of the user's columns with the gain of its splits, as a mean over the rows."""
    schema = fitted.schema
    if not fitted.trees:
        raise ValueError("held_out_importance needs trees, and base_learner='linear' has none")
    if schema.origin != "gbt" and "learning_rates" not in fitted.extras:
        raise ValueError(
            f"held_out_importance needs the loss of training, but this model from {schema.origin} "
            "does not tell how its leaves were made, or gbt has no twin of its loss"
        )
    if fitted.has_offset and data.offset is None:
        raise ValueError("the model was trained with an offset, so held_out_importance needs one")
    if fitted.combine != SUM and data.offset is not None:
        raise ValueError(f"an offset is for gradient boosting, not for {config.reader.owner}")

    data = weigh_classes(config.class_weight, data)
    weights = data.weights if len(data.weights) else np.ones(data.n_rows)
    shares = weights / weights.sum()
    if fitted.combine == SUM:
        by_feature = _of_boosting(config, fitted, data, shares)
    else:
        by_feature = _of_plain_trees(fitted, data, shares)
    by_column = np.bincount(schema.origins, by_feature, schema.n_columns)
    index = pd.Index(schema.input_labels, name="feature", tupleize_cols=False)
    gains = to_inputs(by_column, schema.crosses).clip(0) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    return pd.Series(gains, index, name="held_out_gain")
