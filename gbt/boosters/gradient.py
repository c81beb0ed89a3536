"""Gradient boosting: each round takes one step down the loss, in function space."""

from functools import cached_property
from typing import Any

import numpy as np

from gbt.boosters import leaves, review
from gbt.boosters.dropout import DART
from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import Draw, as_sample, read_sampler
from gbt.core.sums import Quantiser, group_sums
from gbt.data.dataset import Data
from gbt.data.table import ColumnReader
from gbt.growth.settings import Problem
from gbt.kernels.random import draw_columns
from gbt.kernels.score.linear import sweep
from gbt.model.ensemble import SUM, Ensemble, Round, check_linear_input
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.losses import read_objective
from gbt.objectives.minimise import Groups, ignores_shift, quantile_of


class GradientBoosting(Recipe):
    """One tree for each output in each round."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        config, data = self.config, self.data
        self.objective = read_objective(config.objective, data, config.reader.owner)
        self.loss = self.evaluation(data)
        self.n_outputs = count = self.loss.n_outputs
        if self.loss.has_loss:
            self.loss_name = self.loss.metric
        self.sampler = read_sampler(config.sampler, config.subsample)
        self.dropout = DART() if config.dropout == "dart" else config.dropout
        scales = {"diagonal": 1.0, "friedman": count / max(count - 1, 1), "doubled": 2.0}
        self.hessian_scale = scales[config.softmax_hessian] if count > 1 else 1.0

    @property
    def first_order(self) -> bool:
        """Whether trees split on g alone, and have their leaves refitted."""
        return self.config.step == "gradient" or not self.loss.has_hessian

    @cached_property
    def shift_free(self) -> bool:
        return ignores_shift(self.evaluation(self.data))

    def review(self) -> None:
        rounds = self.stage.rounds
        if not self.loss.has_hessian and sum(own.rate for own in rounds) > 4.9 and rounds[0].trees:
            q = quantile_of(self.objective) if self.data.classes is None else None
            if q is not None and q != 0.5:
                review.review_quantile(self.grower, self.data.y[0] - self.stage.total[0], q)

    def evaluation(self, data: Data) -> Evaluation:
        return self.objective._evaluation(data)

    def begin(self) -> Ensemble:
        given, data = self.config.base_score, self.data
        if given is not None and np.shape(given) not in ((), (self.n_outputs,)):
            raise ValueError(
                f"base_score must be one raw score, or {self.n_outputs}; got {given!r}"
            )
        base = self.objective._first_score(self.loss) if given is None else given
        base, mean_h = np.full(self.n_outputs, base, float), 1.0
        if not (data.n_classes or data.has_queries or self.loss.unit_free):
            self.loss.at(np.repeat(base[:, None], data.n_rows, axis=1), loss=False)
            mean_h = 1.0 if self.first_order else data.mean(self.loss.h[0])
        review.review_units(data, mean_h, self.settings)
        return Ensemble(data.schema, base, SUM, self.objective._link(data), data.classes, self.seed)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self.loss.at(self.stage.total, loss=False)

    def problems(self, rate: float) -> list[Problem]:
        index, self.score = len(self.stage.rounds), self.stage.total
        self.dropped: list[int] = []
        if self.dropout is not None:
            self.dropped = self.dropout._dropped(self.key("dropout"), index)
        if self.dropped:
            self.left_out = self.stage.part(self.dropped)
            self.score = self.score - self.left_out
            self.loss.at(self.score, loss=False)
        g, self.h = self.loss.g, self.loss.h
        if self.hessian_scale != 1:
            self.h = self.h * self.hessian_scale
        weights = None
        if self.sampler is not None:
            draw = Draw(self.data, g, self.h, self.key("rows"), index * rate)
            weights = self.sampler._weights(draw)
        sample, limit = as_sample(self.data, weights), self.objective._max_step / rate
        h = self.h
        if self.first_order:
            g, h, limit = g.copy(), np.ones_like(h), np.inf
        return [Problem(g[k], h[k], sample, self.key(f"tree {k}"), limit) for k in range(len(g))]

    def advance(self, most: int, rate: float) -> list[Round]:
        problems, own, step = self.problems(rate), Round([]), rate
        total = self.stage.total
        if self.dropped:
            count = len(self.dropped)
            own.dropped, own.shrink = self.dropped, count / (count + rate)
            step = rate / (count + rate)
            self.stage.shrink(own.dropped, own.shrink, self.left_out)
        elif self.n_outputs > 1 and not self.loss.has_hessian:
            self.score = total.copy()  # every class is refitted from the same scores
        for output, problem in enumerate(problems):
            tree = self.grower.grow(problem, step, output)
            if self.first_order:
                tree = self._refit_leaves(tree, problem, step)
            if not self.grower.splitter.add_scores(tree, problem.sample, total[output]):
                Predictor([tree], [1.0], self.data.n_features).add(self.data.table, total)
            own.trees.append(tree)
            own.scored += self.grower.scored
        return [own]

    def _refit_leaves(self, tree: Tree, problem: Problem, step: float) -> Tree:
        if not self.loss.has_hessian and self.shift_free:
            return tree  # leaves cannot be searched one by one, so the gradient step stands
        nodes, rows, places = self.grower.splitter.rows_by_leaf(tree)
        weights, monotone = problem.sample.weights, self.settings.monotone
        groups = Groups(
            tree.output, rows, weights[rows] if len(weights) else weights, places, len(nodes)
        )
        values, limit = step * self._refit(problem, groups), self.objective._max_step
        tree = leaves.set_leaves(tree, nodes, values.clip(-limit, limit))
        return tree if monotone is None else leaves.keep_monotone(tree, monotone)

    def _refit(self, problem: Problem, groups: Groups) -> np.ndarray:
        """One Newton step with the true h, or the objective's own if it has none."""
        if not self.loss.has_hessian:
            return self.objective._leaf_steps(self.loss, self.score, groups)
        output, rows, weights, places, count = groups
        g, h, quantiser = problem.g[rows], self.h[output, rows], Quantiser(self.data.comm)
        g, h = group_sums(g, h, weights, places, count, quantiser)
        alpha = self.settings.reg_alpha
        return -(g - g.clip(-alpha, alpha)) / (h + self.settings.reg_lambda)

    def accept(self, own: Round) -> float | None:
        self.stage.note(own)
        return self.loss.at(self.stage.total)  # the same pass finds the next round's g and h


class LinearBoosting(GradientBoosting):
    """Each round is one sweep of coordinate descent on the same second-order objective."""

    @cached_property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        check_linear_input(self.data.table, self.data.schema)
        return ColumnReader(self.data.table).entries(np.arange(self.data.n_features))

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self.linear = np.zeros((self.n_outputs, self.data.n_features + 1))
        for own in rounds:
            self.linear += np.asarray(own.linear)

    def advance(self, most: int, rate: float) -> list[Round]:
        steps, settings = np.zeros_like(self.linear), self.settings
        for output, (g, h, sample, key, limit) in enumerate(self.problems(rate)):
            weights = sample.weights if len(sample.weights) else 1.0
            drawn = np.ones((1, self.data.n_features), bool)
            draw_columns(key, np.zeros(1, np.int64), settings.colsample_bytree, drawn)
            h = np.maximum(h, np.abs(g) / limit)  # so that no row asks for more than the limit
            sweep(
                *self.entries, drawn[0], g * weights, h * weights, self.linear[output, :-1],
                settings.reg_lambda, settings.reg_alpha, steps[output],
            )  # fmt: skip
        return [Round([], linear=rate * steps)]

    def accept(self, own: Round) -> float | None:
        self.stage.add(own)
        self.linear += np.asarray(own.linear)
        return self.loss.at(self.stage.total)
