"""Growth policies. Each is a queue of searched nodes that says which to split next."""

import heapq

import numpy as np

from gbt.splitters.base import NO_NODES, Splitter
from gbt.splitters.oblivious import share_split


class Depthwise:
    """A whole level at a time. If the leaves would run out, its largest gains come first."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter, self.level = splitter, NO_NODES

    def push(self, first: int, count: int) -> None:
        self.level = first + (self.splitter.gains[first : first + count] > -np.inf).nonzero()[0]

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        if len(level) > room:
            level = np.sort(level[np.argsort(-self.splitter.gains[level], kind="stable")[:room]])
        return level


class Leafwise:
    """The leaf of the largest gain, wherever it is; the older one in a tie."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.heap: list[tuple[float, int]] = []

    def push(self, first: int, count: int) -> None:
        for node, gain in enumerate(self.splitter.gains[first : first + count].tolist(), first):
            if gain > -np.inf:
                heapq.heappush(self.heap, (-gain, node))

    def pop(self, room: int) -> np.ndarray:
        return np.array([heapq.heappop(self.heap)[1]]) if self.heap and room else NO_NODES


class Oblivious(Depthwise):
    """A whole level at a time, all on the one split whose gains add up to the most."""

    def push(self, first: int, count: int) -> None:
        self.level = share_split(self.splitter, first, count)

    def pop(self, room: int) -> np.ndarray:
        level, self.level = self.level, NO_NODES
        return level if len(level) <= room else NO_NODES


QUEUES: dict[str, type[Depthwise | Leafwise]] = {
    "depthwise": Depthwise,
    "leafwise": Leafwise,
    "oblivious": Oblivious,
}
