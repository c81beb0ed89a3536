"""One step of growth on presorted columns (XGBoost paper, sections 3.1 to 3.4)."""

from gbt.kernels.records import OPEN, SCAN, STATISTICS, TRACE, Growth, H, Rows, Search
from gbt.kernels.runtime.arrays import Array, Record, prange, signed, u
from gbt.kernels.runtime.intrinsics import pack, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.search.bin_screen import Coarse
from gbt.kernels.search.column import search_column, search_group
from gbt.kernels.search.entries import (
    Classes,
    Unsorted,
    Workspace,
    end_cell,
    entries_of,
    fill_root_entries,
    lower_bound,
    sort_column,
    split_entries,
    split_rows,
)
from gbt.kernels.search.feature import start_search
from gbt.kernels.search.nodes import collect_best, open_children


@inline
def is_settled(total: Array, rules: Record, n_rows: int) -> bool:
    """A node of one row or one class has nothing to gain."""
    pure = False
    for lane in range(STATISTICS, STATISTICS + rules.shares * rules.n_read):
        pure |= total[lane] == total[H]
    return pure or n_rows < 2


@inline
def feature_of(features: Array, low: int, cell: int) -> int:
    """The feature that owns a cell, from `low` on. In dense data it is `low` itself."""
    high = low if cell < end_cell(features[low]) else len(features) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if cell < end_cell(features[middle]) else (middle + 1, high)
    return low


@inline
def next_drawn(drawn: Array, f: int, step: int) -> int:
    while f < len(drawn) and not drawn[u(f)]:
        f += step
    return f


@inline
def search_node(
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    unsorted: Unsorted | None, classes: Classes | None, coarse: Coarse | None,
    drawn: Array, task: int, node: int, place: int,
) -> None:  # fmt: skip
    """Scan each feature of this task's shard that has an entry in the node."""
    rules, total, best = search.rules[0], growth.sums[node], search.best.splits[task, place]
    weight = start_search(rules, growth.nodes[node], total, best)
    n_rows = rows.spans[node, 1] - rows.spans[node, 0]
    if is_settled(total, rules, n_rows) and rules.purpose != TRACE:
        return
    entries, start, f = entries_of(growth, rows, work, node, task), 0, -1
    members = rows.order[rows.spans[node, 0] : rows.spans[node, 1]]
    if coarse is not None:
        tasks, width = len(search.tallies), coarse.codes.shape[2]
        turned = task + place * (len(coarse.codes) | 1)  # so that no task always has the best
        for group in range(turned % tasks, len(coarse.codes), tasks):
            if next_drawn(drawn, group * width, 1) < min(len(drawn), (group + 1) * width):
                search_group(
                    growth, search, stats, work, unsorted, coarse,
                    task, node, place, weight, group, drawn, members,
                )  # fmt: skip
        return
    while True:
        if unsorted is not None:
            f = next_drawn(drawn, task if f < 0 else f + len(search.tallies), len(search.tallies))
            if f >= len(drawn):
                return
            feature, own = search.features[f], unsorted.spare[task, 0, :n_rows]
            sort_column(unsorted.ranks[f], feature, members, unsorted.spare[task])
        elif start < len(entries):
            f = feature_of(search.features, f + 1, entries[start] >> 32)
            feature, end = search.features[f], start + n_rows
            if feature.implied >= 0:
                end = lower_bound(entries, start, min(end, len(entries)), end_cell(feature))
            own, start = entries[start:end], end
        else:
            return
        if drawn[f]:
            search_column(
                growth, search, stats, work, classes, task, node, place, weight, f, own, n_rows
            )


@loop
def search_shard(
    task: int, parents: Array, nodes: Array, drawn: Array,
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
) -> None:  # fmt: skip
    if nodes[0] == 0:
        fill_root_entries(rows, work, task)
    for place in range(len(nodes)):
        if len(parents) and place % 2 == 0:
            split_entries(growth, rows, work, parents[place // 2], task)
        columns = drawn[place if len(drawn) > 1 else 0]
        search_node(
            growth, search, stats, rows, work, work.unsorted, work.classes, work.coarse,
            columns, task, nodes[place], place,
        )  # fmt: skip


@slow_kernel(5)
def sorted_step(
    phases: int, parents: Array, nodes: Array, drawn: Array,
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
) -> None:  # fmt: skip
    """Split `parents` into `nodes`, and search those on the `drawn` columns, in parallel."""
    if phases & OPEN:
        open_children(growth, search.rules[0], search.features, parents, nodes[0])
        splitting = pack(growth, search.features, rows, work, work.unsorted)
        for j in prange(len(parents)):
            split_rows(parents[j], *unpack(splitting))
    if phases & SCAN:
        searching = pack(parents, nodes, drawn, growth, search, stats, rows, work)
        for task in prange(len(search.tallies)):
            search_shard(signed(task), *unpack(searching))
        collect_best(growth, search.best, nodes)
