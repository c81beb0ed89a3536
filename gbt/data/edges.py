"""Choose each feature's bin edges from its distinct values and their weights."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.data.table import Column, ColumnReader, is_sparse
from gbt.kernels.data.quantiles import collapse, quantile_edges
from gbt.kernels.runtime.threads import thread_map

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


def category_thresholds(data: Data, f: int) -> np.ndarray:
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
    return ordered[:size], whole[:size]


def _merged(parts: Iterable[Tally]) -> Tally:
    values, weights = map(np.concatenate, zip(*parts))
    return tally(values, weights, np.nan, 0)


def quantile_thresholds(values: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    n_bins = max(1, min(n_bins, len(values)))
    edges = np.empty(n_bins)
    return edges[: quantile_edges(values, weights, np.empty(n_bins, np.int64), edges)]


def _judge_columns(
    data: Data, reader: ColumnReader, features: np.ndarray, rows: np.ndarray,
    judge: Callable[[int, Tally], Any],
) -> dict[int, Any]:  # fmt: skip
    """Hand `judge` the tally of each feature over `rows`, merged exactly across machines."""
    whole, comm, found = data.whole_weights, data.comm, []
    total = int(whole[rows].sum()) if len(whole) else len(rows)

    def tally_column(column: Column) -> Tally:
        f, own_rows, values = column
        weights = whole[own_rows] if len(whole) else None
        rest = total - (len(values) if weights is None else int(weights.sum()))
        return tally(values, weights, data.table.absent[f], rest)

    for chunk in reader.chunks(features, rows, 16 if comm.size > 1 else 0):
        if comm.size == 1:
            work = sum(len(values) for _, _, values in chunk) > 8000 * len(chunk)
            found += thread_map(lambda own: judge(own[0], tally_column(own)), chunk, work)
            continue
        for (f, _, _), *parts in zip(chunk, *comm.gather(list(map(tally_column, chunk)))):
            found.append(judge(f, _merged(parts)))
    return dict(zip(features.tolist(), found))


def _tally_in_blocks(data: Data, reader: ColumnReader, features: np.ndarray) -> dict[int, Tally]:
    """Tally columns of few values a block of rows at a time, so that none is copied whole."""
    # A tally is a view of its block's sorted values, which only a copy lets go.
    blocks = [
        _judge_columns(data, reader, features, rows, lambda f, own: [part.copy() for part in own])
        for rows in np.array_split(data.rows, len(data.rows) // SAMPLE_ROWS)
    ]
    return {f: _merged(block[f] for block in blocks) for f in features.tolist()}


def choose_edges(
    data: Data, reader: ColumnReader, few: int,
    propose: Callable[[np.ndarray, np.ndarray, int], np.ndarray],
) -> Edges:  # fmt: skip
    """Ask `propose(values, weights, feature)` for each numeric feature's thresholds.

    A long column is judged from a keyed sample of its rows. If that shows no more than `few`
    distinct values, the whole column is read, so that even the rarest value gets its own bin.
    """
    found = {f: category_thresholds(data, f) for f in data.schema.categories}
    long = np.flatnonzero(~data.categorical & (data.n_stored > SAMPLE_ROWS))
    if len(long) and data.n_active > SAMPLE_ROWS:
        rate = max(SAMPLE_ROWS, 50 * few) / data.n_active
        drawn = keys.uniform(keys.key("bin edges"), data.n_rows, data.first_row) < rate
        sampled = _judge_columns(
            data, reader, long, data.rows[data.active(drawn)],
            lambda f, own: propose(*own, f) if len(own[0]) > few else None,
        )  # fmt: skip
        found |= {f: own for f, own in sampled.items() if own is not None}
        coarse = np.setdiff1d(long, list(found))
        # Machines would disagree on the blocks, and a sparse column is read whole for each.
        if len(coarse) and data.comm.size == 1 and not is_sparse(data.table):
            tallies = _tally_in_blocks(data, reader, coarse)
            found |= {f: propose(*own, f) for f, own in tallies.items()}
    rest = np.setdiff1d(np.arange(data.n_features), list(found))
    found |= _judge_columns(data, reader, rest, data.rows, lambda f, own: propose(*own, f))
    return Edges.join([found[f] for f in range(data.n_features)])
