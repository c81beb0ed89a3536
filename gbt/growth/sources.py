"""Prepare a table for a split method: sort it or bin it, once or for every tree."""

import copy
import hashlib
from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np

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
from gbt.growth.settings import Settings
from gbt.kernels.data.proposals import propose_globally, weigh_column
from gbt.kernels.runtime.threads import this_thread

Columns = Binned | Presorted | ranked.Ranked
FEW_COLUMNS = 1 / 8  # with this share, sorting them in each node beats handing all of them on
LARGE_LEAVES = 750  # rows; with as many, screening bins beats handing entries on
MANY_CELLS, MANY_LANES, ROWS_A_BIN = 2**20, 16, 16
SUMMARY_SIZE = 8  # a machine sends this many times as many values as there are candidates


class Source:
    """The columns that trees search. Threads may share one."""

    def __init__(self, data: Data, method: Part, bundling: bool, conflict_rate: float) -> None:
        self.data, self.method = data, method
        self.bundling, self.conflict_rate = bundling, conflict_rate
        self.bundles: list[np.ndarray] = []
        self.fixed: Columns | None = None
        self.forms: dict[str, Columns | None] = {}  # of `fixed`; a `Dataset`'s copies share them
        self.reader = ColumnReader(data.table)
        if isinstance(method, Proposer):
            self.propose = PlugIn(method.propose, 3, data, OF_A_ROUND if method.every_tree else ())
        if isinstance(method, Exact):
            self.fixed = self.presorted
        elif isinstance(method, Approx) and is_local(method):
            self.fixed = self.presorted._replace(local_bins=method.n_bins)
        elif isinstance(method, Hist):
            bins = method.max_bins
            self._fix(bins, lambda values, weights, _: quantile_thresholds(values, weights, bins))
        elif isinstance(method, Proposer) and not method.every_tree:
            self._fix(256, lambda values, weights, f: self._ask(values, weights, f, {}))
        elif isinstance(method, Proposer):
            self.presorted, self.binner  # noqa: B018 (so that threads find them prepared)
        else:
            self.columns(np.ones(data.n_rows, np.int64), {})  # likewise
        self.neighbours = self.fixed.neighbours if isinstance(self.fixed, Binned) else None
        self.knows_all_machines = self.neighbours is not None or data.comm.size == 1
        if self.neighbours is None:
            self.neighbours = Neighbours.of_sorted(self.presorted.layout)
        if self.fixed is not None:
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

    def gaps(self, nodes: np.ndarray) -> np.ndarray:
        """For each node of a tree, the training values on either side of its threshold."""
        assert self.neighbours is not None
        gaps = self.neighbours.gaps(nodes)
        return gaps if self.knows_all_machines else narrowest(self.data.comm.gather(gaps))

    def fixed_for(self, settings: Settings) -> Columns | None:
        """`fixed`, or the same columns in a form that is quicker for trees of these settings."""
        make = self._quicker_form(settings)
        if make is None:
            return self.fixed
        if make.__name__ not in self.forms:
            self.forms[make.__name__] = make(self.fixed)
        return self.forms[make.__name__] or self.fixed

    def _quicker_form(self, settings: Settings) -> Callable[[Any], Columns | None] | None:
        data, fixed = self.data, self.fixed
        if isinstance(fixed, Binned):
            if settings.redraw:
                return ranked.from_bins
            # Histograms of many lanes are wide and, in most nodes, nearly empty.
            is_wide = settings.n_scores and settings.lanes >= MANY_LANES
            is_empty = data.n_rows <= ROWS_A_BIN * fixed.layout.features["size"].mean()
            is_whole = not fixed.lossy and data.comm.size == 1
            return self._sorted_bins if is_wide and is_empty and is_whole else None
        if not isinstance(fixed, Presorted):
            return None
        if settings.redraw and settings.colsample_bynode <= FEW_COLUMNS:
            return self._ranked
        is_large = settings.leaf_rows >= LARGE_LEAVES
        return self._coded if is_large and settings.is_bounded else None

    def _ranked(self, fixed: Presorted) -> ranked.Ranked | None:
        return ranked.from_sorted(fixed, self.data.n_rows)

    def _coded(self, fixed: Presorted) -> ranked.Ranked | None:
        found = self._ranked(fixed) if ranked.suits_codes(fixed, self.data.n_rows) else None
        return found and ranked.with_codes(found)

    def _sorted_bins(self, fixed: Binned) -> Presorted:
        data = self.data
        edges = Edges.join([fixed.layout.values_of(f)[:-1] for f in range(data.n_features)])
        return coarsened(data, presort(data, ColumnReader(data.table)), edges)

    def _fix(self, few: int, propose: Callable[..., np.ndarray]) -> None:
        self.fixed = self._cut(choose_edges(self.data, self.reader, few, propose))

    def _cut(self, edges: Edges) -> Columns:
        # When most cells of a histogram would be empty, it is quicker to scan sorted entries.
        cells, data = len(edges.values), self.data
        if data.comm.size == 1 and cells > MANY_CELLS and 8 * cells > data.n_stored.sum():
            return coarsened(data, self.presorted, edges)
        return self.binner.bin(edges, vars(self).get("presorted"))  # if they were sorted anyway

    def _ask(self, values: np.ndarray, weights: np.ndarray, f: int, now: Any) -> np.ndarray:
        if len(values) == 0:
            return np.empty(0)
        if f in self.data.mean_columns:  # A proposer knows only the user's numeric columns.
            return quantile_thresholds(values, weights, Hist().max_bins)
        method, label = self.method, self.data.schema.labels[f]
        found = self.propose(values, weights / weights.sum(), label, now=now)
        found = np.unique(np.asarray(found, float))
        if np.isnan(found).any() or len(found) >= MAX_BINS:
            raise ValueError(
                f"{type(method).__name__}.propose must return fewer than {MAX_BINS:,} numbers "
                f"and no NaN, but did not for column {label!r}"
            )
        return found[found < np.inf]

    def columns(self, h: np.ndarray, now: Any) -> Columns:
        """The columns for one tree, whose rows weigh `h` (integers, 0 if not drawn)."""
        if isinstance(self.method, Approx) and self.data.comm.size == 1:
            return self._cut(self._quantiles(h, self.method.n_bins))
        data, categories, total = self.data, self.data.schema.categories, int(h.sum())
        numeric = [f for f in range(data.n_features) if f not in categories]
        tallies = (self.tally(f, h, total) for f in numeric)
        if isinstance(self.method, Approx):
            found = self._merged_quantiles(tallies, self.method.n_bins)
        else:
            found = [self._ask(*own, f, now) for f, own in zip(numeric, tallies)]
        by_feature = dict(zip(numeric, found)) | {
            f: category_thresholds(data, f) for f in categories
        }
        return self._cut(Edges.join([by_feature[f] for f in range(data.n_features)]))

    def tally(self, f: int, h: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
        """A numeric feature's distinct values among the drawn rows, and the h of each."""
        layout, entries, starts, _ = self.presorted
        values = layout.values_of(f)
        weights = np.empty(len(values) + 1, np.int64)  # the last is for the missing
        weigh_column(entries[starts[f] : starts[f + 1]], layout.features, f, h, total, weights)
        drawn = weights[:-1] > 0
        return values[drawn], weights[:-1][drawn]

    def _quantiles(self, h: np.ndarray, n_bins: int) -> Edges:
        """One machine holds sorted columns, so its weighted quantiles are exact."""
        layout, entries, starts, _ = self.presorted
        features = layout.features
        sizes = np.where(
            features["categorical"], features["size"], features["size"].clip(0, n_bins)
        )
        edges = Edges(np.append(0, sizes.cumsum()), np.full(sizes.sum(), np.inf))
        for f in self.data.schema.categories:
            edges.values[edges.starts[f] : edges.starts[f + 1] - 1] = category_thresholds(
                self.data, f
            )
        scratch = np.empty((this_thread.n_tasks, 3, features["size"].max() + 1), np.int64)
        propose_globally(
            entries, starts, features, layout.values, h, int(h.sum()), n_bins, scratch, *edges
        )
        return edges

    def _merged_quantiles(self, tallies: Any, n_bins: int) -> list[np.ndarray]:
        """Several machines merge their pruned summaries (XGBoost paper, section 3.3)."""
        own = [QuantileSummary(*tally).prune(SUMMARY_SIZE * n_bins) for tally in tallies]
        found = []
        for parts in zip(*self.data.comm.gather(own)):
            merged = reduce(QuantileSummary.merge, parts)
            values = merged.values
            if len(merged) > n_bins:
                values = np.unique(merged.quantile(np.arange(1, n_bins) / n_bins))
                found.append(values[values < np.inf])
            else:
                found.append(quantile_thresholds(values, np.ones(len(values), np.int64), n_bins))
        return found


def source_for(data: Data, method: Part, bundling: bool, conflict_rate: float) -> Source:
    """A `Dataset` keeps the columns for later fits. Of the rest, only the weights shape them."""
    if data.recent is None or type(method) not in (Exact, Hist, Approx):
        return Source(data, method, bundling, conflict_rate)
    key = repr(vars(method)), bundling, conflict_rate, hashlib.blake2b(data.weights.data).digest()
    source = copy.copy(
        data.recent.fetch(key, lambda: Source(data, method, bundling, conflict_rate))
    )
    source.data = data
    return source
