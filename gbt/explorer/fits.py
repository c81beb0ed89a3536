"""The fit on one or two features and the residuals, after each round on the page."""

from typing import Any

import numpy as np

from gbt.data.dataset import Data
from gbt.data.table import dense_columns, dense_rows, dense_table, take_rows
from gbt.explorer.trees import Document, compact
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.plot.dependence import grid_of, read_output, some_rows

POINTS = {1: 120, 2: 32}  # along each axis
MOST_ROWS, MOST_VALUES = 30_000, 2**22  # of the table that is predicted


def _features(ensemble: Ensemble, wanted: Any) -> list[int]:
    schema, nodes = ensemble.schema, ensemble.predictor.nodes
    if wanted is None:
        inner = nodes[nodes["left"] >= 0]
        gains = np.bincount(inner["feature"], inner["gain"], len(schema.kinds))
        return list(range(len(gains))) if len(gains) <= 2 else [int(gains.argmax())]
    listed = wanted if isinstance(wanted, list | tuple | np.ndarray) else [wanted]
    found = [schema.position(feature, "features") for feature in listed]
    if not 0 < len(set(found)) == len(found) <= 2:
        raise ValueError(f"features must name one or two different columns; got {wanted!r}")
    return found


class Fit:
    """With more columns than it shows, the fit is averaged over some rows' values of the rest."""

    def __init__(
        self, ensemble: Ensemble, data: Data, rows: np.ndarray, features: Any, output: int | None
    ) -> None:
        self.ensemble, self.data, self.rows = ensemble, data, rows
        self.features = _features(ensemble, features)
        self.output, self.title = read_output(ensemble, output)
        self.grids, self.axes = zip(*map(self._axis, self.features))
        self.y = data.y[self.output % len(data.y), rows]
        if data.n_classes and len(data.y) == 1:
            two = self.y if self.output else 1 - self.y
            self.y = two if data.n_classes <= 2 else (self.y == self.output) * 1.0

    def _axis(self, f: int) -> tuple[np.ndarray, Document]:
        schema, points = self.ensemble.schema, POINTS[len(self.features)]
        values = dense_columns(self.data.table, [f])[:, 0]
        grid, shown = grid_of(schema, f, values, points), values[self.rows]
        axis: Document = {"feature": f}
        if not len(grid):
            grid = np.zeros(1)
        elif f in schema.categories:
            axis["labels"] = [schema.words(f, code) for code in grid]
            shown = np.where(np.isin(shown, grid), np.searchsorted(grid, shown), np.nan)
            return grid, axis | {"grid": list(range(len(grid))), "rows": compact(shown)}
        else:
            grid = np.unique(np.linspace(grid[0], grid[-1], points))
        return grid, axis | {"grid": compact(grid), "rows": compact(shown)}

    def document(self) -> Document:
        is_averaged = self.data.n_features > len(self.features)
        return {
            "axes": self.axes,
            "title": self.title,
            "y": compact(self.y, 5),
            "averaged": is_averaged,
        }

    def stages(self, rounds: list[int]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """After each of these rounds: the prediction on the grid, and for the page's rows."""
        data, ensemble = self.data, self.ensemble
        mesh = np.column_stack([axis.ravel() for axis in np.meshgrid(*self.grids)])
        most = max(1, min(MOST_ROWS, MOST_VALUES // data.n_features) // len(mesh))
        count = min(most, 100) if data.n_features > len(self.features) else 1
        others = dense_rows(data.table, self.rows[some_rows(len(self.rows), count)])
        values = np.repeat(others, len(mesh), axis=0)
        values[:, self.features] = np.tile(mesh, (len(others), 1))
        offset = None if data.offset is None else data.offset[:, self.rows]
        on_grid = ensemble.staged(dense_table(values, data.table.absent))
        on_rows, link = (
            ensemble.staged(take_rows(data.table, self.rows), offset),
            LINKS[ensemble.link],
        )
        return {
            index: (
                link(a)[self.output].reshape(len(others), -1).mean(axis=0),
                link(b)[self.output],
            )
            for index, a, b in zip(range(rounds[-1] + 1), on_grid, on_rows)
            if index in rounds
        }
