"""What `model.explain_split` returns: why a node split where it did, or why a leaf did not."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.core.console import printable_index
from gbt.core.display import Step, steps_as_html, steps_as_latex, steps_as_text
from gbt.data.targets import read_only
from gbt.data.types import ColumnKey
from gbt.explain.candidates import (
    find_chosen,
    find_limit,
    find_reasons,
    is_overruled,
    is_split_at_no_gain,
    why_a_leaf,
    with_choosers_split,
)
from gbt.explain.derivation import derivation
from gbt.explain.indices import read_index
from gbt.explain.replay import GrownTree
from gbt.growth.candidates import SIDES, candidate_table, copy_fields
from gbt.growth.methods import Exact
from gbt.kernels.records import COUNT, G, H
from gbt.kernels.types import Bools, Floats, Ints, Records
from gbt.plot import inside

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A trace of more candidates is not kept beside its table. It is searched again when it is needed.
LONG_TRACE = 100_000
SHOWN_CANDIDATES = 5  # how many of the best are printed under the derivation


class SearchResult(NamedTuple):
    """A node's candidates on all the columns, whether it drew them or not."""

    trace: Records
    thresholds: Floats
    is_chosen: Bools


class SplitExplanation:
    """The search of one node, from `model.explain_split`.

    Print it to see the gain and the leaf weights worked out with the node's own numbers.

    Attributes
    ----------
    tree, node : int
        The tree's index in `trees_`, and the node's in that tree.
    stopped : str or None
        For a leaf, why it was not split. For any other node, None.
    rows : ndarray
        The rows that reach the node, among those that its round drew.
    columns : list
        The columns that the node could split on.
    """

    def __init__(self, grown: GrownTree, node: int) -> None:
        self.tree = grown.index
        self.node = read_index("node", node, len(grown.tree.nodes))
        self.rows = read_only(grown.rows(self.node).astype(np.int64))
        self._grown = grown
        self._schema = grown.searched.schema
        self._record = grown.nodes[self.node]
        self._is_leaf = self._record["left"] < 0

        drawn, allowed = grown.columns(self.node)
        labels = self._schema.labels
        self.columns = [labels[feature] for feature in np.unique(grown.origins[drawn])]

        self._is_chosen = self._searched.is_chosen
        self._limit = find_limit(grown, self.node)
        self._reason_names, self._reason_codes = find_reasons(
            grown, self.node, self._trace, self._is_chosen, drawn, allowed
        )
        self.stopped: str | None = None
        if self._is_leaf:
            reasons = {self._reason_names[code] for code in np.unique(self._reason_codes)}
            self.stopped = why_a_leaf(reasons, self._limit)

    @cached_property
    def _searched(self) -> SearchResult:
        all_columns = np.ones(self._grown.searched.n_features, bool)
        trace, thresholds = self._grown.trace(self.node, all_columns)
        is_chosen = find_chosen(self._grown, self.node, trace)
        if is_overruled(self._grown, self.node) and not is_chosen.any():
            trace, thresholds = with_choosers_split(self._grown, self.node, trace, thresholds)
            is_chosen = find_chosen(self._grown, self.node, trace)
        # An oblivious level's threshold need not be the one that this node would put in its gap.
        thresholds[is_chosen] = self._record["threshold"]
        return SearchResult(trace, thresholds, is_chosen)

    @property
    def _trace(self) -> Records:
        return self._searched.trace

    @property
    def _thresholds(self) -> Floats:
        return self._searched.thresholds

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A table with a row for each candidate split.

        Its columns are `feature`, `threshold`, `missing_goes`, `G_left`, `H_left`, `G_right`,
        `H_right`, `n_left`, `gain` (with γ subtracted), `chosen`, and the `reason` that the
        candidate lost. For a categorical column, `category` is the one that the candidate adds to
        the left side. For rare categories, `order` names the mean that the threshold applies to.
        A chooser's split has a row too, even if the split method did not offer it.
        """
        return self._table_of(slice(None))

    def _as_table(self, fields: dict[str, np.ndarray]) -> pd.DataFrame:
        grown = self._grown
        return candidate_table(grown.searched, grown.growth.sums[self.node], grown.units, fields)

    def _table_of(self, selected: slice | Ints | Bools) -> pd.DataFrame:
        """Some rows of `candidates`, without building the others."""
        fields = copy_fields(self._trace[selected], self._thresholds[selected])
        if len(fields["gain"]) > LONG_TRACE:
            del self._searched
        is_chosen = self._is_chosen[selected]
        table = self._as_table(fields)
        table["chosen"] = is_chosen
        table["reason"] = printable_index(self._reason_names).take(self._reason_codes[selected])
        missing_left = self._grown.tree.shown_nodes["missing_left"][self.node]
        table.loc[is_chosen, "missing_goes"] = SIDES[missing_left]
        return table

    @cached_property
    def regret(self) -> float:
        """How much more the exact search would have gained on the same rows and columns.

        It is 0 in a leaf that `max_depth`, `max_leaves` or `ccp_alpha` made one.
        With `gradient_bits`, both gains are those of the true g and h.
        """
        return self._grown.regret(self.node)

    def _searched_column(self, feature: ColumnKey | None) -> int:
        """The searched column for the user's `feature`. For None, that of the best split."""
        split_on = int(self._record["feature"])
        is_searched = not self._is_leaf and split_on not in self._grown.searched.unsearched
        if feature is None and not (self._is_leaf or is_searched):  # A chooser can split on it.
            feature = self._schema.label(split_on)
        if feature is not None:
            position = self._grown.recipe.data.schema.position(feature)
            # A column of rare categories is searched in several orders. Take the one that won.
            if is_searched and self._grown.origins[split_on] == position:
                return split_on
            features = np.flatnonzero(self._grown.origins == position).tolist()
            return next((f for f in features if f not in self._grown.searched.unsearched), position)
        if not self._is_leaf:
            return split_on
        if not len(self._trace):
            return 0
        return int(self._trace["feature"][self._trace["gain"].argmax()])

    def histogram(self, feature: ColumnKey | None = None) -> pd.DataFrame:
        """The node's sums `G` and `H`, and its count `n`, in each bin of one column.

        Parameters
        ----------
        feature : name or position, optional
            By default, the column that the node split on.

        Returns
        -------
        DataFrame
            A bin is labelled by its upper edge, by its one value or by its category. The label
            NaN marks the bin of the missing values.
        """
        return self._histogram(self._searched_column(feature), self.node)

    def _histogram(self, column: int, node: int) -> pd.DataFrame:
        grown = self._grown
        layout = grown.grower.splitter.layout
        n_bins = layout.features["size"][column]
        categories = self._schema.categories.get(column)
        if categories is None:
            edges = layout.values_of(column)
            labels = edges
        else:
            edges = np.arange(n_bins)  # Each category's code is a bin.
            labels = categories[:n_bins]

        # NaN sorts after every edge, so the missing values fall into one more bin at the end.
        rows = grown.rows(node)
        bins = np.searchsorted(edges, grown.values(column, rows))
        sums = np.zeros((n_bins + 1, COUNT + 1), np.int64)
        np.add.at(sums, bins, grown.grower.lanes.stats[rows, : COUNT + 1])

        g_unit, h_unit = grown.units
        table = pd.DataFrame(
            {"G": sums[:, G] * g_unit, "H": sums[:, H] * h_unit, "n": sums[:, COUNT]},
            pd.Index([*labels, np.nan], name="bin"),
        )
        has_missing_bin = layout.features["missing"][column] >= 0
        return table if has_missing_bin else table.iloc[:-1]

    def plot(self, feature: ColumnKey | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the exact gain at every threshold of one column, and the candidates on that curve.

        By default the column is the one that the node split on. Returns the Axes.
        """
        grown = self._grown
        column = self._searched_column(feature)
        this_column_only = np.arange(grown.searched.n_features) == column
        exact_fields = copy_fields(*grown.trace(self.node, this_column_only, Exact()))
        exact = self._as_table(exact_fields)
        tried = self._table_of(self._trace["feature"] == column)
        return inside.gains(tried, exact, self._schema, column, ax)

    def plot_histogram(self, feature: ColumnKey | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the node's G in each bin of one column. Returns the Axes.

        If the node was split, the picture also shows the subtraction of histograms: the smaller
        child's is built from its rows, and its sibling's is what remains.
        """
        column = self._searched_column(feature)
        smaller_child = None
        if not self._is_leaf:
            left = self._record["left"]
            children = [self._histogram(column, child) for child in (left, left + 1)]
            smaller_child = min(children, key=lambda histogram: histogram["n"].sum())
        # A tree of all the classes or scores at once has no single G, so its H is drawn.
        statistic = "G" if self._grown.tree.votes is None else "H"
        of_node = self._histogram(column, self.node)
        return inside.histogram(of_node, smaller_child, statistic, self._schema, column, ax)

    @property
    def _headline(self) -> str:
        where = f"Tree {self.tree}, node {self.node}"
        classes = self._grown.recipe.data.classes
        if classes is not None and len(classes) > 2 and self._grown.tree.votes is None:
            where = f"Tree {self.tree} (class {classes[self._grown.tree.output]}), node {self.node}"
        if self.stopped:
            return f"{where} is a leaf: {self.stopped}."
        test = self._grown.tree.describe(self.node)
        gain = self._record["gain"] * self._grown.tree._weight_unit
        return f"{where} splits on {test}: gain {gain:.5g}, among {len(self._trace):,} candidates."

    def _best_candidates(self) -> pd.DataFrame:
        """The few candidates that are printed, without any column that would say nothing."""
        tree = self._grown.tree
        best = pd.Series(self._trace["gain"]).nlargest(SHOWN_CANDIDATES).index
        table = self._table_of(best.to_numpy()).set_axis(best)
        table[["H_left", "H_right", "gain"]] *= tree._weight_unit
        if tree.votes is not None:
            table = table.drop(columns=["G_left", "G_right"])
        if (self._trace["missing_left"][best] < 0).all():
            table = table.drop(columns="missing_goes")
        columns = self._trace["feature"][best].tolist()
        table["threshold"] = list(map(self._threshold_text, columns, table["threshold"]))
        return table

    def _threshold_text(self, column: int, threshold: float) -> str:
        """The threshold, rounded by a hair and never past a training value."""
        if np.isnan(threshold):  # A set of categories has no threshold.
            return ""
        if np.isinf(threshold):
            return str(threshold)
        values = self._grown.values(column, self._grown.searched.rows)
        below = values.max(where=values <= threshold, initial=-np.inf)
        above = values.min(where=values > threshold, initial=np.inf)
        return self._schema.threshold_words(column, threshold, below, above)

    def _search_steps(self) -> list[Step]:
        """What was unusual about the search: rare categories, a chooser, or no gain."""
        grown = self._grown
        mean_columns = grown.searched.mean_columns
        steps = []
        if mean_columns:
            rare = np.unique(grown.origins[list(mean_columns)]).tolist()
            names = ", ".join(map(grown.recipe.data.schema.title, rare))
            text = (
                f"{names}: searched in the order of each category's mean residual. "
                "The means are cross-fitted: a training row's is from rows outside its fold"
            )
            steps.append(("rare categories", text))

        column = int(self._record["feature"])
        threshold = float(self._record["threshold"])
        if column in mean_columns and threshold < np.inf:
            test = f"{self._schema.title(column)} ≤ {self._threshold_text(column, threshold)}"
            steps.append(("the set", f"the categories with {test}"))

        if is_split_at_no_gain(grown, self.node):
            text = "no candidate gains, but the rows differ in y and γ is 0, so it splits anyway"
            steps.append(("no gain", text))
        if is_overruled(grown, self.node):
            steps.append(("chooser", "the chooser gave this split, in place of the search's own"))
        elif self._record["gain"] < 0:
            steps.append(("pruning", "it gains less than γ, but stays for a split below it"))
        return steps

    def _report(self) -> tuple[str, list[Step], pd.DataFrame]:
        """All that is printed: a headline, the steps of the derivation, and a table."""
        with self._grown.replay.threads():
            table = self._best_candidates()
            steps = self._search_steps() + derivation(self._grown, self.node)
        return self._headline, steps, table

    def to_latex(self) -> str:
        """What is printed, as LaTeX to put in a document. It needs no package."""
        return steps_as_latex(*self._report())

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def __str__(self) -> str:
        return steps_as_text(*self._report())

    def _repr_html_(self) -> str:
        return steps_as_html(*self._report())
