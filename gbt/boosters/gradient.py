"""Gradient boosting: each round takes one step down the loss, in function space."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gbt.boosters import review, units
from gbt.boosters.dropout import DART
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.data.table import ColumnReader
from gbt.growth.grower import Grower
from gbt.growth.methods import Hist
from gbt.growth.settings import Problem, Scoring
from gbt.growth.sources import source_for
from gbt.kernels.random import draw_columns
from gbt.kernels.score.linear import sweep
from gbt.model.ensemble import SUM, Ensemble, Round, check_linear_input
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.losses import read_objective
from gbt.objectives.minimise import ignores_shift, quantile_of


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
        self.limits = self.objective._limits(count)
        self.dropout = DART() if config.dropout == "dart" else config.dropout
        scales = {"diagonal": 1.0, "friedman": count / max(count - 1, 1), "doubled": 2.0}
        self.hessian_scale = (
            scales[config.softmax_hessian] if min(count, self.n_classes) > 1 else 1.0
        )
        self.h_unit = self._hessian_unit()
        self.settings = units.in_unit(self.settings, config, units.weight_unit(data) * self.h_unit)

    @property
    def first_order(self) -> bool:
        """Whether trees split on g alone, and have their leaves refitted."""
        return self.config.step == "gradient" or not self.loss.has_hessian

    @cached_property
    def shift_free(self) -> bool:
        return ignores_shift(self.evaluation(self.data))

    def review(self) -> None:
        rounds = self.stage.rounds
        if self.loss.has_hessian or self.n_classes or self.n_outputs > 1:
            return
        if sum(done.rate for done in rounds) < 4.9 or not rounds[0].trees:
            return
        q = quantile_of(self.objective)
        if q is None or q == 0.5:
            return
        # The probe is a plain tree, and calls none of the user's code.
        plain = replace(self.settings, scoring=Scoring(), custom=None, tries_orders=False)
        source = self.source
        if getattr(source.method, "every_tree", False):
            source = source_for(self.table.data, Hist(), True, 0.0)
        residuals = self.data.y[0] - self.stage.total[0]
        review.review_quantile(Grower(source, plain, self.make_splitter), residuals, q)

    def evaluation(self, data: Data) -> Evaluation:
        return self.objective._evaluation(data)

    @cached_property
    def first_score(self) -> np.ndarray:
        given = self.config.base_score
        if given is not None and np.shape(given) not in ((), (self.n_outputs,)):
            raise ValueError(
                f"base_score must be one raw score, or {self.n_outputs}; got {given!r}"
            )
        self.loss.move_to(0, self.seed)
        base = self.objective._first_score(self.loss) if given is None else given
        return np.full(self.n_outputs, base, float)

    def _hessian_unit(self) -> float:
        """The size of h at the first score, where that is small: see `units`."""
        if self.loss.unit_free:
            return 1.0
        self.loss.at(self.loss.constant(self.first_score), loss=False)
        is_log = self.objective.link == "log" or self.n_classes > 0
        return units.hessian_unit(self.data, self.loss.g, self.loss.h, is_log)

    def begin(self) -> Ensemble:
        data, link = self.data, self.objective._link(self.data)
        units.review_amounts(data, self.config, self.h_unit)
        return Ensemble(data.schema, self.first_score, SUM, link, data.classes, self.seed)

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self._evaluate(loss=False)

    def _evaluate(self, loss: bool = True) -> float | None:
        """One pass finds the loss after these rounds, and the next round's g and h."""
        self.loss.move_to(len(self.stage.rounds), self.seed)
        return self.loss.at(self.stage.total, loss=loss)

    def gradients(self) -> tuple[np.ndarray, np.ndarray]:
        return self.loss.g, self.loss.h * self.hessian_scale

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
        now = self.now(index, g, self.h, self.score)
        sample = self.draw_rows(now, rate)
        if self.first_order:
            return self.make_problems(
                sample, now | {"g": g.copy(), "h": np.ones_like(g)}, "tree {}"
            )
        return self.make_problems(
            sample, now, "tree {}", [own / rate for own in self.limits.tolist()]
        )

    def advance(self, most: int, rate: float) -> list[Round]:
        problems, own, step = self.problems(rate), Round([]), rate
        total = self.stage.total
        if self.dropped:
            count = len(self.dropped)
            own.dropped, own.shrink = self.dropped, count / (count + rate)
            step = rate / (count + rate)
            self.stage.shrink(own.dropped, own.shrink, self.left_out)
        elif len(problems) > 1 and (not self.loss.has_hessian or self.config.plugs_into_trees):
            self.score = total.copy()  # every score's tree starts from the same scores
            problems = [p._replace(now={**p.now, "score": self.score}) for p in problems]
        for output, problem in enumerate(problems):
            which = slice(None) if problem.g.ndim == 2 else output
            true_h = self.h[which] if self.first_order and self.loss.has_hessian else None
            # If the loss ignores a shift, leaves cannot be searched one by one.
            searches = not self.loss.has_hessian and not self.shift_free
            search = (
                partial(self.objective._leaf_steps, self.loss, self.score) if searches else None
            )
            tree = self.fitter.fit(
                self.grower, problem, step, output, self.limits[which], true_h, search
            )
            self.fitter.add_tree(self.grower, tree, problem.sample, total)
            own.trees.append(tree)
            own.scored += self.grower.scored
        return [own]

    def accept(self, own: Round) -> float | None:
        self.stage.note(own)
        return self._evaluate()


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
        for output, (g, h, sample, key, limit, _) in enumerate(self.problems(rate)):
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
        return self._evaluate()

    @cached_property
    def column_means(self) -> np.ndarray:
        data = self.data
        weights = data.weights / data.weights.sum() if len(data.weights) else 1 / data.n_rows
        starts, rows, values = self.entries
        columns = np.repeat(np.arange(data.n_features), np.diff(starts))
        shares = np.broadcast_to(weights, data.n_rows)[rows]
        return np.bincount(columns, values * shares, data.n_features).astype(float)

    def extras(self) -> dict[str, Any]:
        """SHAP measures each column from its mean."""
        return {"column_means": self.column_means}
