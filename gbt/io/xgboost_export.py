"""Write a model as XGBoost's JSON, for serving."""

import json
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CATEGORIES
from gbt.core.notices import warn
from gbt.data.schema import Schema
from gbt.model.ensemble import MEDIAN, SHIFT, Ensemble
from gbt.model.tree import Tree

LINKS = {  # gbt's link: XGBoost's objective, and the base_score that means a raw score of 0
    "identity": ("reg:squarederror", 0.0),
    "shares": ("reg:squarederror", 0.0),
    "log": ("reg:gamma", 1.0),
    "sigmoid": ("reg:logistic", 0.5),
    "logit": ("binary:logistic", 0.5),
    "half_logit": ("binary:logistic", 0.5),
    "softmax": ("multi:softprob", 0.0),
    "samme": ("multi:softprob", 0.0),
}
NO_PARENT, INT64 = 2**31 - 1, 15  # the second is XGBoost's code for the dtype
LARGEST = float(np.finfo(np.float32).max)


def _conditions(thresholds: np.ndarray) -> np.ndarray:
    """The least float32 above each threshold, since XGBoost tests x < condition."""
    near = np.nan_to_num(thresholds, nan=-LARGEST).clip(-LARGEST, LARGEST).astype(np.float32)
    above = np.where(near > thresholds, near, np.nextafter(near, np.float32(LARGEST)))
    return np.where(np.isnan(thresholds), -LARGEST, above).astype(float)


def _warn_of_merges(nodes: np.ndarray, schema: Schema) -> None:
    numeric = nodes[np.isfinite(nodes["threshold"])]
    pairs = np.unique(np.column_stack([numeric["feature"], numeric["threshold"]]), axis=0)
    pairs[:, 1] = _conditions(pairs[:, 1])
    merged = np.unique(pairs[1:][(pairs[1:] == pairs[:-1]).all(axis=1), 0]).astype(int)
    if len(merged):
        names = [schema.labels[f] for f in merged]
        warn(f"rounding to float32 merges some thresholds of the columns {names}")


def _warn_of_input(schema: Schema) -> None:
    """Where the booster will not read a table as the model does."""
    if not np.isnan(schema.missing):
        warn(f"a booster does not keep missing={schema.missing}: pass it to DMatrix")
    if schema.sparse and schema.missing != 0:
        warn("XGBoost reads an absent sparse entry as missing, and gbt as 0: give it dense rows")
    if schema.categories:
        warn(
            f"XGBoost refuses text, and unused or unseen levels, in the categorical columns "
            f"{[schema.labels[f] for f in schema.categories]}: for each, use "
            "X[name].astype('category').cat.set_categories(levels), with the levels from "
            "json.loads(booster.attr('categories'))[name]"
        )
    for f, known in schema.categories.items():
        if not "".join(map(str, known)).isascii():
            warn(
                f"XGBoost cannot match pandas categories that are not ASCII, as in "
                f"{schema.labels[f]!r}: give it an array, with .cat.codes for each such column"
            )


def _integer_codes(schema: Schema, f: int) -> np.ndarray | None:
    """A column's categories, if they can be their own codes: XGBoost reads an array as codes."""
    known = list(schema.categories.get(f, ()))
    if not known or not all(type(value) is int for value in known):
        return None
    if min(known) >= 0 and max(known) < MAX_CATEGORIES:
        return np.array(known)
    if schema.names is None:
        raise ValueError(
            f"XGBoost reads column {f} of an array as codes from 0, but categorical_features gave "
            f"it codes from {min(known)} to {max(known)}: number them from 0, and fit again"
        )
    return None


def _tree(tree: Tree, values: np.ndarray, number: int, schema: Schema) -> dict[str, Any]:
    nodes, inner = tree.nodes, tree.nodes["left"] >= 0
    with_sets, rights = np.flatnonzero(nodes["categories"] >= 0), []
    for node in with_sets:
        every = np.arange(len(schema.categories[nodes["feature"][node]]))
        right = every[np.isin(every, tree.set_codes(node)) == bool(nodes["missing_left"][node])]
        if (listed := _integer_codes(schema, nodes["feature"][node])) is not None:
            every = np.arange(listed.max() + 1)
            right = np.sort(listed[right])
            if not nodes["missing_left"][node]:  # Unseen codes go with the missing.
                right = np.union1d(right, np.setdiff1d(every, listed))
        rights.append(right.tolist() or [len(every)])  # XGBoost takes no empty set
    sizes = np.array([len(own) for own in rights], int)
    arrays = {
        "left_children": nodes["left"],
        "right_children": np.where(inner, nodes["left"] + 1, -1),
        "parents": np.where(tree.parents < 0, NO_PARENT, tree.parents),
        "split_indices": nodes["feature"].clip(0),
        "split_conditions": np.where(inner, _conditions(nodes["threshold"]), values),
        "split_type": (nodes["categories"] >= 0).astype(int),
        "default_left": nodes["missing_left"],
        "base_weights": values,
        "loss_changes": np.nan_to_num(2 * nodes["gain"]),
        "sum_hessian": nodes["H"],
        "categories_nodes": with_sets,
        "categories_segments": sizes.cumsum() - sizes,
        "categories_sizes": sizes,
    }
    shape = {
        "num_deleted": 0,
        "num_feature": len(schema.kinds),
        "num_nodes": len(nodes),
        "size_leaf_vector": 1,
    }
    return {
        "id": number,
        "tree_param": {name: str(value) for name, value in shape.items()},
        "categories": [code for own in rights for code in own],
        **{name: array.tolist() for name, array in arrays.items()},
    }


def _encodings(schema: Schema) -> dict[str, Any]:
    """The categories' names, with which XGBoost recodes a DataFrame."""
    encodings, order, sizes = [], [], [0]
    for f in range(len(schema.kinds)) if schema.categories else ():
        known = list(schema.categories.get(f, ()))
        if (listed := _integer_codes(schema, f)) is not None:
            known = list(range(listed.max() + 1))
        if all(isinstance(own, str) for own in known):
            known = [own.encode() for own in known]
            offsets = np.cumsum([0, *map(len, known)]).tolist() if known else []
            encodings.append(
                {"offsets": offsets, "values": np.frombuffer(b"".join(known), "i1").tolist()}
            )
        elif all(isinstance(own, int) for own in known):
            encodings.append({"type": INT64, "values": list(map(int, known))})
        else:
            raise ValueError(
                f"XGBoost needs the categories of {schema.labels[f]!r} to be text or integers"
            )
        order += sorted(range(len(known)), key=known.__getitem__)
        sizes.append(len(known))
    segments = np.cumsum(sizes).tolist() if encodings else []
    return {"enc": encodings, "feature_segments": segments, "sorted_idx": order}


def _trees(ensemble: Ensemble) -> tuple[list[dict[str, Any]], list[int]]:
    """A tree of several values becomes a tree for each. The first score joins the first trees."""
    weights, count = ensemble.tree_weights, len(ensemble.base)
    scale = {"half_logit": 2, "samme": 1 / max(count - 1, 1)}.get(ensemble.link, 1)
    shift = 0 if ensemble.calibration is None else ensemble.calibration[SHIFT]  # of a quantile
    pending, outputs = dict(enumerate(ensemble.base + shift)), []
    trees: list[dict[str, Any]] = []
    for tree, weight in zip(ensemble.trees, weights):
        for output, values in enumerate(tree.values.T, tree.output):
            own = scale * (weight * values + pending.pop(output, 0.0))
            trees.append(_tree(tree, own, len(trees), ensemble.schema))
            outputs.append(output)
    return trees, outputs


def to_booster(ensemble: Ensemble) -> Any:
    if ensemble.combine == MEDIAN or not ensemble.trees:
        raise ValueError(
            "to_xgboost needs a sum of trees, which AdaBoost.R2 and linear models are not"
        )
    if ensemble.predictor.terms is not None or ensemble.link not in LINKS:
        raise ValueError("XGBoost has no form for LinearLeaves, 'normal' or sorted quantiles")
    if ensemble.has_offset:
        warn("this model was trained with an offset: give it to XGBoost as base_margin")
    import xgboost

    schema, count, (objective, zero) = ensemble.schema, len(ensemble.base), LINKS[ensemble.link]
    _warn_of_merges(ensemble.predictor.nodes, schema)
    _warn_of_input(schema)
    (trees, outputs), classes = _trees(ensemble), count * (objective == "multi:softprob")
    per_round = len(trees) // ensemble.n_kept
    model = {
        "gbtree_model_param": {
            "num_parallel_tree": str(per_round // count),
            "num_trees": str(len(trees)),
        },
        "iteration_indptr": list(range(0, len(trees) + 1, per_round)),
        "tree_info": outputs,
        "trees": trees,
        "cats": _encodings(schema),
    }
    shape = {
        "base_score": [zero] * count,
        "num_class": classes,
        "num_feature": len(schema.kinds),
        "num_target": 1 if classes else count,
    }
    types = ["c" if f in schema.categories else "float" for f in range(len(schema.kinds))]
    levels = {str(schema.labels[f]): list(known) for f, known in schema.categories.items()}
    learner = {
        "attributes": {"categories": json.dumps(levels)} if levels else {},
        "feature_names": [str(name) for name in schema.names or ()],
        "feature_types": types if schema.categories else [],
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {name: str(value) for name, value in shape.items()},
        "objective": {
            "name": objective,
            "reg_loss_param": {"scale_pos_weight": "1"},
            "softmax_multiclass_param": {"num_class": str(classes)},
        },
    }
    text = json.dumps({"learner": learner, "version": [3, 1, 0]}, ensure_ascii=False)
    return xgboost.Booster(model_file=bytearray(text.encode()))
