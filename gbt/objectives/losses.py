"""The built-in losses, each written as a user would write it."""

import math
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, softmax, xlogy

from gbt.kernels.losses import MIN_HESSIAN
from gbt.links import safe_exp
from gbt.objectives.base import Objective
from gbt.part import check_number


class _BuiltIn(Objective):
    link: str | None = "identity"
    by_row = True


class Squared(_BuiltIn):
    """½ (y - score)²; its best constant is the mean. `history_` shows the RMSE."""

    _metric = "rmse"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return score - y, 1.0

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return 0.5 * (score - y) ** 2

    def _report(self, mean_loss: float) -> float:
        return math.sqrt(2 * mean_loss)


class Absolute(_BuiltIn):
    """|y - score|; its best constant is the median."""

    _metric = "mae"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return np.where(score > y, 1.0, -1.0)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.abs(score - y)


class Huber(_BuiltIn):
    """Squared loss for small residuals, and absolute loss for large ones.

    Parameters
    ----------
    delta : float, default 1.0
        The residual, in the units of y, at which one turns into the other.
    """

    _metric = "huber"

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = delta

    def check(self) -> None:
        check_number("delta", self.delta, 0, above=True)

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return np.clip(score - y, -self.delta, self.delta)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        g = self.gradients(y, score)
        return g * (score - y - 0.5 * g)


class Quantile(_BuiltIn):
    """The pinball loss, whose best constant is a quantile.

    Parameters
    ----------
    alpha : float, default 0.5
        Which quantile.
    """

    _metric = "pinball"

    def __init__(self, alpha: float = 0.5) -> None:
        self.alpha = alpha

    def check(self) -> None:
        check_number("alpha", self.alpha, 0, 1, above=True, below=True)

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return np.where(score > y, 1 - self.alpha, -self.alpha)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return self.gradients(y, score) * (score - y)


class _LogLink(_BuiltIn):
    """The score is the log of the mean. The loss is half the deviance, which `history_` shows."""

    link = "log"
    _metric = "deviance"

    def check_targets(self, y: np.ndarray) -> None:
        if (y < 0).any():
            raise ValueError(f"{type(self).__name__} loss needs y >= 0, but y holds {y.min()}")

    def _report(self, mean_loss: float) -> float:
        return 2 * mean_loss


class Poisson(_LogLink):
    """For counts: half the Poisson deviance, with a log link."""

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        mean = safe_exp(score)
        return mean - y, mean

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return safe_exp(score) - y * (score + 1) + xlogy(y, y)


class Gamma(_LogLink):
    """For positive amounts: half the gamma deviance, with a log link."""

    def check_targets(self, y: np.ndarray) -> None:
        if (y <= 0).any():
            raise ValueError(f"Gamma loss needs y > 0, but y holds {y.min()}")

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        ratio = y * safe_exp(-score)
        return 1 - ratio, ratio

    def _suited_to(self, data: Any) -> Objective:
        self.check_targets(y := data.y[0])
        wide = type(self) is Gamma and math.log(data.mean(y)) - data.mean(np.log(y)) > 2.5
        return _GammaOverManyScales() if wide else self

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return y * safe_exp(-score) + score - np.log(y) - 1


class _GammaOverManyScales(Gamma):
    """For a y whose mean is over 12 times its geometric mean.

    Most rows then start far below the first score, where h = y / mean is about 0 and Newton's
    step overshoots. Averaging h with its expected value, 1, bounds the step.
    """

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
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

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        a, b = 1 - self.power, 2 - self.power
        pull, push = y * safe_exp(a * score), safe_exp(b * score)
        return push - pull, b * push - a * pull

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        a, b = 1 - self.power, 2 - self.power
        return y**b / (a * b) - y * safe_exp(a * score) / a + safe_exp(b * score) / b


class Logistic(_BuiltIn):
    """Log loss for two classes; the score is the log-odds."""

    link = "logit"
    _metric = "log_loss"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        p = expit(score)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, score) - y * score


class Exponential(_BuiltIn):
    """AdaBoost's loss exp(∓score) for two classes; the score is half the log-odds."""

    link = "half_logit"
    _metric = "exponential"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        up, down = (1 - y) * safe_exp(score), y * safe_exp(-score)
        return up - down, up + down

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return self.gradients(y, score)[1]


class Softmax(_BuiltIn):
    """Log loss for several classes, or the KL divergence from rows of class probabilities."""

    link = "softmax"
    _metric = "log_loss"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        p = softmax(score, axis=1)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return (xlogy(y, y) - y * log_softmax(score, axis=1)).sum(axis=1)


class LambdaMART(Objective):
    """Pairwise logistic loss, with each pair weighted by what a swap would change in NDCG.

    Parameters
    ----------
    k : int, default 10
        `history_` shows NDCG@k.
    truncation : int, default 30
        A pair counts only if one of its rows is ranked this high.
    """

    link = "identity"

    def __init__(self, k: int = 10, truncation: int = 30) -> None:
        self.k = k
        self.truncation = truncation

    def check(self) -> None:
        check_number("k", self.k, 1, 2**31, whole=True)
        check_number("truncation", self.truncation, 1, 2**31, whole=True)


FOR_NUMBERS: dict[str, type[Objective]] = {
    "squared": Squared,
    "absolute": Absolute,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
}
FOR_CLASSES: dict[str, type[Objective]] = {
    "logistic": Logistic,
    "exponential": Exponential,
    "softmax": Softmax,
}
FOR_RANKS: dict[str, type[Objective]] = {"lambdamart": LambdaMART, **FOR_NUMBERS}
ALIASES = {"squared_error": "squared", "absolute_error": "absolute", "lambdarank": "lambdamart"}
