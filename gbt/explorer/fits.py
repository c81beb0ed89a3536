"""For a public page, work out the fit on one or two features, and the dots' predictions."""

from collections.abc import Iterable

import numpy as np

from gbt.data.checked import Data
from gbt.data.crosses import to_inputs
from gbt.data.table import dense_rows, take_rows
from gbt.data.types import ColumnKey
from gbt.explorer import axes
from gbt.explorer.encoding import Document, listed
from gbt.explorer.words import Subject
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble

MOST_STEPS = {1: 1000, 2: 48}  # An axis has at most so many steps, by the number of axes.
MOST_AVERAGED = 100  # The fit is a mean over at most so many rows.
MOST_PROBES = 30_000  # The table that is predicted for the fit has about so many rows,
MOST_VALUES = 2**22  # and at most so many values are held at once.
LINE_PLACES = 10 * axes.PLACES_UP  # A fit on one feature is rounded to so many heights.
SHADES = 20  # A fit on two features is drawn in so many shades.


def read_features(ensemble: Ensemble, wanted: ColumnKey | Iterable[ColumnKey] | None) -> list[int]:
    """Find the places of the columns to draw the fit on."""
    schema, nodes = ensemble.schema, ensemble.predictor.nodes
    if wanted is None:
        splits = nodes[nodes["left"] >= 0]
        gains = np.bincount(schema.origins[splits["feature"]], splits["gain"], schema.n_columns)
        gains = to_inputs(gains, schema.crosses)
        return list(range(len(gains))) if len(gains) <= 2 else [int(gains.argmax())]
    names = (
        list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    )
    found = [schema.input_position(name, "features") for name in names]
    if not 0 < len(set(found)) == len(found) <= 2:
        raise ValueError(f"features must name one or two different columns; got {wanted!r}")
    return found


class Fit:
    """What the page draws of the model's predictions, and of the rows that are its dots.

    `shuffled` is all the rows in a random order. The first of them become the dots. Where the
    model reads more than the features shown, the fit is a mean over the first of them too.
    """

    places_up = 1000 * axes.PLACES_UP  # A dot's values can be read as numbers, so they are fine.

    def __init__(
        self,
        ensemble: Ensemble,
        data: Data,
        subject: Subject,
        features: list[int],
        shuffled: Ints,
        named: dict[int, Ints],
        rounds: list[int],
        n_dots: int,
    ) -> None:
        self.ensemble = ensemble
        self.data = data
        self.subject = subject
        self.features = features
        self.rounds = rounds
        self.dots = dots = np.sort(shuffled[:n_dots])
        self.axes = [self._axis(feature, dots, named) for feature in features]
        self.has_slopes = ensemble.trees[0].linear is not None and len(features) == 1
        self.lines = self._lines(shuffled)
        offset = None if data.offset is None else data.offset[:, dots]
        self.predictions = self._staged(take_rows(data.table, dots), offset)  # [place, dot]
        self.targets = subject.targets(data, dots)
        self.heights = axes.Heights(subject, [self.lines, self.predictions], self.targets)

    def of_marks(self, values: Floats) -> Floats:
        """Turn a value for each row of the table into each dot's."""
        return values[self.dots]

    def _axis(self, feature: int, dots: Ints, named: dict[int, Ints]) -> axes.Axis:
        levels = axes.levels(self.data, feature, named, private=False)
        if levels is not None:
            return axes.category_axis(self.data, feature, dots, levels)
        most = MOST_STEPS[len(self.features)]
        return axes.number_axis(self.ensemble, self.data, feature, dots, most)

    def _staged(self, table: Table, offset: Floats | None) -> Floats:
        """Predict after each round of the page, as [round, row]."""
        if not table.n_rows:
            return np.empty((len(self.rounds), 0))
        return np.array(list(self.subject.staged(self.ensemble, table, offset, self.rounds)))

    def _lines(self, shuffled: Ints) -> Floats:
        """Find the mean prediction in each cell, as [round, cell]. The first axis runs fastest."""
        data = self.data
        probes = [axis.probes for axis in self.axes]
        if self.has_slopes:
            probes = [np.column_stack([self.axes[0].starts, probes[0]]).ravel()]
        mesh = np.column_stack([values.ravel() for values in np.meshgrid(*probes)])
        self.n_averaged = 0
        if data.schema.n_inputs > len(self.features) or data.offset is not None:
            room = min(MOST_PROBES, MOST_VALUES // data.n_features) // max(len(mesh), 1)
            self.n_averaged = min(int(np.clip(room, 10, MOST_AVERAGED)), len(shuffled))
        others = shuffled[: max(self.n_averaged, 1)]

        total = np.zeros((len(self.rounds), len(mesh)))
        batch = max(1, MOST_VALUES // max(data.n_features * len(mesh), 1))
        for start in range(0, len(others), batch):
            rows = others[start : start + batch]
            values = np.repeat(dense_rows(data.table, rows), len(mesh), axis=0)
            values[:, self.features] = np.tile(mesh, (len(rows), 1))
            offset = None if data.offset is None else data.offset[:, rows].repeat(len(mesh), axis=1)
            found = self._staged(data.schema.made_up(values), offset)
            total += found.reshape(len(self.rounds), len(rows), len(mesh)).sum(axis=1)
        return total / len(others)

    def document(self) -> Document:
        """Write what all the rounds share: the axes, and the dots' places and targets."""
        return self.heights.document() | {
            "axes": [axis.document | {"rows": listed(axis.rows)} for axis in self.axes],
            "targets": None if self.targets is None else listed(self.targets),
            "averaged": self.n_averaged,
            "others": self.data.schema.n_inputs > len(self.features),
            "offset": self.data.offset is not None,
            "sloped": self.has_slopes,
            "shades": SHADES,
        }

    def after(self, place: int) -> Document:
        """Write the fit and the dots' predictions after one of the page's rounds."""
        line, heights = self.lines[place], self.heights
        predictions = heights.rounded(self.predictions[place], self.places_up)
        if len(self.features) == 1:
            return {"fit": heights.rounded(line, LINE_PLACES), "predictions": predictions}
        shades = np.round(SHADES * heights.shares(line)).astype(int).tolist()
        return {"fit": shades, "predictions": predictions}
