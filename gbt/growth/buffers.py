"""Allocate the arrays of `gbt.kernels.records` that all splitters need. Kernels allocate none."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gbt.data.layout import cell_counts
from gbt.growth.settings import Settings
from gbt.kernels import records
from gbt.kernels.data.sorting import DIGITS
from gbt.kernels.growth.heap import HEAP_ITEM
from gbt.kernels.growth.queues import QUEUE_STATE, Queue
from gbt.kernels.search.shortcuts.scratch import new_screen
from gbt.kernels.search.vector import N_SETTINGS
from gbt.kernels.types import Records

PAD = 16  # unused elements between the scratch of two tasks, so that they share no cache line
Element = TypeVar("Element", bound=np.generic)


def lengthened(array: NDArray[Element], length: int) -> NDArray[Element]:
    """A copy whose first axis has this length, filled up with zeros."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def new_rows(n_rows: int, n_nodes: int) -> records.Rows:
    order, spare = np.empty((2, n_rows), np.uint32)
    return records.Rows(order, spare, spans=np.zeros((n_nodes, 2), np.int64))


def _words_for(n_categories: int) -> int:
    return (n_categories + 63) // 64


def empty_growth(n_lanes: int, n_categories: int) -> records.Growth:
    """A tree with room for no nodes yet."""
    return records.Growth(
        nodes=np.zeros(0, records.NODE),
        sums=np.zeros((0, n_lanes), np.int64),
        splits=np.zeros(0, records.SPLIT),
        left_sums=np.zeros((0, n_lanes), np.int64),
        category_sets=np.zeros((0, _words_for(n_categories)), np.int64),
    )


def empty_queue(settings: Settings) -> Queue:
    state = np.zeros(1, QUEUE_STATE)
    state["is_leafwise"] = settings.growth == "leafwise"
    return Queue(state, waiting=np.zeros(0, HEAP_ITEM), parents=np.zeros(0, np.int64))


def longer_queue(queue: Queue, n_nodes: int) -> Queue:
    """The same queue, with room for the leaves of a tree of so many nodes."""
    n_leaves = (n_nodes + 1) // 2
    return Queue(queue.state, lengthened(queue.waiting, n_leaves), np.empty(n_leaves, np.int64))


def new_search(
    settings: Settings, features: Records, n_tasks: int, batch_size: int, n_categories: int
) -> records.Search:
    """A search that has no room yet for ordering categories, or for the plain scan."""
    n_lanes = settings.lanes
    n_buckets = int(cell_counts(features).max())
    features = features.copy()
    features["monotone"] = 0 if settings.monotone is None else settings.monotone
    best = records.Best(
        splits=np.zeros((n_tasks, batch_size), records.SPLIT),
        left_sums=np.zeros((n_tasks, batch_size, n_lanes), np.int64),
        category_sets=np.zeros((n_tasks, batch_size, _words_for(n_categories)), np.int64),
    )
    # `vector_gain` finds its settings after the statistics of the two sides.
    criterion_input = np.zeros((n_tasks, 2 * n_lanes + PAD))
    after_sides = criterion_input[:, 2 * settings.scoring.n_read :]
    after_sides[:, :N_SETTINGS] = settings.reg_lambda, settings.reg_alpha, settings.n_scores
    return records.Search(
        rules=settings.as_rules(),
        features=features,
        units=np.zeros(n_lanes),
        best=best,
        running_sums=np.zeros((n_tasks, n_lanes + PAD), np.int64),
        criterion_input=criterion_input,
        counters=np.zeros(n_tasks, records.COUNTERS),
        bin_numbers=np.arange(n_buckets),
        screen=new_screen(n_tasks, n_buckets),
        categories=None,
        scan_log=None,
    )


def new_categories(
    n_ranks: int, n_tasks: int, n_categories: int, n_lanes: int
) -> records.Categories:
    length = n_categories + PAD
    return records.Categories(
        ranks=np.zeros(n_ranks, np.int64),
        keys=np.zeros((n_tasks, length)),
        buckets=np.zeros((n_tasks, length, n_lanes), np.int64),
        bins=np.zeros((n_tasks, length), np.int64),
        spare=np.empty((n_tasks, 3, length + DIGITS), np.int64),
    )


def new_scan_log(features: Records, n_tasks: int) -> records.ScanLog:
    """Room for the plain scan's scores. The arrays that only one purpose needs are empty."""
    n_cuts = features["size"] + 1  # The last is where the steps of the highest candidate end.
    return records.ScanLog(
        scores=np.empty((n_tasks, 2, cell_counts(features).max()), records.SCORE),
        trace=np.empty((n_tasks, 0), records.CANDIDATE),
        level_steps=np.empty((2, 0), np.int64),
        first_cuts=n_cuts.cumsum() - n_cuts,
        feature_gains=np.empty((0, 0)),
    )
