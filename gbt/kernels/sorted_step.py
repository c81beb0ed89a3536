"""One step of growth on presorted columns (XGBoost paper, sections 3.1 to 3.4 and 4.1).

An *entry* is one stored value, packed as `cell << 32 | row`. Sorted entries run through the
features in order, and through each feature's values in order:

    | feature 0, ascending | feature 1, ascending | feature 2, ...  |
    |<------------------ shard 0 ---------------->|<-- shard 1 ...

Each task owns a shard. A node is one range of every shard, and a stable partition keeps both
children sorted. A sparse column has no entries for its zeros, so they cost nothing.
"""

from typing import NamedTuple

from gbt.kernels.intrinsics import prefetch
from gbt.kernels.jit import (
    Array,
    Record,
    copy,
    fill,
    inline,
    kernel,
    large_task,
    loop,
    prange,
    signed,
    u,
)
from gbt.kernels.nodes import collect_best, goes_left, open_children
from gbt.kernels.quantiles import choose_cuts
from gbt.kernels.records import CLASSES, OPEN, SCAN, G, Growth, H, Rows, Search
from gbt.kernels.scan import add_buckets, scan_feature, start_search

ROW = 2**32 - 1
AHEAD = 24


class Workspace(NamedTuple):
    presorted: Array  # every entry; never changed
    shards: Array  # [task + 1] where each shard starts in it
    shard_of: Array  # [feature]
    entries: Array  # this tree's copy, partitioned as it grows
    spans: Array  # [node, shard, 2] the node's range of `entries`
    side: Array  # [row] 1 if it goes left; before the root, 1 if it is drawn
    spare: Array  # [task, :] entries on their way right
    buckets: Array  # [task, bucket, lane]
    bins: Array  # [task, bucket]
    cuts: Array  # [task, :] for local proposals


@inline
def lower_bound(entries: Array, start: int, stop: int, cell: int) -> int:
    """The first entry in the range whose cell is at least `cell`."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if entries[u(middle)] >> 32 < cell else (start, middle)
    return start


@inline
def end_cell(feature: Record) -> int:
    return feature.first + feature.size + (feature.missing >= 0)


@loop
def divide(source: Array, target: Array, spare: Array, side: Array) -> int:
    """A stable, branch-free partition of entries or rows. Returns how many went left."""
    left = right = 0
    for k in range(len(source)):
        entry = source[k]
        go = side[u(entry & ROW)]
        target[u(left)] = entry
        spare[u(right)] = entry
        left, right = left + go, right + 1 - go
    copy(spare[:right], target[left:])
    return left


@loop
def split_rows(growth: Growth, features: Array, rows: Rows, work: Workspace, node: int) -> None:
    """Mark the side of each of a node's rows, and hand the rows to its children."""
    split, members = growth.splits[node], growth.members[node]
    feature, span = features[split.feature], work.spans[node, work.shard_of[split.feature]]
    start, stop = rows.spans[node, 0], rows.spans[node, 1]
    own = rows.order[start:stop]
    if feature.implied >= 0:
        go = goes_left(split, members, feature, feature.implied)
        for k in range(len(own)):
            work.side[own[k]] = go
    low = lower_bound(work.entries, span[0], span[1], feature.first)
    for k in range(low, lower_bound(work.entries, low, span[1], end_cell(feature))):
        entry = work.entries[u(k)]
        work.side[u(entry & ROW)] = goes_left(
            split, members, feature, (entry >> 32) - feature.first
        )
    middle = start + divide(own, own, rows.spare[start:stop], work.side)
    left = growth.nodes[node].left
    rows.spans[left, 0], rows.spans[left, 1] = start, middle
    rows.spans[left + 1, 0], rows.spans[left + 1, 1] = middle, stop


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
        size = _gather(entries, feature.first, stats, buckets, bins, 2)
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
def is_settled(total: Array, n_classes: int, n_rows: int) -> bool:
    """A node of one row or one class has nothing to gain."""
    pure = False
    for lane in range(CLASSES, CLASSES + n_classes):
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
def search_node(
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
    task: int, node: int, place: int,
) -> None:  # fmt: skip
    """Scan each feature of this task's shard that has an entry in the node."""
    rules, total, buckets, bins = (
        search.rules[0],
        growth.sums[node],
        work.buckets[task],
        work.bins[task],
    )
    weight = start_search(growth, search, task, node, place)
    n_rows = rows.spans[node, 1] - rows.spans[node, 0]
    if is_settled(total, rules.n_classes, n_rows) and not search.trace.shape[1]:
        return
    drawn = search.drawn[place if len(search.drawn) > 1 else 0]
    start, stop, f = work.spans[node, task, 0], work.spans[node, task, 1], -1
    while start < stop:
        f = feature_of(search.features, f + 1, work.entries[start] >> 32)
        feature, end = search.features[f], start + n_rows
        if feature.implied >= 0:
            end = lower_bound(work.entries, start, min(end, stop), end_cell(feature))
        if drawn[f]:
            rest = search.running[task, : len(total)]
            size = gather_buckets(
                work.entries[start:end], feature, stats, total, rest, buckets, bins
            )
            present = size - (bins[size - 1] == feature.missing)
            if 0 < rules.local_bins < present and not feature.categorical:
                propose_locally(buckets[:present], rules.local_bins, work.cuts[task])
            scan_feature(
                growth, search, task, node, place, weight,
                f, buckets[:present], bins, buckets[present:size],
            )  # fmt: skip
        start = end


@large_task
def search_shard(
    phases: int, parents: Array, first: int, count: int,
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace, task: int,
) -> None:  # fmt: skip
    spans, spare = work.spans, work.spare[task]
    for place in range(count):
        node = first + place
        if first == 0:  # the root takes the drawn rows' entries
            start, stop = work.shards[task], work.shards[task + 1]
            kept = divide(work.presorted[start:stop], work.entries[start:stop], spare, work.side)
            spans[node, task, 0], spans[node, task, 1] = start, start + kept
        elif len(parents) and place % 2 == 0:
            start, stop = spans[parents[place // 2], task, 0], spans[parents[place // 2], task, 1]
            own = work.entries[start:stop]
            middle = start + divide(own, own, spare, work.side)
            spans[node, task, 0], spans[node, task, 1] = start, middle
            spans[node + 1, task, 0], spans[node + 1, task, 1] = middle, stop
        search_node(growth, search, stats, rows, work, task, node, place)


@kernel
def sorted_step(
    phases: int, parents: Array, first: int, count: int,
    growth: Growth, search: Search, stats: Array, rows: Rows, work: Workspace,
) -> None:  # fmt: skip
    """Split `parents`, and search the `count` new nodes from `first`, features in parallel."""
    tasks, features = len(search.best), search.features
    if phases & OPEN:
        open_children(growth, search.rules[0], search.monotone, parents, first)
        for j in prange(len(parents)):
            split_rows(growth, features, rows, work, parents[j])
    if phases & SCAN:
        for task in prange(tasks):
            search_shard(
                phases, parents, first, count, growth, search, stats, rows, work, signed(task)
            )
        collect_best(growth, search.best, search.best_sums, search.best_members, first, count)
