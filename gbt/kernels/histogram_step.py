"""One step of growth on histograms: split a batch of nodes and search their children.

Only the smaller child of a split is built from its rows. The larger takes over its parent's
histogram and subtracts its sibling's.
"""

from typing import NamedTuple

from gbt.kernels.histogram import add_narrow, add_scaled, add_sparse, add_wide, clear, fill_implied
from gbt.kernels.jit import Array, Record, inline, kernel, large_task, loop, prange, share, signed
from gbt.kernels.nodes import collect_best, open_children
from gbt.kernels.partition import batch_rows, collect_rows, deal_rows, piece
from gbt.kernels.records import (
    BUILD,
    CLOSE,
    NARROW,
    OPEN,
    PARTITION,
    SCAN,
    SUBTRACT,
    WIDE,
    Bins,
    Growth,
    H,
    Rows,
    Search,
)
from gbt.kernels.scan import flag_loses, scan_feature, start_search

BLOCK_COLUMNS = 32  # so many histograms stay in the second-level cache together
# `Workspace.state`: the height of `free`, the length of `built`, which pass of the partition is
# due, whether this step's tasks share out its rows, and three settings.
FREE, PLANNED, SECOND_PASS, BY_ROWS, BY_HESSIAN, ROWS_TO_SHARE, ROWS_TO_DEAL = range(7)


class Workspace(NamedTuple):
    pool: Array  # [slot, cell, lane] the histograms
    free: Array  # a stack of unused slots
    state: Array
    built: Array  # the nodes to build from their rows,
    derived: Array  # and the sibling of each that is found by subtraction, or -1
    partial: Array  # [task, cell, lane] a task's part of a node that an earlier task began,
    partial_of: Array  # [task] and which node that is, or -1
    sides: Array  # [task, bin] for the partition
    lefts: Array  # [task, node of the batch] for the partition
    identity: Array  # 0, 1, 2, ...: in a histogram, bucket b is bin b


@large_task
def partition_rows(
    phases: int, parents: Array, first: int, count: int,
    bins: Bins, growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    task: int,
) -> None:  # fmt: skip
    tasks = len(search.best) if batch_rows(rows.spans, parents) >= work.state[ROWS_TO_DEAL] else 1
    if work.state[SECOND_PASS]:
        collect_rows(growth.nodes, rows, parents, work.lefts, task, tasks)
    else:
        deal_rows(bins, growth, search.features, rows, parents, work.sides, work.lefts, task, tasks)


@loop
def plan_builds(
    growth: Growth, spans: Array, work: Workspace, parents: Array, first: int, count: int
) -> None:
    """Decide which of the new nodes are built and which are derived, and give each a slot."""
    planned, node = 0, first
    while node < first + count:
        built, derived = node, -1
        if len(parents) and growth.nodes[growth.nodes[node].parent].slot >= 0:
            if work.state[BY_HESSIAN]:  # machines hold different rows, but agree on H
                right = growth.sums[node + 1, H] < growth.sums[node, H]
            else:
                right = spans[node + 1, 1] - spans[node + 1, 0] < spans[node, 1] - spans[node, 0]
            built, derived = node + right, node + 1 - right
            parent = growth.nodes[growth.nodes[node].parent]
            growth.nodes[derived].slot, parent.slot = parent.slot, -1
        work.state[FREE] -= 1
        growth.nodes[built].slot = work.free[work.state[FREE]]
        work.built[planned], work.derived[planned] = built, derived
        planned, node = planned + 1, node + 1 + (derived >= 0)
    work.state[PLANNED] = planned
    work.state[BY_ROWS] = batch_rows(spans, work.built[:planned]) >= work.state[ROWS_TO_SHARE]


@large_task
def build_rows(
    phases: int, parents: Array, first: int, count: int,
    bins: Bins, growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    task: int,
) -> None:  # fmt: skip
    """Build by sharing out the rows: each task adds its pieces to every column."""
    built = work.built[: work.state[PLANNED]]
    low, high = share(batch_rows(rows.spans, built), task, len(work.partial))
    passed, width = 0, bins.narrow_rows.shape[1]
    work.partial_of[task] = -1
    for j in range(len(built)):
        node = built[j]
        start, stop = piece(rows.spans, node, passed, low, high)
        size = rows.spans[node, 1] - rows.spans[node, 0]
        passed += size
        if start == stop and (size or task):  # the first task clears a node with no rows here
            continue
        hist, own = work.pool[growth.nodes[node].slot], rows.order[start:stop]
        if start > rows.spans[node, 0]:
            hist, work.partial_of[task] = work.partial[task], node
        clear(hist, 0, len(hist))
        for column in range(0, width, BLOCK_COLUMNS):
            add_narrow(
                bins.narrow_rows, column, min(column + BLOCK_COLUMNS, width), stats, own, hist
            )
        if bins.wide_rows.shape[1]:
            add_wide(bins.wide_rows, signed(0), bins.wide_rows.shape[1], stats, own, hist)
        if len(bins.row_cells):
            add_sparse(bins, stats, own, hist)


@inline
def scan_block(
    bins: Bins, growth: Growth, search: Search, work: Workspace, block: Record,
    task: int, node: int, place: int, weight: float,
) -> None:  # fmt: skip
    hist = work.pool[growth.nodes[node].slot]
    drawn = search.drawn[place if len(search.drawn) > 1 else 0]
    for at in range(block.place, block.place_end):
        f = bins.order[at]
        if drawn[f]:
            feature = search.features[f]
            cells = hist[feature.first : feature.first + feature.size + (feature.missing >= 0)]
            if feature.implied >= 0:
                if len(cells) == 2 and flag_loses(
                    growth, search, task, node, place, weight, cells[1 - feature.implied]
                ):
                    continue
                fill_implied(cells, feature.implied, growth.sums[node])
            scan_feature(
                growth, search, task, node, place, weight,
                f, cells[: feature.size], work.identity, cells[feature.size :],
            )  # fmt: skip
            if len(search.feature_gains):
                search.feature_gains[place, f] = search.best[task, place].gain
                start_search(growth, search, task, node, place)


@large_task
def search_blocks(
    phases: int, parents: Array, first: int, count: int,
    bins: Bins, growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    task: int,
) -> None:  # fmt: skip
    """Take this task's blocks of columns through build, subtract and scan while they are hot."""
    for j in range(work.state[PLANNED]):
        built, derived = work.built[j], work.derived[j]
        hist = work.pool[growth.nodes[built].slot]
        own = rows.order[rows.spans[built, 0] : rows.spans[built, 1]]
        weights = (
            start_search(growth, search, task, built, built - first),
            start_search(growth, search, task, derived, derived - first) if derived >= 0 else 0.0,
        )
        for b in range(task, len(bins.blocks), len(search.best)):
            block = bins.blocks[b]
            if phases & BUILD and work.state[BY_ROWS]:
                for other in range(1, len(work.partial)):
                    if work.partial_of[other] == built:
                        add_scaled(work.partial[other], 1, hist, block.cell, block.cell_end)
            elif phases & BUILD:
                clear(hist, block.cell, block.cell_end)
                if block.storage == NARROW:
                    add_narrow(bins.narrow_rows, block.column, block.column_end, stats, own, hist)
                elif block.storage == WIDE:
                    add_wide(bins.wide_rows, block.column, block.column_end, stats, own, hist)
            if phases & SUBTRACT and derived >= 0:
                sibling = work.pool[growth.nodes[derived].slot]
                add_scaled(hist, -1, sibling, block.cell, block.cell_end)
            if phases & SCAN:
                for side in range(1 + (derived >= 0)):
                    node = derived if side else built
                    scan_block(
                        bins, growth, search, work, block, task, node, node - first, weights[side]
                    )


@inline
def release(work: Workspace, node: Record) -> None:
    if node.slot >= 0:
        work.free[work.state[FREE]], node.slot = node.slot, -1
        work.state[FREE] += 1


@loop
def finish_step(
    phases: int, growth: Growth, search: Search, work: Workspace, parents: Array,
    first: int, count: int,
) -> None:  # fmt: skip
    """Settle each new node's best split, and free the histograms that no child will need."""
    if phases & SCAN:
        collect_best(growth, search.best, search.best_sums, search.best_members, first, count)
        for node in range(first, first + count):
            if growth.splits[node].feature < 0:
                release(work, growth.nodes[node])
    if phases & CLOSE:
        for j in range(len(parents)):
            release(work, growth.nodes[parents[j]])


@kernel
def histogram_step(
    phases: int, parents: Array, first: int, count: int,
    bins: Bins, growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
) -> None:  # fmt: skip
    """Split `parents`, and search the `count` new nodes from `first`.

    One machine runs all the phases in one call. Several stop between phases to exchange sums.
    """
    tasks = len(search.best)
    if phases & OPEN:
        open_children(growth, search.rules[0], search.monotone, parents, first)
    for second in range(2 if phases & PARTITION else 0):
        work.state[SECOND_PASS] = second
        if batch_rows(rows.spans, parents) < work.state[ROWS_TO_DEAL]:
            partition_rows(
                phases, parents, first, count, bins, growth, search, stats, rows, work, signed(0)
            )
        else:
            for task in prange(tasks):
                partition_rows(
                    phases, parents, first, count, bins, growth, search, stats, rows, work,
                    signed(task),
                )  # fmt: skip
    if phases & BUILD:
        plan_builds(growth, rows.spans, work, parents, first, count)
    if phases & BUILD and work.state[BY_ROWS]:  # otherwise `search_blocks` builds by columns
        for task in prange(len(work.partial)):
            build_rows(
                phases, parents, first, count, bins, growth, search, stats, rows, work,
                signed(task),
            )  # fmt: skip
    if phases & (BUILD | SUBTRACT | SCAN):
        for task in prange(tasks):
            search_blocks(
                phases, parents, first, count, bins, growth, search, stats, rows, work,
                signed(task),
            )  # fmt: skip
    finish_step(phases, growth, search, work, parents, first, count)
