"""LightGBM's three ways to share a search among machines. Each is a splitter that uses a `Comm`.

                       each machine has        what is sent
    feature parallel   all the rows            each machine's best splits
    data parallel      some rows               the smaller child's histogram
    voting parallel    some rows               votes, and then the elected columns of histograms

The first two grow the tree that one machine would. Voting may miss the best column.
"""

import numpy as np

from gbt.core.comm import Comm
from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.layout import cell_counts, ragged_range
from gbt.growth.cutter import Columns
from gbt.growth.grower import SPLITTERS
from gbt.growth.histogram import HistogramSplitter
from gbt.growth.settings import Settings
from gbt.growth.splitter import Splitter
from gbt.kernels.records import BY_FEATURE, SCAN, SPLIT, SUBTRACT, Best
from gbt.kernels.search.nodes import merge_best
from gbt.kernels.types import Bools, Floats, Ints, Records


class FeatureParallel(Splitter):
    """Each machine searches a share of the columns. This is mixed into any other splitter."""

    talks_in_steps = True

    def __init__(self, data: Data, settings: Settings, stats: Ints, comm: Comm) -> None:
        super().__init__(data, settings, stats)
        self.comm = comm

    def load(self, columns: Columns) -> None:
        super().load(columns)
        self.my_columns = self.take_share_of_columns(self.comm.rank, self.comm.size)

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        super().advance(phases, parents, nodes, drawn & self.my_columns)
        if phases & SCAN:
            growth = self.growth
            mine = growth.splits[nodes], growth.left_sums[nodes], growth.category_sets[nodes]
            splits, left_sums, category_sets = map(np.stack, zip(*self.comm.gather(mine)))
            # Stacking loses the dtype's flag for alignment, which Numba tells types apart by.
            merge_best(growth, Best(splits.view(SPLIT), left_sums, category_sets), nodes)

    def from_all_columns(self, partial: Ints) -> Ints:
        return self.comm.sum(partial)

    def count_candidates(self) -> list[int]:
        return self.comm.sum(np.array(super().count_candidates())).tolist()


class DataParallel(HistogramSplitter):
    """Each machine builds histograms of its own rows. They add those up, and all scan the sum."""

    talks_in_steps = True

    def __init__(self, data: Data, settings: Settings, stats: Ints, comm: Comm) -> None:
        super().__init__(data, settings, stats)
        self.comm = comm

    def load(self, columns: Binned) -> None:
        super().load(columns)
        self.state["compares_h"] = 1  # All machines must build the same child.

    def build_only(self, groups: Records) -> None:
        super().build_only(groups)
        self.used_cells = ragged_range(groups["cell"], groups["cell_end"] - groups["cell"])

    def cells_of(self, features: Ints) -> Ints:
        chosen = self.layout.features[features]
        return ragged_range(chosen["first"], cell_counts(chosen))

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        super().advance(phases & ~(SUBTRACT | SCAN), parents, nodes, drawn)
        if phases & SCAN:
            self.search_together(parents, nodes, drawn)

    def search_together(self, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        """Add up the histograms that were just built, and then subtract and scan."""
        hists = self.pool.hists
        built = self.pool.to_build[: self.state["n_to_build"]]
        slots = self.growth.nodes["slot"][built]
        if len(slots):
            mine = np.stack([hists[slot].take(self.used_cells, axis=0) for slot in slots])
            for slot, total in zip(slots, self.comm.sum(mine)):
                _as_cells(hists[slot])[self.used_cells] = _as_cells(total)
        self.run_step(SUBTRACT | SCAN, parents, nodes, drawn)


def _as_cells(hist: Ints) -> Records:
    """A view with one element for each cell, which NumPy indexes much faster than rows of lanes."""
    return hist.view(f"V{hist.strides[0]}")[:, 0]


class Voting(DataParallel):
    """PV-Tree (Meng and others, 2016).

    For each node, every machine votes for the `top_k` best columns on its own rows. The histograms
    of just the 2 × `top_k` columns with the most votes are added up and scanned.
    """

    def __init__(self, data: Data, settings: Settings, stats: Ints, comm: Comm, top_k: int) -> None:
        super().__init__(data, settings, stats, comm)
        self.top_k = top_k

    def search_together(self, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        drawn = drawn[: len(nodes)]  # It may have rows to spare.
        elected = self._elect(self._local_gains(parents, nodes, drawn)) & drawn
        cells_by_node = [self.cells_of(np.flatnonzero(columns)) for columns in elected]
        slots = np.repeat(self.growth.nodes["slot"][nodes], list(map(len, cells_by_node)))
        cells = np.concatenate(cells_by_node)

        hists = self.pool.hists
        mine = hists[slots, cells]
        hists[slots, cells] = self.comm.sum(mine)
        self.run_step(SCAN, parents, nodes, elected)
        hists[slots, cells] = mine  # The children's local histograms will be subtracted from these.

    def _local_gains(self, parents: Ints, nodes: Ints, drawn: Bools) -> Floats:
        """[node, feature] the best gain on this machine's rows alone, or -1 if it is not drawn."""
        sums = self.growth.sums
        global_sums = sums[nodes]
        global_rules = self.search.rules.copy()
        for node in nodes:
            start, stop = self.rows.spans[node]
            sums[node] = self.stats[self.rows.order[start:stop]].sum(axis=0)
        self.rules["min_samples"] //= self.comm.size
        self.rules["min_weight"] /= self.comm.size
        self.rules["gamma"] = 0.0
        self.rules["purpose"] = BY_FEATURE

        gains = np.full((len(nodes), self.data.n_features), -np.inf)
        self.prepare_scan_log(feature_gains=gains)
        self.run_step(SUBTRACT | SCAN, parents, nodes, drawn)
        sums[nodes] = global_sums
        self.search.rules[:] = global_rules
        return np.where(drawn, gains.clip(0), -1.0)

    def _elect(self, gains: Floats) -> Bools:
        """[node, feature] whether it is elected. The larger sum of gains breaks a tie in votes."""
        each_node = np.arange(len(gains))[:, None]
        favourites = np.argsort(-gains, axis=1, kind="stable")[:, : self.top_k].astype(np.int32)
        ballot = favourites, gains[each_node, favourites]
        votes = np.zeros(gains.shape)
        summed_gains = np.where(gains < 0, -1.0, 0.0)
        for features, their_gains in self.data.comm.gather(ballot):
            votes[each_node, features] += their_gains > 0
            summed_gains[each_node, features] += their_gains
        ranking = np.lexsort((-summed_gains, -votes))
        elected = np.zeros(gains.shape, bool)
        elected[each_node, ranking[:, : 2 * self.top_k]] = True
        return elected

    def count_candidates(self) -> list[int]:
        return self.comm.sum(np.array(super().count_candidates())).tolist()


def shared_splitter(
    strategy: str,
    comm: Comm,
    top_k: int,
    columns: Columns,
    data: Data,
    settings: Settings,
    stats: Ints,
) -> Splitter:
    """One strategy's splitter. With the first three arguments given, this is a `MakeSplitter`."""
    if strategy == "data":
        return DataParallel(data, settings, stats, comm)
    if strategy == "voting":
        return Voting(data, settings, stats, comm, top_k)
    # Make the class that runs `FeatureParallel` on top of whichever splitter suits these columns.
    local = SPLITTERS[type(columns)]
    mixed = type(f"FeatureParallel{local.__name__}", (FeatureParallel, local), {})
    return mixed(data, settings, stats, comm)
