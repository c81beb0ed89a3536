"""Read a node's trace: which candidate won, why each other one lost, and why a leaf is one."""

import numpy as np
from numpy.typing import NDArray

from gbt.core.console import printable
from gbt.explain.replay import GrownTree
from gbt.growth.candidates import NO_CUT
from gbt.kernels.records import CANDIDATE, COUNT, FEW_ROWS, LIGHT, NOT_MONOTONE, VALID, G, H
from gbt.kernels.types import Bools, Floats, Records

# For a leaf, each reason that its candidates can have, and what it means for the leaf. Where
# several reasons occur, the first one in this table is given.
WHY_A_LEAF = {
    "max_depth": "it is at max_depth",
    "pruning": "its branch was pruned, since it did not pay for its leaves",
    "chooser": "the chooser made it one",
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
    has_no_gain = grown.settings.splits_at_no_gain and grown.nodes["gain"][node] == 0
    return bool(has_no_gain) and not is_overruled(grown, node)


def is_overruled(grown: GrownTree, node: int) -> bool:
    """Whether the node has a split that a chooser gave it in place of the engine's."""
    choices = grown.grower.choices
    return choices is not None and node in choices.overruled and grown.nodes["left"][node] >= 0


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

    children = record["left"], record["left"] + 1
    for child in children[:1] if is_overruled(grown, node) else children:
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


def with_choosers_split(
    grown: GrownTree, node: int, trace: Records, thresholds: Floats
) -> tuple[Records, Floats]:
    """The candidates, and among those of its feature the split that a chooser made up."""
    record = grown.nodes[node]
    feature = int(record["feature"])
    sums = grown.growth.sums[record["left"]]
    has_missing = np.isnan(grown.values(feature, grown.rows(node))).any()
    is_set = record["categories"] >= 0
    missing_left = record["missing_left"] if has_missing or is_set else -1
    fields = record["gain"], sums[G], sums[H], sums[COUNT], feature, NO_CUT, -1, missing_left, VALID

    is_lower = (trace["feature"] == feature) & ~(thresholds > record["threshold"])
    place = np.count_nonzero((trace["feature"] < feature) | is_lower)
    trace = np.insert(trace, place, np.array(fields, CANDIDATE))
    return trace, np.insert(thresholds, place, record["threshold"])


def find_limit(grown: GrownTree, node: int) -> str | None:
    """The rule of growth that could have kept a node from its own best candidate, if any."""
    settings = grown.settings
    is_leaf = grown.tree.nodes["left"][node] < 0
    if is_leaf and grown.grower.levels[node] >= settings.max_depth:
        return "max_depth"
    if node in grown.grower.pruned:
        return "pruning"
    choices = grown.grower.choices
    if is_overruled(grown, node) or (choices is not None and node in choices.declined):
        return "chooser"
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
