"""Prepare `gbt.kernels.growth.retries` for one tree."""

import numpy as np

from gbt.growth.criteria import read_criterion
from gbt.growth.settings import Problem, Settings
from gbt.kernels.growth.retries import Retries
from gbt.kernels.records import Rows, Search
from gbt.kernels.types import Bools

SAME_TARGET = 1e-9  # Targets that differ by less than this share of their size differ by rounding.


def retries_for(
    settings: Settings, problem: Problem, search: Search, rows: Rows, all_columns: Bools
) -> Retries | None:
    """None if every node that finds no split is to stay a leaf."""
    if not (settings.redraw or settings.splits_at_no_gain):
        return None
    scoring = settings.scoring
    g = np.empty((0, 0))
    if settings.splits_at_no_gain and settings.n_classes:
        scoring = read_criterion("gini", settings.n_classes)
    elif settings.splits_at_no_gain:
        g = np.array(problem.g, order="C", ndmin=2)
    return Retries(
        rules=search.rules,
        counters=search.counters,
        saved_rules=np.empty_like(search.rules),
        saved_counters=np.empty_like(search.counters),
        rows=rows,
        all_columns=all_columns,
        n_classes=settings.n_classes,
        # An oblivious tree does so a level at a time.
        splits_at_no_gain=settings.splits_at_no_gain and settings.growth != "oblivious",
        criterion=scoring.address(),
        g=g,
        rounding=SAME_TARGET * float(np.abs(g).max(initial=0)),
    )
