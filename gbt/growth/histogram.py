"""The splitter for binned columns: fixed histograms and global proposals."""

from typing import Any

import numpy as np

from gbt.core.limits import POOL_BYTES
from gbt.data.bins import Binned
from gbt.data.layout import cell_counts
from gbt.growth.settings import Problem, Root, Sample
from gbt.growth.splitter import NO_NODES, PAD, Splitter, new_rows
from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.records import BUILD, NARROW_CELLS, PARTITION, SPARSE, Rows
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.search.histogram import BLOCK_COLUMNS, PACKED_ROWS, Packing, pack_stats
from gbt.kernels.search.histogram_step import STATE, Pool, histogram_step

NEVER = 2**62
SMALL_POOL = 2**22  # bytes that are not worth the time of choosing which histograms to drop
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

    pool: Any = None
    idle: Any = None

    def load(self, columns: Binned) -> None:
        own, tasks, lanes = self.settings, self.tasks, self.settings.lanes
        cells = len(columns.layout.values)
        # Leaf-wise growth never splits more than half of the leaves that it holds at one time.
        leaves = own.max_leaves // 2 + 8 if own.growth == "leafwise" else 2 * own.max_leaves
        leaves = max(leaves, min(own.max_leaves + 2, SMALL_POOL // (8 * cells * lanes)))
        useful = min(2 ** min(own.max_depth + 1, 30), leaves, 2 * self.data.n_active)
        slots = max(4, min(useful, POOL_BYTES // (8 * cells * lanes)))
        self.batch = min(Splitter.batch, slots // 4 * 2)
        super().load(columns)
        self.bins = columns.bins._replace(blocks=merge_columns(columns.groups, tasks))
        widest = int(cell_counts(self.layout.features).max()) + 1
        reuse = self.pool is not None and self.pool.hists.shape[1] == cells
        row_tasks = max(1, min(tasks, POOL_BYTES // (16 * cells * lanes)))
        self.pool = Pool(
            hists=self.pool.hists if reuse else aligned((slots, cells, lanes)),
            free=np.empty(slots, np.int64),
            state=np.zeros(1, STATE),
            plan=np.empty((3, self.batch), np.int64),
            partial=self.pool.partial if reuse else aligned((row_tasks, cells, lanes)),
            partial_of=np.empty(row_tasks, np.int64),
            identity=np.arange(widest),
            packing=None,
        )
        self.sides = np.empty((tasks, max(widest, NARROW_CELLS) + 8 * PAD), np.uint8)
        self.lefts = np.empty((tasks, self.batch + PAD), np.int64)
        self.all_slots, self.state = np.arange(slots)[::-1].copy(), self.pool.state[0]
        self.state["rows_to_share"] = self._rows_to_share()
        self.state["rows_to_deal"] = SHARED_PARTITION if tasks > 1 else NEVER
        self.packing = self._packing()
        self._use_packing(self.packing)

    def _packing(self) -> Packing | None:
        most_rows = (2**16 - 1) >> (self.settings.gradient_bits or 16)
        if most_rows < PACKED_ROWS or self.settings.lanes > 2:
            return None
        cells = np.zeros((self.tasks, BLOCK_COLUMNS * NARROW_CELLS + 32), np.int32)
        return Packing(np.empty(self.data.n_rows, np.int32), cells, most_rows)

    def start(self, columns: Binned, problem: Problem, root: Root, category_cost: float) -> None:
        super().start(columns, problem, root, category_cost)
        self.has_placed_idle = False
        if self.packing is not None:
            self._use_packing(self.packing if root.fits_bits else None)
        if self.pool.packing is not None:
            pack_stats.unchecked(self.stats, problem.sample.rows, self.pool.packing.stats)

    def _use_packing(self, packing: Packing | None) -> None:
        self.pool, other = self.pool._replace(packing=packing), self.bins.other
        self.variant = other and other.wide_rows.itemsize, packing is None

    def _rows_to_share(self) -> int:
        """From how many rows on the tasks share out rows, and not columns.

        Sharing rows reads each row once, but every task fills a whole histogram of its own.
        """
        if (self.bins.blocks["storage"] == SPARSE).any():
            return 0  # sparse entries are stored by row alone
        if self.tasks == 1 or len(self.columns.groups) >= BLOCK_COLUMNS * self.tasks:
            return NEVER
        return 1024 * self.tasks

    def set_root(self, rows: np.ndarray, totals: Any, lower: float, upper: float) -> None:
        super().set_root(rows, totals, lower, upper)
        self.pool.free[:], self.state["free"] = self.all_slots, len(self.all_slots)

    def make_room(self, parents: np.ndarray, nodes: np.ndarray) -> None:
        """Drop the histograms that are least likely to be wanted: deep, and of little gain."""
        slots, height = self.growth.nodes["slot"], self.state["free"]
        wanted = len(nodes) - (0 if len(parents) else (slots[nodes] >= 0).sum())
        holds = slots[: self.size] >= 0
        holds[parents] = holds[nodes] = False
        holders = np.flatnonzero(holds)
        depths = self.depths[holders] * (self.settings.growth != "leafwise")
        order = np.lexsort((self.gains[holders], -depths))
        dropped = holders[order[: max(wanted - height, len(holders) // 4) * (wanted > height)]]
        self.pool.free[height : height + len(dropped)], slots[dropped] = slots[dropped], -1
        self.state["free"] += len(dropped)
        if self.state["free"] < wanted:
            raise RuntimeError("the histogram pool has no room for a batch of nodes")

    def advance(
        self, phases: int, parents: np.ndarray, nodes: np.ndarray, drawn: np.ndarray
    ) -> None:
        if phases & BUILD and self.state["free"] < len(nodes):
            self.make_room(parents, nodes)
        self.run(phases, parents, nodes, drawn, self.rows)

    def run(
        self, phases: int, parents: np.ndarray, nodes: np.ndarray, drawn: np.ndarray, rows: Rows
    ) -> None:
        histogram_step.unchecked(
            phases, parents, nodes, drawn, self.bins, self.growth, self.search, self.stats, rows,
            self.pool, self.sides, self.lefts, variant=(self.variant, self.search.scan_log is None),
        )  # fmt: skip

    def place_all_rows(self, sample: Sample) -> list[Rows] | None:
        """Rows that were not drawn go through the same partitions afterwards."""
        if self.columns.lossy:  # a row that lost a conflict must still be scored by its values
            return None
        if not len(sample.idle):
            return [self.rows]
        if not self.has_placed_idle:
            if self.idle is None or len(self.idle.spans) < self.size:
                self.idle = new_rows(self.data.n_rows, len(self.growth.nodes))
            copy_rows.unchecked(sample.idle, self.idle.order)
            self.idle.spans[0, 1] = len(sample.idle)
            for parents in self.batches:
                self.run(PARTITION, parents, NO_NODES, self.all_columns, self.idle)
            self.has_placed_idle = True
        return [self.rows, self.idle]
