"""Calibrate probabilities: scale and shift the raw scores until they suit held-out rows.

With two classes this is Platt's scaling (1999). With more, all the scores share one scale, the
inverse of a temperature, and each has a shift of its own. The scale is always positive, so the rows
keep their order, and monotone constraints still hold.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from gbt.data.checked import Data
from gbt.data.folds import Folds, strata
from gbt.kernels.types import Floats
from gbt.model.ensemble import FLOOR, SCALE, SHIFT
from gbt.objectives.links import log_odds_factor
from gbt.objectives.metrics import true_probabilities

SMALLEST_SCALE = 0.02
UNKNOWN_SHARE = 0.1  # of the held-out rows, whose class their fold may have no other row of
FLOORS = 2.0**-16, 2.0**4  # the least and the greatest that a forest's shares are given
MOST_STEPS = 50
HALVINGS = 12
SMALL_GAIN = 1e-6  # A step that would lower the log loss by less than this is not taken.


class Fitted(NamedTuple):
    loss: float
    scale: float
    shifts: Floats


def with_known_classes(data: Data, folds: Folds) -> Folds:
    """The folds, less each held-out row of a class that its fold has no training row of.

    The whole model knows that class, so the fold's failure on it says nothing of the model.
    """
    if data.classes is None:
        return folds
    class_of_row = strata(data)
    kept = []
    for train, held in folds:
        is_known = data.comm.sum(np.bincount(class_of_row[train], minlength=data.n_classes)) > 0
        kept.append((train, held[is_known[class_of_row[held]]]))
    sizes = [[len(held) for _, held in each] for each in (folds, kept)]
    n_held, n_kept = data.comm.sum(np.sum(sizes, axis=1))
    if n_kept < (1 - UNKNOWN_SHARE) * n_held:
        raise ValueError(
            "calibration=True cannot judge a class that has no row in the other folds, as in "
            f"{n_held - n_kept} of {n_held} held-out rows here: give cv a splitter that "
            "stratifies, or leave out the classes that lie in one row or in one group"
        )
    return kept


def _newton_step(
    data: Data, y: Floats, z: Floats, p: Floats, scale: float
) -> tuple[float, Floats, float]:
    """The step of the scale, that of the shifts, and the fall in the log loss that they promise.

    The shifts' hessian is taken as diagonal, with Friedman's factor K / (K - 1). That is exact for
    two classes, and lets the shifts be eliminated from the equation of the scale.
    """
    deviations = z - (p * z).sum(axis=0)
    of_scale = [((p - y) * z).sum(axis=0), (p * deviations**2).sum(axis=0)]
    means = data.means(np.vstack([*of_scale, p - y, p * (1 - p), p * deviations]))
    g_scale, h_scale = means[:2]
    g_shifts, h_shifts, h_both = means[2:].reshape(3, -1)
    h_shifts = h_shifts * len(z) / (len(z) - 1) + 1e-12

    curvature = max(h_scale - (h_both**2 / h_shifts).sum(), 1e-3 * h_scale) + 1e-12
    scale_step = -(g_scale - (h_both * g_shifts / h_shifts).sum()) / curvature
    scale_step = max(scale_step, SMALLEST_SCALE - scale)  # The shifts' step depends on it.
    shift_steps = -(g_shifts + h_both * scale_step) / h_shifts
    return scale_step, shift_steps, -(g_scale * scale_step + (g_shifts * shift_steps).sum()) / 2


def _fit(data: Data, y: Floats, z: Floats, offset: Floats, scale: float, shifts: Floats) -> Fitted:
    """Minimise the log loss of softmax(scale × z + shifts + offset), from the values given."""
    # As in Platt's paper, the targets stay just short of 0 and 1. Otherwise classes that never
    # overlap would ask for an infinite scale.
    y = (data.n_active * y + 1) / (data.n_active + len(y))

    def evaluate(scale: float, shifts: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scale * z + shifts[:, None] + offset, axis=0)
        return -data.means((y * logs).sum(axis=0)[None])[0], np.exp(logs)

    loss, p = evaluate(scale, shifts)
    for _ in range(MOST_STEPS):
        scale_step, shift_steps, promised = _newton_step(data, y, z, p, scale)
        if promised < SMALL_GAIN:
            break
        for length in 0.5 ** np.arange(HALVINGS):
            trial = scale + length * scale_step, shifts + length * shift_steps
            trial_loss, trial_p = evaluate(*trial)
            if trial_loss < loss:
                break
        else:
            break
        (scale, shifts), loss, p = trial, trial_loss, trial_p
    return Fitted(loss, scale, shifts)


def _calibrate_shares(data: Data, shares: Floats, last: Floats | None) -> Floats:
    """[SHIFT, SCALE or FLOOR, class] for a forest, whose ln(share + floor) is taken as a score.

    The floor says what a share of 0 is worth. A few deep trees give it to many rows of the class,
    and need a high floor, while rare events need a low one. Each round may halve it or double it.
    """
    if last is None:
        last = np.array([[0.0], [1.0], [0.5]]).repeat(len(shares), axis=1)
    y = true_probabilities(data, len(shares))
    shares = np.maximum(shares, 0)

    def fit_with(floor: float) -> Fitted:
        z = np.log(shares + floor)
        return _fit(data, y, z, np.zeros((1, 1)), last[SCALE, 0], last[SHIFT])

    floors = np.unique(np.clip(last[FLOOR, 0] * np.array([0.5, 1, 2]), *FLOORS))
    best, floor = min(zip(map(fit_with, floors), floors), key=lambda tried: tried[0].loss)
    return np.array(np.broadcast_arrays(best.shifts, best.scale, floor))


def calibrate_probabilities(data: Data, link: str, score: Floats, last: Floats | None) -> Floats:
    """[SHIFT or SCALE, output] for held-out scores. The search starts from the `last` round's."""
    if link == "shares":
        return _calibrate_shares(data, score, last)
    factor = log_odds_factor(link, len(score))
    offset = np.zeros(score.shape) if data.offset is None else factor * data.offset
    z = factor * score - offset
    found = np.array([np.zeros(len(z)), np.ones(len(z))]) if last is None else last.copy()

    if len(z) == data.n_classes:
        y = true_probabilities(data, len(z))
        _, scale, shifts = _fit(data, y, z, offset, found[SCALE, 0], factor * found[SHIFT])
        found[SCALE] = scale
        found[SHIFT] = shifts / factor
        return found

    # One score stands for two classes, of which the first has the score 0. So does each label's.
    with_zero = np.array([[0.0], [1.0]])
    for k, y in enumerate(data.y):
        start = found[SCALE, k], np.array([0.0, factor * found[SHIFT, k]])
        pair = np.array([1 - y, y]), with_zero * z[k], with_zero * offset[k]
        _, scale, shifts = _fit(data, *pair, *start)
        found[SCALE, k] = scale
        found[SHIFT, k] = (shifts[1] - shifts[0]) / factor
    return found
