"""Draw where a model lost gain against exact search, and how two models drew apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from gbt.core.part import check_choice, check_number
from gbt.plot.inside import bars
from gbt.plot.style import BLUE, GREY, axes, finish, line_style, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_regret(
    regrets: pd.DataFrame, by: str = "depth", *, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw the share of the exact gain that was lost.

    Parameters
    ----------
    regrets : DataFrame
        From `model.regrets`, or some of its rows.
    by : {"depth", "round", "feature"}, default "depth"
        A depth's or a round's share is of its own exact gain. A feature has the regret of the nodes
        that exact search would have split on it, as a share of all the exact gain.
    top : int, default 15
        How many features to show.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("by", by, ["depth", "round", "feature"])
    check_number("top", top, 1, whole=True)
    if not isinstance(regrets, pd.DataFrame) or "regret" not in regrets:
        raise ValueError("plot_regret takes the table that model.regrets(X, y) returns")
    if regrets.empty:
        raise ValueError("there is no regret to draw: no node was split, or could have been")

    lost = 100 * regrets["regret"]
    within_reach = regrets["regret"] + regrets["gain"].clip(lower=0)
    if by == "feature":
        shares = lost.groupby(regrets["exact_feature"].map(str)).sum() / (within_reach.sum() or 1)
        return bars(shares.nlargest(top), "gain lost, in % of all the exact gain", ax)

    rounds = regrets["tree"] // regrets.attrs.get("trees_per_round", 1)
    groups = regrets["depth"] if by == "depth" else rounds
    shares = (lost.groupby(groups).sum() / within_reach.groupby(groups).sum()).fillna(0)
    ax = axes(ax)
    if by == "depth":
        ax.bar(shares.index, shares, color=BLUE)
    else:
        ax.plot(shares, color=BLUE, marker="o", markersize=2.5)
    ax.set_ylim(bottom=0)
    whole_ticks(ax.xaxis)
    return finish(ax, by, "gain lost, in % of the exact gain")


def gaps_by_round(gaps: pd.DataFrame, parting: int | None, ax: Axes | None) -> Axes:
    """Draw each column of `Divergence.gaps`, and mark the round in which the models part."""
    ax = axes(ax)
    for k, (name, gap) in enumerate(gaps.items()):
        ax.plot(
            gap, label=name, marker="o" if len(gap) == 1 else "", **line_style(k, gaps.shape[1])
        )
    if parting is not None:
        ax.axvline(parting, color=GREY, linewidth=1, linestyle=":", label=f"they part, {parting}")
    whole_ticks(ax.xaxis)
    return finish(ax, "round", "gap between a row's two predictions", legend=True)
