"""Pictures about columns: their importance, their contributions and their bundles."""

from typing import Any

import numpy as np
import pandas as pd

from gbt.core.part import check_choice, check_number
from gbt.data.bundles import conflict_graph
from gbt.data.table import ColumnReader, dense_columns, dense_rows
from gbt.plot.inside import bars
from gbt.plot.style import GREEN, GREY, RED, axes, finish, low_to_high, name_ticks, short


def _titles(model: Any) -> np.ndarray:
    return np.array([model._fitted.schema.title(f) for f in range(model.n_features_in_)], object)


def plot_importance(model: Any, by: str = "gain", *, top: int = 15, ax: Any = None) -> Any:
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
    return bars(model.importances_[by].set_axis(_titles(model)).nlargest(top), f"total {by}", ax)


def plot_contributions(
    model: Any, X: Any, row: int | None = None, *, output: int = 0, top: int = 12, ax: Any = None
) -> Any:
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
    shap, titles, table = model.contributions(X), _titles(model), model._table(X)
    shap = shap.reshape(len(shap), -1, len(titles) + 1)
    check_number("output", output, 0, shap.shape[1] - 1, whole=True)
    shap = shap[:, output] if row is None else shap[[row], output]
    shown = np.argsort(-np.abs(shap[:, :-1]).mean(axis=0), kind="stable")[:top]
    if row is not None:
        xlabel = f"contribution: from the expected {shap[0, -1]:.3g} to this row's {shap.sum():.3g}"
        values, words = dense_rows(table, [row])[0], model._fitted.schema.words
        names = [f"{short(titles[f], 18)} = {short(words(f, values[f]), 11)}" for f in shown]
        ax = bars(pd.Series(shap[0, shown], names), "", ax)
        ax.bar_label(ax.containers[-1], fmt="{:+z.3g}", padding=3, fontsize="small")
        ax.use_sticky_edges = False
        ax.margins(x=0.18)
        return finish(ax, xlabel)
    ax = axes(ax, (6.8, 1.2 + 0.36 * len(shown)))
    ranks = pd.DataFrame(dense_columns(table, shown)).rank(pct=True)
    heights = np.arange(len(shown)) + np.random.default_rng(0).uniform(-0.3, 0.3, ranks.shape)
    colours = low_to_high("#BBBBBB").with_extremes(bad=GREEN)
    dots = ax.scatter(
        shap[:, shown], heights, 6, ranks, cmap=colours, vmin=0, vmax=1, plotnonfinite=True
    )
    note = " (green: missing)" * bool(ranks.isna().any(axis=None))
    ax.figure.colorbar(dots, ax=ax, label=f"the value's rank{note}", aspect=40)
    ax.axvline(0, color=GREY, linewidth=0.8)
    name_ticks(ax.yaxis, titles[shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    return finish(ax, "contribution to the raw score")


def plot_bundles(model: Any, X: Any, *, top: int = 60, ax: Any = None) -> Any:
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
        bundles = [own[: max(2, top // len(bundles))] for own in bundles]
    shown, table = np.concatenate(bundles), model._table(X)
    starts, rows, _ = ColumnReader(table).entries(np.sort(shown))
    conflicts = conflict_graph(starts, rows, table.n_rows)[shown][:, shown].toarray()
    ax = axes(ax, (6.4, 5.2))
    image = ax.imshow(
        np.ma.masked_equal(conflicts, 0), cmap="cividis", vmin=0, vmax=conflicts.max() or 1
    )
    ax.figure.colorbar(image, ax=ax, label="rows in which both columns are stored")
    edges = np.cumsum([0, *map(len, bundles)]) - 0.5
    for low, high in zip(edges, edges[1:]):
        ax.fill(
            [low, high, high, low], [low, low, high, high], fill=False, edgecolor=RED, linewidth=1.5
        )
    size = min(9, 260 / len(shown))
    name_ticks(ax.yaxis, _titles(model)[shown], fontsize=size)
    name_ticks(ax.xaxis, _titles(model)[shown], fontsize=size, rotation=90)
    return finish(ax)
