"""Move the rows of split nodes to their children: stable, branch-free and in parallel."""

from gbt.kernels.intrinsics import prefetch
from gbt.kernels.jit import Array, Record, inline, loop, share, u
from gbt.kernels.nodes import goes_left
from gbt.kernels.records import NARROW, NARROW_CELLS, WIDE, Bins, Growth, Rows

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
def _deal(rows: Rows, row: int, go: int, left: int, right: int) -> tuple[int, int]:
    """Write the row at both ends of the free space, and advance the end that it belongs to."""
    rows.spare[u(left)] = row
    rows.spare[u(right)] = row
    return left + go, right - 1 + go


@loop
def _deal_rows(
    bins: Bins, rows: Rows, feature: Record, split: Record, members: Array, sides: Array,
    start: int, stop: int,
) -> int:  # fmt: skip
    """Fill `spare[start:stop]` with left rows from the front and right rows from the back."""
    order, left, right = rows.order, start, stop - 1
    size = feature.size + (feature.missing >= 0)
    # sides[bin] answers for numbers, categories and missing values alike. The extra last entry
    # is for a cell outside the feature: a row that holds another member of the bundle.
    for b in range(size):
        sides[b] = goes_left(split, members, feature, b)
    sides[size] = sides[max(feature.implied, 0)]
    thin = order[stop - 1] - order[start] > 16 * (stop - start) + 2**16  # so reads miss the cache
    if feature.storage == NARROW:
        narrow, base = bins.narrow_columns[feature.column], feature.first % NARROW_CELLS
        for k in range(start, stop):
            if thin:
                prefetch(narrow, order[u(min(k + AHEAD, stop - 1))])
            row = order[u(k)]
            left, right = _deal(rows, row, sides[min(u(narrow[row] - base), u(size))], left, right)
    elif feature.storage == WIDE:
        wide, base = bins.wide_columns[feature.column], feature.first
        for k in range(start, stop):
            if thin:
                prefetch(wide, order[u(min(k + AHEAD, stop - 1))])
            row = order[u(k)]
            left, right = _deal(rows, row, sides[min(u(wide[row] - base), u(size))], left, right)
    else:  # both lists of rows ascend, so walk them together
        at, end = bins.column_starts[feature.column], bins.column_starts[feature.column + 1]
        for k in range(start, stop):
            row, b = order[u(k)], size
            while at < end and bins.column_rows[u(at)] <= row:
                if bins.column_rows[u(at)] == row:
                    b = bins.column_cells[u(at)] - feature.first
                at += 1
            left, right = _deal(rows, row, sides[u(b)], left, right)
    return left - start


@loop
def deal_rows(
    bins: Bins, growth: Growth, features: Array, rows: Rows, parents: Array,
    sides: Array, lefts: Array, task: int, tasks: int,
) -> None:  # fmt: skip
    """First pass: sort this task's pieces into `spare`, and count their left rows."""
    low, high = share(batch_rows(rows.spans, parents), task, tasks)
    passed = 0
    for j in range(len(parents)):
        node, split = parents[j], growth.splits[parents[j]]
        start, stop = piece(rows.spans, node, passed, low, high)
        lefts[task, j] = 0
        if start < stop:
            feature, members = features[split.feature], growth.members[node]
            lefts[task, j] = _deal_rows(
                bins, rows, feature, split, members, sides[task], start, stop
            )
        passed += rows.spans[node, 1] - rows.spans[node, 0]


@loop
def collect_rows(
    nodes: Array, rows: Rows, parents: Array, lefts: Array, task: int, tasks: int
) -> None:
    """Second pass: every count is known, so copy this task's pieces to their final places."""
    spans, order, spare = rows.spans, rows.order, rows.spare
    low, high = share(batch_rows(spans, parents), task, tasks)
    passed = 0
    for j in range(len(parents)):
        node, earlier, middle = parents[j], 0, spans[parents[j], 0]
        for other in range(tasks):
            earlier += lefts[other, j] if other < task else 0
            middle += lefts[other, j]
        start, stop = piece(spans, node, passed, low, high)
        to_left, to_right = spans[node, 0] + earlier, middle + start - spans[node, 0] - earlier
        for k in range(lefts[task, j]):
            order[u(to_left + k)] = spare[u(start + k)]
        for k in range(stop - start - lefts[task, j]):
            order[u(to_right + k)] = spare[u(stop - 1 - k)]
        if task == 0:
            left = nodes[node].left
            spans[left, 0], spans[left, 1] = spans[node, 0], middle
            spans[left + 1, 0], spans[left + 1, 1] = middle, spans[node, 1]
        passed += spans[node, 1] - spans[node, 0]
