"""Prepare a table for a split method: sort it or bin it, once or for every tree.

    method                  columns      made
    `Exact`                 Presorted    once
    `Approx`, local         Presorted    once; each node then proposes from its own entries
    `Approx`, global        Binned       for each tree, at quantiles of its h
    `Hist`                  Binned       once, at quantiles of the sample weights
    a `Proposer`            Binned       once, or for each tree

Where another form finds the same splits more quickly, it takes the place of the one listed.
"""

import copy
import hashlib
import inspect
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from gbt.core.cached import cached_property
from gbt.core.limits import MAX_BINS
from gbt.core.part import Part
from gbt.data import ranked
from gbt.data.bins import Binned, Binner
from gbt.data.checked import Data
from gbt.data.edges import Edges, category_thresholds, choose_edges, quantile_thresholds
from gbt.data.neighbours import Neighbours, narrowest
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.data.presort import Presorted, coarsened, presort
from gbt.data.summary import QuantileSummary
from gbt.data.table import ColumnReader
from gbt.growth.methods import Approx, Exact, Hist, Proposer, is_local
from gbt.growth.settings import Offers, Problem, Sample, Settings
from gbt.kernels.data.proposals import propose_globally, weigh_column
from gbt.kernels.records import ROW
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Ints, Records

Columns = Binned | Presorted | ranked.Ranked

SUMMARY_SIZE = 8  # A machine's quantile summary has this many values for each candidate.
PROPOSER_FEW_VALUES = 256  # A `Proposer` sees all of so few values, even in a long column.
BY_VALUE = {"g_by_value": "g", "h_by_value": "h"}  # the sums that it may name, and their terms

# When another form of the columns is quicker. `bench/shortcuts.py` races each of them.
FEW_COLUMNS = 1 / 8  # If a node draws no larger a share, sorting those beats handing all down.
LARGE_LEAVES = 750  # With so many rows in a leaf, the bin screen beats handing entries down.
MANY_CELLS = 2**20  # A histogram of more cells may be mostly empty,
MANY_LANES = 16  # and so may one of so many lanes,
FEW_ROWS_A_BIN = 16  # if the root has no more rows for each bin.


class Source:
    """The columns that trees search. Several threads may share one source."""

    def __init__(self, data: Data, method: Part, bundling: bool, conflict_rate: float) -> None:
        self.data = data
        self.method = method
        self.bundling = bundling
        self.conflict_rate = conflict_rate
        self.reader = ColumnReader(data.table)
        self.bundles: list[Ints] = []
        # Other forms of `fixed`, by name. A `Dataset`'s copies of this source share the dict.
        self.other_forms: dict[str, Columns | None] = {}
        if isinstance(method, Proposer):
            self.propose = _as_plug_in(method, data)

        self.fixed = self._fixed_columns()
        # Make now what each tree's proposal will need, so that threads do not race to make it.
        if self.fixed is None and isinstance(method, Proposer):
            _ = self.presorted, self.binner
        elif self.fixed is None:
            self.columns(np.ones(data.n_rows, np.int64), None)

        # Bins know the values next to their edges over all machines. Sorted columns know their own.
        neighbours = self.fixed.neighbours if isinstance(self.fixed, Binned) else None
        self.knows_all_machines = neighbours is not None or data.comm.size == 1
        if neighbours is None:
            neighbours = Neighbours.of_sorted(self.presorted.layout)
        self.neighbours = neighbours

        if self.fixed is not None:  # Free what only a new proposal would need.
            for name in "reader", "binner", "presorted":
                vars(self).pop(name, None)

    @cached_property
    def presorted(self) -> Presorted:
        return presort(self.data, self.reader)

    @cached_property
    def binner(self) -> Binner:
        binner = Binner(self.data, self.reader, self.bundling, self.conflict_rate)
        self.bundles = binner.bundles
        return binner

    def gaps(self, nodes: Records) -> Floats:
        """For each node of a tree, the training values on either side of its threshold."""
        gaps = self.neighbours.gaps(nodes)
        return gaps if self.knows_all_machines else narrowest(self.data.comm.gather(gaps))

    # Columns that all trees share.

    def _fixed_columns(self) -> Columns | None:
        """The columns of every tree, or None if the method proposes new ones for each."""
        method = self.method
        if isinstance(method, Exact):
            return self.presorted
        if isinstance(method, Approx) and is_local(method):
            return self.presorted._replace(local_bins=method.n_bins)
        if isinstance(method, Hist):
            n_bins = method.max_bins
            return self._cut_once(
                n_bins, lambda values, weights, _: quantile_thresholds(values, weights, n_bins)
            )
        if isinstance(method, Proposer) and not method.every_tree:
            return self._cut_once(
                PROPOSER_FEW_VALUES,
                lambda values, weights, f: self._ask_proposer(values, weights, f, {}),
            )
        return None

    def _cut_once(self, few_values: int, propose: Callable[[Floats, Ints, int], Floats]) -> Columns:
        return self._cut(choose_edges(self.data, self.reader, few_values, propose))

    def _cut(self, edges: Edges) -> Columns:
        """Put the table into bins that have these edges."""
        data = self.data
        n_cells = len(edges.values)
        if data.comm.size == 1 and n_cells > MANY_CELLS and 8 * n_cells > data.n_stored.sum():
            # Most cells of a histogram would be empty, so it is quicker to scan sorted entries.
            return coarsened(data, self.presorted, edges)
        return self.binner.bin(edges, vars(self).get("presorted"))  # if they were sorted anyway

    def fixed_for(self, settings: Settings) -> Columns | None:
        """`fixed`, or the same columns in a form that is quicker for trees of these settings."""
        fixed = self.fixed
        n_rows = self.data.n_rows
        if isinstance(fixed, Binned):
            if settings.redraw:  # A forest's nodes draw few columns, and soon have few rows.
                return self._other_form("ranked", lambda: ranked.from_bins(fixed))
            if self._has_empty_histograms(fixed, settings):
                return self._other_form("sorted bins", lambda: self._sorted_bins(fixed))
        if isinstance(fixed, Presorted):
            if settings.redraw and settings.colsample_bynode <= FEW_COLUMNS:
                return self._other_form("ranked", lambda: ranked.from_sorted(fixed, n_rows))
            if settings.leaf_rows >= LARGE_LEAVES and settings.suits_bin_screen:
                return self._other_form("coded", lambda: self._coded(fixed))
        return fixed

    def _other_form(self, name: str, make: Callable[[], Columns | None]) -> Columns | None:
        """Make a form only once. `make` returns None if the table does not suit it."""
        if name not in self.other_forms:
            self.other_forms[name] = make()
        return self.other_forms[name] or self.fixed

    def _has_empty_histograms(self, binned: Binned, settings: Settings) -> bool:
        """Whether vector leaves on few rows would mostly clear and subtract wide, empty cells."""
        data = self.data
        if binned.lossy or data.comm.size > 1:  # Sorted bins could not give the same trees.
            return False
        is_wide = settings.n_scores > 0 and settings.lanes >= MANY_LANES
        return is_wide and data.n_rows <= FEW_ROWS_A_BIN * binned.layout.features["size"].mean()

    def _sorted_bins(self, binned: Binned) -> Presorted:
        """Presorted entries, with a cell for each bin and not for each value."""
        data = self.data
        edges = Edges.join([binned.layout.values_of(f)[:-1] for f in range(data.n_features)])
        return coarsened(data, presort(data, ColumnReader(data.table)), edges)

    def _coded(self, presorted: Presorted) -> ranked.Ranked | None:
        """Unsorted columns, with the codes that the bin screen reads."""
        if not ranked.suits_codes(presorted, self.data.n_rows):
            return None
        unsorted = ranked.from_sorted(presorted, self.data.n_rows)
        return None if unsorted is None else ranked.with_codes(unsorted)

    # Columns for one tree.

    def columns(self, h: Ints, problem: Problem | None) -> Columns:
        """Propose thresholds for a tree whose rows weigh `h`, which is 0 if a row is not drawn."""
        data = self.data
        if isinstance(self.method, Approx) and data.comm.size == 1:
            return self._cut(self._exact_quantiles(h, self.method.n_bins))

        categories = data.schema.categories
        numeric = [f for f in range(data.n_features) if f not in categories]
        total_h = int(h.sum())
        if isinstance(self.method, Approx):
            weighted_columns = (self._weighted_values(f, h, total_h) for f in numeric)
            proposed = self._merged_quantiles(weighted_columns, self.method.n_bins)
        else:
            assert problem is not None
            proposed = [self._propose_for_tree(f, h, total_h, problem) for f in numeric]
        thresholds = dict(zip(numeric, proposed))
        thresholds |= {f: category_thresholds(data, f) for f in categories}
        return self._cut(Edges.join([thresholds[f] for f in range(data.n_features)]))

    def _weighted_values(self, f: int, h: Ints, total_h: int) -> tuple[Floats, Ints]:
        """A numeric feature's distinct values among the drawn rows, and the summed h of each."""
        layout, entries, starts, _ = self.presorted
        values = layout.values_of(f)
        weights = np.empty(len(values) + 1, np.int64)  # The last is for the missing values.
        weigh_column(entries[starts[f] : starts[f + 1]], layout.features, f, h, total_h, weights)
        is_drawn = weights[:-1] > 0
        return values[is_drawn], weights[:-1][is_drawn]

    def _propose_for_tree(self, f: int, h: Ints, total_h: int, problem: Problem) -> Floats:
        """Ask a `Proposer` about one feature, and work out any sums by value that it names."""
        values, weights = self._weighted_values(f, h, total_h)
        offers = {"g": problem.g, "h": problem.h, **problem.now}
        for name in set(BY_VALUE).intersection(self.propose.gbt_arguments):
            by_row = np.atleast_2d(offers[BY_VALUE[name]])
            offers[name] = self._sums_by_value(f, values, by_row, problem.sample)
        return self._ask_proposer(values, weights, f, offers)

    def _sums_by_value(self, f: int, values: Floats, by_row: Floats, sample: Sample) -> Floats:
        """[score, value] the weighted sum over the drawn rows that have each of `values`."""
        layout, entries, starts, _ = self.presorted
        feature = layout.features[f]
        column = entries[starts[f] : starts[f + 1]]
        bins = (column >> 32) - feature["first"]
        wanted_bins = np.searchsorted(layout.values_of(f), values)

        sums = np.empty((len(by_row), len(values)))
        for of_score, terms in zip(sums, by_row):
            if len(sample.weights):
                terms = np.where(sample.weights > 0, terms * sample.weights, 0.0)
            by_bin = np.bincount(bins, terms[column & ROW], feature["size"] + 1).astype(float)
            if feature["implied"] >= 0:  # The rows of a sparse column's absent value have no entry.
                by_bin[feature["implied"]] += terms.sum() - by_bin.sum()
            of_score[:] = by_bin[wanted_bins]
        return sums

    def _exact_quantiles(self, h: Ints, n_bins: int) -> Edges:
        """One machine has whole sorted columns, so it needs no summary to find their quantiles."""
        layout, entries, starts, _ = self.presorted
        features = layout.features
        sizes = features["size"]
        n_edges = np.where(features["categorical"], sizes, sizes.clip(0, n_bins))
        edges = Edges(np.append(0, n_edges.cumsum()), np.full(n_edges.sum(), np.inf))
        for f in self.data.schema.categories:
            inner_edges = slice(edges.starts[f], edges.starts[f + 1] - 1)
            edges.values[inner_edges] = category_thresholds(self.data, f)
        scratch = np.empty((this_thread.n_tasks, 3, sizes.max() + 1), np.int64)
        propose_globally(
            entries, starts, features, layout.values, h, int(h.sum()), n_bins, scratch, *edges
        )
        return edges

    def _merged_quantiles(
        self, weighted_columns: Iterable[tuple[Floats, Ints]], n_bins: int
    ) -> list[Floats]:
        """Several machines merge their pruned summaries (XGBoost paper, section 3.3)."""
        my_summaries = [
            QuantileSummary(values, weights).prune(SUMMARY_SIZE * n_bins)
            for values, weights in weighted_columns
        ]
        thresholds = []
        for summaries_of_column in zip(*self.data.comm.gather(my_summaries)):
            merged = reduce(QuantileSummary.merge, summaries_of_column)
            if len(merged) > n_bins:
                quantiles = np.unique(merged.quantile(np.arange(1, n_bins) / n_bins))
                thresholds.append(quantiles[quantiles < np.inf])
            else:  # Each value gets a bin of its own.
                ones = np.ones(len(merged.values), np.int64)
                thresholds.append(quantile_thresholds(merged.values, ones, n_bins))
        return thresholds

    def _ask_proposer(self, values: Floats, weights: Ints, f: int, offers: Offers) -> Floats:
        """The thresholds that the user's `Proposer` wants for one feature, checked and sorted."""
        if len(values) == 0:
            return np.empty(0)
        if f in self.data.mean_columns:  # A proposer knows only the user's numeric columns.
            return quantile_thresholds(values, weights, Hist().max_bins)
        label = self.data.schema.labels[f]
        answer = self.propose(values, weights / weights.sum(), label, now=offers)
        thresholds = np.unique(np.asarray(answer, float))
        if np.isnan(thresholds).any() or len(thresholds) >= MAX_BINS:
            raise ValueError(
                f"{type(self.method).__name__}.propose must return fewer than {MAX_BINS:,} numbers "
                f"and no NaN, but did not for column {label!r}"
            )
        return thresholds[thresholds < np.inf]


def _as_plug_in(proposer: Proposer, data: Data) -> PlugIn:
    if proposer.every_tree:
        return PlugIn(proposer.propose, 3, data, (*OF_A_ROUND, *BY_VALUE))
    for name in set(BY_VALUE).intersection(inspect.signature(proposer.propose).parameters):
        if name not in data.side:
            raise ValueError(
                f"{type(proposer).__name__}.propose asks for {name!r}, which differs from tree to "
                "tree: give the class `every_tree = True`"
            )
    return PlugIn(proposer.propose, 3, data, ())


def source_for(data: Data, method: Part, bundling: bool, conflict_rate: float) -> Source:
    """A source for this table. A `Dataset` keeps those of built-in methods for later fits."""
    if data.recent is None or type(method) not in (Exact, Hist, Approx):
        return Source(data, method, bundling, conflict_rate)
    # The weights shape the bins. The targets do not, so the copy may get other ones.
    weights_hash = hashlib.blake2b(data.weights.data).digest()
    key = repr(vars(method)), bundling, conflict_rate, weights_hash
    kept = data.recent.fetch(key, lambda: Source(data, method, bundling, conflict_rate))
    source = copy.copy(kept)
    source.data = data
    return source
