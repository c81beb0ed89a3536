"""Write a node's search for the page: each feature's candidates, and what each method finds.

Features are numbered here as in the table that was searched, which has extra columns for the
means of rare categories: see `gbt.data.category_orders`.
"""

from typing import NamedTuple

import numpy as np

from gbt.data.columns import NUMBER
from gbt.data.table import dense_columns, take_rows
from gbt.explain.candidates import is_overruled
from gbt.explain.derivation import derivation
from gbt.explain.replay import GrownTree
from gbt.explain.splits import SplitExplanation
from gbt.explorer.axes import stretch_of
from gbt.explorer.encoding import Document, listed
from gbt.explorer.equations import MOST_ROWS, Equations, stand_ins
from gbt.explorer.folding import Outline
from gbt.explorer.ledger import Group
from gbt.explorer.offers import Admission, Offer, leading_keys, other_keys
from gbt.explorer.privacy import may_be_named
from gbt.explorer.selection import FEATURES, FINE, Selection
from gbt.explorer.thresholds import ThresholdsOf
from gbt.explorer.trees import is_newton
from gbt.growth.choosing.overruled import Overruled
from gbt.growth.methods import Approx, Exact, Hist, Random, SplitMethod, read_method
from gbt.kernels.records import FEW_ROWS, LIGHT, NOT_MONOTONE, VALID
from gbt.kernels.types import Floats, Indices, Ints, Records

METHODS: dict[str, type[SplitMethod]] = {"exact": Exact, "histogram": Hist, "approximate": Approx}
BARS = {FEW_ROWS: "too few rows", LIGHT: "too little hessian", NOT_MONOTONE: "monotone constraint"}
SUM_DIGITS = 8  # A gain is a small difference between squares of sums, so sums need many digits.


def method_name(method: SplitMethod) -> str:
    """Give the page's name for a split method."""
    if isinstance(method, Random):
        return "random"
    return next((name for name, kind in METHODS.items() if isinstance(method, kind)), "proposed")


def _spans_by_feature(trace: Records) -> dict[int, slice]:
    """Find where each feature's candidates lie in a trace, which keeps them together."""
    features = np.ascontiguousarray(trace["feature"])
    starts = np.flatnonzero(np.diff(features, prepend=-1)).tolist()
    stops = [*starts[1:], len(trace)]
    return {int(features[start]): slice(start, stop) for start, stop in zip(starts, stops)}


class Winner(NamedTuple):
    """One split method's best split of a node."""

    gain: float
    feature: int  # This is -1 if no split gains.


class Column(NamedTuple):
    """One feature in one node."""

    values: Floats  # [row of the node]
    offers: dict[str, Offer]  # The first method is the trained one.
    points: int | None


def _held_gains(columns: dict[int, Column], kept: dict[int, list[int]]) -> Floats:
    """List the gains of the best candidates of each method and feature, where they are kept."""
    return np.array(
        [
            offer.trace["gain"][offer.best]
            for feature, column in columns.items()
            for offer in column.offers.values()
            if offer.keys[offer.best] in kept[feature]
        ]
    )


class TreeSearch:
    """Searches the nodes of one tree again. Each node must be asked for after its parent."""

    def __init__(
        self,
        grown: GrownTree,
        outline: Outline,
        selection: Selection,
        named: dict[int, Ints],
        thresholds: ThresholdsOf,
        cells: dict[int, list[Group]],
    ) -> None:
        """`cells` has the groups that a private page draws along each feature of its fit."""
        self.grown = grown
        self.outline = outline
        self.selection = selection
        self.named = named
        self.thresholds = thresholds
        self.cells = cells
        self.schema = grown.searched.schema
        self.nodes = grown.nodes
        self.parents = grown.tree.parents
        self.unit = grown.tree._weight_unit
        self.is_newton = is_newton(grown.settings, grown.tree)
        trained = read_method(grown.recipe.config.split_method)
        self.trained = method_name(trained)
        self.methods = {name: kind() for name, kind in METHODS.items()} | {self.trained: trained}
        self.equations: dict[tuple[int, int], Equations] = {}  # by a branch's top and the feature
        self.of_nodes: dict[int, Equations] = {}  # by a branch's top, with only its nodes' sums
        self.large: dict[tuple[int, int], Admission] = {}  # by a large node and the feature

    def document(self, node: int) -> Document:
        """Write all that the page holds of one node's search."""
        if node in self.outline.folded:  # Without their winner, its curves would be false.
            return {"stopped": None, "reasons": [], "curves": []}
        why = SplitExplanation(self.grown, node)
        search: Document = {"stopped": why.stopped, "reasons": why._reason_names}
        if is_overruled(self.grown, node):
            chooser = self.grown.recipe.config.chooser
            is_by_hand = isinstance(chooser, Overruled)
            search["overruled"] = "by hand" if is_by_hand else f"by {type(chooser).__name__}"
        # The page works out a Newton gain itself. For any other it shows the engine's derivation.
        if self.grown.recipe.config.booster != "gradient" or not self.is_newton:
            search["steps"] = derivation(self.grown, node)

        could_split = self.nodes["left"][node] >= 0 or why._limit is None
        winners = self._winners(node) if self.selection.overlays and could_split else {}
        columns = self._columns(why, winners)
        if self.selection.private:
            kept = self._admitted(why, columns)
        else:
            kept = {
                feature: other_keys(list(column.offers.values()), column.points)
                for feature, column in columns.items()
            }
        spans = _spans_by_feature(why._trace)
        curves = [
            self._curve(feature, column, kept[feature], why._reason_codes[spans[feature]])
            for feature, column in columns.items()
        ]
        search["curves"] = [curve for curve in curves if curve is not None]
        search["withheld"] = curves.count(None)
        if winners:
            search["methods"] = self._regrets(node, winners, _held_gains(columns, kept))
        return search

    def _winners(self, node: int) -> dict[str, Winner]:
        """Find each method's best split on all the columns that the node could use."""
        winners = {}
        for name, method in self.methods.items():
            if name == self.trained and not is_overruled(self.grown, node):
                gain = float(self.grown.true_gains[node])
                winners[name] = Winner(gain, int(self.nodes["feature"][node]))
            else:
                rival = self.grown.rival(method, unrounded=True)
                gain = max(self.grown.best_gain(rival, node), 0.0)
                winners[name] = Winner(gain, int(rival.growth.splits["feature"][0]) if gain else -1)
        return winners

    def _regrets(self, node: int, winners: dict[str, Winner], held: Floats) -> list[Document]:
        """Write what each method gains, and what it gives up against exact search.

        A gain tells of the sums that it comes from. So a private page has it only if it is among
        the gains that are `held`, which are those of the page's candidates.
        """
        grown = self.grown

        def is_told(gain: float) -> bool:
            is_held = bool(np.isclose(held, gain, rtol=1e-9, atol=0).any())
            return not self.selection.private or is_held or gain in (0, grown.true_gains[node])

        # An oblivious level, or noise, can keep even exact search from its best split.
        took_exact = self.trained == "exact" and not is_overruled(grown, node)
        best = winners["exact"].gain + (grown.regret(node) if took_exact else 0.0)
        is_least = not is_told(best)
        if is_least:
            best = max((gain for gain, _ in winners.values() if is_told(gain)), default=0.0)
        # Without any of these, a method falls short only by lacking the best candidate.
        settings = grown.settings
        is_swayed = settings.growth == "oblivious" or settings.gain_noise or settings.gradient_bits
        is_swayed = is_swayed or winners["exact"].feature in self.schema.categories
        results: list[Document] = []
        summaries = {name: method._summary for name, method in self.methods.items()}
        if is_overruled(grown, node):  # No method found its split, so that has a row of its own.
            taken = Winner(float(grown.true_gains[node]), int(self.nodes["feature"][node]))
            winners = winners | {"taken": taken}
            summaries["taken"] = ""
        for name, summary in summaries.items():
            gain, feature = winners[name] if is_told(winners[name].gain) else (np.nan, -1)
            results.append(
                {
                    "name": name,
                    "settings": summary,
                    "feature": int(grown.origins[feature]) if feature >= 0 else None,
                    "gain": listed([gain * self.unit], 6)[0],
                    "regret": listed([np.maximum(best - gain, 0.0) * self.unit], 4)[0],
                    "atLeast": is_least,
                    "greedy": name != self.trained or not is_swayed,
                }
            )
        return results

    def _columns(self, why: SplitExplanation, winners: dict[str, Winner]) -> dict[int, Column]:
        """Gather the features in order of their best allowed gain, with the chosen one first."""
        trace = why._trace
        spans = _spans_by_feature(trace)
        gains = np.where(trace["verdict"] == VALID, trace["gain"], -np.inf)
        gains[why._is_chosen] = np.inf
        features = sorted(spans, key=lambda feature: -gains[spans[feature]].max())[:FEATURES]
        numeric = [feature for feature in features if feature not in self.schema.categories]
        overlaid = numeric[: self.selection.overlays]
        # A private page can tell a method's gain only if it has that method's best candidate.
        winning = {feature for _, feature in winners.values() if self.selection.private}
        traced = [feature for feature in numeric if feature in overlaid or feature in winning]
        rivals = self._rival_candidates(why.node, traced)
        table = dense_columns(take_rows(self.grown.searched.table, why.rows), features).T

        columns = {}
        for feature, values in zip(features, table):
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
            columns[feature] = Column(values, offers, points)
        return columns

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

    def _admitted(self, why: SplitExplanation, columns: dict[int, Column]) -> dict[int, list[int]]:
        """Find the keys of the candidates that a private page may hold, for each feature."""
        group = self.outline.groups[why.node]
        places = np.empty(self.grown.searched.n_rows, np.int64)
        places[why.rows] = np.arange(len(why.rows))
        counted = places[group.rows]
        admissions = {}
        for feature, (values, offers, _) in columns.items():
            trained = offers[self.trained]
            if feature in self.schema.categories:
                sizes = self._category_sizes(feature, values)
                order = trained.category_order(sizes)
                in_scan = np.full(len(sizes) + 1, np.nan)
                in_scan[order] = np.arange(len(order))
                values = in_scan[np.nan_to_num(values, nan=-1).astype(np.int64)]
            admission = Admission(values, counted, group, self._equations(why.node, feature))
            # The model's split was entered in the ledger when the tree was outlined.
            admission.kept += trained.keys[trained.is_chosen].tolist()
            for above in self._ancestors(why.node):
                if (above, feature) in self.large:
                    admission.keep_clear_of(self.large[above, feature])
            if len(group.rows) > MOST_ROWS and feature not in self.schema.categories:
                self.large[why.node, feature] = admission
            admissions[feature] = admission

        # Every feature's best is asked about before a lesser candidate can stand in its way.
        keys = {}
        for feature, (_, offers, points) in columns.items():
            keys[feature] = other_keys(list(offers.values()), points)
            admissions[feature].prepare(keys[feature])
            admissions[feature].admit(leading_keys(list(offers.values())))
        for feature, admission in admissions.items():
            admission.admit(keys[feature])
        return {feature: admission.kept for feature, admission in admissions.items()}

    def _equations(self, node: int, feature: int) -> Equations | None:
        """Find what the page tells along a feature, of the largest branch that can be solved."""
        groups = self.outline.groups
        if feature in self.schema.categories and len(groups[0].rows) > MOST_ROWS:
            if (0, feature) not in self.equations:
                codes = dense_columns(self.grown.searched.table, [feature])[:, 0]
                rows = stand_ins(list(groups.values()), codes)
                self.equations[0, feature] = Equations(rows).knowing(groups.values())
            return self.equations[0, feature]

        small = [
            top for top in (node, *self._ancestors(node)) if len(groups[top].rows) <= MOST_ROWS
        ]
        if not small:
            return None
        top = small[-1]
        if top not in self.of_nodes:
            # The cells of a small table also have the rows that this tree did not draw.
            everyone = groups[top].ledger.order
            blank = Equations(everyone if len(everyone) <= MOST_ROWS else groups[top].rows)
            self.of_nodes[top] = blank.knowing(filter(blank.covers, groups.values()))
        if (top, feature) not in self.equations:
            known = self.of_nodes[top]
            cells = filter(known.covers, self.cells.get(feature, []))
            self.equations[top, feature] = known.knowing(cells)
        return self.equations[top, feature]

    def _ancestors(self, node: int) -> list[int]:
        ancestors = []
        while (node := int(self.parents[node])) >= 0:
            ancestors.append(node)
        return ancestors

    def _category_sizes(self, feature: int, values: Floats) -> Ints:
        codes = values[~np.isnan(values)].astype(np.int64)
        return np.bincount(codes, minlength=len(self.schema.categories[feature]))

    def _curve(
        self, feature: int, column: Column, kept: list[int], why: Indices
    ) -> Document | None:
        """Write one feature's curves, or None if the page may hold none of its candidates."""
        values, offers, _ = column
        trained = offers[self.trained]
        is_kept = np.zeros(2 * trained.n_present + 4, bool)  # The last two keys are negative.
        is_kept[kept] = True
        if not is_kept[trained.keys].any():
            return None
        is_set = feature in self.schema.categories
        curves = {}
        for name, offer in offers.items():
            places = np.flatnonzero(is_kept[offer.keys])
            places = places[np.argsort(offer.cuts[places], kind="stable")]
            curve = self._sums(offer, places)
            if name == self.trained:
                curve["why"] = why[places].tolist()
            else:
                verdicts = offer.trace["verdict"][places].tolist()
                curve["bars"] = [BARS.get(verdict, "") for verdict in verdicts]
            if is_set:
                curves[name] = curve | self._sets(feature, values, offer, places)
            else:
                curves[name] = curve | self._thresholds(feature, offer, places, trained)
        about = {
            "feature": int(self.grown.origins[feature]) if is_set else feature,
            "name": self.schema.title(feature),
            "lacksBest": not is_kept[trained.keys[trained.best]],
        }
        if not is_set and self.schema.kinds[feature] == NUMBER:
            thresholds = np.concatenate([np.array(curve["x"], float) for curve in curves.values()])
            about["stretch"] = stretch_of(thresholds)
        return curves.pop(self.trained) | about | {"rivals": curves}

    def _sums(self, offer: Offer, places: Ints) -> Document:
        candidates = offer.trace[places]
        if not offer.n_missing:  # A chooser's set has a way for them even so.
            candidates["missing_left"][offer.is_own_set[places]] = -1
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

    def _thresholds(self, feature: int, offer: Offer, places: Ints, trained: Offer) -> Document:
        """Place the candidates of a numeric feature along its axis."""
        cuts = offer.cuts[places]
        if self.selection.private and feature in self.grown.searched.mean_columns:
            # A rare category's mean is a sum over a few rows, and a threshold would give it away.
            return {"x": listed(np.where(cuts < offer.n_present, cuts, np.nan)), "ranked": True}
        thresholds = offer.thresholds[places]
        # Every curve passes through the model's split, though its method may cut that gap
        # elsewhere. So does the curve that sends the missing values the other way.
        for place in np.flatnonzero(trained.is_chosen):
            thresholds[cuts == trained.cuts[place]] = trained.thresholds[place]
        short = self.thresholds(self.grown.searched, feature)
        if self.schema.kinds[feature] == NUMBER:
            return {"x": short.numbers(thresholds)}
        return {"x": short.numbers(thresholds), "texts": short.texts(thresholds)}

    def _sets(self, feature: int, values: Floats, offer: Offer, places: Ints) -> Document:
        """Write each candidate as the first x categories of the order. Only some have names."""
        sizes = self._category_sizes(feature, values)
        order = offer.category_order(sizes)
        has_name = may_be_named(sizes[order], self.selection.private)
        last = np.searchsorted(sizes[order].cumsum(), offer.cuts[places])
        # A column of common categories has codes of its own, and the page has those of its origin.
        origin = int(self.grown.origins[feature])
        names = self.schema.categories[feature][order[has_name]]
        codes = self.grown.tree.schema.categories[origin].get_indexer(names)
        return {
            # A chooser's own set is drawn between the two that come nearest to its size.
            "x": [
                k + (0.5 if own else 1) for k, own in zip(last.tolist(), offer.is_own_set[places])
            ],
            "order": np.searchsorted(self.named[origin], codes).tolist(),
            "named": has_name.cumsum()[last].tolist(),
        }
