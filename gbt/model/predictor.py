"""Pack many trees into the arrays of `gbt.kernels.score.shortcuts.forest`, and score by those."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from gbt.core.cached import cached_property
from gbt.data.layout import ragged_range
from gbt.kernels.records import Table
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.score.predict import Terms
from gbt.kernels.score.shortcuts.forest import BYTE_TILE, N_KINDS, TILE, Forest
from gbt.kernels.score.shortcuts.ladders import (
    HIGHEST_BYTE,
    LOWEST_BYTE,
    MOST_THRESHOLDS,
    Ladders,
    make_ladders,
)
from gbt.kernels.score.shortcuts.packed import Scratch, predict
from gbt.kernels.score.shortcuts.packing import assign_slots, pack_trees
from gbt.kernels.score.shortcuts.tables import TABLE_SIZE
from gbt.kernels.types import Floats, Int32s, Ints
from gbt.model.structure import TreeStructure, joined_nodes

# Keys of one byte need a kernel of their own. A job must be this large to be worth compiling it.
MANY_VISITS = 2**22  # rows times trees
MANY_ROWS = 4096
MOST_BYTE_SLOTS = 4096  # With more, the ladders and a tile no longer fit in the cache.

_NO_SCORE = np.empty((0, 0))
_NO_LEAVES = np.empty((0, 0), np.int32)


class Predictor:
    """Some trees, each with a weight, ready to score any table."""

    def __init__(self, trees: Sequence[TreeStructure], weights: ArrayLike, n_features: int) -> None:
        self.weights = np.array(weights, float)
        if len(self.weights) != len(trees):  # The kernel would read past the weights.
            raise ValueError(f"{len(trees)} trees need as many weights; got {len(self.weights)}")
        self.nodes = joined_nodes(trees)
        self._first_sets = _starts(len(tree.sets) for tree in trees)
        self.forest = self._pack(self._unfilled_forest(trees, n_features))
        self.terms = _linear_terms(trees, self.forest.roots)

    def add(self, table: Table, score: Floats) -> Floats:
        """Add the trees, in order, to `score[output, row]`, and return it."""
        self._run(table, score, _NO_LEAVES)
        return score

    def leaves(self, table: Table) -> Int32s:
        """Return the leaf that each row reaches in each tree, as [row, tree]."""
        return np.ascontiguousarray(self.leaves_by_tree(table).T)

    def leaves_by_tree(self, table: Table) -> Int32s:
        """The same as [tree, row]."""
        leaves = np.empty((len(self.weights), table.n_rows), np.int32)
        if leaves.size:
            self._run(table, _NO_SCORE, leaves)
        return leaves

    def tiles(self) -> Ints:
        """Return room for each task's tile of int64 keys. An extra slot keeps the tasks apart."""
        return np.empty((this_thread.n_tasks, (len(self.forest.slot_kinds) + 1) * TILE), np.int64)

    def _run(self, table: Table, score: Floats, leaves: Int32s) -> None:
        is_large = table.n_rows * len(self.weights) >= MANY_VISITS and table.n_rows >= MANY_ROWS
        forest, ladders = self.in_bytes if is_large else (self.forest, None)
        n_tasks = this_thread.n_tasks
        by_row = n_tasks, 4 * forest.tile_rows  # The padding keeps the tasks' cache lines apart.
        nodes = np.empty(by_row, np.uint32)
        if ladders is None:  # Aligning these would slow the scoring of a single row.
            scratch = Scratch(self.tiles(), nodes, np.empty(by_row, np.uint8))
        else:
            tiles = aligned((n_tasks, (len(ladders.exact) + 1) * BYTE_TILE), np.int8)
            scratch = Scratch(tiles, nodes, aligned(by_row, np.uint8))
        predict.unchecked(
            table,
            forest,
            ladders,
            self.terms,
            self.weights,
            scratch,
            score,
            leaves,
            variant=(ladders is None, self.terms is None),
        )

    def _unfilled_forest(self, trees: Sequence[TreeStructure], n_features: int) -> Forest:
        """Return a forest that lacks only what `pack_trees` writes."""
        feature_slots = np.empty((n_features, N_KINDS), np.int64)
        slot_features = np.empty(N_KINDS * n_features, np.int64)
        slot_kinds = np.empty(N_KINDS * n_features, np.int64)
        n_numeric_slots, n_slots = assign_slots.unchecked(
            self.nodes, feature_slots, slot_features, slot_kinds
        )
        n_words = max([tree.sets.shape[1] for tree in trees], default=0)
        values = np.concatenate([tree.values for tree in trees] or [_NO_SCORE])
        n_trees = len(trees)
        n_nodes = len(self.nodes)
        return Forest(
            roots=_starts(len(tree.nodes) for tree in trees),
            depths=np.zeros(n_trees, np.int64),
            outputs=np.array([tree.output for tree in trees], np.int64),
            has_sets=np.zeros(n_trees, bool),
            n_swept=np.zeros(n_trees, np.int64),
            steps_after_sweep=np.zeros(n_trees, np.int64),
            tables=np.empty((n_trees, TABLE_SIZE), np.int16),
            slot_starts=np.empty(n_nodes, np.uint32),
            keys=np.empty(n_nodes, np.int64),
            lefts=np.empty(n_nodes, np.uint32),
            has_even_depth=np.empty(n_nodes, bool),
            values=np.ascontiguousarray(values),
            right_sets=_right_sets(trees, n_words),
            default_code=64 * n_words,
            tile_rows=TILE,
            slot_features=slot_features[:n_slots],
            slot_kinds=slot_kinds[:n_slots],
            categories_start=TILE * n_numeric_slots,
            feature_slots=feature_slots,
        )

    def _pack(self, forest: Forest) -> Forest:
        steps = np.zeros((len(self.nodes), 2), np.int64)
        pack_trees.unchecked(self.nodes, self._first_sets, steps, forest)
        return forest

    @cached_property
    def in_bytes(self) -> tuple[Forest, Ladders | None]:
        """The forest with keys of one byte, and its ladders; or else the usual forest and None.

        A node's key is then the rank of its threshold among the distinct thresholds of its feature.
        """
        usual = self.forest
        # A key of one byte takes longer to find, so several trees must read each slot.
        has_few_slots = len(usual.slot_kinds) <= min(MOST_BYTE_SLOTS, 2 * len(self.weights))
        if not has_few_slots or usual.default_code > MOST_THRESHOLDS:
            return usual, None

        nodes = self.nodes
        splits = np.flatnonzero((nodes["left"] >= 0) & (nodes["categories"] < 0))
        splits = splits[np.lexsort((nodes["threshold"][splits], nodes["feature"][splits]))]
        features = nodes["feature"][splits]
        thresholds = nodes["threshold"][splits]
        is_new = np.ones(len(splits), bool)
        is_new[1:] = (features[1:] != features[:-1]) | (thresholds[1:] != thresholds[:-1])
        n_thresholds = np.bincount(features[is_new], minlength=len(usual.feature_slots))
        if n_thresholds.max() > MOST_THRESHOLDS or np.isnan(thresholds).any():
            return usual, None

        forest = self._pack(_with_byte_tiles(usual))
        first_thresholds = n_thresholds.cumsum() - n_thresholds  # [feature], among the distinct
        forest.keys[splits] = LOWEST_BYTE + is_new.cumsum() - 1 - first_thresholds[features]
        forest.keys[nodes["categories"] >= 0] -= LOWEST_BYTE  # A walk adds a code's byte to it.
        forest.keys[nodes["left"] < 0] = HIGHEST_BYTE
        sizes = n_thresholds[usual.slot_features]
        by_slot = thresholds[is_new][ragged_range(first_thresholds[usual.slot_features], sizes)]
        return forest, make_ladders(by_slot, sizes)


def _with_byte_tiles(forest: Forest) -> Forest:
    """Return an unfilled copy of a forest, for the longer tiles that keys of one byte have."""
    return forest._replace(
        tile_rows=BYTE_TILE,
        categories_start=forest.categories_start // TILE * BYTE_TILE,
        depths=np.zeros_like(forest.depths),
        n_swept=np.zeros_like(forest.n_swept),
        steps_after_sweep=np.zeros_like(forest.steps_after_sweep),
        tables=np.empty_like(forest.tables),
        slot_starts=np.empty_like(forest.slot_starts),
        keys=np.empty_like(forest.keys),
        lefts=np.empty_like(forest.lefts),
        has_even_depth=np.empty_like(forest.has_even_depth),
    )


def _starts(sizes: Iterable[int]) -> Ints:
    """Return where each of several parts starts if they lie end to end, and then their end."""
    return np.fromiter(accumulate(sizes, initial=0), np.int64)


def _right_sets(trees: Sequence[TreeStructure], n_words: int) -> Ints:
    """Return the bits of the categories that go right, in `n_words + 1` words for each split.

    A tree marks the categories that go the other way than missing values. So where those go right,
    all the bits are flipped. That includes the extra word, in which the default code has its bit.
    """
    parts = []
    for tree in trees:
        if len(tree.sets):
            words = np.zeros((len(tree.sets), n_words + 1), np.int64)
            words[:, : tree.sets.shape[1]] = tree.sets
            set_of_node = tree.nodes["categories"]
            flipped = set_of_node[(set_of_node >= 0) & (tree.nodes["missing_left"] == 0)]
            words[flipped] = ~words[flipped]
            parts.append(words.ravel())
    parts.append(np.zeros(1, np.int64))  # Numeric nodes read word 0 too, so there must be one.
    return np.concatenate(parts)


def _linear_terms(trees: Sequence[TreeStructure], roots: Ints) -> Terms | None:
    """Return the trees' linear terms, padded to one width, or None if they have none."""
    width = max((tree.linear.slopes.shape[1] for tree in trees if tree.linear), default=0)
    if not width:
        return None
    shape = roots[-1], width
    terms = Terms(np.full(shape, -1), np.zeros(shape), np.zeros(shape))
    for tree, root in zip(trees, roots):
        if tree.linear is not None:
            n_nodes, n_terms = tree.linear.slopes.shape
            block = slice(root, root + n_nodes), slice(n_terms)
            terms.features[block] = tree.linear.features
            terms.centres[block] = tree.linear.centres
            terms.slopes[block] = tree.linear.slopes
    return terms
