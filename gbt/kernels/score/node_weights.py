"""Add up the weight of the rows that reach each node of a tree, and take means by it."""

from gbt.kernels.runtime.arrays import bisect, prange, share, signed, u
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Ints, Records, UInt32s


@loop
def _weigh_block(
    nodes: Records,
    order: UInt32s,
    spans: Ints,
    weights: Ints,
    first_row: int,
    end_row: int,
    totals: Ints,
) -> None:
    for node in range(len(nodes)):
        if nodes[node].left < 0:
            stop = spans[node, 1]
            k = bisect(order, spans[node, 0], stop, first_row)
            total = 0
            while k < stop and order[u(k)] < end_row:
                total += weights[order[u(k)]]
                k += 1
            totals[node] += total


@kernel
def weigh_leaves(nodes: Records, order: UInt32s, spans: Ints, weights: Ints, totals: Ints) -> None:
    """Add the integer weights of each leaf's rows to `totals[block, leaf]`.

    A leaf has the ascending rows `order[spans[leaf, 0] : spans[leaf, 1]]`, which lie all over the
    table. So the table is taken in blocks of rows that stay in the cache from one leaf to the next.
    """
    for block in prange(len(totals)):
        first_row, end_row = share(len(weights), signed(block), len(totals))
        _weigh_block(nodes, order, spans, weights, first_row, end_row, totals[block])


@kernel
def sum_upwards(nodes: Records, totals: Ints) -> None:
    """Give each inner node the sum of its children. They come after it, so this goes backwards."""
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node].left
        if left >= 0:
            totals[node] = totals[left] + totals[left + 1]


@kernel
def average_upwards(nodes: Records, values: Floats) -> None:
    """Give each inner node of `values[node, score]` the H-weighted mean of its children."""
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node].left
        if left >= 0:
            cover = nodes[node].H if nodes[node].H else 1.0
            for k in range(values.shape[1]):
                total = values[left, k] * nodes[left].H + values[left + 1, k] * nodes[left + 1].H
                values[node, k] = total / cover
