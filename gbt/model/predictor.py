"""Pack trees into the arrays that the one prediction kernel reads."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gbt.kernels.records import TREE_NODE, Table
from gbt.kernels.runtime.threads import team
from gbt.kernels.score.predict import CATEGORY, TESTS, TILE, Forest, Terms, pack_trees, predict

if TYPE_CHECKING:
    from gbt.model.tree import Tree

_NO_SCORE, _NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)


def _terms(trees: Sequence["Tree"], roots: np.ndarray) -> Terms | None:
    widest = max((tree.linear.slopes.shape[1] for tree in trees if tree.linear), default=0)
    if not widest:
        return None
    terms = Terms(np.full((roots[-1], widest), -1), *np.zeros((2, roots[-1], widest)))
    for tree, root in zip(trees, roots):
        for packed, part in zip(terms, tree.linear or ()):
            packed[root : root + len(part), : part.shape[1]] = part
    return terms


def _right_sets(trees: Sequence["Tree"], words: int) -> np.ndarray:
    """For each categorical split: a bit for each category, and then a word for the default."""
    packed = [np.zeros((0, words + 1), np.int64)]
    for tree in trees:
        if len(tree.sets):
            own = np.zeros((len(tree.sets), words + 1), np.int64)
            own[:, : tree.sets.shape[1]] = tree.sets
            nodes = tree.nodes[tree.nodes["categories"] >= 0]
            own[nodes["categories"]] ^= nodes["missing_left"][:, None] - 1
            packed.append(own)
    return np.append(np.concatenate(packed), 0)


class Predictor:
    """Some trees, each with a weight, ready to score any table."""

    def __init__(self, trees: Sequence["Tree"], weights: ArrayLike, n_features: int) -> None:
        self.weights = np.array(weights, float)
        raw = [tree.nodes.view(np.uint8) for tree in trees] or [np.empty(0, np.uint8)]
        self.nodes = nodes = np.concatenate(raw).view(TREE_NODE)
        inner = nodes["left"] >= 0
        kinds = np.where(nodes["categories"] >= 0, CATEGORY, 1 - nodes["missing_left"])
        used = np.zeros((3, n_features), bool)
        used[kinds[inner], nodes["feature"][inner]] = True
        used[0, 0] |= not used[0].any() and not used[1].any()  # leaves read slot 0
        slot_kinds, slot_features = (own.copy() for own in used.nonzero())
        feature_slots = np.full((n_features, 3), -1)
        feature_slots[slot_features, slot_kinds] = np.arange(len(slot_kinds))
        words = max([tree.sets.shape[1] for tree in trees], default=0)
        values = np.concatenate([tree.values for tree in trees] or [_NO_SCORE])
        self.forest = Forest(
            roots=np.cumsum([0, *(len(tree.nodes) for tree in trees)]),
            depths=np.zeros(len(trees), np.int64),
            swept=np.zeros(len(trees), np.int64),
            steps=np.zeros(len(trees), np.int64),
            has_sets=np.zeros(len(trees), bool),
            tables=np.empty((len(trees), 1 + TESTS + 2**TESTS), np.int16),
            outputs=np.array([tree.output for tree in trees], np.int64),
            slots=np.empty(len(nodes), np.uint32),
            keys=np.empty(len(nodes), np.int64),
            lefts=np.empty(len(nodes), np.uint32),
            values=np.ascontiguousarray(values),
            right_sets=_right_sets(trees, words),
            slot_features=slot_features,
            slot_kinds=slot_kinds,
            first_set_slot=TILE * int(used[:CATEGORY].sum()),
            set_size=64 * words,
            feature_slots=feature_slots,
        )
        self.terms = _terms(trees, self.forest.roots)
        set_starts = np.cumsum([0, *(len(tree.sets) for tree in trees)])
        pack_trees(nodes, set_starts, np.zeros((len(nodes), 2), np.int64), self.forest)

    def tiles(self) -> np.ndarray:
        return np.empty((team.size, (len(self.forest.slot_kinds) + 1) * TILE), np.int64)

    def _run(self, table: Table, score: np.ndarray, leaves: np.ndarray) -> None:
        nodes = np.empty((team.size, 2 * TILE), np.uint32)
        predict.unchecked(
            table, self.forest, self.terms, self.weights, self.tiles(), nodes, score, leaves,
            variant=self.terms is None,
        )  # fmt: skip

    def add(self, table: Table, score: np.ndarray) -> np.ndarray:
        """Add the trees, in order, to `score[output, row]`."""
        self._run(table, score, _NO_LEAVES)
        return score

    def leaves(self, table: Table) -> np.ndarray:
        """The leaf that each row reaches in each tree, as [row, tree]."""
        leaves = np.empty((table.n_rows, len(self.weights)), np.int32)
        if leaves.size:
            self._run(table, _NO_SCORE, leaves)
        return leaves
