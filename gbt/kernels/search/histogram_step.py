"""One step of growth on histograms: split a batch of nodes, and search their children.

Read `histogram_step`, at the end, first. `gbt.kernels.records` says what tasks, blocks, cells and
phases are, and `bins` is the binned table. Threads can share a histogram's building in two ways:

- *By columns.* Each task takes some blocks of columns, and builds, subtracts and scans a block
  while it is in the cache. But every task must read the g and h of every row.
- *By rows.* Each task adds a piece of the rows to all columns, so each row is read once. But a node
  that is cut into pieces gets several partial histograms, which must then be added up.

`plan_builds` chooses between them for each batch: large batches and sparse tables go by rows.
Subtracting and scanning always go by columns.
"""

from typing import NamedTuple

from gbt.kernels.records import (
    BEST,
    BUILD,
    CLOSE,
    LAST,
    OPEN,
    PARTITION,
    SCAN,
    SEARCH,
    SUBTRACT,
    TAKE_LEVEL,
    Bins,
    Block,
    Growth,
    Rows,
    Rules,
    Search,
)
from gbt.kernels.runtime.arrays import prange, share, signed
from gbt.kernels.runtime.intrinsics import Packed, unpack
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.search.cells import scan_features
from gbt.kernels.search.feature import start_search
from gbt.kernels.search.histogram import (
    add_cells,
    add_to_all_columns,
    add_to_block,
    clear_cells,
    subtract_cells,
)
from gbt.kernels.search.histogram_pool import Pool, make_room, plan_builds, release_slot
from gbt.kernels.search.nodes import collect_best, open_children
from gbt.kernels.search.partition import count_rows, deal_rows, piece_of, place_rows
from gbt.kernels.types import Bools, Bytes, Ints


class HistogramWork(NamedTuple):
    """The arrays of a step. They are handed on packed, which makes a call cheap."""

    bins: Bins
    growth: Growth
    search: Search
    stats: Ints
    rows: Rows
    idle_rows: Rows  # Those that were not drawn are partitioned too, which beats predicting them.
    pool: Pool
    sides: Bytes  # [task, code] 1 if a row with this code goes left
    left_counts: Ints  # [task, parent of the batch] the left rows in the task's piece


@loop
def build_by_rows(task: int, work: Packed) -> None:
    """Add this task's pieces of the nodes that need building to all columns.

    The task that has a node's first piece builds straight into the node's slot. A task's share is
    one range, so at most one of its pieces continues a node. That goes to its partial histogram.
    """
    bins, growth, search, stats, rows, _, pool, _, _ = unpack(work)[0]
    spans = rows.spans
    to_build = pool.to_build[: pool.state[0].n_to_build]
    low, high = share(count_rows(spans, to_build), task, len(pool.partial_nodes))
    pool.partial_nodes[task] = -1
    n_earlier = signed(0)
    for j in range(len(to_build)):
        node = to_build[j]
        start, stop = piece_of(spans, node, n_earlier, low, high)
        n_rows = spans[node, 1] - spans[node, 0]
        n_earlier += n_rows
        # One of several machines may have no rows in a node. Then task 0 just clears its slot.
        must_clear = n_rows == 0 and task == 0
        if start == stop and not must_clear:
            continue
        if start == spans[node, 0]:
            hist = pool.hists[growth.nodes[node].slot]
        else:
            hist = pool.partial_hists[task]
            pool.partial_nodes[task] = node
        for b in range(len(bins.blocks)):
            clear_cells(hist, bins.blocks[b], bins.groups)
        piece = rows.order[start:stop]
        add_to_all_columns(bins, bins.other, search.rules[0], stats, piece, hist)


@loop
def _complete_block(
    bins: Bins,
    rules: Rules,
    block: Block,
    stats: Ints,
    rows: Rows,
    pool: Pool,
    node: int,
    hist: Ints,
) -> None:
    """Make one block of a node's histogram whole: add the partial ones to it, or build it now."""
    if pool.state[0].builds_by_rows:
        for task in range(1, len(pool.partial_nodes)):
            if pool.partial_nodes[task] == node:
                add_cells(hist, pool.partial_hists[task], block, bins.groups)
    else:
        node_rows = rows.order[rows.spans[node, 0] : rows.spans[node, 1]]
        clear_cells(hist, block, bins.groups)
        add_to_block(bins, bins.other, rules, block, stats, node_rows, hist)


@loop
def search_blocks(task: int, phases: int, drawn: Bools, work: Packed) -> None:
    """For each node of the plan, take this task's blocks through build, subtract and scan."""
    bins, growth, search, stats, rows, _, pool, _, _ = unpack(work)[0]
    n_tasks = len(search.counters)
    groups = bins.groups
    # Half of a tree's histograms are on its last level. Built in one place, they stay in the cache.
    are_fleeting = phases & LAST and phases & SEARCH == SEARCH and not pool.state[0].builds_by_rows
    for j in range(pool.state[0].n_planned):
        item = pool.plan[j]
        has_sibling = item.sibling >= 0
        current = start_search(growth, search, task, item.node, item.batch_index)
        sibling = current
        if has_sibling:  # A pair's indices in the batch differ only in their lowest bit.
            sibling = start_search(growth, search, task, item.sibling, item.batch_index ^ 1)
        hist = pool.hists[growth.nodes[current.node].slot]
        if are_fleeting and item.needs_building:
            hist = pool.partial_hists[0]
        sibling_hist = pool.hists[growth.nodes[sibling.node].slot]  # the parent's, until subtracted

        for b in range(task, len(bins.blocks), n_tasks):
            block = bins.blocks[b]
            features = bins.order[groups[block.start].place : groups[block.stop - 1].place_end]
            if phases & BUILD and item.needs_building:
                _complete_block(bins, search.rules[0], block, stats, rows, pool, item.node, hist)
            if phases & SUBTRACT and has_sibling:
                subtract_cells(sibling_hist, hist, block, groups)
            if phases & SCAN:
                scan_features(growth, search, current, features, drawn, hist)
            if phases & SCAN and has_sibling:
                scan_features(growth, search, sibling, features, drawn, sibling_hist)


@loop
def release_unneeded(phases: int, growth: Growth, pool: Pool, parents: Ints, nodes: Ints) -> None:
    """Free the histograms that no child will be derived from."""
    if phases & SCAN:
        for j in range(len(nodes)):
            if phases & LAST or growth.splits[nodes[j]].feature < 0:
                release_slot(pool, growth.nodes[nodes[j]])
    if phases & CLOSE:
        for j in range(len(parents)):
            release_slot(pool, growth.nodes[parents[j]])


@kernel
def histogram_step(phases: int, parents: Ints, nodes: Ints, drawn: Bools, work: Packed) -> None:
    """Split `parents` into `nodes`, and find the best split of each on its `drawn` columns.

    `nodes` are consecutive, with each left child before its sibling. `parents` is empty for the
    root, and for nodes that are searched again. One machine runs all the `phases` in one call.
    Dask's workers stop between them to exchange sums.
    """
    bins, growth, search, _, rows, idle_rows, pool, sides, left_counts = unpack(work)[0]
    n_tasks = len(search.counters)
    rules = search.rules[0]
    state = pool.state[0]
    features = search.features

    if phases & OPEN:
        open_children(growth, rules, features, parents, nodes[0])

    if phases & PARTITION:
        has_idle_rows = idle_rows.spans[0, 1] > 0
        for are_idle in range(1 + has_idle_rows):
            moved = idle_rows if are_idle else rows
            is_large = count_rows(moved.spans, parents) >= state.rows_to_share_partition
            pieces = n_tasks if is_large else 1
            for task in prange(pieces):
                deal_rows(
                    signed(task), pieces, bins, growth, features, moved, parents, sides, left_counts
                )
            for task in prange(pieces):
                place_rows(signed(task), pieces, growth.nodes, moved, parents, left_counts)

    if phases & BUILD:
        make_room(growth, pool, parents, nodes)
        plan_builds(growth, rows.spans, pool, nodes, len(parents) > 0)
        if state.builds_by_rows:
            for task in prange(len(pool.partial_nodes)):
                build_by_rows(signed(task), work)

    if phases & SEARCH:  # which is any of BUILD, SUBTRACT and SCAN
        for task in prange(n_tasks):
            search_blocks(signed(task), phases, drawn, work)
    if phases & SCAN:
        collect_best(growth, search.best, nodes)

    # Only these two purposes settle a split. After any other, the same histograms are needed again.
    if rules.purpose == BEST or rules.purpose == TAKE_LEVEL:
        release_unneeded(phases, growth, pool, parents, nodes)
