"""Curves over the rounds of training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gbt.objectives.metrics import higher_is_better
from gbt.plot.style import GREY, axes, finish, line_style, name_ticks, short


def _mark_best(ax: Any, best: int) -> None:
    ax.axvline(best, color=GREY, linewidth=1, linestyle=":", label=f"best round, {best}")


def plot_loss(model: Any, metric: str | None = None, *, ax: Any = None) -> Any:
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
    sets, metrics = zip(*(name.split("_", 1) for name in history))
    metric = metric or metrics[sets.index(sets[-1])]
    if metric not in metrics:
        raise ValueError(f"metric must be one of {sorted(set(metrics))}; got {metric!r}")
    ax = axes(ax)
    shown = [name for name, own in zip(sets, metrics) if own == metric]
    for k, name in enumerate(shown):
        curve = history[f"{name}_{metric}"]
        ax.plot(curve, label=name, marker="o" if len(curve) == 1 else "", **line_style(k))
    if shown[-1] != "train" and curve.notna().any():
        _mark_best(ax, curve.idxmax() if higher_is_better(metric) else curve.idxmin())
    return finish(ax, "round", metric, legend=True)


def spread(curves: Mapping[str, pd.DataFrame], metric: str, best: int, ax: Any) -> Any:
    """Each frame's mean over its columns, in a band of one standard deviation."""
    ax = axes(ax)
    for k, (name, frame) in enumerate(curves.items()):
        mean, width, style = frame.mean(axis=1), frame.std(axis=1).fillna(0), line_style(k)
        ax.plot(mean, label=name, **style)
        ax.fill_between(
            frame.index, mean - width, mean + width, color=style["color"], alpha=0.15, lw=0
        )
    _mark_best(ax, best)
    return finish(ax, "round", metric, legend=True)


def race(curves: Mapping[str, pd.DataFrame], metric: str, pair: Any) -> Any:
    """Each frame's `loss` against its rounds, and against its `seconds`."""
    pair = axes(pair, (10, 3.8), columns=2)
    for ax, across in zip(np.ravel(pair), ["round", "seconds"]):
        for k, (name, frame) in enumerate(curves.items()):
            style = line_style(k) | {"marker": "o" if len(frame) == 1 else ""}
            ax.plot(frame.get(across, frame.index), frame["loss"], label=name, **style)
        finish(ax, across, f"held-out {metric}", legend=across == "round")
    return pair


def differences(table: pd.DataFrame, ranks: pd.Series, baseline: Any, ax: Any) -> Any:
    """A row for each table, and on it each model's difference from the baseline."""
    base = table[table["model"] == baseline].set_index("table")["loss"].abs()
    others = [name for name in table["model"].unique() if name != baseline]
    ax = axes(ax, (7.2, 1.6 + len(base) * (0.14 + 0.13 * len(others))))
    ax.axvline(0, color=GREY, label=f"{short(baseline)}: mean rank {ranks[baseline]:.2f}")
    for k, name in enumerate(others):
        rows, colour = table[table["model"] == name].set_index("table"), line_style(k)["color"]
        mean, low, high = (100 * rows[part] / base for part in ("difference", "low", "high"))
        heights = np.arange(len(base)) + 0.7 * ((k + 0.5) / len(others) - 0.5)
        ax.hlines(heights, low, high, color=colour)
        label = f"{short(name)}: mean rank {ranks[name]:.2f}"
        ax.plot(mean, heights, "osD^v"[k % 5], color=colour, markersize=5, label=label)
        for height in heights[rows["error"] != ""]:
            ax.text(0, height, " failed", color=colour, va="center", size="small")
    name_ticks(ax.yaxis, base.index)
    ax.set_ylim(len(base) - 0.5, -0.5)
    ax.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    metrics = " or ".join(table["metric"].unique())
    return finish(ax, f"held-out {metrics}, in % above the baseline's, with a 95% interval")


def plot_communication(models: Mapping[str, Any], *, ax: Any = None) -> Any:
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
        ax.plot(sent["bytes"].clip(lower=1), label=label, **line_style(k))
    ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    return finish(ax, "round", "bytes that a worker sends", legend=True)
