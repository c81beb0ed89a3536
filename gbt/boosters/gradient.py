"""Gradient boosting: each round takes one step down the loss, in function space."""

from functools import cached_property
from typing import Any

import numpy as np

from gbt.boosters import leaves, review
from gbt.boosters.recipe import Recipe
from gbt.data.dataset import Dataset
from gbt.data.table import ColumnReader
from gbt.dropout import DART
from gbt.ensemble import SUM, Ensemble, Round, check_linear_input
from gbt.kernels.linear import sweep
from gbt.kernels.random import draw_columns
from gbt.objectives.evaluation import CompiledEvaluation, Evaluation, evaluation
from gbt.objectives.minimise import best_steps, first_score, ignores_shift, quantile_of
from gbt.predictor import Predictor
from gbt.sampling import Draw, as_sample, read_sampler
from gbt.settings import Problem
from gbt.sums import Quantiser, group_sums
from gbt.tree import Tree


class GradientBoosting(Recipe):
    """One tree for each output in each round."""

    def __init__(self, model: Any, data: Dataset, seed: int) -> None:
        super().__init__(model, data, seed)
        self.objective, self.link = model._objective(data)
        self.objective = self.objective._suited_to(data)
        self.n_outputs = self.n_classes if self.link == "softmax" else 1
        self.loss = self.evaluation(data)
        if self.loss.has_loss:
            self.loss_name = self.loss.metric
        self.sampler = read_sampler(model.sampler, model.subsample)
        self.dropout = DART() if model.dropout == "dart" else model.dropout
        count = self.n_outputs
        scales = {"diagonal": 1.0, "friedman": count / max(count - 1, 1), "doubled": 2.0}
        self.hessian_scale = scales[model.softmax_hessian] if count > 1 else 1.0

    @property
    def first_order(self) -> bool:
        """Whether trees split on g alone, and have their leaves refitted."""
        return self.model.step == "gradient" or not self.loss.has_hessian

    @cached_property
    def shift_free(self) -> bool:
        return ignores_shift(self.evaluation(self.data))

    def review(self) -> None:
        rounds = self.stage.rounds
        if not self.loss.has_hessian and sum(own.rate for own in rounds) > 4.9 and rounds[0].trees:
            q = quantile_of(self.objective) if self.data.classes is None else None
            if q is not None and q != 0.5:
                review.review_quantile(self.grower, self.data.y[0] - self.stage.total[0], q)

    def evaluation(self, data: Dataset) -> Evaluation:
        return evaluation(self.objective, data, self.n_outputs)

    def begin(self) -> Ensemble:
        given = self.model.base_score
        if given is not None and np.shape(given) not in ((), (self.n_outputs,)):
            raise ValueError(
                f"base_score must be one raw score, or {self.n_outputs}; got {given!r}"
            )
        base = first_score(self.loss) if given is None else np.full(self.n_outputs, given, float)
        mean_h = 1.0  # the h of classes and ranks has no unit
        if (
            self.data.classes is None
            and self.data.qid is None
            and not isinstance(self.loss, CompiledEvaluation)
        ):
            self.loss.at(np.repeat(base[:, None], self.data.n_rows, axis=1), loss=False)
            mean_h = 1.0 if self.first_order else self.data.mean(self.loss.h[0])
        review.review_units(self.data, mean_h, self.settings)
        return Ensemble(self.data.schema, base, SUM, self.link, self.data.classes, self.seed)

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
            weights = self.sampler._weights(
                Draw(self.data, g, self.h, self.key("rows"), index * rate)
            )
        sample, limit = as_sample(self.data, weights), self.objective._max_step / rate
        if self.first_order:
            ones = np.ones(self.data.n_rows)
            return [
                Problem(own.copy(), ones, sample, self.key(f"tree {k}")) for k, own in enumerate(g)
            ]
        return [
            Problem(g[k], self.h[k], sample, self.key(f"tree {k}"), limit) for k in range(len(g))
        ]

    def advance(self, most: int, rate: float) -> list[Round]:
        problems, own, step = self.problems(rate), Round([]), rate
        total = self.stage.total
        if self.dropped:
            count = len(self.dropped)
            own.dropped, own.shrink, step = (
                self.dropped,
                count / (count + rate),
                rate / (count + rate),
            )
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
        values, limit = (
            self._refit(tree.output, problem, rows, places, len(nodes)),
            self.objective._max_step,
        )
        tree, monotone = (
            leaves.set_leaves(tree, nodes, (step * values).clip(-limit, limit)),
            self.settings.monotone,
        )
        return tree if monotone is None else leaves.keep_monotone(tree, monotone)

    def _refit(
        self, output: int, problem: Problem, rows: np.ndarray, places: np.ndarray, count: int
    ) -> np.ndarray:
        """One Newton step with the true h, or a search along the loss if it has none."""
        weights = problem.sample.weights
        if not self.loss.has_hessian:
            return best_steps(self.loss, self.score, output, rows, weights, places, count, True)
        g, h = group_sums(
            problem.g[rows], self.h[output, rows], weights[rows] if len(weights) else weights,
            places, count, Quantiser(self.data.comm),
        )  # fmt: skip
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
