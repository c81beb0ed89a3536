"""The splitter for binned columns, which serves histogram search and global proposals."""

import math

import numpy as np

from gbt.core.limits import POOL_BYTES
from gbt.core.memory import reserved
from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.layout import ragged_range
from gbt.growth.buffers import PAD, lengthened, new_rows
from gbt.growth.lanes import Root
from gbt.growth.settings import Problem, Settings
from gbt.growth.splitter import Splitter
from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.growth.heap import HEAP_ITEM
from gbt.kernels.growth.loop import Review, on_histograms
from gbt.kernels.growth.steps import PythonSplitter
from gbt.kernels.records import BLOCK, BUILD, CLOSE, NARROW_CELLS, SPARSE, Rows
from gbt.kernels.search.histogram import BLOCK_COLUMNS
from gbt.kernels.search.histogram_pool import PLAN_ITEM, POOL_STATE, Pool
from gbt.kernels.search.histogram_step import HistogramWork
from gbt.kernels.types import Bools, Ints, Records

NEVER = 2**62  # more rows than any table has
SMALL_POOL = 2**22  # So few bytes are not worth the time of choosing which histograms to drop.
SHARED_PARTITION = 2048  # Fewer rows are not worth handing to the other threads,
SHARED_BUILD = 1024  # nor are fewer than this for each task worth its partial histogram.
SPARSE_BLOCK_COLUMNS = 128 * BLOCK_COLUMNS  # A sparse column has few cells, as a rule.


def join_into_blocks(groups: Records, n_tasks: int) -> Records:
    """Join neighbouring groups into blocks that fit the cache, equally many for each task."""
    blocks = []
    start = 0
    for storage, n_groups in enumerate(np.bincount(groups["storage"]).tolist()):
        most_columns = SPARSE_BLOCK_COLUMNS if storage == SPARSE else BLOCK_COLUMNS
        blocks_per_task = math.ceil(n_groups / (most_columns * n_tasks))
        n_blocks = min(n_groups, blocks_per_task * n_tasks)
        for block in range(n_blocks):
            first = start + n_groups * block // n_blocks
            blocks.append((storage, first, start + n_groups * (block + 1) // n_blocks))
        start += n_groups
    return np.array(blocks, BLOCK)


class HistogramSplitter(Splitter[Binned]):
    """Keeps each open node's histogram in a pool, so that its larger child need not be built."""

    columns: Binned
    pool: Pool
    kernel = on_histograms
    compiles_retries = False  # Mostly boosters search histograms, and their first fit is sooner so.
    moves_idle_rows = True  # `bench/shortcuts.py` races this against predicting them,
    skips_undrawn_columns = True  # and this against building them.

    def __init__(self, data: Data, settings: Settings, stats: Ints) -> None:
        super().__init__(data, settings, stats)
        self.idle_rows = new_rows(data.n_rows, 0)

    def load(self, columns: Binned) -> None:
        n_cells = len(columns.layout.values)
        n_slots = self._count_slots(n_cells)
        # A batch and its parents must fit the pool together, and a batch holds whole pairs.
        self.batch_size = min(Splitter.batch_size, n_slots // 4 * 2)
        super().load(columns)
        self.pool = self._new_pool(n_slots, n_cells)
        self.state = self.pool.state[0]
        self.state["rows_to_share_partition"] = SHARED_PARTITION
        self.state["is_leafwise"] = self.settings.growth == "leafwise"
        self.build_only(columns.groups)

        n_codes = int((columns.groups["cell_end"] - columns.groups["cell"]).max()) + 1
        self.sides = np.empty((self.n_tasks, max(n_codes, NARROW_CELLS) + 8 * PAD), np.uint8)
        self.left_counts = np.empty((self.n_tasks, self.batch_size + PAD), np.int64)
        self.variant = self.bins.other and self.bins.other.wide_rows.itemsize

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
            hists = reserved((n_slots, n_cells, n_lanes))
            partial_hists = reserved((n_partial, n_cells, n_lanes))
        return Pool(
            hists=hists,
            free_slots=np.empty(n_slots, np.int64),
            to_drop=np.empty(n_slots, HEAP_ITEM),
            state=np.zeros(1, POOL_STATE),
            plan=np.empty(self.batch_size, PLAN_ITEM),
            to_build=np.empty(self.batch_size, np.int64),
            partial_hists=partial_hists,
            partial_nodes=np.empty(n_partial, np.int64),
        )

    def build_only(self, groups: Records) -> None:
        """From now on, histograms have only the cells of these groups."""
        self.bins = self.columns.bins._replace(
            groups=groups,
            blocks=join_into_blocks(groups, self.n_tasks),
            full_blocks=join_into_blocks(groups, 1),
        )
        self.state["rows_to_share_build"] = self._rows_to_share_build()

    def _rows_to_share_build(self) -> int:
        """From how many rows on the tasks build by rows, and not by columns."""
        if SPARSE in self.bins.blocks["storage"].tolist():
            return 0  # Sparse entries are stored by row, with all their columns together.
        has_full_blocks = len(self.bins.groups) >= BLOCK_COLUMNS * self.n_tasks
        if self.n_tasks == 1 or has_full_blocks:
            return NEVER
        return SHARED_BUILD * self.n_tasks

    def take_share_of_columns(self, rank: int, n_machines: int) -> Bools:
        """Keep only this machine's groups, so that it builds no other columns either."""
        groups = np.array_split(self.columns.groups, n_machines)[rank]
        self.build_only(groups)
        places = ragged_range(groups["place"], groups["place_end"] - groups["place"])
        is_mine = np.zeros(self.data.n_features, bool)
        is_mine[self.bins.order[places]] = True
        return is_mine

    def grow(self, review: Review | None, stand_in: PythonSplitter | None = None) -> None:
        """Build only the tree's columns. An explanation may later search any of them."""
        may_try_all = self.retries is not None and self.retries.splits_at_no_gain
        if may_try_all or not self.skips_undrawn_columns or self.draws.of_tree.all():
            super().grow(review, stand_in)
            return
        groups = self.bins.groups
        self.build_only(self._drawn_among(groups))
        try:
            super().grow(review, stand_in)
        finally:
            self.build_only(groups)

    def _drawn_among(self, groups: Records) -> Records:
        """The groups that have a feature which the tree drew, and all that are sparse."""
        drawn_before = np.append(0, self.draws.of_tree[self.bins.order].cumsum())  # [place]
        has_drawn = drawn_before[groups["place_end"]] > drawn_before[groups["place"]]
        return groups[has_drawn | (groups["storage"] == SPARSE)]

    def reserve(self, n_nodes: int) -> None:
        super().reserve(n_nodes)
        self.idle_rows = self.idle_rows._replace(spans=lengthened(self.idle_rows.spans, n_nodes))

    def start(self, columns: Binned, problem: Problem, root: Root, category_cost: float) -> None:
        super().start(columns, problem, root, category_cost)
        idle = problem.sample.idle
        self.idle_rows.spans[0, 1] = 0
        if columns.lossy:  # A row that lost a conflict in a bundle needs its real values.
            self.places_all_rows = False
        elif len(idle) and self.moves_idle_rows:
            self.places_all_rows = True
            self.idle_rows.spans[0, 1] = len(idle)
            copy_rows.unchecked(idle, self.idle_rows.order, n_rows=len(idle))

    def skip_search(self, parents: Ints, nodes: Ints) -> None:
        # Building the root's histogram is what frees the slots of the last tree.
        self.advance(CLOSE if len(parents) else BUILD, parents, nodes, self.all_columns)

    def work(self) -> HistogramWork:
        return HistogramWork(
            self.bins,
            self.growth,
            self.search,
            self.stats,
            self.rows,
            self.idle_rows,
            self.pool,
            self.sides,
            self.left_counts,
        )

    def moved_rows(self) -> list[Rows]:
        return [self.rows, self.idle_rows] if self.idle_rows.spans[0, 1] else [self.rows]
