"""A shortcut for trees that ask at most eight different questions, as oblivious trees do.

Every row answers every question, and a vector instruction does that for many rows at once. A row's
answers are the bits of one byte, and a table has the leaf for each byte. A tree's table is:

    | how many questions | a node that asks each of them | the leaf for each of the 256 answers |
      N_QUESTIONS          QUESTIONS                       LEAVES

Its nodes are counted from the root. A tree that has no table has NO_TABLE in the first place.
"""

import numpy as np

from gbt.kernels.runtime.arrays import fill, signed
from gbt.kernels.runtime.intrinsics import look_up
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.score.shortcuts.forest import BYTE_TILE, Forest, Tile
from gbt.kernels.types import Bytes, Int16s, UInt32s

MOST_QUESTIONS = 8
N_QUESTIONS = 0
QUESTIONS = 1
LEAVES = QUESTIONS + MOST_QUESTIONS
TABLE_SIZE = LEAVES + 2**MOST_QUESTIONS
NO_TABLE = -1
QUICKLY_SWEPT = 31  # nodes, if the keys are bytes


@inline
def look_up_leaves(forest: Forest, tree: int, tile: Tile, answers: Bytes, nodes: UInt32s) -> None:
    """Set `nodes[i]` to the leaf of row i of the tile. `answers` is scratch space."""
    table = forest.tables[tree]
    root = forest.roots[tree]
    fill(answers[: len(nodes)], 0)
    for question in range(table[N_QUESTIONS]):
        node = root + table[QUESTIONS + question]
        keys = tile[forest.slot_starts[node] :]
        node_key = tile.dtype.type(forest.keys[node])
        bit = np.uint8(1 << question)
        for i in range(len(nodes)):
            answers[i] |= bit if keys[i] > node_key else np.uint8(0)
    for i in range(len(nodes)):
        nodes[i] = root + look_up(table, LEAVES + signed(answers[i]))


@loop
def make_table(forest: Forest, tree: int) -> None:
    """Fill a tree's table, if the tree suits one."""
    table = forest.tables[tree]
    root = forest.roots[tree]
    end = forest.roots[tree + 1]
    is_too_large = end - root >= 2**15  # The table holds int16.
    sweep_is_quicker = forest.tile_rows == BYTE_TILE and end - root <= QUICKLY_SWEPT
    if forest.has_sets[tree] or is_too_large or sweep_is_quicker:
        table[N_QUESTIONS] = NO_TABLE
        return

    table[N_QUESTIONS] = 0
    for node in range(root, end):
        is_inner = forest.lefts[node] != node
        if is_inner and _find_question(forest, table, root, node) == table[N_QUESTIONS]:
            if table[N_QUESTIONS] == MOST_QUESTIONS:
                table[N_QUESTIONS] = NO_TABLE
                return
            table[QUESTIONS + table[N_QUESTIONS]] = node - root
            table[N_QUESTIONS] += 1

    for answers in range(1 << table[N_QUESTIONS]):
        node = root
        while forest.lefts[node] != node:
            is_right = (answers >> _find_question(forest, table, root, node)) & 1
            node = forest.lefts[node] + is_right
        table[LEAVES + answers] = node - root


@inline
def _find_question(forest: Forest, table: Int16s, root: int, node: int) -> int:
    """Return the place of the node's question in the table, or else the number of questions."""
    for question in range(table[N_QUESTIONS]):
        other = root + table[QUESTIONS + question]
        is_same_slot = forest.slot_starts[other] == forest.slot_starts[node]
        if is_same_slot and forest.keys[other] == forest.keys[node]:
            return signed(question)
    return signed(table[N_QUESTIONS])
