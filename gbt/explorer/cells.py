"""Gather the rows of a private page into cells along one or two features, and take their means."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.table import dense_columns
from gbt.explorer import axes
from gbt.explorer.encoding import Document
from gbt.explorer.equations import MOST_ROWS, Equations
from gbt.explorer.ledger import Group
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.explorer.thresholds import ShortThresholds
from gbt.explorer.words import Subject
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble

MOST_CELLS = {1: 60, 2: 16}  # A numeric axis has at most so many, by the number of axes.


class Span(NamedTuple):
    """Where a cell lies along one axis."""

    low: float | None  # Both ends are None if it has only the missing values.
    high: float | None
    has_missing: bool


class Cell(NamedTuple):
    group: Group
    spans: tuple[Span, ...]


class CellAxis(NamedTuple):
    document: Document
    values: Floats  # [row of the table] its place along the axis, or NaN
    low: float
    high: float
    edges: Floats  # A cell may end at these. The first are wanted most.
    most_cells: float


def _number_axis(
    ensemble: Ensemble, data: Data, feature: int, rows: Ints, most_cells: int
) -> CellAxis:
    """Cells end at the model's chief thresholds if they can, and otherwise at quantiles."""
    values = dense_columns(data.table, [feature])[:, 0]
    finite = np.sort(values[rows][np.isfinite(values[rows])])
    # The axis stops short of the few outermost rows, and its end cells take them in.
    inner = finite[FEWEST_ROWS - 1 : 1 - FEWEST_ROWS]
    if len(finite) < 2 * FEWEST_ROWS:
        inner = finite.mean(keepdims=True) if len(finite) >= FEWEST_ROWS else finite[:0]
    scale = axes.Scale.of_column(inner, data.schema.kinds[feature])
    low, high = scale.backward(np.array(axes.span_of(scale.forward(inner)))).tolist()

    chief, _ = axes.chief_thresholds(ensemble, feature, most_cells)
    quantiles = np.unique(inner[:: max(1, len(inner) // (3 * most_cells))])
    next_values = finite[np.searchsorted(finite, quantiles, "right").clip(max=len(finite) - 1)]
    wanted = np.concatenate([chief, quantiles / 2 + next_values / 2])
    edges = np.array(ShortThresholds(data, feature, private=True).numbers(wanted), float)
    edges = edges[(low < edges) & (edges < high)]
    document: Document = {"range": [low, high], "stretch": scale.stretch}
    return CellAxis(document, values, low, high, edges, most_cells)


def _category_axis(data: Data, feature: int, named: Ints) -> CellAxis:
    axis = axes.category_axis(data, feature, np.arange(data.n_rows), named)
    last = np.nanmax(axis.rows[data.rows], initial=0)
    return CellAxis(axis.document, axis.rows, -0.5, last + 0.5, np.arange(last) + 0.5, np.inf)


def _cut(cell: Cell, axis: CellAxis, fewest_rows: int, equations: Equations | None) -> list[Cell]:
    """Cut a cell along an axis, wherever the ledger and the equations allow it."""
    group = cell.group
    values = axis.values[group.rows]
    n_missing = int(np.isnan(values).sum())
    ascending = np.sort(values)
    least = max(fewest_rows, len(values) / axis.most_cells)

    # Each edge is known by the number of rows below it. Missing values sort last, so the first
    # edge to be tried sets them apart. If it is refused, they share the last cell.
    wanted = np.concatenate([[np.inf], axis.edges])
    edges = {0: axis.low, len(values): np.nan if n_missing else axis.high}
    ranks = np.empty(len(values), np.int32)
    ranks[np.argsort(values)] = np.arange(len(values))  # No edge parts rows that tie.
    for edge, below in zip(wanted.tolist(), np.searchsorted(ascending, wanted, "right").tolist()):
        if below in edges:
            continue
        start = max(count for count in edges if count < below)
        stop = min(count for count in edges if count > below)
        if edge < np.inf and min(below - start, stop - below) < least:
            continue
        parts = [(0, below), (start, below), (below, stop)]
        sides = [group.sides((first <= ranks) & (ranks < last)) for first, last in parts]
        if not group.ledger.admit([side for pair in sides for side in pair]):
            continue
        if equations is None or equations.admit(equations.bits_of(sides[0][0])):
            edges[below] = edge

    cells = []
    for start, stop in pairwise(sorted(edges)):
        span = Span(edges[start], float(np.fmin(edges[stop], axis.high)), np.isnan(edges[stop]))
        if start == len(values) - n_missing:
            span = Span(None, None, True)
        cells.append(Cell(group.part((start <= ranks) & (ranks < stop)), (*cell.spans, span)))
    return cells


class Cells:
    """What a private page draws in place of dots. It has the part that `Fit` has in a public one.

    Attributes
    ----------
    predictions, targets
        Each cell's means, as [place among the rounds, cell] and as [cell].
    """

    places_up = axes.PLACES_UP  # The means are no finer than they are drawn.

    def __init__(
        self,
        ensemble: Ensemble,
        data: Data,
        subject: Subject,
        features: list[int],
        everyone: Group,
        first_tree: Iterable[Group],
        named: dict[int, Ints],
        rounds: list[int],
    ) -> None:
        """`first_tree` has round 0's nodes. Their sums are of the targets, as the cells' are."""
        self.ensemble = ensemble
        self.data = data
        self.subject = subject
        self.features = features
        self.rounds = rounds
        levels = [axes.levels(data, feature, named, private=True) for feature in features]
        self.axes = [
            _number_axis(ensemble, data, feature, everyone.rows, MOST_CELLS[len(features)])
            if places is None
            else _category_axis(data, feature, places)
            for feature, places in zip(features, levels)
        ]
        is_small = len(everyone.rows) <= MOST_ROWS
        equations = Equations(everyone.rows).knowing(first_tree) if is_small else None
        self.cells = [Cell(everyone, ())]
        for place, axis in enumerate(self.axes):
            # The strips along the first of two axes must have the rows to be cut again.
            is_last = place == len(features) - 1
            fewest = FEWEST_ROWS if is_last else int(np.sqrt(FEWEST_ROWS * len(everyone.rows)))
            fewest = fewest if levels[place] is None else FEWEST_ROWS
            self.cells = [
                part for cell in self.cells for part in _cut(cell, axis, fewest, equations)
            ]
        self.rows = np.concatenate([cell.group.rows for cell in self.cells])
        self.counts = np.array([len(cell.group.rows) for cell in self.cells])

        stages = subject.staged(ensemble, data.table, data.offset, rounds)
        self.predictions = np.array([self.of_marks(predictions) for predictions in stages])
        targets = subject.targets(data, np.arange(data.n_rows))
        self.targets = None if targets is None else self.of_marks(targets)
        self.heights = axes.Heights(subject, [self.predictions], self.targets)

    def of_marks(self, values: Floats) -> Floats:
        """Turn a value for each row of the table into each cell's mean."""
        return np.add.reduceat(values[self.rows], self.counts.cumsum() - self.counts) / self.counts

    def document(self) -> Document:
        """Write what all the rounds share: the axes, and the cells' places and mean targets."""
        documents = []
        for place, (feature, axis) in enumerate(zip(self.features, self.axes)):
            spans = [cell.spans[place] for cell in self.cells]
            documents.append(
                axis.document
                | {
                    "feature": feature,
                    "rows": [],
                    "missing": any(span.has_missing for span in spans),
                    "spans": [[span.low, span.high, bool(span.has_missing)] for span in spans],
                }
            )
        heights, counts = self.heights, self.counts.tolist()
        targets = None if self.targets is None else heights.rounded(self.targets, self.places_up)
        return heights.document() | {"axes": documents, "targets": targets, "counts": counts}

    def after(self, place: int) -> Document:
        """Write the cells' mean predictions after one of the page's rounds."""
        return {"predictions": self.heights.rounded(self.predictions[place], self.places_up)}
