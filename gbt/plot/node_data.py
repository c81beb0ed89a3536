"""Draw the rows that reach one node, after Parr and Grover's dtreeviz."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.kernels.types import Floats, Ints
from gbt.plot.classes import Classes, class_colours
from gbt.plot.style import BLUE, GREY, RED, finish, number, short, some_rows, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 1000
MOST_BARS = 20
MOST_NAMES = 6


class Targets(NamedTuple):
    """y, as numbers or as the codes of `classes`."""

    values: Floats
    classes: Classes | None


class Column(NamedTuple):
    """The column that a node tests."""

    values: Floats  # [row of the table] numbers or codes, and NaN where it is missing
    words: Callable[[float], str] = number  # It writes a value.
    is_categorical: bool = False


class NodeData(NamedTuple):
    """The rows that reach a node, and how its test parts them. A leaf has only rows."""

    rows: Ints
    column: Column | None = None
    branches: Sequence[Ints] = ()  # the rows that go to each child
    threshold: float = np.nan


class Placement(NamedTuple):
    """Where a node's rows lie along its panel."""

    x: Floats  # [row of the table]
    edges: Floats  # of the bars
    cuts: list[float]  # where the test parts the rows
    ticks: dict[float, str]


def _place_numbers(data: NodeData, column: Column) -> Placement:
    values = column.values[data.rows]
    finite = values[np.isfinite(values)]
    cuts = [data.threshold] if np.isfinite(data.threshold) else []
    seen = np.append(finite, cuts)
    low, high = (seen.min(), seen.max()) if len(seen) else (0.0, 0.0)
    step = (high - low) / MOST_BARS or 1.0
    # One edge lies just above the threshold, so that no bar holds rows of both sides.
    anchor = np.nextafter(cuts[0] if cuts else low, np.inf)
    n_below = int((anchor - low) / step) + 1
    n_above = int((high - anchor) / step) + 1
    edges = anchor + step * np.arange(-n_below, n_above + 1)
    ticks = {end: column.words(end) for end in (low, high)} if len(seen) else {}
    x = column.values.clip(low, high)  # An infinite value is drawn at the end.
    if np.isnan(values).any():
        edges = np.append(edges, edges[-1] + step * np.array([5, 7]))
        x = np.where(np.isnan(x), edges[-1] - step, x)
        ticks[edges[-1] - step] = "missing"
        ticks.pop(high, None)  # There is no room for both.
    return Placement(x, edges, cuts, ticks)


def _place_categories(data: NodeData, column: Column) -> Placement:
    """Put the categories side by side, with those of each branch together."""
    codes = np.nan_to_num(column.values, nan=-1)
    place_of: dict[float, int] = {}
    ends = []
    for rows in [*data.branches, data.rows]:  # Some rows may have no branch.
        for code in np.unique(codes[rows]).tolist():
            place_of.setdefault(code, len(place_of))
        ends.append(len(place_of) - 0.5)
    x = np.full(len(codes), np.nan)
    x[data.rows] = [place_of[code] for code in codes[data.rows].tolist()]
    every = 1 + (len(place_of) - 1) // MOST_NAMES if place_of else 1
    letters = 26 // max(min(len(place_of), MOST_NAMES), 2)
    ticks = {
        float(place): short("missing" if code < 0 else column.words(code), letters)
        for code, place in list(place_of.items())[::every]
    }
    edges = np.arange(-0.5, max(len(place_of), 1), dtype=float)
    return Placement(x, edges, ends[: len(data.branches) - 1], ticks)


def _draw_counts(ax: Axes, x: Floats, codes: Floats, edges: Floats, n_classes: int) -> None:
    """Stack each class's count of rows in each bar."""
    below = np.zeros(len(edges) - 1)
    for code, colour in enumerate(class_colours(n_classes)):
        counts, _ = np.histogram(x[codes == code], edges)
        ax.stairs(below + counts, edges, baseline=below, fill=True, color=colour)
        below = below + counts
    ax.set_ylim(0, 1.05 * max(below.max(), 1))
    whole_ticks(ax.yaxis)


def _draw_dots(ax: Axes, x: Floats, y: Floats, jitter: float) -> None:
    shown = some_rows(len(x), MOST_DOTS)
    shifts = np.random.default_rng(0).uniform(-jitter, jitter, len(shown))
    ax.scatter(x[shown] + shifts, y[shown], 14 if len(x) < 30 else 6, BLUE, alpha=0.55, lw=0)


def _draw_mean(ax: Axes, y: Floats, low: float, high: float) -> None:
    if np.isfinite(y).any():
        mean = np.nanmean(y)
        ax.plot([low, high], [mean, mean], color=ax.xaxis.label.get_color(), linewidth=1.1)


def _draw_split(ax: Axes, data: NodeData, column: Column, targets: Targets) -> None:
    place = _place_categories if column.is_categorical else _place_numbers
    x, edges, cuts, ticks = place(data, column)
    y = targets.values
    if targets.classes is None:
        jitter = 0.25 * column.is_categorical
        _draw_dots(ax, x[data.rows], y[data.rows], jitter)
        for rows in data.branches:
            present = rows if column.is_categorical else rows[~np.isnan(column.values[rows])]
            spanned = x[present if len(present) else rows]
            if len(spanned):
                _draw_mean(ax, y[rows], spanned.min() - jitter, spanned.max() + jitter)
    else:
        _draw_counts(ax, x[data.rows], y[data.rows], edges, len(targets.classes))
    for cut in cuts:
        ax.axvline(cut, color=RED, linestyle="--", linewidth=1.2, label="threshold")
    ax.set_xlim(edges[0], edges[-1])
    ax.set_xticks(list(ticks), list(ticks.values()), parse_math=False)
    ax.locator_params("y", nbins=3)
    ax.yaxis.set_major_formatter(lambda value, _: number(value))


def _draw_leaf(ax: Axes, rows: Ints, targets: Targets, size: float) -> None:
    y = targets.values[rows]
    if targets.classes is None:
        _draw_dots(ax, np.zeros(len(y)), y, 0.3)
        _draw_mean(ax, y, -0.45, 0.45)
        ax.set_xlim(-0.5, 0.5)
    else:
        counts = np.bincount(y.astype(int), minlength=len(targets.classes))
        bars = ax.bar(range(len(counts)), counts, color=class_colours(len(counts)))
        if len(counts) <= 4:
            ax.bar_label(bars, fmt="{:,.0f}", fontsize=size)
        ax.set_ylim(0, 1.3 * max(counts.max(), 1))
        ax.spines["left"].set_visible(False)
    ax.set(xticks=[], yticks=[])


def draw_node(ax: Axes, data: NodeData, targets: Targets, size: float) -> None:
    """Draw y against the tested column, or for classes their counts. `size` is the font's."""
    if data.column is None:
        _draw_leaf(ax, data.rows, targets, size)
    else:
        _draw_split(ax, data, data.column, targets)
    if targets.classes is None:  # All nodes share a scale, so that their means can be compared.
        low, high = np.nanmin(targets.values), np.nanmax(targets.values)
        margin = 0.06 * (high - low) or 0.5
        ax.set_ylim(low - margin, high + margin)
    ax.tick_params(labelsize=size, length=2, pad=1, color=GREY)
    ax.spines[:].set_color(GREY)
    finish(ax)
