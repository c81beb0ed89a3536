"""The built-in losses, each written as a user would write it."""

import math
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, softmax, xlogy

from gbt.core.part import check_choice, check_number
from gbt.data.checked import Data
from gbt.kernels.score.losses import MIN_HESSIAN
from gbt.objectives import links, minimise
from gbt.objectives.base import Objective
from gbt.objectives.cox import Cox
from gbt.objectives.evaluation import CompiledEvaluation, Evaluation
from gbt.objectives.links import safe_exp
from gbt.objectives.normal import Normal
from gbt.objectives.quantile import Quantile
from gbt.objectives.ranking import LambdaMART


class _BuiltIn(Objective):
    link: str | None = "identity"
    by_row = True

    @property
    def _as_shipped(self) -> bool:
        """A user's subclass may have changed anything, so it gets no shortcut."""
        return type(self).__module__ == __name__


class _Compiled(_BuiltIn):
    _kernel: str

    def _evaluation(self, data: Data) -> Evaluation:
        if self._as_shipped:
            return CompiledEvaluation(self, data, self._kernel)
        return super()._evaluation(data)

    def _first_score(self, loss: Evaluation) -> np.ndarray:
        return self._best_constant(loss) if self._as_shipped else super()._first_score(loss)

    def _best_constant(self, loss: Evaluation) -> np.ndarray:
        return minimise.log_odds(loss) if loss.data.offset is None else minimise.first_score(loss)


class Squared(_Compiled):
    """½ (y - score)²; its best constant is the mean. `history_` shows the RMSE."""

    metric_name, _kernel = "rmse", "squared"

    def _best_constant(self, loss: Evaluation) -> np.ndarray:
        data = loss.data
        targets = data.y if data.offset is None else data.y - data.offset
        rough = map(data.mean, targets)  # a second pass removes the rounding of a large mean
        return np.array([mean + data.mean(y - mean) for y, mean in zip(targets, rough)])

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return score - y, 1.0

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return 0.5 * (score - y) ** 2

    def _report(self, mean_loss: float) -> float:
        return math.sqrt(2 * mean_loss)


class Absolute(_BuiltIn):
    """|y - score|; its best constant is the median."""

    metric_name = "mae"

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

    metric_name = "huber"

    def __init__(self, delta: float = 1.0) -> None:
        self.delta = delta

    def check(self) -> None:
        check_number("delta", self.delta, 0, above=True)

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        return np.clip(score - y, -self.delta, self.delta)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        g = self.gradients(y, score)
        return g * (score - y - 0.5 * g)


class _LogLink(_BuiltIn):
    """The score is the log of the mean. The loss is half the deviance, which `history_` shows."""

    link = "log"
    metric_name = "deviance"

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

    def _suited_to(self, data: Data) -> Objective:
        self.check_targets(y := data.y[0])
        wide = self._as_shipped and math.log(data.mean(y)) - data.mean(np.log(y)) > 2.5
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


class Logistic(_Compiled):
    """Log loss for two classes; the score is the log-odds."""

    link = "logit"
    metric_name, _kernel = "log_loss", "logistic"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        p = expit(score)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, score) - y * score


class Exponential(_BuiltIn):
    """AdaBoost's loss exp(∓score) for two classes; the score is half the log-odds."""

    link = "half_logit"
    metric_name = "exponential"

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        up, down = (1 - y) * safe_exp(score), y * safe_exp(-score)
        return up - down, up + down

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return self.gradients(y, score)[1]


class Softmax(_Compiled):
    """Log loss for several classes, or the KL divergence from rows of class probabilities."""

    link = "softmax"
    metric_name, _kernel = "log_loss", "softmax"

    def _suited_to(self, data: Data) -> Objective:
        return Logistic() if self._as_shipped and data.n_classes == 1 else self

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        p = softmax(score, axis=1)
        return p - y, np.maximum(p * (1 - p), MIN_HESSIAN)

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        return (xlogy(y, y) - y * log_softmax(score, axis=1)).sum(axis=1)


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
FOR_NUMBERS |= {"normal": Normal, "cox": Cox}
ALIASES = {"squared_error": "squared", "absolute_error": "absolute", "lambdarank": "lambdamart"}


def read_objective(wanted: Any, data: Data, owner: str) -> Objective:
    """The objective that a parameter names, checked against the kind of targets."""
    count, objective = data.n_classes, wanted
    if not isinstance(wanted, Objective):
        known = FOR_NUMBERS if data.qid is None else FOR_RANKS
        known = {"log_loss": Softmax if count > 2 else Logistic, **FOR_CLASSES} if count else known
        name = ALIASES.get(wanted, wanted) if isinstance(wanted, str) else wanted
        check_choice("objective", name, known)
        objective = known[name]()
    objective.check()
    suitable = links.FOR_NUMBERS if not count else ["softmax", *links.FOR_TWO_CLASSES]
    link = objective._link(data)
    if objective.n_scores != 1 and (count or data.has_queries):
        raise ValueError(f"objective {objective!r} has n_scores, which is for a regressor")
    if link not in (["softmax"] if count > 2 else suitable) or objective._ranks > data.has_queries:
        what = f"a classifier of {count} classes" if count else owner
        is_binary = count > 2 and link in links.FOR_TWO_CLASSES
        why = ": it cannot tell more than two classes apart" if is_binary else ""
        raise ValueError(f"objective={wanted!r} does not suit {what}{why}")
    return objective._suited_to(data)
