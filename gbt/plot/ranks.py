"""Draw the models' mean ranks with their critical difference (Demšar 2006, figure 1a)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.kernels.types import Floats
from gbt.plot.style import BLUE, GREY, ORANGE, axes, finish, for_font, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BETWEEN_BARS = 0.45  # Heights are in lines of text, downwards from the scale.


def _groups(ranks: Floats, reach: float) -> list[tuple[float, float]]:
    """The ends of each longest run of the ascending ranks that spans less than `reach`."""
    groups = []
    covered = 0
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + reach)) - 1
        if last > max(first, covered):
            groups.append((float(rank), float(ranks[last])))
            covered = last
    return groups


def rank_diagram(
    ranks: pd.Series, difference: float, any_differ: bool, caption: str, ax: Axes | None
) -> Axes:
    """`ranks` ascend. Unless Friedman's test found that `any_differ`, one bar joins them all."""
    n_models = len(ranks)
    groups = _groups(ranks.to_numpy(), difference if any_differ else np.inf)
    n_on_left = (n_models + 1) // 2
    first_name = 0.9 + BETWEEN_BARS * len(groups)
    bottom = first_name + n_on_left - 0.4
    ax = axes(ax, for_font(7.2, 1.5 + 0.25 * bottom))

    # The scale runs on if the critical difference is longer than it, as with a few tables.
    margin = 0.04 * max(n_models - 1, difference)
    left, right = 1 - margin, max(n_models, 1 + difference) + margin
    for place, (name, rank) in enumerate(ranks.items()):
        is_left = place < n_on_left
        depth = first_name + (place if is_left else n_models - 1 - place)
        edge = left if is_left else n_models + margin
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=1, clip_on=False)
        ax.annotate(
            f"{short(name)} ({rank:.2f})",
            (edge, depth),
            xytext=(-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for place, ends in enumerate(groups):
        depth = 0.5 + BETWEEN_BARS * place
        ax.plot(ends, [depth, depth], color=BLUE, linewidth=4, solid_capstyle="round", gid="group")

    ruler = -1.7
    ax.plot([1, 1 + difference], [ruler, ruler], color=ORANGE, marker="|", gid="ruler")
    ax.text(1, ruler - 0.3, f"critical difference, {difference:.2f}", va="bottom", size="small")
    ax.set(xlim=(left, right), ylim=(bottom, ruler - 1.2), yticks=[])
    ax.set_xticks(range(1, n_models + 1))
    ax.xaxis.tick_top()
    finish(ax, caption)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, position=("data", 0), bounds=(1, n_models))
    return ax
