"""Draw one tree."""

import textwrap
from typing import Any

import numpy as np

from gbt.core.part import check_number
from gbt.model.tree import Tree
from gbt.plot.style import GREY, RED, axes, finish, short

INK, SPLIT = "#1A1A1A", "#F2F2F2"
FALLING, RISING = "#FBE3B0", "#C6E2F5"  # tints of NEGATIVE and POSITIVE
LEAF_INCHES, LEVEL_INCHES, FONT = 0.82, 1.15, 9.0
Places = dict[int, tuple[float, int]]


def _pick(model: Any, index: int) -> Tree:
    trees = [model] if isinstance(model, Tree) else model.trees_
    if not trees:
        raise ValueError("this model has no trees")
    check_number("tree", index, -len(trees), len(trees) - 1, whole=True)
    return trees[index]


def _lay_out(tree: Tree, root: int, max_depth: float, splits: float = np.inf) -> tuple[Places, int]:
    """Each shown node's (x, level): the lowest ones a unit apart, a parent between its children."""
    left = [child if child < 2 * splits else -1 for child in tree.nodes["left"].tolist()]
    order, stack = [], [(root, 0)]
    while stack:
        order.append(stack.pop())
        node, level = order[-1]
        if left[node] >= 0 and level < max_depth:
            stack += [(left[node] + 1, level + 1), (left[node], level + 1)]
    ends = [(node, level) for node, level in order if left[node] < 0 or level >= max_depth]
    places: Places = {node: (x, level) for x, (node, level) in enumerate(ends)}
    for node, level in reversed(order):
        if node not in places:
            places[node] = (places[left[node]][0] + places[left[node] + 1][0]) / 2, level
    return places, len(ends)


def _label(tree: Tree, node: int, is_end: bool, classes: Any, sums: bool) -> tuple[str, str]:
    """A node's text, and the colour of its box."""
    record, unit = tree.nodes[node], tree._weight_unit
    size = f"n {record['n']:,}" if tree.nodes["n"][0] else f"H {record['H']:z.3g}"
    if sums:
        g = record["G"] * (abs(record["G"]) > 1e-11 * np.abs(tree.nodes["G"]).max())
        both = [f"G {g:z.3g}"] * (tree.votes is None) + [f"H {record['H'] * unit:z.3g}"]
        size = f"{size}\n" * bool(tree.nodes["n"][0]) + ("\n" if is_end else " · ").join(both)
    if not is_end:
        test, gain = textwrap.fill(short(tree.describe(node), 64), 22), record["gain"] * unit
        side = f" · missing: {'yes' if record['missing_left'] else 'no'}"
        side *= tree.schema.had_gaps(record["feature"])
        return f"{test}\ngain {gain:z.3g} · {size}\n#{node}{side}", SPLIT
    value = f"{record['value']:+z.3g}"
    colour = RISING if record["value"] > 0 else FALLING if record["value"] < 0 else SPLIT
    if tree.linear is not None and (terms := int((tree.linear.features[node] >= 0).sum())):
        value += f"\n+ {terms} slope{'s' * (terms > 1)}"
    if tree.vector:
        shown = [f"{step:+z.2g}" for step in tree.values[node, :3]]
        value, colour = "\n".join(shown) + " …" * (tree.values.shape[1] > 3), SPLIT
    elif tree.votes is not None:
        best = int(tree.votes[node].argmax())
        value = short(f"class {best}" if classes is None else classes[best], 9)
        value += f"\n{tree.votes[node, best]:.0%}" if tree.votes.min() >= 0 else ""
        colour = [FALLING, RISING, "#C4E8DC", "#EED3E2"][best % 4]
    return f"{value}\n{size}\n#{node}" + (" …" if record["left"] >= 0 else ""), colour


def _draw_edges(ax: Any, tree: Tree, places: Places, path: set[int]) -> None:
    for node, (x, level) in places.items():
        left = int(tree.nodes["left"][node])
        for child in (left, left + 1) if left in places else ():
            style = (
                {"color": RED, "linewidth": 2.5}
                if child in path
                else {"color": GREY, "linewidth": 1}
            )
            ax.plot([x, places[child][0]], [-level, -level - 1], zorder=1, **style)


def _label_edges(ax: Any, tree: Tree, places: Places, size: float) -> None:
    for node, (x, level) in places.items():
        left = int(tree.nodes["left"][node])
        for child, word, side in ((left, "yes ", "right"), (left + 1, " no", "left")):
            if left in places:
                middle = (x + places[child][0]) / 2, -level - 0.5
                ax.text(*middle, word, ha=side, va="bottom", size=size, style="italic")


def _frame(ax: Any, width: int, places: Places) -> None:
    levels = 1 + max(level for _, level in places.values())
    ax.set(xlim=(-0.6, width - 0.4), ylim=(0.5 - levels, 0.5))
    ax.set_axis_off()
    finish(ax)


def _shrink_to_fit(ax: Any, texts: list[tuple[Any, float]]) -> None:
    """Make the font small enough for each text to fit its width, in units of x."""
    (x0, y0), (x1, y1) = ax.transData.transform([(0, 0), (1, 1)])
    pad, scale = FONT * ax.figure.dpi / 72, 1.0
    for text, room in texts:
        box = text.get_window_extent()
        scale = min(
            scale, room * (x1 - x0) / (box.width + pad), 0.75 * (y1 - y0) / (box.height + pad)
        )
    for text, _ in texts:
        text.set_fontsize(FONT * scale)


def plot_tree(
    model: Any, tree: int = 0, *, max_depth: int | None = 4, node: int = 0, X: Any = None,
    row: int = 0, sums: bool = False, splits: int | None = None, ax: Any = None,
) -> Any:  # fmt: skip
    """Draw a tree. A row goes left where a node's test is true.

    Parameters
    ----------
    model : fitted estimator or Tree
    tree : int, default 0
        Its place in `trees_`.
    max_depth : int or None, default 4
        How many levels of splits to show. A node with more below it ends in "…".
    node : int, default 0
        The node to start from.
    X, row : table and int, optional
        Highlight the path of this row of X.
    sums : bool, default False
        Show each node's G and H.
    splits : int, optional
        Show the tree as it stood after its first so many splits.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    own = _pick(model, tree)
    check_number("node", node, 0, len(own.nodes) - 1, whole=True)
    if splits is not None:
        check_number("splits", splits, 0, whole=True)
    depth, count = (np.inf if limit is None else limit for limit in (max_depth, splits))
    places, width = _lay_out(own, node, depth, count)
    if width > 256:
        raise ValueError(f"{width} leaves do not fit in a picture: lower max_depth, or pick a node")
    path = set() if X is None else set(model.path(X, row, tree).index)
    levels = 1 + max(level for _, level in places.values())
    ax = axes(ax, (max(4.0, LEAF_INCHES * width + 0.3), (LEVEL_INCHES + 0.4 * sums) * levels))
    _draw_edges(ax, own, places, path)
    texts = []
    for shown, (x, level) in places.items():
        is_end = own.nodes["left"][shown] not in places
        label, colour = _label(own, shown, is_end, getattr(model, "classes_", None), sums)
        edge = {"edgecolor": RED, "linewidth": 2} if shown in path else {"edgecolor": GREY}
        box = {"boxstyle": "round,pad=0.3", "facecolor": colour, **edge}
        text = ax.text(x, -level, label, ha="center", va="center", size=FONT, color=INK, bbox=box)
        text.set_in_layout(False)
        texts.append((text, 1.0 if is_end else 2.0))
    _frame(ax, width, places)
    _shrink_to_fit(ax, texts)
    _label_edges(ax, own, places, 0.9 * texts[0][0].get_fontsize())
    return ax


def plot_growth(model: Any, tree: int = 0, *, ax: Any = None) -> Any:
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
    own = _pick(model, tree)
    places, width = _lay_out(own, 0, np.inf)
    ax = axes(ax, (min(14, max(4, 0.3 * width)), min(10, 0.5 * own.depths.max() + 1)))
    _draw_edges(ax, own, places, set())
    x, level = np.array([places[node] for node in range(len(own.nodes))]).T
    inner, order = own.nodes["left"] >= 0, (own.nodes["left"] + 1) // 2
    ax.scatter(x[~inner], -level[~inner], 14, GREY, marker="s")
    ax.scatter(
        x[inner], -level[inner], 230 if width <= 64 else 20, order[inner], cmap="cividis", zorder=2
    )
    for node in np.flatnonzero(inner) if width <= 64 else ():
        ink = "white" if order[node] <= max(1, width / 2) else INK
        ax.text(x[node], -level[node], order[node], ha="center", va="center", size=8, color=ink)
    _frame(ax, width, places)
    return ax
