"""Pictures of one node or one round; `gbt.explain` hands over the numbers."""

from typing import Any

import numpy as np
import pandas as pd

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

MOST_POINTS = 4000


def _best_by_place(candidates: pd.DataFrame, categorical: bool) -> pd.DataFrame:
    """The better missing direction at each threshold, or each count of categories on the left."""
    if categorical:
        place = pd.factorize(candidates["category"])[0] + 1
    else:
        place = candidates["threshold"].to_numpy()
    placed = candidates.assign(place=place).sort_values("gain", ascending=False)
    return placed.drop_duplicates("place").sort_values("place")


def gains(own: pd.DataFrame, exact: pd.DataFrame, title: str, categorical: bool, ax: Any) -> Any:
    ax = axes(ax)
    chosen = own["gain"][own["chosen"]]
    own, exact = _best_by_place(own, categorical), _best_by_place(exact, categorical)
    for gain in exact["gain"][exact["place"] == np.inf]:
        ax.axhline(gain, color=PURPLE, linestyle="--", label="missing against present")
    ax.plot(exact["place"], exact["gain"], color=GREY, linewidth=1.2, label="exact gain")
    size = 6 if len(own) < 80 else 2.5
    ax.plot(own["place"], own["gain"], "o", color=BLUE, markersize=size, label="candidates")
    for gain in chosen:
        at = own["place"].iloc[(own["gain"] - gain).abs().argmin()]
        at = at if at < np.inf else ax.get_xlim()[1]
        ax.plot(at, gain, "*", color=RED, markersize=15, label="chosen")
    xlabel = "categories on the left, in order of G/H" if categorical else "threshold"
    return finish(ax, f"{short(title)}: {xlabel}", "gain", legend=True)


def histogram(
    node: pd.DataFrame, smaller: pd.DataFrame | None, lane: str, title: str, ax: Any
) -> Any:
    ax, edges = axes(ax), np.arange(len(node) + 1) - 0.5
    if smaller is not None:
        built = smaller[lane].to_numpy()
        ax.stairs(built, edges, fill=True, color=GREEN, alpha=0.8, label="smaller child, built")
        rest = node[lane].to_numpy() - built
        ax.stairs(
            rest, edges, fill=True, color=PURPLE, alpha=0.6, label="sibling = node − smaller child"
        )
    ax.stairs(node[lane], edges, color=ax.xaxis.label.get_color(), linewidth=0.9, label="node")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.3 * (high - low))  # room for the legend
    names = [
        "missing" if own != own else f"{own:.4g}" if isinstance(own, float) else own
        for own in node.index
    ]
    shown = np.unique(np.linspace(0, len(node) - 1, 7).round().astype(int))
    ax.set_xticks(shown, [short(names[k], 10) for k in shown], parse_math=False)
    return finish(ax, f"{short(title)}: bin", lane, legend=True)


def quantiles(
    values: np.ndarray, h: np.ndarray, thresholds: np.ndarray, title: str, ax: Any
) -> Any:
    ax, order = axes(ax), np.argsort(values)[: np.count_nonzero(values == values)]
    values, reached = values[order], np.append(0, h[order].cumsum()) / max(h[order].sum(), 1)
    shown = np.unique(np.linspace(0, len(values) - 1, MOST_POINTS).astype(int))[: len(values)]
    ax.step(values[shown], (shown + 1) / len(values), ":", where="post", color=GREY, label="rows")
    ax.step(values[shown], reached[shown + 1], where="post", color=BLUE, label="hessian")
    heights = reached[np.searchsorted(values, thresholds, "right")]
    ax.vlines(thresholds, 0, heights, color=GREEN, linewidth=0.7)
    ax.plot(thresholds, heights, "o", color=GREEN, markersize=4, label="candidates")
    return finish(ax, short(title), "cumulative share", legend=True)


def sample(size: np.ndarray, weights: np.ndarray, ax: Any) -> Any:
    ax, order = axes(ax), np.argsort(-size)
    size, weights = size[order], weights[order]
    whole = np.isclose(weights, 1)
    kinds = {
        "left out": (weights == 0, GREY, ".", 4),
        "drawn, and weighted up": ((weights > 0) & ~whole, GREEN, "^", 22),
        "kept": (whole, BLUE, "o", 12),
    }
    for name, (chosen, colour, marker, area) in kinds.items():
        ranks = np.flatnonzero(chosen)[:: 1 + len(size) // MOST_POINTS]
        if len(ranks):
            ax.scatter(
                ranks, size[ranks], area, colour, marker=marker, label=f"{name}: {chosen.sum():,}"
            )
    return finish(ax, "rows, largest gradient first", "|g|", legend=True)


def bars(values: pd.Series, xlabel: str, ax: Any) -> Any:
    ax = axes(ax, (6.4, 1 + 0.28 * len(values)))
    ax.barh(range(len(values)), values, color=np.where(values < 0, NEGATIVE, POSITIVE))
    name_ticks(ax.yaxis, values.index)
    ax.set_ylim(len(values) - 0.4, -0.6)
    return finish(ax, xlabel)
