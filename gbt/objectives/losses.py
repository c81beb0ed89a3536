"""The built-in losses, each written as a user would write it, and the names that choose them.

These methods define the losses, so an edit here takes effect. Three of the losses also have a
compiled copy for speed, but `gbt.objectives.compiled` uses it only while it agrees with them.
"""

import math

import numpy as np
from scipy.special import expit, log_softmax, softmax, xlogy

from gbt.core.part import check_choice, check_number
from gbt.data.checked import Data
from gbt.kernels.score.losses import MIN_HESSIAN
from gbt.kernels.types import Floats
from gbt.objectives import links, minimise
from gbt.objectives.base import Objective
from gbt.objectives.compiled import CompiledEvaluation, can_use_kernel
from gbt.objectives.cox import Cox
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.links import safe_exp
from gbt.objectives.missing_targets import ByTarget, require_every_target
from gbt.objectives.normal import Normal
from gbt.objectives.quantile import Quantile
from gbt.objectives.ranking import LambdaMART


class _BuiltIn(Objective):
    link: str | None = "identity"
    by_row = True

    @property
    def _is_built_in(self) -> bool:
        """False in a user's subclass, which may have changed anything and so gets no shortcut."""
        return type(self).__module__ == __name__


class _WithKernel(_BuiltIn):
    """A loss that has a compiled copy, and a formula for its best constant."""

    _kernel: str

    def _evaluation(self, data: Data) -> Evaluation:
        if self._is_built_in and can_use_kernel(self, self._kernel):
            return CompiledEvaluation(self, data, self._kernel)
        return super()._evaluation(data)

    def _first_score(self, evaluation: Evaluation) -> Floats:
        if isinstance(evaluation, CompiledEvaluation):  # Then the loss is the one of the formula.
            return self._best_constant(evaluation)
        return super()._first_score(evaluation)

    def _best_constant(self, evaluation: Evaluation) -> Floats:
        if evaluation.data.offset is None:
            return minimise.log_odds(evaluation)
        return super()._first_score(evaluation)


class Squared(_WithKernel):
    """½ (y - score)². Its best constant is the mean, and `history_` shows the RMSE."""

    metric_name = "rmse"
    _kernel = "squared"

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, float]:
        return score - y, 1.0

    def loss(self, y: Floats, score: Floats) -> Floats:
        return 0.5 * (score - y) ** 2

    def _report(self, mean_loss: float) -> float:
        return math.sqrt(2 * mean_loss)

    def _best_constant(self, evaluation: Evaluation) -> Floats:
        data = evaluation.data
        means = []
        for y in data.y if data.offset is None else data.y - data.offset:
            rough = data.mean(y)
            means.append(rough + data.mean(y - rough))  # This removes a large mean's rounding.
        return np.array(means)


class Absolute(_BuiltIn):
    """|y - score|. Its best constant is the median."""

    metric_name = "mae"

    def gradients(self, y: Floats, score: Floats) -> Floats:
        return 2.0 * (score > y) - 1.0

    def loss(self, y: Floats, score: Floats) -> Floats:
        return np.abs(score - y)

    def _quantile(self, output: int) -> float | None:
        """A subclass may have changed the gradients, so they have to be asked."""
        return 0.5 if type(self) is Absolute else super()._quantile(output)


class Huber(_BuiltIn):
    """Squared loss for small residuals, and absolute loss for large ones.

    Parameters
    ----------
    delta : float, default 1.0
        The residual, in the units of y, at which one turns into the other.
    """

    metric_name = "huber"

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = delta

    def check(self) -> None:
        check_number("delta", self.delta, 0, above=True)

    def gradients(self, y: Floats, score: Floats) -> Floats:
        return np.clip(score - y, -self.delta, self.delta)

    def loss(self, y: Floats, score: Floats) -> Floats:
        # With r = score - y, this is ½r² where g = r, and δ(|r| - ½δ) where g = ±δ.
        g = self.gradients(y, score)
        return g * (score - y - 0.5 * g)


class _LogLink(_BuiltIn):
    """The score is the log of the mean. The loss is half the deviance, which `history_` shows."""

    link = "log"
    metric_name = "deviance"

    def check_targets(self, y: Floats) -> None:
        if (y < 0).any():
            raise ValueError(f"{type(self).__name__} loss needs y >= 0, but y holds {y.min()}")

    def _report(self, mean_loss: float) -> float:
        return 2 * mean_loss


class Poisson(_LogLink):
    """For counts: half the Poisson deviance, with a log link."""

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        mean = safe_exp(score)
        return mean - y, mean

    def loss(self, y: Floats, score: Floats) -> Floats:
        return safe_exp(score) - y * (score + 1) + xlogy(y, y)


class Gamma(_LogLink):
    """For positive amounts: half the gamma deviance, with a log link."""

    def check_targets(self, y: Floats) -> None:
        if (y <= 0).any():
            raise ValueError(f"Gamma loss needs y > 0, but y holds {y.min()}")

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        y_over_mean = y * safe_exp(-score)
        return 1 - y_over_mean, y_over_mean

    def loss(self, y: Floats, score: Floats) -> Floats:
        return y * safe_exp(-score) + score - np.log(y) - 1

    def _suited_to(self, data: Data) -> Objective:
        y = data.y[0]
        self.check_targets(y)
        if self._is_built_in and math.log(data.mean(y)) - data.mean(np.log(y)) > 2.5:
            return _GammaOverManyScales()
        return self


class _GammaOverManyScales(Gamma):
    """For a y whose mean is over exp(2.5) = 12 times its geometric mean.

    Most rows then start far below the first score, where h = y / mean is about 0 and Newton's
    step overshoots. Averaging h with its expected value, 1, bounds the step.
    """

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        g, h = super().gradients(y, score)
        return g, (h + 1) / 2


class Tweedie(_LogLink):
    """For amounts that are often zero: half the Tweedie deviance, with a log link.

    Parameters
    ----------
    power : float, default 1.5
        Between 1 (Poisson) and 2 (gamma).
    """

    def __init__(self, power: float = 1.5) -> None:
        self.power = power

    def check(self) -> None:
        check_number("power", self.power, 1, 2, above=True, below=True)

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        # With the mean μ and the power p, g = μ^(2 - p) - y μ^(1 - p).
        p = self.power
        mean_term = safe_exp((2 - p) * score)
        y_term = y * safe_exp((1 - p) * score)
        return mean_term - y_term, (2 - p) * mean_term - (1 - p) * y_term

    def loss(self, y: Floats, score: Floats) -> Floats:
        p = self.power
        constant = y ** (2 - p) / ((1 - p) * (2 - p))
        y_term = y * safe_exp((1 - p) * score) / (1 - p)
        mean_term = safe_exp((2 - p) * score) / (2 - p)
        return constant - y_term + mean_term


class Logistic(_WithKernel):
    """Log loss for two classes. The score is the log-odds of the second."""

    link = "logit"
    metric_name = "log_loss"
    _kernel = "logistic"

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        p = expit(score)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: Floats, score: Floats) -> Floats:
        return np.logaddexp(0, score) - y * score


class Exponential(_BuiltIn):
    """AdaBoost's loss exp(∓score) for two classes. The score is half the log-odds."""

    link = "half_logit"
    metric_name = "exponential"

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        loss_if_0 = (1 - y) * safe_exp(score)
        loss_if_1 = y * safe_exp(-score)
        return loss_if_0 - loss_if_1, loss_if_0 + loss_if_1

    def loss(self, y: Floats, score: Floats) -> Floats:
        _, h = self.gradients(y, score)  # This loss is its own second derivative.
        return h


class Softmax(_WithKernel):
    """Log loss for several classes, or the KL divergence from rows of class probabilities."""

    link = "softmax"
    metric_name = "log_loss"
    _kernel = "softmax"

    def gradients(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        p = softmax(score, axis=1)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: Floats, score: Floats) -> Floats:
        return (xlogy(y, y) - y * log_softmax(score, axis=1)).sum(axis=1)

    def _suited_to(self, data: Data) -> Objective:
        return Logistic() if self._is_built_in and data.n_classes == 1 else self


_OF_ONE_NUMBER: dict[str, type[Objective]] = {
    "squared": Squared,
    "absolute": Absolute,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
}
FOR_NUMBERS: dict[str, type[Objective]] = {**_OF_ONE_NUMBER, "normal": Normal, "cox": Cox}
FOR_RANKS: dict[str, type[Objective]] = {"lambdamart": LambdaMART, **_OF_ONE_NUMBER}
FOR_CLASSES: dict[str, type[Objective]] = {
    "logistic": Logistic,
    "exponential": Exponential,
    "softmax": Softmax,
}
ALIASES = {"squared_error": "squared", "absolute_error": "absolute", "lambdarank": "lambdamart"}


def read_objective(wanted: str | Objective, data: Data, owner: str) -> Objective:
    """Return the objective that the parameter gives, once it is seen to suit the targets.

    `owner` is the estimator's name, for error messages.
    """
    objective = wanted if isinstance(wanted, Objective) else _by_name(wanted, data)
    objective.check()
    n_classes = data.n_classes
    if objective.n_scores != 1 and (data.is_of_classes or data.has_queries):
        raise ValueError(f"objective {objective!r} has n_scores, which is for a regressor")

    if data.labels is not None:
        suitable_links = ["sigmoid"]
    elif not n_classes:
        suitable_links = list(links.FOR_NUMBERS)
    elif n_classes <= 2:
        suitable_links = ["softmax", *links.FOR_TWO_CLASSES]
    else:
        suitable_links = ["softmax"]
    link = objective._link(data)
    if link not in suitable_links or (objective._ranks and not data.has_queries):
        estimator = f"a classifier of {n_classes} classes" if n_classes else owner
        estimator = estimator if data.labels is None else "several labels for a row"
        message = f"objective={wanted!r} does not suit {estimator}"
        if n_classes > 2 and link in links.FOR_TWO_CLASSES:
            message += ": it cannot tell more than two classes apart"
        raise ValueError(message)
    if data.has_missing_targets:
        require_every_target(data)
        return ByTarget(objective._suited_to(data.by_target[0]))
    return objective._suited_to(data)


def _by_name(name: str, data: Data) -> Objective:
    choices = FOR_RANKS if data.has_queries else FOR_NUMBERS
    if data.is_of_classes:
        choices = {"log_loss": Softmax if data.n_classes > 2 else Logistic, **FOR_CLASSES}
    if isinstance(name, str):  # Anything else is refused below, and may not be hashable.
        name = ALIASES.get(name, name)
    check_choice("objective", name, choices)
    return choices[name]()
