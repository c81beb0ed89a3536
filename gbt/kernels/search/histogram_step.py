"""One step of growth on histograms: split a batch of nodes and search their children.

Only the smaller child of a split is built from its rows. The larger takes over its parent's
histogram and subtracts its sibling's.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.records import (
    BEST,
    BUILD,
    CLOSE,
    OPEN,
    PARTITION,
    SCAN,
    SUBTRACT,
    TAKE_LEVEL,
    Bins,
    Growth,
    H,
    Rows,
    Search,
)
from gbt.kernels.runtime.arrays import Array, Record, prange, share, signed
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.search.feature import search_feature, start_search
from gbt.kernels.search.histogram import Packing, add_block, add_rows, add_scaled, fill_implied
from gbt.kernels.search.nodes import collect_best, open_children
from gbt.kernels.search.partition import batch_rows, partition_rows, piece
from gbt.kernels.search.pruned import flag_loses, score_to_beat

# The height of `Pool.free`; how many nodes the plan has, and how many of those are to be built;
# whether tasks share out this step's rows; and three settings.
STATE = np.dtype(
    [(own, "i8") for own in "free planned fresh by_rows by_h rows_to_share rows_to_deal".split()]
)
NODE, PLACE, DERIVED = range(3)  # the rows of `Pool.plan`; the last is a node's sibling, or -1


class Pool(NamedTuple):
    hists: Array  # [slot, cell, lane]
    free: Array  # a stack of unused slots
    state: Array  # STATE, one element
    plan: Array
    partial: Array  # [task, cell, lane] a task's part of a node that an earlier task began,
    partial_of: Array  # [task] and which node that is, or -1
    identity: Array  # 0, 1, 2, ...: in a histogram, bucket b is bin b
    packing: Packing | None


@loop
def plan_builds(growth: Growth, spans: Array, pool: Pool, nodes: Array, are_new: bool) -> None:
    """Decide which nodes are built, which derived and which held already, and give each a slot."""
    state, plan, planned, place, n_held = pool.state[0], pool.plan, 0, 0, 0
    while place < len(nodes):
        node, right, derived = nodes[place], 0, -1
        if growth.nodes[node].slot >= 0:  # then none is derived, and these fill the plan's end
            n_held += 1
            j = len(nodes) - n_held
            plan[NODE, j], plan[PLACE, j], plan[DERIVED, j], place = node, place, -1, place + 1
            continue
        if are_new and growth.nodes[growth.nodes[node].parent].slot >= 0:
            if state.by_h:  # machines hold different rows, but agree on H
                right = growth.sums[node + 1, H] < growth.sums[node, H]
            else:
                right = spans[node + 1, 1] - spans[node + 1, 0] < spans[node, 1] - spans[node, 0]
            derived, parent = node + 1 - right, growth.nodes[growth.nodes[node].parent]
            growth.nodes[derived].slot, parent.slot = parent.slot, -1
        state.free -= 1
        growth.nodes[node + right].slot = pool.free[state.free]
        plan[NODE, planned], plan[PLACE, planned] = node + right, place + right
        plan[DERIVED, planned] = derived
        planned, place = planned + 1, place + 1 + (derived >= 0)
    state.fresh, state.planned = planned, planned + n_held
    state.by_rows = batch_rows(spans, plan[NODE, :planned]) >= state.rows_to_share


@loop
def build_rows(task: int, bins: Bins, nodes: Array, stats: Array, rows: Rows, pool: Pool) -> None:
    """Build by sharing out the rows: each task adds its pieces to every column."""
    built = pool.plan[NODE, : pool.state[0].fresh]
    low, high = share(batch_rows(rows.spans, built), task, len(pool.partial))
    passed, pool.partial_of[task] = signed(0), -1
    for j in range(len(built)):
        node = built[j]
        start, stop = piece(rows.spans, node, passed, low, high)
        size = rows.spans[node, 1] - rows.spans[node, 0]
        passed += size
        if start == stop and (size or task):  # the first task clears a node with no rows here
            continue
        hist = pool.hists[nodes[node].slot]
        if start > rows.spans[node, 0]:
            hist, pool.partial_of[task] = pool.partial[task], node
        for b in range(len(bins.blocks)):
            add_scaled(hist, 0, hist, bins.blocks[b], bins.used)
        members = rows.order[start:stop]
        add_rows(bins, bins.other, stats, members, hist, pool.packing, task)


@inline
def scan_block(
    growth: Growth, search: Search, features: Array, drawn: Array, hist: Array, identity: Array,
    task: int, node: int, place: int, weight: float,
) -> None:  # fmt: skip
    rules, total = search.rules[0], growth.sums[node]
    for at in range(len(features)):
        f = features[at]
        if drawn[f]:
            feature = search.features[f]
            cells = hist[feature.first : feature.first + feature.size + (feature.missing >= 0)]
            if feature.implied >= 0:
                if len(cells) == 2:
                    bar = score_to_beat(search.best.splits[task, place].merit, total, weight, rules)
                    if flag_loses(
                        cells[1 - feature.implied], total, bar, rules, search.tallies[task]
                    ):
                        continue
                fill_implied(cells, feature.implied, total)
            search_feature(
                growth, search, search.categories, search.scan_log, task, node, place, weight,
                f, cells[: feature.size], identity, cells[feature.size :],
            )  # fmt: skip


@loop
def search_blocks(
    task: int, phases: int, drawn: Array, bins: Bins, growth: Growth, search: Search,
    stats: Array, rows: Rows, pool: Pool,
) -> None:  # fmt: skip
    """Take this task's blocks of columns through build, subtract and scan while they are hot."""
    state, rules, best = pool.state[0], search.rules[0], search.best.splits[task]
    for j in range(state.planned):
        built, place, derived = pool.plan[NODE, j], pool.plan[PLACE, j], pool.plan[DERIVED, j]
        hist, builds = pool.hists[growth.nodes[built].slot], phases & BUILD and j < state.fresh
        weight = start_search(rules, growth.nodes[built], growth.sums[built], best[place])
        other = 0.0
        if derived >= 0:
            other = start_search(
                rules, growth.nodes[derived], growth.sums[derived], best[place ^ 1]
            )
        for b in range(task, len(bins.blocks), len(search.tallies)):
            block = bins.blocks[b]
            if builds and state.by_rows:
                for part in range(1, len(pool.partial)):
                    if pool.partial_of[part] == built:
                        add_scaled(pool.partial[part], 1, hist, block, bins.used)
            elif builds:
                members = rows.order[rows.spans[built, 0] : rows.spans[built, 1]]
                add_scaled(hist, 0, hist, block, bins.used)
                add_block(bins, bins.other, block, stats, members, hist, pool.packing, task)
            if phases & SUBTRACT and derived >= 0:
                sibling = pool.hists[growth.nodes[derived].slot]
                add_scaled(hist, -1, sibling, block, bins.used)
            for side in range(1 + (derived >= 0) if phases & SCAN else 0):
                node, at = derived if side else built, place ^ side
                scan_block(
                    growth, search, bins.order[block.place : block.place_end],
                    drawn[at if len(drawn) > 1 else 0], pool.hists[growth.nodes[node].slot],
                    pool.identity, task, node, at, other if side else weight,
                )  # fmt: skip


@inline
def release(free: Array, state: Record, node: Record) -> None:
    if node.slot >= 0:
        free[state.free], node.slot = node.slot, -1
        state.free += 1


@loop
def finish_step(phases: int, growth: Growth, pool: Pool, parents: Array, nodes: Array) -> None:
    """Free the histograms that no child will need."""
    for j in range(len(nodes) if phases & SCAN else 0):
        if growth.splits[nodes[j]].feature < 0:
            release(pool.free, pool.state[0], growth.nodes[nodes[j]])
    for j in range(len(parents) if phases & CLOSE else 0):
        release(pool.free, pool.state[0], growth.nodes[parents[j]])


@slow_kernel(6)
def histogram_step(
    phases: int, parents: Array, nodes: Array, drawn: Array,
    bins: Bins, growth: Growth, search: Search, stats: Array, rows: Rows,
    pool: Pool, sides: Array, lefts: Array,
) -> None:  # fmt: skip
    """Split `parents` into `nodes`, and search those on the `drawn` columns.

    One machine runs all the phases in one call. Several stop between phases to exchange sums.
    """
    tasks, state = len(search.tallies), pool.state[0]
    if phases & OPEN:
        open_children(growth, search.rules[0], search.features, parents, nodes[0])
    dealers = tasks if batch_rows(rows.spans, parents) >= state.rows_to_deal else 1
    for second in range(2 if phases & PARTITION else 0):
        dealing = pack(dealers, second, bins, growth, search.features, rows, parents, sides, lefts)
        if dealers == 1:
            partition_rows(signed(0), *unpack(dealing))
        else:
            for task in prange(dealers):
                partition_rows(signed(task), *unpack(dealing))
    if phases & BUILD:
        plan_builds(growth, rows.spans, pool, nodes, len(parents) > 0)
    if phases & BUILD and state.by_rows:  # otherwise `search_blocks` builds by columns
        building = pack(bins, growth.nodes, stats, rows, pool)
        for task in prange(len(pool.partial_of)):
            build_rows(signed(task), *unpack(building))
    if phases & (BUILD | SUBTRACT | SCAN):
        searching = pack(phases, drawn, bins, growth, search, stats, rows, pool)
        for task in prange(tasks):
            search_blocks(signed(task), *unpack(searching))
    if phases & SCAN:
        collect_best(growth, search.best, nodes)
    if search.rules[0].purpose in (BEST, TAKE_LEVEL):  # any other search is followed by another
        finish_step(phases, growth, pool, parents, nodes)
