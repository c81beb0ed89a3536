"""Cox's proportional hazards (1972), with Breslow's rule for tied times."""

from typing import Any

import numpy as np

from gbt.kernels.score.concordance import weigh_pairs
from gbt.objectives.base import Objective


class Cox(Objective):
    """y is the time, and the side column `event` is 0 where it is censored.

    The score is the log of the hazard ratio r. With R(t) the summed r of the rows at risk at t,
    and D(t) the events at t, a row's g is r·Σ D/R - event over the times up to its own.
    """

    link = "log"
    needs_all_rows = True
    metric_name = "partial_nll"

    def check_targets(self, y: np.ndarray, event: np.ndarray) -> None:  # type: ignore[override]
        if y.ndim > 1:
            raise ValueError(
                "objective='cox' takes one column of times, and side={'event': ...}, so it "
                "cannot be combined with several targets"
            )
        if (y < 0).any():
            raise ValueError(
                "objective='cox' takes times, but y holds a negative one. If that marks a censored "
                "row, as in XGBoost, pass abs(y) and side={'event': y > 0}"
            )
        if event.ndim > 1 or not set(event.tolist()) <= {0, 1}:
            raise ValueError("the side column 'event' must be 1 or True, or else 0 or False")

    def _risks(self, y: np.ndarray, score: np.ndarray, weight: np.ndarray) -> Any:
        """Each row's r and the rank of its time; and R at each time."""
        risk, time = np.exp((score - score.max()).clip(-300)), np.unique(y, return_inverse=True)[1]
        return risk, time, np.bincount(time, risk * weight)[::-1].cumsum()[::-1]

    def gradients(  # type: ignore[override]
        self, y: np.ndarray, score: np.ndarray, event: np.ndarray, sample_weight: np.ndarray
    ) -> Any:
        (risk, time, at_risk), event = self._risks(y, score, sample_weight), event.astype(float)
        hazard = np.bincount(time, event * sample_weight) / at_risk
        expected = risk * hazard.cumsum()[time]
        h = expected - sample_weight * risk**2 * (hazard / at_risk).cumsum()[time]
        return expected - event, h.clip(0)

    def loss(  # type: ignore[override]
        self, y: np.ndarray, score: np.ndarray, event: np.ndarray, sample_weight: np.ndarray
    ) -> np.ndarray:
        risk, time, at_risk = self._risks(y, score, sample_weight)
        return event.astype(float) * np.log(at_risk[time] / risk)


def concordance(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> float:
    """Harrell's C: of the pairs in which one row is known to fail first, the share where it has
    the higher risk. A tie in risk counts half, and a pair weighs the product of its weights.
    """
    event = event.astype(bool)
    order = np.lexsort((event, -time))  # Of one time, the censored rows outlive the events.
    time, event = time[order], event[order]
    changes = np.flatnonzero((np.diff(time) != 0) | (event[1:] != event[:-1])) + 1
    starts = np.concatenate([[0], changes, [len(time)]])
    ranks = np.unique(risk[order], return_inverse=True)[1]
    pairs = np.zeros(2)
    weigh_pairs(
        ranks, weights[order] / weights.max(), starts, event, np.zeros(len(time) + 1), pairs
    )
    return float(pairs[0] / pairs[1]) if pairs[1] else np.nan
