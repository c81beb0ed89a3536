"""Read LightGBM's text model. It sends x ≤ threshold left, in float64, as gbt does.

The file is a header, then a section for each tree, and then a footer with the training parameters
and pandas' categories. A section has lines such as `threshold=0.5 1.25 3`, with a number for each
split or for each leaf.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from gbt.core.limits import MAX_CLASSES
from gbt.data.dialects import NEAR_ZERO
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
from gbt.kernels.types import Ints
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
# A split's `decision_type` has a bit for being categorical, and one for its default direction.
IS_SET = 1
DEFAULT_LEFT = 2
# Its higher bits say which value counts as missing.
MISSING_SHIFT = 2
NOTHING, ZERO, NAN = range(3)

Section = dict[str, str]  # a line's text, by the name before its "="
Sets = dict[int, Ints]  # the codes that go left, by node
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
    """For each categorical split, the codes that go left. All else goes right.

    Such a split's "threshold" is the number of its set. Set k has a bit for each code, in the
    32-bit words from `cat_boundaries[k]` to `cat_boundaries[k + 1]` of `cat_threshold`.
    """
    nodes = np.flatnonzero(_numbers(tree, "decision_type", int) & IS_SET).tolist()
    if not nodes:
        return {}
    set_numbers = _numbers(tree, "threshold")
    boundaries = _numbers(tree, "cat_boundaries", int)
    all_words = _numbers(tree, "cat_threshold", int).astype("<u4")
    sets = {}
    for node in nodes:
        k = int(set_numbers[node])
        words = all_words[boundaries[k] : boundaries[k + 1]]
        filled = np.flatnonzero(words)  # Large codes leave most words empty.
        word, bit = np.nonzero(words[filled, None] >> np.arange(32) & 1)
        sets[node] = 32 * filled[word] + bit
    return sets


def _tree(tree: Section, sets: Sets, output: int, scale: float, schema: Schema) -> Tree:
    """LightGBM numbers splits and leaves apart. Here the leaves follow the splits."""
    decisions = _numbers(tree, "decision_type", int)
    features = _numbers(tree, "split_feature", int)
    thresholds = _numbers(tree, "threshold")
    n_splits = len(decisions)
    n_leaves = len(_numbers(tree, "leaf_value"))
    missing = decisions >> MISSING_SHIFT
    require(n_leaves == n_splits + 1 == int(tree["num_leaves"]), "a tree's lists differ in length")
    require(np.isin(missing, (NOTHING, ZERO, NAN)).all(), "a 'decision_type' is unknown")

    def with_leaves(of_splits: np.ndarray, blank: int = -1) -> np.ndarray:
        return np.append(of_splits, np.full(n_leaves, blank))

    def of_all_nodes(name: str, dtype: type = float) -> np.ndarray:
        of_splits = _numbers(tree, f"internal_{name}", dtype)
        values = np.append(of_splits, _numbers(tree, f"leaf_{name}", dtype))
        return values if len(values) else np.zeros(1)  # A lone leaf may list nothing.

    def children(side: str) -> Ints:
        numbers = _numbers(tree, f"{side}_child", int)  # Leaf k is written as ~k, or -k - 1.
        return with_leaves(np.where(numbers < 0, n_splits + ~numbers, numbers))

    # Where nothing was missing in training, LightGBM reads NaN as 0.
    default_left = np.where(missing == NOTHING, thresholds >= 0, decisions & DEFAULT_LEFT > 0)
    # It reads -NEAR_ZERO as 0 too, which therefore goes right at that threshold.
    thresholds = np.where(thresholds == -NEAR_ZERO, np.nextafter(thresholds, -1), thresholds)
    fields = {
        "feature": with_leaves(features),
        "missing_left": with_leaves(default_left & (decisions & IS_SET == 0), 0),
        "threshold": with_leaves(thresholds),
        "gain": with_leaves(_numbers(tree, "split_gain") / 2),  # It leaves out the paper's ½.
        # Files from before LightGBM 2.3 have no sums of h, and LightGBM reads them as 0 too.
        "H": of_all_nodes("weight") if "leaf_weight" in tree else np.zeros(n_splits + n_leaves),
        "n": of_all_nodes("count", int),
        "value": of_all_nodes("value") * scale,
    }
    places = {node: places_of(codes, features[node], schema) for node, codes in sets.items()}
    return renumbered(children("left"), children("right"), fields, places, output, schema)


def _codes_in_use(info: str, feature: int, trees: list[Section], sets: list[Sets]) -> Ints:
    """The header lists only the last training table's codes, and earlier trees may have others."""
    listed = np.array(info.replace("none", "0").split(":"), int)
    in_use = [listed[listed >= 0]]
    for tree, by_node in zip(trees, sets):
        if by_node:
            features = _numbers(tree, "split_feature", int)
            in_use += [codes for node, codes in by_node.items() if features[node] == feature]
    return np.concatenate(in_use)


def _categories(
    infos: list[str], trees: list[Section], sets: list[Sets], footer: str
) -> dict[int, list[Category]]:
    """A feature's info is "[low:high]" for numbers, "3:0:7" for codes, and "none" if constant."""
    categorical = {f for f, info in enumerate(infos) if info != "none" and not info.startswith("[")}
    if listed := re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE):
        categorical.update(map(int, listed[1].split(",")))
    in_use = {f: _codes_in_use(infos[f], f, trees, sets) for f in sorted(categorical)}

    # LightGBM keeps the categories of each pandas column, in order, but not which column it was.
    from_pandas = json.loads(footer.partition("pandas_categorical:")[2] or "null")
    if not from_pandas:
        return {feature: Codes(codes) for feature, codes in in_use.items()}
    pairs = zip(in_use.values(), from_pandas)
    require(
        len(from_pandas) == len(in_use)
        and all(codes.max(initial=0) < len(levels) for codes, levels in pairs),
        "its pandas categories cannot be matched to columns: ordered categoricals, and a mix of "
        "categoricals and integer codes, are not supported",
    )
    return dict(zip(in_use, from_pandas))


def _missing_value(trees: list[Section]) -> float:
    """LightGBM says what is missing in each numeric split, and gbt says it once for a model."""
    kinds: set[int] = set()
    for tree in trees:
        decisions = _numbers(tree, "decision_type", int)
        kinds.update(decisions[decisions & IS_SET == 0] >> MISSING_SHIFT)
    require(not {ZERO, NAN} <= kinds, "zero_as_missing in only some trees is not supported")
    return 0.0 if ZERO in kinds else np.nan


def _schema(header: Section, trees: list[Section], sets: list[Sets], footer: str) -> Schema:
    names = header["feature_names"].split(" ")
    infos = header["feature_infos"].split(" ")
    n_features = int(header["max_feature_idx"]) + 1
    require(len(names) == len(infos) == n_features, "its feature lists differ")
    are_positions = any(
        names == [f"{stem}{f}" for f in range(n_features)] for stem in ("Column_", "")
    )
    categories = _categories(infos, trees, sets, footer)
    missing = _missing_value(trees)
    return peer_schema(
        "lightgbm", n_features, None if are_positions else names, categories, missing
    )


def _parse(text: str) -> tuple[Section, list[Section], str]:
    """The header, the trees and the footer."""
    text = "\n".join(line.rstrip(" \t") for line in text.lstrip().split("\n"))
    end = re.search(r"\n(end of trees|feature importances:)", text)  # Old files lack the first.
    if end is None or not text.startswith("tree\n"):
        raise ValueError("it is truncated, or is not LightGBM's text format")
    header, *trees = map(_section, text[: end.start()].split("\nTree="))
    return header, trees, text[end.end() :]


def _convert(text: str, role: str | None) -> Imported:
    header, trees, footer = _parse(text)
    name, *options = header.get("objective", "custom").split()  # as in "binary sigmoid:1"
    settings = {key: value for key, _, value in (option.partition(":") for option in options)}
    require(name in OBJECTIVES, f"the objective {name!r} is not supported")
    require("sqrt" not in options, "reg_sqrt is not supported")
    require(
        all(tree.get("is_linear", "0") == "0" for tree in trees), "linear_tree is not supported"
    )
    require_known(settings, OBJECTIVE_OPTIONS, "its objective")
    require_known(header, HEADER_FIELDS, "its header")
    require_known({field for tree in trees for field in tree}, TREE_FIELDS, "a tree")

    link, objective = OBJECTIVES[name]
    link = link_for(role, link)
    n_scores = int(header["num_tree_per_iteration"])
    require(0 < n_scores <= MAX_CLASSES, f"it has {n_scores} classes")
    require(len(header.get("tree_sizes", "").split()) in (0, len(trees)), "some trees are missing")
    # The slope of its sigmoid, and a forest's averaging, both go into the leaves.
    scale = float(settings.get("sigmoid", 1))
    if "average_output" in header:
        scale *= n_scores / len(trees)

    sets = [_sets(tree) for tree in trees]
    schema = _schema(header, trees, sets, footer)
    converted = [_tree(tree, sets[k], k % n_scores, scale, schema) for k, tree in enumerate(trees)]
    base = np.zeros(n_scores)  # LightGBM has added its first score to the first trees' leaves.
    ensemble = peer_ensemble(schema, base, link, converted, n_scores)
    params = peer_steps.of_lightgbm(ensemble, name, trees, footer)
    return Imported(ensemble, objective_for(link, objective), "rank" in name, params)


def read(source: Any) -> Imported:
    """`source` is a path, or a booster or an estimator of a library that gbt does not import."""
    booster = source.booster_ if hasattr(source, "get_params") else source
    is_in_memory = hasattr(booster, "model_to_string")
    if not is_in_memory and not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"from_lightgbm takes a booster, an estimator or a path; got {type(source).__name__}"
        )
    with reading("the LightGBM model"), np.errstate(all="ignore"):
        text = booster.model_to_string() if is_in_memory else Path(source).read_text("utf-8-sig")
        imported = _convert(text, role_of(source))
        if imported.ensemble.classes is not None and hasattr(source, "classes_"):
            imported.ensemble.classes = np.asarray(source.classes_)
        check_ensemble(imported.ensemble)
    return imported
