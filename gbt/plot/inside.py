"""Draw one node or one round. `gbt.explain` hands over the numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.data.columns import DATETIME, DURATION
from gbt.data.schema import Schema
from gbt.data.wording import is_time
from gbt.kernels.types import Bools, Floats
from gbt.plot.dates import time_ticks
from gbt.plot.style import (
    BLUE,
    GREEN,
    GREY,
    NEGATIVE,
    POSITIVE,
    PURPLE,
    RED,
    axes,
    finish,
    name_ticks,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 4000


def _best_by_place(candidates: pd.DataFrame, categorical: bool) -> pd.DataFrame:
    """Keep the better direction for missing values at each place along the axis.

    A place is a threshold, or a count of categories on the left.
    """
    if categorical:
        place = pd.factorize(candidates["category"])[0] + 1
    else:
        place = candidates["threshold"].to_numpy()
    placed = candidates.assign(place=place).sort_values("gain", ascending=False)
    return placed.drop_duplicates("place").sort_values("place")


def gains(
    tried: pd.DataFrame, exact: pd.DataFrame, schema: Schema, feature: int, ax: Axes | None
) -> Axes:
    """Draw one feature's exact gain curve, and on it the candidates that the model tried."""
    ax = axes(ax)
    categorical = feature in schema.categories
    chosen = tried[tried["chosen"]]
    if categorical:  # A chooser's own set adds no one category, so it has no place on the axis.
        for gain in chosen["gain"][chosen["category"].isna()]:
            ax.axhline(gain, color=RED, linestyle="--", label="chosen")
        chosen = chosen.dropna(subset="category")
        tried = tried.dropna(subset="category")
    tried = _best_by_place(tried, categorical)
    exact = _best_by_place(exact, categorical)
    for gain in exact["gain"][exact["place"] == np.inf]:
        ax.axhline(gain, color=PURPLE, linestyle="--", label="missing against present")
    ax.plot(exact["place"], exact["gain"], color=GREY, linewidth=1.2, label="exact gain")
    size = 6 if len(tried) < 80 else 2.5
    ax.plot(tried["place"], tried["gain"], "o", color=BLUE, markersize=size, label="candidates")
    for gain, place in zip(chosen["gain"], chosen["threshold"]):
        if categorical:
            place = tried["place"].iloc[(tried["gain"] - gain).abs().argmin()]
        x = place if place < np.inf else ax.get_xlim()[1]
        ax.plot(x, gain, "*", color=RED, markersize=15, label="chosen")
    xlabel = "categories on the left, in order of G/H" if categorical else "threshold"
    time_ticks(ax.xaxis, schema, feature)
    return finish(ax, f"{short(schema.title(feature))}: {xlabel}", "gain", legend=True)


def _bin_name(schema: Schema, feature: int, edge: object) -> str:
    if not isinstance(edge, float):
        return short(edge, 10)
    if np.isnan(edge):
        return "missing"
    if is_time(schema.kinds[feature], edge):
        return schema.words(feature, edge).removesuffix(" 00:00:00").replace(" ", "\n")
    return f"{edge:.6g}"


def histogram(
    node: pd.DataFrame,
    smaller: pd.DataFrame | None,
    statistic: str,
    schema: Schema,
    feature: int,
    ax: Axes | None,
) -> Axes:
    """Draw a node's G or H in each bin, and for a split the subtraction that gives a child's."""
    ax = axes(ax)
    edges = np.arange(len(node) + 1) - 0.5
    total = node[statistic].to_numpy()
    if smaller is not None:
        built = smaller[statistic].to_numpy()
        ax.stairs(built, edges, fill=True, color=GREEN, alpha=0.8, label="smaller child, built")
        label = "sibling = node − smaller child"
        ax.stairs(total - built, edges, fill=True, color=PURPLE, alpha=0.6, label=label)
    ax.stairs(total, edges, color=ax.xaxis.label.get_color(), linewidth=0.9, label="node")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.3 * (high - low))  # This leaves room for the legend.
    n_ticks = 4 if schema.kinds[feature] in (DATETIME, DURATION) else 7  # Their names are long.
    ticks = np.unique(np.linspace(0, len(node) - 1, n_ticks).round().astype(int))
    names = [_bin_name(schema, feature, edge) for edge in node.index[ticks]]
    ax.set_xticks(ticks, names, parse_math=False)
    return finish(ax, f"{short(schema.title(feature))}: bin", statistic, legend=True)


def quantiles(
    values: Floats, h: Floats, thresholds: Floats, schema: Schema, feature: int, ax: Axes | None
) -> Axes:
    """Draw the share of the rows and of the hessian up to each value, and the thresholds."""
    ax = axes(ax)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values = values[order]
    h_shares = np.append(0, h[order].cumsum()) / (h[order].sum() or 1)
    shown = np.unique(np.linspace(0, len(values) - 1, MOST_POINTS).astype(int))[: len(values)]
    ax.step(values[shown], (shown + 1) / len(values), ":", where="post", color=GREY, label="rows")
    ax.step(values[shown], h_shares[shown + 1], where="post", color=BLUE, label="hessian")
    heights = h_shares[np.searchsorted(values, thresholds, "right")]
    ax.vlines(thresholds, 0, heights, color=GREEN, linewidth=0.7)
    ax.plot(thresholds, heights, "o", color=GREEN, markersize=4, label="candidates")
    time_ticks(ax.xaxis, schema, feature)
    return finish(ax, short(schema.title(feature)), "cumulative share", legend=True)


def sample(sizes: Floats, weights: Floats, ax: Axes | None, name: str = "|g|") -> Axes:
    """Draw the rows by their sizes, marked with what the sampler did to each."""
    is_kept = np.isclose(weights, 1)
    kinds = {
        "left out": (weights == 0, GREY, ".", 4),
        "drawn, and weighted up": ((weights > 0) & ~is_kept, GREEN, "^", 22),
        "kept": (is_kept, BLUE, "o", 12),
    }
    return _ranked(sizes, name, kinds, ax)


def weights(row_weights: Floats, losses: Floats, ax: Axes | None) -> Axes:
    """Draw AdaBoost's rows by their weights, marked with whether the round's tree is right."""
    kinds = {
        "this tree is right": (losses == 0, GREY, "o", 12),
        "this tree is wrong": (losses > 0, RED, "x", 22),
    }
    ax = _ranked(row_weights, "weight", kinds, ax)
    ax.set_ylim(0, 1.1 * row_weights.max())
    return ax


def _ranked(
    sizes: Floats, ylabel: str, kinds: dict[str, tuple[Bools, str, str, int]], ax: Axes | None
) -> Axes:
    """Draw the rows, largest first. A kind has its rows, and a colour, a marker and an area."""
    ax = axes(ax)
    order = np.argsort(-sizes)
    sizes = sizes[order]
    for name, (is_of_kind, colour, marker, area) in kinds.items():
        ranks = np.flatnonzero(is_of_kind[order])[:: 1 + len(sizes) // MOST_POINTS]
        if len(ranks):
            label = f"{name}: {is_of_kind.sum():,}"
            ax.scatter(ranks, sizes[ranks], area, colour, marker=marker, label=label)
    return finish(ax, f"rows, largest {ylabel} first", ylabel, legend=True)


def bars(values: pd.Series, xlabel: str, ax: Axes | None) -> Axes:
    """Draw a named bar for each value, from the top down, coloured by its sign."""
    ax = axes(ax, (6.4, 1 + 0.28 * len(values)))
    ax.barh(range(len(values)), values, color=np.where(values < 0, NEGATIVE, POSITIVE))
    name_ticks(ax.yaxis, values.index)
    ax.set_ylim(len(values) - 0.4, -0.6)
    return finish(ax, xlabel)
