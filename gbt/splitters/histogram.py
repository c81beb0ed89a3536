"""The splitter for binned columns: fixed histograms and global proposals."""

from typing import Any

import numpy as np

from gbt.data.bins import Binned
from gbt.data.layout import cell_counts
from gbt.kernels.fixed_point import copy_rows
from gbt.kernels.histogram_step import (
    BLOCK_COLUMNS,
    FREE,
    ROWS_TO_DEAL,
    ROWS_TO_SHARE,
    Workspace,
    histogram_step,
)
from gbt.kernels.nodes import add_leaves
from gbt.kernels.records import BUILD, PARTITION, SPARSE
from gbt.limits import POOL_BYTES
from gbt.settings import Sample
from gbt.splitters.base import PAD, Splitter, new_rows
from gbt.tree import Tree

NEVER = 2**62
SHARED_PARTITION = 2048  # fewer rows than this are not worth waking the other threads for


def merge_columns(groups: np.ndarray, tasks: int) -> np.ndarray:
    """Join neighbouring columns into blocks that fit the cache, as many for each task."""
    blocks = [groups[:0]]
    for storage in np.unique(groups["storage"]):
        own = groups[groups["storage"] == storage]
        width = 128 * BLOCK_COLUMNS if storage == SPARSE else BLOCK_COLUMNS
        count = min(len(own), -(-len(own) // (width * tasks)) * tasks)
        bounds = np.arange(count + 1) * len(own) // count
        merged = own[bounds[:-1]]
        for end in "column_end", "cell_end", "place_end":
            merged[end] = own[end][bounds[1:] - 1]
        blocks.append(merged)
    return np.concatenate(blocks)


class HistogramSplitter(Splitter):
    """Keeps each open node's histogram in a pool, so that its larger child need not be built."""

    work: Any = None
    idle: Any = None

    def load(self, columns: Binned) -> None:
        own, tasks, lanes = self.settings, self.tasks, self.settings.lanes
        cells = len(columns.layout.values)
        # Leaf-wise growth never splits more than half of the leaves that it holds at one time.
        leaves = own.max_leaves // 2 + 8 if own.growth == "leafwise" else 2 * own.max_leaves
        useful = min(2 ** min(own.max_depth, 30), leaves, 2 * self.data.n_active)
        slots = max(4, min(useful, POOL_BYTES // (8 * cells * lanes)))
        self.batch = min(Splitter.batch, slots // 4 * 2)
        super().load(columns)
        self.bins = columns.bins._replace(blocks=merge_columns(columns.groups, tasks))
        widest = int(cell_counts(self.layout.features).max()) + 1
        reuse = self.work is not None and self.work.pool.shape[1] == cells
        row_tasks = max(1, min(tasks, POOL_BYTES // (16 * cells * lanes)))
        self.work = Workspace(
            pool=self.work.pool if reuse else aligned((slots, cells, lanes)),
            free=np.empty(slots, np.int64),
            state=np.zeros(7, np.int64),
            built=np.empty(self.batch, np.int64),
            derived=np.empty(self.batch, np.int64),
            partial=self.work.partial if reuse else aligned((row_tasks, cells, lanes)),
            partial_of=np.empty(row_tasks, np.int64),
            sides=np.empty((tasks, widest + 8 * PAD), np.uint8),
            lefts=np.empty((tasks, self.batch + PAD), np.int64),
            identity=np.arange(widest),
        )
        self.all_slots = np.arange(slots)[::-1].copy()
        self.work.state[ROWS_TO_SHARE] = self._rows_to_share()
        self.work.state[ROWS_TO_DEAL] = SHARED_PARTITION if tasks > 1 else NEVER

    def _rows_to_share(self) -> int:
        """From how many rows on the tasks share out rows, and not columns.

        Sharing rows reads each row once, but every task fills a whole histogram of its own.
        """
        if len(self.bins.row_cells) or (self.bins.blocks["storage"] == SPARSE).any():
            return 0  # sparse entries are stored by row alone
        if self.tasks == 1 or len(self.columns.groups) >= BLOCK_COLUMNS * self.tasks:
            return NEVER
        return 1024 * self.tasks

    def plant(self, rows: np.ndarray, totals: Any, lower: float, upper: float) -> None:
        super().plant(rows, totals, lower, upper)
        self.work.free[:], self.work.state[FREE] = self.all_slots, len(self.all_slots)

    def most_buckets(self, count: int) -> int:
        return count * len(self.layout.values)

    def search_again(self, node: int, drawn: np.ndarray) -> None:
        self.release(np.array([node])[self.growth.nodes["slot"][[node]] >= 0])
        super().search_again(node, drawn)

    def release(self, nodes: np.ndarray) -> None:
        slots, height = self.growth.nodes["slot"], self.work.state[FREE]
        self.work.free[height : height + len(nodes)] = slots[nodes]
        self.work.state[FREE] += len(nodes)
        slots[nodes] = -1

    def make_room(self, parents: np.ndarray, first: int, count: int) -> None:
        """Drop the histograms that are least likely to be wanted: deep, and of little gain."""
        slots, height = self.growth.nodes["slot"], self.work.state[FREE]
        holds = slots[: self.size] >= 0
        holds[parents] = holds[first : first + count] = False
        holders = np.flatnonzero(holds)
        depths = self.depths[holders] * (self.settings.growth != "leafwise")
        order = np.lexsort((self.gains[holders], -depths))
        self.release(holders[order[: max(count - height, len(holders) // 4)]])
        if self.work.state[FREE] < count:
            raise RuntimeError("the histogram pool has no room for a batch of nodes")

    def advance(self, phases: int, parents: np.ndarray, first: int, count: int) -> None:
        if phases & BUILD and self.work.state[FREE] < count:
            self.make_room(parents, first, count)
        histogram_step.unchecked(
            phases, parents, first, count,
            self.bins, self.growth, self.search, self.stats, self.rows, self.work,
        )  # fmt: skip

    def add_scores(self, tree: Tree, sample: Sample, score: np.ndarray) -> bool:
        """Rows that were not drawn go through the same partitions afterwards."""
        if self.columns.lossy:  # a row that lost a conflict must still be scored by its values
            return False
        add_leaves.unchecked(tree.nodes, self.rows, score, self.tasks)
        if len(sample.idle):
            if self.idle is None or len(self.idle.spans) < len(tree.nodes):
                self.idle = new_rows(self.data.n_rows, len(self.growth.nodes))
            copy_rows.unchecked(sample.idle, self.idle.order)
            self.idle.spans[0, 1] = len(sample.idle)
            for parents in self.batches:
                histogram_step.unchecked(
                    PARTITION, parents, 0, 0,
                    self.bins, self.growth, self.search, self.stats, self.idle, self.work,
                )  # fmt: skip
            add_leaves.unchecked(tree.nodes, self.idle, score, self.tasks)
        return True


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An int64 array that starts on a cache line."""
    size = int(np.prod(shape))
    raw = np.empty(size + 8, np.int64)
    return raw[-raw.ctypes.data // 8 % 8 :][:size].reshape(shape)
