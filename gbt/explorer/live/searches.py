"""One node's candidates, as the page asks for them.

Exact search has a candidate for nearly every value of the table, so they come in steps: first the
node, with a curve for each feature; then the other methods' candidates on the feature that the
reader has picked; and last, if a curve was too long to send at once, the whole of it.
"""

import numpy as np

from gbt.data.table import dense_columns, take_rows
from gbt.explain.replay import GrownTree
from gbt.explain.splits import SplitExplanation
from gbt.explorer.candidates import Column, TreeSearch, Winner, _spans_by_feature
from gbt.explorer.encoding import Document
from gbt.explorer.folding import first_nodes
from gbt.explorer.offers import Offer, other_keys
from gbt.explorer.selection import POINTS, Selection
from gbt.explorer.thresholds import ThresholdsOf
from gbt.growth.choosing.chooser import Split
from gbt.growth.choosing.overruled import Overruled
from gbt.growth.choosing.questions import Question, Translator
from gbt.kernels.records import VALID
from gbt.kernels.types import Indices, Ints

FEATURES_AT_ONCE = 100
NODE_POINTS = 12_000  # A node's first answer shares so many thresholds among its features,
CURVE_POINTS = 2500  # and the curve that is looked at has so many, which is more than its pixels.
EVERYTHING = Selection(False, 0, [], {}, None, 1, 0, 0)


class LiveSearch(TreeSearch):
    """Searches the nodes of one tree again, in any order."""

    def __init__(self, grown: GrownTree, named: dict[int, Ints], thresholds: ThresholdsOf) -> None:
        outline = first_nodes(grown.tree, len(grown.nodes))
        super().__init__(grown, outline, EVERYTHING, named, thresholds, {})
        self.n_listed = FEATURES_AT_ONCE
        self.traced: list[int] = []  # the features that have the other methods' candidates
        self.why: SplitExplanation | None = None  # of the last node, which is asked about again

    def of_node(self, node: int, n_listed: int) -> Document:
        """Write a node's search, with curves for so many of its best features."""
        self.n_listed = n_listed
        search = self.document(node)
        why = self._explained(node)
        n_more = max(len(_spans_by_feature(why._trace)) - n_listed, 0)
        return search | {"more": n_more, "isAtMaxDepth": why._limit == "max_depth"}

    def of_feature(self, node: int, feature: int, whole: bool) -> Document:
        """Write one feature's curve, with the candidates of every method."""
        why = self._explained(node)
        column = self._gathered(why, [feature], None)[feature]
        offers = list(column.offers.values())
        if whole:
            kept = np.concatenate([offer.keys for offer in offers]).tolist()
        else:
            kept = other_keys(offers, CURVE_POINTS)
        reasons = why._reason_codes[_spans_by_feature(why._trace)[feature]]
        return {**(self._curve(feature, column, kept, reasons) or {}), "isWhole": whole}

    def split_of(self, node: int, feature: int, n_left: int, missing_left: int) -> Split:
        """Find the candidate that sends so many rows left. `missing_left` is -1 if none is."""
        why = self._explained(node)
        if why._limit == "max_depth":
            raise ValueError("this node is at max_depth, so give the trees more depth first")
        column = self._gathered(why, [feature], None, has_rivals=False)[feature]
        offer = column.offers[self.trained]
        is_taken = (offer.trace["count"] == n_left) & (offer.trace["missing_left"] == missing_left)
        if not is_taken.any():
            raise ValueError("this node has no such candidate")
        place = int(is_taken.argmax())
        goes_left = None if missing_left < 0 else bool(missing_left)
        left_codes = None
        if feature in self.schema.categories:
            sizes = self._category_sizes(feature, column.values)
            order = offer.category_order(sizes)
            left_codes = order[sizes[order].cumsum() <= offer.cuts[place]]
            if goes_left:  # The categories that the node lacks go with the missing values.
                left_codes = np.union1d(left_codes, np.flatnonzero(sizes == 0))
        if goes_left is None:  # Any that come later go with the heavier side.
            goes_left = 2 * offer.trace["h"][place] * self.grown.units[1] >= self.nodes["H"][node]
        question = Question(feature, float(offer.thresholds[place]), left_codes, bool(goes_left))
        return Translator(Overruled(), self.grown.recipe.data).split_of(question)

    def _explained(self, node: int) -> SplitExplanation:
        if self.why is None or self.why.node != node:
            self.why = SplitExplanation(self.grown, node)
        return self.why

    def _columns(self, why: SplitExplanation, winners: dict[str, Winner]) -> dict[int, Column]:
        self.why = why
        spans = _spans_by_feature(why._trace)
        gains = np.where(why._trace["verdict"] == VALID, why._trace["gain"], -np.inf)
        gains[why._is_chosen] = np.inf
        features = sorted(spans, key=lambda feature: -gains[spans[feature]].max())[: self.n_listed]
        return self._gathered(why, features, max(POINTS, NODE_POINTS // max(len(features), 1)))

    def _gathered(
        self,
        why: SplitExplanation,
        features: list[int],
        points: int | None,
        has_rivals: bool = True,
    ) -> dict[int, Column]:
        """The first feature is the one in view, so it alone has the other methods' candidates."""
        self.traced = [f for f in features[:1] if has_rivals and f not in self.schema.categories]
        rivals = self._rival_candidates(why.node, self.traced)
        spans = _spans_by_feature(why._trace)
        table = dense_columns(take_rows(self.grown.searched.table, why.rows), features).T
        columns = {}
        for feature, values in zip(features, table):
            span = spans[feature]
            n_missing = int(np.isnan(values).sum())
            counts = len(values) - n_missing, n_missing
            trained = Offer(why._trace[span], why._thresholds[span], why._is_chosen[span], *counts)
            offers = {self.trained: trained}
            for name, (trace, thresholds) in rivals.get(feature, {}).items():
                offers[name] = Offer(trace, thresholds, np.zeros(len(trace), bool), *counts)
            is_in_view = feature == features[0]
            columns[feature] = Column(values, offers, CURVE_POINTS if is_in_view else points)
        return columns

    def _curve(
        self, feature: int, column: Column, kept: list[int], why: Indices
    ) -> Document | None:
        curve = super()._curve(feature, column, kept, why)
        lacks_rivals = feature not in self.traced and feature not in self.schema.categories
        return curve and curve | {"column": feature, "lacksRivals": lacks_rivals}
