"""A shortcut to `predict` for one tree, such as the newest of a fit.

`predict` first turns all the values that any node may ask for into keys, which pays when many trees
read them. One tree asks a row only as many questions as it is deep. So here it reads just those
values, straight from a dense table. A tile of rows is partitioned at each node, as in training, so
that each loop asks all its rows the same question:

    | 0 1 2 3 4 5 |    the root    | 1 4 5 | 3 2 0 |    its left child    | 4 | 5 1 | 3 2 0 |
"""

from gbt.kernels.data.table import dense_value
from gbt.kernels.records import Table, TreeNode
from gbt.kernels.runtime.arrays import prange, share, signed, u
from gbt.kernels.runtime.jit import inline, kernel, loop
from gbt.kernels.score.forest import Terms
from gbt.kernels.score.predict import add_values
from gbt.kernels.search.partition import deal
from gbt.kernels.types import Floats, Int32s, Ints, Records

TILE = 2048  # So many rows stay in the cache on their way down the tree.
ADDED_ROWS = 128  # The values of so many rows' leaves stay there from one score to the next.
ROWS, SPARE, NODES, STOPS = range(4)  # the lines of a task's scratch


@kernel
def find_leaves(table: Table, nodes: Records, sets: Ints, scratch: Ints, leaves: Int32s) -> None:
    """Set `leaves[row]` to the leaf that the row reaches. `nodes` and `sets` are a `Tree`'s.

    `scratch` is [task, 4, TILE].
    """
    for task in prange(len(scratch)):
        first_row, end_row = share(table.n_rows, signed(task), len(scratch))
        for start in range(first_row, end_row, TILE):
            stop = min(start + TILE, end_row)
            _walk_tile(table, nodes, sets, start, stop, scratch[task], leaves)


@loop
def _walk_tile(
    table: Table,
    nodes: Records,
    sets: Ints,
    first_row: int,
    end_row: int,
    scratch: Ints,
    leaves: Int32s,
) -> None:
    """Visit the nodes that have rows, from left to right.

    A stack holds those that wait, each with the end of its range of rows. The range of the node on
    top starts where that of the last leaf ended.
    """
    rows = scratch[ROWS]
    for k in range(end_row - first_row):
        rows[k] = first_row + k
    scratch[NODES, 0] = 0
    scratch[STOPS, 0] = end_row - first_row
    height = 1
    start = 0
    while height:
        height -= 1
        number = scratch[NODES, u(height)]
        stop = scratch[STOPS, u(height)]
        node = nodes[u(number)]
        if node.left < 0:
            for k in range(start, stop):
                leaves[u(rows[u(k)])] = number
            start = stop
            continue
        middle = _partition(table, node, sets, rows, scratch[SPARE], start, stop)
        if middle < stop:  # The right child's range ends where its parent's did.
            scratch[NODES, u(height)] = node.left + 1
            height += 1
        if start < middle:
            scratch[NODES, u(height)] = node.left
            scratch[STOPS, u(height)] = middle
            height += 1


@inline
def _partition(
    table: Table, node: TreeNode, sets: Ints, rows: Ints, spare: Ints, start: int, stop: int
) -> int:
    """Put the range's rows that go left before the others, and return where those others start."""
    f = node.feature
    threshold = node.threshold
    missing_left = node.missing_left != 0
    front = start
    back = stop - 1
    if node.categories < 0:
        for k in range(start, stop):
            value = dense_value(table, rows[u(k)], f)
            goes_left = (value <= threshold) | ((value != value) & missing_left)
            front, back = deal(spare, rows[u(k)], signed(goes_left), front, back)
    else:
        words = sets[node.categories]
        for k in range(start, stop):
            value = dense_value(table, rows[u(k)], f)
            is_in_set = False  # Then it goes the way of missing values.
            if 0 <= value < 64 * len(words):
                is_in_set = (words[u(int(value) >> 6)] >> (int(value) & 63)) & 1 == 1
            front, back = deal(spare, rows[u(k)], signed(is_in_set != missing_left), front, back)
    for k in range(start, stop):
        rows[u(k)] = spare[u(k)]
    return front


@kernel
def add_tree(
    table: Table,
    values: Floats,
    terms: Terms | None,
    weight: float,
    leaves: Int32s,
    score: Floats,
    n_tasks: int,
) -> None:
    """Add `weight` times the value of each row's leaf to `score[the tree's output, row]`."""
    for task in prange(n_tasks):
        first_row, end_row = share(table.n_rows, signed(task), n_tasks)
        for start in range(first_row, end_row, ADDED_ROWS):
            stop = min(start + ADDED_ROWS, end_row)
            add_values(table, values, terms, weight, leaves[start:stop], start, score)
