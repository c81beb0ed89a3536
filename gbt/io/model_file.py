"""gbt's own model file: versioned JSON with no code in it (see docs/model-file.md)."""

import base64
import binascii
import json
import math
import os
import shutil
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbt.data.category_means import CategoryOrders
from gbt.data.schema import Schema
from gbt.io.validation import check_ensemble, pack_sets, reading, require
from gbt.io.values import decode, encode, encode_array, floats, integers, keep
from gbt.kernels.records import TREE_NODE
from gbt.model.ensemble import VERSION, Ensemble, Round, Setup
from gbt.model.tree import MeanSplits, Tree

INTEGERS = ("feature", "left", "missing_left", "categories", "n")
PLAIN = ("base", "combine", "link", "seed", "best", "bundles", "extras", "has_offset")
FLOATS = ("threshold", "gain", "G", "H", "value")
MOST_LISTED = 20_000  # nodes. A larger model packs them, since writing numbers as text is slow
PACKED = TREE_NODE.newbyteorder("<")
Document = dict[str, Any]
Encode = Callable[[Any], Any]  # `encode` for a file, and `keep` for a pickle


def _per_node(values: np.ndarray | None, packed: bool) -> str | np.ndarray | None:
    if values is None or not packed:
        return values
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def _read_per_node(held: object, shape: tuple[int, ...]) -> np.ndarray | None:
    if held is None:
        return None
    if isinstance(held, str):
        values = np.frombuffer(binascii.a2b_base64(held, strict_mode=True), "<f8").astype(float)
    else:
        values = floats(held)
    require(values.size == math.prod(shape), "a tree's gaps or shares have the wrong length")
    return values.reshape(shape)


def _sets_document(tree: Tree) -> Document:
    """A set of rare categories is long, and its threshold on their means says the same."""
    with_sets, by_means = np.flatnonzero(tree.nodes["categories"] >= 0).tolist(), tree._by_means
    if by_means is None:
        return {"sets": [tree.set_codes(node).tolist() for node in with_sets]}
    implied = set(by_means.nodes.tolist())
    return {
        "sets": [[] if node in implied else tree.set_codes(node).tolist() for node in with_sets],
        "by_means": by_means._asdict() | {"orders": by_means.orders.key},
    }


def _read_orders(key: str, document: Document, schema: Schema) -> CategoryOrders:
    features = integers(document["features"]).tolist()
    means = [floats(of_order) for of_order in document["means"]]
    require(len(features) == len(means), "the orders of rare categories are faulty")
    for f, of_order in zip(features, means):
        fits = f in schema.categories and of_order.ndim == 1
        require(fits and len(of_order) <= len(schema.categories[f]), "an order suits no column")
    return CategoryOrders(key, features, means)


def _read_mean_splits(
    document: Document, nodes: np.ndarray, sets: np.ndarray, known: dict[str, CategoryOrders]
) -> MeanSplits:
    """It also fills the `sets` that the thresholds stand for."""
    orders, thresholds = known[document["orders"]], floats(document["thresholds"])
    places, columns = integers(document["nodes"]), integers(document["columns"])
    require(places.shape == columns.shape == thresholds.shape, "a split on means is faulty")
    for place, order, threshold in zip(places, columns, thresholds):
        node = nodes[place]
        suits = min(place, order, node["categories"]) >= 0 and not np.isnan(threshold)
        require(suits and node["feature"] == orders.features[order], "a split on means is faulty")
        members = orders.members(order, threshold, node["missing_left"], sets.shape[1])
        sets[node["categories"]] = members
    return MeanSplits(orders, places, columns, thresholds)


def _tree_document(tree: Tree, packed: bool) -> Document:
    nodes: Document
    if packed:
        raw = tree.nodes.astype(PACKED, copy=False).tobytes()
        nodes = {"nodes": base64.b64encode(raw).decode()}
    else:
        nodes = {name: tree.nodes[name] for name in INTEGERS + FLOATS}
    return {
        "output": tree.output,
        **nodes,
        **_sets_document(tree),
        "gaps": _per_node(tree._gaps, packed),
        "shares": _per_node(tree._shares, packed),
        "votes": tree.votes,
        **({"vector": True} if tree.vector else {}),
        **({"linear": tree.linear._asdict()} if tree.linear else {}),
    }


def _read_nodes(document: Document) -> np.ndarray:
    if "nodes" in document:
        raw = binascii.a2b_base64(document["nodes"], strict_mode=True)
        return np.frombuffer(raw, PACKED).astype(TREE_NODE, copy=False)
    nodes = np.empty(len(document["left"]), TREE_NODE)
    for name in INTEGERS + FLOATS:
        values = (integers if name in INTEGERS else floats)(document[name])
        require(values.shape == nodes.shape, f"a tree's {name} has the wrong length")
        nodes[name] = values
    return nodes


def _read_tree(document: Document, schema: Schema, orders: dict[str, CategoryOrders]) -> Tree:
    nodes = _read_nodes(document)
    sets = pack_sets([integers(own) for own in document["sets"]], schema)
    votes = None if document["votes"] is None else floats(document["votes"])
    by_means = document.get("by_means")
    tree = Tree(
        nodes,
        sets,
        votes,
        _index(document["output"]),
        schema,
        bool(document.get("vector")),
        _gaps=_read_per_node(document.get("gaps"), (len(nodes), 2)),
        _shares=_read_per_node(document.get("shares"), (len(nodes),)),
        _by_means=None if by_means is None else _read_mean_splits(by_means, nodes, sets, orders),
    )
    if (terms := document.get("linear")) is None:
        return tree
    features = integers(np.ravel(terms["features"])).reshape(np.shape(terms["features"]))
    return replace(
        tree, linear=tree._read_slopes(features, floats(terms["centres"]), floats(terms["slopes"]))
    )


def _round_document(own: Round, setups: dict[Any, int], packed: bool) -> Document:
    plain = ("weight", "shrink", "error", "rate", "next_rate", "seconds", "scored", "dropped")
    return {
        **{name: encode(getattr(own, name)) for name in plain},
        "setup": setups.get(own.setup),
        "metrics": {name: encode(value) for name, value in own.metrics.items()},
        "linear": own.linear,
        "calibration": own.calibration,
        "trees": [_tree_document(tree, packed) for tree in own.trees],
    }


def _index(value: Any) -> int:
    require(isinstance(value, int) and value >= 0, f"{value!r} is not an index or a count")
    return int(value)


def _optional(read: Any, value: Any) -> Any:
    return None if value is None else read(value)


def _read_round(
    document: Document, setups: list[Setup], schema: Schema, orders: dict[str, CategoryOrders]
) -> Round:
    return Round(
        trees=[_read_tree(own, schema, orders) for own in document["trees"]],
        linear=_optional(floats, document["linear"]),
        calibration=_optional(floats, document.get("calibration")),
        dropped=integers(document["dropped"]).tolist(),
        setup=_optional(lambda at: setups[_index(at)], document["setup"]),
        metrics={name: float(decode(value)) for name, value in document["metrics"].items()},
        scored=_index(document["scored"]),
        **{name: float(document[name]) for name in ("weight", "shrink", "rate", "seconds")},  # type: ignore
        **{name: _optional(float, document[name]) for name in ("error", "next_rate")},
    )


def _classes_document(classes: np.ndarray, encode: Encode) -> Document:
    if encode is keep:
        return {"values": keep(classes)}
    values = classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes
    return {
        "dtype": "U" if classes.dtype.kind == "U" else classes.dtype.str,
        "values": encode(values),
    }


def _read_classes(document: Document) -> np.ndarray:
    if isinstance(values := decode(document["values"]), np.ndarray):
        return values
    dtype = np.dtype(str(document["dtype"]))
    require(dtype.kind in "biufUOMm" and dtype.itemsize <= 16, "its classes have an unknown dtype")
    return np.array(values, dtype)


def _params_document(params: dict[str, Any], encode: Encode) -> Document:
    drawn = isinstance(params.get("random_state"), np.random.RandomState | np.random.Generator)
    lost = {"callbacks", *["random_state"] * drawn}  # neither is needed to replay a round
    lost = set() if encode is keep else lost
    return {name: None if name in lost else encode(own) for name, own in params.items()}


def _read_params(document: Document, version: int) -> dict[str, Any]:
    params = {name: decode(own) for name, own in document.items()}
    return params if version >= 3 else _with_later_params(params)


def _with_later_params(params: dict[str, Any]) -> dict[str, Any]:
    """Add the parameters that came with format 3, at the values that train as formats 1 and 2."""
    later: dict[str, str | None] = {"calibration": None} if "objective" in params else {}
    later["category_search"] = "sets" if params.get("base_learner", "tree") == "tree" else "auto"
    return later | params


def _ensemble_document(ensemble: Ensemble, encode: Encode) -> Document:
    schema = ensemble.schema
    for name in schema.names or ():
        if decode(encode(name)) != name:
            raise ValueError(f"the column name {name!r} cannot be saved: make it text")
    used: Any = dict.fromkeys(own.setup for own in ensemble.rounds if own.setup is not None)
    setups = {setup: place for place, setup in enumerate(used)}
    packed = sum(len(tree.nodes) for tree in ensemble.trees) > MOST_LISTED
    mean_splits = [tree._by_means for done in ensemble.rounds for tree in done.trees]
    orders = {splits.orders.key: splits.orders for splits in mean_splits if splits is not None}
    return {
        "orders": {key: {"features": of.features, "means": of.means} for key, of in orders.items()},
        "columns": {
            "names": encode(schema.names),
            "kinds": schema.kinds,
            "categories": {str(f): encode(known) for f, known in schema.categories.items()},
            "missing": encode(schema.missing),
            "origin": schema.origin,
            **{name: getattr(schema, name) for name in ("ordered", "coded", "sparse", "gaps")},
        },
        "classes": _optional(lambda classes: _classes_document(classes, encode), ensemble.classes),
        **{name: getattr(ensemble, name) for name in PLAIN},
        "setups": [vars(own) | {"params": _params_document(own.params, encode)} for own in setups],
        "rounds": [_round_document(own, setups, packed) for own in ensemble.rounds],
    }


def _read_ensemble(document: Document) -> Ensemble:
    own = document["columns"]
    categories = {
        int(f): pd.Index(list(decode(known)), dtype=object)
        for f, known in own["categories"].items()
    }
    names, missing = _optional(list, decode(own["names"])), float(decode(own["missing"]))
    schema = Schema(names, list(own["kinds"]), categories, missing, own["origin"])
    schema.ordered, schema.coded = (
        tuple(integers(own.get(name, [])).tolist()) for name in ("ordered", "coded")
    )
    schema.sparse = bool(own.get("sparse"))
    schema.gaps = _optional(lambda gaps: tuple(integers(gaps).tolist()), own.get("gaps"))
    setups = [
        Setup(
            _read_params(own["params"], document["version"]),
            _index(own["seed"]),
            str(own["fingerprint"]),
            _index(own.get("version", 2)),
        )
        for own in document["setups"]
    ]
    orders = {key: _read_orders(key, of, schema) for key, of in document.get("orders", {}).items()}
    return Ensemble(
        schema, floats(document["base"]), document["combine"], document["link"],
        classes=_optional(_read_classes, document["classes"]),
        seed=_index(document["seed"]),
        rounds=[_read_round(own, setups, schema, orders) for own in document["rounds"]],
        best=_optional(_index, document["best"]),
        bundles=[integers(own).tolist() for own in document["bundles"]],
        extras={name: floats(own) for name, own in document["extras"].items()},
        has_offset=bool(document.get("has_offset")),
    )  # fmt: skip


def to_state(attributes: dict[str, Any]) -> Document:
    """An estimator's attributes for a pickle: the file's form, with its plug-ins as they are."""
    others = {name: value for name, value in attributes.items() if name != "_ensemble"}
    state = {"format": "gbt", "version": VERSION, "params": _params_document(others, keep)}
    fitted = attributes.get("_ensemble")
    return state | ({} if fitted is None else _ensemble_document(fitted, keep))


def from_state(state: Document) -> dict[str, Any]:
    if state.get("format") != "gbt":  # the first release pickled the attributes themselves
        for done in state["_ensemble"].rounds if "_ensemble" in state else ():
            if done.setup is not None:
                done.setup.params = _with_later_params(done.setup.params)
        return _with_later_params({n: held for n, held in state.items() if n != "_sklearn_version"})
    _check_version(state)
    fitted = {"_ensemble": _read_ensemble(state)} if "rounds" in state else {}
    return _read_params(state["params"], state["version"]) | fitted


def _check_version(document: Document) -> None:
    version = _index(document["version"])
    require(
        version <= VERSION, f"its format version {version} is newer than this gbt's: upgrade gbt"
    )
    require(version > 0, "there is no format version 0")


def write(path: Any, estimator: str, params: dict[str, Any], ensemble: Ensemble) -> None:
    document = {"format": "gbt", "version": VERSION, "estimator": estimator}
    document |= {"params": _params_document(params, encode)} | _ensemble_document(ensemble, encode)
    text = json.dumps(document, allow_nan=False, separators=(",", ":"), default=encode_array)
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(
            error.errno, f"cannot save the model: {error.strerror or error}", str(path)
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def read(path: Any) -> tuple[str, dict[str, Any], Ensemble]:
    """The estimator's class name, its parameters and its content."""
    content = Path(path).read_bytes()
    with reading(f"{str(path)!r} as a gbt model"):
        try:
            document = json.loads(content)
        except ValueError as error:
            raise ValueError(f"it is truncated, or is not JSON ({error})") from None
        require(
            isinstance(document, dict) and document.get("format") == "gbt",
            "it is another kind of file; a peer's model needs from_xgboost or from_lightgbm",
        )
        _check_version(document)
        ensemble = check_ensemble(_read_ensemble(document))
        params = _read_params(document["params"], document["version"])
        return str(document["estimator"]), params, ensemble
