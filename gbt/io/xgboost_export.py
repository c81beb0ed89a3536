"""`model.to_xgboost()`: write a model in XGBoost's JSON format, so that XGBoost can serve it.

The two libraries' trees differ in three ways:

                        gbt                              XGBoost
    a number goes left  if x ≤ threshold, in float64     if x < condition, in float32
    a category          in the set: against the missing  in the set: right
    a leaf holds        one value, or one for each class one value
"""

import json
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gbt.core.limits import MAX_CATEGORIES
from gbt.core.notices import warn
from gbt.data.dialects import DIALECTS
from gbt.data.schema import Schema
from gbt.data.types import Category
from gbt.kernels.types import Floats, Ints, Records
from gbt.model.ensemble import MEDIAN, SCALE, SHIFT, Ensemble
from gbt.model.tree import Tree
from gbt.objectives.links import log_odds_factor

if TYPE_CHECKING:
    import xgboost

JsonObject = dict[str, object]


class Link(NamedTuple):
    """How XGBoost is made to apply one of gbt's links."""

    objective: str
    neutral_base_score: float  # XGBoost takes it after the link. This one is a raw score of 0.


LINKS = {
    "identity": Link("reg:squarederror", 0.0),
    "shares": Link("reg:squarederror", 0.0),
    "log": Link("reg:gamma", 1.0),
    "sigmoid": Link("reg:logistic", 0.5),
    "logit": Link("binary:logistic", 0.5),
    "half_logit": Link("binary:logistic", 0.5),
    "softmax": Link("multi:softprob", 0.0),
    "samme": Link("multi:softprob", 0.0),
}
FORMAT_VERSION = [3, 1, 0]  # the first in which a model holds the names of its categories
NO_PARENT = 2**31 - 1  # XGBoost's mark for a root
INT64_CODE = 15  # XGBoost's number for that dtype
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def to_booster(ensemble: Ensemble, prepared: bool) -> "xgboost.Booster":
    if ensemble.combine == MEDIAN or not ensemble.trees:
        raise ValueError(
            "to_xgboost needs a sum of trees, which AdaBoost.R2 and linear models are not"
        )
    if ensemble.predictor.terms is not None or ensemble.link not in LINKS:
        raise ValueError("XGBoost has no form for LinearLeaves, 'normal' or sorted quantiles")
    if ensemble.additive is not ensemble:
        raise ValueError("to_xgboost has no form for a calibrated forest: use to_onnx")
    if ensemble.schema.crosses:
        raise ValueError("XGBoost cannot work out crossed columns: fit with crosses=False")
    if not prepared:
        _refuse_other_missing_values(ensemble.schema)
    if ensemble.has_offset:
        warn("this model was trained with an offset: give it to XGBoost as base_margin")
    import xgboost

    nodes = ensemble.predictor.nodes
    _warn_of_merged_thresholds(nodes[nodes["feature"] < ensemble.schema.n_columns], ensemble.schema)
    _warn_of_categories(ensemble.schema)
    document = {"learner": _learner(ensemble), "version": FORMAT_VERSION}
    text = json.dumps(document, ensure_ascii=False)
    return xgboost.Booster(model_file=bytearray(text.encode()))


def _as_text(params: JsonObject) -> dict[str, str]:
    """XGBoost writes all its parameters as text, even numbers."""
    return {name: str(value) for name, value in params.items()}


def _learner(ensemble: Ensemble) -> JsonObject:
    schema = ensemble.schema
    n_features = schema.n_columns
    n_scores = len(ensemble.base)
    link = LINKS[ensemble.link]
    # XGBoost calls several scores classes under softmax, and targets otherwise.
    n_classes = n_scores if link.objective == "multi:softprob" else 0
    shape: JsonObject = {
        # Before 3.1, XGBoost takes a list here for 0.5. Every version takes one number for all.
        "base_score": link.neutral_base_score,
        "num_class": n_classes,
        "num_feature": n_features,
        "num_target": 1 if n_classes else n_scores,
    }

    feature_types = []
    attributes = {}
    if schema.categories:
        feature_types = [
            "c" if feature in schema.categories else "float" for feature in range(n_features)
        ]
        levels = {
            str(schema.labels[feature]): _levels(schema, feature) for feature in schema.categories
        }
        attributes["categories"] = json.dumps(levels)  # for the user, who must recode a table

    return {
        "attributes": attributes,
        "feature_names": DIALECTS["xgboost"].names(pd.Index(schema.names or [])),
        "feature_types": feature_types,
        "gradient_booster": {"name": "gbtree", "model": _forest(ensemble)},
        "learner_model_param": _as_text(shape),
        "objective": {
            "name": link.objective,
            "reg_loss_param": _as_text({"scale_pos_weight": 1}),
            "softmax_multiclass_param": _as_text({"num_class": n_classes}),
        },
    }


def _forest(ensemble: Ensemble) -> JsonObject:
    """All the trees. One with several values in each leaf becomes a tree for each of them."""
    n_scores = len(ensemble.base)
    link_factor = log_odds_factor(ensemble.link, n_scores)

    scales = np.ones(n_scores)
    first_scores = ensemble.base
    if ensemble.calibration is not None:
        scales = ensemble.calibration[SCALE]
        first_scores = scales * first_scores + ensemble.calibration[SHIFT]

    # Each first score is added to the leaves of that score's first tree. As XGBoost's base_score
    # it would be ignored whenever the user passes a base_margin.
    not_yet_added = dict(enumerate(first_scores))
    trees: list[JsonObject] = []
    outputs = []
    for tree, weight in zip(ensemble.trees, ensemble.tree_weights):
        for output, values in enumerate(tree.values.T, start=tree.output):
            values = scales[output] * weight * values + not_yet_added.pop(output, 0.0)
            trees.append(_tree(tree, link_factor * values, len(trees), ensemble.schema))
            outputs.append(output)

    trees_per_round = len(trees) // ensemble.n_kept
    counts: JsonObject = {"num_parallel_tree": trees_per_round // n_scores, "num_trees": len(trees)}
    return {
        "gbtree_model_param": _as_text(counts),
        "iteration_indptr": list(range(0, len(trees) + 1, trees_per_round)),
        "tree_info": outputs,
        "trees": trees,
        "cats": _category_names(ensemble.schema),
    }


def _tree(tree: Tree, values: Floats, number: int, schema: Schema) -> JsonObject:
    """One of XGBoost's trees, with the splits of `tree` and with these values in its nodes."""
    nodes = tree.shown_nodes
    is_inner = nodes["left"] >= 0
    has_set = np.isin(nodes["feature"], list(schema.categories))
    nodes_with_sets = np.flatnonzero(has_set)
    right_sets = [_codes_that_go_right(tree, node, schema) for node in nodes_with_sets.tolist()]
    set_sizes = np.array([len(codes) for codes in right_sets], int)
    parents = tree.parents
    arrays = {
        "left_children": nodes["left"],
        "right_children": np.where(is_inner, nodes["left"] + 1, -1),
        "parents": np.where(parents < 0, NO_PARENT, parents),
        "split_indices": nodes["feature"].clip(0),
        # XGBoost keeps a leaf's value where an inner node has its condition.
        "split_conditions": np.where(is_inner, _conditions(nodes["threshold"]), values),
        "split_type": has_set.astype(int),
        "default_left": nodes["missing_left"],
        "base_weights": values,
        "loss_changes": np.nan_to_num(2 * nodes["gain"]),  # Its gain lacks the ½ of equation 7.
        "sum_hessian": nodes["H"],
        "categories_nodes": nodes_with_sets,
        "categories_segments": set_sizes.cumsum() - set_sizes,
        "categories_sizes": set_sizes,
    }
    shape: JsonObject = {
        "num_deleted": 0,
        "num_feature": schema.n_columns,
        "num_nodes": len(nodes),
        "size_leaf_vector": 1,
    }
    return {
        "id": number,
        "tree_param": _as_text(shape),
        "categories": [code for codes in right_sets for code in codes],
        **{name: array.tolist() for name, array in arrays.items()},
    }


def _conditions(thresholds: Floats) -> Floats:
    """The least float32 above each threshold. For a float32 x, x < that just if x ≤ threshold."""
    limit = LARGEST_FLOAT32
    nearest = np.nan_to_num(thresholds, nan=-limit).clip(-limit, limit).astype(np.float32)
    above = np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(limit)))
    # No number is at most NaN, and none is below the lowest float32: both send all numbers right.
    return np.where(np.isnan(thresholds), -limit, above).astype(float)


def _codes_that_go_right(tree: Tree, node: int, schema: Schema) -> list[int]:
    """A categorical split as XGBoost has it. Any code that is not listed goes left."""
    feature = tree.column_of(node)
    goes_left = tree.goes_left(node)
    assert goes_left is not None
    missing_left = goes_left[-1]
    n_codes = len(schema.categories[feature])
    right = np.flatnonzero(~goes_left[:-1])

    integers = _categories_as_codes(schema, feature)
    if integers is not None:
        n_codes = int(integers.max()) + 1
        right = np.sort(integers[right])
        if not missing_left:  # An integer that training never saw goes with the missing values.
            unseen = np.setdiff1d(np.arange(n_codes), integers)
            right = np.union1d(right, unseen)
    # XGBoost accepts no empty set, so it gets one with a code that no category has.
    return right.tolist() or [int(n_codes)]


def _categories_as_codes(schema: Schema, feature: int) -> Ints | None:
    """A column's categories, if they are small integers, which can serve as their own codes.

    That matters for an array, whose values XGBoost takes as codes without looking them up.
    """
    categories = list(schema.categories.get(feature, ()))
    if not categories or not all(type(category) is int for category in categories):
        return None
    lowest = min(categories)
    highest = max(categories)
    if lowest >= 0 and highest < MAX_CATEGORIES:
        return np.array(categories)
    if schema.names is None:
        raise ValueError(
            f"XGBoost reads column {feature} of an array as codes from 0, but categorical_features "
            f"gave it codes from {lowest} to {highest}: number them from 0, and fit again"
        )
    return None


def _levels(schema: Schema, feature: int) -> list[Category]:
    """The category that each of XGBoost's codes stands for. A numeric column has none."""
    integers = _categories_as_codes(schema, feature)
    if integers is None:
        return list(schema.categories.get(feature, ()))
    return list(range(integers.max() + 1))


def _category_names(schema: Schema) -> JsonObject:
    """Each column's categories in the order of their codes. XGBoost recodes a DataFrame by them."""
    if not schema.categories:
        return {"enc": [], "feature_segments": [], "sorted_idx": []}
    encodings: list[JsonObject] = []
    sorted_codes: list[int] = []  # XGBoost finds a category by a binary search through these.
    segments = [0]  # where each column's part of `sorted_codes` starts
    for feature in range(schema.n_columns):
        categories = _levels(schema, feature)
        if all(isinstance(category, str) for category in categories):
            encodings.append(_text_encoding([str(category).encode() for category in categories]))
        elif all(isinstance(category, int) for category in categories):
            encodings.append({"type": INT64_CODE, "values": list(map(int, categories))})
        else:
            raise ValueError(
                f"XGBoost needs the categories of {schema.labels[feature]!r} to be text or integers"
            )
        sorted_codes += sorted(range(len(categories)), key=categories.__getitem__)
        segments.append(len(sorted_codes))
    return {"enc": encodings, "feature_segments": segments, "sorted_idx": sorted_codes}


def _text_encoding(names: list[bytes]) -> JsonObject:
    """The names end to end as signed bytes, and where each starts. A numeric column has none."""
    offsets = np.cumsum([0, *map(len, names)]).tolist() if names else []
    return {"offsets": offsets, "values": np.frombuffer(b"".join(names), np.int8).tolist()}


def _warn_of_merged_thresholds(nodes: Records, schema: Schema) -> None:
    """Two thresholds that round to one float32 can no longer tell the values between them apart."""
    numeric = nodes[np.isfinite(nodes["threshold"])]
    # The distinct (feature, threshold) pairs are sorted, so any that merge become equal neighbours.
    pairs = np.unique(np.column_stack([numeric["feature"], numeric["threshold"]]), axis=0)
    pairs[:, 1] = _conditions(pairs[:, 1])
    equals_previous = (pairs[1:] == pairs[:-1]).all(axis=1)
    features = np.unique(pairs[1:][equals_previous, 0]).astype(int)
    if len(features):
        names = [schema.labels[feature] for feature in features]
        warn(f"rounding to float32 merges some thresholds of the columns {names}")


def _refuse_other_missing_values(schema: Schema) -> None:
    """A booster cannot be told which values are missing, so it would misread the user's rows."""
    if not np.isnan(schema.missing):
        raise ValueError(
            f"an XGBoost booster cannot keep missing={schema.missing}, and would read that as a "
            "number. Call to_xgboost(prepared=True), and give XGBoost NaN in its place, or "
            f"missing={schema.missing} with every table"
        )
    if schema.sparse:
        raise ValueError(
            "this model was trained on sparse rows, whose absent entries gbt reads as 0 and "
            "XGBoost as missing. Call to_xgboost(prepared=True), and give XGBoost dense rows"
        )


def _warn_of_categories(schema: Schema) -> None:
    """Say where XGBoost will not read a categorical column in the way that gbt does."""
    if schema.categories:
        names = [schema.labels[feature] for feature in schema.categories]
        warn(
            f"XGBoost refuses text, and unused or unseen levels, in the categorical columns {names}"
            ": for each, use X[name].astype('category').cat.set_categories(levels), with the "
            "levels from json.loads(booster.attr('categories'))[name]"
        )
    for feature, categories in schema.categories.items():
        if not all(str(category).isascii() for category in categories):
            warn(
                "XGBoost cannot match pandas categories that are not ASCII, as in "
                f"{schema.labels[feature]!r}: give it an array, with .cat.codes for each such "
                "column"
            )
