"""Draw one tree."""

from __future__ import annotations

import textwrap
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import TableOrDataset
from gbt.model.tree import Tree
from gbt.plot.style import GREY, RED, axes, finish, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

    from gbt.estimators.fitted import FittedModel

INK = "#1A1A1A"
PLAIN = "#F2F2F2"
CUT = "#FFFFFF"
FALLING, RISING = "#FBE3B0", "#C6E2F5"  # These are tints of NEGATIVE and POSITIVE.
CLASS_TINTS = [FALLING, RISING, "#C4E8DC", "#EED3E2"]
LEAF_INCHES = 0.82
LEVEL_INCHES = 1.15
FONT_SIZE = 9.0
MOST_LEAVES = 256
MOST_NUMBERED = 64  # `plot_growth` has no room to number the splits of more leaves.

# Each node that is shown has an x and a level.
Places = dict[int, tuple[float, int]]


def _chosen_tree(model: FittedModel | Tree, index: int) -> Tree:
    trees = [model] if isinstance(model, Tree) else model.trees_
    if not trees:
        raise ValueError("this model has no trees")
    check_number("tree", index, -len(trees), len(trees) - 1, whole=True)
    return trees[index]


def _lay_out(
    tree: Tree,
    root: int = 0,
    max_depth: int | None = None,
    splits: int | None = None,
    path: Collection[int] = (),
) -> tuple[Places, int]:
    """Put the lowest nodes a unit apart, and each parent between its children.

    No node on the `path` is cut. Returns the places, and the number of the lowest nodes.
    """
    left = tree.nodes["left"].tolist()
    places: Places = {}
    parents = []
    waiting = [(root, 0)]
    while waiting:
        node, level = waiting.pop()
        is_too_deep = max_depth is not None and level >= max_depth
        # The k-th split made the nodes 2k - 1 and 2k.
        is_too_late = splits is not None and left[node] >= 2 * splits
        if left[node] >= 0 and (node in path or not (is_too_deep or is_too_late)):
            parents.append((node, level))
            waiting += [(left[node] + 1, level + 1), (left[node], level + 1)]
        else:
            places[node] = len(places), level
    width = len(places)
    for node, level in reversed(parents):
        middle = (places[left[node]][0] + places[left[node] + 1][0]) / 2
        places[node] = middle, level
    return places, width


def _count_levels(places: Places) -> int:
    return 1 + max(level for _, level in places.values())


def _size_text(tree: Tree, node: int, sums: bool, separator: str) -> str:
    """Write a node's rows, and with `sums` its G and H. An imported tree may not know its rows."""
    record = tree.nodes[node]
    knows_rows = tree.nodes["n"][0] > 0
    if not sums:
        return f"n {record['n']:,}" if knows_rows else f"H {record['H']:z.3g}"
    text = f"H {record['H'] * tree._weight_unit:z.3g}"
    if tree.votes is None:
        is_rounding = abs(record["G"]) <= 1e-11 * np.abs(tree.nodes["G"]).max()
        text = f"G {0 if is_rounding else record['G']:z.3g}{separator}{text}"
    return f"n {record['n']:,}\n{text}" if knows_rows else text


def _split_label(tree: Tree, node: int, sums: bool) -> str:
    record = tree.nodes[node]
    column = tree.column_of(node)
    name = tree.schema.title(column)
    # A long name or set is shortened, but a threshold never is.
    rule = tree.describe(node).removeprefix(name).strip()
    if column in tree.schema.categories:
        rule = short(rule, 40)
    name = short(name, max(20, 62 - len(rule)))
    test = textwrap.fill(f"{name} {rule}", 22, break_on_hyphens=False)
    gain = record["gain"] * tree._weight_unit
    footer = f"#{node}"
    if tree.schema.had_gaps(column):
        footer += f" · missing: {'yes' if tree.shown_nodes['missing_left'][node] else 'no'}"
    return f"{test}\ngain {gain:z.3g} · {_size_text(tree, node, sums, ' · ')}\n{footer}"


def _value_text(tree: Tree, node: int, classes: np.ndarray | None) -> tuple[str, str]:
    """Write what a node predicts, and choose the colour of its box."""
    if tree.vector:
        text = "\n".join(f"{step:+z.2g}" for step in tree.values[node, :3])
        return (f"{text} …" if tree.values.shape[1] > 3 else text), PLAIN
    if tree.votes is not None:
        best = int(tree.votes[node].argmax())
        text = short(f"class {best}" if classes is None else classes[best], 9)
        if tree.votes.min() >= 0:  # These are shares. AdaBoost's votes can be negative.
            text += f"\n{tree.votes[node, best]:.0%}"
        return text, CLASS_TINTS[best % len(CLASS_TINTS)]
    value = tree.nodes["value"][node]
    text = f"{value:+z.3g}"
    n_slopes = 0 if tree.linear is None else int((tree.linear.features[node] >= 0).sum())
    if n_slopes:
        text += f"\n+ {n_slopes} {'slope' if n_slopes == 1 else 'slopes'}"
    return text, RISING if value > 0 else FALLING if value < 0 else PLAIN


def _leaf_label(tree: Tree, node: int, classes: np.ndarray | None, sums: bool) -> tuple[str, str]:
    """Write a leaf, and choose its colour."""
    value, colour = _value_text(tree, node, classes)
    size = _size_text(tree, node, sums, "\n")
    return f"{value}\n{size}\n#{node}", colour


def _count_leaves(tree: Tree) -> list[int]:
    """[node] how many leaves lie under it."""
    counts = [1] * len(tree.nodes)
    for node, left in reversed(list(enumerate(tree.nodes["left"].tolist()))):
        if left >= 0:
            counts[node] = counts[left] + counts[left + 1]
    return counts


def _cut_label(tree: Tree, node: int, n_leaves: int, sums: bool) -> str:
    """Write a branch that is not shown. It has no value, since no row gets the node's own."""
    size = _size_text(tree, node, sums, "\n")
    return f"{n_leaves:,} leaves\n{size}\n#{node} …"


def _draw_stumps(ax: Axes, x: float, level: int) -> None:
    """Draw the starts of the two edges that were cut off below a node."""
    xs = [x - 0.3, x, x + 0.3]
    ys = [-level - 0.48, -level, -level - 0.48]
    ax.plot(xs, ys, color=GREY, linewidth=1.0, linestyle="--", zorder=1)


def _draw_edges(ax: Axes, tree: Tree, places: Places, path: set[int]) -> None:
    for node, (x, level) in places.items():
        left = int(tree.nodes["left"][node])
        if left not in places:
            continue
        for child in left, left + 1:
            colour, width = (RED, 2.5) if child in path else (GREY, 1.0)
            xs = [x, places[child][0]]
            ax.plot(xs, [-level, -level - 1], color=colour, linewidth=width, zorder=1)


def _label_edges(ax: Axes, tree: Tree, places: Places, size: float) -> None:
    for node, (x, level) in places.items():
        left = int(tree.nodes["left"][node])
        if left not in places:
            continue
        for child, word, side in (left, "yes ", "right"), (left + 1, " no", "left"):
            middle = (x + places[child][0]) / 2
            ax.text(middle, -level - 0.5, word, ha=side, va="bottom", size=size, style="italic")


def _frame(ax: Axes, width: int, places: Places) -> None:
    ax.set(xlim=(-0.6, width - 0.4), ylim=(0.5 - _count_levels(places), 0.5))
    ax.set_axis_off()
    finish(ax)


def _shrink_to_fit(ax: Axes, texts: list[tuple[Text, float]]) -> float:
    """Make the font small enough for each text to fit its width, in units of x. Return its size."""
    (x0, y0), (x1, y1) = ax.transData.transform([(0, 0), (1, 1)])
    padding = FONT_SIZE * ax.figure.dpi / 72
    scale = 1.0
    for text, room in texts:
        box = text.get_window_extent()
        scale = min(scale, room * (x1 - x0) / (box.width + padding))
        scale = min(scale, 0.75 * (y1 - y0) / (box.height + padding))
    for text, _ in texts:
        text.set_fontsize(FONT_SIZE * scale)
    return FONT_SIZE * scale


def plot_tree(
    model: FittedModel | Tree,
    tree: int = 0,
    *,
    max_depth: int | None = 4,
    node: int = 0,
    X: TableOrDataset | None = None,
    row: int = 0,
    sums: bool = False,
    splits: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree. A row goes left where a node's test is true.

    Parameters
    ----------
    model : fitted estimator or Tree
    tree : int, default 0
        Its place in `trees_`.
    max_depth : int or None, default 4
        How many levels of splits to show. A branch that is cut off has a dashed box, which
        gives its number of leaves.
    node : int, default 0
        The node to start from.
    X, row : table and int, optional
        Highlight the path of this row of X. It is drawn to its leaf, however deep that is.
    sums : bool, default False
        Show each node's G and H.
    splits : int, optional
        Show only the first so many splits, in the order that they were made.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    drawn = _chosen_tree(model, tree)
    check_number("node", node, 0, len(drawn.nodes) - 1, whole=True)
    if splits is not None:
        check_number("splits", splits, 0, whole=True)
    if X is None:
        path = set()
    elif isinstance(model, Tree):
        leaves = drawn.apply(X)
        check_number("row", row, -len(leaves), len(leaves) - 1, whole=True)
        path = set(drawn.path_to(leaves[row]))
    else:
        path = set(model.path(X, row, tree).index)
    places, width = _lay_out(drawn, node, max_depth, splits, path)
    if width > MOST_LEAVES:
        raise ValueError(f"{width} leaves do not fit in a picture: lower max_depth, or pick a node")

    level_inches = LEVEL_INCHES + 0.4 if sums else LEVEL_INCHES
    ax = axes(ax, (max(4.0, LEAF_INCHES * width + 0.3), level_inches * _count_levels(places)))
    _draw_edges(ax, drawn, places, path)
    texts = []
    n_leaves = _count_leaves(drawn)
    for shown, (x, level) in places.items():
        left = drawn.nodes["left"][shown]
        room = 1.0
        outline = "solid"
        if left in places:
            label, colour, room = _split_label(drawn, shown, sums), PLAIN, 2.0
        elif left >= 0:
            label, colour = _cut_label(drawn, shown, n_leaves[shown], sums), CUT
            outline = "dashed"
            _draw_stumps(ax, x, level)
        else:
            label, colour = _leaf_label(drawn, shown, getattr(model, "classes_", None), sums)
        edge = {"edgecolor": RED, "linewidth": 2} if shown in path else {"edgecolor": GREY}
        box = {"boxstyle": "round,pad=0.3", "facecolor": colour, "linestyle": outline, **edge}
        text = ax.text(x, -level, label, ha="center", va="center", color=INK, bbox=box)
        text.set(fontsize=FONT_SIZE, in_layout=False)
        texts.append((text, room))
    _frame(ax, width, places)
    font_size = _shrink_to_fit(ax, texts)
    _label_edges(ax, drawn, places, 0.9 * font_size)
    return ax


def plot_growth(model: FittedModel | Tree, tree: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw a tree's outline, with its splits numbered in the order that they were made.

    Parameters
    ----------
    model : fitted estimator or Tree
    tree : int, default 0
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    drawn = _chosen_tree(model, tree)
    places, width = _lay_out(drawn)
    ax = axes(ax, (min(14, max(4, 0.3 * width)), min(10, 0.5 * drawn.depths.max() + 1)))
    _draw_edges(ax, drawn, places, set())
    x, level = np.array([places[node] for node in range(len(drawn.nodes))]).T
    is_split = drawn.nodes["left"] >= 0
    order = (drawn.nodes["left"] + 1) // 2
    area = 230 if width <= MOST_NUMBERED else 20
    ax.scatter(x[~is_split], -level[~is_split], 14, GREY, marker="s")
    ax.scatter(x[is_split], -level[is_split], area, order[is_split], cmap="cividis", zorder=2)
    if width <= MOST_NUMBERED:
        for node in np.flatnonzero(is_split):
            ink = "white" if order[node] <= max(1, width / 2) else INK
            ax.text(x[node], -level[node], order[node], ha="center", va="center", size=8, color=ink)
    _frame(ax, width, places)
    return ax
