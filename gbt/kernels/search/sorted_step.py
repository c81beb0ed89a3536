"""One step of growth on presorted columns (XGBoost paper, sections 3.1 to 3.4)."""

from gbt.kernels.data.quantiles import choose_cuts
from gbt.kernels.records import OPEN, ROW, SCAN, STATISTICS, TRACE, G, Growth, H, Rows, Search
from gbt.kernels.runtime.arrays import Array, Record, copy, fill, prange, signed, u
from gbt.kernels.runtime.intrinsics import pack, prefetch, unpack
from gbt.kernels.runtime.jit import inline, loop, slow_kernel
from gbt.kernels.search.entries import (
    AHEAD,
    Classes,
    Unsorted,
    Workspace,
    end_cell,
    entries_of,
    lower_bound,
    plant_entries,
    sort_column,
    split_entries,
    split_rows,
)
from gbt.kernels.search.feature import search_feature, start_search
from gbt.kernels.search.gini_screen import estimate_gains, gather_hopeful
from gbt.kernels.search.nodes import collect_best, open_children
from gbt.kernels.search.pruned import score_to_beat
from gbt.kernels.search.scan import add_buckets
from gbt.kernels.search.stride_screen import (
    close_buckets,
    cut_at_peak,
    cut_where_hopeful,
    sum_strides,
)

TRIAL_ROWS = 64  # with more, judging one good boundary first pays, since it raises the bar


@inline
def _gather(
    entries: Array, first: int, stats: Array, buckets: Array, bins: Array, lanes: int
) -> int:
    b, previous, g, h, last = -1, -1, 0, 0, len(entries) - 1
    for k in range(len(entries)):
        prefetch(stats, (entries[u(min(k + AHEAD, last))] & ROW) * lanes)
        cell, row = entries[k] >> 32, u(entries[k] & ROW)
        keep = -signed(cell == previous)  # all ones within a bucket, and 0 at its start
        b, previous = b + 1 + keep, cell
        g, h = (g & keep) + stats[row, G], (h & keep) + stats[row, H]
        buckets[u(b), G], buckets[u(b), H], bins[u(b)] = g, h, cell - first
        for lane in range(2, lanes):
            buckets[u(b), lane] = (buckets[u(b), lane] & keep) + stats[row, lane]
    return b + 1


@loop
def gather_buckets(
    entries: Array, feature: Record, stats: Array, total: Array, rest: Array,
    buckets: Array, bins: Array,
) -> int:  # fmt: skip
    """Sum one feature's entries in one node into a bucket per bin; return how many."""
    if len(total) == 2:
        size = _gather(entries, feature.first, stats, buckets, bins, signed(2))
    else:
        size = _gather(entries, feature.first, stats, buckets, bins, len(total))
    if feature.implied < 0:
        return size
    fill(rest, 0)
    add_buckets(buckets, 0, size, rest)
    if rest[H] == total[H]:
        return size
    at = size
    while at and bins[at - 1] >= feature.implied:
        at -= 1
    if at == size or bins[at] != feature.implied:  # make room for the rows that have no entry
        for b in range(size, at, -1):
            copy(buckets[b - 1], buckets[b])
            bins[b] = bins[b - 1]
        fill(buckets[at], 0)
        bins[at], size = feature.implied, size + 1
    for lane in range(len(total)):
        buckets[at, lane] += total[lane] - rest[lane]
    return size


@loop
def propose_locally(buckets: Array, n_bins: int, cuts: Array) -> None:
    """Keep only the boundaries at this node's own quantiles of h (Algorithm 2, local).

    Each run's sums move into its last bucket, and the scan passes over the emptied ones.
    """
    count, start = choose_cuts(buckets[:, H], n_bins, cuts), 0
    for k in range(count + 1):
        last = cuts[k] if k < count else len(buckets) - 1
        add_buckets(buckets, start, last, buckets[last])
        for b in range(start, last):
            fill(buckets[u(b)], 0)
        start = last + 1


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
def search_column(
    growth: Growth, search: Search, stats: Array, work: Workspace, classes: Classes | None,
    task: int, node: int, place: int, weight: float, f: int, entries: Array, n_rows: int,
) -> None:  # fmt: skip
    """Gather one feature's entries into buckets, through a screen if one applies, and scan them."""
    rules, total, best = search.rules[0], growth.sums[node], search.best.splits[task, place]
    feature, buckets, bins = search.features[f], work.buckets[task], work.bins[task]
    strides, tally, last = work.strides[task], search.tallies[task], len(entries) - 1
    is_plain = last + 1 == n_rows and (entries[last] >> 32) - feature.first != feature.missing
    is_plain = is_plain and not (feature.categorical or rules.local_bins)
    bar = score_to_beat(best.merit, total, weight, rules) if is_plain else 0.0
    count, peak = sum_strides(entries, stats, total, bar, rules, strides) if bar else (-1, -1)
    scored = tally.scored
    for is_trial in range(peak >= 0 and n_rows > TRIAL_ROWS, -1, -1):
        if bar:
            if is_trial:
                cuts = cut_at_peak(strides, peak, last, buckets, bins)
            else:
                bar = score_to_beat(best.merit, total, weight, rules)
                cuts = cut_where_hopeful(entries, stats, total, bar, rules, strides, buckets, bins)
            if not cuts:
                break
            size = close_buckets(entries, feature.first, stats, total, rules, cuts, buckets, bins)
        elif classes is not None and is_plain and rules.slope:
            labels, ceilings, left = classes.of_row, classes.ceilings[task], classes.left[task]
            floor, count = estimate_gains(
                entries, stats, labels, total, rules, best.merit, left, ceilings
            )
            size = gather_hopeful(
                entries, feature.first, stats, labels, ceilings, floor, buckets, bins
            )
            if not size:
                break
        else:
            rest = search.running[task, : len(total)]
            size = gather_buckets(entries, feature, stats, total, rest, buckets, bins)
        present = size - (bins[size - 1] == feature.missing)
        if 0 < rules.local_bins < present and not feature.categorical:
            propose_locally(buckets[:present], rules.local_bins, work.cuts[task])
        search_feature(
            growth, search, search.categories, search.ledger, task, node, place, weight,
            f, buckets[:present], bins, buckets[present:size],
        )  # fmt: skip
    if count >= 0:  # what a screen ruled out counts as scored
        tally.scored = scored + count


@inline
def search_node(
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    unsorted: Unsorted | None, classes: Classes | None,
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
        plant_entries(rows, work, task)
    for place in range(len(nodes)):
        if len(parents) and place % 2 == 0:
            split_entries(growth, rows, work, parents[place // 2], task)
        columns = drawn[place if len(drawn) > 1 else 0]
        search_node(
            growth, search, stats, rows, work, work.unsorted, work.classes,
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
