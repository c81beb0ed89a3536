"""Recipes that grow nothing: they take a fitted model's trees, and fit the leaves to other rows.

They run in the one round loop, so a refitted model has a history and is calibrated as any other.
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gbt.boosters.bagging import PlainTrees
from gbt.boosters.config import Config, Template
from gbt.boosters.fitting import LeafSteps
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.honest_leaves import HonestLeaves
from gbt.boosters.leaves import keep_monotone
from gbt.boosters.linear_leaves import LinearLeaves
from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import as_sample
from gbt.core.part import check_number
from gbt.growth.settings import Problem
from gbt.kernels.score.node_weights import sum_upwards
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import MEAN, Ensemble, Round, round_weights
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree

# What a refit has no use for. It sees every row, searches nothing and stops at the last tree.
SWITCHED_OFF = {
    "subsample": 1.0,
    "sampler": None,
    "dropout": None,
    "max_samples": None,
    "oob_score": False,
    "early_stopping_rounds": None,
    "validation_fraction": None,
    "callbacks": None,
    "category_search": "sets",
    "step": "newton",
}


class Refit(Recipe):
    """What the two recipes share."""

    @property
    def template(self) -> Template:
        assert self.config.template is not None
        return self.config.template

    @property
    def bundles(self) -> list[list[int]]:
        return self.template.ensemble.bundles

    def review(self) -> None:
        """The review of a quantile would grow a tree."""

    def leaf_of_rows(self, tree: Tree) -> Ints:
        return find_leaves(self.data.table, [tree])[0].astype(np.int64)

    def weights_of(self, problem: Problem) -> Floats:
        weights = problem.sample.weights
        return weights if len(weights) else np.ones(self.data.n_rows)

    def blended(self, old: Tree, new: Tree, leaf: Ints) -> Tree:
        """The new leaves with their share of the old ones, and with these rows as SHAP's cover."""
        decay = self.template.decay_rate
        tree = new._with_node_values(decay * old.values + (1 - decay) * new.values)
        if decay and (old.linear or new.linear):
            parts = [(old.linear, decay), (new.linear, 1 - decay)]
            terms = [(*linear[:2], share * linear.slopes) for linear, share in parts if linear]
            tree = replace(tree, linear=tree._read_slopes(*map(np.hstack, zip(*terms))))

        weights = self.data.as_given.whole_weights
        totals = np.zeros(len(tree.nodes), np.int64)
        np.add.at(totals, leaf, weights if len(weights) else 1)
        sum_upwards.unchecked(tree.nodes, totals)
        return replace(tree, _shares=totals / totals[0])


class RefitBoosting(Refit, GradientBoosting):
    """Each leaf takes the step that it would have taken in a fit, at the new scores."""

    @cached_property
    def first_score(self) -> Floats:
        old = self.template.ensemble
        if len(old.base) != self.n_outputs or old.link != self.objective._link(self.data):
            raise ValueError(
                f"refit needs a y and an objective like those of training, which had "
                f"{len(old.base)} score(s) and the link {old.link!r}"
            )
        if old.schema.origin == "lightgbm":  # Its first tree holds the first score.
            return old.base
        decay = self.template.decay_rate
        return decay * old.base + (1 - decay) * super().first_score

    def advance(self, most: int, rate: float) -> list[Round]:
        index = len(self.stage.rounds)
        rate = self.template.rates[index]
        problems = self.problems(rate)
        old_trees = self.template.ensemble.rounds[index].trees
        trees = [self._refit_tree(tree, problems[tree.output], rate) for tree in old_trees]
        return [Round(trees, self.template.weights[index])]

    def _refit_tree(self, old: Tree, problem: Problem, rate: float) -> Tree:
        limits = self.limits if old.vector else self.limits[old.output]
        line_search = None
        if not (self.loss.has_hessian or self.shift_free):
            line_search = partial(self.objective._leaf_steps, self.loss, self.score)
        g, h = np.atleast_2d(problem.g, problem.h)
        steps = LeafSteps(self.settings, self.data.comm, old.output, g, h, line_search)

        leaf = self.leaf_of_rows(old)
        tree = old.with_values(np.nan_to_num(steps.of_leaves(old, leaf, self.weights_of(problem))))
        if self.fitter.rule:
            tree = self.fitter.apply_rule(tree, leaf, problem, steps, rate, limits)
        else:
            tree = tree._scaled(rate, limits)
        if self.settings.monotone is not None:
            tree = keep_monotone(tree, self.settings.monotone)
        return self.blended(old, tree, leaf)

    def accept(self, new_round: Round) -> float | None:
        self.stage.add(new_round)
        return self._evaluate()


class RefitForest(Refit, PlainTrees):
    """Each node gets the mean target, or the class shares, of all the new rows that reach it."""

    combine = MEAN

    def advance(self, most: int, rate: float) -> list[Round]:
        index = len(self.stage.rounds)
        if not self.n_classes and len(self.data.y) != len(self.template.ensemble.base):
            raise ValueError(
                f"refit needs the {len(self.template.ensemble.base)} target(s) of training"
            )
        problems = self.on_targets(as_sample(self.data, None), index)
        old_trees = self.template.ensemble.rounds[index].trees
        return [Round([self._refit_tree(tree, problems[tree.output]) for tree in old_trees])]

    def _refit_tree(self, old: Tree, problem: Problem) -> Tree:
        leaf = self.leaf_of_rows(old)
        weights = self.weights_of(problem)
        g, h = np.atleast_2d(problem.g, problem.h)
        G, H = np.zeros((2, *old.values.shape))
        if self.n_classes:  # A class's share is the mean of a target that is 1 in its rows.
            np.add.at(G, (leaf, self.data.y[0].astype(int)), -weights)
        else:
            np.add.at(G, leaf, (g * weights).T)
        np.add.at(H, leaf, (h * weights).T)
        for node, parent in reversed(list(enumerate(old.parents.tolist()))[1:]):
            G[parent] += G[node]
            H[parent] += H[node]

        means = np.divide(-G, H + self.settings.reg_lambda, out=np.zeros(G.shape), where=H > 0)
        tree = replace(old, linear=None)._with_node_values(means)._inheriting(H > 0)
        if self.fitter.rule:
            steps = LeafSteps(self.settings, self.data.comm, old.output, g, h, None)
            tree = self.fitter.apply_rule(tree, leaf, problem, steps, 1.0, np.inf)
        if not self.n_classes:
            tree = tree._with_node_values(tree.values + self.centres[old.output :][: len(g), 0])
        return self.blended(old, tree, leaf)


def _rates_of(fitted: Ensemble) -> list[float]:
    """The rate that each kept round's leaves were made with."""
    if fitted.schema.origin == "gbt":
        return [r.rate / (len(r.dropped) + r.rate) if r.dropped else r.rate for r in fitted.kept]
    rates = fitted.extras.get("learning_rates", np.empty(0))
    if rates.shape != (len(fitted.rounds),) or not (np.isfinite(rates) & (rates > 0)).all():
        raise ValueError(
            f"this model from {fitted.schema.origin} does not tell how its leaves were made, or "
            "gbt has no twin of its loss: set its objective and reg_lambda, and pass learning_rate="
        )
    return rates[: fitted.n_kept].tolist()


def refit_config(
    config: Config, fitted: Ensemble, decay_rate: float, learning_rate: float | None
) -> Config:
    """The configuration of a run that gives the fitted model's trees new leaves."""
    check_number("decay_rate", decay_rate, 0, 1)
    if config.booster not in ("gradient", "bagging"):
        raise ValueError("refit has no meaning for AdaBoost, in which a tree's say is not a leaf's")
    if not fitted.trees:
        raise ValueError("refit needs trees, and base_learner='linear' has none")
    if learning_rate is not None:
        config = config.changed(learning_rate=learning_rate)  # which a forest refuses

    first_tree = fitted.trees[0]
    changed = SWITCHED_OFF | {"n_estimators": fitted.n_kept, "crosses": False}
    changed["outputs"] = "shared" if first_tree.vector else "separate"
    if isinstance(config.leaf, HonestLeaves):  # New rows are what it asks for.
        changed["leaf"] = "constant"
    elif config.leaf == "constant" and any(tree.linear for tree in fitted.trees):
        changed["leaf"] = LinearLeaves()
    config = config.changed(**{name: changed[name] for name in changed if name in config.params})

    rates = _rates_of(fitted) if learning_rate is None else [learning_rate] * fitted.n_kept
    weights = round_weights(fitted.kept).tolist()
    return replace(config, template=Template(fitted, rates, weights, float(decay_rate)))
