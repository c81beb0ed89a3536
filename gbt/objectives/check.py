"""A numerical check that an objective's derivatives are those of its loss."""

import copy
import inspect
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gbt.kernels.types import Floats
from gbt.objectives.base import Objective
from gbt.objectives.interface import derivatives

N_EXAMPLES = 200
STEP = 1e-6  # of the finite differences

# Gets scores and the output that was moved. Returns, for each row, what is being differentiated.
Differentiated = Callable[[Floats, int], Floats]


def check_objective(
    objective: Objective,
    y: ArrayLike | None = None,
    score: ArrayLike | None = None,
    tolerance: float = 1e-4,
    **side: object,
) -> pd.Series:
    """Test an objective's derivatives against finite differences.

    Parameters
    ----------
    objective : Objective
    y, score : array-like, optional
        Where to test. By default, 200 random points that suit the objective's link.
    tolerance : float, default 1e-4
        The largest error allowed, relative to the derivative's size.
    **side
        Whatever else its methods name, such as `event=died`.

    Returns
    -------
    Series
        The largest error of g (against `loss`) and of h (against g), for those that it defines.

    Raises
    ------
    ValueError
        If a derivative is wrong, with the point at which it is worst.
    """
    targets, scores = _test_points(objective, y, score)
    n_rows = len(targets)
    objective = _with_named_arguments(objective, n_rows, side)

    def row_losses(moved: Floats, output: int) -> Floats:
        return np.asarray(objective.loss(targets, moved)).reshape(n_rows, -1).sum(axis=1)

    def row_gradients(moved: Floats, output: int) -> Floats:
        return derivatives(objective, targets, moved)[0].reshape(n_rows, -1)[:, output]

    g, h = derivatives(objective, targets, scores)
    checks = []
    if objective.loss(targets, scores) is not None:
        checks.append(("g", g, row_losses))
    if h is not None:
        checks.append(("h", h, row_gradients))
    if not checks:
        raise ValueError("there is nothing to check g against: define loss(), or return h too")

    is_by_row = objective.by_row or _has_independent_rows(objective, targets, scores)
    largest_errors = {}
    for name, claimed, function in checks:
        claimed = claimed.reshape(n_rows, -1)
        slopes = _one_sided_slopes(function, scores, is_by_row, adds_rows=name == "g")
        # At a kink, any value between the slopes on its two sides is right.
        errors = np.maximum(slopes.min(axis=0) - claimed, claimed - slopes.max(axis=0)).clip(0)
        errors /= np.abs(slopes).mean(axis=0) + np.abs(slopes).mean() + 1e-300
        largest_errors[name] = errors.max()
        if not errors.max() <= tolerance:
            row, output = np.unravel_index(errors.argmax(), errors.shape)
            raise ValueError(
                f"{type(objective).__name__}: {name} is {claimed[row, output]:.6g} at "
                f"y={targets[row]}, score={scores[row]}, but finite differences give "
                f"{slopes[:, row, output].mean():.6g}"
            )
    return pd.Series(largest_errors, name="largest error")


def _test_points(
    objective: Objective, y: ArrayLike | None, score: ArrayLike | None
) -> tuple[Floats, Floats]:
    """Return the given targets and scores, with random ones in place of those that are None."""
    random = np.random.default_rng(0)
    if objective.link == "softmax":
        random_y = np.eye(3)[random.integers(3, size=N_EXAMPLES)]
    elif objective.link in ("logit", "half_logit"):
        random_y = random.integers(2, size=N_EXAMPLES).astype(float)
    else:
        random_y = random.gamma(2.0, size=N_EXAMPLES)
    random_scores = random.normal(size=random_y.shape)

    targets = random_y if y is None else np.asarray(y, float)
    shape = targets.shape if objective.n_scores == 1 else (len(targets), objective.n_scores)
    scores = np.resize(random_scores, shape) if score is None else np.asarray(score, float)
    return targets, scores


def _with_named_arguments(objective: Objective, n_rows: int, side: dict[str, object]) -> Objective:
    """Return a copy whose methods take only y and the score, with their other arguments bound."""
    available = {"sample_weight": np.ones(n_rows), "round": 0, **side}
    bound = copy.copy(objective)
    for method_name in "gradients", "loss":
        method = getattr(objective, method_name)
        values = {}
        for name, argument in list(inspect.signature(method).parameters.items())[2:]:
            is_starred = argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
            is_required = argument.default is argument.empty and not is_starred
            if is_required and name not in available:
                raise ValueError(
                    f"{method_name} asks for {name!r}: pass check_objective {name}=..."
                )
            if is_required or name in side:
                values[name] = available[name]
        setattr(bound, method_name, partial(method, **values))
    return bound


def _has_independent_rows(objective: Objective, y: Floats, score: Floats) -> bool:
    """Whether moving some rows' scores leaves the other rows' gradients as they are."""
    stays = np.random.default_rng(0).random(len(y)) < 0.5
    moved = score.copy()
    moved[~stays] += 0.5
    g_before, _ = derivatives(objective, y, score)
    g_after, _ = derivatives(objective, y, moved)
    return np.array_equal(g_before[stays], g_after[stays])


def _one_sided_slopes(
    function: Differentiated, score: Floats, is_by_row: bool, adds_rows: bool
) -> Floats:
    """Return the finite differences below and above each score, as [side, row, output].

    If rows are independent, they are all moved at once. Otherwise they are moved one at a time,
    and with `adds_rows` a row's slope is that of the sum over all rows, as a gradient is.
    """
    n_rows = len(score)
    n_outputs = score.size // n_rows
    slopes = np.empty((2, n_rows, n_outputs))
    moves: Sequence[slice | int] = [slice(None)] if is_by_row else range(n_rows)
    for rows in moves:
        for output in range(n_outputs):
            step = np.zeros((n_rows, n_outputs))
            step[rows, output] = STEP
            below = function(score - step.reshape(score.shape), output)
            here = function(score, output)
            above = function(score + step.reshape(score.shape), output)
            for side, change in enumerate([here - below, above - here]):
                difference = change.sum() if adds_rows and not is_by_row else change[rows]
                slopes[side, rows, output] = difference / STEP
    return slopes
