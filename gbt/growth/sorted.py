"""The splitter for presorted columns: exact search and local proposals."""

from typing import Any

import numpy as np

from gbt.data.layout import cell_counts
from gbt.data.presort import Presorted
from gbt.data.ranked import Ranked
from gbt.growth.splitter import PAD, Splitter, resized
from gbt.kernels.data.sorting import DIGITS
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.search.bin_screen import GROUP, ROOM, Coarse
from gbt.kernels.search.entries import Classes, Unsorted, Workspace
from gbt.kernels.search.sorted_step import sorted_step
from gbt.kernels.search.stride_screen import STRIDE


class SortedSplitter(Splitter):
    """Each task owns a shard: neighbouring features with an equal share of the entries."""

    def load(self, columns: Presorted | Ranked) -> None:
        super().load(columns)
        self.rules["local_bins"] = columns.local_bins
        tasks, n_rows, unsorted, classes = self.tasks, self.data.n_rows, None, None
        if isinstance(columns, Ranked):
            entries, starts = np.empty(0, np.int64), np.zeros(len(columns.ranks) + 1, np.int64)
            unsorted = Unsorted(columns.ranks, np.empty((tasks, 3, n_rows + DIGITS), np.int64))
        else:
            entries, starts = columns.entries, columns.starts
        if self.settings.scoring.slope and self.settings.n_classes > 2:
            space = np.empty((tasks, n_rows + PAD)), np.empty((tasks, self.settings.lanes + PAD))
            classes = Classes(self.data.y[0].astype(np.int32), *space)
        coarse = self._coarse(columns) if isinstance(columns, Ranked) else None
        self.variant = unsorted and unsorted.ranks.itemsize, classes is None, coarse is None
        middles = (starts[:-1] + starts[1:]) // 2
        shard_of = np.minimum(middles * tasks // max(starts[-1], 1), tasks - 1)
        shards = starts[np.searchsorted(shard_of, np.arange(tasks + 1))]
        buckets = int(cell_counts(self.layout.features).max()) + PAD
        self.work = Workspace(
            presorted=entries,
            shards=shards,
            shard_of=shard_of,
            widths=np.bincount(shard_of, minlength=tasks),
            entries=np.empty((2, len(entries)), np.int64),
            spans=np.zeros((len(self.growth.nodes), tasks, 2), np.int64),
            side=np.zeros(n_rows, np.uint8),
            buckets=np.empty((tasks, buckets, self.settings.lanes), np.int64),
            bins=np.empty((tasks, buckets), np.int64),
            cuts=np.empty((tasks, min(columns.local_bins, buckets) + PAD), np.int64),
            strides=np.empty((tasks, n_rows // STRIDE + PAD, 4), np.int64),
            unsorted=unsorted,
            classes=classes,
            coarse=coarse,
        )

    def _coarse(self, columns: Ranked) -> Coarse | None:
        if columns.codes is None:
            return None
        space, values = (self.tasks, 2, GROUP, ROOM), self.layout.features["size"].max()
        return Coarse(
            columns.codes,
            cells=aligned((*space, self.settings.lanes)),
            shifts=np.ones((self.tasks, PAD), np.int64),
            wanted=np.empty((self.tasks, 2 * ROOM), np.uint8),
            rows=np.empty((self.tasks, 2, self.data.n_rows + 2 * PAD), np.uint32),
            seen=np.zeros((self.tasks, values + 8 * PAD), np.uint8),
        )

    def reserve(self, capacity: int) -> None:
        super().reserve(capacity)
        self.work = self.work._replace(spans=resized(self.work.spans, capacity))

    def drop_scratch(self) -> None:
        self.work = self.work._replace(entries=np.empty_like(self.work.entries))  # not yet touched

    def set_root(self, rows: np.ndarray, totals: Any, lower: float, upper: float) -> None:
        super().set_root(rows, totals, lower, upper)
        if len(rows) < self.data.n_rows:
            self.work.side[:] = 0
            self.work.side[rows] = 1

    def advance(
        self, phases: int, parents: np.ndarray, nodes: np.ndarray, drawn: np.ndarray
    ) -> None:
        search = self.search
        sorted_step.unchecked(
            phases, parents, nodes, drawn, self.growth, search, self.stats, self.rows, self.work,
            variant=(self.variant, search.categories is None, search.scan_log is None),
        )  # fmt: skip
