"""What a loss must say about itself."""

import math
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CLASSES
from gbt.core.part import Part, check_number
from gbt.data.checked import Data
from gbt.objectives import minimise
from gbt.objectives.evaluation import Evaluation


class Objective(Part):
    """Subclass this to train on a loss of your own. Only `gradients` is required.

    `y` and `score` have one value for each row. With three or more classes both have shape
    (rows, classes), and `y` holds each row's class probabilities. With several targets or
    `n_scores`, `score`, g and h have a column for each. After its usual arguments, a method may
    name side columns, `sample_weight`, `round` and `random`.

    Attributes
    ----------
    link : {None, "identity", "log", "first", "sorted", "logit", "half_logit", "softmax"}
        How raw scores become a prediction. None is "identity" in a regressor, and "logit"
        or "softmax" in a classifier. "first" predicts the first of several scores.
    n_scores : int
        How many raw scores a row has, in a regressor.
    by_row : bool
        Set it if a row's loss depends on that row alone. Your methods are then called on slices
        of the rows, from several threads.
    needs_all_rows : bool
        Set it if a row's loss depends on the others. Your methods then see no row of zero weight,
        and Dask refuses to share out the rows.
    max_step : float, or one for each score
        The most that one tree may move a score. Under a log link a Newton step can overshoot
        without limit, so there it is 4.
    metric_name : str
        What `history_` calls the loss.
    """

    link: str | None = None
    n_scores = 1
    by_row = False
    needs_all_rows = False
    max_step: Any = None
    metric_name = "loss"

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

    def distribution(self, score: np.ndarray) -> Any:
        """Return a frozen `scipy.stats` distribution, for `predict_distribution`. Optional."""
        raise ValueError(
            f"{type(self).__name__} predicts no distribution: use objective='normal', or define "
            "distribution() in an Objective of your own"
        )

    _ranks = False  # whether it needs each row's query
    _needs_calibration = False  # whether what it learns from its own rows is too narrow

    def _calibration(self, data: Data, score: np.ndarray) -> np.ndarray:
        """[shift or scale, output] what best corrects these held-out scores."""
        raise NotImplementedError

    def _quantile(self, output: int) -> float | None:
        """The quantile of the residuals that minimises the loss, if there is such a one."""
        return minimise.quantile_of(self, output)

    def _suited_to(self, data: Data) -> "Objective":
        """The objective to train with on this data."""
        return self

    def _link(self, data: Data) -> str:
        if self.link or data.classes is None:
            return self.link or "identity"
        return "softmax" if len(data.classes) > 2 else "logit"

    def _count_scores(self, data: Data) -> int:
        if data.n_classes:
            return data.n_classes if self._link(data) == "softmax" else 1
        check_number("n_scores", self.n_scores, 1, MAX_CLASSES, whole=True)
        return self.n_scores if self.n_scores > 1 else len(data.y)

    def _evaluation(self, data: Data) -> Evaluation:
        return Evaluation(self, data)

    def _first_score(self, loss: Evaluation) -> np.ndarray:
        return minimise.first_score(loss)

    def _leaf_steps(self, loss: Evaluation, score: np.ndarray, groups: minimise.Groups) -> Any:
        """What to add to the scores of each leaf's rows, for a loss that has no hessian."""
        return minimise.best_steps(loss, score, groups, one_step=True)

    def _report(self, mean_loss: float) -> float:
        return mean_loss

    def _limits(self, n_scores: int) -> np.ndarray:
        usual = 4.0 if self.link == "log" else math.inf
        return np.full(n_scores, usual if self.max_step is None else self.max_step, float)
