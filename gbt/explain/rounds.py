"""What a round was fitted to, and the way of one row through a tree."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.core.display import Step, steps_as_html, steps_as_text
from gbt.data.table import dense_rows, take_rows
from gbt.data.targets import by_row, read_only
from gbt.explain.classic import adaboost_steps, reweighted
from gbt.explain.replay import GrownTree, Replay, place
from gbt.kernels.records import H, Table
from gbt.model.ensemble import Ensemble
from gbt.model.predictor import Predictor
from gbt.plot import inside


class RoundExplanation:
    """The inputs of one round, from `model.explain_round`.

    Attributes
    ----------
    g, h : ndarray
        What the trees were grown on, before any weight: of shape (rows,) or (rows, classes).
    rows : ndarray
        The rows that were drawn.
    weights : ndarray
        Each row's sample weight times the sampler's; 0 if it was not drawn.
    held_back : ndarray
        The rows that a `LeafRule` kept from the search.
    dropped : list of int
        The earlier rounds that DART left out.
    """

    def __init__(self, replay: Replay, index: int, grown: GrownTree | None = None) -> None:
        self.round = place("round", index, replay.ensemble.n_kept)
        self._replay, self._own = replay, replay.ensemble.rounds[self.round]
        self._trees: dict[int, GrownTree] = {}
        with replay.threads():
            self._recipe = recipe = grown.recipe if grown else replay.recipe(self.round)
            problems = grown.problems if grown else recipe.problems(self._own.rate)
        stage = recipe.stage
        self._score: Any = getattr(recipe, "score", None)  # under DART, without the dropped rounds
        if self._score is None:
            self._score = stage.score if stage.rounds else stage.total
        self.g = g = by_row(np.vstack([problem.g for problem in problems]))
        self.h = by_row(np.vstack([problem.h for problem in problems]))
        self.held_back = read_only(np.flatnonzero(problems[0].now.get("held", ())))
        weights, rows, _ = problems[0].sample
        self.rows, self.dropped = rows.astype(np.int64), list(self._own.dropped)
        self.weights = weights.copy() if len(weights) else np.ones(len(g))
        if isinstance(recipe, SAMME):
            self.weights = recipe.row_weights
        self.g, self.h, self.rows, self.weights = map(
            read_only, (self.g, self.h, self.rows, self.weights)
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each training row: `y`, the raw `score` before the round, `g` and `h`.

        With several scores, each has its own columns. `weight` is added if the rows differ in it.
        In AdaBoost it sums to 1, beside the row's `loss` under this tree and its `next_weight`.
        """
        recipe, data = self._recipe, self._recipe.data
        is_label = data.classes is not None and len(data.y) == 1 and not (data.y % 1).any()
        y = np.asarray(data.classes)[data.y[0].astype(int)] if is_label else by_row(data.y)
        parts = {"y": y, "score": by_row(self._score), "g": self.g, "h": self.h}
        if isinstance(recipe, Reweighting):
            with self._replay.threads():
                losses, following, _ = reweighted(recipe, self._own)
            parts["h"] = self.weights if isinstance(recipe, SAMME) else self.h
            parts |= {"weight": recipe.row_weights, "loss": losses, "next_weight": following}
        elif (self.weights != 1).any():
            parts["weight"] = self.weights
        columns = {}
        for name, values in parts.items():
            if values.ndim == 1:
                columns[name] = values
                continue
            labels = range(values.shape[1]) if data.classes is None else data.classes
            columns |= {f"{name}_{label}": column for label, column in zip(labels, values.T)}
        return pd.DataFrame(columns).rename_axis("row")

    def _tree(self, output: int) -> GrownTree:
        count = max(len(self._own.trees), 1)
        output = place("output", output, count)
        if output not in self._trees:
            self._trees[output] = self._replay.tree(self.round * count + output)
        return self._trees[output]

    def columns(self, output: int = 0) -> list[Any]:
        """The columns that the tree of one class drew. Its nodes may draw fewer."""
        labels = self._replay.ensemble.schema.labels
        drawn = self._tree(output).grower.draws.of_tree[0, : len(labels)]
        return [labels[f] for f in np.flatnonzero(drawn)]

    def thresholds(self, feature: Any, output: int = 0) -> np.ndarray:
        """A numeric column's bin edges or proposed candidates; the root's, where nodes differ."""
        grown, schema = self._tree(output), self._replay.ensemble.schema
        f, layout = schema.position(feature), grown.grower.splitter.layout
        if f in schema.categories:
            raise ValueError(f"column {feature!r} holds categories, so it has no thresholds")
        edges = layout.values_of(f)
        if layout.exact:
            edges = np.unique(grown.trace(0, np.arange(grown.searched.n_features) == f)[1])
        return edges[edges < np.inf]

    def plot_thresholds(self, feature: Any, output: int = 0, ax: Any = None) -> Any:
        """Draw a column's candidates over its cumulative hessian. Returns the Axes."""
        grown, schema = self._tree(output), self._replay.ensemble.schema
        f, thresholds = schema.position(feature), self.thresholds(feature, output)
        values, h = grown.values(f, self.rows), grown.grower.lanes.stats[self.rows, H]
        return inside.quantiles(values, h, thresholds, schema.title(f), ax)

    def plot_sample(self, ax: Any = None) -> Any:
        """Draw the rows by |g|: those kept, those drawn and those left out. Returns the Axes."""
        data: Any = self._replay.data
        size = np.abs(self.g).reshape(len(self.g), -1).sum(axis=1)
        own = data.active(self.weights) / (data.active_weights if len(data.weights) else 1)
        return inside.sample(data.active(size), own, ax)

    def __repr__(self) -> str:
        return f"<Round {self.round}: {len(self.rows):,} of {len(self.g):,} rows drawn>"

    def _derivation(self) -> tuple[str, list[Step], pd.DataFrame]:
        with self._replay.threads():
            return repr(self)[1:-1], adaboost_steps(self._recipe, self._own), self.table

    def __str__(self) -> str:
        return steps_as_text(*self._derivation())

    def _repr_html_(self) -> str:
        return steps_as_html(*self._derivation())


def path(ensemble: Ensemble, table: Table, row: int, index: int) -> pd.DataFrame:
    if not ensemble.trees:
        raise ValueError("this model has no trees")
    tree, schema = ensemble.trees[place("tree", index, len(ensemble.trees))], ensemble.schema
    own = take_rows(table, np.array([place("row", row, table.n_rows)]))
    nodes = tree.path_to(Predictor([tree], [1.0], len(schema.kinds)).leaves(own)[0, 0])
    values = dense_rows(own, [0])[0]

    def shown(f: int) -> Any:
        known = schema.categories.get(f)
        if known is None:
            return float(values[f])
        return known[int(values[f])] if values[f] < len(known) else None

    frame = tree.to_frame().loc[nodes]
    frame.insert(1, "x", [*map(shown, tree.nodes["feature"][nodes[:-1]]), None])
    sides = ["left" if a == b else "right" for a, b in zip(frame["left"], nodes[1:])]
    frame.insert(3, "goes", [*sides, None])
    return frame
