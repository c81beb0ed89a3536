"""Draw pictures about columns: their importance, their contributions and their bundles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.core.part import check_choice, check_number
from gbt.data.bundles import conflict_graph
from gbt.data.dataset import Dataset, TableOrDataset
from gbt.data.schema import Schema
from gbt.data.table import ColumnReader, dense_columns, dense_rows
from gbt.data.types import ColumnLike
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.plot.inside import bars
from gbt.plot.style import (
    BLUE,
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

    from gbt.estimators.base import Model
    from gbt.estimators.fitted import FittedModel


def plot_importance(
    model: Model,
    by: str = "gain",
    *,
    X: TableOrDataset | None = None,
    y: ColumnLike | None = None,
    top: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `top` features of `importances_`, and what they gain on any new rows.

    Parameters
    ----------
    model : fitted estimator
    by : {"gain", "cover", "count"}, default "gain"
    X, y : optional
        Rows that training did not see. Their `held_out_importance` is then drawn beside the
        training rows' figure, each as a share of its total. To give weights, queries or
        an offset, pass a `Dataset` as X.
    top : int, default 15
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if not isinstance(by, str) and hasattr(by, "shape"):
        raise TypeError("name the new rows: plot_importance(model, X=X_new, y=y_new)")
    check_choice("by", by, ["gain", "cover", "count"])
    if X is None and y is not None:
        raise ValueError("y needs X: the new rows whose targets it holds")
    if X is not None and y is None and not isinstance(X, Dataset):
        raise ValueError("X needs its targets: plot_importance(model, X=X_new, y=y_new)")
    titles = [model._fitted.schema.title(feature) for feature in range(model.n_features_in_)]
    trained = model.importances_[by].set_axis(titles)
    if X is None:
        return bars(trained.nlargest(top), f"total {by} on the training rows", ax)
    amounts = np.column_stack([model.held_out_importance(X, y), trained])
    totals = amounts.sum(axis=0)
    shares = 100 * amounts / np.where(totals > 0, totals, 1.0)
    return _draw_both_importances(pd.DataFrame(shares, titles), by, top, ax)


def _draw_both_importances(shares: pd.DataFrame, by: str, top: int, ax: Axes | None) -> Axes:
    """Column 0 is of the new rows. A feature that only training flatters must be shown too."""
    largest = np.argsort(-shares.max(axis=1).to_numpy(), kind="stable")[:top]
    shown = shares.iloc[largest].sort_values(0, ascending=False, kind="stable")
    ax = axes(ax, (6.4, 1.3 + 0.34 * len(shown)))
    heights = np.arange(len(shown))
    ax.barh(heights - 0.2, shown[0], 0.4, color=BLUE, label="gain on the new rows")
    ax.barh(heights + 0.2, shown[1], 0.4, color=GREY, label=f"{by} on the training rows")
    name_ticks(ax.yaxis, shown.index)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
    return finish(ax, "share of the total, in %")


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
