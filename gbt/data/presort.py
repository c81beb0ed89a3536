"""Sort every column once, for exact search (XGBoost paper, section 4.1).

A sorted column is a list of *entries*, one for each active row whose value is stored. An entry is
one int64, with the value's cell in its upper half and the row in its lower half. Comparing entries
therefore compares values, and a scan never has to read a float:

    column    3.5   0    1.2   3.5   NaN       (0 is the absent value, so it gets no entry)
    cells     0: 0 (implied)    1: 1.2    2: 3.5    3: missing
    entries   (cell 1, row 2)   (cell 2, row 0)   (cell 2, row 3)   (cell 3, row 4)
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.edges import VALUES_FOR_THREADS, Edges
from gbt.data.layout import Layout, binned_layout, cell_counts, describe_features
from gbt.data.table import Column, ColumnReader
from gbt.kernels.data.entries import coarsen, rank_column
from gbt.kernels.data.sorting import DIGITS, sort_values
from gbt.kernels.runtime.threads import thread_map
from gbt.kernels.types import Floats, Indices, Ints

LONG_COLUMN = 50_000  # From so many values on, the radix sort is worth compiling.


class Presorted(NamedTuple):
    layout: Layout
    entries: Ints  # `cell << 32 | row`, ascending by cell
    starts: Ints  # [feature + 1] where each feature's entries start
    local_bins: int = 0  # If this is not 0, each node proposes so many bins for itself.

    @property
    def has_sets(self) -> bool:
        """Whether a split can be a set of categories."""
        return bool(self.layout.features["categorical"].any())


def ascending(values: Floats, rows: Indices) -> tuple[Floats, Ints]:
    """Return the values and their rows, both in the order of the values, with NaN last."""
    sorted_rows = rows.astype(np.int64)
    if len(values) < LONG_COLUMN:
        order = np.argsort(values)
        return values[order], sorted_rows[order]
    sorted_values = values.copy()
    sort_values(sorted_values, sorted_rows, np.empty((3, len(values) + DIGITS), np.int64))
    return sorted_values, sorted_rows


def presort(data: Data, reader: ColumnReader) -> Presorted:
    """Sort the active rows of each column, and give each distinct value a cell."""
    n_features = data.n_features
    categories = data.schema.categories
    has_missing = data.has_missing
    n_bins = np.zeros(n_features, np.int64)
    implied_bins = np.zeros(n_features, np.int64)
    starts = np.zeros(n_features + 1, np.int64)
    most_entries = min(int(data.n_stored.sum()), len(data.rows) * n_features)
    entries = np.empty(most_entries, np.int64)
    # Beside a cell for each entry, a feature may need one for its absent value and one for NaN.
    cell_values = np.empty(most_entries + 2 * n_features + sum(map(len, categories.values())))

    def sort_column(column: Column) -> Floats:
        """Write the column's entries, with its bins counted from 0, and return its cells."""
        feature = column.feature
        values, rows = ascending(column.values, column.rows)
        distinct = np.empty(len(values) + 2)
        n_bins[feature], implied_bins[feature] = rank_column(
            values,
            rows,
            data.table.absent[feature],
            len(rows) < len(data.rows),
            len(categories[feature]) if feature in categories else -1,
            distinct,
            entries[starts[feature] : starts[feature + 1]],
        )
        n_cells = n_bins[feature] + has_missing[feature]
        return np.zeros(n_cells) if feature in categories else distinct[:n_cells]

    def place_column(job: tuple[Column, Floats, int]) -> None:
        """Turn the column's bins into cells, now that the columns before it have been counted."""
        column, values, first_cell = job
        entries[starts[column.feature] : starts[column.feature + 1]] += first_cell << 32
        cell_values[first_cell : first_cell + len(values)] = values

    n_cells = 0
    for chunk in reader.chunks(np.arange(n_features), data.rows):
        for column in chunk:
            starts[column.feature + 1] = starts[column.feature] + len(column.rows)
        use_threads = len(chunk[0].rows) > VALUES_FOR_THREADS
        by_column = thread_map(sort_column, chunk, use_threads)
        *first_cells, n_cells = accumulate(map(len, by_column), initial=n_cells)
        thread_map(place_column, zip(chunk, by_column, first_cells), use_threads)
    if n_cells >= 2**31:
        raise ValueError(
            f"X has {n_cells:,} distinct values, and exact search handles fewer than 2**31: "
            "use split_method='hist'"
        )
    features = describe_features(data, n_bins)
    features["implied"] = implied_bins
    layout = Layout(features, cell_values[:n_cells], exact=True)
    return Presorted(layout, entries[: starts[-1]], starts)


def coarsened(data: Data, fine: Presorted, edges: Edges) -> Presorted:
    """Return the same entries with a cell for each bin, in place of one for each value."""
    features = describe_features(data, np.diff(edges.starts))
    has_implied_bin = fine.layout.features["implied"] >= 0
    n_cells = int(cell_counts(features).sum())
    layout = binned_layout(data, features, edges, n_cells, has_implied_bin)
    entries = np.empty_like(fine.entries)
    coarsen(
        fine.entries,
        fine.starts,
        fine.layout.features,
        fine.layout.values,
        features,
        layout.values,
        entries,
    )
    return Presorted(layout, entries, fine.starts)
