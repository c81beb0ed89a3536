"""Search the sorted columns of one node: sum each one's entries into buckets, and scan those.

Read `search_column` first. The node's sorted entries come from one of three places:

    `_search_presorted`     They were handed down from its parent. This is the paper's way.
    `_search_unsorted`      It sorts each column that it drew. This is a shortcut for forests.
    `search_groups`         It sorts only the rows that `bin_screen` leaves. So is this.

`gbt.growth.sources` chooses one of them for the whole fit. All three find the same split.

Random thresholds are drawn on presorted entries, or else by the shortcut `row_sums`.
"""

from gbt.kernels.random import mix
from gbt.kernels.records import Growth, Rows, Search, SearchedNode
from gbt.kernels.runtime.arrays import signed
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.buckets import gather_buckets, propose_locally
from gbt.kernels.search.counting import count_at_most, count_in_buckets, count_in_entries
from gbt.kernels.search.entries import (
    Unsorted,
    Workspace,
    end_cell,
    entries_of,
    first_entry_from,
    sort_column,
)
from gbt.kernels.search.feature import search_feature
from gbt.kernels.search.random_thresholds import (
    RandomScratch,
    draw_on_buckets,
    node_key,
    scan_drawn,
)
from gbt.kernels.search.shortcuts.bin_screen import Coarse
from gbt.kernels.search.shortcuts.column_group import search_groups
from gbt.kernels.search.shortcuts.gini_screen import GiniScratch
from gbt.kernels.search.shortcuts.row_sums import copy_lanes, prefetch_rows, scan_slots, sum_feature
from gbt.kernels.search.shortcuts.sorted_screens import screen_sorted, suits_sorted_screens
from gbt.kernels.types import Bools, Ints, Records, UInt32s


@inline
def search_column(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    gini: GiniScratch | None,
    current: SearchedNode,
    f: int,
    entries: Ints,
    n_rows: int,
) -> None:
    """Search feature `f`, given its sorted `entries` in a node of `n_rows` rows."""
    task = current.task
    rules = search.rules[0]
    feature = search.features[f]
    total = growth.sums[current.node]
    buckets = workspace.buckets[task]
    bins = workspace.bins[task]
    counters = search.counters[task]

    if suits_sorted_screens(rules, gini, feature, entries, n_rows):  # This is a shortcut.
        counters.scored += count_in_entries(entries)
        n_present = screen_sorted(growth, search, stats, workspace, gini, current, f, entries)
        n_buckets = n_present
    else:
        spare_sums = search.running_sums[task, : len(total)]
        n_buckets = gather_buckets(entries, feature, stats, total, spare_sums, buckets, bins)
        n_present = n_buckets - (bins[n_buckets - 1] == feature.missing)
        if 0 < rules.local_bins < n_present and not feature.categorical:
            propose_locally(buckets[:n_present], rules.local_bins, workspace.cuts[task])
        counters.scored += count_in_buckets(buckets[:n_present], buckets[n_present:n_buckets])

    if n_buckets:
        present = buckets[:n_present]
        missing = buckets[n_present:n_buckets]
        search_feature(
            growth, search, search.categories, search.scan_log, current, f, present, bins, missing
        )


@inline
def _draw_on_column(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    random: RandomScratch,
    current: SearchedNode,
    f: int,
    entries: Ints,
    rows: UInt32s,
) -> None:
    """The same for a numeric feature whose thresholds are drawn, in a node of these `rows`."""
    task = current.task
    feature = search.features[f]
    total = growth.sums[current.node]
    buckets = workspace.buckets[task]
    bins = workspace.bins[task]
    spare_sums = search.running_sums[task, : len(total)]
    n_buckets = gather_buckets(entries, feature, stats, total, spare_sums, buckets, bins)
    n_present = n_buckets - (bins[n_buckets - 1] == feature.missing)
    if n_buckets > 1:
        key = mix(node_key(search.rules[0], rows), f)
        missing = buckets[n_present:n_buckets]
        draw_on_buckets(key, feature, buckets[:n_present], bins, missing, random, task)
        scan_drawn(growth, search, random, current, f, signed(0))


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
    random: RandomScratch | None,
    current: SearchedNode,
    is_drawn: Bools,
    entries: Ints,
    rows: UInt32s,
) -> None:
    """Walk along the node's `entries` in this task's shard, one feature at a time."""
    n_rows = len(rows)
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
            if random is not None and not feature.categorical:
                _draw_on_column(growth, search, stats, workspace, random, current, f, column, rows)
            else:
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
def _draw_on_unsorted(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    unsorted: Unsorted,
    random: RandomScratch,
    current: SearchedNode,
    is_drawn: Bools,
    rows: UInt32s,
) -> None:
    """The same with random thresholds, for which only a categorical feature must be sorted."""
    task = current.task
    rules = search.rules[0]
    total = growth.sums[current.node]
    key = node_key(rules, rows)
    prefetch_rows(random.table, rows)
    n_slots = signed(0)
    n_copied = copy_lanes(stats, total, rules, rows, random.lanes[task], random.lane_numbers[task])
    for f in range(task, len(is_drawn), len(search.counters)):
        if not is_drawn[f]:
            continue
        if search.features[f].categorical:
            sort_column(unsorted.ranks[f], search.features[f], rows, unsorted.spare[task])
            column = unsorted.spare[task, 0, : len(rows)]
            search_column(
                growth, search, stats, workspace, workspace.gini, current, f, column, len(rows)
            )
        else:
            own_key = mix(key, f)
            n_slots += sum_feature(search, random, task, n_slots, f, own_key, rows, total, n_copied)
    if n_slots:
        scan_slots(growth, search, random, current, n_slots)


@inline
def _search_by_form(
    growth: Growth,
    search: Search,
    stats: Ints,
    rows: Rows,
    workspace: Workspace,
    current: SearchedNode,
    is_drawn: Bools,
    unsorted: Unsorted | None,
    coarse: Coarse | None,
    random: RandomScratch | None,
) -> None:
    """Numba leaves out the code for a part that is None only if that part is an argument."""
    node = current.node
    task = current.task
    node_rows = rows.order[rows.spans[node, 0] : rows.spans[node, 1]]
    n_rows = len(node_rows)
    if unsorted is None:
        entries = entries_of(growth, rows, workspace, node, task)
        _search_presorted(
            growth, search, stats, workspace, random, current, is_drawn, entries, node_rows
        )
    elif random is not None:
        _draw_on_unsorted(
            growth, search, stats, workspace, unsorted, random, current, is_drawn, node_rows
        )
    elif coarse is None:
        _search_unsorted(growth, search, stats, workspace, unsorted, current, is_drawn, node_rows)
    else:
        for f in range(task, len(is_drawn), len(search.counters)):
            search.counters[task].scored += is_drawn[f] * count_at_most(search.features[f], n_rows)
        search_groups(
            growth, search, stats, workspace, unsorted, coarse, current, is_drawn, node_rows
        )


@inline
def search_sorted_columns(
    growth: Growth,
    search: Search,
    stats: Ints,
    rows: Rows,
    workspace: Workspace,
    current: SearchedNode,
    is_drawn: Bools,
) -> None:
    """Search those of this task's columns that the node drew."""
    _search_by_form(
        growth,
        search,
        stats,
        rows,
        workspace,
        current,
        is_drawn,
        workspace.unsorted,
        workspace.coarse,
        workspace.random,
    )
