"""What a loss must say about itself."""

import math
from typing import Any

import numpy as np

from gbt.core.part import Part
from gbt.data.dataset import Data
from gbt.objectives import minimise
from gbt.objectives.evaluation import Evaluation


class Objective(Part):
    """Subclass this to train on a loss of your own. Only `gradients` is required.

    `y` and `score` have one value for each row. With three or more classes both have shape
    (rows, classes), and `y` holds each row's class probabilities.

    Attributes
    ----------
    link : {None, "identity", "log", "logit", "half_logit", "softmax"}
        How a raw score becomes a prediction. None is "identity" in a regressor, and "logit"
        or "softmax" in a classifier.
    by_row : bool
        Set it if a row's loss depends on that row's `y` and `score` alone. Your methods are
        then called on slices of the rows, from several threads.
    """

    link: str | None = None
    by_row = False

    def gradients(self, y: np.ndarray, score: np.ndarray) -> Any:
        """Return `g, h`: the loss's first and second derivatives by the score.

        Return `g` alone where h is useless. Trees then split on -g, and each leaf is refitted.
        """
        raise NotImplementedError(f"{type(self).__name__} must define gradients()")

    def loss(self, y: np.ndarray, score: np.ndarray) -> np.ndarray | None:
        """Return each row's loss, for `history_` and early stopping. Optional."""
        return None

    def check_targets(self, y: np.ndarray) -> None:
        """Raise ValueError if the loss is not defined for these targets. Optional."""

    _metric = "loss"  # its column in `history_`
    _ranks = False  # whether it needs each row's query

    def _suited_to(self, data: Data) -> "Objective":
        """The objective to train with on this data."""
        return self

    def _link(self, data: Data) -> str:
        if self.link or data.classes is None:
            return self.link or "identity"
        return "softmax" if len(data.classes) > 2 else "logit"

    def _count_scores(self, data: Data) -> int:
        return (
            len(data.classes) if data.classes is not None and self._link(data) == "softmax" else 1
        )

    def _evaluation(self, data: Data) -> Evaluation:
        return Evaluation(self, data)

    def _first_score(self, loss: Evaluation) -> np.ndarray:
        return minimise.first_score(loss)

    def _leaf_steps(self, loss: Evaluation, score: np.ndarray, groups: minimise.Groups) -> Any:
        """What to add to the scores of each leaf's rows, for a loss that has no hessian."""
        return minimise.best_steps(loss, score, groups, one_step=True)

    def _report(self, mean_loss: float) -> float:
        return mean_loss

    @property
    def _max_step(self) -> float:
        """Under a log link a Newton step can overshoot without limit, so it is capped."""
        return 4.0 if self.link == "log" else math.inf
