"""Read XGBoost's JSON model. It rounds input to float32, and sends x < threshold left."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit

from gbt.core.limits import MAX_CLASSES
from gbt.core.notices import warn
from gbt.data.schema import Schema
from gbt.data.types import Category
from gbt.io import peer_steps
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
from gbt.kernels.types import Floats, Ints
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
# Its `base_score` is a prediction, so these links must be undone to get the first score.
TO_SCORE: dict[str, Callable[[Floats], Floats]] = {"log": np.log, "logit": logit, "sigmoid": logit}
Json = dict[str, Any]  # a part of the document, which may hold anything until it is checked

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


def _check_fields(parent: Json) -> None:
    """Go down through the parts that `FIELDS` names. A part may be a list, as the trees are."""
    for name, known in FIELDS.items():
        parts = parent.get(name, [])
        for part in parts if isinstance(parts, list) else [parts]:
            require_known(part, known.split(), f"its {name!r}")
            _check_fields(part)


def _category_names(encoding: Json) -> list[Category]:
    """Numbers are listed. Texts are one run of bytes, with the offsets at which to cut it."""
    if "offsets" not in encoding:
        return list(encoding["values"])
    text = bytes(signed_byte % 256 for signed_byte in encoding["values"])
    offsets = integers(encoding["offsets"]).tolist()
    names = [text[start:stop].decode(errors="replace") for start, stop in zip(offsets, offsets[1:])]
    if text.isascii():
        return list(names)
    # From pandas, XGBoost counts characters but cuts bytes: see `dialects.lost_names`. Two such
    # garbled names may be equal, so the second is numbered.
    return [f"{name}\ufffd{k}" if name in names[:k] else name for k, name in enumerate(names)]


def _schema(learner: Json, model: Json, missing: float) -> Schema:
    """A model that was trained on codes has the codes themselves as its categories."""
    encodings = model.get("cats", {}).get("enc")
    codes = Codes(integers([code for tree in model["trees"] for code in tree["categories"]]))
    categories = {
        f: _category_names(encodings[f]) if encodings else codes
        for f, kind in enumerate(learner.get("feature_types", ()))
        if kind == "c"
    }
    names = learner.get("feature_names") or None
    if categories and names and "cats" not in model:
        warn(
            "XGBoost before 3.1 kept no names for categories. As in XGBoost, the columns "
            f"{[names[f] for f in categories]} must list the same ones, in the same order, as in "
            "training"
        )
    if names and names == [str(f) for f in range(len(names))]:
        names = None  # They are only positions.
    n_features = int(learner["learner_model_param"]["num_feature"])
    return peer_schema("xgboost", n_features, names, categories, missing)


def _sets(tree: Json, schema: Schema) -> dict[int, Ints]:
    """XGBoost lists the categories that go right, and gbt those that do not follow the missing."""
    features = integers(tree["split_indices"])
    missing_left = integers(tree["default_left"])
    nodes = integers(tree["categories_nodes"])
    starts = integers(tree["categories_segments"])
    sizes = integers(tree["categories_sizes"])
    sets = {}
    for node, start, size in zip(nodes, starts, sizes):
        codes = integers(tree["categories"][start : start + size])
        # The one extra place is for categories that the model has not seen.
        places = np.arange(len(schema.categories[features[node]]) + 1)
        goes_right = np.isin(places, places_of(codes, features[node], schema))
        sets[node] = places[goes_right if missing_left[node] else ~goes_right]
    return sets


def _tree(tree: Json, output: int, weight: float, schema: Schema) -> Tree:
    require(set(tree["split_type"]) <= {0, 1}, "a tree has a 'split_type' that gbt does not know")
    lefts = integers(tree["left_children"])
    rights = integers(tree["right_children"])
    # This list holds a threshold for each split, and a value for each leaf.
    conditions = floats(tree["split_conditions"]).astype(np.float32)
    values = np.where(lefts < 0, conditions.astype(float), floats(tree["base_weights"]))
    # Among float32s, x < t means x ≤ the float just below t. For t = -∞ nothing goes left, which
    # is so for a threshold of NaN too.
    just_below = np.nextafter(conditions, np.float32(-np.inf))
    fields = {
        "feature": integers(tree["split_indices"]),
        "missing_left": integers(tree["default_left"]),
        "threshold": np.where(conditions == -np.inf, np.nan, just_below),
        "gain": floats(tree["loss_changes"]) / 2,  # It leaves out the paper's ½.
        "H": floats(tree["sum_hessian"]),
        "value": weight * values,
    }
    return renumbered(lefts, rights, fields, _sets(tree, schema), output, schema)


def _convert(learner: Json, missing: float, role: str | None) -> Imported:
    booster = learner["gradient_booster"]
    shape = learner["learner_model_param"]
    name = learner["objective"]["name"]
    require(name in OBJECTIVES, f"the objective {name!r} is not supported")
    require(
        booster["name"] in ("gbtree", "dart"), f"the booster {booster['name']!r} is not supported"
    )
    require(
        int(shape.get("num_target", 1)) == 1, "several targets (num_target > 1) are not supported"
    )
    model = booster.get("gbtree", booster)["model"]  # A "dart" booster wraps a "gbtree".
    leaf_sizes = [int(tree["tree_param"]["size_leaf_vector"]) for tree in model["trees"]]
    require(max(leaf_sizes, default=0) <= 1, "multi_output_tree is not supported")
    _check_fields(learner)

    link, objective = OBJECTIVES[name]
    link = link_for(role, link)
    n_scores = int(shape["num_class"]) if link == "softmax" else 1
    require(0 < n_scores <= MAX_CLASSES, f"it has {n_scores} classes")
    base_score = floats(json.loads(shape["base_score"])).astype(np.float32).astype(float)
    if link in TO_SCORE:
        base_score = TO_SCORE[link](base_score)
    base = np.full(n_scores, base_score, float)

    schema = _schema(learner, model, missing)
    outputs = integers(model["tree_info"]).tolist()
    # DART's weights for the trees were the booster's, and are the model's in XGBoost 3.4.
    weights = floats(booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(outputs))
    require(
        len(model["trees"]) == len(outputs) == len(weights), "its lists of trees differ in length"
    )
    trees = [
        _tree(tree, output, weight, schema)
        for tree, output, weight in zip(model["trees"], outputs, weights)
    ]
    per_round = n_scores * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    require(per_round > 0, "num_parallel_tree is not positive")
    ensemble = peer_ensemble(schema, base, link, trees, per_round)
    params = peer_steps.of_xgboost(ensemble, learner["objective"], weights)
    return Imported(ensemble, objective_for(link, objective), name.startswith("rank"), params)


def _file_content(path: str | os.PathLike[str]) -> bytes:
    content = Path(path).read_bytes()
    if content[:2] != b"{L":
        return content
    import xgboost  # The file is binary JSON, which needs XGBoost's own reader.

    return bytes(xgboost.Booster(model_file=bytearray(content)).save_raw("json"))


def read(source: Any) -> Imported:
    """`source` is a path, or a booster or an estimator of a library that gbt does not import."""
    is_estimator = hasattr(source, "get_booster")
    booster = source.get_booster() if is_estimator else source
    is_in_memory = hasattr(booster, "save_raw")
    if not is_in_memory and not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"from_xgboost takes a booster, an estimator or a path; got {type(source).__name__}"
        )
    with reading("the XGBoost model"), np.errstate(all="ignore"):
        content = booster.save_raw("json") if is_in_memory else _file_content(source)
        learner = json.loads(content)["learner"]
        attributes = learner.get("attributes", {})
        saved_role = json.loads(attributes.get("scikit_learn", "{}")).get("_estimator_type")
        role = role_of(source) or saved_role
        missing = source.missing if is_estimator else None
        imported = _convert(learner, np.nan if missing is None else float(missing), role)

        # XGBoost's estimators stop at the best round, and its boosters use every round.
        if "best_iteration" in attributes:
            best = int(attributes["best_iteration"])
            if role:
                imported.ensemble.best = best
            elif best < len(imported.ensemble.rounds) - 1 and not is_in_memory:
                warn(
                    f"the file has best_iteration={best}, but like XGBoost's Booster gbt will use "
                    f"all its rounds: save booster[:{best + 1}] to stop there"
                )
        check_ensemble(imported.ensemble)
    return imported
