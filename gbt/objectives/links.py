"""From raw scores, as [output, row], to what a model predicts, as [output or class, row]."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax

from gbt.kernels.types import Floats

Link = Callable[[Floats], Floats]
LARGEST_LOG = 340.0


def safe_exp(score: Floats) -> Floats:
    """Return exp(score), limited so that even its square is finite and positive."""
    return np.exp(np.clip(score, -LARGEST_LOG, LARGEST_LOG))


def _two_classes(log_odds: Floats) -> Floats:
    # The memory is laid out by row, so that `predict_proba` can return it without a copy.
    probabilities = np.empty((log_odds.shape[1], 2)).T
    expit(log_odds[0], out=probabilities[1])
    np.subtract(1, probabilities[1], out=probabilities[0])
    return probabilities


def _samme(votes: Floats) -> Floats:
    """AdaBoost's probabilities for K classes: the softmax of its votes over K - 1."""
    return softmax(votes / max(len(votes) - 1, 1), axis=0)


def log_odds_factor(link: str, n_scores: int) -> float:
    """Two links are a sigmoid, or a softmax, of a multiple of the raw scores."""
    return {"half_logit": 2.0, "samme": 1 / max(n_scores - 1, 1)}.get(link, 1.0)


FOR_NUMBERS: dict[str, Link] = {
    "identity": lambda score: score,
    "log": safe_exp,
    "sigmoid": expit,
    "first": lambda score: score[:1],  # The other scores describe the spread.
    "sorted": lambda score: np.sort(score, axis=0),  # Sorted quantiles cannot cross.
}
FOR_TWO_CLASSES: dict[str, Link] = {
    "logit": _two_classes,
    "half_logit": lambda score: _two_classes(2 * score),
}
FOR_CLASSES: dict[str, Link] = {
    "softmax": lambda score: softmax(score, axis=0),
    "samme": _samme,
    "shares": lambda score: score,  # A forest's scores are probabilities already.
}
LINKS = FOR_NUMBERS | FOR_TWO_CLASSES | FOR_CLASSES
