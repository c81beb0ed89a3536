"""Read XGBoost's JSON model. It rounds input to float32, and sends x < threshold left."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit

from gbt.core.limits import MAX_CLASSES
from gbt.core.notices import warn
from gbt.data.schema import Schema
from gbt.io.peer_trees import (
    Codes,
    Imported,
    link_for,
    objective_for,
    peer_ensemble,
    peer_schema,
    places_of,
    renumbered,
    require_known,
    role_of,
)
from gbt.io.validation import check_ensemble, reading, require
from gbt.io.values import floats, integers
from gbt.model.tree import Tree

OBJECTIVES = {  # its name: gbt's link, and gbt's nearest objective
    "reg:squarederror": ("identity", "squared"),
    "reg:squaredlogerror": ("identity", "squared"),
    "reg:absoluteerror": ("identity", "absolute"),
    "reg:pseudohubererror": ("identity", "huber"),
    "reg:quantileerror": ("identity", "quantile"),
    "reg:logistic": ("sigmoid", "squared"),
    "count:poisson": ("log", "poisson"),
    "reg:gamma": ("log", "gamma"),
    "reg:tweedie": ("log", "tweedie"),
    "binary:logistic": ("logit", "logistic"),
    "multi:softmax": ("softmax", "softmax"),
    "multi:softprob": ("softmax", "softmax"),
    **dict.fromkeys(["rank:ndcg", "rank:map", "rank:pairwise"], ("identity", "lambdamart")),
}
TO_SCORE: dict[str, Any] = {"log": np.log, "logit": logit, "sigmoid": logit}
# Every field that XGBoost 1.3 to 3.4 writes for these parts of a model. What is inside an
# objective's block of parameters serves only for training, and so is not listed.
FIELDS = {
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "objective": """name lambda_rank_param lambdarank_param ti+ tj- poisson_regression_param
        pseudo_huber_param quantile_loss_param reg_loss_param softmax_multiclass_param
        tweedie_regression_param""",
    "gradient_booster": "name model gbtree weight_drop",
    "gbtree": "name model",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "enc": "offsets type values",
    "trees": """base_weights categories categories_nodes categories_segments categories_sizes
        default_left id left_children loss_changes parents right_children split_conditions
        split_indices split_type sum_hessian tree_param""",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}


def _check_fields(parent: dict[str, Any]) -> None:
    """Go down through the parts that `FIELDS` names. A part may be a list, as the trees are."""
    for name in filter(parent.__contains__, FIELDS):
        for part in parent[name] if isinstance(parent[name], list) else [parent[name]]:
            require_known(part, FIELDS[name].split(), f"its {name!r}")
            _check_fields(part)


def _category_names(encoding: dict[str, Any]) -> list[Any]:
    if "offsets" not in encoding:
        return list(encoding["values"])
    text, offsets = bytes(own % 256 for own in encoding["values"]), encoding["offsets"]
    names = [text[a:b].decode(errors="replace") for a, b in zip(offsets, offsets[1:])]
    # From pandas, XGBoost counts characters but cuts bytes: see `dialects.lost_names`.
    return (
        names
        if text.isascii()
        else [f"{own}\ufffd{k}" if own in names[:k] else own for k, own in enumerate(names)]
    )


def _schema(learner: dict[str, Any], model: dict[str, Any], missing: float) -> Schema:
    """A model that was trained on codes has the codes themselves as its categories."""
    encodings = model.get("cats", {}).get("enc")
    codes = Codes(integers([code for tree in model["trees"] for code in tree["categories"]]))
    categories = {
        f: _category_names(encodings[f]) if encodings else codes
        for f, kind in enumerate(learner.get("feature_types", ()))
        if kind == "c"
    }
    count = int(learner["learner_model_param"]["num_feature"])
    names = learner.get("feature_names") or None
    positions = names is not None and names == [str(f) for f in range(len(names))]
    if categories and names and "cats" not in model:
        warn(
            "XGBoost before 3.1 kept no names for categories. As in XGBoost, the columns "
            f"{[names[f] for f in categories]} must list the same ones, in the same order, as in "
            "training"
        )
    return peer_schema("xgboost", count, None if positions else names, categories, missing)


def _tree(tree: dict[str, Any], output: int, weight: float, schema: Schema) -> Tree:
    require(set(tree["split_type"]) <= {0, 1}, "a tree has a 'split_type' that gbt does not know")
    lefts, features = integers(tree["left_children"]), integers(tree["split_indices"])
    conditions, missing_left = (
        floats(tree["split_conditions"]).astype("f4"),
        integers(tree["default_left"]),
    )
    below = np.nextafter(conditions, np.float32(-np.inf))
    sets = {}
    places = (integers(tree[f"categories_{own}"]) for own in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*places):
        right = places_of(
            integers(tree["categories"][start : start + size]), features[node], schema
        )
        every = np.arange(len(schema.categories[features[node]]) + 1)
        sets[node] = every[np.isin(every, right) == bool(missing_left[node])]
    fields = {
        "feature": features,
        "missing_left": missing_left,
        "threshold": np.where(conditions == -np.inf, np.nan, below),
        "gain": floats(tree["loss_changes"]) / 2,
        "H": floats(tree["sum_hessian"]),
        "value": weight
        * np.where(lefts < 0, conditions.astype(float), floats(tree["base_weights"])),
    }
    return renumbered(lefts, integers(tree["right_children"]), fields, sets, output, schema)


def _convert(learner: dict[str, Any], missing: float, role: str | None) -> Imported:
    booster, shape, name = (
        learner["gradient_booster"],
        learner["learner_model_param"],
        learner["objective"]["name"],
    )
    require(name in OBJECTIVES, f"the objective {name!r} is not supported")
    require(
        booster["name"] in ("gbtree", "dart"), f"the booster {booster['name']!r} is not supported"
    )
    require(
        int(shape.get("num_target", 1)) == 1, "several targets (num_target > 1) are not supported"
    )
    (link, objective), model = OBJECTIVES[name], booster.get("gbtree", booster)["model"]
    leaf_sizes = [int(tree["tree_param"]["size_leaf_vector"]) for tree in model["trees"]]
    require(max(leaf_sizes, default=0) <= 1, "multi_output_tree is not supported")
    _check_fields(learner)
    link = link_for(role, link)
    count = int(shape["num_class"]) if link == "softmax" else 1
    require(0 < count <= MAX_CLASSES, f"it has {count} classes")
    given = floats(json.loads(shape["base_score"])).astype("f4").astype(float)
    base = np.full(count, TO_SCORE.get(link, np.asarray)(given), float)
    schema, outputs = _schema(learner, model, missing), integers(model["tree_info"]).tolist()
    # DART's weights for the trees were the booster's, and are the model's in XGBoost 3.4.
    weights = floats(booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(outputs))
    require(
        len(model["trees"]) == len(outputs) == len(weights), "its lists of trees differ in length"
    )
    trees = [_tree(*own, schema) for own in zip(model["trees"], outputs, weights)]
    size = count * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    require(size > 0, "num_parallel_tree is not positive")
    ensemble = peer_ensemble(schema, base, link, trees, size)
    return Imported(ensemble, objective_for(link, objective), name.startswith("rank"))


def _file_content(path: Any) -> bytes:
    content = Path(path).read_bytes()
    if content[:2] != b"{L":
        return content
    import xgboost  # its binary JSON needs its own reader

    return bytes(xgboost.Booster(model_file=bytearray(content)).save_raw("json"))


def read(source: Any) -> Imported:
    is_estimator = hasattr(source, "get_booster")
    booster = source.get_booster() if is_estimator else source
    if not isinstance(source, str | os.PathLike) and not hasattr(booster, "save_raw"):
        raise TypeError(
            f"from_xgboost takes a booster, an estimator or a path; got {type(source).__name__}"
        )
    with reading("the XGBoost model"), np.errstate(all="ignore"):
        content = (
            booster.save_raw("json") if hasattr(booster, "save_raw") else _file_content(source)
        )
        learner = json.loads(content)["learner"]
        notes = learner.get("attributes", {})
        role = role_of(source) or json.loads(notes.get("scikit_learn", "{}")).get("_estimator_type")
        found = _convert(learner, float(source.missing) if is_estimator else np.nan, role)
        best = int(notes.get("best_iteration", len(found.ensemble.rounds) - 1))
        if role and "best_iteration" in notes:  # a booster uses every round
            found.ensemble.best = best
        elif best < len(found.ensemble.rounds) - 1 and not hasattr(source, "save_raw"):
            warn(
                f"the file has best_iteration={best}, but like XGBoost's Booster gbt will use all "
                f"its rounds: save booster[:{best + 1}] to stop there"
            )
        check_ensemble(found.ensemble)
    return found
