"""What `model.explain_round` returns: the gradients, rows and columns that one round was given."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.boosters.adaboost import SAMME, Reweighting
from gbt.boosters.recipe import Recipe
from gbt.core.cached import cached_property
from gbt.core.display import Step, steps_as_html, steps_as_latex, steps_as_text
from gbt.data.checked import Data
from gbt.data.targets import by_row, read_only
from gbt.data.types import ColumnKey
from gbt.explain.classic import adaboost_steps, reweighted
from gbt.explain.indices import read_index
from gbt.explain.replay import GrownTree, Replay
from gbt.kernels.records import H
from gbt.kernels.types import Floats
from gbt.plot import inside

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RoundExplanation:
    """The inputs of one round, from `model.explain_round`.

    Attributes
    ----------
    round : int
        The round's index, from 0.
    g, h : ndarray of shape (rows,) or (rows, classes)
        The gradients and hessians that the trees were grown on, before any weight.
    rows : ndarray
        The rows that were drawn.
    weights : ndarray
        Each row's sample weight times the sampler's weight. It is 0 if the row was not drawn.
    held_back : ndarray
        The rows that a `LeafRule` kept out of the search for splits.
    dropped : list of int
        The earlier rounds that DART left out.
    """

    def __init__(self, replay: Replay, index: int) -> None:
        self.round = read_index("round", index, replay.ensemble.n_kept)
        self._replay = replay
        self._fitted_round = replay.ensemble.rounds[self.round]
        self._trees: dict[int, GrownTree] = {}  # by output, as they are asked for
        with replay.threads():
            recipe = replay.recipe(self.round)
            problems = recipe.problems(self._fitted_round.rate)
        self._recipe = recipe
        self._score = _score_before(recipe)

        self.g = read_only(by_row(np.vstack([problem.g for problem in problems])))
        self.h = read_only(by_row(np.vstack([problem.h for problem in problems])))
        self.dropped = list(self._fitted_round.dropped)

        # All the trees of a round share one sample of the rows.
        sample = problems[0].sample
        self.rows = read_only(sample.rows.astype(np.int64))
        self.held_back = read_only(np.flatnonzero(problems[0].offers.get("held", ())))
        if isinstance(recipe, SAMME):
            weights = recipe.row_weights
        elif len(sample.weights):
            weights = sample.weights.copy()
        else:
            weights = np.ones(len(self.g))
        self.weights = read_only(weights)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A table of the training rows: `y`, the raw `score` before the round, `g` and `h`.

        With several scores, each has its own columns. There is also a `weight` if the rows differ
        in it. In AdaBoost the weights sum to 1, and the table adds each row's `loss` under this
        round's tree and its `next_weight`.
        """
        recipe = self._recipe
        data = recipe.data
        quantities = {"y": _targets(data), "score": by_row(self._score), "g": self.g, "h": self.h}
        if isinstance(recipe, Reweighting):
            with self._replay.threads():
                update = reweighted(recipe, self._fitted_round)
            if isinstance(recipe, SAMME):
                quantities["h"] = self.weights  # The engine's h is the same, at a mean of 1.
            quantities["weight"] = recipe.row_weights
            quantities["loss"] = update.losses
            quantities["next_weight"] = update.next_weights
        elif (self.weights != 1).any():
            quantities["weight"] = self.weights

        columns = {}
        for name, values in quantities.items():
            if values.ndim == 1:
                columns[name] = values
            else:
                labels = range(values.shape[1]) if data.classes is None else data.classes
                for label, column in zip(labels, values.T):
                    columns[f"{name}_{label}"] = column
        return pd.DataFrame(columns).rename_axis("row")

    def _tree(self, output: int) -> GrownTree:
        """The round's tree for one class or score, grown again."""
        # A linear round has no trees. It counts as one here, so that `Replay.tree` says so.
        per_round = max(len(self._fitted_round.trees), 1)
        output = read_index("output", output, per_round)
        if output not in self._trees:
            self._trees[output] = self._replay.tree(self.round * per_round + output)
        return self._trees[output]

    def columns(self, output: int = 0) -> list[ColumnKey]:
        """The columns that a tree drew. Its levels and nodes may draw fewer.

        With a tree for each class or score, `output` says which.
        """
        labels = self._replay.ensemble.schema.labels
        # Any further columns are orders of rare categories, which are drawn with their origin.
        drawn = self._tree(output).grower.splitter.draws.of_tree[: len(labels)]
        return [labels[feature] for feature in np.flatnonzero(drawn)]

    def thresholds(self, feature: ColumnKey, output: int = 0) -> Floats:
        """The candidate thresholds of a numeric column: its bins' edges, or the proposals.

        Where each node has candidates of its own, these are the root's.
        """
        grown = self._tree(output)
        schema = self._replay.ensemble.schema
        position = schema.position(feature)
        if position in schema.categories:
            raise ValueError(f"column {feature!r} holds categories, so it has no thresholds")
        layout = grown.grower.splitter.layout
        if layout.exact:  # Such a layout holds the values, and not the thresholds between them.
            this_column_only = np.arange(grown.searched.n_features) == position
            _, at_root = grown.trace(0, this_column_only)
            thresholds = np.unique(at_root)
        else:
            thresholds = layout.values_of(position)
        return thresholds[thresholds < np.inf]

    def plot_thresholds(
        self, feature: ColumnKey, output: int = 0, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw a column's candidate thresholds on its cumulative hessian. Returns the Axes."""
        grown = self._tree(output)
        schema = self._replay.ensemble.schema
        position = schema.position(feature)
        thresholds = self.thresholds(feature, output)
        values = grown.values(position, self.rows)
        h = grown.grower.lanes.stats[self.rows, H]
        return inside.quantiles(values, h, thresholds, schema, position, ax)

    def plot_sample(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rows in order of |g|, as kept, drawn or left out. Returns the Axes.

        AdaBoost has no gradients, so its rows are drawn by their weights, and by how the round's
        tree did on them.
        """
        data = self._recipe.data
        if isinstance(self._recipe, Reweighting):
            weights = data.active(self._recipe.row_weights)
            if isinstance(self._recipe, SAMME):
                return inside.weights(weights, data.active(self.table["loss"].to_numpy()), ax)
            return inside.sample(weights, data.active(self.weights), ax, "weight")
        sizes = np.abs(self.g).reshape(len(self.g), -1).sum(axis=1)
        sampler_weights = data.active(self.weights)
        if len(data.weights):
            sampler_weights = sampler_weights / data.active_weights
        return inside.sample(data.active(sizes), sampler_weights, ax)

    @property
    def _headline(self) -> str:
        return f"Round {self.round}: {len(self.rows):,} of {len(self.g):,} rows drawn"

    def _report(self) -> tuple[str, list[Step], pd.DataFrame]:
        """All that is printed: a headline, AdaBoost's steps if there are any, and the table."""
        with self._replay.threads():
            return self._headline, adaboost_steps(self._recipe, self._fitted_round), self.table

    def to_latex(self) -> str:
        """What is printed, as LaTeX to put in a document. It needs no package."""
        return steps_as_latex(*self._report())

    def __repr__(self) -> str:
        return f"<{self._headline}>"

    def __str__(self) -> str:
        return steps_as_text(*self._report())

    def _repr_html_(self) -> str:
        return steps_as_html(*self._report())


def _score_before(recipe: Recipe) -> Floats:
    """The raw scores, as [output, row], that the recipe's next round starts from."""
    # Gradient boosting keeps the scores at which it took g and h. Under DART they differ from
    # the stage's, because they lack the dropped rounds.
    score = getattr(recipe, "score", None)
    if score is not None:
        return score
    stage = recipe.stage
    return stage.score if stage.rounds else stage.total  # A mean of no trees is not defined.


def _targets(data: Data) -> np.ndarray:
    """y as the user gave it: labels in place of class codes, but numbers and probabilities."""
    holds_codes = len(data.y) == 1 and not (data.y % 1).any()
    if data.classes is not None and holds_codes:
        return np.asarray(data.classes)[data.y[0].astype(int)]
    return by_row(data.y)
