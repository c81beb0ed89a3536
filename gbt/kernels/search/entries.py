"""Presorted columns, and how a split hands them on (XGBoost paper, section 4.1).

An *entry* is one stored value, packed as `cell << 32 | row`. Sorted entries run through the
features in order, and through each feature's values in order:

    | feature 0, ascending | feature 1, ascending | feature 2, ...  |
    |<------------------ shard 0 ---------------->|<-- shard 1 ...

Each task owns a shard. A node is one range of every shard, and a stable partition into a second
buffer keeps both children sorted. A sparse column has no entries for its zeros, so they cost
nothing.

No entries are handed on where a node sorts for itself: a forest's sorts the few columns that it
draws, and a large one the few rows that `bin_screen` leaves.
"""

from typing import NamedTuple

from gbt.kernels.data.sorting import sort_entries
from gbt.kernels.records import ROW, Growth, Rows
from gbt.kernels.runtime.arrays import Array, Record, bisect, copy, signed, u
from gbt.kernels.runtime.intrinsics import look_up, prefetch
from gbt.kernels.runtime.jit import inline, loop, view
from gbt.kernels.search.bin_screen import Coarse
from gbt.kernels.search.nodes import goes_left

AHEAD = 32  # how many entries ahead to prefetch a row's statistics,
STREAM = 128  # and the entries themselves


class Unsorted(NamedTuple):
    ranks: Array  # [feature, row] its bin
    spare: Array  # [task, 3, :]


class Classes(NamedTuple):
    """For `gini_screen`."""

    of_row: Array
    ceilings: Array  # [task, entry]
    left: Array  # [task, class]


class Workspace(NamedTuple):
    presorted: Array  # every entry; never changed
    shards: Array  # [task + 1] where each shard starts in it
    shard_of: Array  # [feature]
    widths: Array  # [task] how many features its shard has
    entries: Array  # [depth % 2, :] partitioned as the tree grows
    spans: Array  # [node, shard, 2] the node's range of them
    side: Array  # [row] 1 if it goes left; before the root, 1 if it is drawn
    buckets: Array  # [task, bucket, lane]
    bins: Array  # [task, bucket]
    cuts: Array  # [task, :] for local proposals
    strides: Array  # [task, stride, 4] for `stride_screen`
    unsorted: Unsorted | None
    classes: Classes | None
    coarse: Coarse | None


@inline
def lower_bound(entries: Array, start: int, stop: int, cell: int) -> int:
    """The first entry in the range whose cell is at least `cell`."""
    return bisect(entries, start, stop, cell << 32)


@inline
def end_cell(feature: Record) -> int:
    return feature.first + feature.size + (feature.missing >= 0)


@view
def entries_of(growth: Growth, rows: Rows, work: Workspace, node: int, shard: int) -> Array:
    """A root that holds every row needs no copy of the presorted entries."""
    whole = node == 0 and rows.spans[0, 1] == len(work.side)
    buffer = work.presorted if whole else work.entries[growth.nodes[node].depth & 1]
    return buffer[work.spans[node, shard, 0] : work.spans[node, shard, 1]]


@loop
def sort_column(ranks: Array, feature: Record, rows: Array, spare: Array) -> None:
    """Write the entries of some rows in one feature to `spare[0]`."""
    entries = spare[0, : len(rows)]
    for k in range(len(rows)):
        entries[k] = signed(look_up(ranks, signed(rows[k]))) << 32 | rows[k]
    sort_entries(entries, spare[1], spare[2], feature.size - (feature.missing < 0))
    for k in range(len(rows)):
        entries[k] += feature.first << 32


@loop
def count_lefts(source: Array, side: Array) -> int:
    count = 0
    for k in range(len(source)):
        count += look_up(side, source[k] & ROW)
    return count


@loop
def divide(source: Array, target: Array, side: Array, n_left: int) -> None:
    """A stable, branch-free partition of entries or rows, of which `n_left` go left."""
    left, right = 0, n_left
    for k in range(len(source)):
        entry = source[k]
        go = signed(side[u(entry & ROW)])
        at = right + ((left - right) & -go)
        target[u(at)] = entry
        prefetch(source, k + 2 * STREAM)
        prefetch(target, at + STREAM)
        left, right = left + go, right + 1 - go


@loop
def split_rows(
    node: int, growth: Growth, features: Array, rows: Rows, work: Workspace,
    unsorted: Unsorted | None,
) -> None:  # fmt: skip
    """Mark the side of each of a node's rows, and hand the rows to its children."""
    split, members = growth.splits[node], growth.members[node]
    feature = features[split.feature]
    entries = entries_of(growth, rows, work, node, work.shard_of[split.feature])
    start, stop = rows.spans[node, 0], rows.spans[node, 1]
    own, spare = rows.order[start:stop], rows.spare[start:stop]
    if unsorted is not None:
        ranks = unsorted.ranks[split.feature]
        for k in range(len(own)):
            work.side[own[k]] = goes_left(split, members, feature, signed(ranks[own[k]]))
    elif feature.implied >= 0:
        go = goes_left(split, members, feature, feature.implied)
        for k in range(len(own)):
            work.side[own[k]] = go
    low = lower_bound(entries, 0, len(entries), feature.first)
    for k in range(low, lower_bound(entries, low, len(entries), end_cell(feature))):
        entry = entries[u(k)]
        work.side[u(entry & ROW)] = goes_left(
            split, members, feature, (entry >> 32) - feature.first
        )
    middle, left = start + count_lefts(own, work.side), growth.nodes[node].left
    divide(own, spare, work.side, middle - start)
    copy(spare, own)
    rows.spans[left, 0], rows.spans[left, 1] = start, middle
    rows.spans[left + 1, 0], rows.spans[left + 1, 1] = middle, stop


@inline
def split_entries(growth: Growth, rows: Rows, work: Workspace, node: int, shard: int) -> None:
    """Hand a node's entries in one shard to its children."""
    own, left = entries_of(growth, rows, work, node, shard), growth.nodes[node].left
    start, stop, width = work.spans[node, shard, 0], work.spans[node, shard, 1], work.widths[shard]
    if len(own) == width * (rows.spans[node, 1] - rows.spans[node, 0]):  # no value is absent
        n_left = width * (rows.spans[left, 1] - rows.spans[left, 0])
    else:
        n_left = count_lefts(own, work.side)
    divide(own, work.entries[growth.nodes[left].depth & 1, start:stop], work.side, n_left)
    work.spans[left, shard, 0], work.spans[left, shard, 1] = start, start + n_left
    work.spans[left + 1, shard, 0], work.spans[left + 1, shard, 1] = start + n_left, stop


@inline
def fill_root_entries(rows: Rows, work: Workspace, shard: int) -> None:
    """Hand the root the entries of the drawn rows."""
    start, stop = work.shards[shard], work.shards[shard + 1]
    own, kept = work.presorted[start:stop], stop - start
    if rows.spans[0, 1] < len(work.side):
        kept = count_lefts(own, work.side)
        divide(own, work.entries[0, start:stop], work.side, kept)
    work.spans[0, shard, 0], work.spans[0, shard, 1] = start, start + kept
