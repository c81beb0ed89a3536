"""Draw pictures about columns: their importance, their contributions and their bundles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.core.part import check_choice, check_number
from gbt.data.bundles import conflict_graph
from gbt.data.dataset import TableOrDataset
from gbt.data.schema import Schema
from gbt.data.table import ColumnReader, dense_columns, dense_rows
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.plot.inside import bars
from gbt.plot.style import (
    GREEN,
    GREY,
    RED,
    axes,
    finish,
    font_size,
    low_to_high,
    name_ticks,
    number,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel


def plot_importance(
    model: FittedModel, by: str = "gain", *, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw the `top` features of `importances_`.

    Parameters
    ----------
    model : fitted estimator
    by : {"gain", "cover", "count"}, default "gain"
    top : int, default 15
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("by", by, ["gain", "cover", "count"])
    titles = [model._fitted.schema.title(feature) for feature in range(model.n_features_in_)]
    return bars(model.importances_[by].set_axis(titles).nlargest(top), f"total {by}", ax)


def plot_contributions(
    model: FittedModel,
    X: TableOrDataset,
    row: int | None = None,
    *,
    output: int = 0,
    top: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw SHAP values: one row's as bars, or every row's as dots coloured by the feature's value.

    Parameters
    ----------
    model : fitted estimator
    X : table
    row : int, optional
    output : int, default 0
        The class, where each has its own score.
    top : int, default 12
        How many features to show.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    schema, table = model._fitted.schema, model._table(X)
    # They are laid out as [row, output, feature], with the expected score after the last feature.
    shap = model.contributions(X).reshape(table.n_rows, -1, model.n_features_in_ + 1)
    check_number("output", output, 0, shap.shape[1] - 1, whole=True)
    shap = shap[:, output] if row is None else shap[[row], output]
    features = np.argsort(-np.abs(shap[:, :-1]).mean(axis=0), kind="stable")[:top]
    if row is None:
        ax = _draw_every_row(schema, table, features, shap, ax)
    else:
        ax = _draw_one_row(schema, dense_rows(table, [row])[0], features, shap[0], ax)
    classes = model._fitted.classes
    if classes is not None:
        code = output if len(model._fitted.base) > 1 else -1  # Two classes may share a score.
        ax.set_title(f"The score of {short(classes[code])}", fontsize="medium")
    return finish(ax, ax.get_xlabel())


def _draw_one_row(
    schema: Schema, values: Floats, features: Ints, shap: Floats, ax: Axes | None
) -> Axes:
    from matplotlib.container import BarContainer

    names = [
        f"{short(schema.title(feature), 18)} = {short(schema.words(feature, values[feature]), 11)}"
        for feature in features.tolist()
    ]
    ax = bars(pd.Series(shap[features], names), "", ax)
    drawn_bars = ax.containers[-1]
    assert isinstance(drawn_bars, BarContainer)
    ax.bar_label(
        drawn_bars, fmt=lambda value: number(value, signed=True), padding=3, fontsize="small"
    )
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    xlabel = (
        f"contribution: from the expected {number(shap[-1])} to this row's {number(shap.sum())}"
    )
    return finish(ax, xlabel)


def _draw_every_row(
    schema: Schema, table: Table, features: Ints, shap: Floats, ax: Axes | None
) -> Axes:
    ax = axes(ax, (6.8, 1.2 + 0.36 * len(features)))
    ranks = pd.DataFrame(dense_columns(table, features)).rank(pct=True)
    heights = np.arange(len(features)) + np.random.default_rng(0).uniform(-0.3, 0.3, ranks.shape)
    colours = low_to_high("#BBBBBB").with_extremes(bad=GREEN)
    dots = ax.scatter(
        shap[:, features], heights, 6, ranks, cmap=colours, vmin=0, vmax=1, plotnonfinite=True
    )
    note = " (green: missing)" if ranks.isna().any(axis=None) else ""
    ax.figure.colorbar(dots, ax=ax, label=f"the value's rank{note}", aspect=40)
    ax.axvline(0, color=GREY, linewidth=0.8)
    name_ticks(ax.yaxis, map(schema.title, features.tolist()))
    ax.set_ylim(len(features) - 0.4, -0.6)
    return finish(ax, "contribution to the raw score")


def plot_bundles(
    model: FittedModel, X: TableOrDataset, *, top: int = 60, ax: Axes | None = None
) -> Axes:
    """Draw the conflict graph of the bundled columns as a matrix, with each bundle boxed.

    Parameters
    ----------
    model : fitted estimator
    X : table
    top : int, default 60
        The most columns to show, shared among the bundles.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    bundles = model._fitted.bundles[: max(1, top // 2)]
    if not bundles:
        raise ValueError("this model has no bundles: that takes sparse columns that seldom collide")
    if sum(map(len, bundles)) > top:
        bundles = [bundle[: max(2, top // len(bundles))] for bundle in bundles]
    features = np.concatenate(bundles)
    table = model._table(X)
    starts, rows, _ = ColumnReader(table).entries(np.sort(features))
    conflicts = conflict_graph(starts, rows, table.n_rows)[features][:, features].toarray()

    ax = axes(ax, (6.4, 5.2))
    image = ax.imshow(
        np.ma.masked_equal(conflicts, 0), cmap="cividis", vmin=0, vmax=conflicts.max() or 1
    )
    ax.figure.colorbar(image, ax=ax, label="rows in which both columns are stored")
    edges = np.cumsum([0, *map(len, bundles)]) - 0.5
    for low, high in zip(edges, edges[1:]):
        xs, ys = [low, high, high, low], [low, low, high, high]
        ax.fill(xs, ys, fill=False, edgecolor=RED, linewidth=1.5)
    titles = [model._fitted.schema.title(feature) for feature in features.tolist()]
    fontsize = min(0.9 * font_size(), 260 / len(features))
    name_ticks(ax.yaxis, titles, fontsize)
    name_ticks(ax.xaxis, titles, fontsize, rotation=90)
    return finish(ax)
