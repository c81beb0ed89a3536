"""A node's search for the page: each feature's candidates, and what each split method finds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbt.core.part import Part
from gbt.data.columns import NUMBER
from gbt.data.table import dense_columns, take_rows
from gbt.explain.derivation import derivation
from gbt.explain.replay import GrownTree
from gbt.explain.splits import SplitExplanation
from gbt.explorer import privacy
from gbt.explorer.encoding import Document, Flags, Floats, Integers, listed, shortest_numbers
from gbt.explorer.selection import FEATURES, FINE, Selection
from gbt.explorer.trees import is_newton
from gbt.growth.methods import Approx, Exact, Hist, read_method
from gbt.kernels.records import FEW_ROWS, LIGHT, NOT_MONOTONE, VALID

Trace = NDArray[np.void]  # CANDIDATE records
METHODS: dict[str, type[Part]] = {"exact": Exact, "histogram": Hist, "approximate": Approx}
BARS = {FEW_ROWS: "too few rows", LIGHT: "too little hessian", NOT_MONOTONE: "monotone constraint"}
DIGITS = 8  # of a sum: a gain is a small difference between their squares
ROUND_SECONDS = 86_400, 3600, 60, 1


def method_name(method: Part) -> str:
    return next((name for name, kind in METHODS.items() if isinstance(method, kind)), "proposed")


def method_settings(method: Part) -> str:
    if isinstance(method, Hist):
        return f"{method.max_bins:,} bins"
    if isinstance(method, Approx):
        return f"ε = {method.eps:g}, {method.proposal}"
    return "" if isinstance(method, Exact) else type(method).__name__


@dataclass
class Column:
    """One feature in the rows of one node."""

    feature: int
    values: Floats  # those that are present, ascending
    n_missing: int

    def cuts(self, trace: Trace) -> Integers:
        """For each candidate, how many of the present values go left."""
        cuts = trace["count"].astype(np.int64) - self.n_missing * (trace["missing_left"] == 1)
        return cuts.clip(0, len(self.values))


@dataclass
class Offer:
    """One method's candidates on one feature of one node."""

    trace: Trace
    cuts: Integers
    is_chosen: Flags

    def best_cut(self) -> int:
        gains = np.where(self.trace["verdict"] == VALID, self.trace["gain"], -np.inf)
        return int(self.cuts[gains.argmax()])


def _by_feature(trace: Trace) -> dict[int, slice]:
    features = np.ascontiguousarray(trace["feature"])
    starts = np.flatnonzero(np.diff(features, prepend=-1)).tolist()
    stops = [*starts[1:], len(trace)]
    return {int(features[start]): slice(start, stop) for start, stop in zip(starts, stops)}


def _thinned(cuts: Integers, points: int | None) -> list[int]:
    distinct = np.unique(cuts)
    if points is not None and len(distinct) > points:
        distinct = distinct[np.linspace(0, len(distinct) - 1, points).round().astype(int)]
    return distinct.tolist()


def _round_times(low: Floats, high: Floats) -> Floats:
    """For dates and durations, the shortest threshold is a whole day, hour or minute."""
    found = low.copy()
    for unit in reversed(ROUND_SECONDS):
        rounded = np.ceil(low / unit) * unit
        found = np.where(rounded < high, rounded, found)
    return found


class TreeSearch:
    """Searches the nodes of one tree again, from the root down."""

    def __init__(
        self,
        grown: GrownTree,
        selection: Selection,
        named: dict[int, Integers],
        ledger: privacy.Ledger,
    ) -> None:
        self.grown = grown
        self.selection = selection
        self.named = named
        self.ledger = ledger
        self.schema = grown.tree.schema
        self.unit = grown.tree._weight_unit
        self.parents = grown.tree.parents
        self.entries: dict[int, dict[int, privacy.Published]] = {}
        trained = read_method(grown.recipe.config.split_method)
        self.trained = method_name(trained)
        self.methods = {name: kind() for name, kind in METHODS.items()} | {self.trained: trained}

    def document(self, node: int) -> Document:
        why = SplitExplanation(self.grown, node)
        records = self.grown.tree.nodes
        left = records["left"][node]
        sizes = records["n"][[node] if left < 0 else [left, left + 1]]
        found: Document = {"stopped": why.stopped, "reasons": why._reason_names, "curves": []}
        self.entries[node] = self.ledger.of_rows(why.rows)
        is_classic = self.grown.recipe.config.booster != "gradient"
        is_hidden = self.selection.private and sizes.min() < privacy.FEWEST_ROWS
        # The mean and the variance of two rows would give both of their targets.
        if (is_classic or not is_newton(self.grown.settings, self.grown.tree)) and not is_hidden:
            found["steps"] = derivation(self.grown, node)
        if self.selection.private and len(why.rows) < 2 * privacy.FEWEST_ROWS:
            return found | {"tooSmall": True}
        curves = self._curves(why)
        found["curves"] = [curve for curve in curves if curve is not None]
        found["withheld"] = curves.count(None)
        if self.selection.overlays and (left >= 0 or why._limit is None):
            found["methods"] = self._bests(node)
        return found

    def _bests(self, node: int) -> list[Document]:
        """Each method's best gain on all the columns that the node could use, and its regret."""
        grown, found = self.grown, []
        for name, method in self.methods.items():
            if name == self.trained:
                record = grown.tree.nodes[node]
                gain = float(record["gain"]) if record["left"] >= 0 else 0.0
                feature = int(record["feature"])
            else:
                rival = grown.rival(method)
                gain = max(grown.best_gain(rival, node), 0.0)
                feature = int(rival.growth.splits["feature"][0]) if gain else -1
            if name == "exact":
                # An oblivious level, or noise, can keep even exact search from its best split.
                best = gain + (grown.regret(node) if name == self.trained else 0.0)
            is_named = feature >= 0 and (name == self.trained or not self.selection.private)
            found.append(
                {
                    "name": name,
                    "settings": method_settings(method),
                    "feature": feature if is_named else None,
                    "gain": listed([gain * self.unit], 6)[0],
                    "regret": listed([max(best - gain, 0.0) * self.unit], 4)[0],
                }
            )
        return found

    def _curves(self, why: SplitExplanation) -> list[Document | None]:
        """The features in order of their best allowed gain, with the chosen one first."""
        trace, selection = why._trace, self.selection
        spans = _by_feature(trace)
        gains = np.where(trace["verdict"] == VALID, trace["gain"], -np.inf)
        gains[why._is_chosen] = np.inf
        order = sorted(spans, key=lambda feature: -gains[spans[feature]].max())[:FEATURES]
        overlaid = [f for f in order if f not in self.schema.categories][: selection.overlays]
        rivals = self._rivals(why.node, overlaid)
        table = dense_columns(take_rows(self.grown.recipe.data.table, why.rows), order)

        curves = []
        for feature, values in zip(order, table.T):
            present = np.sort(values[~np.isnan(values)])
            column = Column(feature, present, len(values) - len(present))
            tried = trace[spans[feature]]
            offers = {
                self.trained: Offer(tried, column.cuts(tried), why._is_chosen[spans[feature]])
            }
            for name, found in rivals.get(feature, {}).items():
                offers[name] = Offer(found, column.cuts(found), np.zeros(len(found), bool))
            points = selection.points
            if points is not None and feature in (*overlaid, order[0]):
                points *= FINE
            if selection.private:
                kept = self._keep_safe(why.node, column, offers, points)
            else:
                kept = {name: self._keep_some(offer, points) for name, offer in offers.items()}
            curves.append(self._feature(column, offers, kept, why._reason_codes[spans[feature]]))
        return curves

    def _rivals(self, node: int, features: list[int]) -> dict[int, dict[str, Trace]]:
        """The other methods' candidates on some features."""
        drawn = np.zeros(len(self.schema.kinds), bool)
        drawn[features] = True
        rivals: dict[int, dict[str, Trace]] = {}
        for name, method in self.methods.items():
            if features and name != self.trained:
                trace = self.grown.trace(node, drawn, method)[0]
                for feature, span in _by_feature(trace).items():
                    rivals.setdefault(feature, {})[name] = trace[span]
        return rivals

    @staticmethod
    def _keep_some(offer: Offer, points: int | None) -> Flags:
        cuts = [offer.best_cut(), *offer.cuts[offer.is_chosen], *_thinned(offer.cuts, points)]
        return np.isin(offer.cuts, cuts)

    def _keep_safe(
        self, node: int, column: Column, offers: dict[str, Offer], points: int | None
    ) -> dict[str, Flags]:
        """Offer the guard each method's best cut, and then the others, the coarsest first."""
        trained = offers[self.trained]
        guard = self._guard(node, column, trained)
        wanted = [offer.best_cut() for offer in offers.values()]
        for offer in sorted(offers.values(), key=lambda offer: len(offer.cuts)):
            wanted += _thinned(offer.cuts[guard.allowed[offer.cuts]], points)
        n_present = len(column.values)
        admitted = [
            cut for cut in dict.fromkeys(wanted) if 0 < cut < n_present and guard.admit(cut)
        ]
        if column.feature not in self.schema.categories:
            cuts = np.array(admitted, np.int64)
            guard.entry.thresholds.update(zip(admitted, self._thresholds(column, cuts).tolist()))

        is_kept = np.zeros(n_present + 1, bool)
        is_kept[admitted] = True
        is_kept[n_present] = not guard.hides_missing and n_present >= privacy.FEWEST_ROWS
        # Where the missing rows are too few to be shown on both sides, they stay on one.
        hidden_side = 1 - int(trained.trace["missing_left"][trained.is_chosen].max(initial=0))
        kept = {}
        for name, offer in offers.items():
            is_hidden = guard.hides_missing & (offer.trace["missing_left"] == hidden_side)
            kept[name] = (is_kept[offer.cuts] & ~is_hidden) | offer.is_chosen
        return kept

    def _guard(self, node: int, column: Column, trained: Offer) -> privacy.Guard:
        feature = column.feature
        blank = privacy.Published(len(column.values), column.n_missing)
        entry = self.entries[node].setdefault(feature, blank)
        ancestors, above = [], self.parents[node]
        while above >= 0:
            if feature in self.entries[above]:
                ancestors.append(self.entries[above][feature])
            above = self.parents[above]
        splits = trained.cuts[trained.is_chosen].tolist()
        known = self.schema.categories.get(feature)
        if known is None:
            further = np.searchsorted(column.values, self._splits_along(node, feature), "right")
            return privacy.NumberGuard(entry, ancestors, splits + further.tolist(), column.values)
        entry.sizes = np.bincount(column.values.astype(np.int64), minlength=len(known))
        return privacy.CategoryGuard(entry, ancestors, splits, self._order(trained, entry.sizes))

    def _splits_along(self, node: int, feature: int) -> list[float]:
        """The thresholds of the run of splits on one feature that starts at a node.

        The sums of their children are on the page, and lie along the node's own curve.
        """
        records, thresholds, waiting = self.grown.tree.nodes, [], [node]
        while waiting:
            record = records[waiting.pop()]
            if record["left"] >= 0 and record["feature"] == feature:
                thresholds.append(float(record["threshold"]))
                waiting += [record["left"], record["left"] + 1]
        return thresholds

    @staticmethod
    def _order(offer: Offer, sizes: Integers) -> Integers:
        """A node's categories in the order of the scan. The last may have no candidate."""
        by_cut = offer.trace["cut"][np.argsort(offer.cuts, kind="stable")]
        return pd.unique(np.concatenate([by_cut, np.flatnonzero(sizes)])).astype(np.int64)

    def _thresholds(self, column: Column, cuts: Integers) -> Floats:
        """The shortest number for each cut. "Present against missing" has none."""
        values = np.append(column.values, np.nan)
        low, high = values[(cuts - 1).clip(0)], values[cuts]
        is_number = self.schema.kinds[column.feature] == NUMBER
        found = shortest_numbers(low, high) if is_number else _round_times(low, high)
        return np.where(np.isnan(high), np.nan, found)

    def _feature(
        self, column: Column, offers: dict[str, Offer], kept: dict[str, Flags], reasons: Integers
    ) -> Document | None:
        """One feature's curves, or None if the page may hold none of its candidates."""
        if not kept[self.trained].any():
            return None
        curves = {}
        for name, offer in offers.items():
            places = np.flatnonzero(kept[name])
            places = places[np.argsort(offer.cuts[places], kind="stable")]
            curves[name] = self._sums(offer, places)
            if name == self.trained:
                curves[name]["why"] = reasons[places].tolist()
            else:
                verdicts = offer.trace["verdict"][places].tolist()
                curves[name]["bars"] = [BARS.get(verdict, "") for verdict in verdicts]
            if column.feature in self.schema.categories:
                curves[name] |= self._categories(column, offer, places)
            else:
                curves[name] |= self._numbers(column, offer.cuts[places])
        return curves.pop(self.trained) | {"feature": column.feature, "rivals": curves}

    def _sums(self, offer: Offer, places: Integers) -> Document:
        some, (g_unit, h_unit) = offer.trace[places], self.grown.units
        found: Document = {
            "count": len(offer.trace),
            "missingLeft": some["missing_left"].tolist(),
            "H": listed(some["h"] * h_unit * self.unit, DIGITS),
            "n": some["count"].tolist(),
        }
        if is_newton(self.grown.settings, self.grown.tree):
            return found | {"G": listed(some["g"] * g_unit * self.unit, DIGITS)}
        return found | {"gain": listed(some["gain"] * self.unit, DIGITS)}

    def _numbers(self, column: Column, cuts: Integers) -> Document:
        thresholds = self._thresholds(column, cuts)
        found: Document = {"x": listed(thresholds)}
        if self.schema.kinds[column.feature] != NUMBER:
            found["texts"] = [self.schema.words(column.feature, at) for at in thresholds.tolist()]
        return found

    def _categories(self, column: Column, offer: Offer, places: Integers) -> Document:
        """A candidate is the first x categories of the order. Only some of them have names."""
        known = self.schema.categories[column.feature]
        sizes = np.bincount(column.values.astype(np.int64), minlength=len(known))
        order = self._order(offer, sizes)
        has_name = sizes[order] >= (privacy.FEWEST_ROWS if self.selection.private else 0)
        last = np.searchsorted(sizes[order].cumsum(), offer.cuts[places])
        return {
            "x": (last + 1).tolist(),
            "order": np.searchsorted(self.named[column.feature], order[has_name]).tolist(),
            "named": has_name.cumsum()[last].tolist(),
        }
