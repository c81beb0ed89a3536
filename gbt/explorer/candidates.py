"""Write a node's search for the page: each feature's candidates, and what each method finds.

Features are numbered here as in the table that was searched, which has extra columns for the
means of rare categories: see `gbt.boosters.searched`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from gbt.core.part import Part
from gbt.data.checked import Data
from gbt.data.columns import NUMBER
from gbt.data.table import dense_columns, take_rows
from gbt.explain.derivation import derivation
from gbt.explain.replay import GrownTree
from gbt.explain.splits import SplitExplanation
from gbt.explorer import guards
from gbt.explorer.encoding import Document, listed
from gbt.explorer.offers import Offer, drop_revealing, keep_some, keep_spaced
from gbt.explorer.privacy import FEWEST_ROWS, may_be_named
from gbt.explorer.row_sets import NodeGuard
from gbt.explorer.selection import FEATURES, FINE, Selection
from gbt.explorer.thresholds import ShortThresholds
from gbt.explorer.trees import is_newton
from gbt.growth.methods import Approx, Exact, Hist, read_method
from gbt.kernels.records import FEW_ROWS, LIGHT, NOT_MONOTONE, VALID
from gbt.kernels.types import Bools, Floats, Indices, Ints, Records

METHODS: dict[str, type[Part]] = {"exact": Exact, "histogram": Hist, "approximate": Approx}
BARS = {FEW_ROWS: "too few rows", LIGHT: "too little hessian", NOT_MONOTONE: "monotone constraint"}
SUM_DIGITS = 8  # A gain is a small difference between squares of sums, so sums need many digits.


def method_name(method: Part) -> str:
    """Give the page's name for a split method."""
    return next((name for name, kind in METHODS.items() if isinstance(method, kind)), "proposed")


def _method_settings(method: Part) -> str:
    if isinstance(method, Hist):
        return f"{method.max_bins:,} bins"
    if isinstance(method, Approx):
        return f"ε = {method.eps:g}, {method.proposal}"
    return "" if isinstance(method, Exact) else type(method).__name__


def _spans_by_feature(trace: Records) -> dict[int, slice]:
    """Find where each feature's candidates lie in a trace, which keeps them together."""
    features = np.ascontiguousarray(trace["feature"])
    starts = np.flatnonzero(np.diff(features, prepend=-1)).tolist()
    stops = [*starts[1:], len(trace)]
    return {int(features[start]): slice(start, stop) for start, stop in zip(starts, stops)}


class PageSearch:
    """What the searches of all the trees on one page share."""

    def __init__(self, selection: Selection, shuffled: Ints, n_rows: int) -> None:
        self.selection = selection
        self.published = guards.PublishedCuts()
        self.ranks = np.zeros(n_rows, np.int64)  # Each row has its place in the random order.
        self.ranks[shuffled] = np.arange(len(shuffled))
        self.short_thresholds: Callable[[Data, int], ShortThresholds] = cache(ShortThresholds)


class TreeSearch:
    """Searches the nodes of one tree again. Each node must be asked for after its parent."""

    def __init__(self, grown: GrownTree, page: PageSearch, named: dict[int, Ints]) -> None:
        self.grown = grown
        self.page = page
        self.named = named
        self.selection = page.selection
        self.schema = grown.searched.schema
        self.nodes = grown.as_grown.nodes
        self.parents = grown.tree.parents
        self.unit = grown.tree._weight_unit
        self.is_newton = is_newton(grown.settings, grown.tree)
        trained = read_method(grown.recipe.config.split_method)
        self.trained = method_name(trained)
        self.methods = {name: kind() for name, kind in METHODS.items()} | {self.trained: trained}
        self.cuts_by_node: dict[int, dict[int, guards.FeatureCuts]] = {}
        self.guards_by_node: dict[int, NodeGuard] = {}

    def document(self, node: int) -> Document:
        """Write all that the page holds of one node's search."""
        why = SplitExplanation(self.grown, node)
        private = self.selection.private
        left = self.nodes["left"][node]
        search: Document = {"stopped": why.stopped, "reasons": why._reason_names, "curves": []}

        # The page works out a Newton gain itself. For any other it shows the engine's derivation,
        # but not of a few rows: the mean and the variance of two would give both their targets.
        sizes = self.nodes["n"][[node] if left < 0 else [left, left + 1]]
        needs_steps = self.grown.recipe.config.booster != "gradient" or not self.is_newton
        if needs_steps and not (private and sizes.min() < FEWEST_ROWS):
            search["steps"] = derivation(self.grown, node)

        if private and len(why.rows) < 2 * FEWEST_ROWS:
            return search | {"tooSmall": True}
        if private:
            parent = self.guards_by_node.get(self.parents[node])
            self.guards_by_node[node] = NodeGuard(self.grown, node, self.page.ranks, parent)
            self.cuts_by_node[node] = self.page.published.of_node(why.rows)
        curves = self._curves(why)
        search["curves"] = [curve for curve in curves if curve is not None]
        search["withheld"] = curves.count(None)
        if self.selection.overlays and (left >= 0 or why._limit is None):
            search["methods"] = self._best_of_each_method(node)
        return search

    def _best_of_each_method(self, node: int) -> list[Document]:
        """Find each method's best gain on all the columns that the node could use."""
        grown = self.grown
        gains, features = {}, {}
        for name, method in self.methods.items():
            if name == self.trained:
                record = self.nodes[node]
                gains[name] = float(record["gain"]) if record["left"] >= 0 else 0.0
                features[name] = int(record["feature"])
            else:
                rival = grown.rival(method)
                gains[name] = max(grown.best_gain(rival, node), 0.0)
                # A rival's split may set one row apart, so a private page does not say where.
                is_told = gains[name] > 0 and not self.selection.private
                features[name] = int(rival.growth.splits["feature"][0]) if is_told else -1
        # An oblivious level, or noise, can keep even exact search from its best split.
        best = gains["exact"] + (grown.regret(node) if self.trained == "exact" else 0.0)
        return [
            {
                "name": name,
                "settings": _method_settings(method),
                "feature": int(grown.origins[features[name]]) if features[name] >= 0 else None,
                "gain": listed([gains[name] * self.unit], 6)[0],
                "regret": listed([max(best - gains[name], 0.0) * self.unit], 4)[0],
            }
            for name, method in self.methods.items()
        ]

    def _curves(self, why: SplitExplanation) -> list[Document | None]:
        """Write the features in order of their best allowed gain, with the chosen one first."""
        trace = why._trace
        spans = _spans_by_feature(trace)
        gains = np.where(trace["verdict"] == VALID, trace["gain"], -np.inf)
        gains[why._is_chosen] = np.inf
        features = sorted(spans, key=lambda feature: -gains[spans[feature]].max())[:FEATURES]
        numeric = [feature for feature in features if feature not in self.schema.categories]
        overlaid = numeric[: self.selection.overlays]
        rivals = self._rival_candidates(why.node, overlaid)
        columns = dense_columns(take_rows(self.grown.searched.table, why.rows), features).T

        curves = []
        for feature, values in zip(features, columns):
            span = spans[feature]
            n_missing = int(np.isnan(values).sum())
            counts = len(values) - n_missing, n_missing
            trained = Offer(trace[span], why._thresholds[span], why._is_chosen[span], *counts)
            offers = {self.trained: trained}
            for name, (candidates, thresholds) in rivals.get(feature, {}).items():
                offers[name] = Offer(
                    candidates, thresholds, np.zeros(len(candidates), bool), *counts
                )
            points = self.selection.points
            if points is not None and feature in (features[0], *overlaid):
                points *= FINE
            if self.selection.private:
                kept = self._keep_safe(why.node, feature, values, list(offers.values()), points)
            else:
                kept = keep_some(list(offers.values()), points)
            curves.append(self._curve(feature, values, offers, kept, why._reason_codes[span]))
        return curves

    def _rival_candidates(
        self, node: int, features: list[int]
    ) -> dict[int, dict[str, tuple[Records, Floats]]]:
        """Trace the other methods on some features, for their candidates and thresholds."""
        drawn = np.zeros(len(self.schema.kinds), bool)
        drawn[features] = True
        rivals: dict[int, dict[str, tuple[Records, Floats]]] = {}
        for name, method in self.methods.items():
            if features and name != self.trained:
                trace, thresholds = self.grown.trace(node, drawn, method)
                for feature, span in _spans_by_feature(trace).items():
                    rivals.setdefault(feature, {})[name] = trace[span], thresholds[span]
        return rivals

    def _keep_safe(
        self, node: int, feature: int, values: Floats, offers: list[Offer], points: int | None
    ) -> list[Bools]:
        """Choose the candidates of one feature that a private page may hold."""
        trained = offers[0]
        blank = guards.FeatureCuts(trained.n_present, trained.n_missing)
        published = self.cuts_by_node[node].setdefault(feature, blank)
        ancestors = (self.cuts_by_node[above] for above in self._ancestors(node))
        above = [cuts[feature] for cuts in ancestors if feature in cuts]
        splits = trained.cuts[trained.is_chosen].tolist()

        guard: guards.CutGuard
        if feature in self.schema.categories:
            published.sizes = self._category_sizes(feature, values)
            order = trained.category_order(published.sizes)
            guard = guards.CategoryGuard(published, above, splits, order)
            # From here on, a category's value is its place in the order.
            places = np.full(len(published.sizes) + 1, np.nan)
            places[order] = np.arange(len(order))
            values = places[np.nan_to_num(values, nan=-1).astype(np.int64)]
            ascending = np.sort(values)[: trained.n_present]
        else:
            ascending = np.sort(values)[: trained.n_present]
            splits += np.searchsorted(
                ascending, self._run_of_splits(node, feature), "right"
            ).tolist()
            guard = guards.NumberGuard(published, above, splits, ascending)
        kept = keep_spaced(offers, points, guard)
        for offer, is_kept in zip(offers, kept):
            drop_revealing(offer, is_kept, values, ascending, self.guards_by_node[node])
        return kept

    def _ancestors(self, node: int) -> list[int]:
        ancestors = []
        while (node := int(self.parents[node])) >= 0:
            ancestors.append(node)
        return ancestors

    def _run_of_splits(self, node: int, feature: int) -> list[float]:
        """List the thresholds of the unbroken run of splits on one feature that starts at a node.

        The sums of their children are on the page, and lie along this node's curve.
        """
        thresholds, waiting = [], [node]
        while waiting:
            record = self.nodes[waiting.pop()]
            if record["left"] >= 0 and record["feature"] == feature:
                thresholds.append(float(record["threshold"]))
                waiting += [record["left"], record["left"] + 1]
        return thresholds

    def _category_sizes(self, feature: int, values: Floats) -> Ints:
        codes = values[~np.isnan(values)].astype(np.int64)
        return np.bincount(codes, minlength=len(self.schema.categories[feature]))

    def _curve(
        self,
        feature: int,
        values: Floats,
        offers: dict[str, Offer],
        kept: list[Bools],
        why: Indices,
    ) -> Document | None:
        """Write one feature's curves, or None if the page may hold none of its candidates."""
        if not kept[0].any():
            return None
        curves = {}
        for (name, offer), is_kept in zip(offers.items(), kept):
            places = np.flatnonzero(is_kept)
            places = places[np.argsort(offer.cuts[places], kind="stable")]
            curve = self._sums(offer, places)
            if name == self.trained:
                curve["why"] = why[places].tolist()
            else:
                verdicts = offer.trace["verdict"][places].tolist()
                curve["bars"] = [BARS.get(verdict, "") for verdict in verdicts]
            if feature in self.schema.categories:
                curves[name] = curve | self._sets(feature, values, offer, places)
            else:
                curves[name] = curve | self._thresholds(feature, offer, places)
        about = {"feature": feature, "name": self.schema.title(feature)}
        return curves.pop(self.trained) | about | {"rivals": curves}

    def _sums(self, offer: Offer, places: Ints) -> Document:
        candidates = offer.trace[places]
        g_unit, h_unit = self.grown.units
        sums: Document = {
            "count": len(offer.trace),
            "missingLeft": candidates["missing_left"].tolist(),
            "H": listed(candidates["h"] * h_unit * self.unit, SUM_DIGITS),
            "n": candidates["count"].tolist(),
        }
        if self.is_newton:
            return sums | {"G": listed(candidates["g"] * g_unit * self.unit, SUM_DIGITS)}
        return sums | {"gain": listed(candidates["gain"] * self.unit, SUM_DIGITS)}

    def _thresholds(self, feature: int, offer: Offer, places: Ints) -> Document:
        """Place the candidates of a numeric feature along its axis."""
        cuts = offer.cuts[places]
        if self.selection.private and feature in self.grown.searched.mean_columns:
            # A rare category's mean is a sum over a few rows, and a threshold would give it away.
            return {"x": listed(np.where(cuts < offer.n_present, cuts, np.nan)), "ranked": True}
        thresholds = offer.thresholds[places]
        # The model's split has a twin that sends the missing values the other way.
        for place in np.flatnonzero(offer.is_chosen):
            thresholds[cuts == offer.cuts[place]] = offer.thresholds[place]
        short = self.page.short_thresholds(self.grown.searched, feature)
        if self.schema.kinds[feature] == NUMBER:
            return {"x": short.numbers(thresholds)}
        return {"x": short.numbers(thresholds), "texts": short.texts(thresholds)}

    def _sets(self, feature: int, values: Floats, offer: Offer, places: Ints) -> Document:
        """Write each candidate as the first x categories of the order. Only some have names."""
        sizes = self._category_sizes(feature, values)
        order = offer.category_order(sizes)
        has_name = may_be_named(sizes[order], self.selection.private)
        last = np.searchsorted(sizes[order].cumsum(), offer.cuts[places])
        return {
            "x": (last + 1).tolist(),
            "order": np.searchsorted(self.named[feature], order[has_name]).tolist(),
            "named": has_name.cumsum()[last].tolist(),
        }
