"""Choose each feature's bin edges from its distinct values and their weights."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gbt import keys
from gbt.data.dataset import Dataset
from gbt.data.table import Column, ColumnReader
from gbt.kernels.quantiles import collapse, quantile_edges
from gbt.kernels.threads import thread_map

SAMPLE_ROWS = 100_000
Tally = tuple[np.ndarray, np.ndarray]  # ascending distinct values, and the weight of each


class Edges(NamedTuple):
    """Feature f's bins have the upper edges `values[starts[f]:starts[f + 1]]`; the last is +inf."""

    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def join(cls, thresholds: list[np.ndarray]) -> "Edges":
        starts = np.cumsum([0, *(len(own) + 1 for own in thresholds)])
        values, inner = np.full(starts[-1], np.inf), np.ones(starts[-1], bool)
        inner[starts[1:] - 1] = False
        values[inner] = np.concatenate(thresholds)
        return cls(starts, values)

    def thresholds(self, f: int) -> np.ndarray:
        own = self.values[self.starts[f] : self.starts[f + 1]]
        return own[own < np.inf]


def category_thresholds(data: Dataset, f: int) -> np.ndarray:
    """A bin for each category."""
    return np.arange(len(data.schema.categories[f]) - 1) + 0.5


def tally(values: np.ndarray, weights: np.ndarray | None, absent: float, rest: int) -> Tally:
    """Weigh the distinct values; the rows with no entry have `absent`, and weigh `rest`."""
    ordered, whole = np.empty(len(values) + 1), np.ones(len(values) + 1, np.int64)
    if weights is None:
        ordered[:-1] = values
        ordered[:-1].sort()
    else:
        order = np.argsort(values)
        ordered[:-1], whole[:-1] = values[order], weights[order]
    size = collapse(ordered, whole, absent, rest)
    return ordered[:size].copy(), whole[:size].copy()


def quantile_thresholds(values: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    n_bins = max(1, min(n_bins, len(values)))
    edges = np.empty(n_bins)
    return edges[: quantile_edges(values, weights, np.empty(n_bins, np.int64), edges)]


def _tallies(
    data: Dataset, reader: ColumnReader, features: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[int, Tally]]:
    """The tally of each feature over `rows`, merged exactly across machines."""
    whole, comm = data.whole_weights, data.comm
    total = int(whole[rows].sum()) if len(whole) else len(rows)

    def tally_column(column: Column) -> Tally:
        f, own_rows, values = column
        weights = whole[own_rows] if len(whole) else None
        rest = total - (len(values) if weights is None else int(weights.sum()))
        return tally(values, weights, data.table.absent[f], rest)

    for chunk in reader.chunks(features, rows, 16 if comm.size > 1 else 0):
        tallies = thread_map(tally_column, chunk, len(chunk[0][1]) > 8000)
        for (f, _, _), *parts in zip(chunk, *comm.gather(tallies)):
            if len(parts) > 1:
                values, weights = map(np.concatenate, zip(*parts))
                parts = [tally(values, weights, np.nan, 0)]
            yield f, parts[0]


def choose_edges(
    data: Dataset, reader: ColumnReader, few: int,
    propose: Callable[[np.ndarray, np.ndarray, int], np.ndarray],
) -> Edges:  # fmt: skip
    """Ask `propose(values, weights, feature)` for each numeric feature's thresholds.

    A long column is judged from a keyed sample of its rows. If that shows no more than `few`
    distinct values, the whole column is read, so that even the rarest value gets its own bin.
    """
    found = {f: category_thresholds(data, f) for f in data.schema.categories}
    whole = ~data.categorical
    long = np.flatnonzero(whole & (data.n_stored > SAMPLE_ROWS))
    if len(long) and data.n_active > SAMPLE_ROWS:
        draws = keys.uniform(keys.key("bin edges"), data.n_rows, data.first_row)
        rate = max(SAMPLE_ROWS, 50 * few) / data.n_active
        for f, own in _tallies(data, reader, long, data.rows[data.active(draws) < rate]):
            if len(own[0]) > few:
                found[f], whole[f] = propose(*own, f), False
    for f, own in _tallies(data, reader, np.flatnonzero(whole), data.rows):
        found[f] = propose(*own, f)
    return Edges.join([found[f] for f in range(data.n_features)])
