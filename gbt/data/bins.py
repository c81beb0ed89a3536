"""Store a table as bins: dense columns, bundles of sparse ones, and the sparse rest."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gbt.data.bundles import find_bundles
from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.data.layout import Layout, binned_layout, cell_counts, describe_features, ragged_range
from gbt.data.neighbours import Neighbours, widest
from gbt.data.presort import Presorted
from gbt.data.table import ColumnReader, is_sparse
from gbt.kernels.data.binning import bin_dense, bin_entries, bin_sorted, transpose
from gbt.kernels.data.extremes import HIGH, LOW, extremes_of_dense, extremes_of_entries
from gbt.kernels.data.ladders import make_ladders
from gbt.kernels.data.table import TILE
from gbt.kernels.records import BLOCK, NARROW, NARROW_CELLS, SPARSE, WIDE, Bins, OtherBins
from gbt.kernels.runtime.threads import this_thread

BUNDLE_BELOW = 0.6  # a feature stored in a smaller share of rows may join a bundle
DENSE_ABOVE = 0.1  # a feature or bundle stored in a larger share gets a column of its own


class Binned(NamedTuple):
    layout: Layout
    bins: Bins
    groups: np.ndarray  # BLOCK, one for each stored column, in the order of their cells
    lossy: bool  # whether a bundle may have hidden some values
    neighbours: Neighbours | None  # None if the columns were presorted, which tells more

    @property
    def has_sets(self) -> bool:
        """Categories are compiled in with the other rare kinds of column, or not at all."""
        return self.bins.other is not None


class Binner:
    """Decides once which features share a column, then bins the table for any edges."""

    def __init__(self, data: Data, reader: ColumnReader, bundling: bool, conflict_rate: float):
        self.data = data
        total = sum(data.comm.gather(data.n_rows))
        share = data.n_stored / total
        bundling = bundling and data.comm.size == 1  # machines would colour differently
        thin = (share < (BUNDLE_BELOW if bundling else DENSE_ABOVE)) & (share < 1)
        self.by_entry = thin | is_sparse(data.table)
        self.entries = reader.entries(np.flatnonzero(self.by_entry))
        found = []
        if bundling and thin.sum() > 1:
            starts, rows, _ = self.entries
            found = find_bundles(starts, rows, np.flatnonzero(thin), total, conflict_rate)
        self.bundles = [own for own in found if len(own) > 1 and share[own].sum() >= DENSE_ABOVE]
        self.lossy = bool(self.bundles) and int(conflict_rate * total) > 0

        self.group_of, self.priority = np.arange(data.n_features), np.zeros(data.n_features, int)
        bundled = np.zeros(data.n_features, bool)
        for own in self.bundles:
            self.group_of[own], self.priority[own], bundled[own] = own[0], np.arange(len(own)), True
        self.stays_sparse = (share < DENSE_ABOVE) & ~bundled
        self.implied = bundled | (self.by_entry & (share < 1))

    def _arrange(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Choose each feature's storage, column and first cell. Returns (order, groups)."""
        counts = cell_counts(features)
        fits = np.bincount(self.group_of, counts)[self.group_of] <= NARROW_CELLS
        storage = np.where(self.stays_sparse, SPARSE, np.where(fits, NARROW, WIDE))
        order = np.lexsort((self.priority, self.group_of, storage))
        places = np.flatnonzero(self.priority[order] == 0)
        groups = np.zeros(len(places), BLOCK)
        groups["place"], groups["place_end"] = places, np.append(places[1:], len(order))
        kinds = groups["storage"] = storage[order[places]]
        groups["column"] = np.arange(len(groups)) - np.searchsorted(kinds, kinds)
        groups["column_end"] = groups["column"] + 1
        used = np.add.reduceat(counts[order], places)
        room = np.where(kinds == NARROW, NARROW_CELLS, used)
        groups["cell"] = room.cumsum() - room
        groups["cell_end"] = groups["cell"] + used

        members, before = groups["place_end"] - places, counts[order].cumsum() - counts[order]
        features["storage"] = storage
        features["first"][order] = np.repeat(groups["cell"] - before[places], members) + before
        features["column"][order] = np.repeat(groups["column"], members)
        features["column"][self.stays_sparse] = np.flatnonzero(self.stays_sparse)
        return order, groups

    def bin(self, edges: Edges, presorted: Presorted | None = None) -> Binned:
        data, n_rows = self.data, self.data.n_rows
        features = describe_features(data, np.diff(edges.starts))
        order, groups = self._arrange(features)
        layout = binned_layout(data, features, edges, int(groups["cell_end"][-1]), self.implied)
        narrow = np.empty(((groups["storage"] == NARROW).sum(), n_rows), np.uint8)
        # Wide columns are kept by row alone, so that two bytes cost no more than a narrow one's.
        long = groups[groups["storage"] == WIDE]
        firsts, huge = long["cell"].copy(), (long["cell_end"] - long["cell"] > 2**16).any()
        wide = np.empty((n_rows, len(long)), np.uint32 if huge else np.uint16)
        searched = ~self.by_entry
        if presorted is not None:
            fine, entries, starts, _ = presorted
            ready = searched & (np.diff(starts) == n_rows) & (features["storage"] == NARROW)
            ready &= ~data.categorical
            bin_sorted(
                entries, starts, fine.features, fine.values,
                features, layout.values, np.flatnonzero(ready), narrow,
            )  # fmt: skip
            searched &= ~ready
        if searched.any():
            scratch = this_thread.n_tasks, 8 * TILE  # padded, so that tasks share no cache line
            short = features[searched & (features["storage"] == NARROW)]
            rungs = layout.values[ragged_range(short["first"], short["size"])]
            bin_dense.unchecked(
                data.table, features, order[searched[order]], layout.values,
                make_ladders(rungs, short["size"]),
                np.empty(scratch), np.empty(scratch, np.uint32), narrow, wide, firsts,
                variant=huge,
            )  # fmt: skip
        starts, rows, values = self.entries
        cells = np.empty(len(values), np.uint32)
        if self.by_entry.any():
            members = order[self.by_entry[order]]
            leaders = np.append(np.flatnonzero(self.priority[members] == 0), len(members))
            bin_entries(
                features, layout.values, starts, rows, values, members, leaders, cells,
                narrow, wide, firsts,
            )  # fmt: skip
        other = None
        if len(narrow) < len(groups) or data.schema.categories:
            other = OtherBins(wide, firsts, *self._sparse_rows(cells), starts, rows, cells)
        used = (groups["cell_end"] - groups["cell"])[: len(narrow)]
        bins = Bins(np.empty(narrow.shape[::-1], np.uint8), narrow, other, order, groups, used)
        transpose(narrow, bins.narrow_rows)
        neighbours = None
        if presorted is None:
            extremes = self._extremes(features, len(layout.values), narrow, wide, firsts, cells)
            neighbours = Neighbours.of_bins(layout, extremes)
        return Binned(layout, bins, groups, self.lossy, neighbours)

    def _extremes(
        self,
        features: np.ndarray,
        n_cells: int,
        narrow: np.ndarray,
        wide: np.ndarray,
        firsts: np.ndarray,
        entry_cells: np.ndarray,
    ) -> np.ndarray:
        """[cell, LOW or HIGH] the least and the greatest value that any machine has in it."""
        data = self.data
        by_task = np.tile([np.inf, -np.inf], (this_thread.n_tasks, n_cells, 1))
        dense = np.flatnonzero(~self.by_entry & ~data.categorical)
        if len(dense):
            extremes_of_dense.unchecked(
                data.table,
                features,
                dense,
                data.rows,
                narrow,
                wide,
                firsts,
                by_task,
                variant=wide.itemsize,
            )
        if self.by_entry.any():
            implied = features["implied"] >= 0
            cells = (features["first"] + features["implied"])[implied]
            absent = data.table.absent[implied]
            by_task[0, cells, LOW] = np.fmin(by_task[0, cells, LOW], absent)
            by_task[0, cells, HIGH] = np.fmax(by_task[0, cells, HIGH], absent)
            _, rows, values = self.entries
            extremes_of_entries(rows, values, entry_cells, data.weights, by_task[0])
        return widest(data.comm.gather(widest(list(by_task))))

    def _sparse_rows(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.stays_sparse.any():
            return np.empty(0, np.int64), np.empty(0, np.uint32)
        starts, rows, _ = self.entries
        matrix = sparse.csc_array((cells, rows, starts), (self.data.n_rows, self.data.n_features))
        if not self.stays_sparse.all():
            matrix = matrix[:, self.stays_sparse]
        by_row = matrix.tocsr()
        return by_row.indptr.astype(np.int64), by_row.data
