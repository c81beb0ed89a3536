"""The splitter for sorted columns, which serves exact search and local proposals."""

from collections.abc import Callable

import numpy as np

from gbt.core.memory import reserved
from gbt.data.layout import cell_counts
from gbt.data.presort import Presorted
from gbt.data.ranked import Ranked
from gbt.growth.buffers import PAD
from gbt.growth.splitter import Splitter
from gbt.kernels.data.sorting import DIGITS
from gbt.kernels.growth.loop import on_sorted_columns
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.search.entries import Unsorted, Workspace
from gbt.kernels.search.shortcuts.bin_screen import CELLS, GROUP, Coarse
from gbt.kernels.search.shortcuts.gini_screen import GiniScratch
from gbt.kernels.search.shortcuts.stride_screen import STRIDE
from gbt.kernels.search.sorted_step import SortedWork
from gbt.kernels.types import Bools, Ints, UInt16s, UInt32s


class SortedSplitter(Splitter[Presorted | Ranked]):
    """Hands `Presorted` entries down the tree, or lets each node sort `Ranked` columns itself."""

    kernel = on_sorted_columns

    def load(self, columns: Presorted | Ranked) -> None:
        super().load(columns)
        self.rules["local_bins"] = columns.local_bins
        n_tasks = self.n_tasks
        n_rows = self.data.n_rows
        unsorted = None
        coarse = None
        if isinstance(columns, Presorted):
            entries = columns.entries
            starts = columns.starts
        else:
            entries = np.empty(0, np.int64)
            starts = np.zeros(len(columns.ranks) + 1, np.int64)
            unsorted = Unsorted(columns.ranks, np.empty((n_tasks, 3, n_rows + DIGITS), np.int64))
            if columns.codes is not None:
                coarse = self._bin_screen(columns.codes)
        gini = self._gini_screen()
        self.variant = unsorted and unsorted.ranks.itemsize, gini is None, coarse is None

        # Cut the entries into equal parts. A feature joins the shard in which its middle lies.
        middles = (starts[:-1] + starts[1:]) // 2
        shard_of = np.minimum(middles * n_tasks // max(starts[-1], 1), n_tasks - 1)
        first_features = np.searchsorted(shard_of, np.arange(n_tasks + 1))

        n_buckets = int(cell_counts(self.layout.features).max()) + PAD
        self.workspace = Workspace(
            presorted=entries,
            shard_starts=starts[first_features],
            shard_of=shard_of,
            shard_widths=np.bincount(shard_of, minlength=n_tasks),
            buffers=reserved((2, len(entries))),
            spans=np.zeros((n_tasks, len(self.growth.nodes), 2), np.int64),
            is_left=np.zeros(n_rows, np.uint8),
            buckets=np.empty((n_tasks, n_buckets, self.settings.lanes), np.int64),
            bins=np.empty((n_tasks, n_buckets), np.int64),
            cuts=np.empty((n_tasks, min(columns.local_bins, n_buckets) + PAD), np.int64),
            strides=np.empty((n_tasks, n_rows // STRIDE + PAD, 4), np.int64),
            unsorted=unsorted,
            gini=gini,
            coarse=coarse,
            random=None,
        )

    def _gini_screen(self) -> GiniScratch | None:
        """Gini has a screen of its own. With two classes, its ceiling serves better."""
        if not (self.settings.scoring.is_gini and self.settings.n_classes > 2):
            return None
        return GiniScratch(
            classes=self.data.y[0].astype(np.int32),
            upper_bounds=np.empty((self.n_tasks, self.data.n_rows + PAD)),
            left_weights=np.empty((self.n_tasks, self.settings.lanes + PAD)),
        )

    def _bin_screen(self, codes: UInt16s) -> Coarse:
        n_tasks = self.n_tasks
        return Coarse(
            codes=codes,
            cells=aligned((n_tasks, 2, GROUP, CELLS, self.settings.lanes)),
            shifts=np.ones((n_tasks, PAD), np.int64),
            is_wanted=np.empty((n_tasks, 2 * CELLS), np.uint8),
            picked_rows=np.empty((n_tasks, self.data.n_rows + 2 * PAD), np.uint32),
        )

    def reserve(self, n_nodes: int) -> None:
        super().reserve(n_nodes)
        old_spans = self.workspace.spans
        spans = np.zeros((self.n_tasks, n_nodes, 2), np.int64)
        spans[:, : old_spans.shape[1]] = old_spans
        self.workspace = self.workspace._replace(spans=spans)

    def drop_scratch(self) -> None:
        # The system gives a new array no memory until it is written to.
        self.workspace = self.workspace._replace(buffers=np.empty_like(self.workspace.buffers))

    def set_root(self, rows: UInt32s, totals: Ints | list[int], lower: float, upper: float) -> None:
        super().set_root(rows, totals, lower, upper)
        if len(rows) < self.data.n_rows:  # `fill_root_entries` keeps the rows that are marked.
            self.workspace.is_left[:] = 0
            self.workspace.is_left[rows] = 1

    def part_again(self, parent: int, goes_left: Callable[[UInt32s], Bools]) -> None:
        super().part_again(parent, goes_left)
        order, _, spans = self.rows
        start, middle = spans[self.growth.nodes["left"][parent]]
        self.workspace.is_left[order[start:middle]] = 1  # The entries will follow these marks.
        self.workspace.is_left[order[middle : spans[parent, 1]]] = 0

    def work(self) -> SortedWork:
        return SortedWork(self.growth, self.search, self.stats, self.rows, self.workspace)
