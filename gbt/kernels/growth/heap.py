"""A binary heap of nodes, since `heapq` needs a list and a kernel may allocate none.

The heap is the first `size` elements of an array. Element k goes before its children, which are
elements 2k + 1 and 2k + 2, so element 0 goes before all. The caller keeps track of the size.
"""

from gbt.kernels.records import dtype_of
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.types import Records


class HeapItem:
    priority: float  # The highest goes first, and a tie goes to the lowest node.
    node: int


HEAP_ITEM = dtype_of(HeapItem)


@inline
def _goes_before(item: HeapItem, priority: float, node: int) -> bool:
    return item.priority > priority or (item.priority == priority and item.node < node)


@loop
def heap_push(heap: Records, size: int, priority: float, node: int) -> None:
    """Add a node. It starts at the end, and rises past those that it goes before."""
    place = size
    while place and not _goes_before(heap[(place - 1) >> 1], priority, node):
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].priority = priority
    heap[place].node = node


@loop
def heap_pop(heap: Records, size: int) -> int:
    """Take out the first node. The last starts in its place, and sinks to where it belongs."""
    first: int = heap[0].node
    last = size - 1
    place = 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        child += _goes_before(heap[child + 1], heap[child].priority, heap[child].node)
        if not _goes_before(heap[child], heap[last].priority, heap[last].node):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[last]
    return first
