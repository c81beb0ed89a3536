"""Read a node's trace: which candidate won, why each other one lost, and their table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbt.core.console import printable
from gbt.explain.replay import GrownTree
from gbt.kernels.records import COUNT, FEW_ROWS, LIGHT, NOT_MONOTONE, G, H
from gbt.kernels.types import Bools, Floats, Records

SIDES = pd.Index(["right", "left"])  # by the value of `missing_left`

# For a leaf, each reason that its candidates can have, and what it means for the leaf. Where
# several reasons occur, the first one in this table is given.
WHY_A_LEAF = {
    "max_depth": "it is at max_depth",
    "pruning": "its branch was pruned, since it did not pay for its leaves",
    "max_leaves": "the tree reached max_leaves first",
    "level's split": "it could not take its level's split",
    "category penalty": "no set of categories gains more than chance would (category_penalty)",
    "below γ": "no candidate's gain is above γ (min_split_gain)",
    "too few rows": "every candidate leaves too few rows on one side (min_samples_leaf)",
    "too little hessian": "the candidates leave too little hessian on one side (min_child_weight)",
    "monotone constraint": "the candidates break a monotone constraint",
    "column not drawn": "the columns that it drew have no candidate",
    "interaction constraint": "the columns that it may use have no candidate",
}


def is_split_at_no_gain(grown: GrownTree, node: int) -> bool:
    """Whether the node split only because its rows differ in y, as the root must for XOR."""
    return bool(grown.settings.splits_at_no_gain and grown.nodes["gain"][node] == 0)


def find_chosen(grown: GrownTree, node: int, trace: Records) -> Bools:
    """Mark the candidate that became the node's split. In a leaf, none is marked.

    It is the first candidate with the split's feature and gain whose left side has the sums of
    the left child. An oblivious level imposes one order of categories on all its nodes, which
    may be the mirror image of this node's own. Then the right child has the candidate's sums.
    """
    record = grown.nodes[node]
    chosen = np.zeros(len(trace), bool)
    if record["left"] < 0:
        return chosen
    is_alike = trace["feature"] == record["feature"]
    # A split at no gain is stored with exactly 0, while its candidate has some rounding error.
    if not is_split_at_no_gain(grown, node):
        is_alike &= trace["gain"] == record["gain"]

    for child in record["left"], record["left"] + 1:
        sums = grown.growth.sums[child]
        matches = is_alike & (trace["count"] == sums[COUNT])
        matches &= (trace["g"] == sums[G]) & (trace["h"] == sums[H])
        if child == record["left"]:
            # A candidate has -1 here if no value is missing, which suits either direction.
            matches &= trace["missing_left"] != 1 - record["missing_left"]
        if matches.any():
            chosen[matches.argmax()] = True
            break
    return chosen


def find_limit(grown: GrownTree, node: int) -> str | None:
    """The rule of growth that could have kept a node from its own best candidate, if any."""
    settings = grown.settings
    is_leaf = grown.tree.nodes["left"][node] < 0
    if is_leaf and grown.grower.levels[node] >= settings.max_depth:
        return "max_depth"
    if node in grown.grower.pruned:
        return "pruning"
    if is_leaf and grown.grower.is_out_of_leaves:
        return "max_leaves"
    if settings.growth == "oblivious":
        return "level's split"
    if settings.gain_noise and not is_leaf:
        return "noise"
    return None


def find_reasons(
    grown: GrownTree, node: int, trace: Records, chosen: Bools, drawn: Bools, allowed: Bools
) -> tuple[list[str], NDArray[np.int8]]:
    """Why each candidate lost, as a list of reasons and each candidate's index in that list.

    `drawn` and `allowed` are the node's columns, as `GrownTree.columns` gives them.
    """
    features = trace["feature"]
    winning_gain = grown.nodes["gain"][node]  # A leaf's is NaN, which compares as False.
    limit = find_limit(grown, node)
    # A candidate gets the first reason that holds for it.
    holds = {
        "": chosen,
        "interaction constraint": ~allowed[features],
        "column not drawn": ~drawn[features],
        "too few rows": trace["verdict"] == FEW_ROWS,
        "too little hessian": trace["verdict"] == LIGHT,
        "monotone constraint": trace["verdict"] == NOT_MONOTONE,
        "below γ": trace["gain"] <= 0,
        "lower gain": trace["gain"] < winning_gain,
        "tie": trace["gain"] == winning_gain,
    }
    if grown.settings.category_penalty and limit in (None, "noise"):
        reason = "noise or category penalty" if limit else "category penalty"
        holds[reason] = grown.searched.categorical[features]

    # What is left had a better gain, and lost to the limit. If there was no limit, its gain is so
    # small that the search took it for the rounding error of a gain of 0.
    reasons = [*holds, limit or "below γ"]
    codes = np.arange(len(reasons), dtype=np.int8)
    return reasons, np.select(list(holds.values()), list(codes[:-1]), codes[-1])


def why_a_leaf(reasons: set[str], limit: str | None) -> str:
    """Why a node did not split, given the reasons that occur among its candidates."""
    if limit in ("max_depth", "pruning"):
        return WHY_A_LEAF[limit]
    for reason, meaning in WHY_A_LEAF.items():
        if reason in reasons:
            return printable(meaning)
    return "its rows cannot be told apart: there is no candidate"


def copy_fields(trace: Records, thresholds: Floats) -> dict[str, np.ndarray]:
    """The fields that `candidate_table` needs. Being copies, they let the trace be freed."""
    names = "feature", "cut", "missing_left", "g", "h", "count", "gain"
    fields = {name: trace[name].copy() for name in names}
    fields["threshold"] = thresholds.copy()
    return fields


def candidate_table(grown: GrownTree, node: int, fields: dict[str, np.ndarray]) -> pd.DataFrame:
    """Candidates with the user's names and with real sums, from the result of `copy_fields`.

    It empties `fields` as it goes, so that millions of candidates are never held twice.
    """
    features = fields.pop("feature")
    thresholds = fields.pop("threshold")
    table = _describe_splits(grown, features, fields.pop("cut"), thresholds)
    g_unit, h_unit = grown.units
    total = grown.growth.sums[node]

    # If the node has no missing values, any that come later will go with the heavier side.
    missing_left = fields.pop("missing_left")
    left_is_heavier = fields["h"] >= total[H] - fields["h"]
    missing_left = np.where(missing_left < 0, left_is_heavier, missing_left)
    for feature in grown.searched.mean_columns:  # Or else they count as a category of some mean.
        (mean,) = grown.searched.schema.values_of_codes(feature, np.array([np.nan]))
        if not np.isnan(mean):
            missing_left = np.where(features == feature, mean <= thresholds, missing_left)
    table["missing_goes"] = SIDES.take(missing_left)

    table["G_left"] = fields["g"] * g_unit
    table["H_left"] = fields["h"] * h_unit
    table["G_right"] = (total[G] - fields.pop("g")) * g_unit
    table["H_right"] = (total[H] - fields.pop("h")) * h_unit
    table["n_left"] = fields.pop("count").astype(np.int64)
    table["gain"] = fields.pop("gain")
    return pd.DataFrame(table, copy=False)


def _describe_splits(
    grown: GrownTree, features: NDArray[np.int32], cuts: NDArray[np.int32], thresholds: Floats
) -> dict[str, np.ndarray | pd.Index]:
    """The columns that say where each candidate splits: `feature`, `threshold` and any others."""
    searched = grown.searched
    labels = pd.Index(grown.recipe.data.schema.labels, tupleize_cols=False)
    origins = grown.origins[features] if searched.schema.orders else features
    table = {"feature": labels[origins], "threshold": thresholds}

    if searched.schema.categories:
        added = np.full(len(cuts), None)
        for feature, categories in searched.schema.categories.items():
            of_feature = features == feature
            added[of_feature] = categories[cuts[of_feature]]
        table["category"] = added

    if searched.mean_columns:
        titles = np.full(searched.n_features, None)
        for feature in searched.mean_columns:
            titles[feature] = searched.schema.title(feature)
        table["order"] = titles[features]
    return table
