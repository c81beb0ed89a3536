"""Draw curves over the rounds of training, and the results of experiments."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.objectives.metrics import higher_is_better
from gbt.plot.style import (
    GREY,
    Panels,
    axes,
    finish,
    line_style,
    name_ticks,
    panels,
    short,
    whole_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.base import Model

MARKERS = "osD^v"


def _mark_best(ax: Axes, best: int) -> None:
    ax.axvline(best, color=GREY, linewidth=1, linestyle=":", label=f"best round, {best}")


def _marker_for(n_points: int) -> str:
    """A line of one point would be invisible, so that point gets a marker."""
    return "o" if n_points == 1 else ""


def curves_by_metric(history: pd.DataFrame) -> dict[str, dict[str, pd.Series]]:
    """Sort the columns of `history_`, named "<data set>_<metric>", by metric and then by set."""
    curves: dict[str, dict[str, pd.Series]] = {}
    for name, curve in history.items():
        data_set, metric = name.split("_", 1)
        curves.setdefault(metric, {})[data_set] = curve
    return curves


def plot_loss(model: Model, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw `history_`, a line for each data set, and mark the last one's best round.

    Parameters
    ----------
    model : fitted estimator
    metric : str, optional
        By default the first that was recorded.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    history = model.history_
    if history.empty:
        raise ValueError("this model has no history_: it was imported, or has no rounds")
    curves = curves_by_metric(history)
    # AdaBoost.R2 records another metric for its training rows than for the other data sets.
    held_out = [name for name, by_set in curves.items() if set(by_set) != {"train"}]
    metric = metric or (held_out or list(curves))[0]
    if metric not in curves:
        raise ValueError(f"metric must be one of {sorted(curves)}; got {metric!r}")
    ax = axes(ax)
    for k, (name, curve) in enumerate(curves[metric].items()):
        style = line_style(k, len(curves[metric]))
        ax.plot(curve, label=name, marker=_marker_for(len(curve)), **style)
    last_name, last_curve = list(curves[metric].items())[-1]
    if last_name != "train" and last_curve.notna().any():
        is_score = higher_is_better(metric, is_loss=model.eval_metric is None)
        _mark_best(ax, last_curve.idxmax() if is_score else last_curve.idxmin())
    whole_ticks(ax.xaxis)
    return finish(ax, "round", metric, legend=True)


def spread(curves: Mapping[str, pd.DataFrame], metric: str, best: int, ax: Axes | None) -> Axes:
    """Draw each frame's mean over its columns, in a band of one standard deviation."""
    ax = axes(ax)
    for k, (name, frame) in enumerate(curves.items()):
        mean = frame.mean(axis=1)
        deviation = frame.std(axis=1).fillna(0)
        style = line_style(k, len(curves))
        ax.plot(mean, label=name, **style)
        low, high = mean - deviation, mean + deviation
        ax.fill_between(frame.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
    _mark_best(ax, best)
    whole_ticks(ax.xaxis)
    return finish(ax, "round", metric, legend=True)


def race(curves: Mapping[str, pd.DataFrame], metric: str, pair: Panels | None) -> Panels:
    """Draw each frame's `loss` against its rounds, and against its `seconds`."""
    drawn = panels(pair, (10, 3.8), 2)
    for ax, across in zip(drawn, ["round", "seconds"]):
        for k, (name, frame) in enumerate(curves.items()):
            x = frame.get(across, frame.index)
            style = line_style(k, len(curves))
            ax.plot(x, frame["loss"], label=name, marker=_marker_for(len(frame)), **style)
        finish(ax, across, f"held-out {metric}", legend=across == "round")
    whole_ticks(drawn[0].xaxis)
    return drawn if pair is None else pair


def differences(table: pd.DataFrame, ranks: pd.Series, baseline: Hashable, ax: Axes | None) -> Axes:
    """Draw a row for each table, and on it each model's difference from the baseline."""
    base_loss = table[table["model"] == baseline].set_index("table")["loss"].abs()
    others = [name for name in table["model"].unique() if name != baseline]
    ax = axes(ax, (7.2, 1.6 + len(base_loss) * (0.14 + 0.13 * len(others))))
    ax.axvline(0, color=GREY, label=f"{short(baseline)}: mean rank {ranks[baseline]:.2f}")
    for k, name in enumerate(others):
        rows = table[table["model"] == name].set_index("table")
        mean, low, high = (100 * rows[part] / base_loss for part in ("difference", "low", "high"))
        heights = np.arange(len(base_loss)) + 0.7 * ((k + 0.5) / len(others) - 0.5)
        colour = line_style(k, len(others))["color"]
        ax.hlines(heights, low, high, color=colour)
        label = f"{short(name)}: mean rank {ranks[name]:.2f}"
        ax.plot(mean, heights, MARKERS[k % len(MARKERS)], color=colour, markersize=5, label=label)
        for height in heights[rows["error"] != ""]:
            ax.text(0, height, " failed", color=colour, va="center", size="small")
    name_ticks(ax.yaxis, base_loss.index)
    ax.set_ylim(len(base_loss) - 0.5, -0.5)
    ax.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    metrics = " or ".join(table["metric"].unique())
    return finish(ax, f"held-out {metrics}, in % above the baseline's, with a 95% interval")


def plot_communication(models: Mapping[str, Model], *, ax: Axes | None = None) -> Axes:
    """Draw the bytes that models from `gbt.dask.fit` sent in each round.

    Parameters
    ----------
    models : dict
        A name for each model, such as its strategy.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    for k, (name, model) in enumerate(models.items()):
        sent = model.communication_
        label = f"{name}: {np.median(sent['exchanges']):.0f} exchanges a round"
        ax.plot(sent["bytes"].clip(lower=1), label=label, **line_style(k, len(models)))
    ax.set_yscale("log")
    whole_ticks(ax.xaxis)
    return finish(ax, "round", "bytes that a worker sends", legend=True)
