"""Move the rows of split nodes to their children: stable, branch-free and in parallel."""

from gbt.kernels.records import NARROW, NARROW_CELLS, WIDE, Bins, Growth, OtherBins, Rows
from gbt.kernels.runtime.arrays import Array, Record, fill, share, signed, u
from gbt.kernels.runtime.intrinsics import prefetch, prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.nodes import goes_left

AHEAD = 128  # how many rows ahead to prefetch


@inline
def piece(spans: Array, node: int, passed: int, low: int, high: int) -> tuple[int, int]:
    """Lay a batch's nodes end to end; a task owns positions `low` to `high` of that line.

    Returns the task's range of one node's rows, given the rows `passed` in earlier nodes.
    """
    start, stop = spans[node, 0], spans[node, 1]
    return min(stop, start + max(0, low - passed)), min(stop, start + max(0, high - passed))


@inline
def batch_rows(spans: Array, nodes: Array) -> int:
    total = 0
    for j in range(len(nodes)):
        total += spans[nodes[j], 1] - spans[nodes[j], 0]
    return total


@inline
def _deal(spare: Array, row: int, go: int, left: int, right: int) -> tuple[int, int]:
    """Write the row at both ends of the free space, and advance the end that it belongs to."""
    spare[u(left)] = row
    spare[u(right)] = row
    return left + go, right - 1 + go


@loop
def _deal_rows(
    columns: Array, other: OtherBins | None, order: Array, spare: Array,
    feature: Record, split: Record, members: Array, sides: Array, start: int, stop: int,
) -> int:  # fmt: skip
    """Fill `spare[start:stop]` with left rows from the front and right rows from the back."""
    left, right = start, stop - 1
    size = feature.size + (feature.missing >= 0)
    # sides[base + bin] answers for numbers, categories and missing values alike. Other entries
    # are for a cell outside the feature: a row that holds another member of the bundle.
    base = feature.first % NARROW_CELLS if feature.storage == NARROW else 0
    outside = goes_left(split, members, feature, max(feature.implied, 0))
    fill(sides[: max(size + 1, NARROW_CELLS)], outside)
    for b in range(size):
        sides[u(base + b)] = goes_left(split, members, feature, b)
    if feature.storage == NARROW:
        narrow = columns[feature.column]
        thin = order[stop - 1] - order[start] > 12 * (stop - start) + 2**16  # reads miss the cache
        middle = max(start, stop - AHEAD) if thin else start
        for k in range(start, middle):
            prefetch_far(narrow, order[u(k + AHEAD)])
            left, right = _deal(spare, order[u(k)], sides[narrow[order[u(k)]]], left, right)
        for k in range(middle, stop):
            left, right = _deal(spare, order[u(k)], sides[narrow[order[u(k)]]], left, right)
    elif other is not None and feature.storage == WIDE:
        wide, column = other.wide_rows, u(feature.column)
        base = feature.first - other.wide_firsts[column]
        for k in range(start, stop):
            prefetch(wide, order[u(min(k + AHEAD, stop - 1))] * wide.shape[1] + feature.column)
            row = order[u(k)]
            go = sides[min(u(wide[row, column] - base), u(size))]
            left, right = _deal(spare, row, go, left, right)
    elif other is not None:  # both lists of rows ascend, so walk them together
        at, end = other.column_starts[feature.column], other.column_starts[feature.column + 1]
        for k in range(start, stop):
            row, b = order[u(k)], size
            while at < end and other.column_rows[u(at)] <= row:
                if other.column_rows[u(at)] == row:
                    b = other.column_cells[u(at)] - feature.first
                at += 1
            left, right = _deal(spare, row, sides[u(b)], left, right)
    return left - start


@loop
def partition_rows(
    task: int, tasks: int, second: int, bins: Bins, growth: Growth, features: Array,
    rows: Rows, parents: Array, sides: Array, lefts: Array,
) -> None:  # fmt: skip
    """First sort this task's pieces into `spare`, and count their left rows.

    In the `second` pass every count is known, so the pieces are copied to their final places.
    """
    spans, order, spare = rows.spans, rows.order, rows.spare
    low, high = share(batch_rows(spans, parents), task, tasks)
    passed = signed(0)
    for j in range(len(parents)):
        node, split = parents[j], growth.splits[parents[j]]
        start, stop = piece(spans, node, passed, low, high)
        passed += spans[node, 1] - spans[node, 0]
        if not second:
            lefts[task, j] = 0 if start == stop else _deal_rows(
                bins.narrow_columns, bins.other, order, spare, features[split.feature],
                split, growth.members[node], sides[task], start, stop,
            )  # fmt: skip
            continue
        earlier, middle, n_left = 0, spans[node, 0], lefts[task, j]
        for other in range(tasks):
            earlier += lefts[other, j] if other < task else 0
            middle += lefts[other, j]
        to_left, to_right = spans[node, 0] + earlier, middle + start - spans[node, 0] - earlier
        for k in range(n_left):
            order[u(to_left + k)] = spare[u(start + k)]
        for k in range(stop - start - n_left):
            order[u(to_right + k)] = spare[u(stop - 1 - k)]
        if task == 0:
            left = growth.nodes[node].left
            spans[left, 0], spans[left, 1] = spans[node, 0], middle
            spans[left + 1, 0], spans[left + 1, 1] = middle, spans[node, 1]
