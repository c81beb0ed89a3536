"""Move the rows of split nodes to their children, keeping them in ascending order.

The rows of all the parents are laid end to end, and each task takes an equal share of that line.
So a large node is cut into *pieces* among several tasks. With L and R for the rows' sides:

                           task 0's piece       task 1's piece
    order                | L1 R2 L3 R4 R5 |  | R6 L7 L8 R9 |
    1. `deal_rows`       | L1 L3 R5 R4 R2 |  | L7 L8 R9 R6 |     into `spare`, from both ends
    2. `place_rows`      | L1 L3 L7 L8 | R2 R4 R5 R6 R9 |        back into `order`

Two passes are needed because a task cannot know where its rows belong until the others have
counted theirs. Which side a row takes is hard to guess, so neither pass branches on it.
"""

from gbt.kernels.records import (
    NARROW,
    NARROW_CELLS,
    WIDE,
    Bins,
    Feature,
    Growth,
    OtherBins,
    Rows,
    Split,
)
from gbt.kernels.runtime.arrays import fill, share, signed, u
from gbt.kernels.runtime.intrinsics import prefetch_far
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.nodes import goes_left
from gbt.kernels.types import Bytes, Indices, Ints, Records

ROWS_AHEAD = 128  # how far ahead to prefetch a row's code


@inline
def count_rows(spans: Ints, nodes: Ints) -> int:
    """How many rows these nodes have in all."""
    total = 0
    for j in range(len(nodes)):
        total += spans[nodes[j], 1] - spans[nodes[j], 0]
    return total


@inline
def piece_of(spans: Ints, node: int, n_earlier: int, low: int, high: int) -> tuple[int, int]:
    """The range of `Rows.order` that is one task's piece of a node. It may be empty.

    The task has the positions `low` to `high` of the line, and the node starts at `n_earlier`.
    """
    start = spans[node, 0]
    stop = spans[node, 1]
    piece_start = min(stop, start + max(0, low - n_earlier))
    piece_stop = min(stop, start + max(0, high - n_earlier))
    return piece_start, piece_stop


@inline
def deal(spare: Indices, row: int, is_left: int, front: int, back: int) -> tuple[int, int]:
    """Write the row at both ends of the free space, and move only the end that it belongs to."""
    spare[u(front)] = row
    spare[u(back)] = row
    return front + is_left, back - 1 + is_left


@inline
def _deal_by_codes(codes: Indices, sides: Bytes, rows: Rows, start: int, stop: int) -> int:
    """Deal rows by a column that has a code for each, and return where the left ones end."""
    order = rows.order
    spare = rows.spare
    front = start
    back = stop - 1
    are_scattered = order[stop - 1] - order[start] > 12 * (stop - start) + 2**16
    prefetch_until = max(start, stop - ROWS_AHEAD) if are_scattered else start
    for k in range(start, prefetch_until):
        prefetch_far(codes, order[u(k + ROWS_AHEAD)])
        row = order[u(k)]
        front, back = deal(spare, row, sides[codes[row]], front, back)
    for k in range(prefetch_until, stop):
        row = order[u(k)]
        front, back = deal(spare, row, sides[codes[row]], front, back)
    return front


@loop
def _deal_piece(
    narrow_columns: Bytes,
    other: OtherBins | None,
    rows: Rows,
    feature: Feature,
    split: Split,
    category_set: Ints,
    sides: Bytes,
    start: int,
    stop: int,
) -> int:
    """Deal the rows `start` to `stop` into `rows.spare`, and return how many go left."""
    # `sides[code]` is 1 for left. One lookup then serves numbers, categories and missing values.
    # A code outside the feature's own belongs to another feature of its bundle, and means that
    # this one has its implied value.
    n_cells = feature.size + (feature.missing >= 0)
    first_code = 0
    n_codes = n_cells + 1
    if feature.storage == NARROW:
        first_code = feature.first % NARROW_CELLS
        n_codes = NARROW_CELLS
    elif other is not None and feature.storage == WIDE:
        first_code = feature.first - other.wide_firsts[feature.column]
        n_codes = len(sides)
    fill(sides[:n_codes], goes_left(split, category_set, feature, max(feature.implied, 0)))
    for b in range(n_cells):
        sides[u(first_code + b)] = goes_left(split, category_set, feature, b)

    front = start
    if feature.storage == NARROW:
        front = _deal_by_codes(narrow_columns[feature.column], sides, rows, start, stop)
    elif other is not None and feature.storage == WIDE:
        front = _deal_by_codes(other.wide_columns[feature.column], sides, rows, start, stop)
    elif other is not None:
        # The node's rows and the sparse column's rows both ascend, so walk them together.
        entry = other.column_starts[feature.column]
        end = other.column_starts[feature.column + 1]
        back = stop - 1
        for k in range(start, stop):
            row = rows.order[u(k)]
            code = n_cells
            while entry < end and other.column_rows[u(entry)] <= row:
                if other.column_rows[u(entry)] == row:
                    code = other.column_cells[u(entry)] - feature.first
                entry += 1
            front, back = deal(rows.spare, row, sides[u(code)], front, back)
    return front - start


@loop
def deal_rows(
    task: int,
    n_tasks: int,
    bins: Bins,
    growth: Growth,
    features: Records,
    rows: Rows,
    parents: Ints,
    sides: Bytes,
    left_counts: Ints,
) -> None:
    """The first pass. `left_counts[task, j]` becomes the left rows in its piece of parent j."""
    spans = rows.spans
    low, high = share(count_rows(spans, parents), task, n_tasks)
    n_earlier = signed(0)
    for j in range(len(parents)):
        parent = parents[j]
        start, stop = piece_of(spans, parent, n_earlier, low, high)
        n_earlier += spans[parent, 1] - spans[parent, 0]
        if start == stop:
            left_counts[task, j] = 0
            continue
        split = growth.splits[parent]
        left_counts[task, j] = _deal_piece(
            bins.narrow_columns,
            bins.other,
            rows,
            features[split.feature],
            split,
            growth.category_sets[parent],
            sides[task],
            start,
            stop,
        )


@loop
def place_rows(
    task: int, n_tasks: int, nodes: Records, rows: Rows, parents: Ints, left_counts: Ints
) -> None:
    """The second pass: copy this task's pieces to their final places, and set the spans."""
    order = rows.order
    spare = rows.spare
    spans = rows.spans
    low, high = share(count_rows(spans, parents), task, n_tasks)
    n_earlier = signed(0)
    for j in range(len(parents)):
        parent = parents[j]
        parent_start = spans[parent, 0]
        parent_stop = spans[parent, 1]
        start, stop = piece_of(spans, parent, n_earlier, low, high)
        n_earlier += parent_stop - parent_start

        earlier_lefts = 0  # in the pieces of earlier tasks
        middle = parent_start  # where the right child will start
        for other_task in range(n_tasks):
            middle += left_counts[other_task, j]
            if other_task < task:
                earlier_lefts += left_counts[other_task, j]
        earlier_rights = start - parent_start - earlier_lefts

        n_left = left_counts[task, j]
        to_left = parent_start + earlier_lefts
        to_right = middle + earlier_rights
        for k in range(n_left):
            order[u(to_left + k)] = spare[u(start + k)]
        for k in range(stop - start - n_left):  # These were dealt backwards.
            order[u(to_right + k)] = spare[u(stop - 1 - k)]
        if task == 0:
            set_child_spans(spans, nodes[parent].left, parent_start, middle, parent_stop)


@inline
def set_child_spans(spans: Ints, left: int, start: int, middle: int, stop: int) -> None:
    """Give the node `left` the range from `start` to `middle`, and its sibling the rest."""
    spans[left, 0] = start
    spans[left, 1] = middle
    spans[left + 1, 0] = middle
    spans[left + 1, 1] = stop
