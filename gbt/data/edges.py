"""Choose each feature's bin edges from its distinct values and their weights."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.data.table import Column, ColumnReader, is_sparse
from gbt.kernels.data.quantiles import collapse, quantile_edges
from gbt.kernels.runtime.threads import thread_map
from gbt.kernels.types import Floats, Indices, Ints, UInt32s

SAMPLE_ROWS = 100_000  # The edges of a longer column are chosen from a sample of about this size,
SAMPLE_ROWS_A_BIN = 50  # or of this many rows for each bin, if that is more.
VALUES_FOR_THREADS = 8000  # Shorter columns are sorted before a thread would have started.
COLUMNS_A_MESSAGE = 16  # Machines exchange the tallies of so many columns at once.

# A value is far from the next if their distance is over FAR times the span of the values beside
# them. Those are a bin's worth of distinct values, and at least NEARBY_VALUES.
FAR = 2.0
NEARBY_VALUES = 20
FEW_CODES = 8  # Of so few values that lie far from all the rest, each gets a bin.

# Gets a feature's distinct values, their weights and the feature, and returns its thresholds.
Propose = Callable[[Floats, Ints, int], Floats]
Result = TypeVar("Result")


class Tally(NamedTuple):
    values: Floats  # a column's distinct values, ascending, without NaN
    weights: Ints  # the weight of the rows that have each


class Edges(NamedTuple):
    """The upper edges of every feature's bins, laid end to end.

    Feature f has `values[starts[f]:starts[f + 1]]`. They are its thresholds, and then +inf.
    """

    starts: Ints
    values: Floats

    @classmethod
    def join(cls, thresholds: list[Floats]) -> "Edges":
        """Make the edges from a list of each feature's thresholds."""
        starts = np.cumsum([0, *(len(of_feature) + 1 for of_feature in thresholds)])
        is_threshold = np.ones(starts[-1], bool)
        is_threshold[starts[1:] - 1] = False
        values = np.full(starts[-1], np.inf)
        values[is_threshold] = np.concatenate(thresholds)
        return cls(starts, values)


def choose_edges(
    data: Data, reader: ColumnReader, max_bins: int, propose: Propose, known: dict[int, Floats]
) -> Edges:
    """Ask `propose` for the thresholds of each numeric feature, unless they are `known`.

    A long column is judged from a sample of its rows. If the sample has no more than `max_bins`
    distinct values, the whole column is read, so that even its rarest value gets a bin.
    """

    def propose_always(feature: int, tally: Tally) -> Floats:
        return propose(tally.values, tally.weights, feature)

    def propose_if_many(feature: int, tally: Tally) -> Floats | None:
        return propose_always(feature, tally) if len(tally.values) > max_bins else None

    thresholds = {feature: category_thresholds(data, feature) for feature in data.schema.categories}
    thresholds = known | thresholds
    long = np.setdiff1d(np.flatnonzero(data.n_stored > SAMPLE_ROWS), list(thresholds))
    if len(long) and data.n_active > SAMPLE_ROWS:
        sample = _sample_rows(data, max(SAMPLE_ROWS, SAMPLE_ROWS_A_BIN * max_bins))
        for feature, proposed in _map_tallies(data, reader, long, sample, propose_if_many).items():
            if proposed is not None:
                thresholds[feature] = proposed
        few_valued = np.setdiff1d(long, list(thresholds))
        # Machines would disagree on the blocks, and a sparse column would be read whole for each.
        if len(few_valued) and data.comm.size == 1 and not is_sparse(data.table):
            for feature, tally in _tally_in_blocks(data, reader, few_valued).items():
                thresholds[feature] = propose_always(feature, tally)
    remaining = np.setdiff1d(np.arange(data.n_features), list(thresholds))
    thresholds |= _map_tallies(data, reader, remaining, data.rows, propose_always)
    return Edges.join([thresholds[feature] for feature in range(data.n_features)])


def category_thresholds(data: Data, feature: int) -> Floats:
    """Return 0.5, 1.5 and so on, which give each category's code a bin to itself."""
    return np.arange(len(data.schema.categories[feature]) - 1, dtype=np.float64) + 0.5


def flag_thresholds(data: Data, reader: ColumnReader) -> dict[int, Floats]:
    """Return the one threshold of each column of a sparse table that holds just 0 and 1.

    This is a shortcut: thousands of one-hot columns would each take a turn in Python.
    """
    matrix = reader.by_column
    if matrix is None or data.comm.size > 1 or data.n_active < data.n_rows:
        return {}
    is_flag = (data.table.absent == 0) & (data.n_stored > 0) & (data.n_stored < data.n_rows)
    is_not_one = matrix.data != 1
    has_entries = data.n_stored > 0
    is_flag[has_entries] &= ~np.logical_or.reduceat(is_not_one, matrix.indptr[:-1][has_entries])
    return dict.fromkeys(np.flatnonzero(is_flag).tolist(), np.array([0.5]))


def quantile_thresholds(values: Floats, weights: Ints, n_bins: int) -> Floats:
    """Return the thresholds that cut distinct values into at most `n_bins` of even weight.

    Values that lie far apart share no bin, however rare they are. Otherwise no tree could tell a
    code such as -999 from the smallest real values. Up to a quarter of the bins are spent on that.
    """
    even = _even_thresholds(values, weights, n_bins)
    if len(values) <= n_bins:
        return even
    cuts = _far_cuts(values, max(NEARBY_VALUES, len(values) // n_bins))[: n_bins // 4]
    if not len(cuts):
        return even
    far = np.concatenate([_even_thresholds(values[k : k + 2], weights[:2], 2) for k in cuts])
    if np.isin(far, even).all():
        return even
    return np.union1d(far, _even_thresholds(values, weights, n_bins - len(far)))


def _far_cuts(values: Floats, n_nearby: int) -> Indices:
    """Return the positions of the values that must end a bin, the most pressing first."""
    with np.errstate(over="ignore"):
        distances = values[1:] - values[:-1]
        spans = FAR * (values[n_nearby:] - values[:-n_nearby])
    is_far = np.zeros(len(distances), bool)
    is_far[n_nearby:] = distances[n_nearby:] > spans[:-1]  # by the values below
    is_far[:-n_nearby] |= distances[:-n_nearby] > spans[1:]  # by the values above
    cuts = np.flatnonzero(is_far)
    if not len(cuts):
        return cuts

    # Codes often come as a family, such as -9, -8 and -7, and each has a meaning of its own.
    lasts = np.append(cuts, len(values) - 1)
    firsts = np.append(0, cuts + 1)
    is_family = lasts - firsts < FEW_CODES
    within = [np.arange(first, last) for first, last in zip(firsts[is_family], lasts[is_family])]
    return np.concatenate([cuts[np.argsort(-distances[cuts], kind="stable")], *within])


def _even_thresholds(values: Floats, weights: Ints, n_bins: int) -> Floats:
    n_bins = max(1, min(n_bins, len(values)))
    thresholds = np.empty(n_bins)
    count = quantile_edges(values, weights, np.empty(n_bins, np.int64), thresholds)
    return thresholds[:count]


def _sample_rows(data: Data, size: int) -> UInt32s:
    """Draw about `size` active rows in all. They are the same however machines share the rows."""
    draws = keys.uniform(keys.key("bin edges"), data.n_rows, data.first_row)
    return data.rows[data.active(draws < size / data.n_active)]


def _tally(values: Floats, weights: Ints | None, absent: float, absent_weight: int) -> Tally:
    """Weigh the distinct values. The rows that have no entry add `absent_weight` to `absent`."""
    sorted_values = np.empty(len(values) + 1)  # The last element is room for the absent value.
    sorted_weights = np.ones(len(values) + 1, np.int64)
    if weights is None:
        sorted_values[:-1] = values
        sorted_values[:-1].sort()
    else:
        order = np.argsort(values)
        sorted_values[:-1] = values[order]
        sorted_weights[:-1] = weights[order]
    n_distinct = collapse.unchecked(
        sorted_values, sorted_weights, float(absent), int(absent_weight)
    )
    return Tally(sorted_values[:n_distinct], sorted_weights[:n_distinct])


def _merge(tallies: Iterable[Tally]) -> Tally:
    values, weights = zip(*tallies)
    return _tally(np.concatenate(values), np.concatenate(weights), np.nan, 0)


def _map_tallies(
    data: Data,
    reader: ColumnReader,
    features: Indices,
    rows: UInt32s,
    function: Callable[[int, Tally], Result],
) -> dict[int, Result]:
    """Return `function(feature, tally)` for each feature, with its tally over all machines' `rows`.

    Each tally is dropped once it has been used, since it can be as long as its column.
    """
    row_weights = data.whole_weights
    total_weight = int(row_weights[rows].sum()) if len(row_weights) else len(rows)

    def tally_column(column: Column) -> Tally:
        weights = row_weights[column.rows] if len(row_weights) else None
        stored_weight = len(column.values) if weights is None else int(weights.sum())
        absent = data.table.absent[column.feature]
        return _tally(column.values, weights, absent, total_weight - stored_weight)

    def tally_and_call(column: Column) -> Result:
        return function(column.feature, tally_column(column))

    results = []
    if data.comm.size == 1:
        for chunk in reader.chunks(features, rows):
            n_values = sum(len(column.values) for column in chunk)
            results += thread_map(tally_and_call, chunk, n_values > VALUES_FOR_THREADS * len(chunk))
    else:
        for chunk in reader.chunks(features, rows, COLUMNS_A_MESSAGE):
            by_machine = data.comm.gather([tally_column(column) for column in chunk])
            for column, tallies in zip(chunk, zip(*by_machine)):
                results.append(function(column.feature, _merge(tallies)))
    return dict(zip(features.tolist(), results))


def _tally_in_blocks(data: Data, reader: ColumnReader, features: Indices) -> dict[int, Tally]:
    """Tally long columns of few values a block of rows at a time.

    This is a shortcut for memory: otherwise every thread would hold a sorted copy of a column.
    """

    def copy(feature: int, tally: Tally) -> Tally:
        # A tally is a view of its block's sorted values, and would keep them all alive.
        return Tally(tally.values.copy(), tally.weights.copy())

    blocks = np.array_split(data.rows, len(data.rows) // SAMPLE_ROWS)
    by_block = [_map_tallies(data, reader, features, rows, copy) for rows in blocks]
    return {feature: _merge(block[feature] for block in by_block) for feature in features.tolist()}
