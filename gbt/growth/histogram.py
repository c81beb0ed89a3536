"""The splitter for binned columns, which serves histogram search and global proposals."""

import math

import numpy as np

from gbt.core.limits import POOL_BYTES
from gbt.data.bins import Binned
from gbt.data.layout import cell_counts, ragged_range
from gbt.growth.buffers import PAD, new_rows
from gbt.growth.settings import Sample
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.records import BUILD, NARROW_CELLS, PARTITION, SPARSE, Rows
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.search.histogram import BLOCK_COLUMNS
from gbt.kernels.search.histogram_pool import PLAN_ITEM, POOL_STATE, Pool
from gbt.kernels.search.histogram_step import Scratch, histogram_step
from gbt.kernels.types import Bools, Ints, Records, UInt32s

NEVER = 2**62  # more rows than any table has
SMALL_POOL = 2**22  # So few bytes are not worth the time of choosing which histograms to drop.
SHARED_PARTITION = 2048  # Fewer rows are not worth handing to the other threads,
SHARED_BUILD = 1024  # nor are fewer than this for each task worth its partial histogram.
SPARSE_BLOCK_COLUMNS = 128 * BLOCK_COLUMNS  # A sparse column has few cells, as a rule.


def join_into_blocks(columns: Records, n_tasks: int) -> Records:
    """Join neighbouring columns into blocks that fit the cache, equally many for each task.

    Both are `Block` records, and each of the `columns` has just one column.
    """
    all_blocks = [columns[:0]]
    for storage in np.unique(columns["storage"]):
        alike = columns[columns["storage"] == storage]
        most_columns = SPARSE_BLOCK_COLUMNS if storage == SPARSE else BLOCK_COLUMNS
        blocks_per_task = math.ceil(len(alike) / (most_columns * n_tasks))
        n_blocks = min(len(alike), blocks_per_task * n_tasks)
        starts = np.arange(n_blocks + 1) * len(alike) // n_blocks
        # A block begins as its first column does, and ends as its last one does.
        blocks = alike[starts[:-1]]
        for end in "column_end", "cell_end", "place_end":
            blocks[end] = alike[end][starts[1:] - 1]
        all_blocks.append(blocks)
    return np.concatenate(all_blocks)


class HistogramSplitter(Splitter[Binned]):
    """Keeps each open node's histogram in a pool, so that its larger child need not be built."""

    columns: Binned
    pool: Pool
    idle_rows: Rows | None = None  # the rows that were not drawn, by the leaves of the last tree

    def load(self, columns: Binned) -> None:
        n_cells = len(columns.layout.values)
        n_slots = self._count_slots(n_cells)
        # A batch and its parents must fit the pool together, and a batch holds whole pairs.
        self.batch_size = min(Splitter.batch_size, n_slots // 4 * 2)
        super().load(columns)
        self.bins = columns.bins._replace(blocks=join_into_blocks(columns.groups, self.n_tasks))

        self.pool = self._new_pool(n_slots, n_cells)
        self.all_slots = np.arange(n_slots)[::-1].copy()  # Slot 0 is on top of the stack.
        self.state = self.pool.state[0]
        self.state["rows_to_share_build"] = self._rows_to_share_build()
        self.state["rows_to_share_partition"] = SHARED_PARTITION

        n_codes = int(cell_counts(self.layout.features).max()) + 1
        self.scratch = Scratch(
            sides=np.empty((self.n_tasks, max(n_codes, NARROW_CELLS) + 8 * PAD), np.uint8),
            left_counts=np.empty((self.n_tasks, self.batch_size + PAD), np.int64),
        )

    def _histogram_bytes(self, n_cells: int) -> int:
        return 8 * n_cells * self.settings.lanes

    def _count_slots(self, n_cells: int) -> int:
        """As many histograms as a tree can use, if memory allows."""
        settings = self.settings
        size = self._histogram_bytes(n_cells)
        if settings.growth == "leafwise":
            # With k leaves, at most min(k, max_leaves - k) of them will still be split.
            wanted = settings.max_leaves // 2 + 8
        else:
            wanted = 2 * settings.max_leaves
        wanted = max(wanted, min(settings.max_leaves + 2, SMALL_POOL // size))
        # The deepest level is not searched, so twice the nodes of the one above it are enough.
        most_nodes = min(2 ** min(settings.max_depth, 30), 2 * self.data.n_active)
        return max(4, min(wanted, most_nodes, POOL_BYTES // size))

    def _new_pool(self, n_slots: int, n_cells: int) -> Pool:
        n_lanes = self.settings.lanes
        affordable = POOL_BYTES // (2 * self._histogram_bytes(n_cells))
        n_partial = max(1, min(self.n_tasks, affordable))
        # Global proposals load new bins for each tree, and those mostly have the same cells.
        if hasattr(self, "pool") and self.pool.hists.shape[1] == n_cells:
            hists = self.pool.hists
            partial_hists = self.pool.partial_hists
        else:
            hists = aligned((n_slots, n_cells, n_lanes))
            partial_hists = aligned((n_partial, n_cells, n_lanes))
        return Pool(
            hists=hists,
            free_slots=np.empty(n_slots, np.int64),
            state=np.zeros(1, POOL_STATE),
            plan=np.empty(self.batch_size, PLAN_ITEM),
            to_build=np.empty(self.batch_size, np.int64),
            partial_hists=partial_hists,
            partial_nodes=np.empty(n_partial, np.int64),
        )

    def _rows_to_share_build(self) -> int:
        """From how many rows on the tasks build by rows, and not by columns."""
        if (self.bins.blocks["storage"] == SPARSE).any():
            return 0  # Sparse entries are stored by row, with all their columns together.
        has_full_blocks = len(self.columns.groups) >= BLOCK_COLUMNS * self.n_tasks
        if self.n_tasks == 1 or has_full_blocks:
            return NEVER
        return SHARED_BUILD * self.n_tasks

    def take_share_of_columns(self, rank: int, n_machines: int) -> Bools:
        """Keep only this machine's blocks, so that it builds no other columns either."""
        columns = np.array_split(self.columns.groups, n_machines)[rank]
        self.bins = self.bins._replace(blocks=join_into_blocks(columns, self.n_tasks))
        if not (columns["storage"] == SPARSE).any():  # Building by rows would build all columns.
            self.state["rows_to_share_build"] = NEVER
        places = ragged_range(columns["place"], columns["place_end"] - columns["place"])
        is_mine = np.zeros(self.data.n_features, bool)
        is_mine[self.bins.order[places]] = True
        return is_mine

    def set_root(self, rows: UInt32s, totals: Ints | list[int], lower: float, upper: float) -> None:
        super().set_root(rows, totals, lower, upper)
        self.pool.free_slots[:] = self.all_slots
        self.state["n_free"] = len(self.all_slots)
        self.has_placed_idle_rows = False

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        if phases & BUILD and self.state["n_free"] < len(nodes):
            self._free_slots_for(parents, nodes)
        self.run_kernel(phases, parents, nodes, drawn, self.rows)

    def _free_slots_for(self, parents: Ints, nodes: Ints) -> None:
        """Drop the histograms that are least likely to be wanted soon: deep, and of little gain."""
        slots = self.growth.nodes["slot"]
        n_free = self.state["n_free"]
        n_needed = len(nodes) if len(parents) else (slots[nodes] < 0).sum()
        if n_needed <= n_free:
            return
        may_drop = slots[: self.n_nodes] >= 0
        may_drop[parents] = False
        may_drop[nodes] = False
        holders = np.flatnonzero(may_drop)
        if n_free + len(holders) < n_needed:
            raise RuntimeError("the histogram pool has no room for a batch of nodes")

        depths = self.depths[holders] * (self.settings.growth != "leafwise")
        least_wanted_first = holders[np.lexsort((self.gains[holders], -depths))]
        # Dropping at least a quarter of them spares doing this again at the next step.
        dropped = least_wanted_first[: max(n_needed - n_free, len(holders) // 4)]
        self.pool.free_slots[n_free : n_free + len(dropped)] = slots[dropped]
        self.state["n_free"] += len(dropped)
        slots[dropped] = -1

    def run_kernel(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools, rows: Rows) -> None:
        other = self.bins.other
        # The kernel is compiled once for each of these combinations of argument types.
        variant = other and other.wide_rows.itemsize, self.search.scan_log is None
        histogram_step.unchecked(
            phases,
            parents,
            nodes,
            drawn,
            self.bins,
            self.growth,
            self.search,
            self.stats,
            rows,
            self.pool,
            self.scratch,
            variant=variant,
        )

    def place_all_rows(self, sample: Sample) -> list[Rows] | None:
        """Rows that were not drawn go through the same partitions, which beats predicting them."""
        if self.columns.lossy:  # A row that lost a conflict in a bundle needs its real values.
            return None
        if not len(sample.idle):
            return [self.rows]
        if self.idle_rows is None or len(self.idle_rows.spans) < self.n_nodes:
            self.idle_rows = new_rows(self.data.n_rows, len(self.growth.nodes))
        if not self.has_placed_idle_rows:
            copy_rows.unchecked(sample.idle, self.idle_rows.order)
            self.idle_rows.spans[0, 1] = len(sample.idle)
            for parents in self.split_batches:
                self.run_kernel(PARTITION, parents, NO_NODES, self.all_columns, self.idle_rows)
            self.has_placed_idle_rows = True
        return [self.rows, self.idle_rows]
