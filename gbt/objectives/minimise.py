"""The constant that minimises a loss: over all rows for the first score, or over a leaf's rows.

All of it is worked out from the gradients, so a user's loss is treated as a built-in one is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gbt.core import keys
from gbt.core.ranks import group_quantiles
from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data
from gbt.kernels.types import Floats, Indices
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.probes import gradients_by_residual, is_like_huber, quantile_of

RAREST = 1e-15  # the first probability of a class that has no weight
CLOSE_ENOUGH = 1e-12  # Nearer to a root than this, the rounding of a million rows hides the slope.
MOST_SWEEPS = 30  # over the outputs, when each one's best constant depends on the others

# How often the search for a root may double its reach. Log-odds and logs are never very large.
LOG_ODDS_DOUBLINGS = 5
LOG_DOUBLINGS = 8
UNLIMITED_DOUBLINGS = 64

# Gets an output, and returns the quantile that minimises its loss, or None.
QuantileOfOutput = Callable[[int], float | None]


class Groups(NamedTuple):
    """Some rows in groups, such as a tree's leaves. A group's rows all take the same step."""

    output: int  # which of their scores is to move
    rows: Indices
    weights: Floats  # of those rows, or empty
    group_of_row: Indices
    n_groups: int


def best_steps(
    evaluation: Evaluation,
    score: Floats,
    groups: Groups,
    quantile: QuantileOfOutput,
    one_step: bool,
) -> Floats:
    """Return the step that minimises the loss of each group (Friedman 2001, section 4).

    For the absolute and quantile losses, that is a quantile of the group's residuals. For any
    other loss, it is searched for as the step at which the group's mean gradient is zero. With
    `one_step`, Huber's loss takes a single step from the median, as it does in Friedman's paper.
    """
    objective = evaluation.objective
    comm = evaluation.data.comm
    output, rows, weights, group_of_row, n_groups = groups

    def residuals() -> Floats:
        return (evaluation.y[output % len(evaluation.y)] - score[output]).take(rows)

    is_in_units_of_y = not evaluation.data.is_of_classes and objective.link != "log"
    q = quantile(output) if is_in_units_of_y else None
    if q is not None:
        return group_quantiles(residuals(), weights, group_of_row, n_groups, q, comm)

    quantiser = Quantiser(comm)
    ones = np.ones(len(rows))
    start = np.zeros(n_groups)
    moved = score.copy()

    def mean_gradients(steps: Floats) -> Floats:
        moved[output].put(rows, score[output].take(rows) + steps.take(group_of_row))
        evaluation.at(moved, loss=False)
        g = evaluation.g[output].take(rows)
        totals, group_weights = group_sums(g, ones, weights, group_of_row, n_groups, quantiser)
        return totals / group_weights

    if objective.n_scores > 1 and gradients_by_residual(objective, output) is None:
        # This score is something else than a prediction of y, such as the log of a spread.
        return find_roots(mean_gradients, start, 1.0, UNLIMITED_DOUBLINGS)
    if not is_in_units_of_y:
        doublings = LOG_DOUBLINGS if objective.link == "log" else LOG_ODDS_DOUBLINGS
        return find_roots(mean_gradients, start, 1.0, doublings)

    medians = group_quantiles(residuals(), weights, group_of_row, n_groups, 0.5, comm)
    if one_step and is_like_huber(objective):
        return medians - mean_gradients(medians)
    deviations = np.abs(residuals() - medians[group_of_row])
    total, total_weight = group_sums(deviations, ones, weights, None, 1, quantiser)
    mean_deviation = total[0] / total_weight[0]
    return find_roots(mean_gradients, medians, mean_deviation or 1.0, UNLIMITED_DOUBLINGS)


def find_roots(
    function: Callable[[Floats], Floats], start: Floats, reach: float, doublings: int
) -> Floats:
    """Find where each of several rising functions is zero. One call evaluates them all.

    Each root is first bracketed: the search looks `reach` to either side of `start`, and doubles
    that as often as it needs and may. A function with no root in the bracket gets its nearer end.
    """
    from scipy.optimize.elementwise import find_root  # It is slow to import, and seldom needed.

    low = start - reach
    high = start + reach
    for doubling in range(doublings + 1):
        is_root_lower = function(low) > 0
        is_root_higher = function(high) < 0
        if doubling == doublings or not (is_root_lower | is_root_higher).any():
            break
        low = low - is_root_lower * (start - low)
        high = high + is_root_higher * (high - start)

    def evaluate_some(points: Floats, which: Floats) -> Floats:
        """SciPy asks only for the functions that have not converged yet."""
        indices = which.astype(int)
        all_points = start.copy()
        all_points[indices] = points
        return function(all_points)[indices]

    tolerances = {"xatol": CLOSE_ENOUGH * reach}
    result = find_root(
        evaluate_some, (low, high), args=(np.arange(len(start)),), tolerances=tolerances
    )
    roots = np.where(np.isnan(result.x), start, result.x)
    return np.where(is_root_lower, low, np.where(is_root_higher, high, roots))


def first_score(evaluation: Evaluation, quantile: QuantileOfOutput) -> Floats:
    """Return the best constant for each output, by minimising along one output at a time."""
    data = evaluation.data
    base = log_odds(evaluation)
    if data.is_of_classes and _is_minimum(evaluation, base):
        return base
    if evaluation.n_outputs == 1 and ignores_shift(evaluation):
        return base
    one_group = np.zeros(len(data.rows), np.int64)
    for _ in range(1 if evaluation.n_outputs == 1 else MOST_SWEEPS):
        previous = base.copy()
        score = evaluation.constant(base)
        for output in range(evaluation.n_outputs):
            all_rows = Groups(output, data.rows, data.active_weights, one_group, 1)
            base[output] += best_steps(evaluation, score, all_rows, quantile, one_step=False)[0]
            score[output] = base[output] + (0 if data.offset is None else data.offset[output])
        if np.abs(base - previous).max() < 1e-9:
            break
    # A loss that falls without end has no best constant: there the search has only run out.
    has_run_out = np.abs(base) > 1e15 * (1 + data.mean(np.abs(data.y[0])))
    return np.where(has_run_out, 0.0, base)


def log_odds(evaluation: Evaluation) -> Floats:
    """Return the scores that predict each class's share of the weight, or 0 for a regressor."""
    data = evaluation.data
    if not data.is_of_classes:
        return np.zeros(evaluation.n_outputs)
    if evaluation.n_outputs == 1 or data.labels is not None:
        odds = [np.clip(_class_share(data, y), RAREST, 1 - RAREST) for y in data.y]
        return np.array([np.log(share / (1 - share)) for share in odds])
    shares = [_class_share(data, probabilities) for probabilities in evaluation.y]
    logs = np.log(np.maximum(shares, RAREST))
    return logs - logs.mean()


def _class_share(data: Data, probabilities: Floats) -> float:
    """Return a class's share of the weight. Unweighted labels need only be counted."""
    n_certain = int(np.count_nonzero(probabilities == 1))
    has_fractions = n_certain != np.count_nonzero(probabilities)
    if any(data.comm.gather(len(data.weights) > 0 or has_fractions)):
        return data.mean(probabilities)
    return sum(data.comm.gather(n_certain)) / data.n_active


def _is_minimum(evaluation: Evaluation, base: Floats) -> bool:
    """Whether the gradients at a constant score cancel."""
    data = evaluation.data
    evaluation.at(evaluation.constant(base), loss=False)
    return all(abs(data.mean(g)) <= CLOSE_ENOUGH * data.mean(np.abs(g)) for g in evaluation.g)


def ignores_shift(evaluation: Evaluation) -> bool:
    """Whether adding a constant to every score changes nothing, as in Cox's and ranking losses.

    Then the gradients stay the same under a shift, and they sum to zero at any scores.
    """
    if evaluation.objective.by_row or quantile_of(evaluation.objective) is not None:
        return False
    data = evaluation.data
    score = np.tile(keys.uniform(0, data.n_rows, data.first_row), (evaluation.n_outputs, 1))
    evaluation.at(score, loss=False)
    g = evaluation.g.copy()
    evaluation.at(score + 1, loss=False)
    size = np.abs(g).sum()
    stays = np.abs(evaluation.g - g).sum() <= 1e-5 * size
    weighted_g = g * data.weights / data.weights.mean() if len(data.weights) else g
    cancels = min(abs(g.sum()), abs(weighted_g.sum())) <= 1e-3 * size
    return all(data.comm.gather(bool(stays and cancels)))
