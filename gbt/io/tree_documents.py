"""Write one tree as part of a model file, and read it back."""

import base64
import binascii
import math
from dataclasses import replace
from typing import cast

import numpy as np

from gbt.data.schema import Schema
from gbt.io.documents import NodesDocument, TreeDocument
from gbt.io.order_documents import Format3Orders
from gbt.io.validation import pack_sets, require
from gbt.io.values import floats, index_or_count, integers
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Floats, Records
from gbt.model.tree import Tree

INTEGER_FIELDS = ("feature", "left", "missing_left", "categories", "n")
FLOAT_FIELDS = ("threshold", "gain", "G", "H", "value")
# Packed numbers are little-endian, whichever machine wrote them.
PACKED_NODE = TREE_NODE.newbyteorder("<")
PACKED_FLOAT = np.dtype("<f8")


def tree_document(tree: Tree, packed: bool) -> TreeDocument:
    """With `packed`, the numbers of the nodes are written in base64, and not as lists."""
    document: TreeDocument = {
        "output": tree.output,
        **_nodes_document(tree.nodes, packed),
        "sets": _listed_sets(tree),
        "gaps": _floats_document(tree._neighbours, packed),
        "shares": _floats_document(tree._shares, packed),
        "votes": tree.votes,
    }
    if tree.vector:
        document["vector"] = True
    if tree.linear is not None:
        features, centres, slopes = tree.linear
        document["linear"] = {"features": features, "centres": centres, "slopes": slopes}
    return document


def _pack(array: np.ndarray, dtype: np.dtype) -> str:
    return base64.b64encode(array.astype(dtype, copy=False).tobytes()).decode()


def _unpack(text: str, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(binascii.a2b_base64(text, strict_mode=True), dtype)


def _nodes_document(nodes: Records, packed: bool) -> NodesDocument:
    if packed:
        return {"nodes": _pack(nodes, PACKED_NODE)}
    return cast(NodesDocument, {name: nodes[name] for name in INTEGER_FIELDS + FLOAT_FIELDS})


def _floats_document(values: Floats | None, packed: bool) -> Floats | str | None:
    return _pack(values, PACKED_FLOAT) if packed and values is not None else values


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

    terms = document.get("linear")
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
    """The way back from `_floats_document`."""
    if written is None:
        return None
    if isinstance(written, str):
        values = _unpack(written, PACKED_FLOAT).astype(float)
    else:
        values = floats(written)
    require(values.size == math.prod(shape), f"a tree's {name!r} has the wrong length")
    return values.reshape(shape)
