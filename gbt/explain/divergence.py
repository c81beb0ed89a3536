"""`gbt.diverge`: where two models of the same rows first part, and what comes of it.

Two splits are the same if they read one feature and part the node's rows alike. Their thresholds
may differ within a gap between the rows, as an exact split's and a bin's edge mostly do. Then new
rows may still part, which `gbt.explain.new_rows` looks into.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gbt.boosters.progress import progress_bar
from gbt.core.console import spelled
from gbt.core.display import as_html, as_text
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import read_only
from gbt.data.types import ColumnLike, SideColumns
from gbt.explain import new_rows
from gbt.explain.new_rows import ROUNDING, Unlike
from gbt.explain.splits import SplitExplanation
from gbt.kernels.records import Table
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model.ensemble import Ensemble
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree
from gbt.objectives.links import LINKS
from gbt.plot.regret import gaps_by_round

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel


class Parting(NamedTuple):
    tree: int
    nodes: tuple[int, int]
    reason: str
    rows: Ints


class Routes:
    """The way that each row of a table takes through one tree."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self.tree = tree
        # Number the leaves from left to right. Then those below a node are a range.
        lefts = tree.nodes["left"].tolist()
        n_leaves = [1] * len(lefts)
        for node, left in reversed(list(enumerate(lefts))):
            if left >= 0:
                n_leaves[node] = n_leaves[left] + n_leaves[left + 1]
        self.first_leaves = [0] * len(lefts)
        for node, left in enumerate(lefts):
            if left >= 0:
                self.first_leaves[left] = self.first_leaves[node]
                self.first_leaves[left + 1] = self.first_leaves[node] + n_leaves[left]

        (leaves,) = find_leaves(table, [tree])
        self.leaf_of_row = np.array(self.first_leaves)[leaves]

    def go_left(self, node: int, rows: Ints) -> Bools:
        """For rows that reach a split."""
        right = self.tree.nodes["left"][node] + 1
        return self.leaf_of_row[rows] < self.first_leaves[right]

    def column(self, node: int) -> str:
        return self.tree.schema.title(self.tree.column_of(node))


def _differ_in_value(a: Tree, b: Tree, nodes: tuple[int, int]) -> bool:
    scale = max(np.abs(a.values).max(), np.abs(b.values).max())
    if np.abs(a.values[nodes[0]] - b.values[nodes[1]]).max() > ROUNDING * scale:
        return True
    slopes_a = _slopes(a, nodes[0])
    slopes_b = _slopes(b, nodes[1])
    return len(slopes_a) != len(slopes_b) or not np.allclose(slopes_a, slopes_b, ROUNDING, 0)


def _slopes(tree: Tree, node: int) -> Floats:
    slopes = np.zeros(0) if tree.linear is None else tree.linear.slopes[node]
    return np.sort(slopes[slopes != 0])


def _part_in_tree(index: int, a: Routes, b: Routes, unlike: list[Unlike]) -> Parting | None:
    """Go through the first tree's nodes in their order, each with its twin in the second.

    A split that differs comes before a leaf that differs, even if the leaf was made earlier. Splits
    that differ only for other rows are added to `unlike`.
    """
    twins = {0: (0, np.arange(len(a.leaf_of_row)))}  # by node: its twin, and its rows
    other_value = None
    for node, left in enumerate(a.tree.nodes["left"].tolist()):
        twin, rows = twins.pop(node)
        twin_left = int(b.tree.nodes["left"][twin])
        nodes = node, twin
        if left < 0 and twin_left < 0:
            if other_value is None and _differ_in_value(a.tree, b.tree, nodes):
                other_value = Parting(index, nodes, "their leaves have other values", rows[:0])
            continue
        if left < 0 or twin_left < 0:
            return Parting(index, nodes, f"only {'b' if left < 0 else 'a'} splits there", rows)

        goes_left = a.go_left(node, rows)
        differs = goes_left != b.go_left(twin, rows)
        if a.column(node) != b.column(twin):
            return Parting(index, nodes, "they split on other columns", rows[differs])
        # One set of categories is as well on the left as on the right.
        is_set = a.tree.column_of(node) in a.tree.schema.categories
        is_mirrored = int(is_set and 2 * differs.sum() > len(rows))
        differs = ~differs if is_mirrored else differs
        if differs.any():
            return Parting(index, nodes, "they split one column in other places", rows[differs])
        if found := new_rows.compare_splits(index, a.tree, b.tree, nodes, rows, bool(is_mirrored)):
            unlike.append(found)
        twins[left] = twin_left + is_mirrored, rows[goes_left]
        twins[left + 1] = twin_left + 1 - is_mirrored, rows[~goes_left]
    return other_value


def _first_parting(
    models: list["FittedModel"], tables: list[Table], unlike: list[Unlike]
) -> Parting | None:
    trees = [model.trees_ for model in models]
    # A round's weight belongs to its leaves. DART's later shrinking of it does not.
    weights = [[r.weight for r in model._fitted.kept for _ in r.trees] for model in models]
    n_shared = min(map(len, trees))
    with progress_bar(n_shared, models[0].verbose, "tree") as bar:
        for index in range(n_shared):
            a, b = (
                Routes(of_model[index]._scaled(by_tree[index]), table)
                for of_model, by_tree, table in zip(trees, weights, tables)
            )
            if parting := _part_in_tree(index, a, b, unlike):
                return parting
            bar.update()
    if len(trees[0]) == len(trees[1]):
        return None
    longer = "a" if len(trees[0]) > n_shared else "b"
    return Parting(n_shared, (0, 0), f"only {longer} has that tree", np.arange(tables[0].n_rows))


def _predictions(ensemble: Ensemble, table: Table, offset: Floats | None) -> Iterator[Floats]:
    """After each round, and then the last ones for ever."""
    for score in ensemble.staged(table, offset):
        prediction = LINKS[ensemble.link](score)
        yield prediction
    yield from itertools.repeat(prediction)


class Divergence:
    """The result of `gbt.diverge`. It is false if the models treat the given rows alike.

    Print it, or show it in Jupyter, to see both nodes' derivations side by side.

    Attributes
    ----------
    tree, node : int or None
        Where they first part, by the numbers of the first model.
    nodes : (int, int) or None
        That node's number in each model. They differ if the trees grew in other orders.
    reason : str or None
        How they differ there.
    rows : ndarray
        The rows that go different ways at that node; all its rows, if only one model splits it.
    explanations : (SplitExplanation or None, SplitExplanation or None)
        That node in each model. It is None in one that lacks the tree, or cannot be replayed.
    gaps : DataFrame
        After each round, the `mean` and the `largest` gap between a row's two predictions.
    thresholds : DataFrame
        The splits before that node which part the given rows alike, but not every new row. Each has
        its `tree`, `node`, `feature`, `threshold_a` and `threshold_b`. Where those two are equal or
        NaN, it is missing values or unseen categories that go other ways.
    new_gap : float
        The largest gap between two predictions on `X_new`. Without that, it is on rows that are
        made up to lie between the `thresholds`, and is NaN if the models part or there are none.
    """

    def __init__(
        self,
        parting: Parting | None,
        explanations: tuple[SplitExplanation | None, ...],
        gaps: pd.DataFrame,
        trees_per_round: int,
        thresholds: pd.DataFrame,
        new_gaps: Floats | None,
        made_up_gap: float,
    ) -> None:
        """`new_gaps` has a gap for each row of any `X_new`."""
        self.tree = parting.tree if parting else None
        self.nodes = parting.nodes if parting else None
        self.node = parting.nodes[0] if parting else None
        self.reason = parting.reason if parting else None
        self.rows = read_only(parting.rows if parting else np.arange(0))
        self.explanations = explanations
        self.gaps = gaps
        self.thresholds = thresholds
        self.new_gap = made_up_gap if new_gaps is None else float(new_gaps.max(initial=0.0))
        self._new_gaps = new_gaps
        self._round = None if self.tree is None else self.tree // trees_per_round

    def __bool__(self) -> bool:
        return self.tree is not None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `gaps` round by round. Returns the Axes."""
        return gaps_by_round(self.gaps, self._round, ax)

    @property
    def _headline(self) -> str:
        if self:
            where = f"The models part at tree {self.tree}, node {self.node}: {self.reason}"
            return f"{where}, and {len(self.rows):,} of the rows go differently."
        if self.thresholds.empty:
            return "The models never part: they have the same splits and the same leaves."
        gap = f", by as much as {self.new_gap:.3g}" if self.new_gap > 0 else ""
        return f"The models agree on these rows, but new rows can get other predictions{gap}."

    def _on_new_rows(self) -> list[str]:
        """Sentences on the splits that only new rows can tell apart, and on what comes of those."""
        sentences = []
        has_thresholds = (self.thresholds["threshold_a"] - self.thresholds["threshold_b"]).abs() > 0
        earlier = "earlier " if self else ""
        if has_thresholds.any():
            tree, node, feature, a, b = self.thresholds[has_thresholds].astype(object).iloc[0]
            digits = next(n for n in range(5, 18) if f"{a:.{n}g}" != f"{b:.{n}g}")
            sentences.append(
                f"Their thresholds differ in {has_thresholds.sum():,} of the {earlier}splits, with "
                f"none of the node's rows in between. The first is at tree {tree}, node {node}, on "
                f"column {feature}: {a:.{digits}g} in a, and {b:.{digits}g} in b."
            )
        if not has_thresholds.all():
            sentences.append(
                f"In {(~has_thresholds).sum():,} of the {earlier}splits, missing values or "
                "categories that the node did not see go other ways."
            )
        if self._new_gaps is not None:
            n_apart = np.count_nonzero(self._new_gaps)
            sentences.append(
                f"Of the {len(self._new_gaps):,} rows of X_new, {n_apart:,} get other predictions"
                + (f", up to {self.new_gap:.3g} apart." if n_apart else ".")
            )
        elif self.new_gap > 0:
            sentences.append(
                "That gap is on rows that were made up to lie between two thresholds. To measure "
                "it on real ones, pass X_new."
            )
        return sentences

    def _side_by_side(self) -> pd.DataFrame:
        """A row for each step of a derivation, and a column for each model."""
        columns = {}
        for name, why in zip("ab", self.explanations):
            if why is not None:
                _, steps, _ = why._report()
                split = why.stopped or why._grown.tree.describe(why.node)
                columns[name] = pd.Series(
                    {"leaf" if why.stopped else "split": split, **dict(steps)}
                )
        return pd.concat(columns, axis=1).fillna("") if columns else pd.DataFrame()

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def __str__(self) -> str:
        lines = [self._headline, *self._on_new_rows()]
        table = self._side_by_side()
        width = max(map(len, table.index), default=0)
        for step, texts in table.iterrows():
            for place, (name, text) in enumerate(texts[texts != ""].items()):
                lines.append(f"  {'' if place else step:{width}}  {name}: {text}")
        return spelled("\n".join(lines))

    def _repr_html_(self) -> str:
        table = self._side_by_side()
        with pd.option_context("display.max_colwidth", None):
            steps = "" if table.empty else as_html(table)
        further = as_text(" ".join(self._on_new_rows()))
        return f"<p><b>{as_text(self._headline)}</b> {further}</p>{steps}"


def _check_comparable(a: Ensemble, b: Ensemble) -> None:
    if not (a.trees and b.trees):
        raise ValueError("diverge compares trees, and base_learner='linear' has none")
    if a.schema.input_labels != b.schema.input_labels:
        raise ValueError("diverge needs two models of the same columns")
    if not np.array_equal(np.asarray(a.classes), np.asarray(b.classes)) or len(a.base) != len(
        b.base
    ):
        raise ValueError("diverge needs two models of the same classes, or of as many scores")
    if a.trees[0].values.shape[1] != b.trees[0].values.shape[1]:
        raise ValueError(
            "diverge cannot match a tree of all the scores with a tree for each: give both models "
            "the same `outputs`"
        )


def _gaps_on(X: TableOrDataset, models: list["FittedModel"]) -> Floats:
    tables = [model._table(X) for model in models]
    offsets = [model._offset(X, None, table) for model, table in zip(models, tables)]
    with models[0]._threads(tables[0]):
        return new_rows.gaps_between(models, tables, offsets)


def diverge(
    a: "FittedModel",
    b: "FittedModel",
    X: TableOrDataset,
    y: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    *,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    groups: ColumnLike | None = None,
    X_new: TableOrDataset | None = None,
) -> Divergence:
    """Find the first node at which two models part, and follow their predictions from there.

    They part where their splits read other columns or send some row other ways, where only one of
    them splits, or where their leaves have other values. Splits that send these rows alike may
    still have other thresholds, so that new rows part. The result tells of that too.

    Parameters
    ----------
    a, b : fitted estimators
    X, y, sample_weight, qid, offset, side, groups
        What `fit` was given, for both.
    X_new : table or Dataset, optional
        New rows, on which to measure the gap between the two models' predictions.

    Returns
    -------
    Divergence
    """
    models = [a, b]
    _check_comparable(a._fitted, b._fitted)
    given = Given(X, y, sample_weight, qid, offset, side, groups)
    tables = [model._table(X) for model in models]
    offsets = [model._offset(X, offset, table) for model, table in zip(models, tables)]
    new_gaps = None if X_new is None else _gaps_on(X_new, models)
    unlike: list[Unlike] = []
    made_up_gap = np.nan
    with a._threads(tables[0]):
        parting = _first_parting(models, tables, unlike)
        if parting is None and X_new is None:
            made_up_gap = new_rows.gap_on_made_up_rows(unlike, models, tables, offsets)
        staged = list(map(_predictions, [a._fitted, b._fitted], tables, offsets))
        n_rounds = max(model.n_estimators_ for model in models)
        gaps = (np.abs(next(staged[0]) - next(staged[1])).max(axis=0) for _ in range(n_rounds))
        by_round = pd.DataFrame([{"mean": gap.mean(), "largest": gap.max()} for gap in gaps])

    explanations: list[SplitExplanation | None] = [None, None]
    for k, model in enumerate(models):
        can_replay = model._fitted.rounds[0].setup is not None
        if parting is not None and can_replay and parting.tree < len(model.trees_):
            grown = model._replay(given).tree(parting.tree)
            explanations[k] = SplitExplanation(grown, parting.nodes[k])
    trees_per_round = len(a._fitted.rounds[0].trees)
    return Divergence(
        parting,
        tuple(explanations),
        by_round.rename_axis("round"),
        trees_per_round,
        new_rows.as_frame(unlike, a._fitted.schema.labels),
        new_gaps,
        made_up_gap,
    )
