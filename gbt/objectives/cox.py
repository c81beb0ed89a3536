"""Cox's proportional hazards (1972), with Breslow's rule for tied times."""

from collections.abc import Callable

import numpy as np

from gbt.core.cached import cached_property
from gbt.data.checked import Data
from gbt.kernels.score.concordance import weigh_pairs
from gbt.kernels.types import Floats, Indices
from gbt.objectives.base import Objective
from gbt.objectives.evaluation import Evaluation

RANK = np.uint32


class _OnRanks(Evaluation):
    """Hands the loss the ranks of the times in their place, so that they are sorted only once."""

    @cached_property
    def y(self) -> np.ndarray:
        _, ranks = np.unique(self.data.y[0], return_inverse=True)
        return ranks.astype(RANK)[None]


class Cox(Objective):
    """y is the time, and the side column `event` is 0 where it is censored.

    The score is the log of the hazard ratio r. With R(t) the summed r of the rows at risk at t,
    and D(t) the events at t, a row's g is r·Σ D/R - event over the times up to its own.
    """

    link = "log"
    needs_all_rows = True
    metric_name = "partial_nll"

    def check_targets(self, y: Floats, event: Floats) -> None:  # type: ignore[override]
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

    def _risks(self, y: Floats, score: Floats, weight: Floats) -> tuple[Floats, Indices, Floats]:
        """Each row's r, the rank of each row's time, and R at each distinct time."""
        risk = np.exp((score - score.max()).clip(-300))  # Only ratios count, so none need overflow.
        is_ranked = y.dtype == RANK and y.max() < len(y)
        time = y.view(RANK) if is_ranked else np.unique(y, return_inverse=True)[1]
        at_risk = np.bincount(time, risk * weight)[::-1].cumsum()[::-1]
        return risk, time, at_risk

    def gradients(  # type: ignore[override]
        self, y: Floats, score: Floats, event: Floats, sample_weight: Floats
    ) -> tuple[Floats, Floats]:
        risk, time, at_risk = self._risks(y, score, sample_weight)
        event = event.astype(float)
        hazard = np.bincount(time, event * sample_weight) / at_risk  # D / R
        expected = risk * hazard.cumsum()[time]
        h = expected - sample_weight * risk**2 * (hazard / at_risk).cumsum()[time]
        return expected - event, h.clip(0)

    def loss(  # type: ignore[override]
        self, y: Floats, score: Floats, event: Floats, sample_weight: Floats
    ) -> Floats:
        risk, time, at_risk = self._risks(y, score, sample_weight)
        return event.astype(float) * np.log(at_risk[time] / risk)

    def _evaluation(self, data: Data) -> Evaluation:
        """A subclass may want the times themselves."""
        return _OnRanks(self, data) if type(self) is Cox else Evaluation(self, data)

    def _summary(self, data: Data, predicted: Callable[[], Floats]) -> dict[str, Floats]:
        """Breslow's baseline: H₀(t) = Σ D / R over the event times up to t, as a log."""
        time = data.active(data.y[0])
        score = data.active(predicted()[0])
        weights = data.active_weights if len(data.weights) else np.ones(len(time))
        _, ranks, at_risk = self._risks(time, score, weights)
        deaths = np.bincount(ranks, data.active(data.side["event"]).astype(float) * weights)
        cumulative = (deaths / at_risk).cumsum()[deaths > 0]
        return {
            "event_times": np.unique(time)[deaths > 0],
            "log_hazard": np.log(cumulative) - score.max(),  # `_risks` divided by the largest r.
        }


def survival(event_times: Floats, log_hazard: Floats, score: Floats, times: Floats) -> Floats:
    """[row, time] S(t) = exp(-H₀(t) r). It is 1 before the first event, and flat after the last."""
    logs = np.append(-np.inf, log_hazard)[np.searchsorted(event_times, times, "right")]
    with np.errstate(over="ignore"):
        return np.exp(-np.exp(score[:, None] + logs))


def concordance(time: Floats, event: Floats, risk: Floats, weights: Floats) -> float:
    """Harrell's C: of the pairs in which one row is known to fail first, the share where it has
    the higher risk. A tie in risk counts half, and a pair weighs the product of its weights.
    """
    # Go from the last time to the first. Of one time, the censored rows outlive the events.
    order = np.lexsort((event.astype(bool), -time))
    time = time[order]
    has_event = event.astype(bool)[order]
    # Rows of the same time and outcome form no pairs with each other, so they go as one group.
    changes = np.flatnonzero((np.diff(time) != 0) | (has_event[1:] != has_event[:-1])) + 1
    group_starts = np.concatenate([[0], changes, [len(time)]])
    _, risk_ranks = np.unique(risk[order], return_inverse=True)
    pairs = np.zeros(2)  # the weight of the concordant pairs, and of all
    scratch = np.zeros(len(time) + 1)
    weigh_pairs(risk_ranks, weights[order] / weights.max(), group_starts, has_event, scratch, pairs)
    return float(pairs[0] / pairs[1]) if pairs[1] else np.nan
