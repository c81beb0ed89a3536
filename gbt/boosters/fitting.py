"""Fit one tree as any booster does: hold rows back, grow it, and set its leaves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gbt.boosters import leaves
from gbt.boosters.node_shares import node_shares
from gbt.boosters.parameters import LeafLike
from gbt.boosters.round_values import RoundValues
from gbt.boosters.sampling import as_sample
from gbt.core import keys
from gbt.core.comm import Comm
from gbt.core.sums import NO_WEIGHTS, Quantiser, group_sums
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.data.table import dense_columns
from gbt.data.targets import by_row
from gbt.growth.grower import Grower
from gbt.growth.newton import leaf_weights
from gbt.growth.settings import Problem, Sample, Settings
from gbt.kernels.types import Floats, Indices, Ints
from gbt.model.few_trees import add_trees
from gbt.model.tree import Tree
from gbt.objectives.minimise import Groups

# Finds each group's best step along the loss, where the loss has no hessian.
LineSearch: TypeAlias = Callable[[Groups], Floats]


@dataclass
class LeafSteps:
    """Works out the step that each leaf of a grown tree should take, from any of its rows."""

    settings: Settings
    comm: Comm
    output: int  # the tree's first score
    g: Floats  # [score, row]
    h: Floats
    line_search: LineSearch | None

    def of_groups(self, rows: Indices, weights: Floats, groups: Indices, n_groups: int) -> Floats:
        """`groups` has the group of each of `rows`, and `weights` has a weight for every row."""
        weights = weights.take(rows) if len(weights) else weights
        quantiser = Quantiser(self.comm)
        steps = []
        for k, (g, h) in enumerate(zip(self.g, self.h)):
            if self.line_search:
                where = Groups(self.output + k, rows, weights, groups, n_groups)
                steps.append(self.line_search(where))
            else:
                G, H = group_sums(g.take(rows), h.take(rows), weights, groups, n_groups, quantiser)
                steps.append(leaf_weights(G, H, self.settings))
        return by_row(np.array(steps))

    def of_leaves(self, tree: Tree, leaf_of_row: Ints, weights: Floats) -> Floats:
        """[node, score] each leaf's step from its rows of some weight, or NaN if it has none."""
        rows = np.flatnonzero(weights > 0) if len(weights) else np.arange(len(leaf_of_row))
        values = np.full(tree.values.shape, np.nan)
        if len(rows):
            leaves = leaf_of_row.take(rows)
            is_reached = np.bincount(leaves, minlength=len(values)) > 0
            groups = (is_reached.cumsum() - 1).take(leaves)
            found = self.of_groups(rows, weights, groups, int(is_reached.sum()))
            values[is_reached] = found.reshape(len(found), -1)
        return values


class TreeFitter:
    """Grows a tree, and then gives it the leaves that the loss and any `LeafRule` call for."""

    weighs_nodes = True  # A model that nobody will explain can do without `node_shares`.

    def __init__(self, leaf: LeafLike, data: Data) -> None:
        self.data = data
        self.rule = leaf if isinstance(leaf, leaves.LeafRule) else None
        if self.rule is not None:
            offers = (*OF_A_ROUND, "group_of_row")
            self.rule_hold_back = PlugIn(self.rule.hold_back, 3, self.data, offers)
            self.rule_values = PlugIn(self.rule.values, 4, self.data, OF_A_ROUND + leaves.OFFERED)

    def add_tree(self, grower: Grower, tree: Tree, score: Floats) -> None:
        """Add the tree that was just grown to `score[output, row]`.

        The splitter still knows which leaf each row is in, which spares the walk down the tree.
        """
        has_plain_leaves = tree.votes is None and tree.linear is None
        is_added = has_plain_leaves and grower.splitter.add_scores(tree, score[tree.output])
        if not is_added:  # Another thread may be adding to the other scores.
            own_scores = score[tree.output : tree.output + tree.values.shape[1]]
            add_trees(self.data.table, [replace(tree, output=0)], [1.0], own_scores)

    def hold_back(self, sample: Sample, offers: RoundValues) -> tuple[Sample, RoundValues]:
        """The rows that the leaf rule lets a round search, and the values that it may ask for."""
        if self.rule is None:
            return sample, offers
        n_rows = self.data.n_rows
        weights = sample.weights if len(sample.weights) else np.ones(n_rows)
        offers = offers | {"sample_weight": weights}
        chosen = None
        if getattr(self.rule.hold_back, "__func__", None) is not leaves.LeafRule.hold_back:
            random = keys.generator(offers["random"], "hold back")
            groups = np.arange(n_rows) if self.data.groups is None else self.data.groups
            offered = {**offers, "group_of_row": groups}
            g, h = by_row(offers["g"]), by_row(offers["h"])
            chosen = self.rule_hold_back(g, h, random, offers=offered)
        if chosen is None:
            return sample, offers | {"held": np.zeros(n_rows, bool)}
        held = np.array(chosen)
        if held.shape != (n_rows,) or held.dtype != bool or not weights[~held].any():
            raise ValueError(
                f"{self.rule_hold_back.title} must return True or False for each of the {n_rows} "
                "rows, and leave some to search"
            )
        searched = as_sample(self.data, ~held * weights, weighed=True)
        return searched, offers | {"held": held}

    def fit(
        self,
        grower: Grower,
        problem: Problem,
        rate: float,
        output: int,
        limits: float | Floats = np.inf,
        true_h: Floats | None = None,
        line_search: LineSearch | None = None,
    ) -> Tree:
        """One tree, whose leaves are shrunk by `rate` and move no score by more than `limits`.

        With `true_h` or `line_search`, the problem has g alone, as in Friedman's boosting. Then
        the tree gives only the splits, and its leaves are fitted afterwards.
        """
        # A leaf rule sees the values before shrinkage.
        tree = grower.grow(problem, 1.0 if self.rule else rate, output)
        if tree.schema is not self.data.schema:  # It has that of `Data.searched`.
            tree = replace(tree, schema=self.data.schema)
        if self.weighs_nodes:
            shares = node_shares(self.data, grower.splitter, problem.sample, tree)
            tree = tree if shares is None else replace(tree, _shares=shares)
        is_first_order = true_h is not None or line_search is not None
        if not (is_first_order or self.rule):
            return tree._scaled(1.0, limits) if tree.vector else tree

        g = np.atleast_2d(problem.g)
        h = np.atleast_2d(problem.h if true_h is None else true_h)
        steps = LeafSteps(grower.settings, self.data.comm, tree.output, g, h, line_search)
        if is_first_order:
            leaf_nodes, rows, leaf_of_row = grower.splitter.rows_by_leaf(tree)
            weights = problem.sample.weights
            data = self.data
            if weights is data.weights and data.is_evenly_weighted and data.mean_weight == 1:
                weights = NO_WEIGHTS  # They only leave rows out, as a fold's do.
            values = steps.of_groups(rows, weights, leaf_of_row, len(leaf_nodes))
            tree = tree.with_values(values if self.rule else (rate * values).clip(-limits, limits))
        if self.rule:
            leaf = self.leaf_of_rows(grower, tree)
            tree = self.apply_rule(tree, leaf, problem, steps, rate, limits)
        monotone = grower.settings.monotone
        return tree if monotone is None else leaves.keep_monotone(tree, monotone)

    def leaf_of_rows(self, grower: Grower, tree: Tree) -> Ints:
        """Each row's leaf. It is the prediction of a tree whose values are its nodes' numbers."""
        numbered = tree._with_node_values(np.arange(len(tree.nodes), dtype=float))
        predicted = np.zeros((1, self.data.n_rows))
        self.add_tree(grower, replace(numbered, output=0, linear=None), predicted)
        return by_row(predicted.astype(np.int64))

    def _limit_slopes(self, tree: Tree, leaf: Ints, limit: float) -> Tree:
        """Flatten each linear leaf until it moves no training row's score by more than `limit`."""
        assert tree.linear is not None
        predicted = np.zeros((1, self.data.n_rows))
        add_trees(self.data.table, [replace(tree, output=0)], [1.0], predicted)
        steps = self.data.active(predicted[0])
        leaf = self.data.active(leaf)

        # A row that goes too far may keep only the share of its slopes that takes it to the limit.
        is_beyond = np.abs(steps) > limit
        steps = steps[is_beyond]
        leaf = leaf[is_beyond]
        constants = tree.nodes["value"][leaf]
        allowed = (np.copysign(limit, steps) - constants) / (steps - constants)
        kept = np.ones(len(tree.nodes))
        np.minimum.at(kept, leaf, allowed)
        return replace(tree, linear=tree.linear._replace(slopes=tree.linear.slopes * kept[:, None]))

    def apply_rule(
        self,
        tree: Tree,
        leaf: Ints,
        problem: Problem,
        steps: LeafSteps,
        rate: float,
        limits: float | Floats,
    ) -> Tree:
        """The tree with the leaf rule's values, shrunk and limited. `leaf` is each row's."""

        def refit(row_weights: ArrayLike) -> Floats:
            weights = np.array(row_weights, float)
            if weights.shape != leaf.shape or not 0 <= weights.min() <= weights.max() < np.inf:
                raise ValueError("refit takes a finite weight >= 0 for each row")
            values = steps.of_leaves(tree, leaf, weights)
            return values[:, 0] if tree.votes is None else values

        offers = {
            **problem.offers,
            "refit": refit,
            "columns": partial(dense_columns, self.data.table),
        }
        answer = self.rule_values(tree, leaf, by_row(steps.g), by_row(steps.h), offers=offers)
        # Whatever the rule returns, the splits stay those that were grown.
        if isinstance(answer, Tree):
            fitted = tree.with_values(answer.values, answer.linear)
        else:
            fitted = tree.with_values(answer)
        if fitted.values.shape != tree.values.shape:
            raise ValueError(
                f"{self.rule_values.title} must give each leaf {tree.values.shape[1]} value(s)"
            )
        fitted = fitted._scaled(rate, limits)

        if fitted.linear and (steps.line_search or steps.settings.monotone is not None):
            other = "a loss that has no hessian" if steps.line_search else "monotone_constraints"
            raise ValueError(f"linear leaves cannot be combined with {other}")
        if fitted.linear and np.isfinite(limits).all():
            return self._limit_slopes(fitted, leaf, float(np.min(limits)))
        return fitted
