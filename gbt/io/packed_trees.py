"""All the trees of a model as one run of bytes, for a pickle or for the file of a large model.

Numbers are slow to write as text, and so are thousands of small arrays. So the trees lie end to
end, and each one's own document is only an outline, which says how much of the bytes is its own:

    | a NODE for each node | a SPLIT for each inner node | each tree's sets, shares and votes |
"""

import math
from collections.abc import Sequence

import numpy as np

from gbt.data.schema import Schema
from gbt.io.documents import TreeOutline
from gbt.io.tree_documents import slopes_document, with_read_slopes
from gbt.io.validation import check_set_words, require
from gbt.io.values import index_or_count
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Floats, Ints, Records
from gbt.model.structure import joined_nodes
from gbt.model.tree import NO_SETS, Tree

# The numbers are little-endian, whichever machine wrote them.
NODE = np.dtype([("left", "<i4"), ("n", "<i8"), ("G", "<f8"), ("H", "<f8"), ("value", "<f8")])
SPLIT = np.dtype(
    [
        ("feature", "<i4"),
        ("categories", "<i4"),
        ("missing_left", "u1"),
        ("threshold", "<f8"),
        ("gain", "<f8"),
        ("below", "<f8"),
        ("above", "<f8"),
    ]
)
WORD = np.dtype("<i8")  # It holds 64 bits of a set, or those of a float.
IN_A_LEAF = {
    "feature": -1,
    "categories": -1,
    "missing_left": 0,
    "threshold": np.nan,
    "gain": np.nan,
}
AT_ONCE = 2**13  # So many nodes stay in the cache while one field after another is copied.


def outline(tree: Tree) -> TreeOutline:
    document: TreeOutline = {
        "output": tree.output,
        "size": len(tree.nodes),
        "gaps": tree._neighbours is not None,
    }
    if len(tree.sets):
        document["sets"] = list(tree.sets.shape)
    if tree._shares is not None:
        document["shares"] = True
    if tree.votes is not None:
        document["votes"] = tree.votes.shape[1]
    if tree.vector:
        document["vector"] = True
    if tree.linear is not None:
        document["linear"] = slopes_document(tree.linear)
    return document


def _pack_nodes(trees: Sequence[Tree]) -> tuple[bytes, bytes]:
    """Their NODE records, and their SPLIT records."""
    nodes = joined_nodes(trees)
    packed_nodes = np.empty(len(nodes), NODE)
    for name in NODE.names or ():
        packed_nodes[name] = nodes[name]
    inner = np.flatnonzero(nodes["left"] >= 0)
    splits = np.empty(len(inner), SPLIT)
    for name in IN_A_LEAF:
        splits[name] = nodes[name][inner]
    gaps = np.concatenate([*map(_gaps_of, trees)])
    splits["below"], splits["above"] = gaps.take(inner, axis=0).T
    return packed_nodes.tobytes(), splits.tobytes()


def pack(trees: Sequence[Tree]) -> bytes:
    n_nodes = sum(len(tree.nodes) for tree in trees)
    count = AT_ONCE * len(trees) // (n_nodes + 1) + 1
    parts = [_pack_nodes(trees[start : start + count]) for start in range(0, len(trees), count)]
    arrays = [array for tree in trees for array in (tree.sets, tree._shares, tree.votes)]
    words = [
        array.view(np.int64).astype(WORD, copy=False).tobytes()
        for array in arrays
        if array is not None and array.size
    ]
    return b"".join([*(nodes for nodes, _ in parts), *(splits for _, splits in parts), *words])


def _gaps_of(tree: Tree) -> Floats:
    return np.full((len(tree.nodes), 2), np.nan) if tree._neighbours is None else tree._neighbours


class Unpacker:
    """Hands out the trees in their order. `check_ensemble` must still check their indices."""

    def __init__(self, content: bytes, outlines: Sequence[TreeOutline], schema: Schema) -> None:
        self.schema = schema
        n_nodes = sum(index_or_count(each["size"]) for each in outlines)
        require(NODE.itemsize * n_nodes <= len(content), "its packed nodes are too few")
        packed_nodes = np.frombuffer(content, NODE, n_nodes)
        n_splits = np.count_nonzero(packed_nodes["left"] >= 0)
        first_word = packed_nodes.nbytes + SPLIT.itemsize * n_splits
        require(
            first_word <= len(content) and (len(content) - first_word) % WORD.itemsize == 0,
            "its packed splits do not match its nodes",
        )
        splits = np.frombuffer(content, SPLIT, n_splits, packed_nodes.nbytes)
        self.nodes, self.gaps = _unpack_nodes(packed_nodes, splits)
        self.words = np.frombuffer(content[first_word:], WORD).astype(np.int64)
        self.next_node = 0
        self.next_word = 0

    def _take_words(self, *shape: int) -> Ints:
        size = math.prod(map(index_or_count, shape))
        taken = self.words[self.next_word :][:size]
        require(0 < size == len(taken), "its packed sets, shares or votes are too few")
        self.next_word += size
        return taken.reshape(shape)

    def next_tree(self, outline: TreeOutline) -> Tree:
        size = outline["size"]
        own = slice(self.next_node, self.next_node + size)
        self.next_node = own.stop
        sets = NO_SETS
        if "sets" in outline:
            n_sets, n_words = outline["sets"]
            sets = self._take_words(n_sets, n_words)
            check_set_words(sets, self.schema)
        shares = self._take_words(size).view(float) if outline.get("shares") else None
        votes = self._take_words(size, outline["votes"]).view(float) if "votes" in outline else None
        tree = Tree(
            nodes=self.nodes[own],
            sets=sets,
            votes=votes,
            output=index_or_count(outline["output"]),
            schema=self.schema,
            vector=bool(outline.get("vector")),
            _neighbours=self.gaps[own] if outline["gaps"] else None,
            _shares=shares,
        )
        return with_read_slopes(tree, outline.get("linear"))


def _unpack_nodes(packed_nodes: Records, splits: Records) -> tuple[Records, Floats]:
    """The nodes as trees hold them, and the [node, 2] values around their thresholds."""
    nodes = np.empty(len(packed_nodes), TREE_NODE)
    gaps = np.full((len(nodes), 2), np.nan)
    for start in range(0, len(nodes), AT_ONCE):
        block = slice(start, start + AT_ONCE)
        for name in NODE.names or ():
            nodes[name][block] = packed_nodes[name][block]
        inner = start + np.flatnonzero(nodes["left"][block] >= 0)
        own_splits, splits = np.split(splits, [len(inner)])
        for name, value in IN_A_LEAF.items():
            nodes[name][block] = value
            nodes[name][inner] = own_splits[name]
        gaps[:, 0][inner] = own_splits["below"]
        gaps[:, 1][inner] = own_splits["above"]
    nodes.setflags(write=False)  # This spares each tree a read-only view of its own.
    return nodes, gaps
