"""Draw how predictions depend on one column, with the others held as each row has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import check_choice, check_number
from gbt.data.columns import NUMBER
from gbt.data.dataset import TableOrDataset
from gbt.data.schema import Schema
from gbt.data.table import dense_columns, dense_rows
from gbt.data.types import ColumnKey
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble
from gbt.objectives.links import LINKS
from gbt.plot.classes import class_colour
from gbt.plot.style import BLUE, GREY, axes, finish, low_to_high, short, some_rows, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel

MOST_CATEGORIES = 30
MOST_CURVES = 60
MOST_TICKS = 8
MOST_VALUES = 2**24  # The rows that are averaged over hold at most so many values.


def _grid(schema: Schema, feature: int, values: Floats, points: int) -> Floats:
    """Choose values that the column really takes: its commonest categories, or its quantiles."""
    if feature in schema.categories:
        known = values[values < len(schema.categories[feature])]
        codes, counts = np.unique(known, return_counts=True)
        return np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) <= points:
        return distinct
    return np.unique(np.quantile(values, np.linspace(0, 1, points), method="nearest"))


def read_output(ensemble: Ensemble, output: int | None) -> tuple[int, str]:
    """Check which of a model's predictions the user wants to see, and give its name."""
    classes = ensemble.classes
    if classes is not None:
        if output is None:
            output = 1 if len(classes) == 2 else 0
        check_number("output", output, 0, len(classes) - 1, whole=True)
        return output, f"P({short(classes[output])})"
    n_outputs = len(LINKS[ensemble.link](ensemble.base[:, None]))
    if output is None:
        output = 0
    check_number("output", output, 0, n_outputs - 1, whole=True)
    return output, f"prediction {output}" if n_outputs > 1 else "prediction"


def plot_dependence(
    model: FittedModel,
    X: TableOrDataset,
    feature: ColumnKey | Sequence[ColumnKey],
    *,
    kind: str = "both",
    output: int | None = None,
    rows: int = 1000,
    points: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's prediction as one column varies (Goldstein and others, 2015), and the mean.

    The mean is Friedman's partial dependence. Any offset is left out.

    Parameters
    ----------
    model : fitted estimator
    X : table
    feature : str or int, or a pair of them
        If it has missing values, they get a place of their own at the right. Of two columns, the
        mean is drawn in colour.
    kind : {"both", "partial", "individual"}, default "both"
        Up to 60 individual curves are drawn.
    output : int, optional
        The place of the class, target or quantile. By default the first, or of two classes the
        second.
    rows : int, default 1000
        The most rows to average over.
    points : int, default 60
        The most values to try, or of two columns half as many of each. Of categories, the 30
        commonest are tried.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("kind", kind, ["both", "partial", "individual"])
    check_number("rows", rows, 1, whole=True)
    check_number("points", points, 2, whole=True)
    ensemble, table = model._fitted, model._table(X)
    schema = ensemble.schema
    output, ylabel = read_output(ensemble, output)
    chosen = some_rows(table.n_rows, min(rows, 1 + MOST_VALUES // len(table.absent)))
    threads = JobThreads(model.n_jobs, len(chosen) * points * ensemble.n_kept)
    if isinstance(feature, list | tuple) and feature not in schema.labels:
        pair = [schema.input_position(name) for name in feature]
        if len(pair) != 2 or pair[0] == pair[1] or kind == "individual":
            raise ValueError(
                "a list of features must be two different ones, of which the mean is drawn"
            )
        with threads.at_work():
            return _draw_pair(
                ensemble, table, chosen, pair, max(points // 2, 2), output, ylabel, ax
            )

    column = schema.input_position(feature)
    with threads.at_work():
        values = dense_columns(table, [column])[:, 0]
        grid = _grid(schema, column, values, points)
        has_gaps = bool(np.isnan(values).any())
        varied = dense_rows(table, chosen)
        predictions = []
        for value in [*grid, np.nan] if has_gaps else grid:
            varied[:, column] = value
            scores = ensemble.raw(schema.made_up(varied))
            predictions.append(LINKS[ensemble.link](scores)[output])

    ax = axes(ax)
    curves = np.array(predictions)  # [value, row]
    is_categorical = column in schema.categories
    x = np.arange(len(grid), dtype=float) if is_categorical else grid
    colour = BLUE if ensemble.classes is None else class_colour(output)
    _draw_curves(
        ax, x, curves[: len(grid)], kind, colour, is_joined=not is_categorical, is_named=True
    )
    if not (grid % 1).any():
        whole_ticks(ax.xaxis)
    gap_x = None
    if has_gaps:
        low, high = (x[0], x[-1]) if len(x) else (0, 0)
        gap_x = high + (1 if is_categorical or high == low else 0.12 * (high - low))
        _draw_curves(
            ax, np.array([gap_x]), curves[-1:], kind, colour, is_joined=False, is_named=False
        )
    if has_gaps or schema.kinds[column] != NUMBER:
        _name_values(ax, schema, column, grid, gap_x)
    return finish(ax, short(schema.title(column)), ylabel, legend=kind == "both")


def _draw_pair(
    ensemble: Ensemble,
    table: Table,
    rows: Ints,
    pair: list[int],
    points: int,
    output: int,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw the mean prediction in a cell for each two values. The cells are all of one size."""
    schema = ensemble.schema
    grids = []
    for column, values in zip(pair, dense_columns(table, pair).T):
        grid = _grid(schema, column, values, points)
        grids.append(np.append(grid, np.nan) if np.isnan(values).any() else grid)

    varied = dense_rows(table, rows)
    means = np.empty((len(grids[1]), len(grids[0])))
    for up, across in np.ndindex(means.shape):
        varied[:, pair] = grids[0][across], grids[1][up]
        means[up, across] = LINKS[ensemble.link](ensemble.raw(schema.made_up(varied)))[
            output
        ].mean()

    ax = axes(ax, (6.4, 4.6))
    image = ax.imshow(means, cmap=low_to_high(), origin="lower", aspect="auto")
    finish(ax.figure.colorbar(image, ax=ax).ax, ylabel=f"mean {title}")
    for axis, column, grid in zip((ax.xaxis, ax.yaxis), pair, grids):
        most = len(grid) if column in schema.categories else MOST_TICKS
        places = np.unique(np.linspace(0, len(grid) - 1, most).round().astype(int))
        names = [
            short(schema.words(column, at).removesuffix(" 00:00:00"), 14) for at in grid[places]
        ]
        is_crowded = axis is ax.xaxis and sum(map(len, names)) > 45
        axis.set_ticks(places, names, parse_math=False, rotation=90 if is_crowded else 0)
    return finish(ax, short(schema.title(pair[0])), short(schema.title(pair[1])))


def _draw_curves(
    ax: Axes, x: Floats, curves: Floats, kind: str, colour: str, is_joined: bool, is_named: bool
) -> None:
    """Draw some rows' predictions, and the mean of them all. `curves` is [x, row]."""
    if kind != "partial" and len(x):
        shown = curves[:, some_rows(curves.shape[1], MOST_CURVES)]
        style = "-" if is_joined else "_"
        lines = ax.plot(x, shown, style, color=GREY, alpha=0.35, linewidth=0.6, markersize=9)
        lines[0].set_label("single rows" if is_named else "")
    if kind != "individual":
        style = "o" if not is_joined else "-o" if len(x) <= 25 else "-"
        ax.plot(x, curves.mean(axis=1), style, color=colour, label="their mean" if is_named else "")


def _name_values(ax: Axes, schema: Schema, column: int, grid: Floats, gap_x: float | None) -> None:
    """Write categories, dates and "missing" along the axis, in place of their numbers."""
    ticks: list[float]
    if column in schema.categories:
        ticks = list(range(len(grid)))
        names = [short(schema.words(column, code), 14) for code in grid.tolist()]
    else:
        ticks = [float(at) for at in ax.get_xticks() if len(grid) and grid[0] <= at <= grid[-1]]
        names = [schema.words(column, at).removesuffix(" 00:00:00") for at in ticks]
    if gap_x is not None:
        ticks.append(gap_x)
        names.append("missing")
    if sum(map(len, names)) > 55:
        ax.set_xticks(ticks, names, parse_math=False, rotation=45, ha="right")
    else:
        ax.set_xticks(ticks, names, parse_math=False)
