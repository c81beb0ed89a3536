"""Sort every column once (XGBoost paper, section 4.1). Absent values get no entry."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.data.layout import Layout, binned_layout, cell_counts, describe_features
from gbt.data.table import Column, ColumnReader
from gbt.kernels.data.proposals import coarsen, rank_column
from gbt.kernels.data.sorting import DIGITS, sort_values
from gbt.kernels.runtime.threads import thread_map

LONG_COLUMN = 50_000  # from here on, a radix sort is worth compiling


class Presorted(NamedTuple):
    layout: Layout
    entries: np.ndarray  # cell << 32 | row, ascending by cell
    starts: np.ndarray  # [feature + 1] where each feature's entries start
    local_bins: int = 0  # if not 0, each node proposes this many bins of its own

    @property
    def has_sets(self) -> bool:
        return bool(self.layout.features["categorical"].any())


def ascending(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in the order of the values."""
    rows = rows.astype(np.int64)
    if len(values) < LONG_COLUMN:
        order = np.argsort(values)
        return values[order], rows[order]
    values = values.copy()
    sort_values(values, rows, np.empty((3, len(values) + DIGITS), np.int64))
    return values, rows


def presort(data: Data, reader: ColumnReader) -> Presorted:
    """A cell for each distinct value among the rows of positive weight."""
    n_features, categories = data.n_features, data.schema.categories
    sizes, implied = np.zeros(n_features, np.int64), np.zeros(n_features, np.int64)
    starts = np.zeros(n_features + 1, np.int64)
    has_missing, absent = data.has_missing, data.table.absent
    room = min(int(data.n_stored.sum()), len(data.rows) * n_features)
    entries, first = np.empty(room, np.int64), 0
    values = np.empty(room + 2 * n_features + sum(map(len, categories.values())))

    def sort_column(column: Column) -> np.ndarray:
        f, rows, own = column
        distinct = np.empty(len(own) + 2)
        sizes[f], implied[f] = rank_column(
            *ascending(own, rows), absent[f], len(rows) < len(data.rows),
            len(categories[f]) if f in categories else -1, distinct,
            entries[starts[f] : starts[f + 1]],
        )  # fmt: skip
        return (
            distinct[: sizes[f] + has_missing[f]]
            if f not in categories
            else np.zeros(sizes[f] + has_missing[f])
        )

    def place_column(job: tuple[Column, np.ndarray, int]) -> None:
        (f, _, _), own, cell = job
        entries[starts[f] : starts[f + 1]] += cell << 32
        values[cell : cell + len(own)] = own

    for chunk in reader.chunks(np.arange(n_features), data.rows):
        for f, rows, _ in chunk:
            starts[f + 1] = starts[f] + len(rows)
        long = len(chunk[0][1]) > 8000
        found = thread_map(sort_column, chunk, long)
        *cells, first = accumulate(map(len, found), initial=first)
        thread_map(place_column, zip(chunk, found, cells), long)
    if first >= 2**31:
        raise ValueError(f"X has {first:,} distinct values, and sorting handles 2**31: use 'hist'")
    features = describe_features(data, sizes)
    features["implied"] = implied
    return Presorted(Layout(features, values[:first], True), entries[: starts[-1]], starts)


def coarsened(data: Data, fine: Presorted, edges: Edges) -> Presorted:
    """The same entries with a cell for each bin."""
    features = describe_features(data, np.diff(edges.starts))
    implied = fine.layout.features["implied"] >= 0
    layout = binned_layout(data, features, edges, int(cell_counts(features).sum()), implied)
    entries = np.empty_like(fine.entries)
    coarsen(
        fine.entries, fine.starts, fine.layout.features, fine.layout.values,
        features, layout.values, entries,
    )  # fmt: skip
    return Presorted(layout, entries, fine.starts)
