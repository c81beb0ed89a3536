"""Write one tree of a model file as lists, and read it back. A large model has `packed_trees`."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
import pybase64

from gbt.data.schema import Schema
from gbt.io.documents import NodesDocument, SlopesDocument, TreeDocument
from gbt.io.order_documents import Format3Orders
from gbt.io.validation import pack_sets, require
from gbt.io.values import floats, index_or_count, integers
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Floats, Records
from gbt.model.tree import Slopes, Tree

INTEGER_FIELDS = ("feature", "left", "missing_left", "categories", "n")
FLOAT_FIELDS = ("threshold", "gain", "G", "H", "value")
# In formats 2 and 3, each tree of a large model has its numbers in base64.
PACKED_NODE = TREE_NODE.newbyteorder("<")
PACKED_FLOAT = np.dtype("<f8")


def tree_document(tree: Tree) -> TreeDocument:
    by_field = {name: tree.nodes[name] for name in INTEGER_FIELDS + FLOAT_FIELDS}
    document: TreeDocument = {
        "output": tree.output,
        **cast(NodesDocument, by_field),
        "sets": _listed_sets(tree),
        "gaps": tree._neighbours,
        "shares": tree._shares,
        "votes": tree.votes,
    }
    if tree.vector:
        document["vector"] = True
    if tree.linear is not None:
        document["linear"] = slopes_document(tree.linear)
    return document


def slopes_document(linear: Slopes) -> SlopesDocument:
    return {"features": linear.features, "centres": linear.centres, "slopes": linear.slopes}


def _unpack(text: str, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(pybase64.b64decode(text, validate=True), dtype)


def _listed_sets(tree: Tree) -> list[list[int]]:
    """The codes in each categorical split's set."""
    with_sets = np.flatnonzero(tree.nodes["categories"] >= 0).tolist()
    return [tree.set_codes(node).tolist() for node in with_sets]


def read_tree(document: TreeDocument, schema: Schema, earlier: Format3Orders | None) -> Tree:
    """The tree's shapes are checked here. `check_ensemble` must still check its indices."""
    nodes = _read_nodes(document)
    sets = [integers(codes) for codes in document["sets"]]
    if earlier is not None:
        nodes, sets = earlier.migrate(document, nodes, sets)
    tree = Tree(
        nodes=nodes,
        sets=pack_sets(sets, schema),
        votes=None if document["votes"] is None else floats(document["votes"]),
        output=index_or_count(document["output"]),
        schema=schema,
        vector=bool(document.get("vector")),
        _neighbours=_read_floats(document.get("gaps"), (len(nodes), 2), "gaps"),
        _shares=_read_floats(document.get("shares"), (len(nodes),), "shares"),
    )
    return with_read_slopes(tree, document.get("linear"))


def with_read_slopes(tree: Tree, terms: SlopesDocument | None) -> Tree:
    if terms is None:
        return tree
    listed_features = np.array(terms["features"])
    features = integers(listed_features.ravel()).reshape(listed_features.shape)
    slopes = tree._read_slopes(features, floats(terms["centres"]), floats(terms["slopes"]))
    return replace(tree, linear=slopes)


def _read_nodes(document: NodesDocument) -> Records:
    if "nodes" in document:
        return _unpack(document["nodes"], PACKED_NODE).astype(TREE_NODE, copy=False)
    nodes = np.empty(len(document["left"]), TREE_NODE)
    lists = cast(dict[str, object], document)
    for name in INTEGER_FIELDS + FLOAT_FIELDS:
        values = integers(lists[name]) if name in INTEGER_FIELDS else floats(lists[name])
        require(values.shape == nodes.shape, f"a tree's {name!r} has the wrong length")
        nodes[name] = values
    return nodes


def _read_floats(written: object, shape: tuple[int, ...], name: str) -> Floats | None:
    if written is None:
        return None
    if isinstance(written, str):
        values = _unpack(written, PACKED_FLOAT).astype(float)
    else:
        values = floats(written)
    require(values.size == math.prod(shape), f"a tree's {name!r} has the wrong length")
    return values.reshape(shape)
