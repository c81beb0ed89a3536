"""Draw measures of an experiment against the values of one parameter."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.kernels.types import Floats
from gbt.plot.style import Panels, finish, line_style, name_ticks, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDE_RANGE = 16  # Values whose largest is so many times their least get a log scale.
MOST_TICKS = 12


def _place_on_axis(ax: Axes, values: pd.Series) -> Floats:
    """Numbers stand at their values. Any other values stand side by side, in the order given."""
    if not all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values):
        places, names = pd.factorize(values.map(str))
        name_ticks(ax.xaxis, names, rotation=30 if sum(map(len, names)) > 50 else 0)
        return places.astype(float)

    places = values.to_numpy(float)
    distinct = np.unique(places)
    if 0 < WIDE_RANGE * distinct[0] <= distinct[-1]:
        ax.set_xscale("log")
    if len(distinct) <= MOST_TICKS:
        ax.set_xticks(distinct, [f"{value:.4g}" for value in distinct])
        ax.set_xticks([], minor=True)
    return places


def sweep(
    values: pd.Series, lines: list[str], bands: Mapping[str, pd.DataFrame], given: Panels | None
) -> Panels:
    """Draw a panel for each frame of `middle`, `low` and `high`.

    The frames have a row for each of `values`, and `lines` names the line that it belongs to.
    """
    drawn = panels(given, (6.4 if len(bands) == 1 else 10, 3.8), len(bands))
    names = list(dict.fromkeys(lines))
    for ax, (title, band) in zip(drawn, bands.items()):
        points = band.assign(x=_place_on_axis(ax, values), line=lines).sort_values("x")
        for k, name in enumerate(names):
            line = points[points["line"] == name]
            style = line_style(k, len(names))
            ax.plot(line["x"], line["middle"], marker="o", markersize=4, label=name, **style)
            edges = line["low"], line["high"]
            ax.fill_between(line["x"], *edges, color=style["color"], alpha=0.15, linewidth=0)
        finish(ax, str(values.name), title, legend=len(names) > 1 and ax is drawn[0])
    if given is not None:
        return given
    return drawn[0] if len(drawn) == 1 else drawn
