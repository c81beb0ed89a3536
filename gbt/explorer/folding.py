"""Choose the nodes of a tree that a page draws. A private page folds the splits of a few rows."""

from dataclasses import dataclass, field

import numpy as np

from gbt.data.checked import Data
from gbt.explorer.ledger import Group
from gbt.explorer.privacy import FEW
from gbt.kernels.types import Ints
from gbt.model.few_trees import find_leaves
from gbt.model.tree import Tree

# A split is folded if one side has a few rows, or differs by a few from another set on the page.
FEW_ROWS, NEAR_ANOTHER = "few", "near"


@dataclass
class Outline:
    """The part of a tree that is drawn. Nodes have the numbers that they have in the model."""

    nodes: list[int]  # These ascend, which is the order in which they grew.
    folded: dict[int, str] = field(default_factory=dict)  # Each has its reason.
    groups: dict[int, Group] = field(default_factory=dict)  # A private page has each node's rows.


def first_nodes(tree: Tree, most_nodes: int) -> Outline:
    """Outline a tree for a public page."""
    return Outline(list(range(min(most_nodes, len(tree.nodes)))))


def _first_leaves(lefts: list[int]) -> Ints:
    """Number the leaves from left to right, and give each node the number of its first."""
    n_leaves = [1] * len(lefts)
    for node, left in reversed(list(enumerate(lefts))):
        if left >= 0:
            n_leaves[node] = n_leaves[left] + n_leaves[left + 1]
    first = [0] * len(lefts)
    for node, left in enumerate(lefts):
        if left >= 0:
            first[left] = first[node]
            first[left + 1] = first[node] + n_leaves[left]
    return np.array(first, np.min_scalar_type(len(lefts)))  # Narrow numbers stay in the cache.


def fold(tree: Tree, trained: Data, root: Group, most_nodes: int) -> Outline:
    """Outline a tree for a private page, and enter its splits in the ledger."""
    lefts, features = tree.nodes["left"].tolist(), tree.nodes["feature"].tolist()
    parents = tree.parents.tolist()
    first_leaves = _first_leaves(lefts)
    leaf_of_row = first_leaves[find_leaves(trained.table, [tree])[0]]

    groups, folded = {0: root}, {}
    for left in sorted(left for left in lefts if left >= 0):
        node = parents[left]
        if node not in groups:
            continue
        # In an unbroken run of splits on one feature, each also cuts the nodes above it in two.
        run = [node]
        while run[-1] and features[parents[run[-1]]] == features[node]:
            run.append(parents[run[-1]])
        boundary = first_leaves[left + 1]
        cut_rows = [groups[cut].sides(leaf_of_row[groups[cut].rows] < boundary) for cut in run]
        children = cut_rows[0]
        if not root.ledger.admit([side for sides in cut_rows for side in sides]):
            is_small = any(len(child.rows) in FEW for child in children)
            folded[node] = FEW_ROWS if is_small else NEAR_ANOTHER
        elif len(groups) < most_nodes:
            groups[left], groups[left + 1] = children
    return Outline(list(groups), folded, groups)
