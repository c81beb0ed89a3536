"""`Objective`: a loss, with the usual ways to evaluate it and to minimise it."""

from collections.abc import Callable
from typing import NamedTuple

from gbt.data.checked import Data
from gbt.kernels.types import Floats
from gbt.objectives import minimise
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.interface import Loss
from gbt.objectives.probes import quantile_of


class CrossFitted(NamedTuple):
    """The scores that a calibration is worked out from. The arrays are [output, row]."""

    held_out: Floats  # each row's, by the fold's model that did not train on it
    training: Floats  # each row's, by the model itself
    mean_in_folds: Callable[[int], float]  # of one output, over the folds' own training rows
    share_of_rows: float  # that each fold's model trained on


class Objective(Loss):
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

    # Training asks the methods below. They work from the gradients alone, so they serve any loss,
    # and a built-in loss overrides one only where it knows a quicker way.

    _ranks = False  # whether the loss needs each row's query
    _lambda_factors: tuple[float, ...] = ()  # [score] on an "auto" λ, if the scores differ in it
    _needs_calibration = False  # whether the spread that it learns on its own rows is too narrow

    def _suited_to(self, data: Data) -> "Objective":
        """Return the objective to train with on this data, which is usually this one."""
        return self

    def _evaluation(self, data: Data) -> Evaluation:
        """Return what works out g, h and the mean loss on this data."""
        return Evaluation(self, data)

    def _quantile(self, output: int) -> float | None:
        """Return the quantile of the residuals that minimises the loss, if there is one."""
        return quantile_of(self, output)

    def _first_score(self, evaluation: Evaluation) -> Floats:
        """Return the best constant for each output."""
        return minimise.first_score(evaluation, self._quantile)

    def _leaf_steps(self, evaluation: Evaluation, score: Floats, leaves: minimise.Groups) -> Floats:
        """Return what to add to the scores of each leaf's rows, for a loss that has no hessian."""
        return minimise.best_steps(evaluation, score, leaves, self._quantile, one_step=True)

    def _summary(self, data: Data, predicted: Callable[[], Floats]) -> dict[str, Floats]:
        """Return what a finished model must keep of its training rows, given their raw scores."""
        return {}

    def _calibration(self, data: Data, scores: CrossFitted) -> Floats:
        """Return the [SHIFT or SCALE, output] that makes the model's scores suit new rows."""
        raise NotImplementedError
