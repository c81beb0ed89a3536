"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gbt.boosters.folds import cross_validate, deal_folds
from gbt.data.dataset import Dataset

AUTO = ("n_estimators", "learning_rate", "max_depth")
DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
SLOWDOWN = 6  # of the final fit against the search
MORE_DATA = 1.4  # all the rows bear a longer path than a fold's
PATIENCE, SEARCH_ROUNDS, FINAL_ROUNDS = 12, 300, 1200
FEWEST_ROWS = 10  # with fewer there is nothing to cross-validate, and the plain defaults stand


def _search_rate(n_rows: int) -> float:
    return float(np.clip(0.15 * (n_rows / 3000) ** 0.25, 0.15, 0.35))


def _count_folds(data: Dataset) -> int:
    """The more that a round costs, the fewer of the four folds are run."""
    classes = 0 if data.classes is None else len(data.classes)
    work = len(data.rows) * (classes if classes > 2 else 1)
    return 4 if work < 3000 else 2 if work < 15_000 else 1


def _climb(badness: Callable[[int], float]) -> int:
    """From the first depth, go deeper while that helps, and otherwise shallower."""
    at = DEPTHS.index(FIRST_DEPTH)
    for step in 1, -1:
        while 0 <= at + step < len(DEPTHS) and badness(DEPTHS[at + step]) < badness(DEPTHS[at]):
            at += step
    return DEPTHS[at]


def tune(model: Any, data: Dataset, seed: int) -> Any:
    """Set each "auto" parameter of an unfitted model, and return it."""
    auto, n_rows = {name for name in AUTO if model._is_auto(name)}, len(data.rows)
    if not auto:
        return model
    groups = n_rows if data.qid is None else len(np.unique(data.active(data.qid)))
    if groups < FEWEST_ROWS:
        return model.set_params(**{name: getattr(type(model), name) for name in auto})
    folds = deal_folds(data, 4, seed)[: _count_folds(data)]
    rate = _search_rate(n_rows) if "learning_rate" in auto else model.learning_rate
    rate = max(rate, _search_rate(n_rows)) if "n_estimators" in auto else rate
    rounds = model.n_estimators if auto == {"max_depth"} else SEARCH_ROUNDS
    quiet = {"early_stopping_rounds": None, "callbacks": None, "verbose": False}

    @cache
    def search(depth: int | None) -> tuple[float, float]:
        trial = model._unfitted().set_params(learning_rate=rate, max_depth=depth, **quiet)
        runs, best = cross_validate(trial, data, folds, seed, rounds, PATIENCE)
        return sum(run._monitor.badness(run._rounds[best]) for run in runs), (best + 1) * rate

    if "max_depth" in auto:
        model.max_depth = _climb(lambda depth: search(depth)[0])
    length = MORE_DATA * search(model.max_depth)[1]
    if "learning_rate" in auto:
        fixed = "n_estimators" not in auto
        model.learning_rate = (
            min(length / model.n_estimators, 1.0)
            if fixed
            else max(rate / SLOWDOWN, length / FINAL_ROUNDS)
        )
    if "n_estimators" in auto:
        model.n_estimators = max(1, round(length / model.learning_rate))
    return model
