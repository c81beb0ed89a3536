"""Growth policies. Each is a queue of searched nodes that says which to split next."""

import heapq

import numpy as np

from gbt.splitters.base import NO_NODES, Splitter
from gbt.splitters.oblivious import rank_categories, share_split


class Queue:
    waiting = NO_NODES  # older nodes that are to be searched again beside the new ones

    def __init__(self, splitter: Splitter) -> None:
        self.splitter, self.level = splitter, NO_NODES

    def push(self, first: int, count: int) -> None:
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

    def push(self, first: int, count: int) -> None:
        self.level = first + (self.splitter.gains[first : first + count] > -np.inf).nonzero()[0]

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        if len(level) > room:
            level = np.sort(level[np.argsort(-self.splitter.gains[level], kind="stable")[:room]])
        return level


class Leafwise(Queue):
    """The leaf of the largest gain, wherever it is; the older one in a tie."""

    def __init__(self, splitter: Splitter) -> None:
        super().__init__(splitter)
        self.heap: list[tuple[float, int]] = []

    def push(self, first: int, count: int) -> None:
        for node, gain in enumerate(self.splitter.gains[first : first + count].tolist(), first):
            if gain > -np.inf:
                heapq.heappush(self.heap, (-gain, node))

    def pop(self, room: int) -> np.ndarray:
        return np.array([heapq.heappop(self.heap)[1]]) if self.heap and room else NO_NODES

    def next_depth(self, depth: int, parents: np.ndarray) -> int:
        return self.splitter.depths[parents[0]] + 1


class Oblivious(Queue):
    """Every leaf at once, on the one split whose gains add up to the most."""

    def __init__(self, splitter: Splitter) -> None:
        super().__init__(splitter)
        if splitter.data.schema.categories:
            rank_categories(splitter)

    def push(self, first: int, count: int) -> None:
        leaves = np.append(self.waiting, np.arange(first, first + count))
        self.level = share_split(self.splitter, leaves)
        self.waiting = np.setdiff1d(leaves, self.level)

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        return level if len(level) <= room else NO_NODES


QUEUES: dict[str, type[Queue]] = {
    "depthwise": Depthwise,
    "leafwise": Leafwise,
    "oblivious": Oblivious,
}
