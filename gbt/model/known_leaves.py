"""Add trees to a table's scores without walking them, where each row's leaf is known already.

Walking a single tree is dear, because the kernel must first turn the table's values into keys.
"""

from collections.abc import Sequence

from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Int32s
from gbt.model.predictor import Predictor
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

    def find(self, trees: Sequence[Tree]) -> Int32s:
        """Walk the trees in one pass, and return their leaves as [tree, row]."""
        predictor = Predictor(trees, [1.0] * len(trees), len(self.table.absent))
        leaves = predictor.leaves(self.table).T
        self.by_splits |= zip(map(_splits_of, trees), leaves)
        return leaves

    def add_trees(self, trees: Sequence[Tree], weights: Sequence[float], score: Floats) -> Floats:
        """Add the weighted trees to `score[output, row]`, with the predictor's very bits."""
        is_known = self.by_splits and all(
            tree.linear is None and _splits_of(tree) in self.by_splits for tree in trees
        )
        if not is_known:
            return Predictor(trees, weights, len(self.table.absent)).add(self.table, score)
        for tree, weight in zip(trees, weights):
            leaves = self.by_splits[_splits_of(tree)]
            for output, values in enumerate(weight * tree.values.T, start=tree.output):
                score[output] += values.take(leaves)
        return score


def _splits_of(tree: Tree) -> bytes:
    fields = "left", "feature", "threshold", "missing_left", "categories"
    return b"".join([*(tree.nodes[name].tobytes() for name in fields), tree.sets.tobytes()])
