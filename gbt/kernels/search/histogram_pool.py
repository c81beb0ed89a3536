"""The pool of histograms, and the plan that says how each node of a batch gets its own.

A node that may yet be split keeps its histogram in a *slot* of the pool. When it is split, only
the smaller child is built from its rows, in a free slot. The larger child takes over the parent's
slot, and the smaller's histogram is subtracted there:

                    slot 0                  slot 1
    before          parent                  free
    after           parent - smaller        smaller child

That at least halves the rows that are read. If the pool had to drop the parent's histogram, both
children are built.
"""

from typing import NamedTuple

from gbt.kernels.growth.heap import heap_pop, heap_push
from gbt.kernels.records import Growth, H, Node, dtype_of
from gbt.kernels.runtime.arrays import bisect, signed
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.partition import count_rows
from gbt.kernels.types import Ints, Records


class PlanItem:
    """One node of the batch, together with its sibling if that is derived from it."""

    node: int
    batch_index: int
    needs_building: int  # 0 if it still holds its histogram from an earlier search
    sibling: int  # the node whose histogram is the parent's less this one's, or -1


class PoolState:
    """The pool's counts, which last from one kernel call to the next, and its settings."""

    n_free: int  # the height of the stack `free_slots`
    n_nodes: int  # No later node has had a slot in this tree.
    n_planned: int  # how much of `plan` is in use
    n_to_build: int  # how much of `to_build` is in use
    builds_by_rows: int  # 1 if the tasks share out this batch's rows, and 0 if its columns

    rows_to_share_build: int  # From so many rows on, a build is shared out by rows.
    rows_to_share_partition: int  # From so many on, a partition takes all the tasks.
    compares_h: int  # 1 if "smaller" means less H: machines differ in their rows, but not in H
    is_leafwise: int


PLAN_ITEM = dtype_of(PlanItem)
POOL_STATE = dtype_of(PoolState)


class Pool(NamedTuple):
    hists: Ints  # [slot, cell, lane]
    free_slots: Ints  # a stack
    to_drop: Records  # scratch: a heap of the nodes that hold a slot
    state: Records  # one element, of PoolState
    plan: Records  # of PlanItem
    to_build: Ints  # the nodes of the plan that need building
    partial_hists: Ints  # [task, cell, lane] its piece of a node that an earlier task began
    partial_nodes: Ints  # [task] which node that is, or -1


@inline
def release_slot(pool: Pool, node: Node) -> None:
    """Give the node's slot back, if it has one."""
    if node.slot >= 0:
        state = pool.state[0]
        pool.free_slots[state.n_free] = node.slot
        state.n_free += 1
        node.slot = -1


@inline
def _is_among(node: int, nodes: Ints) -> bool:
    """`nodes` ascend."""
    place = bisect(nodes, 0, len(nodes), node)
    return bool(place < len(nodes) and nodes[place] == node)


@loop
def make_room(growth: Growth, pool: Pool, parents: Ints, nodes: Ints) -> None:
    """Free a slot for each of the `nodes` that lacks one, from those least likely to be wanted.

    The pool is large enough for any batch together with its parents.
    """
    state = pool.state[0]
    if nodes[0] == 0 and growth.nodes[0].slot < 0:  # A new root has the pool to itself.
        state.n_nodes = 0
        state.n_free = len(pool.free_slots)
        for place in range(state.n_free):
            pool.free_slots[place] = state.n_free - 1 - place  # Slot 0 is on top.
    state.n_nodes = max(state.n_nodes, nodes[-1] + 1)
    n_lacking = -state.n_free
    for j in range(len(nodes)):
        n_lacking += growth.nodes[nodes[j]].slot < 0
    if n_lacking <= 0:
        return

    n_holders = 0
    for node in range(state.n_nodes):
        if growth.nodes[node].slot >= 0 and not (
            _is_among(node, parents) or _is_among(node, nodes)
        ):
            # Leaf-wise growth comes last to the least gain, and depth-wise to the newest node.
            lateness = -growth.splits[node].gain if state.is_leafwise else node
            heap_push(pool.to_drop, n_holders, lateness, node)
            n_holders += 1
    # Dropping at least a quarter of them spares doing this again at the next step.
    for n_dropped in range(max(n_lacking, n_holders // 4)):
        release_slot(pool, growth.nodes[heap_pop(pool.to_drop, n_holders - n_dropped)])


@loop
def plan_builds(growth: Growth, spans: Ints, pool: Pool, nodes: Ints, are_new: bool) -> None:
    """Decide which of the `nodes` are built and which derived, and give each one a slot.

    If they `are_new`, they come in pairs of a left and a right child. Otherwise they are being
    searched again, and may still hold their histograms.
    """
    state = pool.state[0]
    state.n_planned = 0
    state.n_to_build = 0
    batch_index = 0
    while batch_index < len(nodes):
        node = nodes[batch_index]
        item = pool.plan[state.n_planned]
        state.n_planned += 1
        if are_new and growth.nodes[growth.nodes[node].parent].slot >= 0:
            smaller = _smaller_of_pair(growth.sums, spans, node, state.compares_h)
            item.node = node + smaller
            item.batch_index = batch_index + smaller
            item.sibling = node + 1 - smaller
            parent = growth.nodes[growth.nodes[node].parent]
            growth.nodes[item.sibling].slot = parent.slot
            parent.slot = -1
            batch_index += 2
        else:
            item.node = node
            item.batch_index = batch_index
            item.sibling = -1
            batch_index += 1

        item.needs_building = growth.nodes[item.node].slot < 0
        if item.needs_building:
            state.n_free -= 1
            growth.nodes[item.node].slot = pool.free_slots[state.n_free]
            pool.to_build[state.n_to_build] = item.node
            state.n_to_build += 1
    n_rows = count_rows(spans, pool.to_build[: state.n_to_build])
    state.builds_by_rows = n_rows >= state.rows_to_share_build


@inline
def _smaller_of_pair(sums: Ints, spans: Ints, left: int, compares_h: int) -> int:
    """0 for the child `left`, or 1 for its sibling."""
    right = left + 1
    if compares_h:
        return signed(sums[right, H] < sums[left, H])
    return signed(spans[right, 1] - spans[right, 0] < spans[left, 1] - spans[left, 0])
