"""LightGBM's three ways to share a search among machines, each a splitter that uses `Comm`."""

from typing import Any

import numpy as np

from gbt.core.comm import Comm
from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.layout import cell_counts, ragged_range
from gbt.growth.histogram import NEVER, HistogramSplitter, merge_columns
from gbt.growth.settings import Settings
from gbt.growth.sorted import SortedSplitter
from gbt.growth.splitter import Splitter
from gbt.kernels.records import BY_FEATURE, SCAN, SPARSE, SUBTRACT, Best
from gbt.kernels.search.histogram_step import NODE
from gbt.kernels.search.nodes import merge_best

Nodes = np.ndarray


class Shared(Splitter):
    def __init__(self, data: Data, settings: Settings, stats: np.ndarray, comm: Comm, top_k: int):
        super().__init__(data, settings, stats)
        self.comm, self.top_k = comm, top_k


class FeatureParallel(Shared):
    """Every machine holds all the rows and searches its own columns. Only best splits travel."""

    def advance(self, phases: int, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> None:
        super().advance(phases, parents, nodes, drawn)
        if phases & SCAN:
            found = [array[nodes] for array in self.growth[2:]]
            splits, sums, members = map(np.stack, zip(*self.comm.gather(found)))
            merge_best(self.growth, Best(splits.view(found[0].dtype), sums, members), nodes)

    def combined(self, found: np.ndarray) -> np.ndarray:
        return self.comm.sum(found)

    def tally(self) -> list[int]:
        return self.comm.sum(np.array(super().tally())).tolist()


class FeatureParallelHistogram(FeatureParallel, HistogramSplitter):
    def load(self, columns: Binned) -> None:
        super().load(columns)
        groups = np.array_split(columns.groups, self.comm.size)[self.comm.rank]
        self.bins = self.bins._replace(blocks=merge_columns(groups, self.tasks))
        if not (groups["storage"] == SPARSE).any():  # sharing out rows would build every column
            self.state["rows_to_share"] = NEVER


class FeatureParallelSorted(FeatureParallel, SortedSplitter):
    def advance(self, phases: int, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> None:
        mine = np.arange(self.data.n_features) % self.comm.size == self.comm.rank
        super().advance(phases, parents, nodes, drawn & mine)


class DataParallel(Shared, HistogramSplitter):
    """Machines hold different rows. They sum the smaller child's histogram, then all scan it."""

    def load(self, columns: Binned) -> None:
        super().load(columns)
        self.state["by_h"] = 1
        self.cells = self.cells_of(np.arange(self.data.n_features))

    def cells_of(self, features: np.ndarray) -> np.ndarray:
        chosen = self.layout.features[features]
        return ragged_range(chosen["first"], cell_counts(chosen))

    def advance(self, phases: int, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> None:
        super().advance(phases & ~(SUBTRACT | SCAN), parents, nodes, drawn)
        if phases & SCAN:
            self.search_together(parents, nodes, drawn)

    def search_together(self, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> None:
        hists, built = self.pool.hists, self.pool.plan[NODE, : self.state["fresh"]]
        if len(slots := self.growth.nodes["slot"][built]):
            local = np.stack([hists[slot].take(self.cells, axis=0) for slot in slots])
            for slot, total in zip(slots, self.comm.sum(local)):
                _as_cells(hists[slot])[self.cells] = _as_cells(total)
        self.run(SUBTRACT | SCAN, parents, nodes, drawn, self.rows)


def _as_cells(hist: np.ndarray) -> np.ndarray:
    """A view with one element for each cell, which NumPy indexes much faster than rows."""
    return hist.view(f"V{hist.strides[0]}")[:, 0]


class Voting(DataParallel):
    """PV-Tree (Meng and others, 2016): histograms stay local, but for the 2k elected columns."""

    def search_together(self, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> None:
        hists, slots = self.pool.hists, self.growth.nodes["slot"][nodes]
        elected = self._elect(self._local_gains(parents, nodes, drawn)) & drawn
        cells = [self.cells_of(np.flatnonzero(columns)) for columns in elected]
        where = np.repeat(slots, list(map(len, cells))), np.concatenate(cells)
        local = hists[where]
        hists[where] = self.comm.sum(local)
        self.run(SCAN, parents, nodes, elected, self.rows)
        hists[where] = local  # the children subtract from local histograms

    def _local_gains(self, parents: Nodes, nodes: Nodes, drawn: np.ndarray) -> np.ndarray:
        """[node, feature] the best gain on this machine's rows alone."""
        sums, totals, rules = self.growth.sums, self.growth.sums[nodes], self.search.rules.copy()
        for node in nodes:
            sums[node] = self.stats[self.rows.order[slice(*self.rows.spans[node])]].sum(axis=0)
        self.rules["min_samples"] //= self.comm.size
        self.rules["min_weight"] /= self.comm.size
        self.rules["gamma"], self.rules["purpose"] = 0, BY_FEATURE
        gains = np.full((len(nodes), self.data.n_features), -np.inf)
        self.open_ledger(feature_gains=gains)
        self.run(SUBTRACT | SCAN, parents, nodes, drawn, self.rows)
        sums[nodes], self.search.rules[:] = totals, rules
        return np.where(drawn, gains.clip(0), -1.0)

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
        return self.comm.sum(np.array(super().tally())).tolist()


def shared_splitter(strategy: str, comm: Comm, top_k: int, columns: Any, *args: Any) -> Splitter:
    """With its first three arguments given, this is a `MakeSplitter`."""
    by_feature = FeatureParallelHistogram if isinstance(columns, Binned) else FeatureParallelSorted
    kind: Any = {"data": DataParallel, "voting": Voting, "feature": by_feature}[strategy]
    return kind(*args, comm, top_k)
