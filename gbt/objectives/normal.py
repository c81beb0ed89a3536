"""A mean and a scale for each row, by natural gradient (NGBoost: Duan and others, 2020)."""

import math

import numpy as np
from scipy.stats import norm
from scipy.stats.distributions import rv_frozen

from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.kernels.types import Floats, UInt32s
from gbt.objectives import outliers
from gbt.objectives.base import CrossFitted, Objective
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.links import safe_exp

NEWTON_STEPS = 12
GROSS = 15.0  # An error of so many times the upper quartile is no part of the noise.
Z_90 = 1.6448536269514722  # 90% of a normal distribution lies within so many σ of its mean.


class Normal(Objective):
    """The scores are μ and ln σ, and the loss is the negative log-likelihood.

    With z = (y - μ) / σ its gradient is (-z / σ, 1 - z²), and the Fisher information is
    diag(1 / σ², 2). Trees fit their quotient, which does not depend on the unit of y. A few
    targets that lie very far from all the others are taken for mistyped, and are drawn in.
    """

    n_scores = 2
    link = "first"
    by_row = True
    max_step = math.inf, 1.0  # one outlier's z² must not inflate a leaf's σ without limit
    metric_name = "nll"

    def check_targets(self, y: Floats) -> None:
        if y.ndim > 1:
            raise ValueError("objective='normal' cannot be combined with several targets")

    def _z(self, y: Floats, score: Floats) -> Floats:
        return np.clip((y - score[:, 0]) * safe_exp(-score[:, 1]), -1e100, 1e100)

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, float]:
        by_mean = score[:, 0] - y
        by_log_scale = (1 - self._z(y, score) ** 2) / 2
        return np.array([by_mean, by_log_scale]).T, 1.0

    def loss(self, y: Floats, score: Floats) -> Floats:
        return score[:, 1] + (self._z(y, score) ** 2 + math.log(2 * math.pi)) / 2

    def distribution(self, score: Floats) -> rv_frozen:
        return norm(score[:, 0], safe_exp(score[:, 1]))

    def _evaluation(self, data: Data) -> Evaluation:
        return _Winsorised(self, data)

    _lambda_factors = 1.0, 100.0  # A few rows tell a mean roughly, but next to nothing of a scale.
    _needs_calibration = True

    def _calibration(self, data: Data, scores: CrossFitted) -> Floats:
        """Replace ln σ by a + b ln σ, with an a and a b that suit the held-out rows."""
        score = scores.held_out
        given = np.zeros(data.n_rows) if data.offset is None else data.offset[1]
        errors = np.abs(data.y[0] - score[0]) * safe_exp(-given)
        errors = _tamed(data, errors, safe_exp(score[1] - given))
        size = data.mean(errors)
        centre = data.mean(score[1] - given)
        if size == 0:
            return np.array([[0.0, 0.0], [1.0, 1.0]])
        errors = errors / size
        log_scales = (score[1] - given - centre).clip(-100, 100)
        b = _best_slope(data, errors, log_scales)

        # The likeliest scale makes the mean z² 1. Where the errors have heavy tails, its
        # intervals cover too much, so go half way to the scale whose 90% interval is right.
        z_squared = (errors * np.exp(-b * log_scales)) ** 2
        likeliest = data.mean(z_squared)
        edge = outliers.quantile(data, z_squared, 0.9)
        covering = max(edge / Z_90**2, likeliest / 4)
        log_level = math.log(size) + math.log(likeliest * covering) / 4

        # A fold's model has fewer rows, fits them more closely, and so learns a smaller ln σ.
        # The centre is moved to where the whole model has it.
        drift = data.mean(scores.training[1]) - scores.mean_in_folds(1)
        a = log_level - b * (centre + drift)
        return np.array([[0.0, a], [1.0, b]])


class _Winsorised(Evaluation):
    """Takes g as if each wild y lay at the bound of the ordinary ones. The loss has the true y.

    Otherwise one such y would set the first σ, and drag its neighbours' means along.
    """

    drawn_in: Floats | None = None

    def at(self, score: Floats, gradients: bool = True, loss: bool = True) -> float | None:
        if gradients and self.drawn_in is None:  # Machines must ask together, and not in threads.
            self.drawn_in = outliers.drawn_in(self.data)
        return super().at(score, gradients, loss)

    def _fill_gradients(self, y: Floats, score: Floats, rows: slice | UInt32s) -> None:
        assert self.drawn_in is not None
        super()._fill_gradients(by_row(self.drawn_in[:, rows]), score, rows)


def _tamed(data: Data, errors: Floats, scales: Floats) -> Floats:
    """Give gross errors an ordinary size. They are large among all rows, and for their own σ too.

    A wild y spoils its neighbours' means as well, so up to a quarter of the rows may have one.
    """
    level = 1 - max(outliers.varying_share(data) / 4, 0.5 / data.n_active)
    for_its_scale = scales * outliers.quantile(data, errors / scales, level)
    quartile = outliers.quantile(data, errors, level)
    is_gross = errors > GROSS * np.maximum(for_its_scale, quartile)
    return np.where(is_gross, quartile, errors) if quartile else errors


def _best_slope(data: Data, errors: Floats, log_scales: Floats) -> float:
    """The b that best foretells the sizes of the errors |r|, from a centred ln σ.

    The normal likelihood has r², and so would leave b to the few largest errors. Laplace's has |r|:
    with the best a for each b, its loss is ln mean(|r| e^(-b ln σ)), which is convex in b.
    Newton's method searches it from 0, a constant scale, up to 1, the model's own.
    """
    b = 0.0
    low, high = 0.0, 1.0  # The best b lies between these.
    for _ in range(NEWTON_STEPS):
        z = errors * np.exp(-b * log_scales)
        total, first, second = (data.mean(z * log_scales**power) for power in range(3))
        slope = -first / total
        curvature = second / total - (first / total) ** 2
        low, high = (b, high) if slope < 0 else (low, b)
        step = min(max(b - slope / curvature, low), high) - b if curvature > 0 else 0.0
        b += step
        if abs(step) < 1e-3:
            break
    return b
