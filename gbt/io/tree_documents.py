"""Write one tree as part of a model file, and read it back."""

import base64
import binascii
import math
from dataclasses import replace
from typing import cast

import numpy as np

from gbt.data.category_means import CategoryOrders
from gbt.data.schema import Schema
from gbt.io.documents import MeanSplitsDocument, NodesDocument, OrdersDocument, TreeDocument
from gbt.io.validation import pack_sets, require
from gbt.io.values import floats, index_or_count, integers
from gbt.kernels.records import TREE_NODE
from gbt.kernels.types import Floats, Ints, Records
from gbt.model.tree import MeanSplits, Tree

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
        "gaps": _floats_document(tree._gaps, packed),
        "shares": _floats_document(tree._shares, packed),
        "votes": tree.votes,
    }
    if tree.vector:
        document["vector"] = True
    if tree.linear is not None:
        features, centres, slopes = tree.linear
        document["linear"] = {"features": features, "centres": centres, "slopes": slopes}
    if tree._by_means is not None:
        orders, nodes, columns, thresholds = tree._by_means
        document["by_means"] = {
            "orders": orders.key,
            "nodes": nodes,
            "columns": columns,
            "thresholds": thresholds,
        }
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
    """The codes in each categorical split's set.

    A set of rare categories can have thousands. It follows from its threshold on their means,
    which the file holds anyway, so it is written as an empty list.
    """
    implied = set() if tree._by_means is None else set(tree._by_means.nodes.tolist())
    with_sets = np.flatnonzero(tree.nodes["categories"] >= 0).tolist()
    return [[] if node in implied else tree.set_codes(node).tolist() for node in with_sets]


def read_tree(document: TreeDocument, schema: Schema, orders: dict[str, CategoryOrders]) -> Tree:
    """The tree's shapes are checked here. `check_ensemble` must still check its indices."""
    nodes = _read_nodes(document)
    sets = pack_sets([integers(codes) for codes in document["sets"]], schema)
    mean_splits = None
    if document.get("by_means") is not None:
        mean_splits = _read_mean_splits(document["by_means"], nodes, len(sets), orders)
        _fill_implied_sets(mean_splits, nodes, sets)
    tree = Tree(
        nodes=nodes,
        sets=sets,
        votes=None if document["votes"] is None else floats(document["votes"]),
        output=index_or_count(document["output"]),
        schema=schema,
        vector=bool(document.get("vector")),
        _gaps=_read_floats(document.get("gaps"), (len(nodes), 2), "gaps"),
        _shares=_read_floats(document.get("shares"), (len(nodes),), "shares"),
        _by_means=mean_splits,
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


def orders_document(orders: CategoryOrders) -> OrdersDocument:
    return {"features": orders.features, "means": orders.means}


def read_orders(key: str, document: OrdersDocument, schema: Schema) -> CategoryOrders:
    features = integers(document["features"]).tolist()
    means = [floats(of_order) for of_order in document["means"]]
    require(len(features) == len(means), "each order of rare categories needs one column")
    for feature, of_order in zip(features, means):
        require(feature in schema.categories, "an order names a column that has no categories")
        # There may be fewer means than categories, because a warm start can add categories.
        require(
            of_order.ndim == 1 and len(of_order) <= len(schema.categories[feature]),
            "an order has more means than its column has categories",
        )
        require(np.isfinite(of_order).all(), "a category's mean is not finite")
    return CategoryOrders(key, features, means)


def _read_mean_splits(
    document: MeanSplitsDocument, nodes: Records, n_sets: int, known: dict[str, CategoryOrders]
) -> MeanSplits:
    require(document["orders"] in known, "a split on means names orders that the file lacks")
    orders = known[document["orders"]]
    split_nodes = integers(document["nodes"])
    columns = integers(document["columns"])
    thresholds = floats(document["thresholds"])
    require(
        split_nodes.shape == columns.shape == thresholds.shape,
        "each split on means needs one node, one order and one threshold",
    )
    require(
        _all_below(split_nodes, len(nodes)) and len(np.unique(split_nodes)) == len(split_nodes),
        "the node of a split on means is out of range, or is listed twice",
    )
    require(_all_below(columns, len(orders.features)), "a split's order is out of range")
    require(not np.isnan(thresholds).any(), "a threshold on means is not a number")
    records = nodes[split_nodes]
    require(_all_below(records["categories"], n_sets), "a split on means has no category set")
    require(
        np.array_equal(records["feature"], np.array(orders.features)[columns]),
        "a split on means uses the order of another column",
    )
    return MeanSplits(orders, split_nodes, columns, thresholds)


def _all_below(indices: Ints, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


def _fill_implied_sets(splits: MeanSplits, nodes: Records, sets: Ints) -> None:
    """Work out the sets that `_listed_sets` left empty."""
    for record, order, threshold in zip(nodes[splits.nodes], splits.columns, splits.thresholds):
        members = splits.orders.members(order, threshold, record["missing_left"], sets.shape[1])
        sets[record["categories"]] = members
