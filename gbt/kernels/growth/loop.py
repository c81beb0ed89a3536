"""The one growth loop: split the nodes that the queue chooses, search their children, and repeat.

A plain fit compiles `grow` together with its steps, so that a tree is one call without the GIL.
Where Python must take a turn in each step, as on Dask's workers or for an oblivious level, the
same function runs as Python and calls the same compiled steps. Under `gbt.interpreted()` all of it
is Python, for a debugger.
"""

from collections.abc import Callable
from typing import NamedTuple

from gbt.kernels.growth.draws import Draws, draw_for_children
from gbt.kernels.growth.queues import Queue, pop, push
from gbt.kernels.growth.retries import Retries, retry
from gbt.kernels.growth.steps import Steps, advance
from gbt.kernels.records import CLOSE, LAST, OPEN, PARTITION, SEARCH, Growth
from gbt.kernels.runtime.intrinsics import pack
from gbt.kernels.runtime.jit import either_way, slow_kernel
from gbt.kernels.search.histogram_step import HistogramWork
from gbt.kernels.search.sorted_step import SortedWork
from gbt.kernels.types import Bools, Ints

# Is shown the new nodes and their depth, once they are searched. It may change any leaf's split,
# and returns the leaves that are to wait in the queue.
Review = Callable[[Ints, int], Ints]
WHOLE_TREE = 0  # in place of the phases of one step


class Sapling(NamedTuple):
    """A growing tree, with all that decides which of its nodes are searched and split."""

    growth: Growth
    spans: Ints  # as in `Rows`
    queue: Queue
    draws: Draws
    drawn: Bools  # [node of the batch, feature], or one row if all nodes have the same columns
    node_numbers: Ints  # 0, 1, 2, ...: a batch of new nodes is a slice of this
    max_depth: int
    max_leaves: int
    batch_size: int  # the most nodes that one step searches


@either_way
def grow(
    tree: Sapling,
    steps: Steps,
    retries: Retries | None,
    review: Review | None,
    n_nodes: int,
    pause_at: int,
) -> int:
    """Grow a tree on from `n_nodes` nodes, and return how many it then has.

    It stops when the tree is done, or has `pause_at` nodes or more. A kernel cannot allocate, so
    the caller then makes room for more nodes, and calls it again.
    """
    growth, spans, queue, draws, drawn, node_numbers, max_depth, max_leaves, batch_size = tree
    while n_nodes < pause_at:
        n_leaves = (n_nodes + 1) // 2
        n_parents, depth = pop(queue, growth.nodes[:n_nodes], spans, max_leaves - n_leaves)
        n_new = 2 * n_parents if n_nodes else 1  # The first step's one new node is the root.
        if not n_new:
            break
        new_nodes = node_numbers[n_nodes : n_nodes + n_new]
        n_nodes += n_new
        may_split = (n_nodes + 1) // 2 < max_leaves and depth < max_depth
        splitting = OPEN | PARTITION if n_parents else 0
        searching = SEARCH | LAST if depth + 1 == max_depth and review is None else SEARCH

        for start in range(0, n_new, batch_size):
            nodes = new_nodes[start : start + batch_size]
            parents = queue.parents[start // 2 : (start + len(nodes)) // 2]
            if may_split:
                draw_for_children(draws, growth.nodes, growth.splits, parents, nodes, depth, drawn)
                advance(steps, splitting | searching, parents, nodes, drawn)
                if retries is not None and retries.are_wanted:
                    retry(steps, retries, draws, growth, nodes, drawn)
            else:  # The new nodes will stay leaves, so they are not searched.
                advance(steps, splitting | CLOSE, parents, nodes, drawn)

        if may_split:
            if review is not None:
                new_nodes = review(new_nodes, depth)
            push(queue, growth.splits, new_nodes)
    return n_nodes


# Python's two ways in. Each grows a tree, or else runs the `phases` of one step. A second kernel
# for single steps would compile the whole search a second time.


@slow_kernel(6)
def on_histograms(
    work: HistogramWork,
    tree: Sapling,
    retries: Retries | None,
    n_nodes: int,
    pause_at: int,
    phases: int,
    parents: Ints,
    nodes: Ints,
    drawn: Bools,
) -> int:
    steps = Steps(pack(work), None, None)
    if phases == WHOLE_TREE:
        n_nodes = grow(tree, steps, retries, None, n_nodes, pause_at)
    else:
        advance(steps, phases, parents, nodes, drawn)
    return n_nodes


@slow_kernel(6)
def on_sorted_columns(
    work: SortedWork,
    tree: Sapling,
    retries: Retries | None,
    n_nodes: int,
    pause_at: int,
    phases: int,
    parents: Ints,
    nodes: Ints,
    drawn: Bools,
) -> int:
    steps = Steps(None, pack(work), None)
    if phases == WHOLE_TREE:
        n_nodes = grow(tree, steps, retries, None, n_nodes, pause_at)
    else:
        advance(steps, phases, parents, nodes, drawn)
    return n_nodes
