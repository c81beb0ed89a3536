"""Add trees to a table's scores without walking them, where each row's leaf is known already."""

from collections.abc import Sequence

from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Int32s
from gbt.model import few_trees
from gbt.model.tree import Tree


class KnownLeaves:
    """The leaves that one table's rows reach in some trees.

    A tree is known by its splits, so its copies with other leaf values are known too.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.by_splits: dict[bytes, Int32s] = {}

    def forget(self) -> None:
        self.by_splits = {}

    def note(self, tree: Tree, leaves: Int32s) -> None:
        self.by_splits[_splits_of(tree)] = leaves

    def find(self, trees: Sequence[Tree]) -> Int32s:
        """Walk the trees in one pass, and return their leaves as [tree, row]."""
        leaves = few_trees.find_leaves(self.table, trees)
        self.by_splits |= zip(map(_splits_of, trees), leaves)
        return leaves

    def add_trees(self, trees: Sequence[Tree], weights: Sequence[float], score: Floats) -> Floats:
        """Add the weighted trees to `score[output, row]`, and return it."""
        known = [self.by_splits.get(_splits_of(tree)) for tree in trees] if self.by_splits else []
        if not known or any(leaves is None for leaves in known):
            return few_trees.add_trees(self.table, trees, weights, score)
        for tree, weight, leaves in zip(trees, weights, known):
            assert leaves is not None
            few_trees.add_at_leaves(self.table, tree, weight, leaves, score)
        return score


def _splits_of(tree: Tree) -> bytes:
    fields = "left", "feature", "threshold", "missing_left", "categories"
    return b"".join([*(tree.nodes[name].tobytes() for name in fields), tree.sets.tobytes()])
