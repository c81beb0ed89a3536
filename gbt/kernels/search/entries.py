"""Presorted columns, and how a split hands them on to the children (XGBoost paper, section 4.1).

An *entry* is one stored value, packed into an int64 as `cell << 32 | row`. Sorted entries run
through the features in order, and through each feature's values in order. A sparse column has no
entries for its zeros, so they cost nothing. Each task has a *shard* of neighbouring features:

    | feature 0, ascending | feature 1, ascending | feature 2, ...
    |<------------------ shard 0 ---------------->|<-- shard 1 ...

A node is one range of every shard. A split copies that range to a second buffer, with the left
child's entries first. It keeps their order, so nothing is ever sorted again:

    the parent, in buffer 0     | f0: L R L R | f1: R L L R |
    the children, in buffer 1   | f0: L L | f1: L L || f0: R R | f1: R R |

Handing on all the columns is wasted if a node reads few of their entries. Then there are no
entries, but `Unsorted` columns, and each node sorts what it needs. A forest's node sorts the few
columns that it draws, and a large node the few rows that `bin_screen` leaves.
"""

import math
from typing import NamedTuple

from gbt.kernels.data.sorting import first_above, sort_entries
from gbt.kernels.records import ROW, Feature, Growth, Rows
from gbt.kernels.runtime.arrays import bisect, copy, signed, u
from gbt.kernels.runtime.intrinsics import look_up, prefetch
from gbt.kernels.runtime.jit import inline, loop, view
from gbt.kernels.search.nodes import goes_left
from gbt.kernels.search.partition import set_child_spans
from gbt.kernels.search.random_thresholds import RandomScratch
from gbt.kernels.search.shortcuts.bin_screen import Coarse
from gbt.kernels.search.shortcuts.gini_screen import GiniScratch
from gbt.kernels.search.shortcuts.row_sums import mark_by_values
from gbt.kernels.types import Bytes, Indices, Ints, Records, UInt32s

STATS_AHEAD = 32  # how many entries ahead to prefetch a row's statistics
ENTRIES_AHEAD = 128  # and how many ahead to prefetch the entries themselves


class Unsorted(NamedTuple):
    """Columns for nodes that sort for themselves."""

    ranks: Indices  # uint8 or uint32 [feature, row] its bin
    spare: Ints  # [task, 3, :] the sorted entries, and two arrays of scratch


class Workspace(NamedTuple):
    """The entries, and each task's scratch. The code for a part that is None is not compiled."""

    presorted: Ints  # every entry; these never change
    shard_starts: Ints  # [shard + 1] where each starts among them
    shard_of: Ints  # [feature]
    shard_widths: Ints  # [shard] how many features it has
    buffers: Ints  # [depth % 2, :] the entries, partitioned among the nodes
    spans: Ints  # [shard, node, start or stop] the node's range of its buffer
    is_left: Bytes  # [row] 1 if it goes left; before the root is filled, 1 if it is drawn
    buckets: Ints  # [task, bucket, lane]
    bins: Ints  # [task, bucket]
    cuts: Ints  # [task, :] for local proposals
    strides: Ints  # [task, stride, 4] for `stride_screen`
    unsorted: Unsorted | None
    gini: GiniScratch | None
    coarse: Coarse | None
    random: RandomScratch | None


@inline
def first_entry_from(entries: Ints, start: int, stop: int, cell: int) -> int:
    """The position of the first entry in the range whose cell is at least `cell`, or `stop`."""
    return bisect(entries, start, stop, cell << 32)


@inline
def end_cell(feature: Feature) -> int:
    """The cell after the feature's last."""
    return feature.first + feature.size + (feature.missing >= 0)


@view
def entries_of(growth: Growth, rows: Rows, workspace: Workspace, node: int, shard: int) -> Ints:
    """A node's entries in one shard. A root that has every row reads the presorted ones."""
    has_every_row = node == 0 and rows.spans[0, 1] == len(workspace.is_left)
    depth = growth.nodes[node].depth
    buffer = workspace.presorted if has_every_row else workspace.buffers[depth & 1]
    return buffer[workspace.spans[shard, node, 0] : workspace.spans[shard, node, 1]]


@loop
def sort_column(ranks: Indices, feature: Feature, rows: UInt32s, spare: Ints) -> None:
    """Write the sorted entries that `rows` have in one unsorted column to `spare[0]`."""
    entries = spare[0, : len(rows)]
    for k in range(len(rows)):
        entries[k] = signed(look_up(ranks, signed(rows[k]))) << 32 | rows[k]
    # The radix sort is quicker on small numbers, so the bins become cells only afterwards.
    last_bin = feature.size - (feature.missing < 0)
    sort_entries(entries, spare[1], spare[2], last_bin)
    for k in range(len(rows)):
        entries[k] += feature.first << 32


@loop
def count_lefts(source: Indices, is_left: Bytes) -> int:
    """How many of these entries, or rows, go left."""
    count = 0
    for k in range(len(source)):
        count += look_up(is_left, source[k] & ROW)
    return count


@loop
def partition_stably(source: Indices, target: Indices, is_left: Bytes, n_left: int) -> None:
    """Copy entries, or rows, to `target` in their order, with the `n_left` left ones first."""
    next_left = 0
    next_right = n_left
    for k in range(len(source)):
        entry = source[k]
        to_left = signed(is_left[u(entry & ROW)])
        # This is `next_left if to_left else next_right`, without a branch to guess wrongly.
        position = next_right + ((next_left - next_right) & -to_left)
        target[u(position)] = entry
        prefetch(source, k + 2 * ENTRIES_AHEAD)
        prefetch(target, position + ENTRIES_AHEAD)
        next_left += to_left
        next_right += 1 - to_left


@loop
def split_rows(
    node: int,
    growth: Growth,
    features: Records,
    rows: Rows,
    workspace: Workspace,
    unsorted: Unsorted | None,
    random: RandomScratch | None,
) -> None:
    """Mark the side of each of a node's rows in `is_left`, and hand the rows to its children."""
    split = growth.splits[node]
    category_set = growth.category_sets[node]
    feature = features[split.feature]
    is_left = workspace.is_left
    start = rows.spans[node, 0]
    stop = rows.spans[node, 1]
    node_rows = rows.order[start:stop]

    is_drawn = not math.isnan(split.threshold)
    if unsorted is not None:
        if random is not None and is_drawn:
            mark_by_values(random.table, split, node_rows, is_left)
        else:
            ranks = unsorted.ranks[split.feature]
            for k in range(len(node_rows)):
                row = node_rows[k]
                is_left[row] = goes_left(split, category_set, feature, signed(ranks[row]))
    else:
        if random is not None and is_drawn:  # Its cut is the last value that goes left.
            values = random.values[feature.first :]
            split.cut = first_above(values, 0, feature.size, split.threshold) - 1
        if feature.implied >= 0:  # Mark all rows as if they had no entry, and correct that below.
            implied_side = goes_left(split, category_set, feature, feature.implied)
            for k in range(len(node_rows)):
                is_left[node_rows[k]] = implied_side
        entries = entries_of(growth, rows, workspace, node, workspace.shard_of[split.feature])
        first = first_entry_from(entries, 0, len(entries), feature.first)
        end = first_entry_from(entries, first, len(entries), end_cell(feature))
        for k in range(first, end):
            entry = entries[u(k)]
            row_bin = (entry >> 32) - feature.first
            is_left[u(entry & ROW)] = goes_left(split, category_set, feature, row_bin)

    n_left = count_lefts(node_rows, is_left)
    spare = rows.spare[start:stop]
    partition_stably(node_rows, spare, is_left, n_left)
    copy(spare, node_rows)
    set_child_spans(rows.spans, growth.nodes[node].left, start, start + n_left, stop)


@inline
def split_entries(growth: Growth, rows: Rows, workspace: Workspace, node: int, shard: int) -> None:
    """Hand a node's entries in one shard to its children, after `split_rows` has marked them."""
    entries = entries_of(growth, rows, workspace, node, shard)
    left = growth.nodes[node].left
    n_features = workspace.shard_widths[shard]
    is_dense = len(entries) == n_features * (rows.spans[node, 1] - rows.spans[node, 0])
    if is_dense:
        n_left = n_features * (rows.spans[left, 1] - rows.spans[left, 0])
    else:
        n_left = count_lefts(entries, workspace.is_left)

    spans = workspace.spans[shard]
    start = spans[node, 0]
    stop = spans[node, 1]
    target = workspace.buffers[growth.nodes[left].depth & 1, start:stop]
    partition_stably(entries, target, workspace.is_left, n_left)
    set_child_spans(spans, left, start, start + n_left, stop)


@inline
def fill_root_entries(rows: Rows, workspace: Workspace, shard: int) -> None:
    """Hand the root the entries of the drawn rows, as if it were the left child of all rows."""
    start = workspace.shard_starts[shard]
    stop = workspace.shard_starts[shard + 1]
    n_kept = stop - start
    if rows.spans[0, 1] < len(workspace.is_left):
        entries = workspace.presorted[start:stop]
        n_kept = count_lefts(entries, workspace.is_left)
        partition_stably(entries, workspace.buffers[0, start:stop], workspace.is_left, n_kept)
    workspace.spans[shard, 0, 0] = start
    workspace.spans[shard, 0, 1] = start + n_kept
