"""Split an impure node although no split gains anything.

On XOR, either first split leaves both sides as mixed as before, and only the second one gains.
A single tree or a forest therefore searches such a node again, and takes any allowed candidate.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gbt.data.layout import ragged_range
from gbt.growth.criteria import read_criterion
from gbt.growth.oblivious import share_split
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.records import BEST
from gbt.kernels.types import Ints

ANY_GAIN = -1e200  # a γ that every candidate beats
SAME_TARGET = 1e-9  # Targets that differ by less than this share of their size differ by rounding.


def _stuck(splitter: Splitter, nodes: Ints) -> Ints:
    """The nodes that found no split, though they have enough rows, and those differ in y."""
    nodes = splitter.worth_searching_again(nodes)
    if splitter.settings.n_classes or not len(nodes):
        return nodes
    # Lay the nodes' gradients end to end, and find the range of each node's.
    starts, stops = splitter.rows.spans[nodes].T
    sizes = stops - starts
    rows = splitter.rows.order[ragged_range(starts, sizes)]
    g = np.atleast_2d(splitter.problem.g)[:, rows]
    firsts = sizes.cumsum() - sizes
    spread = np.maximum.reduceat(g, firsts, axis=1) - np.minimum.reduceat(g, firsts, axis=1)
    if not spread.any():
        return NO_NODES
    return nodes[spread.max(axis=0) > SAME_TARGET * np.abs(splitter.problem.g).max()]


@contextmanager
def _taking_any_gain(splitter: Splitter) -> Iterator[None]:
    """Let any allowed candidate win.

    A tree of classes searches by Gini meanwhile. The error rate is flat over most thresholds, so by
    its ties a tree would peel off one row at a time.
    """
    settings = splitter.settings
    counted = splitter.search.counters.copy()
    if settings.n_classes:
        gini = read_criterion("gini", settings.n_classes).criterion
        splitter.settings = replace(settings, scoring=settings.scoring._replace(criterion=gini))
    splitter.rules["gamma"] = ANY_GAIN
    try:
        yield
    finally:
        splitter.settings = settings
        splitter.rules["gamma"] = settings.min_split_gain
        splitter.search.counters[:] = counted  # These candidates were counted the first time.
        splitter.set_purpose(BEST)


def split_at_no_gain(splitter: Splitter, nodes: Ints) -> None:
    """Give each of the searched `nodes` that is stuck a split, if its rows can be told apart."""
    stuck = _stuck(splitter, nodes)
    if not len(stuck):
        return
    with _taking_any_gain(splitter):
        splitter.search_nodes(stuck, splitter.all_columns)
    has_split = splitter.gains[stuck] > -np.inf
    splitter.gains[stuck[has_split]] = 0.0


def share_split_at_no_gain(splitter: Splitter, leaves: Ints) -> Ints:
    """The same for an oblivious level: choose the split that the most stuck leaves can take."""
    splitter.gains[leaves] = -np.inf
    stuck = _stuck(splitter, leaves)
    if not len(stuck):
        return NO_NODES
    with _taking_any_gain(splitter):
        splitter.search_nodes(stuck, splitter.all_columns)
        level = share_split(splitter, stuck, splitter.all_columns)
    splitter.gains[level] = 0.0
    return level
