"""Read LightGBM's text model. It sends x ≤ threshold left, in float64, as gbt does."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CLASSES
from gbt.data.dialects import NEAR_ZERO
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
Sets = dict[int, np.ndarray]  # by node
# Every field that LightGBM 2.1 to 4.7 writes before its list of training parameters.
HEADER_FIELDS = """version num_class num_tree_per_iteration label_index max_feature_idx objective
    average_output feature_names monotone_constraints feature_infos tree_sizes""".split()
TREE_FIELDS = """num_leaves num_cat split_feature split_gain threshold decision_type left_child
    right_child leaf_value leaf_weight leaf_count internal_value internal_weight internal_count
    cat_boundaries cat_threshold is_linear shrinkage""".split()
OBJECTIVE_OPTIONS = "sigmoid", "num_class"


def _section(text: str) -> Section:
    """The lines after the first, which is "tree" or a tree's number."""
    lines = filter(None, text.split("\n")[1:])
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def _numbers(section: Section, key: str, dtype: type = float) -> np.ndarray:
    return np.array(section[key].split(), dtype)


def _sets(tree: Section) -> Sets:
    """For each categorical split, the codes that go left. All else goes right."""
    found: Sets = {}
    for node in np.flatnonzero(_numbers(tree, "decision_type", int) & IS_SET).tolist():
        if not found:
            places, bounds = _numbers(tree, "threshold"), _numbers(tree, "cat_boundaries", int)
            words = _numbers(tree, "cat_threshold", int).astype("<u4")
        own = words[bounds[int(places[node])] : bounds[int(places[node]) + 1]]
        filled = np.flatnonzero(own)  # large codes leave most words empty
        word, bit = np.nonzero(own[filled, None] >> np.arange(32) & 1)
        found[node] = 32 * filled[word] + bit
    return found


def _tree(tree: Section, sets: Sets, output: int, scale: float, schema: Schema) -> Tree:
    """LightGBM numbers splits and leaves apart; here the leaves follow the splits."""
    values, kinds = _numbers(tree, "leaf_value"), _numbers(tree, "decision_type", int)
    n_leaves, n_splits, thresholds = len(values), len(kinds), _numbers(tree, "threshold")
    require(n_leaves == n_splits + 1 == int(tree["num_leaves"]), "a tree's lists differ in length")
    require(np.isin(kinds >> 2, (NOTHING, ZERO, NAN)).all(), "a 'decision_type' is unknown")
    features = _numbers(tree, "split_feature", int)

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
        "feature": padded(features),
        "missing_left": padded(default & (kinds & IS_SET == 0), 0),
        "threshold": padded(thresholds),
        "gain": padded(_numbers(tree, "split_gain") / 2),
        # Files from before LightGBM 2.3 have no sums of h, and LightGBM reads them as 0 too.
        "H": both("weight") if "leaf_weight" in tree else np.zeros(n_splits + n_leaves),
        "n": both("count", int),
        "value": both("value") * scale,
    }
    children = [_numbers(tree, side, int) for side in ("left_child", "right_child")]
    lefts, rights = (padded(np.where(own < 0, n_splits + ~own, own)) for own in children)
    places = {node: places_of(codes, features[node], schema) for node, codes in sets.items()}
    return renumbered(lefts, rights, fields, places, output, schema)


def _codes_in_use(info: str, feature: int, trees: list[Section], sets: list[Sets]) -> np.ndarray:
    """The header lists only the last training table's codes, and earlier trees may have others."""
    listed = np.array(info.replace("none", "0").split(":"), int)
    found = [listed[listed >= 0]]
    for tree, by_node in zip(trees, sets):
        features = _numbers(tree, "split_feature", int) if by_node else np.empty(0, int)
        found += [codes for node, codes in by_node.items() if features[node] == feature]
    return np.concatenate(found)


def _schema(header: Section, trees: list[Section], sets: list[Sets], footer: str) -> Schema:
    names, infos = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    features = {f for f, info in enumerate(infos) if info != "none" and not info.startswith("[")}
    features |= set(map(int, listed[1].split(","))) if listed else set()
    from_pandas = json.loads(footer.partition("pandas_categorical:")[2] or "null")
    used = [_codes_in_use(infos[f], f, trees, sets) for f in sorted(features)]
    sizes = [1 + codes.max(initial=0) for codes in used]
    require(
        not from_pandas
        or (
            len(from_pandas) == len(sizes) and np.less_equal(sizes, [*map(len, from_pandas)]).all()
        ),
        "its pandas categories cannot be matched to columns: ordered categoricals, and a mix of "
        "categoricals and integer codes, are not supported",
    )
    categories = dict(zip(sorted(features), from_pandas or map(Codes, used)))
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
    text = "\n".join(line.rstrip(" \t") for line in text.lstrip().split("\n"))
    end = re.search(r"\n(end of trees|feature importances:)", text)  # old files lack the first
    if end is None or not text.startswith("tree\n"):
        raise ValueError("it is truncated, or is not LightGBM's text format")
    body, footer = text[: end.start()], text[end.end() :]
    header, *trees = map(_section, body.split("\nTree="))
    name, *options = header.get("objective", "custom").split()
    require(name in OBJECTIVES, f"the objective {name!r} is not supported")
    require("sqrt" not in options, "reg_sqrt is not supported")
    require(
        all(tree.get("is_linear", "0") == "0" for tree in trees), "linear_tree is not supported"
    )
    settings = dict(option.partition(":")[::2] for option in options)
    require_known(settings, OBJECTIVE_OPTIONS, "its objective")
    require_known(header, HEADER_FIELDS, "its header")
    require_known({field for tree in trees for field in tree}, TREE_FIELDS, "a tree")
    (link, objective), count = OBJECTIVES[name], int(header["num_tree_per_iteration"])
    link = link_for(role, link)
    require(0 < count <= MAX_CLASSES, f"it has {count} classes")
    require(len(header.get("tree_sizes", "").split()) in (0, len(trees)), "some trees are missing")
    scale = float(settings.get("sigmoid", 1))
    scale *= count / len(trees) if "average_output" in header else 1
    sets = [_sets(tree) for tree in trees]
    schema = _schema(header, trees, sets, footer)
    converted = [_tree(tree, sets[k], k % count, scale, schema) for k, tree in enumerate(trees)]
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
