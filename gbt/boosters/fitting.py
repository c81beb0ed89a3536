"""Fit one tree as any booster does: hold rows back, grow it, and set its leaves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gbt.boosters import leaves
from gbt.boosters.node_shares import node_shares
from gbt.boosters.sampling import as_sample
from gbt.boosters.searched import SearchedTable
from gbt.core import keys
from gbt.core.sums import Quantiser, group_sums
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.data.table import dense_columns
from gbt.data.targets import by_row
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem, Sample
from gbt.model.tree import Tree
from gbt.objectives.minimise import Groups

Search = Callable[[Groups], np.ndarray]  # each group's best step, for a loss with no hessian


class TreeFitter:
    weighs_nodes = True  # A model that nobody will explain can do without.

    def __init__(self, rule: Any, table: SearchedTable) -> None:
        data = table.given
        self.table, self.data = table, data
        self.rule = rule if isinstance(rule, leaves.LeafRule) else None
        if self.rule is not None:
            self.choose = PlugIn(rule.hold_back, 3, data, OF_A_ROUND)
            self.set_leaves = PlugIn(rule.values, 4, data, OF_A_ROUND + leaves.OFFERED)

    def add_tree(self, grower: Grower, tree: Tree, sample: Sample, score: np.ndarray) -> None:
        """Add the tree that was just grown to `score[output, row]`."""
        plain = tree.votes is None and tree.linear is None
        if not (plain and grower.splitter.add_scores(tree, sample, score[tree.output])):
            self.table.add_trees([tree], [1.0], score)

    def hold_back(self, sample: Sample, now: dict[str, Any]) -> tuple[Sample, dict[str, Any]]:
        """The rows that a round searches, and what its plug-ins may name."""
        if self.rule is None:
            return sample, now
        n_rows, random = self.data.n_rows, keys.generator(now["random"], "hold back")
        weights = sample.weights if len(sample.weights) else np.ones(n_rows)
        now = now | {"sample_weight": weights}
        held = self.choose(by_row(now["g"]), by_row(now["h"]), random, now=now)
        if held is None:
            return sample, now | {"held": np.zeros(n_rows, bool)}
        held = np.array(held)
        if held.shape != (n_rows,) or held.dtype != bool or not weights[~held].any():
            raise ValueError(
                f"{self.choose.title} must return True or False for each of the {n_rows} rows, "
                "and leave some to search"
            )
        searched = as_sample(self.data, ~held * weights, weighed=True)
        return searched, now | {"held": held}

    def fit(
        self, grower: Grower, problem: Problem, rate: float, output: int, limits: Any = np.inf,
        true_h: np.ndarray | None = None, search: Search | None = None,
    ) -> Tree:  # fmt: skip
        """With `true_h` or `search`, the tree was grown on g alone and its leaves are refitted."""
        refits, monotone = true_h is not None or search is not None, grower.settings.monotone
        tree = grower.grow(problem, 1.0 if self.rule else rate, output)
        tree = self.table.as_stored(tree)
        if self.weighs_nodes:
            shares = node_shares(self.table, grower.splitter, problem.sample, tree)
            tree = tree if shares is None else replace(tree, _shares=shares)
        if not (refits or self.rule):
            return tree if tree.votes is None or not tree.vector else tree._scaled(1.0, limits)
        h = problem.h if true_h is None else true_h
        step = partial(
            self._steps, grower, tree, np.atleast_2d(problem.g), np.atleast_2d(h), search
        )
        if refits:
            nodes, rows, places = grower.splitter.rows_by_leaf(tree)
            values = step(rows, problem.sample.weights, places, len(nodes))
            tree = tree.with_values(values if self.rule else (rate * values).clip(-limits, limits))
        if self.rule:
            tree = self._apply_rule(grower, tree, problem, h, step)._scaled(rate, limits)
        if tree.linear and (search or monotone is not None):
            other = "a loss that has no hessian" if search else "monotone_constraints"
            raise ValueError(f"linear leaves cannot be combined with {other}")
        if tree.linear and np.isfinite(limits).all():
            tree = self._limit_slopes(grower, tree, problem.sample, float(np.min(limits)))
        return tree if monotone is None else leaves.keep_monotone(tree, monotone)

    def _steps(
        self, grower: Grower, tree: Tree, g: np.ndarray, h: np.ndarray, search: Search | None,
        rows: np.ndarray, weights: np.ndarray, places: np.ndarray, count: int,
    ) -> np.ndarray:  # fmt: skip
        """Each group's Newton step, or the objective's own if it has no hessian."""
        weights, found = weights[rows] if len(weights) else weights, []
        alpha, quantiser = grower.settings.reg_alpha, Quantiser(self.data.comm)
        for k in range(len(g)):
            if search:
                found.append(search(Groups(tree.output + k, rows, weights, places, count)))
                continue
            total, cover = group_sums(g[k, rows], h[k, rows], weights, places, count, quantiser)
            found.append(
                -(total - total.clip(-alpha, alpha)) / (cover + grower.settings.reg_lambda)
            )
        return by_row(np.array(found))

    def _leaf_of_rows(self, grower: Grower, tree: Tree, sample: Sample) -> np.ndarray:
        numbered = tree._with_node_values(np.arange(len(tree.nodes), dtype=float))
        found = np.zeros((1, self.data.n_rows))
        self.add_tree(grower, replace(numbered, output=0, linear=None), sample, found)
        return by_row(found.astype(np.int64))

    def _limit_slopes(self, grower: Grower, tree: Tree, sample: Sample, limit: float) -> Tree:
        """Flatten each linear leaf until it moves no training row's score by more than `limit`."""
        assert tree.linear is not None
        steps = np.zeros((1, self.data.n_rows))
        self.add_tree(grower, replace(tree, output=0), sample, steps)
        step = self.data.active(steps[0])
        leaf = self.data.active(self._leaf_of_rows(grower, tree, sample))
        beyond = np.abs(step) > limit
        step, leaf = step[beyond], leaf[beyond]
        value, kept = tree.nodes["value"][leaf], np.ones(len(tree.nodes))
        np.minimum.at(kept, leaf, (np.copysign(limit, step) - value) / (step - value))
        return replace(tree, linear=tree.linear._replace(slopes=tree.linear.slopes * kept[:, None]))

    def _apply_rule(self, grower: Grower, tree: Tree, problem: Problem, h: Any, step: Any) -> Tree:
        leaf = self._leaf_of_rows(grower, tree, problem.sample)

        def refit(weights: Any) -> np.ndarray:
            weights = np.array(weights, float)
            if weights.shape != leaf.shape or not 0 <= weights.min() <= weights.max() < np.inf:
                raise ValueError("refit takes a finite weight >= 0 for each row")
            rows, values = np.flatnonzero(weights), np.full(tree.values.shape, np.nan)
            reached = np.bincount(leaf[rows], minlength=len(values)) > 0
            if len(rows):
                steps = step(rows, weights, (reached.cumsum() - 1)[leaf[rows]], reached.sum())
                values[reached] = steps.reshape(len(steps), -1)
            return values[:, 0] if tree.votes is None else values

        now = {**problem.now, "refit": refit, "columns": partial(dense_columns, self.data.table)}
        g, h = (by_row(np.atleast_2d(values)) for values in (problem.g, h))
        made = self.set_leaves(tree, leaf, g, h, now=now)
        # Whatever it returns, the splits stay those that were grown.
        given = (made.values, made.linear) if isinstance(made, Tree) else (made, None)
        made = tree.with_values(*given)
        if made.values.shape != tree.values.shape:
            raise ValueError(
                f"{self.set_leaves.title} must give each leaf {tree.values.shape[1]} value(s)"
            )
        return made
