"""Store a table as bins, for histogram search. `gbt.data.storage` decides where they go."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.data.layout import Layout, binned_layout, describe_features
from gbt.data.neighbours import Neighbours, widest
from gbt.data.presort import Presorted
from gbt.data.storage import group_features, place_features
from gbt.data.table import ColumnReader
from gbt.kernels.data.binning import BinColumns, bin_dense, bin_entries, bin_sorted, transpose
from gbt.kernels.data.extremes import HIGH, LOW, extremes_of_dense, extremes_of_entries
from gbt.kernels.data.table import TILE
from gbt.kernels.records import BLOCK, NARROW, WIDE, Bins, OtherBins
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Bools, Floats, Ints, Records, UInt32s

Code = TypeVar("Code", bound=np.integer)


class Binned(NamedTuple):
    layout: Layout
    bins: Bins
    groups: Records  # a GROUP for each bundle or lone feature, in the order of their cells
    lossy: bool  # whether a bundle may have hidden some values
    neighbours: Neighbours | None  # None if the columns were presorted, since those have them all

    @property
    def has_sets(self) -> bool:
        """Whether the search needs its code for sets of categories.

        That code comes with the code for wide and sparse columns, which saves compiling variants.
        """
        return self.bins.other is not None


class Binner:
    """Decides once which features share a column, and can then bin the table for any edges."""

    def __init__(self, data: Data, reader: ColumnReader, bundling: bool, conflict_rate: float):
        self.data = data
        self.grouping = group_features(data, reader, bundling, conflict_rate)
        self.bundles = self.grouping.bundles

    def bin(self, edges: Edges, presorted: Presorted | None = None) -> Binned:
        """Bin the table. If its columns have been sorted anyway, pass them: that is quicker."""
        data = self.data
        features = describe_features(data, np.diff(edges.starts))
        order, groups = place_features(self.grouping, features)
        n_cells = int(groups["cell_end"][-1])
        layout = binned_layout(data, features, edges, n_cells, self.grouping.has_implied_bin)

        # Each feature is binned by one of three kernels.
        columns = _empty_columns(groups, data.n_rows)
        entry_cells = self._bin_listed(layout, order, columns)
        is_left = ~self.grouping.is_listed
        if presorted is not None:
            is_left &= ~self._bin_presorted(layout, presorted, columns)
        self._bin_dense(layout, order[is_left[order]], columns)

        bins = self._as_bins(columns, entry_cells, order, groups)
        neighbours = None
        if presorted is None:
            neighbours = Neighbours.of_bins(layout, self._extremes(layout, columns, entry_cells))
        return Binned(layout, bins, groups, self.grouping.lossy, neighbours)

    def _bin_listed(self, layout: Layout, order: Ints, columns: BinColumns) -> UInt32s:
        """Bin the features that have a list of entries, and return the cell of each entry."""
        grouping = self.grouping
        starts, rows, values = grouping.entries
        cells = np.empty(len(values), np.uint32)
        members = order[grouping.is_listed[order]]
        if len(members):
            is_leader = grouping.member_number[members] == 0
            group_starts = np.append(np.flatnonzero(is_leader), len(members))
            features, edges, _ = layout
            bin_entries(
                features, edges, starts, rows, values, members, group_starts, cells, columns
            )
        return cells

    def _bin_presorted(self, layout: Layout, presorted: Presorted, columns: BinColumns) -> Bools:
        """Bin the narrow numeric features that have a sorted entry for each row, and say which."""
        has_every_row = np.diff(presorted.starts) == self.data.n_rows
        is_narrow = layout.features["storage"] == NARROW
        is_chosen = has_every_row & is_narrow & ~self.grouping.is_listed & ~self.data.categorical
        bin_sorted(
            presorted.entries,
            presorted.starts,
            presorted.layout.features,
            presorted.layout.values,
            layout.features,
            layout.values,
            np.flatnonzero(is_chosen),
            columns.narrow,
        )
        return is_chosen

    def _bin_dense(self, layout: Layout, chosen: Ints, columns: BinColumns) -> None:
        if not len(chosen):
            return
        shape = this_thread.n_tasks, 8 * TILE  # The padding keeps the tasks' cache lines apart.
        bin_dense.unchecked(
            self.data.table,
            layout.features,
            chosen,
            layout.values,
            np.empty(shape),
            np.empty(shape, np.uint32),
            columns,
            variant=columns.wide.itemsize,
        )

    def _as_bins(
        self, columns: BinColumns, entry_cells: UInt32s, order: Ints, groups: Records
    ) -> Bins:
        """Add the copies by row, which histograms read, to those by column, which splits read."""
        other = None
        if len(columns.narrow) < len(groups) or self.data.schema.categories:
            row_starts, row_cells = self._sparse_by_row(entry_cells)
            starts, rows, _ = self.grouping.entries
            other = OtherBins(
                wide_rows=_by_row(columns.wide),
                wide_columns=columns.wide,
                wide_firsts=columns.wide_firsts,
                row_starts=row_starts,
                row_cells=row_cells,
                column_starts=starts,
                column_rows=rows,
                column_cells=entry_cells,
            )
        no_blocks = np.empty(0, BLOCK)  # A splitter makes them, for its number of threads.
        narrow_rows = _by_row(columns.narrow)
        return Bins(narrow_rows, columns.narrow, other, order, groups, no_blocks, no_blocks)

    def _sparse_by_row(self, entry_cells: UInt32s) -> tuple[Ints, UInt32s]:
        """Return where each row's SPARSE entries start, and their cells."""
        stays_sparse = self.grouping.stays_sparse
        if not stays_sparse.any():
            return np.empty(0, np.int64), np.empty(0, np.uint32)
        starts, rows, _ = self.grouping.entries
        shape = self.data.n_rows, self.data.n_features
        by_column = sparse.csc_array((entry_cells, rows, starts), shape)
        if not stays_sparse.all():
            by_column = by_column[:, stays_sparse]
        by_row = by_column.tocsr()
        return by_row.indptr.astype(np.int64), by_row.data

    def _extremes(self, layout: Layout, columns: BinColumns, entry_cells: UInt32s) -> Floats:
        """Return the least and the greatest value that any machine has, as [cell, LOW or HIGH]."""
        data = self.data
        features = layout.features
        is_listed = self.grouping.is_listed
        by_task = np.tile([np.inf, -np.inf], (this_thread.n_tasks, len(layout.values), 1))
        dense = np.flatnonzero(~is_listed & ~data.categorical)
        if len(dense):
            variant = columns.wide.itemsize
            extremes_of_dense.unchecked(
                data.table, features, dense, data.rows, columns, by_task, variant=variant
            )
        if is_listed.any():
            # No entry tells of the absent values, so they are put in their cells by hand.
            extremes = by_task[0]
            has_implied_bin = features["implied"] >= 0
            cells = (features["first"] + features["implied"])[has_implied_bin]
            absent = data.table.absent[has_implied_bin]
            extremes[cells, LOW] = np.fmin(extremes[cells, LOW], absent)
            extremes[cells, HIGH] = np.fmax(extremes[cells, HIGH], absent)
            _, rows, values = self.grouping.entries
            extremes_of_entries(rows, values, entry_cells, data.weights, extremes)
        return widest(data.comm.gather(widest(list(by_task))))


def _by_row(by_column: NDArray[Code]) -> NDArray[Code]:
    by_row = np.empty(by_column.shape[::-1], by_column.dtype)
    if by_row.size:
        transpose(by_column, by_row)
    return by_row


def _empty_columns(groups: Records, n_rows: int) -> BinColumns:
    n_narrow = np.count_nonzero(groups["storage"] == NARROW)
    wide_groups = groups[groups["storage"] == WIDE]
    fits_two_bytes = (wide_groups["cell_end"] - wide_groups["cell"] <= 2**16).all()
    wide = np.empty((len(wide_groups), n_rows), np.uint16 if fits_two_bytes else np.uint32)
    return BinColumns(np.empty((n_narrow, n_rows), np.uint8), wide, wide_groups["cell"].copy())
