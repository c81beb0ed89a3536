"""One step of growth on sorted columns (XGBoost paper, sections 3.1 to 3.4).

Read `sorted_step`, at the end, first. The tasks share out the features, and each goes through
every node of the batch. A node's sorted entries come from one of three places:

    `_search_presorted`     They were handed down from its parent. This is the paper's way.
    `_search_unsorted`      It sorts each column that it drew.
    `_search_groups`        It sorts only the rows that a screen of coarse bins leaves.

`gbt.growth.sources` chooses one of them for the whole fit. All three find the same split.
"""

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
    SearchedNode,
)
from gbt.kernels.runtime.arrays import prange, signed
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.search.bin_screen import Coarse
from gbt.kernels.search.column import search_column
from gbt.kernels.search.column_group import search_group
from gbt.kernels.search.entries import (
    Unsorted,
    Workspace,
    end_cell,
    entries_of,
    fill_root_entries,
    first_entry_from,
    sort_column,
    split_entries,
    split_rows,
)
from gbt.kernels.search.feature import columns_of, start_search
from gbt.kernels.search.nodes import collect_best, open_children
from gbt.kernels.types import Bools, Ints, Records, UInt32s


@inline
def _has_one_class(total: Ints, rules: Rules) -> bool:
    if rules.reads_classes:
        for lane in range(STATISTICS, STATISTICS + rules.n_read):
            if total[lane] == total[H]:
                return True
    return False


@inline
def _feature_of_cell(features: Records, low: int, cell: int) -> int:
    """The feature that has this cell, which is `low` or a later one.

    In a dense table it is `low`. In a sparse one, a node may have no entries in many features.
    """
    if cell < end_cell(features[low]):
        return low
    high = len(features) - 1
    while low < high:
        middle = (low + high) >> 1
        if cell < end_cell(features[middle]):
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _search_presorted(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    current: SearchedNode,
    is_drawn: Bools,
    entries: Ints,
    n_rows: int,
) -> None:
    """Walk along the node's `entries` in this task's shard, one feature at a time."""
    f = -1
    start = 0
    while start < len(entries):
        f = int(_feature_of_cell(search.features, f + 1, entries[start] >> 32))
        feature = search.features[f]
        stop = start + n_rows
        if feature.implied >= 0:  # A sparse feature may have fewer entries than rows.
            stop = first_entry_from(entries, start, min(stop, len(entries)), end_cell(feature))
        if is_drawn[f]:
            column = entries[start:stop]
            search_column(
                growth, search, stats, workspace, workspace.gini, current, f, column, n_rows
            )
        start = stop


@inline
def _search_unsorted(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    unsorted: Unsorted,
    current: SearchedNode,
    is_drawn: Bools,
    rows: UInt32s,
) -> None:
    """Sort the node's `rows` in each of this task's drawn features, and search that."""
    spare = unsorted.spare[current.task]
    n_rows = len(rows)
    for f in range(current.task, len(is_drawn), len(search.counters)):
        if is_drawn[f]:
            sort_column(unsorted.ranks[f], search.features[f], rows, spare)
            column = spare[0, :n_rows]
            search_column(
                growth, search, stats, workspace, workspace.gini, current, f, column, n_rows
            )


@inline
def _search_groups(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    unsorted: Unsorted,
    coarse: Coarse,
    current: SearchedNode,
    is_drawn: Bools,
    rows: UInt32s,
) -> None:
    """Search each of this task's groups of features in which the node drew any."""
    n_tasks = len(search.counters)
    n_groups, _, width = coarse.codes.shape
    # A task that lacks the best feature can rule out less, and has more to sort. So the groups
    # rotate among the tasks from node to node.
    first_group = (current.task + current.batch_index * (n_groups | 1)) % n_tasks
    for group in range(first_group, n_groups, n_tasks):
        n_drawn = 0
        for f in range(group * width, min((group + 1) * width, len(is_drawn))):
            n_drawn += is_drawn[f]
        if n_drawn:
            search_group(
                growth, search, stats, workspace, unsorted, coarse, current, group, is_drawn, rows
            )


@loop
def search_shard(
    task: int,
    parents: Ints,
    nodes: Ints,
    drawn: Bools,
    growth: Growth,
    search: Search,
    stats: Ints,
    rows: Rows,
    workspace: Workspace,
    unsorted: Unsorted | None,
    coarse: Coarse | None,
) -> None:
    """One task's work: hand its shard's entries down to each node, and search its features there.

    A pair of children is searched straight after their entries were moved, while those are cached.
    """
    rules = search.rules[0]
    if nodes[0] == 0:
        fill_root_entries(rows, workspace, task)
    for batch_index in range(len(nodes)):
        if len(parents) and batch_index % 2 == 0:
            split_entries(growth, rows, workspace, parents[batch_index // 2], task)

        node = nodes[batch_index]
        current = start_search(growth, search, task, node, batch_index)
        node_rows = rows.order[rows.spans[node, 0] : rows.spans[node, 1]]
        n_rows = len(node_rows)
        cannot_gain = n_rows < 2 or _has_one_class(growth.sums[node], rules)
        if cannot_gain and rules.purpose != TRACE:
            continue

        is_drawn = columns_of(drawn, batch_index)
        if unsorted is None:
            entries = entries_of(growth, rows, workspace, node, task)
            _search_presorted(growth, search, stats, workspace, current, is_drawn, entries, n_rows)
        elif coarse is None:
            _search_unsorted(
                growth, search, stats, workspace, unsorted, current, is_drawn, node_rows
            )
        else:
            _search_groups(
                growth, search, stats, workspace, unsorted, coarse, current, is_drawn, node_rows
            )


@slow_kernel(5)
def sorted_step(
    phases: int,
    parents: Ints,
    nodes: Ints,
    drawn: Bools,
    growth: Growth,
    search: Search,
    stats: Ints,
    rows: Rows,
    workspace: Workspace,
) -> None:
    """Split `parents` into `nodes`, and find the best split of each on its `drawn` columns.

    `parents` is empty for the root, and for nodes that are searched again. Only two of the `phases`
    matter here: OPEN also moves the rows, and SCAN also moves the entries.
    """
    if phases & OPEN:
        open_children(growth, search.rules[0], search.features, parents, nodes[0])
        for j in prange(len(parents)):
            split_rows(parents[j], growth, search.features, rows, workspace, workspace.unsorted)
    if phases & SCAN:
        for task in prange(len(search.counters)):
            search_shard(
                signed(task),
                parents,
                nodes,
                drawn,
                growth,
                search,
                stats,
                rows,
                workspace,
                workspace.unsorted,
                workspace.coarse,
            )
        collect_best(growth, search.best, nodes)
