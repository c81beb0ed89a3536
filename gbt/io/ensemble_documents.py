"""Write a model's parameters, columns and rounds as a document, and read them back.

Files and pickles share these documents. They differ only in how a value that is not a number or an
array is encoded, which is what `for_pickle` decides.
"""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np
import pandas as pd
import pybase64

from gbt.data.crosses import Cross, LinearScore, Pair
from gbt.data.schema import Schema
from gbt.io.documents import (
    ClassesDocument,
    ColumnsDocument,
    EnsembleDocument,
    LinearScoreDocument,
    OrdersOfFormat3,
    Parameters,
    RoundDocument,
    SetupDocument,
    SpreadDocument,
    TreeDocument,
    TreeOutline,
)
from gbt.io.order_documents import Format3Orders, orders_document, with_read_orders
from gbt.io.packed_trees import Unpacker, outline, pack
from gbt.io.tree_documents import read_tree, tree_document
from gbt.io.validation import require
from gbt.io.values import (
    decode,
    decode_float,
    decode_list,
    encode,
    encode_for_pickle,
    floats,
    index_or_count,
    integers,
)
from gbt.kernels.types import Floats
from gbt.model.ensemble import VERSION, Ensemble, Round, Setup, Spread
from gbt.model.tree import Tree


def params_document(params: Mapping[str, object], for_pickle: bool) -> Parameters:
    if for_pickle:
        return {name: encode_for_pickle(value) for name, value in params.items()}
    document: Parameters = {}
    for name, value in params.items():
        # A replay needs neither of these: each round has its own seed and learning rate.
        is_generator = isinstance(value, np.random.RandomState | np.random.Generator)
        is_left_out = name == "callbacks" or (name == "random_state" and is_generator)
        document[name] = None if is_left_out else encode(value)
    return document


def read_params(document: Parameters, version: int) -> dict[str, object]:
    params = {name: decode(value) for name, value in document.items()}
    return params if version >= 3 else with_params_of_version_3(params)


def with_params_of_version_3(params: Mapping[str, object]) -> dict[str, object]:
    """Add the parameters that came with version 3, at the values that train as before them.

    Their defaults are other values. With those, an older model could not be replayed.
    """
    added: dict[str, object] = {}
    if "objective" in params:  # Only gradient boosting has a calibration.
        added["calibration"] = None
    has_trees = params.get("base_learner", "tree") == "tree"
    added["category_search"] = "sets" if has_trees else "auto"
    return {**added, **params}


def ensemble_document(ensemble: Ensemble, for_pickle: bool, packed: bool) -> EnsembleDocument:
    """With `packed`, the trees' numbers are written as bytes, and not as lists."""
    # Many rounds share a setup, which is written only once.
    setup_numbers: dict[Setup, int] = {}
    for fitted_round in ensemble.rounds:
        if fitted_round.setup is not None:
            setup_numbers.setdefault(fitted_round.setup, len(setup_numbers))

    classes = ensemble.classes
    document: EnsembleDocument = {
        "columns": _columns_document(ensemble.schema, for_pickle),
        "classes": None if classes is None else _classes_document(classes, for_pickle),
        "base": ensemble.base,
        "has_offset": ensemble.has_offset,
        "combine": ensemble.combine,
        "link": ensemble.link,
        "best": ensemble.best,
        "seed": ensemble.seed,
        "bundles": ensemble.bundles,
        "extras": ensemble.extras,
        "orders": orders_document(ensemble.schema),
        "setups": [_setup_document(setup, for_pickle) for setup in setup_numbers],
        "rounds": [_round_document(each, setup_numbers, packed) for each in ensemble.rounds],
    }
    if ensemble.labels is not None:
        document["labels"] = _classes_document(ensemble.labels, for_pickle)
    if ensemble.spreads:
        document["spreads"] = [
            {"model": ensemble_document(model, for_pickle, packed), "ratios": ratios, "n_rows": n}
            for model, ratios, n in ensemble.spreads
        ]
    if packed:
        document["packed"] = pack([tree for each in ensemble.rounds for tree in each.trees])
    return document


def read_ensemble(document: EnsembleDocument, version: int) -> Ensemble:
    """One that comes from a file must go through `check_ensemble` before it is used."""
    schema = _read_columns(document["columns"])
    setups = [_read_setup(setup, version) for setup in document["setups"]]
    earlier = None
    if version >= 4:
        schema = with_read_orders(schema, document["orders"])
    else:
        earlier = Format3Orders(
            schema, cast(dict[str, OrdersOfFormat3], document.get("orders", {}))
        )
        schema = earlier.schema
    classes = document["classes"]
    best = document["best"]
    trees = _read_trees(document, schema, earlier)
    return Ensemble(
        schema=schema,
        base=floats(document["base"]),
        combine=document["combine"],
        link=document["link"],
        classes=None if classes is None else _read_classes(classes),
        seed=index_or_count(document["seed"]),
        rounds=[_read_round(each, setups, trees) for each in document["rounds"]],
        best=None if best is None else index_or_count(best),
        bundles=[integers(bundle).tolist() for bundle in document["bundles"]],
        extras={name: floats(values) for name, values in document["extras"].items()},
        has_offset=bool(document.get("has_offset")),
        labels=_read_classes(document["labels"]) if "labels" in document else None,
        spreads=[_read_spread(spread, version) for spread in document.get("spreads", [])],
    )


def _read_trees(
    document: EnsembleDocument, schema: Schema, earlier: Format3Orders | None
) -> Iterator[Tree]:
    """The trees of all the rounds, in their order."""
    written = [tree for each in document["rounds"] for tree in each["trees"]]
    if "packed" not in document:
        require(not any("size" in tree for tree in written), "it lacks its packed trees")
        return (read_tree(tree, schema, earlier) for tree in cast(list[TreeDocument], written))
    packed = document["packed"]
    content = packed if isinstance(packed, bytes) else pybase64.b64decode(packed, validate=True)
    outlines = cast(list[TreeOutline], written)
    return map(Unpacker(content, outlines, schema).next_tree, outlines)


def _read_spread(document: SpreadDocument, version: int) -> Spread:
    model = read_ensemble(document["model"], version)
    return Spread(model, floats(document["ratios"]), index_or_count(document["n_rows"]))


def _cross_document(cross: Cross) -> tuple[int, int, bool, float, float] | LinearScoreDocument:
    if isinstance(cross, Pair):
        return (*cross,)
    document: LinearScoreDocument = {
        "output": cross.output,
        "features": list(cross.features),
        "centres": list(cross.centres),
        "slopes": list(cross.slopes),
        "spreads": list(cross.spreads),
    }
    if cross.floors:
        document["floors"] = list(cross.floors)
    return document


def _read_cross(document: tuple[int, int, bool, float, float] | LinearScoreDocument) -> Cross:
    if isinstance(document, dict):
        return LinearScore(
            output=index_or_count(document["output"]),
            features=tuple(map(index_or_count, document["features"])),
            centres=tuple(map(decode_float, document["centres"])),
            slopes=tuple(map(decode_float, document["slopes"])),
            spreads=tuple(map(decode_float, document["spreads"])),
            floors=tuple(map(decode_float, document.get("floors", ()))),
        )
    first, second, is_product, a, b = document
    require(isinstance(is_product, bool), "a cross is neither a sum nor a product")
    features = index_or_count(first), index_or_count(second)
    return Pair(*features, is_product, decode_float(a), decode_float(b))


def _columns_document(schema: Schema, for_pickle: bool) -> ColumnsDocument:
    encoder = encode_for_pickle if for_pickle else encode
    for name in schema.names or ():
        if decode(encoder(name)) != name:  # The model could not find this column again.
            raise ValueError(f"the column name {name!r} cannot be saved: make it text")
    categories = {str(feature): encoder(known) for feature, known in schema.categories.items()}
    return {
        "names": encoder(schema.names),
        "kinds": schema.kinds[: schema.n_columns],
        "categories": categories,
        "missing": encoder(schema.missing),
        "origin": schema.origin,
        "ordered": schema.ordered,
        "coded": schema.coded,
        "sparse": schema.sparse,
        "gaps": schema.gaps,
        "zones": {str(feature): zone for feature, zone in (schema.zones or {}).items()},
        "crosses": list(map(_cross_document, schema.crosses)),
    }


def _read_columns(document: ColumnsDocument) -> Schema:
    categories = {
        int(feature): pd.Index(decode_list(known), dtype=object)
        for feature, known in document["categories"].items()
    }
    has_names = decode(document["names"]) is not None
    gaps = document.get("gaps")
    return Schema(
        names=decode_list(document["names"]) if has_names else None,
        kinds=list(document["kinds"]),
        categories=categories,
        missing=decode_float(document["missing"]),
        origin=document["origin"],
        ordered=tuple(integers(document.get("ordered", [])).tolist()),
        coded=tuple(integers(document.get("coded", [])).tolist()),
        sparse=bool(document.get("sparse")),
        gaps=None if gaps is None else tuple(integers(gaps).tolist()),
        zones={int(feature): zone for feature, zone in document.get("zones", {}).items()},
        crosses=tuple(map(_read_cross, document.get("crosses", []))),
    )


def _classes_document(classes: np.ndarray, for_pickle: bool) -> ClassesDocument:
    if for_pickle:
        return {"values": encode_for_pickle(classes)}
    is_time = classes.dtype.kind in "Mm"  # Dates and durations are written as counts of their unit.
    values = classes.astype(np.int64) if is_time else classes
    # The width of text is left out, so that a file cannot ask for a huge one.
    dtype = "U" if classes.dtype.kind == "U" else classes.dtype.str
    return {"dtype": dtype, "values": encode(values)}


def _read_classes(document: ClassesDocument) -> np.ndarray:
    values = decode(document["values"])
    if isinstance(values, np.ndarray):
        return values
    dtype = np.dtype(str(document["dtype"]))
    require(dtype.kind in "biufUOMm" and dtype.itemsize <= 16, "its classes have an unknown dtype")
    return np.array(values, dtype)


def _setup_document(setup: Setup, for_pickle: bool) -> SetupDocument:
    return {
        "params": params_document(setup.params, for_pickle),
        "seed": setup.seed,
        "fingerprint": setup.fingerprint,
        "version": setup.version,
    }


def _read_setup(document: SetupDocument, file_version: int) -> Setup:
    # An old model that is saved again keeps the version whose rules it was trained by.
    version = index_or_count(document.get("version", 2))
    require(0 < version <= VERSION, f"some rounds were trained by the unknown version {version}")
    return Setup(
        params=read_params(document["params"], file_version),
        seed=index_or_count(document["seed"]),
        fingerprint=str(document["fingerprint"]),
        version=version,
    )


def _round_document(
    fitted_round: Round, setup_numbers: dict[Setup, int], packed: bool
) -> RoundDocument:
    setup = fitted_round.setup
    trees = fitted_round.trees
    return {
        "weight": encode(fitted_round.weight),
        "dropped": encode(fitted_round.dropped),
        "shrink": encode(fitted_round.shrink),
        "setup": None if setup is None else setup_numbers[setup],
        "metrics": {name: encode(value) for name, value in fitted_round.metrics.items()},
        "rate": encode(fitted_round.rate),
        "next_rate": encode(fitted_round.next_rate),
        "error": encode(fitted_round.error),
        "seconds": encode(fitted_round.seconds),
        "scored": encode(fitted_round.scored),
        "linear": fitted_round.linear,
        "calibration": fitted_round.calibration,
        "trees": list(map(outline, trees)) if packed else list(map(tree_document, trees)),
    }


def _read_round(document: RoundDocument, setups: list[Setup], trees: Iterator[Tree]) -> Round:
    setup_number = document["setup"]
    return Round(
        trees=[next(trees) for _ in document["trees"]],
        linear=_floats_or_none(document["linear"]),
        calibration=_floats_or_none(document.get("calibration")),
        weight=decode_float(document["weight"]),
        dropped=list(map(index_or_count, decode_list(document["dropped"]))),
        shrink=decode_float(document["shrink"]),
        setup=None if setup_number is None else setups[index_or_count(setup_number)],
        metrics={name: decode_float(value) for name, value in document["metrics"].items()},
        rate=decode_float(document["rate"]),
        next_rate=_float_or_none(document["next_rate"]),
        error=_float_or_none(document["error"]),
        seconds=decode_float(document["seconds"]),
        scored=index_or_count(document["scored"]),
    )


def _float_or_none(written: object) -> float | None:
    return None if written is None else decode_float(written)


def _floats_or_none(written: object) -> Floats | None:
    return None if written is None else floats(written)
