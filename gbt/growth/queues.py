"""The growth policies. Each is a queue of searched nodes, which says which to split next."""

import heapq

import numpy as np

from gbt.growth.draws import ColumnDraws
from gbt.growth.no_gain import share_split_at_no_gain
from gbt.growth.oblivious import fix_category_order, share_split
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.types import Ints


class Queue:
    """One tree's policy. A searched node's gain is `splitter.gains[node]`, or -inf for no split."""

    def __init__(self, splitter: Splitter, draws: ColumnDraws) -> None:
        self.splitter = splitter
        self.draws = draws

    def push(self, nodes: Ints, depth: int) -> None:
        """Take in the nodes that were just searched."""
        raise NotImplementedError

    def pop(self, most: int) -> Ints:
        """The nodes to split next: at most `most` of them, and none when the tree is done."""
        raise NotImplementedError

    def next_depth(self, depth: int, parents: Ints) -> int:
        """The depth of the children of `parents`, given that of the last new nodes."""
        return depth + 1


class Depthwise(Queue):
    """Split a whole level at a time. If the leaves would run out, its largest gains come first."""

    level: Ints = NO_NODES

    def push(self, nodes: Ints, depth: int) -> None:
        self.level = nodes[np.isfinite(self.splitter.gains[nodes])]

    def pop(self, most: int) -> Ints:
        level = self.level
        self.level = NO_NODES
        if len(level) > most:
            largest_first = np.argsort(-self.splitter.gains[level], kind="stable")
            level = np.sort(level[largest_first[:most]])
        return level


class Leafwise(Queue):
    """Split the leaf of the largest gain, wherever it is. A tie goes to the older leaf."""

    def __init__(self, splitter: Splitter, draws: ColumnDraws) -> None:
        super().__init__(splitter, draws)
        self.heap: list[tuple[float, int]] = []  # (-gain, node), since a heap gives its least first

    def push(self, nodes: Ints, depth: int) -> None:
        for node in nodes.tolist():
            gain = self.splitter.gains.item(node)
            if gain > -np.inf:
                heapq.heappush(self.heap, (-gain, node))

    def pop(self, most: int) -> Ints:
        if not (self.heap and most):
            return NO_NODES
        _, node = heapq.heappop(self.heap)
        return self.splitter.node_numbers[node : node + 1]

    def next_depth(self, depth: int, parents: Ints) -> int:
        return self.splitter.depths.item(parents.item()) + 1


class Oblivious(Queue):
    """Split every leaf at once, on the one split whose gains add up to the most."""

    level: Ints = NO_NODES
    waiting: Ints = NO_NODES  # the leaves that could not take an earlier level's split

    def __init__(self, splitter: Splitter, draws: ColumnDraws) -> None:
        super().__init__(splitter, draws)
        if splitter.data.schema.categories:
            fix_category_order(splitter)

    def push(self, nodes: Ints, depth: int) -> None:
        splitter = self.splitter
        leaves = np.append(self.waiting, nodes)
        # The leaves all have the same columns, unless interaction constraints tell them apart.
        asked = leaves if splitter.settings.interactions is not None else leaves[:1]
        drawn = np.array([self.draws.of_node(leaf, depth) for leaf in asked.tolist()])

        # The waiting leaves come first. They were last searched on an earlier level's columns.
        for position, leaf in enumerate(self.waiting.tolist()):
            self.draws.redrawn[leaf] = drawn[position if len(drawn) > 1 else 0]
        splitter.search_nodes(self.waiting, drawn)

        self.level = share_split(splitter, leaves, drawn, depth)
        if splitter.settings.splits_at_no_gain and not len(self.level):
            self.level = share_split_at_no_gain(splitter, leaves)
        left_over = set(leaves.tolist()) - set(self.level.tolist())
        self.waiting = np.array(sorted(left_over), np.int64)

    def pop(self, most: int) -> Ints:
        level = self.level
        self.level = NO_NODES
        return level if len(level) <= most else NO_NODES  # A level is split whole or not at all.


QUEUES: dict[str, type[Queue]] = {
    "depthwise": Depthwise,
    "leafwise": Leafwise,
    "oblivious": Oblivious,
}
