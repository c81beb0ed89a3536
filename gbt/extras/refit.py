"""Recipes that grow nothing: they take a fitted model's trees, and fit the leaves to other rows.

They run in the one round loop, so a refitted model has a history as any other. It has no
calibration: nothing tells which of the rows its splits have seen, so no fold would be held out.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp

from gbt.boosters.bagging import PlainTrees
from gbt.boosters.config import Config
from gbt.boosters.fitting import LeafSteps
from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.honest_leaves import HonestLeaves
from gbt.boosters.leaves import keep_monotone
from gbt.boosters.linear_leaves import LinearLeaves
from gbt.boosters.loop import RoundLoop
from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import as_sample
from gbt.boosters.small_leaves import NoisePenalties
from gbt.boosters.start import training_rows
from gbt.core.cached import cached_property
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.growth.settings import Problem
from gbt.kernels.score.node_weights import sum_upwards
from gbt.kernels.types import Floats, Int32s, Ints
from gbt.model.ensemble import LEAVES_AT_ONCE, MEAN, Ensemble, Round, round_weights
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree
from gbt.objectives.links import log_odds_factor

# What a refit has no use for. It sees every row, searches nothing and stops at the last tree.
SWITCHED_OFF = {
    "subsample": 1.0,
    "sampler": None,
    "chooser": None,
    "dropout": None,
    "max_samples": None,
    "oob_score": False,
    "early_stopping_rounds": None,
    "validation_fraction": None,
    "callbacks": None,
    "category_search": "sets",
    "step": "newton",
    "crosses": False,
}


class Template(NamedTuple):
    """A fitted model, as a refit needs it."""

    ensemble: Ensemble
    rates: list[float]  # [round] what its leaves' steps are multiplied by
    weights: list[float]  # [round]
    decay_rate: float  # the share of its old value that a leaf keeps


class Refit(Recipe):
    """What the two recipes share."""

    def __init__(self, config: Config, data: Data, template: Template) -> None:
        self.template = template
        self._leaves_ahead: dict[int, Int32s] = {}  # by round
        super().__init__(config, data, template.ensemble.seed)

    @property
    def bundles(self) -> list[list[int]]:
        return self.template.ensemble.bundles

    def leaves_of_round(self, index: int) -> Int32s:
        """[tree, row] the leaves that the rows reach. Many rounds are walked in one pass."""
        if index not in self._leaves_ahead:
            rounds = self.template.ensemble.kept
            n_rounds = max(LEAVES_AT_ONCE // (self.data.n_rows * len(rounds[index].trees)), 1)
            ahead = rounds[index : index + n_rounds]
            leaves = find_leaves(self.data.table, [tree for each in ahead for tree in each.trees])
            self._leaves_ahead = dict(enumerate(np.split(leaves, len(ahead)), index))
        return self._leaves_ahead[index]

    def old_trees(self, index: int) -> list[tuple[Tree, Ints]]:
        """A round's trees, each with the leaf of every row."""
        leaves = self.leaves_of_round(index).astype(np.int64)
        return list(zip(self.template.ensemble.rounds[index].trees, leaves))

    def blended(self, old: Tree, new: Tree, leaf: Ints) -> Tree:
        """The new leaves with their share of the old ones, and with these rows as SHAP's cover."""
        decay = self.template.decay_rate
        tree = new._with_node_values(decay * old.values + (1 - decay) * new.values)
        if decay and (old.linear or new.linear):
            parts = [(old.linear, decay), (new.linear, 1 - decay)]
            terms = [(*linear[:2], share * linear.slopes) for linear, share in parts if linear]
            tree = replace(tree, linear=tree._read_slopes(*map(np.hstack, zip(*terms))))

        weights = self.data.as_given.whole_weights
        if len(weights):
            totals = np.zeros(len(tree.nodes), np.int64)
            np.add.at(totals, leaf, weights)
        else:
            totals = np.bincount(leaf, minlength=len(tree.nodes))
        sum_upwards.unchecked(tree.nodes, totals)
        return replace(tree, _shares=totals / totals[0])


def _mixed_scores(link: str, old: Floats, new: Floats, decay: float) -> Floats:
    """The first score that predicts the weighted mean of what two others predict.

    New rows that lack a class, or any event, have a first score far below any other. It would rule
    a mean of the scores themselves.
    """
    if decay in (0, 1):
        return old if decay else new
    if link in ("logit", "half_logit", "sigmoid"):
        factor = log_odds_factor(link, len(old))
        return logit(decay * expit(factor * old) + (1 - decay) * expit(factor * new)) / factor
    if link == "softmax":
        new = new - logsumexp(new) + logsumexp(old)  # Only a softmax's differences matter.
    if link in ("log", "softmax"):
        return np.logaddexp(old + np.log(decay), new + np.log1p(-decay))
    return decay * old + (1 - decay) * new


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
        new_base = super().first_score
        del self.first_score  # That has cached the parent's value under this name.
        return _mixed_scores(old.link, old.base, new_base, self.template.decay_rate)

    @property
    def _has_even_targets(self) -> bool:
        """Rows with no event tell nothing of y's unit or noise, and λ must hold them back."""
        return bool(np.ptp(self.data.active(self.data.y)) == 0)

    def _hessian_unit(self) -> float:
        return 1.0 if self._has_even_targets else super()._hessian_unit()

    def _noise_penalties(self) -> list[NoisePenalties]:
        return [] if self._has_even_targets else super()._noise_penalties()

    def advance(self, most: int, rate: float) -> list[Round]:
        index = len(self.stage.rounds)
        rate = self.template.rates[index]
        problems = self.problems(rate)
        trees = [
            self._refit_tree(tree, leaf, problems[tree.output], rate)
            for tree, leaf in self.old_trees(index)
        ]
        return [Round(trees, self.template.weights[index])]

    def _refit_tree(self, old: Tree, leaf: Ints, problem: Problem, rate: float) -> Tree:
        self.turn_to(old.output)
        limits = self.limits if old.vector else self.limits[old.output]
        line_search = None
        if not (self.loss.has_hessian or self.shift_free):
            line_search = partial(self.objective._leaf_steps, self.loss, self.score)
        g, h = np.atleast_2d(problem.g, problem.h)
        steps = LeafSteps(self.settings, self.data.comm, old.output, g, h, line_search)

        values = steps.of_leaves(old, leaf, problem.sample.weights)
        tree = old.with_values(np.where(np.isnan(values), 0.0, values))
        if self.fitter.rule:
            tree = self.fitter.apply_rule(tree, leaf, problem, steps, rate, limits)
        else:
            tree = tree._scaled(rate, limits)
        if self.settings.monotone is not None:
            tree = keep_monotone(tree, self.settings.monotone)
        return self.blended(old, tree, leaf)

    def accept(self, new_round: Round) -> float | None:
        self.stage.add(new_round, self.leaves_of_round(len(self.stage.rounds)))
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
        trees = [
            self._refit_tree(tree, leaf, problems[tree.output])
            for tree, leaf in self.old_trees(index)
        ]
        return [Round(trees)]

    def _refit_tree(self, old: Tree, leaf: Ints, problem: Problem) -> Tree:
        weights = problem.sample.weights if len(problem.sample.weights) else np.ones(len(leaf))
        g, h = np.atleast_2d(problem.g, problem.h)
        G, H = np.zeros((2, *old.values.shape))
        if self.n_classes:  # A class's share is the mean of a target that is 1 in its rows.
            np.add.at(G, (leaf, self.data.y[0].astype(int)), -weights)
        else:
            np.add.at(G, leaf, (g * weights).T)
        np.add.at(H, leaf, (h * weights).T)
        for of_score in *G.T, *H.T:
            sum_upwards(old.nodes, of_score)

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


def _refit_config(config: Config, fitted: Ensemble, learning_rate: float | None) -> Config:
    if config.booster not in ("gradient", "bagging"):
        raise ValueError("refit has no meaning for AdaBoost, in which a tree's say is not a leaf's")
    if not fitted.trees:
        raise ValueError("refit needs trees, and base_learner='linear' has none")
    if fitted.calibration is not None and config.calibration:
        raise ValueError(
            "refit cannot be combined with a calibration, since it cannot know which rows the "
            "splits have seen: fit anew, or set calibration=None for leaves that are not corrected"
        )

    changed = SWITCHED_OFF | {"n_estimators": fitted.n_kept}
    if learning_rate is not None:
        if "learning_rate" not in config.params:
            raise ValueError(f"{config.reader.owner} has no learning_rate")
        changed["learning_rate"] = learning_rate
    changed["outputs"] = "shared" if fitted.trees[0].vector else "separate"
    if isinstance(config.leaf, HonestLeaves):  # New rows are what it asks for.
        changed["leaf"] = "constant"
    elif config.leaf == "constant" and any(tree.linear for tree in fitted.trees):
        changed["leaf"] = LinearLeaves()
    return config.changed(**changed)


def refit(
    config: Config, fitted: Ensemble, data: Data, decay_rate: float, learning_rate: float | None
) -> Ensemble:
    """The fitted model's trees, with leaves from this data."""
    check_number("decay_rate", decay_rate, 0, 1)
    config = _refit_config(config, fitted, learning_rate)
    config.check_data(data)
    if fitted.has_offset and data.offset is None:
        raise ValueError("the model was trained with an offset, so refit needs one")
    rates = _rates_of(fitted) if learning_rate is None else [learning_rate] * fitted.n_kept
    template = Template(fitted, rates, round_weights(fitted.kept).tolist(), float(decay_rate))

    # Training notes the columns that have gaps in its schema, so it gets a copy of the model's.
    data = replace(data, schema=replace(data.schema, gaps=fitted.schema.gaps))
    rows, _ = training_rows(config, data, fitted.seed)
    kind = RefitBoosting if config.booster == "gradient" else RefitForest
    with config.threads(rows).at_work():
        refitted = RoundLoop(kind(config, rows, template), {}).complete()
    for done, rate in zip(refitted.rounds, rates):
        done.setup = None  # No setup can grow these trees from this data.
        done.rate = rate
    if fitted.schema.origin != "gbt":
        refitted.extras["learning_rates"] = np.array(rates)
    return refitted
