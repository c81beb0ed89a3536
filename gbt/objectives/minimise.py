"""The constant that minimises a loss: over all rows for the first score, or over a leaf's.

All of it is worked out from the gradients, so a user's loss is treated as a built-in one is.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.core import keys
from gbt.core.ranks import group_quantiles
from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data
from gbt.data.targets import by_row
from gbt.objectives.evaluation import Evaluation, derivatives

if TYPE_CHECKING:
    from gbt.objectives.base import Objective

RAREST = 1e-15  # the first probability of a class that has no weight
CLOSE_ENOUGH = 1e-12  # nearer to a root than this, the rounding of a million rows hides the slope


class Groups(NamedTuple):
    """Some rows, in `count` groups that each move one of their scores together."""

    output: int
    rows: np.ndarray
    weights: np.ndarray  # of those rows, or empty
    places: np.ndarray  # the group of each
    count: int  # type: ignore[assignment]


def _residual_slopes(objective: "Objective", output: int) -> np.ndarray | None:
    """One score's g at six residuals from -1e100 to 1e100, if it depends on the residual alone."""
    if objective.link not in (None, "identity", "first", "sorted"):
        return None
    residuals, count = np.array([-1e100, -1.0, -1e-100, 1e-100, 1.0, 1e100]), objective.n_scores

    def slopes(y: float) -> np.ndarray:
        score = np.zeros((count, 6))
        score[output % count] = residuals + y
        return np.atleast_2d(derivatives(objective, np.full(6, y), by_row(score))[0].T)[
            output % count
        ]

    try:
        with np.errstate(all="ignore"):
            g, shifted = slopes(0.0), slopes(4.0)
    except (ValueError, IndexError, TypeError):  # it needs columns as long as the data
        return None
    return g if np.allclose(g[[1, 4]], shifted[[1, 4]], rtol=1e-12, atol=0) else None


def quantile_of(objective: "Objective", output: int = 0) -> float | None:
    """If g is a step at the target, the minimiser is a quantile of the residuals: which one."""
    g = _residual_slopes(objective, output)
    if g is None or np.ptp(g[:3]) or np.ptp(g[3:]) or not g[0] < 0 < g[-1]:
        return None
    return float(g[0] / (g[0] - g[-1]))


def is_like_huber(objective: "Objective") -> bool:
    """Whether g is the residual itself near zero, and no steeper further out."""
    g = _residual_slopes(objective, 0) if objective.n_scores == 1 else None
    return g is not None and abs(g[3] / 1e-100 - 1) < 1e-9 and 0 < g[4] == -g[1] <= 1


def find_roots(
    slope: Callable[[np.ndarray], np.ndarray], start: np.ndarray, scale: float, doublings: int
) -> np.ndarray:
    """Where each of several rising functions is zero; as far as the search went, if nowhere."""
    from scipy.optimize.elementwise import find_root  # slow to import, and most fits need none

    low, high = start - scale, start + scale
    for doubling in range(doublings + 1):
        too_high, too_low = slope(low) > 0, slope(high) < 0
        if doubling == doublings or not (too_high | too_low).any():
            break
        low, high = low - too_high * (start - low), high + too_low * (high - start)

    def some(at: np.ndarray, which: np.ndarray) -> np.ndarray:
        everywhere = start.copy()
        everywhere[which.astype(int)] = at
        return slope(everywhere)[which.astype(int)]

    tolerances = {"xatol": CLOSE_ENOUGH * scale}
    found = find_root(some, (low, high), args=(np.arange(len(start)),), tolerances=tolerances).x
    return np.where(too_high, low, np.where(too_low, high, np.where(found == found, found, start)))


def best_steps(loss: Evaluation, score: np.ndarray, where: Groups, one_step: bool) -> np.ndarray:
    """What to add to the scores of each group of `rows` (Friedman 2001, section 4).

    With `one_step`, Huber's loss takes a single step from the median, as Friedman's does.
    """
    objective, comm, quantiser = loss.objective, loss.data.comm, Quantiser(loss.data.comm)
    (output, rows, weights, groups, n_groups), ones = where, np.ones(len(where.rows))
    is_in_units_of_y = loss.data.classes is None and objective.link != "log"
    if is_in_units_of_y and (q := objective._quantile(output)) is not None:
        residuals = loss.y[output % len(loss.y), rows] - score[output, rows]
        return group_quantiles(residuals, weights, groups, n_groups, q, comm)
    moved, start, scale, doublings = score.copy(), np.zeros(n_groups), 1.0, 5

    def slope(steps: np.ndarray) -> np.ndarray:
        moved[output, rows] = score[output, rows] + steps[groups]
        loss.at(moved, loss=False)
        total, weight = group_sums(loss.g[output, rows], ones, weights, groups, n_groups, quantiser)
        return total / weight

    if objective.n_scores > 1 and _residual_slopes(objective, output) is None:
        doublings = 64  # this score is not in the units of y
    elif is_in_units_of_y:
        residuals = loss.y[output % len(loss.y), rows] - score[output, rows]
        start = group_quantiles(residuals, weights, groups, n_groups, 0.5, comm)
        if one_step and is_like_huber(objective):
            return start - slope(start)
        spread = np.abs(residuals - start[groups])
        total, weight = group_sums(spread, ones, weights, None, 1, quantiser)
        scale, doublings = total[0] / weight[0] or 1.0, 64
    elif objective.link == "log":
        doublings = 8
    return find_roots(slope, start, scale, doublings)


def _share(data: Data, chances: np.ndarray) -> float:
    """A class's share of the weight. Plain labels need only be counted."""
    count = np.count_nonzero(chances == 1)
    if any(data.comm.gather(len(data.weights) or count != np.count_nonzero(chances))):
        return data.mean(chances)
    return sum(data.comm.gather(count)) / data.n_active


def _is_level(loss: Evaluation, base: np.ndarray) -> bool:
    """Whether the gradients at a constant score already cancel."""
    data = loss.data
    loss.at(loss.constant(base), loss=False)
    return all(abs(data.mean(g)) <= CLOSE_ENOUGH * data.mean(np.abs(g)) for g in loss.g)


def ignores_shift(loss: Evaluation) -> bool:
    """Whether adding a constant to every score changes nothing, as in Cox's and ranking losses."""
    if loss.objective.by_row or quantile_of(loss.objective) is not None:
        return False
    data = loss.data
    score = np.tile(keys.uniform(0, data.n_rows, data.first_row), (loss.n_outputs, 1))
    loss.at(score, loss=False)
    g = loss.g.copy()
    loss.at(score + 1, loss=False)
    size = np.abs(g).sum()
    weighted = g * data.weights / data.weights.mean() if len(data.weights) else g
    cancels = min(abs(g.sum()), abs(weighted.sum())) <= 1e-3 * size
    unmoved = np.abs(loss.g - g).sum() <= 1e-5 * size and cancels
    return all(data.comm.gather(bool(unmoved)))


def log_odds(loss: Evaluation) -> np.ndarray:
    """The scores that predict each class's share; 0 for numbers."""
    data, base = loss.data, np.zeros(loss.n_outputs)
    if data.classes is not None and loss.n_outputs > 1:
        base = np.log(np.maximum([_share(data, own) for own in loss.y], RAREST))
        base -= base.mean()
    elif data.classes is not None:
        share = np.clip(_share(data, data.y[0]), RAREST, 1 - RAREST)
        base[0] = np.log(share / (1 - share))
    return base


def first_score(loss: Evaluation) -> np.ndarray:
    """The best constant for each output."""
    data, base = loss.data, log_odds(loss)
    if data.classes is not None and _is_level(loss, base):
        return base
    if loss.n_outputs == 1 and ignores_shift(loss):
        return base
    groups = np.zeros(len(data.rows), np.int64)
    for _ in range(1 if loss.n_outputs == 1 else 30):
        before, score = base.copy(), loss.constant(base)
        for output in range(loss.n_outputs):
            where = Groups(output, data.rows, data.active_weights, groups, 1)
            base[output] += best_steps(loss, score, where, one_step=False)[0]
            score[output] = base[output] + (0 if data.offset is None else data.offset[output])
        if np.abs(base - before).max() < 1e-9:
            break
    # A loss that falls without end has no best constant, and the search only ran out.
    return np.where(np.abs(base) > 1e15 * (1 + data.mean(np.abs(data.y[0]))), 0.0, base)
