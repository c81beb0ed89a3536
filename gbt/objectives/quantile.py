"""One quantile, or several that never cross."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import d2_pinball_score

from gbt.core.part import check_number
from gbt.core.ranks import group_quantiles
from gbt.data.checked import Data
from gbt.kernels.types import Floats
from gbt.objectives.base import CrossFitted, Objective


class Quantile(Objective):
    """The pinball loss, whose best constant is a quantile.

    Parameters
    ----------
    alpha : float or list of float, default 0.5
        Which quantile, or several in ascending order. Their predictions are sorted in each row,
        which cannot raise the summed loss (Chernozhukov, Fernández-Val and Galichon, 2010).
    """

    by_row = True
    metric_name = "pinball"

    def __init__(self, alpha: float | Sequence[float] = 0.5) -> None:
        self.alpha = alpha

    @property
    def n_scores(self) -> int:  # type: ignore[override]
        """One for each quantile."""
        return len(self.alpha) if isinstance(self.alpha, list | tuple) else np.size(self.alpha)

    @property
    def link(self) -> str:  # type: ignore[override]
        """Several quantiles are sorted."""
        return "identity" if self.n_scores == 1 else "sorted"

    def check(self) -> None:
        for alpha in np.array(self.alpha, object) if np.ndim(self.alpha) == 1 else [self.alpha]:
            check_number("alpha", alpha, 0, 1, above=True, below=True)
        if not self.n_scores or (np.diff(np.ravel(self.alpha)) <= 0).any():
            raise ValueError(f"alpha must list quantiles in ascending order; got {self.alpha!r}")

    def check_targets(self, y: Floats) -> None:
        if y.ndim > 1 and self.n_scores > 1:
            raise ValueError("several quantiles cannot be combined with several targets")

    def _excess(self, y: Floats, score: Floats) -> Floats:
        return score - (y[:, None] if np.ndim(score) > np.ndim(y) else y)

    def gradients(self, y: Floats, score: Floats) -> Floats:
        return (self._excess(y, score) > 0) - np.asarray(self.alpha)  # 1 - α above y, and else -α

    def loss(self, y: Floats, score: Floats) -> Floats:
        return self.gradients(y, score) * self._excess(y, score)

    _needs_calibration = True

    def _level(self, output: int) -> float:
        """The quantile of one score. With several targets, they all have the same."""
        if isinstance(self.alpha, list | tuple) and self.n_scores > 1:
            return float(self.alpha[output])  # An array of them all would cost their number.
        return float(np.ravel(self.alpha)[output if self.n_scores > 1 else 0])

    def _quantile(self, output: int) -> float | None:
        """A subclass may have changed the gradients, so they have to be asked."""
        if type(self) is not Quantile:
            return super()._quantile(output)
        alpha = self._level(output)
        return alpha / (alpha + (1 - alpha))  # As `quantile_of` finds it, to the last bit.

    def _calibration(self, data: Data, scores: CrossFitted) -> Floats:
        """Shift each score until the right share of new rows lies below it.

        The folds show how much further it must go for new rows than for training rows. Their
        models have fewer rows than this one, and that gap shrinks about as the root of the rows.
        """
        on_training = self._shifts(data, scores.training)
        gap = self._shifts(data, scores.held_out) - on_training
        return np.array([on_training + gap * scores.share_of_rows**0.5, np.ones(len(gap))])

    def _shifts(self, data: Data, score: Floats) -> Floats:
        """[output] what to add to these scores, so that the right share of y lies below each."""
        one_group = np.zeros(len(data.rows), np.int64)
        shifts = [
            group_quantiles(residual, data.active_weights, one_group, 1, self._level(k), data.comm)
            for k, residual in enumerate(data.active(data.y - score))
        ]
        return np.ravel(shifts)

    def _explained(self, y: Floats, predicted: Floats, weights: Floats) -> float:
        """D², the share of the best constant's loss that is gone, as a mean over the columns."""
        columns = predicted.reshape(len(predicted), -1).T
        shares = [
            d2_pinball_score(y[k % len(y)], column, sample_weight=weights, alpha=self._level(k))
            for k, column in enumerate(columns)
        ]
        return float(np.mean(shares))
