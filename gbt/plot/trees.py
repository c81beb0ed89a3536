"""Draw one tree."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.core.part import check_number
from gbt.data.columns import NUMBER
from gbt.data.dataset import Dataset, TableOrDataset, table_of
from gbt.data.table import dense_columns
from gbt.data.targets import check_length, encode_labels, is_table
from gbt.data.types import ColumnLike
from gbt.kernels.types import Ints
from gbt.model.tree import Tree
from gbt.plot.book_trees import BookNode, book_boxes
from gbt.plot.classes import Classes, class_tint
from gbt.plot.diagram import CUT, INK, PLAIN, Box, draw, frame, lay_out
from gbt.plot.node_data import Column, NodeData, Targets
from gbt.plot.style import GREY, axes, font_size, for_font, number, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gbt.estimators.fitted import FittedModel

MOST_NUMBERED = 64  # `plot_growth` has no room to number the splits of more leaves.


def _chosen_tree(model: FittedModel | Tree, index: int) -> Tree:
    trees = [model] if isinstance(model, Tree) else model.trees_
    if not trees:
        raise ValueError("this model has no trees")
    check_number("tree", index, -len(trees), len(trees) - 1, whole=True)
    return trees[index]


def _shown_children(
    tree: Tree,
    root: int = 0,
    max_depth: int | None = None,
    splits: int | None = None,
    path: Collection[int] = (),
) -> dict[int, tuple[int, ...]]:
    """Find the nodes to show, each with the children to show. No node on the `path` is cut."""
    left = tree.nodes["left"].tolist()
    children: dict[int, tuple[int, ...]] = {}
    waiting = [(root, 0)]
    while waiting:
        node, level = waiting.pop()
        is_too_deep = max_depth is not None and level >= max_depth
        # The k-th split made the nodes 2k - 1 and 2k.
        is_too_late = splits is not None and left[node] >= 2 * splits
        is_open = left[node] >= 0 and (node in path or not (is_too_deep or is_too_late))
        children[node] = (left[node], left[node] + 1) if is_open else ()
        waiting += [(child, level + 1) for child in children[node]]
    return children


def _size_text(tree: Tree, node: int, sums: bool, separator: str) -> str:
    """Write a node's rows, and with `sums` its G and H. An imported tree may not know its rows."""
    record = tree.nodes[node]
    knows_rows = tree.nodes["n"][0] > 0
    if not sums:
        return f"n {record['n']:,}" if knows_rows else f"H {number(record['H'])}"
    text = f"H {number(record['H'] * tree._weight_unit)}"
    if tree.votes is None:
        is_rounding = abs(record["G"]) <= 1e-11 * np.abs(tree.nodes["G"]).max()
        text = f"G {number(0 if is_rounding else record['G'])}{separator}{text}"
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
    return f"{test}\ngain {number(gain)} · {_size_text(tree, node, sums, ' · ')}\n{footer}"


def _value_text(tree: Tree, node: int, classes: Classes | None) -> tuple[str, str]:
    """Write what a node predicts, and choose the colour of its box."""
    if tree.vector:
        steps = [number(step, signed=True, digits=2) for step in tree.values[node, :3]]
        if classes is not None:
            steps = [f"{short(name, 7)} {step}" for name, step in zip(classes, steps)]
        text = "\n".join(steps)
        return (f"{text} …" if tree.values.shape[1] > 3 else text), PLAIN
    if tree.votes is not None:
        best = int(tree.votes[node].argmax())
        text = short(f"class {best}" if classes is None else classes[best], 12)
        if tree.votes.min() >= 0:  # These are shares. AdaBoost's votes can be negative.
            text += f"\n{tree.votes[node, best]:.0%}"
        return text, class_tint(best)
    value = tree.nodes["value"][node]
    text = number(value, signed=True)
    n_slopes = 0 if tree.linear is None else int((tree.linear.features[node] >= 0).sum())
    if n_slopes:
        text += f"\n+ {n_slopes} {'slope' if n_slopes == 1 else 'slopes'}"
    if classes is not None and len(classes) > 2:  # The tree speaks for or against one class.
        return text, class_tint(tree.output) if value > 0 else PLAIN
    return text, class_tint(int(value > 0)) if value else PLAIN


def _leaf_label(tree: Tree, node: int, classes: Classes | None, sums: bool) -> tuple[str, str]:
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


def _boxes(
    tree: Tree,
    children: dict[int, tuple[int, ...]],
    classes: Classes | None,
    sums: bool,
    path: Collection[int],
) -> dict[int, Box]:
    n_leaves = _count_leaves(tree)
    boxes = {}
    for node, below in children.items():
        if below:
            box = Box(_split_label(tree, node, sums), children=dict(zip(below, ["yes", "no"])))
        elif tree.nodes["left"][node] >= 0:
            box = Box(_cut_label(tree, node, n_leaves[node], sums), CUT, is_cut=True)
        else:
            box = Box(*_leaf_label(tree, node, classes, sums))
        box.is_on_path = node in path
        boxes[node] = box
    return boxes


def _title(tree: Tree, classes: Classes | None) -> str:
    """Say which class the leaves of a boosted tree speak for."""
    if classes is None or tree.votes is not None:
        return ""
    code = tree.output if len(classes) > 2 else -1
    return f"The leaves add to the score of {short(classes[code])}"


def _date_or_category(tree: Tree, feature: int, value: float) -> str:
    return tree.schema.words(feature, value).removesuffix(" 00:00:00")[:16]


def _add_data(boxes: dict[int, Box], tree: Tree, X: TableOrDataset, leaves: Ints) -> None:
    """Give each box the rows of X that reach its node, from the leaf that each row reaches."""
    schema = tree.schema
    table = table_of(X, schema, "this tree")
    # A child comes after its parent, so going backwards gathers the rows from the leaves up.
    rows = {leaf: np.flatnonzero(leaves == leaf) for leaf in np.unique(leaves).tolist()}
    for node, left in reversed(list(enumerate(tree.nodes["left"].tolist()))):
        if left >= 0:
            rows[node] = np.concatenate([rows[left], rows[left + 1]])
        rows.setdefault(node, np.empty(0, np.int64))
    for node, box in boxes.items():
        box.data = NodeData(rows[node])
        if box.children:
            feature = tree.column_of(node)
            is_categorical = feature in schema.categories
            column = Column(dense_columns(table, [feature])[:, 0], is_categorical=is_categorical)
            if is_categorical or schema.kinds[feature] != NUMBER:
                column = column._replace(words=partial(_date_or_category, tree, feature))
            branches = [rows[child] for child in box.children]
            box.data = NodeData(rows[node], column, branches, tree.nodes["threshold"][node])


def _targets(tree: Tree, y: ColumnLike, classes: np.ndarray | None, n_rows: int) -> Targets:
    if is_table(y):
        raise ValueError("plot_tree draws one column of y: give the labels, or one target")
    values = np.asarray(y).ravel()
    check_length(values, "y", n_rows)
    has_votes = tree.votes is not None and not tree.vector
    if classes is None and (has_votes or values.dtype.kind in "OUS"):
        classes = np.asarray(pd.Categorical(values).categories)  # A tree alone knows no names.
        if has_votes and len(classes) != tree.values.shape[1]:
            raise ValueError(
                f"the tree has {tree.values.shape[1]} classes, but y has {len(classes)}"
            )
    if classes is None:
        return Targets(values.astype(float), None)
    return Targets(encode_labels(values, classes), classes)


def plot_tree(
    model: FittedModel | Tree | BookNode,
    tree: int = 0,
    *,
    max_depth: int | None = 4,
    node: int = 0,
    X: TableOrDataset | None = None,
    y: ColumnLike | None = None,
    row: int | None = None,
    sums: bool = False,
    splits: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree. A row goes left where a node's test is true.

    Parameters
    ----------
    model : fitted estimator, Tree, or the root of a tree from `gbt.textbook`
    tree : int, default 0
        Its place in `trees_`.
    max_depth : int or None, default 4
        How many levels of splits to show. A branch that is cut off has a dashed box, which
        gives its number of leaves.
    node : int, default 0
        The node to start from.
    X, y : optional
        With both, each node shows the rows that reach it, along the column that it tests, and
        its threshold. Numbers are dots, with a line at each side's mean. Classes are counted.
    row : int, optional
        Highlight the path of this row of X. It is drawn to its leaf, however deep that is.
        Given X and no y, an estimator or a `Tree` follows row 0.
    sums : bool, default False
        Show each node's G and H.
    splits : int, optional
        Show only the first so many splits, in the order that they were made.
    feature_names, class_names : list of str, optional
        For a tree of the textbook, which knows no names. By default they come from X and y.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if X is None and (y is not None or row is not None):
        raise ValueError("y and row need X, the table whose rows they describe")
    if isinstance(model, BookNode):
        if tree or node or sums or splits is not None or isinstance(X, Dataset):
            raise ValueError("a tree of the textbook takes no tree, node, sums, splits or Dataset")
        boxes, targets = book_boxes(model, max_depth, X, y, row, feature_names, class_names)
        return draw(boxes, 0, ax, targets)
    if feature_names is not None or class_names is not None:
        raise ValueError("a model has the names of the X and y that it was fitted to")

    drawn = _chosen_tree(model, tree)
    check_number("node", node, 0, len(drawn.nodes) - 1, whole=True)
    if splits is not None:
        check_number("splits", splits, 0, whole=True)
    classes: Classes | None = None if isinstance(model, Tree) else model._fitted.classes
    leaves = np.empty(0, np.int64) if X is None else drawn.apply(X)
    path = []
    if X is not None and (y is None or row is not None):
        row = 0 if row is None else row
        check_number("row", row, -len(leaves), len(leaves) - 1, whole=True)
        path = drawn.path_to(leaves[row])
    targets = None
    if y is not None:
        targets = _targets(drawn, y, None if classes is None else np.asarray(classes), len(leaves))
        classes = targets.classes
    boxes = _boxes(
        drawn, _shown_children(drawn, node, max_depth, splits, path), classes, sums, path
    )
    if X is not None and y is not None:
        _add_data(boxes, drawn, X, leaves)
    return draw(boxes, node, ax, targets, _title(drawn, classes))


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
    places, width = lay_out(_shown_children(drawn), 0)
    ax = axes(ax, for_font(min(14, max(4, 0.3 * width)), min(10, 0.5 * drawn.depths.max() + 1)))
    x, level = np.array([places[node] for node in range(len(drawn.nodes))]).T
    for child, parent in enumerate(drawn.parents.tolist()[1:], 1):
        ends = [parent, child]
        ax.plot(x[ends], -level[ends], color=GREY, linewidth=1.0, zorder=1)
    is_split = drawn.nodes["left"] >= 0
    order = (drawn.nodes["left"] + 1) // 2
    size = 0.8 * font_size()
    area = 3.6 * size**2 if width <= MOST_NUMBERED else 20
    ax.scatter(x[~is_split], -level[~is_split], 14, GREY, marker="s")
    ax.scatter(x[is_split], -level[is_split], area, order[is_split], cmap="cividis", zorder=2)
    if width <= MOST_NUMBERED:
        for node in np.flatnonzero(is_split):
            ink = "white" if order[node] <= max(1, width / 2) else INK
            ax.text(
                x[node], -level[node], order[node], ha="center", va="center", size=size, color=ink
            )
    frame(ax, width, places)
    return ax
