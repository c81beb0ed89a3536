"""The growth policies. A queue holds the searched nodes, and says which of them to split next.

    depth-wise    a whole level at a time; if the leaves would run out, its largest gains
    leaf-wise     the leaf of the largest gain, wherever it is
    by branches   the newest nodes, as many as have their rows in the cache together

Growth by branches suits a tree that has no limits, and so splits every node sooner or later. In
the other two, a tie goes to the older node. An oblivious tree grows depth-wise, but first has one
split chosen for the whole level: see `gbt.growth.oblivious`.
"""

from typing import NamedTuple

from gbt.kernels.growth.heap import heap_pop, heap_push
from gbt.kernels.records import dtype_of
from gbt.kernels.runtime.jit import inline, kernel
from gbt.kernels.types import Ints, Records


class QueueState:
    is_leafwise: int
    branch_rows: int  # for growth by branches, the most rows of a step; and otherwise 0
    size: int  # how many nodes are waiting
    depth: int  # that of the newest nodes


QUEUE_STATE = dtype_of(QueueState)


class Queue(NamedTuple):
    state: Records  # one element, of QueueState
    # The leaves that have found a split. Leaf-wise they are a heap by its gain, and depth-wise
    # they ascend, since a level is split from left to right.
    waiting: Records
    parents: Ints  # the nodes that `pop` chose, ascending


@inline
def _insert_in_order(waiting: Records, size: int, gain: float, node: int) -> None:
    place = size
    while place and waiting[place - 1].node > node:
        waiting[place] = waiting[place - 1]
        place -= 1
    waiting[place].priority = gain
    waiting[place].node = node


@kernel
def push(queue: Queue, splits: Records, nodes: Ints) -> None:
    """Take in the nodes that were just searched, if they found a split."""
    state = queue.state[0]
    for j in range(len(nodes)):
        split = splits[nodes[j]]
        if split.feature >= 0:
            if state.is_leafwise:
                heap_push(queue.waiting, state.size, split.gain, nodes[j])
            else:
                _insert_in_order(queue.waiting, state.size, split.gain, nodes[j])
            state.size += 1


@inline
def _pop_leafwise(queue: Queue, nodes: Records) -> None:
    state = queue.state[0]
    queue.parents[0] = heap_pop(queue.waiting, state.size)
    state.size -= 1
    state.depth = nodes[queue.parents[0]].depth + 1


@inline
def _pop_depthwise(queue: Queue, n_parents: int) -> None:
    state = queue.state[0]
    if n_parents < state.size:
        _pop_largest_gains(queue, n_parents)
    else:
        for j in range(n_parents):
            queue.parents[j] = queue.waiting[j].node
    state.size = 0
    state.depth += 1


@inline
def _pop_largest_gains(queue: Queue, n_parents: int) -> None:
    """Make the level a heap where it lies, and take the first nodes out."""
    size = queue.state[0].size
    for j in range(size):
        heap_push(queue.waiting, j, queue.waiting[j].priority, queue.waiting[j].node)
    for j in range(n_parents):
        queue.parents[j] = heap_pop(queue.waiting, size - j)

    # They must ascend again. With equal priorities, the heap sorts them so.
    for j in range(n_parents):
        heap_push(queue.waiting, j, 0.0, queue.parents[j])
    for j in range(n_parents):
        queue.parents[j] = heap_pop(queue.waiting, n_parents - j)


@inline
def _pop_branch(queue: Queue, nodes: Records, spans: Ints) -> int:
    """Take the newest node, and those of its depth before it that fit. Returns how many."""
    state = queue.state[0]
    depth = nodes[queue.waiting[state.size - 1].node].depth
    n_parents = 0
    n_rows = 0
    while n_parents < state.size:
        node = queue.waiting[state.size - 1 - n_parents].node
        n_rows += spans[node, 1] - spans[node, 0]
        if n_parents and (n_rows > state.branch_rows or nodes[node].depth != depth):
            break
        n_parents += 1
    state.size -= n_parents
    state.depth = depth + 1
    for j in range(n_parents):
        queue.parents[j] = queue.waiting[state.size + j].node
    return n_parents


@kernel
def pop(queue: Queue, nodes: Records, spans: Ints, most: int) -> tuple[int, int]:
    """Put at most `most` nodes in `queue.parents`. Returns how many, and their children's depth.

    `nodes` are the tree's so far. If there are none, a new tree begins, and its root has no parent.
    """
    state = queue.state[0]
    if not len(nodes):
        state.size = 0
        state.depth = 0
        return state.size, state.depth
    n_parents = min(state.size, most)
    if state.branch_rows and n_parents:
        n_parents = _pop_branch(queue, nodes, spans)
    elif not state.is_leafwise:
        _pop_depthwise(queue, n_parents)
    elif n_parents:
        n_parents = 1
        _pop_leafwise(queue, nodes)
    return n_parents, state.depth
