"""Lay out and draw a tree of boxes. `gbt.plot.trees` and `gbt.plot.book_trees` fill them in."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gbt.plot.classes import name_classes
from gbt.plot.node_data import NodeData, Targets, draw_node
from gbt.plot.style import GREY, RED, axes, finish, font_size, for_font

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

INK = "#1A1A1A"
PLAIN = "#F2F2F2"
CUT = "#FFFFFF"
LEAF_INCHES = 0.82
LEVEL_INCHES = 1.15
DATA_INCHES = 1.1, 2.3  # what a leaf and a level take when the nodes show their data
MOST_LEAVES = 256
MOST_LEAVES_WITH_DATA = 64

# Each node that is shown has an x and a level. It is drawn at the height of minus its level.
Places = dict[int, tuple[float, int]]


@dataclass
class Box:
    """One node of a picture."""

    label: str
    colour: str = PLAIN
    children: dict[int, str] = field(default_factory=dict)  # each with the word on its edge
    is_cut: bool = False  # whether it stands for a branch that is not shown
    is_on_path: bool = False
    data: NodeData | None = None


def lay_out(children: Mapping[int, Collection[int]], root: int) -> tuple[Places, int]:
    """Put the lowest nodes a unit apart, and each parent midway between its outer children.

    Returns the places, and the number of the lowest nodes.
    """
    places: Places = {}
    parents = []
    waiting = [(root, 0)]
    while waiting:
        node, level = waiting.pop()
        if children[node]:
            parents.append((node, level))
            waiting += [(child, level + 1) for child in reversed(list(children[node]))]
        else:
            places[node] = len(places), level
    width = len(places)
    for node, level in reversed(parents):
        xs = [places[child][0] for child in children[node]]
        places[node] = (xs[0] + xs[-1]) / 2, level
    return places, width


def _count_levels(places: Places) -> int:
    return 1 + max(level for _, level in places.values())


def frame(ax: Axes, width: int, places: Places) -> None:
    """Show all the places, and no axis."""
    ax.set(xlim=(-0.6, width - 0.4), ylim=(0.5 - _count_levels(places), 0.5))
    ax.set_axis_off()
    finish(ax)


def _draw_edges(ax: Axes, boxes: dict[int, Box], places: Places, has_data: bool) -> list[Text]:
    """Join each node to its children, and return the words on the edges.

    A branch that is cut off gets the starts of two edges.
    """
    # With data, an edge runs from below a node's panel to the top of its child's label.
    below, above = (0.33, 0.42) if has_data else (0.0, 0.0)
    words = []
    for node, (x, level) in places.items():
        top, bottom = -level - below, -level - 1 + above
        if boxes[node].is_cut and not has_data:
            ys = [-level - 0.48, top, -level - 0.48]
            ax.plot([x - 0.3, x, x + 0.3], ys, color=GREY, linewidth=1.0, linestyle="--", zorder=1)
        for child, word in boxes[node].children.items():
            colour, width = (RED, 2.5) if boxes[child].is_on_path else (GREY, 1.0)
            end = places[child][0]
            ax.plot([x, end], [top, bottom], color=colour, linewidth=width, zorder=1)
            if len(boxes[node].children) == 2:
                side, padded = ("right", f"{word} ") if end < x else ("left", f" {word}")
                text = ax.text((x + end) / 2, (top + bottom) / 2, padded, ha=side, va="bottom")
            else:  # Many edges have room for their words only near their lower ends.
                height = 0.42 * top + 0.58 * bottom
                text = ax.text(0.42 * x + 0.58 * end, height, word, ha="center", va="center")
                text.set_bbox({"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1})
            text.set_fontstyle("italic")
            words.append(text)
    return words


def _draw_label(ax: Axes, box: Box, x: float, y: float) -> Text:
    edge = {"edgecolor": RED, "linewidth": 2} if box.is_on_path else {"edgecolor": GREY}
    outline = "dashed" if box.is_cut else "solid"
    patch = {"boxstyle": "round,pad=0.3", "facecolor": box.colour, "linestyle": outline, **edge}
    return ax.text(x, y, box.label, ha="center", va="center", color=INK, bbox=patch, zorder=6)


def _fitting_size(ax: Axes, rooms: dict[Text, float], height: float) -> float:
    """Find the font size at which each text fits its width and the height, in the axes' units."""
    (x0, y0), (x1, y1) = ax.transData.transform([(0, 0), (1, 1)])
    size = 0.9 * font_size()
    padding = size * ax.figure.dpi / 72
    scale = 1.0
    for text, room in rooms.items():
        text.set(fontsize=size, in_layout=False)
        extent = text.get_window_extent()
        scale = min(scale, room * (x1 - x0) / (extent.width + padding))
        scale = min(scale, height * (y1 - y0) / (extent.height + padding))
    return size * scale


def draw(
    boxes: dict[int, Box],
    root: int,
    ax: Axes | None,
    targets: Targets | None = None,
    title: str = "",
) -> Axes:
    """Draw the boxes. With `targets`, each node's data is drawn below its label."""
    places, width = lay_out({node: box.children for node, box in boxes.items()}, root)
    has_data = targets is not None
    if width > (MOST_LEAVES_WITH_DATA if has_data else MOST_LEAVES):
        raise ValueError(f"{width} leaves do not fit in a picture: lower max_depth, or pick a node")
    leaf_inches, level_inches = DATA_INCHES if has_data else (LEAF_INCHES, LEVEL_INCHES)
    n_lines = max(box.label.count("\n") + 1 for box in boxes.values())
    level_inches += (0.45 if has_data else 0.2) * max(n_lines - 3, 0)
    across = max(4.0, leaf_inches * width + 0.3)
    down = level_inches * _count_levels(places) + 0.3 * bool(title)
    ax = axes(ax, for_font(across, down))

    rooms = {}
    for node, (x, level) in places.items():
        box = boxes[node]
        text = _draw_label(ax, box, x, 0.32 * has_data - level)
        rooms[text] = 2.0 if box.children else 1.0
    words = _draw_edges(ax, boxes, places, has_data)
    ax.set_title(title, fontsize="medium")
    if targets is not None and targets.classes is not None:
        name_classes(ax, targets.classes, place="upper left")
    frame(ax, width, places)
    # The room for text is known only once the figure has been laid out.
    for text in rooms:
        text.set_in_layout(False)
    if layout := ax.figure.figure.get_layout_engine():
        layout.execute(ax.figure.figure)
    size = _fitting_size(ax, rooms, 0.32 if has_data else 0.78)
    for text in rooms:
        text.set_fontsize(size)
    for text in words:
        text.set_fontsize(0.9 * size)

    for node, (x, level) in places.items():
        data = boxes[node].data
        if targets is not None and data is not None:
            across = 1.4 if boxes[node].children else 0.6
            bounds = x - across / 2, -level - 0.22, across, 0.36
            panel = ax.inset_axes(bounds, transform=ax.transData, label=f"node {node}")
            draw_node(panel, data, targets, 0.85 * size)
    return ax
