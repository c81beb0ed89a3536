"""One step of growth on sorted columns (XGBoost paper, sections 3.1 to 3.4).

Read `sorted_step`, at the end, first. The tasks share out the features, and each goes through
every node of the batch.
"""

from typing import NamedTuple

from gbt.kernels.records import (
    OPEN,
    SCAN,
    STATISTICS,
    TRACE,
    Growth,
    H,
    Rows,
    Rules,
    Search,
)
from gbt.kernels.runtime.arrays import prange, signed
from gbt.kernels.runtime.intrinsics import Packed, unpack
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.search.column import search_sorted_columns
from gbt.kernels.search.entries import (
    Workspace,
    fill_root_entries,
    split_entries,
    split_rows,
)
from gbt.kernels.search.feature import columns_of, start_search
from gbt.kernels.search.nodes import collect_best, open_children
from gbt.kernels.search.random_thresholds import settle_splits
from gbt.kernels.types import Bools, Ints


class SortedWork(NamedTuple):
    """The arrays of a step. They are handed on packed, which makes a call cheap."""

    growth: Growth
    search: Search
    stats: Ints
    rows: Rows
    workspace: Workspace


@inline
def _has_one_class(total: Ints, rules: Rules) -> bool:
    if rules.reads_classes:
        for lane in range(STATISTICS, STATISTICS + rules.n_read):
            if total[lane] == total[H]:
                return True
    return False


@loop
def search_shard(task: int, parents: Ints, nodes: Ints, drawn: Bools, work: Packed) -> None:
    """One task's work: hand its shard's entries down to each node, and search its features there.

    A pair of children is searched straight after their entries were moved, while those are cached.
    """
    growth, search, stats, rows, workspace = unpack(work)[0]
    rules = search.rules[0]
    if nodes[0] == 0:
        fill_root_entries(rows, workspace, task)
    for batch_index in range(len(nodes)):
        if len(parents) and batch_index % 2 == 0:
            split_entries(growth, rows, workspace, parents[batch_index // 2], task)

        node = nodes[batch_index]
        current = start_search(growth, search, task, node, batch_index)
        n_rows = rows.spans[node, 1] - rows.spans[node, 0]
        cannot_gain = n_rows < 2 or _has_one_class(growth.sums[node], rules)
        if cannot_gain and rules.purpose != TRACE:
            continue

        is_drawn = columns_of(drawn, batch_index)
        search_sorted_columns(growth, search, stats, rows, workspace, current, is_drawn)


@kernel
def sorted_step(phases: int, parents: Ints, nodes: Ints, drawn: Bools, work: Packed) -> None:
    """Split `parents` into `nodes`, and find the best split of each on its `drawn` columns.

    `parents` is empty for the root, and for nodes that are searched again. Only two of the `phases`
    matter here: OPEN also moves the rows, and SCAN also moves the entries.
    """
    growth, search, _, rows, workspace = unpack(work)[0]
    features = search.features
    if phases & OPEN:
        open_children(growth, search.rules[0], features, parents, nodes[0])
        for j in prange(len(parents)):
            split_rows(
                parents[j], growth, features, rows, workspace, workspace.unsorted, workspace.random
            )
    if phases & SCAN:
        for task in prange(len(search.counters)):
            search_shard(signed(task), parents, nodes, drawn, work)
        collect_best(growth, search.best, nodes)
        settle_splits(growth.splits, features, workspace.random, nodes)
