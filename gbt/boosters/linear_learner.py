"""Gradient boosting with a linear model in place of each tree, as in XGBoost's `gblinear`."""

import numpy as np

from gbt.boosters.gradient import GradientBoosting
from gbt.core.cached import cached_property
from gbt.data.table import ColumnReader
from gbt.kernels.random import draw_columns
from gbt.kernels.score.linear import sweep
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble, Round, check_linear_input


class LinearBoosting(GradientBoosting):
    """Each round is one sweep of coordinate descent on the same second-order objective."""

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Floats]:
        """The table by columns: where each one starts, and its entries' rows and values."""
        check_linear_input(self.data.table, self.data.schema)
        return ColumnReader(self.data.table).entries(np.arange(self.data.n_features))

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        # [output, feature] the coefficients so far, with the intercept as one more feature.
        self.linear = np.zeros((self.n_outputs, self.data.n_features + 1))
        for earlier in rounds:
            self.linear += np.asarray(earlier.linear)

    def advance(self, most: int, rate: float) -> list[Round]:
        settings = self.settings
        steps = np.zeros_like(self.linear)
        for output, problem in enumerate(self.problems(rate)):
            weights = problem.sample.weights if len(problem.sample.weights) else 1.0
            is_drawn = np.ones((1, self.data.n_features), bool)
            draw_columns(problem.key, np.zeros(1, np.int64), settings.colsample_bytree, is_drawn)
            # A row asks for a step of -g / h. Raising h keeps that within the objective's limit.
            h = np.maximum(problem.h, np.abs(problem.g) / problem.max_weight)
            sweep(
                *self.entries,
                is_drawn[0],
                problem.g * weights,
                h * weights,
                self.linear[output, :-1],
                settings.reg_lambda,
                settings.reg_alpha,
                steps[output],
            )
        return [Round([], linear=rate * steps)]

    def accept(self, new_round: Round) -> float | None:
        self.stage.add(new_round)
        self.linear += np.asarray(new_round.linear)
        return self._evaluate()

    @cached_property
    def column_means(self) -> Floats:
        data = self.data
        shares = data.weights / data.weights.sum() if len(data.weights) else 1 / data.n_rows
        starts, rows, values = self.entries
        columns = np.repeat(np.arange(data.n_features), np.diff(starts))
        weighted = values * np.broadcast_to(shares, data.n_rows)[rows]
        return np.bincount(columns, weighted, data.n_features).astype(float)

    def extras(self) -> dict[str, float | Floats]:
        """SHAP measures each column from its mean."""
        return {"column_means": self.column_means}
