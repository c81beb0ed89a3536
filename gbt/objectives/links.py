"""From raw scores, as [output, row], to what a model predicts."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, softmax


def safe_exp(score: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(score, -340, 340))  # the square of this is still finite


def _two_classes(score: np.ndarray) -> np.ndarray:
    both = np.empty((score.shape[1], 2)).T  # laid out by row, as `predict_proba` returns it
    np.subtract(1, expit(score[0], out=both[1]), out=both[0])
    return both


FOR_NUMBERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda score: score,
    "log": safe_exp,
    "sigmoid": expit,
    "first": lambda score: score[:1],
    "sorted": lambda score: np.sort(score, axis=0),
}
FOR_TWO_CLASSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logit": _two_classes,
    "half_logit": lambda score: _two_classes(2 * score),
}
FOR_CLASSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "softmax": lambda score: softmax(score, axis=0),
    "samme": lambda score: softmax(score / max(len(score) - 1, 1), axis=0),
    "shares": lambda score: score,
}
LINKS = FOR_NUMBERS | FOR_TWO_CLASSES | FOR_CLASSES
