"""What a loss says about itself: the methods and attributes that its author writes."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gbt.core.limits import MAX_CLASSES
from gbt.core.part import Part, check_number
from gbt.data.checked import Data
from gbt.kernels.types import Floats

# What `gradients` returns: g alone, or g and h. An h that is the same in all rows may be a number.
Gradients: TypeAlias = Floats | tuple[Floats, Floats | float]

MAX_LOG_STEP = 4.0  # the usual `max_step` under a log link


class Loss(Part):
    """The formulas of a loss. Users subclass `gbt.Objective`, which documents the attributes."""

    link: str | None = None
    n_scores = 1
    by_row = False
    needs_all_rows = False
    max_step: float | Sequence[float] | None = None
    metric_name = "loss"

    def gradients(self, y: Floats, score: Floats) -> Gradients:
        """Return `g, h`: the loss's first and second derivatives by the score.

        Return `g` alone where h is useless. Trees then split on -g, and each leaf is refitted.
        """
        raise NotImplementedError(f"{type(self).__name__} must define gradients()")

    def loss(self, y: Floats, score: Floats) -> Floats | None:
        """Return each row's loss, for `history_` and early stopping. Optional."""
        return None

    def check_targets(self, y: Floats) -> None:
        """Raise ValueError if the loss is not defined for these targets. Optional."""

    def distribution(self, score: Floats) -> Any:  # SciPy has no public class for these.
        """Return a frozen `scipy.stats` distribution, for `predict_distribution`. Optional."""
        raise ValueError(
            f"{type(self).__name__} predicts no distribution: use objective='normal', or define "
            "distribution() in an Objective of your own"
        )

    def _link(self, data: Data) -> str:
        """Return `link`, or else the usual one for these targets."""
        if data.labels is not None and self.link in (None, "logit"):
            return "sigmoid"  # the same function, for each label's score alone
        if self.link:
            return self.link
        if data.classes is None:
            return "identity"
        return "softmax" if data.n_classes > 2 else "logit"

    def _count_scores(self, data: Data) -> int:
        """Return how many raw scores a row of this data has."""
        if data.n_classes:
            return data.n_classes if self._link(data) == "softmax" else 1
        check_number("n_scores", self.n_scores, 1, MAX_CLASSES, whole=True)
        return self.n_scores if self.n_scores > 1 else len(data.y)

    def _limits(self, n_scores: int) -> Floats:
        """Return the most that one tree may move each score."""
        usual = MAX_LOG_STEP if self.link == "log" else math.inf
        return np.full(n_scores, usual if self.max_step is None else self.max_step, float)

    def _report(self, mean_loss: float) -> float:
        """Return what `history_` shows for a mean loss, such as the RMSE for half the MSE."""
        return mean_loss


def derivatives(loss: Loss, y: Floats, score: Floats) -> tuple[Floats, Floats | None]:
    """Call a loss's `gradients`, and check what it returns."""
    return checked_gradients(loss, loss.gradients(y, score), score)


def checked_gradients(
    loss: Loss, returned: Gradients, score: Floats
) -> tuple[Floats, Floats | None]:
    """Return g and h in the shape of `score`. h is None if `gradients` returned g alone."""
    if isinstance(returned, tuple | list) and len(returned) == 2:
        g = np.asarray(returned[0], float)
        h = None if returned[1] is None else np.asarray(returned[1])
    else:
        g = np.asarray(returned, float)
        h = None
    is_h_valid = h is None or h.shape in (score.shape, score.shape[1:], ())
    if g.shape != score.shape or not is_h_valid:
        shapes = f"{g.shape}" if h is None else f"{g.shape} and {h.shape}"
        raise ValueError(
            f"{type(loss).__name__}.gradients must return g, or g and h, of shape "
            f"{score.shape}; got {shapes}"
        )
    return g, None if h is None else np.broadcast_to(h, score.shape)
