"""Pack trees into the arrays that the one prediction kernel reads."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from gbt.data.layout import ragged_range
from gbt.kernels.data.ladders import RUNGS, make_ladders
from gbt.kernels.records import TREE_NODE, Table
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.packing import assign_slots, pack_trees
from gbt.kernels.score.predict import BYTE_TILE, TESTS, TILE, Forest, Terms, predict
from gbt.model.structure import TreeStructure

_NO_SCORE, _NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)
MANY_VISITS = 2**22  # rows times trees; from here on, the kernel for bytes is worth compiling
MANY_ROWS, MOST_LADDERS = 4096, 4096


def _terms(trees: Sequence[TreeStructure], roots: np.ndarray) -> Terms | None:
    widest = max((tree.linear.slopes.shape[1] for tree in trees if tree.linear), default=0)
    if not widest:
        return None
    terms = Terms(np.full((roots[-1], widest), -1), *np.zeros((2, roots[-1], widest)))
    for tree, root in zip(trees, roots):
        for packed, part in zip(terms, tree.linear or ()):
            packed[root : root + len(part), : part.shape[1]] = part
    return terms


def _right_sets(trees: Sequence[TreeStructure], words: int) -> np.ndarray:
    """For each categorical split: a bit for each category, and then a word for the default."""
    packed = []
    for tree in trees:
        if len(tree.sets):
            own = np.zeros((len(tree.sets), words + 1), np.int64)
            own[:, : tree.sets.shape[1]] = tree.sets
            places = tree.nodes["categories"]
            is_set = places >= 0
            own[places[is_set]] ^= tree.nodes["missing_left"][is_set, None] - 1
            packed.append(own.ravel())
    return np.concatenate([*packed, np.zeros(1, np.int64)])


def _starts(sizes: Iterable[int]) -> np.ndarray:
    return np.fromiter(accumulate(sizes, initial=0), np.int64)


class Predictor:
    """Some trees, each with a weight, ready to score any table."""

    def __init__(self, trees: Sequence[TreeStructure], weights: ArrayLike, n_features: int) -> None:
        self.weights = np.array(weights, float)
        if len(self.weights) != len(trees):  # The kernel would read past the weights.
            raise ValueError(f"{len(trees)} trees need as many weights; got {len(self.weights)}")
        raw = bytearray().join(tree.nodes.tobytes() for tree in trees)  # NumPy joins field by field
        self.nodes = nodes = np.frombuffer(raw, TREE_NODE)
        feature_slots, slots = (
            np.empty((n_features, 3), np.int64),
            np.empty((2, 3 * n_features), "i8"),
        )
        numeric, count = assign_slots.unchecked(nodes, feature_slots, slots)
        words = max([tree.sets.shape[1] for tree in trees], default=0)
        values = np.concatenate([tree.values for tree in trees] or [_NO_SCORE])
        self.forest = Forest(
            roots=_starts(len(tree.nodes) for tree in trees),
            depths=np.zeros(len(trees), np.int64),
            swept=np.zeros(len(trees), np.int64),
            steps=np.zeros(len(trees), np.int64),
            has_sets=np.zeros(len(trees), bool),
            tables=np.empty((len(trees), 1 + TESTS + 2**TESTS), np.int16),
            outputs=np.array([tree.output for tree in trees], np.int64),
            tile=TILE,
            slots=np.empty(len(nodes), np.uint32),
            keys=np.empty(len(nodes), np.int64),
            lefts=np.empty(len(nodes), np.uint32),
            values=np.ascontiguousarray(values),
            right_sets=_right_sets(trees, words),
            slot_features=slots[0, :count],
            slot_kinds=slots[1, :count],
            first_set_slot=TILE * numeric,
            set_size=64 * words,
            feature_slots=feature_slots,
        )
        self.terms = _terms(trees, self.forest.roots)
        self.set_starts = _starts(len(tree.sets) for tree in trees)
        self._pack(self.forest)

    def _pack(self, forest: Forest) -> None:
        depths = np.zeros((len(self.nodes), 2), np.int64)
        pack_trees.unchecked(self.nodes, self.set_starts, depths, forest)

    @cached_property
    def in_bytes(self) -> tuple[Forest, np.ndarray | None]:
        """The forest with ranks for keys, and their ladders, if they fit and would be quicker."""
        nodes, plain = self.nodes, self.forest
        tests = np.flatnonzero((nodes["left"] >= 0) & (nodes["categories"] < 0))
        features, thresholds = nodes["feature"][tests], nodes["threshold"][tests]
        slots = len(plain.slot_kinds)
        if slots > min(MOST_LADDERS, 2 * len(self.weights)) or plain.set_size >= RUNGS:
            return plain, None
        order = np.lexsort((thresholds, features))
        tests, features, thresholds = tests[order], features[order], thresholds[order]
        is_new = np.ones(len(tests), bool)
        is_new[1:] = (features[1:] != features[:-1]) | (thresholds[1:] != thresholds[:-1])
        sizes = np.bincount(features[is_new], minlength=len(plain.feature_slots))
        if sizes.max() >= RUNGS or np.isnan(thresholds).any():
            return plain, None
        written = "depths", "swept", "steps", "tables", "slots", "keys", "lefts"
        forest = plain._replace(
            tile=BYTE_TILE, first_set_slot=plain.first_set_slot // TILE * BYTE_TILE,
            **{name: np.zeros_like(getattr(plain, name)) for name in written},
        )  # fmt: skip
        self._pack(forest)
        starts, used = sizes.cumsum() - sizes, plain.slot_features
        forest.keys[tests] = is_new.cumsum() - 1 - starts[features]
        rungs = thresholds[is_new][ragged_range(starts[used], sizes[used])]
        return forest, make_ladders(rungs, sizes[used])

    def tiles(self) -> np.ndarray:
        return np.empty((this_thread.n_tasks, (len(self.forest.slot_kinds) + 1) * TILE), np.int64)

    def _run(self, table: Table, score: np.ndarray, leaves: np.ndarray) -> None:
        is_large = table.n_rows * len(self.weights) >= MANY_VISITS and table.n_rows >= MANY_ROWS
        forest, ladders = self.in_bytes if is_large else (self.forest, None)
        space = this_thread.n_tasks, 4 * forest.tile
        if ladders is None:  # aligning would slow the scoring of one row
            tiles, small = self.tiles(), np.empty(space, np.uint8)
        else:
            tiles = aligned((this_thread.n_tasks, (len(ladders) + 1) * BYTE_TILE), np.uint8)
            small = aligned(space, np.uint8)
        predict.unchecked(
            table, forest, ladders, self.terms, self.weights, tiles, np.empty(space, np.uint32),
            small, score, leaves, variant=(ladders is None, self.terms is None),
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
