"""Prepare `gbt.kernels.growth.retries` for a splitter, and for each of its trees."""

from functools import cache

import numpy as np

from gbt.growth.criteria import read_criterion
from gbt.growth.settings import Problem, Scoring, Settings
from gbt.kernels.growth.retries import Retries
from gbt.kernels.records import Rows, Search
from gbt.kernels.types import Bools

SAME_TARGET = 1e-9  # Targets that differ by less than this share of their size differ by rounding.


def new_retries(settings: Settings, search: Search, rows: Rows, all_columns: Bools) -> Retries:
    return Retries(
        are_wanted=settings.redraw or settings.splits_at_no_gain,
        rules=search.rules,
        counters=search.counters,
        saved_rules=np.empty_like(search.rules),
        saved_counters=np.empty_like(search.counters),
        rows=rows,
        all_columns=all_columns,
        n_classes=settings.n_classes,
        # An oblivious tree does so a level at a time.
        splits_at_no_gain=settings.splits_at_no_gain and settings.growth != "oblivious",
        criterion=0,
        g=np.empty((0, 0)),
        rounding=0.0,
    )


@cache
def _gini(n_classes: int) -> Scoring:
    return read_criterion("gini", n_classes)


def for_tree(retries: Retries, settings: Settings, problem: Problem) -> Retries:
    """The same, with what a split at no gain needs to know of this tree."""
    if not settings.splits_at_no_gain:
        return retries
    if settings.n_classes:
        return retries._replace(criterion=_gini(settings.n_classes).address())
    g = np.array(problem.g, order="C", ndmin=2)
    rounding = SAME_TARGET * float(np.abs(g).max())
    return retries._replace(criterion=settings.scoring.address(), g=g, rounding=rounding)
