"""Turn the trees of `gbt.textbook` into boxes: the binary ones, ID3's and C4.5's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from gbt.core.part import check_number
from gbt.data.targets import check_length, encode_labels
from gbt.data.types import ColumnLike, TableLike
from gbt.kernels.types import Bools, Floats, Ints
from gbt.plot.classes import Classes, class_tint
from gbt.plot.diagram import CUT, PLAIN, Box
from gbt.plot.node_data import Column, NodeData, Targets
from gbt.plot.style import number, short
from gbt.textbook import c45, id3, tree

BookNode: TypeAlias = tree.Node | id3.Node | c45.Node


class Question(NamedTuple):
    """What any of the books' nodes asks: which of `values` a column has, or else a threshold."""

    feature: int
    children: Sequence[BookNode]
    values: Sequence[object] = ()
    threshold: float = np.nan
    missing_left: bool | None = None  # None if a missing value has no branch of its own

    def answers(self, x: np.ndarray) -> list[Bools]:
        """For each child, whether each of the values `x` goes there."""
        if self.values:
            return [x == value for value in self.values]
        numbers = x.astype(float)
        left, right = numbers <= self.threshold, numbers > self.threshold
        if self.missing_left is None:
            return [left, right]
        return [~right, right] if self.missing_left else [left, ~left]


def _question(node: BookNode) -> Question | None:
    if isinstance(node, tree.Node) and node.split is not None:
        feature, threshold, _, missing_left = node.split
        return Question(feature, node.children, (), threshold, bool(missing_left))
    if isinstance(node, id3.Node) and node.attribute is not None:
        return Question(node.attribute, list(node.branches.values()), list(node.branches))
    if isinstance(node, c45.Node) and node.test is not None:
        return Question(node.test.attribute, node.branches, node.test.values, node.test.threshold)
    return None


def _walk(node: BookNode) -> Iterator[BookNode]:
    yield node
    if question := _question(node):
        for child in question.children:
            yield from _walk(child)


def _class_weights(node: BookNode) -> Floats | None:
    if isinstance(node, c45.Node):
        return node.freq
    return np.asarray(node.value) if isinstance(node, tree.Node) and np.ndim(node.value) else None


def _classes(root: BookNode, y: ColumnLike | None) -> np.ndarray | None:
    """Find the classes in ascending order, as `cart.one_hot` and the estimators have them."""
    labels = np.asarray(y).tolist() if np.ndim(np.asarray(y)) == 1 else []
    if isinstance(root, id3.Node):
        labels += [node.label for node in _walk(root) if isinstance(node, id3.Node)]
        return np.asarray(pd.Categorical(labels).categories)
    weights = _class_weights(root)
    if weights is None:
        return None
    if not labels:
        return np.array([f"class {code}" for code in range(len(weights))])
    classes = np.unique(labels)
    if len(classes) != len(weights):
        raise ValueError(f"the tree has {len(weights)} classes, but y has {len(classes)}")
    return classes


def _size_text(node: BookNode) -> str:
    if isinstance(node, tree.Node):
        return f"\nn {len(node.rows):,}"
    return f"\nn {number(node.freq.sum(), digits=6)}" if isinstance(node, c45.Node) else ""


def _leaf_box(node: BookNode, classes: np.ndarray | None, names: Classes) -> Box:
    weights = _class_weights(node)
    if weights is not None:
        best = int(weights.argmax())
        share = weights[best] / weights.sum()
        return Box(f"{short(names[best], 12)}\n{share:.0%}{_size_text(node)}", class_tint(best))
    if isinstance(node, tree.Node):
        value = float(node.value)
        colour = class_tint(int(value > 0)) if value else PLAIN
        return Box(number(value, signed=True) + _size_text(node), colour)
    assert isinstance(node, id3.Node) and classes is not None
    best = classes.tolist().index(node.label)
    return Box(short(names[best], 12), class_tint(best))


def _column(x: np.ndarray, question: Question) -> Column:
    if not question.values:
        return Column(x.astype(float))
    codes, categories = pd.factorize(x)
    return Column(np.where(codes < 0, np.nan, codes), lambda code: str(categories[int(code)]), True)


def book_boxes(
    root: BookNode,
    max_depth: int | None,
    X: TableLike | None,
    y: ColumnLike | None,
    row: int | None,
    feature_names: Sequence[str] | None,
    class_names: Classes | None,
) -> tuple[dict[int, Box], Targets | None]:
    """Return the boxes, of which the root is 0, and the targets if y is given."""
    classes = _classes(root, y)
    if class_names is not None and (classes is None or len(class_names) != len(classes)):
        count = 0 if classes is None else len(classes)
        raise ValueError(f"class_names has {len(class_names)} names, for {count} classes")
    names = classes if class_names is None else class_names
    if feature_names is None and isinstance(X, pd.DataFrame):
        feature_names = list(X.columns)
    n_needed = max((asked.feature + 1 for asked in map(_question, _walk(root)) if asked), default=0)
    table = np.empty((0, n_needed), object) if X is None else np.asarray(X, object)
    if table.ndim != 2 or table.shape[1] < n_needed:
        raise ValueError(f"X must be a table of at least {n_needed} columns, which the tree tests")
    if feature_names is not None and len(feature_names) < n_needed:
        raise ValueError(f"feature_names must have at least {n_needed} names")
    if row is not None:
        check_number("row", row, -len(table), len(table) - 1, whole=True)
        row %= len(table)
    targets = None
    if y is not None:
        values = np.asarray(y)
        check_length(values, "y", len(table))
        if classes is not None:  # CART and C4.5 take a column for each class.
            values = values.argmax(axis=1) if values.ndim == 2 else encode_labels(values, classes)
        targets = Targets(values.astype(float), names)
    boxes: dict[int, Box] = {}

    def add(node: BookNode, rows: Ints, depth: int) -> int:
        """Add a node's box and those below it, and return its key."""
        key = len(boxes)
        question = _question(node)
        is_on_path = row is not None and row in rows
        data = NodeData(rows)
        if question is None:
            boxes[key] = _leaf_box(node, classes, [] if names is None else names)
        elif max_depth is not None and depth >= max_depth and not is_on_path:
            n_leaves = sum(_question(below) is None for below in _walk(node))
            boxes[key] = Box(f"{n_leaves:,} leaves{_size_text(node)}", CUT, is_cut=True)
        else:
            feature = question.feature
            test = f"x{feature}" if feature_names is None else short(feature_names[feature], 20)
            words = [short(value, 12) for value in question.values]
            if not words:
                digits = 5 + len(f"{abs(question.threshold):.0f}")  # It keeps five decimals.
                test += f" ≤ {question.threshold:.{digits}g}"
                words = ["yes", "no"]
            boxes[key] = Box(test + _size_text(node))
            branches = [rows[goes] for goes in question.answers(table[rows, feature])]
            for child, branch, word in zip(question.children, branches, words):
                boxes[key].children[add(child, branch, depth + 1)] = word
            column = _column(table[:, feature], question)
            data = NodeData(rows, column, branches, question.threshold)
        boxes[key].is_on_path = is_on_path
        boxes[key].data = data
        return key

    add(root, np.arange(len(table)), 0)
    return boxes, targets
