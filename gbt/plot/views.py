"""Three ways to lay a table's rows, and a function of them, on one Axes.

A model of one column is a curve, and one of two is a plane of colours. Of more columns, the rows
are lined up, and the function is a dot for each.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.data.table import dense_rows
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble
from gbt.plot.classes import class_scale
from gbt.plot.dates import time_ticks
from gbt.plot.style import low_to_high, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.cm import ScalarMappable

MOST_NAMES = 12


class View(NamedTuple):
    """Where the rows are drawn, and where a model is asked for its values."""

    points: Floats  # [row, 1 or 2]
    grid: Floats  # [place, 1 or 2]
    table: Table  # the places of the grid, as the model reads them
    shape: tuple[int, ...] = ()  # of the grid, if it is a plane
    is_lined_up: bool = False


def _even_grid(ensemble: Ensemble, feature: int, values: Floats, points: int) -> Floats:
    categories = ensemble.schema.categories.get(feature)
    if categories is not None:
        return np.linspace(-0.499, len(categories) - 0.501, max(points, 2 * len(categories)))
    finite = values[np.isfinite(values)]
    if not len(finite):
        raise ValueError(f"{ensemble.schema.title(feature)} has no values to draw")
    margin = 0.03 * np.ptp(finite) or 0.5
    return np.linspace(finite.min() - margin, finite.max() + margin, points)


def _as_table(ensemble: Ensemble, grid: Floats) -> Table:
    """Read each place on an axis of categories as the nearest of them."""
    is_categorical = np.isin(range(grid.shape[1]), list(ensemble.schema.categories))
    return ensemble.schema.made_up(np.where(is_categorical, np.abs(grid.round()), grid))


def on_columns(ensemble: Ensemble, table: Table, rows: Ints) -> View:
    """Make the view of a model of one or two columns."""
    points = dense_rows(table, rows)[:, : ensemble.schema.n_inputs]
    if points.shape[1] == 2:
        across, up = np.meshgrid(*(_even_grid(ensemble, k, points[:, k], 160) for k in range(2)))
        grid = np.column_stack([across.ravel(), up.ravel()])
        return View(points, grid, _as_table(ensemble, grid), up.shape)
    # An even grid would miss the steps where the rows are dense, so both sides of each are added.
    x = _even_grid(ensemble, 0, points[:, 0], 800)
    thresholds = ensemble.predictor.nodes["threshold"] if ensemble.trees else np.empty(0)
    steps = thresholds[(x[0] < thresholds) & (thresholds < x[-1])]
    grid = np.unique(np.concatenate([x, steps, np.nextafter(steps, np.inf)]))[:, None]
    return View(points, grid, _as_table(ensemble, grid))


def lined_up(table: Table, order: Ints) -> View:
    """Make the view in which the rows of a table stand side by side in this order."""
    places = np.argsort(order).astype(float)[:, None]
    return View(places, places, table, is_lined_up=True)


def _mark_axis(axis: Axis, ensemble: Ensemble, feature: int, values: Floats) -> str:
    schema = ensemble.schema
    time_ticks(axis, schema, feature)
    if feature in schema.categories:
        count = len(schema.categories[feature])
        codes = range(0, count, 1 + count // (MOST_NAMES + 1))
        names = [short(schema.words(feature, code), 10) for code in codes]
        is_crowded = axis is axis.axes.xaxis and sum(map(len, names)) > 30
        axis.set_ticks(codes, names, parse_math=False, rotation=90 if is_crowded else 0)
    n_missing = np.isnan(values).sum()
    return short(schema.title(feature)) + (f" ({n_missing:,} missing)" if n_missing else "")


def mark_axes(ax: Axes, ensemble: Ensemble, view: View) -> list[str]:
    """Write dates and categories along the axes that are columns, and return their titles."""
    if view.is_lined_up:
        return ["rows, in order of y"]
    return [
        _mark_axis(axis, ensemble, feature, values)
        for feature, (axis, values) in enumerate(zip((ax.xaxis, ax.yaxis), view.points.T))
    ]


def paint(ax: Axes, view: View, values: Floats, scale: ScalarMappable, alpha: float) -> None:
    """Colour a plane by the values on its grid."""
    across, up = view.grid.T.reshape(2, *view.shape)
    colours = values.reshape(view.shape)
    ax.pcolormesh(
        across, up, colours, alpha=alpha, rasterized=True, cmap=scale.cmap, clim=scale.get_clim()
    )


def dot(ax: Axes, view: View, values: Floats, scale: ScalarMappable, areas: Floats | float) -> None:
    """Draw the rows on a plane, coloured by their values."""
    x, y = view.points.T
    ax.scatter(
        x,
        y,
        areas,
        values,
        edgecolors="#444444",
        linewidths=0.4,
        cmap=scale.cmap,
        clim=scale.get_clim(),
    )


def colour_scale(values: Floats, n_classes: int = 0) -> ScalarMappable:
    """Choose the colours of classes' codes, or else of numbers.

    Two classes have the two ends of the scale of numbers, with their probability in between.
    """
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    if n_classes > 2:
        return ScalarMappable(Normalize(-0.5, n_classes - 0.5), class_scale(n_classes))
    low, high = (0, 1) if n_classes else (np.nanmin(values), np.nanmax(values))
    if low < 0 < high:  # The colour then changes where the sign does.
        high = max(-low, high)
        low = -high
    return ScalarMappable(Normalize(low, high), low_to_high())
