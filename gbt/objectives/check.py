"""A numerical check that an objective's derivatives are those of its loss."""

import copy
import inspect
import itertools
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gbt.objectives.base import Objective
from gbt.objectives.evaluation import derivatives


def _examples(link: str | None) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    if link == "softmax":
        return np.eye(3)[random.integers(3, size=200)], random.normal(size=(200, 3))
    binary = link in ("logit", "half_logit")
    y = random.integers(2, size=200) if binary else random.gamma(2.0, size=200)
    return y.astype(float), random.normal(size=200)


def _separates(objective: Objective, y: np.ndarray, score: np.ndarray) -> bool:
    """Whether moving some rows' scores leaves the other rows' gradients as they are."""
    moved, still = score.copy(), np.random.default_rng(0).random(len(y)) < 0.5
    moved[~still] += 0.5
    return np.array_equal(*(derivatives(objective, y, at)[0][still] for at in (score, moved)))


def _with_side(objective: Objective, usual: dict[str, Any], side: dict[str, Any]) -> Objective:
    bound = copy.copy(objective)
    for method in "gradients", "loss":
        function, given = getattr(objective, method), {}
        for name, argument in list(inspect.signature(function).parameters.items())[2:]:
            needed = argument.default is argument.empty and "VAR" not in argument.kind.name
            if needed and name not in usual | side:
                raise ValueError(f"{method} asks for {name!r}: pass check_objective {name}=...")
            if needed or name in side:
                given[name] = (usual | side)[name]
        setattr(bound, method, partial(function, **given))
    return bound


def check_objective(
    objective: Objective, y: Any = None, score: Any = None, tolerance: float = 1e-4, **side: Any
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
    usual_y, usual_score = _examples(objective.link)
    y = usual_y if y is None else np.asarray(y, float)
    shape = y.shape if objective.n_scores == 1 else (len(y), objective.n_scores)
    score = np.resize(usual_score, shape) if score is None else np.asarray(score, float)
    objective = _with_side(objective, {"sample_weight": np.ones(len(y)), "round": 0}, side)
    g, h = derivatives(objective, y, score)
    checks: dict[str, Any] = {}
    if objective.loss(y, score) is not None:
        checks["g"] = g, lambda at, _: np.reshape(objective.loss(y, at), (len(y), -1)).sum(axis=1)  # type: ignore
    if h is not None:
        checks["h"] = h, lambda at, k: derivatives(objective, y, at)[0].reshape(len(y), -1)[:, k]
    if not checks:
        raise ValueError("there is nothing to check g against: define loss(), or return h too")
    errors = {}
    for name, (claimed, function) in checks.items():
        claimed = claimed.reshape(len(y), -1)
        slopes = np.empty((2, *claimed.shape))
        # Unless rows are independent, one row's score moves the others' losses too.
        moves: Any = (
            [slice(None)] if objective.by_row or _separates(objective, y, score) else range(len(y))
        )
        for rows, k in itertools.product(moves, range(claimed.shape[1])):
            step = np.zeros(claimed.shape)
            step[rows, k] = 1e-6
            below, here, above = (
                np.asarray(function(score + side * step.reshape(score.shape), k))
                for side in (-1, 0, 1)
            )
            for way, change in enumerate([here - below, above - here]):
                whole = name == "g" and not isinstance(rows, slice)
                slopes[way, rows, k] = (change.sum() if whole else change[rows]) / 1e-6
        # At a kink, any value between the two slopes is right.
        missed = np.maximum(slopes.min(axis=0) - claimed, claimed - slopes.max(axis=0)).clip(0)
        missed /= np.abs(slopes).mean(axis=0) + np.abs(slopes).mean() + 1e-300
        errors[name] = missed.max()
        if not errors[name] <= tolerance:
            row, k = np.unravel_index(missed.argmax(), missed.shape)
            raise ValueError(
                f"{type(objective).__name__}: {name} is {claimed[row, k]:.6g} at y={y[row]}, "
                f"score={score[row]}, but finite differences give {slopes[:, row, k].mean():.6g}"
            )
    return pd.Series(errors, name="largest error")
