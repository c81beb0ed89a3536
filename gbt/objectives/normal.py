"""A mean and a scale for each row, by natural gradient (NGBoost: Duan and others, 2020)."""

import math
from typing import Any

import numpy as np

from gbt.objectives.base import Objective
from gbt.objectives.links import safe_exp


class Normal(Objective):
    """The scores are μ and ln σ, and the loss is the negative log-likelihood.

    With z = (y - μ) / σ its gradient is (-z / σ, 1 - z²), and the Fisher information is
    diag(1 / σ², 2). Trees fit their quotient, which does not depend on the unit of y.
    """

    n_scores = 2
    link = "first"
    by_row = True
    max_step = math.inf, 1.0  # one outlier's z² must not inflate a leaf's σ without limit
    metric_name = "nll"

    def check_targets(self, y: np.ndarray) -> None:
        if y.ndim > 1:
            raise ValueError("objective='normal' cannot be combined with several targets")

    def _z(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.clip((y - score[:, 0]) * safe_exp(-score[:, 1]), -1e100, 1e100)

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return np.array([score[:, 0] - y, (1 - self._z(y, score) ** 2) / 2]).T, 1.0

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return score[:, 1] + (self._z(y, score) ** 2 + math.log(2 * math.pi)) / 2

    def distribution(self, score: np.ndarray) -> Any:
        from scipy.stats import norm

        return norm(score[:, 0], safe_exp(score[:, 1]))
