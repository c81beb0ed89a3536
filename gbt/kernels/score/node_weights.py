"""Add up the weight of the training rows that reach each node of a tree."""

from gbt.kernels.runtime.arrays import Array, bisect, prange, share, signed, u
from gbt.kernels.runtime.jit import kernel, loop


@loop
def _weigh_range(
    nodes: Array, order: Array, spans: Array, weights: Array, low: int, high: int, totals: Array
) -> None:
    for i in range(len(nodes)):
        if nodes[i].left < 0:
            stop = spans[i, 1]
            k = bisect(order, spans[i, 0], stop, low)  # A node's rows ascend.
            total = 0
            while k < stop and order[u(k)] < high:
                total += weights[order[u(k)]]
                k += 1
            totals[i] += total


@kernel
def weigh_leaves(nodes: Array, order: Array, spans: Array, weights: Array, totals: Array) -> None:
    """Add the integer weights of each leaf's rows to `totals[block, leaf]`.

    A block is a range of rows that is short enough to stay cached from one leaf to the next.
    """
    for block in prange(len(totals)):
        low, high = share(len(weights), signed(block), len(totals))
        _weigh_range(nodes, order, spans, weights, low, high, totals[block])


@kernel
def sum_upwards(nodes: Array, totals: Array) -> None:
    """Give each inner node the sum of its children, which come after it."""
    for i in range(len(nodes) - 1, -1, -1):
        left = nodes[i].left
        if left >= 0:
            totals[i] = totals[left] + totals[left + 1]
