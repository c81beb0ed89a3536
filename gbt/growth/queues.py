"""Growth policies. Each is a queue of searched nodes that says which to split next."""

import heapq

import numpy as np

from gbt.growth.draws import ColumnDraws
from gbt.growth.no_gain import share_split_at_no_gain
from gbt.growth.oblivious import share_split
from gbt.growth.splitter import NO_NODES, Splitter


class Queue:
    def __init__(self, splitter: Splitter, draws: ColumnDraws) -> None:
        self.splitter, self.draws, self.level = splitter, draws, NO_NODES
        self.heap: list[tuple[float, int]] = []

    def push(self, first: int, count: int, depth: int) -> None:
        """Take in the nodes that were just searched."""
        raise NotImplementedError

    def pop(self, room: int) -> np.ndarray:
        """The nodes to split next: at most `room`, and none when the tree is done."""
        raise NotImplementedError

    def next_depth(self, depth: int, parents: np.ndarray) -> int:
        """The level of the children of `parents`."""
        return depth + 1


class Depthwise(Queue):
    """A whole level at a time. If the leaves would run out, its largest gains come first."""

    def push(self, first: int, count: int, depth: int) -> None:
        batch = slice(first, first + count)
        self.level = self.splitter.numbers[batch][np.isfinite(self.splitter.gains[batch])]

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        if len(level) > room:
            level = np.sort(level[np.argsort(-self.splitter.gains[level], kind="stable")[:room]])
        return level


class Leafwise(Queue):
    """The leaf of the largest gain, wherever it is; the older one in a tie."""

    def push(self, first: int, count: int, depth: int) -> None:
        for node in range(first, first + count):
            if (gain := self.splitter.gains.item(node)) > -np.inf:
                heapq.heappush(self.heap, (-gain, node))

    def pop(self, room: int) -> np.ndarray:
        if not (self.heap and room):
            return NO_NODES
        node = heapq.heappop(self.heap)[1]
        return self.splitter.numbers[node : node + 1]

    def next_depth(self, depth: int, parents: np.ndarray) -> int:
        return self.splitter.depths.item(parents.item()) + 1


class Oblivious(Queue):
    """Every leaf at once, on the one split whose gains add up to the most."""

    def __init__(self, splitter: Splitter, draws: ColumnDraws) -> None:
        super().__init__(splitter, draws)
        self.waiting = NO_NODES  # the leaves that could not take an earlier level's split
        if splitter.data.schema.categories:
            splitter.fix_category_order()

    def push(self, first: int, count: int, depth: int) -> None:
        leaves = np.append(self.waiting, np.arange(first, first + count))
        apart = leaves if self.splitter.settings.interactions is not None else leaves[:1]
        drawn = np.array([self.draws.of_node(node, depth) for node in apart.tolist()])
        for place, node in enumerate(self.waiting.tolist()):
            self.draws.redrawn[node] = drawn[place % len(drawn)]
        self.splitter.search_nodes(self.waiting, drawn)
        self.level = share_split(self.splitter, leaves, drawn)
        if self.splitter.settings.splits_at_no_gain and not len(self.level):
            self.level = share_split_at_no_gain(self.splitter, leaves)
        self.waiting = np.array(sorted({*leaves.tolist()} - {*self.level.tolist()}), np.int64)

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        return level if len(level) <= room else NO_NODES


QUEUES: dict[str, type[Queue]] = {
    "depthwise": Depthwise,
    "leafwise": Leafwise,
    "oblivious": Oblivious,
}
