"""Read LightGBM's text model. It sends x ≤ threshold left, in float64, as gbt does."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CATEGORIES, MAX_CLASSES
from gbt.data.dialects import NEAR_ZERO
from gbt.data.schema import Schema
from gbt.io.peer_trees import (
    Imported,
    link_for,
    objective_for,
    peer_ensemble,
    peer_schema,
    renumbered,
    role_of,
)
from gbt.io.validation import check_ensemble, reading, require
from gbt.model.tree import Tree

OBJECTIVES = {  # its name: gbt's link, and gbt's nearest objective
    "regression": ("identity", "squared"),
    **dict.fromkeys(["regression_l1", "mape"], ("identity", "absolute")),
    **dict.fromkeys(["huber", "fair"], ("identity", "huber")),
    "quantile": ("identity", "quantile"),
    **{name: ("log", name) for name in ("poisson", "gamma", "tweedie")},
    "cross_entropy": ("sigmoid", "squared"),
    "binary": ("logit", "logistic"),
    "multiclass": ("softmax", "softmax"),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], ("identity", "lambdamart")),
}
IS_SET, DEFAULT_LEFT = 1, 2  # bits of `decision_type`; the next two say what is missing:
NOTHING, ZERO, NAN = range(3)
Section = dict[str, str]


def _section(text: str) -> Section:
    return {key: value for key, _, value in (line.partition("=") for line in text.split("\n"))}


def _numbers(section: Section, key: str, dtype: type = float) -> np.ndarray:
    return np.array(section[key].split(), dtype)


def _sets(tree: Section, kinds: np.ndarray) -> dict[int, np.ndarray]:
    """For each categorical split, the codes that go left. All else goes right."""
    found: dict[int, np.ndarray] = {}
    for node in np.flatnonzero(kinds & IS_SET).tolist():
        if not found:
            places, bounds = _numbers(tree, "threshold"), _numbers(tree, "cat_boundaries", int)
            words = _numbers(tree, "cat_threshold", int).astype("<u4")
        own = words[bounds[int(places[node])] : bounds[int(places[node]) + 1]]
        found[node] = np.flatnonzero(np.unpackbits(own.view(np.uint8), bitorder="little"))
    return found


def _tree(tree: Section, output: int, scale: float, schema: Schema) -> Tree:
    """LightGBM numbers splits and leaves apart; here the leaves follow the splits."""
    require(tree.get("is_linear", "0") == "0", "linear_tree is not supported")
    values, kinds = _numbers(tree, "leaf_value"), _numbers(tree, "decision_type", int)
    n_leaves, n_splits, thresholds = len(values), len(kinds), _numbers(tree, "threshold")
    require(n_leaves == n_splits + 1 == int(tree["num_leaves"]), "a tree's lists differ in length")

    def padded(splits: np.ndarray, blank: Any = -1) -> np.ndarray:
        return np.append(splits, np.full(n_leaves, blank))

    def both(name: str, dtype: type = float) -> np.ndarray:
        own = np.append(
            _numbers(tree, f"internal_{name}", dtype), _numbers(tree, f"leaf_{name}", dtype)
        )
        return own if len(own) else np.zeros(1)

    # Where nothing was missing in training, LightGBM reads NaN as 0.
    default = np.where(kinds >> 2 == NOTHING, thresholds >= 0, kinds & DEFAULT_LEFT > 0)
    thresholds = np.where(thresholds == -NEAR_ZERO, np.nextafter(thresholds, -1), thresholds)
    fields = {
        "feature": padded(_numbers(tree, "split_feature", int)),
        "missing_left": padded(default & (kinds & IS_SET == 0), 0),
        "threshold": padded(thresholds),
        "gain": padded(_numbers(tree, "split_gain") / 2),
        "H": both("weight"),
        "n": both("count", int),
        "value": both("value") * scale,
    }
    children = [_numbers(tree, side, int) for side in ("left_child", "right_child")]
    lefts, rights = (padded(np.where(own < 0, n_splits + ~own, own)) for own in children)
    return renumbered(lefts, rights, fields, _sets(tree, kinds), output, schema)


def _schema(header: Section, trees: list[Section], footer: str) -> Schema:
    names, infos = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    features = {f for f, info in enumerate(infos) if info != "none" and not info.startswith("[")}
    features |= set(map(int, listed[1].split(","))) if listed else set()
    from_pandas = json.loads(footer.partition("pandas_categorical:")[2] or "null")
    sizes = [1 + max(map(int, infos[f].replace("none", "0").split(":"))) for f in sorted(features)]
    require(
        not from_pandas
        or (
            len(from_pandas) == len(sizes) and np.less_equal(sizes, [*map(len, from_pandas)]).all()
        ),
        "its pandas categories cannot be matched to columns: ordered categoricals, and a mix of "
        "categoricals and integer codes, are not supported",
    )
    require(max(sizes, default=0) <= MAX_CATEGORIES, "a category code is out of range")
    categories = dict(zip(sorted(features), from_pandas or map(range, sizes)))
    kinds = np.concatenate(
        [np.empty(0, int), *(_numbers(own, "decision_type", int) for own in trees)]
    )
    missing = set(kinds[kinds & IS_SET == 0] >> 2)
    require(not {ZERO, NAN} <= missing, "zero_as_missing in only some trees is not supported")
    require(
        len(names) == len(infos) == int(header["max_feature_idx"]) + 1, "its feature lists differ"
    )
    unnamed = any(names == [f"{stem}{f}" for f in range(len(names))] for stem in ("Column_", ""))
    return peer_schema(
        "lightgbm",
        len(names),
        None if unnamed else names,
        categories,
        0.0 if ZERO in missing else np.nan,
    )


def _convert(text: str, role: str | None) -> Imported:
    text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    body, end, footer = text.partition("\nend of trees")
    require(text.startswith("tree\n") and end, "it is truncated, or is not LightGBM's text format")
    header, *trees = map(_section, body.split("\nTree="))
    name, *options = header.get("objective", "custom").split()
    require(name in OBJECTIVES, f"the objective {name!r} is not supported")
    require("sqrt" not in options, "reg_sqrt is not supported")
    (link, objective), count = OBJECTIVES[name], int(header["num_tree_per_iteration"])
    link = link_for(role, link)
    require(0 < count <= MAX_CLASSES, f"it has {count} classes")
    require(len(header.get("tree_sizes", "").split()) in (0, len(trees)), "some trees are missing")
    scale = float(dict(own.split(":") for own in options).get("sigmoid", 1))
    scale *= count / len(trees) if "average_output" in header else 1
    schema = _schema(header, trees, footer)
    converted = [_tree(own, k % count, scale, schema) for k, own in enumerate(trees)]
    ensemble = peer_ensemble(schema, np.zeros(count), link, converted, count)
    return Imported(ensemble, objective_for(link, objective), "rank" in name)


def read(source: Any) -> Imported:
    booster = source.booster_ if hasattr(source, "get_params") else source
    if not isinstance(source, str | os.PathLike) and not hasattr(booster, "model_to_string"):
        raise TypeError(
            f"from_lightgbm takes a booster, an estimator or a path; got {type(source).__name__}"
        )
    with reading("the LightGBM model"), np.errstate(all="ignore"):
        in_memory = hasattr(booster, "model_to_string")
        found = _convert(
            booster.model_to_string() if in_memory else Path(source).read_text("utf-8-sig"),
            role_of(source),
        )
        if found.ensemble.classes is not None and hasattr(source, "classes_"):
            found.ensemble.classes = np.asarray(source.classes_)
        check_ensemble(found.ensemble)
    return found
