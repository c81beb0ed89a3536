"""LightGBM's three ways to share a search among machines, each a splitter that uses `Comm`."""

from typing import Any

import numpy as np

from gbt.comm import Comm
from gbt.data.bins import Binned
from gbt.data.layout import cell_counts, ragged_range
from gbt.kernels.histogram_step import BY_HESSIAN, PLANNED, ROWS_TO_SHARE
from gbt.kernels.nodes import merge_best
from gbt.kernels.records import SCAN, SPARSE, SUBTRACT
from gbt.splitters.base import Splitter
from gbt.splitters.histogram import NEVER, HistogramSplitter, merge_columns
from gbt.splitters.sorted import SortedSplitter


class FeatureParallel(Splitter):
    """Every machine holds all the rows and searches its own columns. Only best splits travel."""

    comm: Comm

    def advance(self, phases: int, parents: np.ndarray, first: int, count: int) -> None:
        super().advance(phases, parents, first, count)
        if phases & SCAN:
            own = [array[first : first + count] for array in self.growth[2:]]
            splits, sums, members = map(np.stack, zip(*self.comm.gather(own)))
            merge_best(self.growth, splits.view(own[0].dtype), sums, members, first)

    def take_trace(self) -> np.ndarray:
        return np.concatenate(self.comm.gather(super().take_trace()))

    def tally(self) -> list[int]:
        return [sum(own) for own in zip(*self.comm.gather(super().tally()))]


class FeatureParallelHistogram(FeatureParallel, HistogramSplitter):
    def load(self, columns: Binned) -> None:
        super().load(columns)
        own = np.array_split(columns.groups, self.comm.size)[self.comm.rank]
        self.bins = self.bins._replace(blocks=merge_columns(own, self.tasks))
        if not (own["storage"] == SPARSE).any():  # sharing out rows would build every column
            self.work.state[ROWS_TO_SHARE] = NEVER


class FeatureParallelSorted(FeatureParallel, SortedSplitter):
    def step(self, parents: np.ndarray, first: int, drawn: np.ndarray | None) -> None:
        own = np.arange(self.data.n_features) % self.comm.size == self.comm.rank
        super().step(parents, first, None if drawn is None else drawn & own)


class DataParallel(HistogramSplitter):
    """Machines hold different rows. They sum the smaller child's histogram, then all scan it."""

    def load(self, columns: Binned) -> None:
        super().load(columns)
        self.work.state[BY_HESSIAN] = 1
        self.cells = self.cells_of(np.arange(self.data.n_features))

    def cells_of(self, features: np.ndarray) -> np.ndarray:
        own = self.layout.features[features]
        return ragged_range(own["first"], cell_counts(own))

    def advance(self, phases: int, parents: np.ndarray, first: int, count: int) -> None:
        super().advance(phases & ~(SUBTRACT | SCAN), parents, first, count)
        if phases & SCAN:
            self.search_together(parents, first, count)

    def search_together(self, parents: np.ndarray, first: int, count: int) -> None:
        pool, built = self.work.pool, self.work.built[: self.work.state[PLANNED]]
        slots = self.growth.nodes["slot"][built]
        own = np.stack([pool[slot].take(self.cells, axis=0) for slot in slots])
        for slot, total in zip(slots, self.data.comm.sum(own)):
            _as_cells(pool[slot])[self.cells] = _as_cells(total)
        super().advance(SUBTRACT | SCAN, parents, first, count)


def _as_cells(hist: np.ndarray) -> np.ndarray:
    """A view with one element for each cell, which NumPy indexes much faster than rows."""
    return hist.view(f"V{hist.strides[0]}")[:, 0]


class Voting(DataParallel):
    """PV-Tree (Meng and others, 2016): histograms stay local, but for the 2k elected columns."""

    top_k: int

    def search_together(self, parents: np.ndarray, first: int, count: int) -> None:
        search, pool = self.search, self.work.pool
        slots = self.growth.nodes["slot"][first : first + count].copy()
        elected = self._elect(self._local_gains(parents, first, count)) & search.drawn
        cells = [self.cells_of(np.flatnonzero(own)) for own in elected]
        where = np.repeat(slots, [len(own) for own in cells]), np.concatenate(cells)
        local = pool[where]
        pool[where] = self.data.comm.sum(local)
        self.search = search._replace(drawn=elected)
        HistogramSplitter.advance(self, SCAN, parents, first, count)
        self.search, pool[where] = search, local  # the children subtract from local histograms

    def _local_gains(self, parents: np.ndarray, first: int, count: int) -> np.ndarray:
        """[node, feature] the best gain on this machine's rows alone."""
        growth, search, batch = self.growth, self.search, slice(first, first + count)
        held: list[Any] = [growth.sums[batch], growth.nodes[batch], self.work.state, search.rules]
        saved = [own.copy() for own in held]
        for node in range(first, first + count):
            growth.sums[node] = self.stats[self.rows.order[slice(*self.rows.spans[node])]].sum(
                axis=0
            )
        self.rules["min_samples"] //= self.data.comm.size
        self.rules["min_weight"] /= self.data.comm.size
        self.rules["gamma"] = 0
        gains = np.full((count, self.data.n_features), -np.inf)
        self.search = search._replace(feature_gains=gains)
        HistogramSplitter.advance(self, SUBTRACT | SCAN, parents, first, count)
        self.search = search
        for own, before in zip(held, saved):
            own[:] = before
        return np.where(search.drawn, gains.clip(0), -1.0)

    def _elect(self, gains: np.ndarray) -> np.ndarray:
        """The 2k columns of the most votes; the larger sum of gains breaks a tie."""
        nodes = np.arange(len(gains))[:, None]
        best = np.argsort(-gains, axis=1, kind="stable")[:, : self.top_k].astype(np.int32)
        votes, total = np.zeros(gains.shape), np.where(gains < 0, -1.0, 0.0)
        for chosen, own in self.data.comm.gather((best, gains[nodes, best])):
            votes[nodes, chosen] += own > 0
            total[nodes, chosen] += own
        elected = np.zeros(gains.shape, bool)
        elected[nodes, np.lexsort((-total, -votes))[:, : 2 * self.top_k]] = True
        return elected

    def tally(self) -> list[int]:
        return [sum(own) for own in zip(*self.data.comm.gather(super().tally()))]
