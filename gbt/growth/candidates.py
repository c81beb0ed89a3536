"""Put a node's trace in order, and make a table of it in the user's terms."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gbt.data.checked import Data
from gbt.kernels.records import G, H
from gbt.kernels.types import Floats, Ints, Records

SIDES = pd.Index(["right", "left"])  # by the value of `missing_left`
NO_CUT = -1  # that of a split which a chooser made, and which no scan had as a candidate


def in_order_of_ties(trace: Records, features: Records) -> Records:
    """Sort candidates by feature and then by cut, which is the order in which ties are broken.

    The threads write their features' candidates in any order. Those of a categorical feature stay
    in the order of the scan, because there a `cut` is the code of the category that was added.
    """
    feature = trace["feature"].astype(np.int64)
    is_numeric = features["categorical"] == 0
    keys = (feature << 32) | (trace["cut"] * is_numeric[feature])
    if (keys[1:] >= keys[:-1]).all():
        return trace
    return trace.take(np.argsort(keys, kind="stable"))


def copy_fields(trace: Records, thresholds: Floats) -> dict[str, np.ndarray]:
    """The fields that `candidate_table` needs. Being copies, they let the trace be freed."""
    names = "feature", "cut", "missing_left", "g", "h", "count", "gain"
    fields = {name: trace[name].copy() for name in names}
    fields["threshold"] = thresholds.copy()
    return fields


def candidate_table(
    searched: Data, total: Ints, units: tuple[float, float], fields: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Candidates with the user's names and with real sums, from the result of `copy_fields`.

    `total` has the node's sums, and `units` says what 1 is worth in those of g and of h. It empties
    `fields` as it goes, so that millions of candidates are never held twice.
    """
    features = fields.pop("feature")
    thresholds = fields.pop("threshold")
    table = _describe_splits(searched, features, fields.pop("cut"), thresholds)
    g_unit, h_unit = units

    # If the node has no missing values, any that come later will go with the heavier side.
    missing_left = fields.pop("missing_left")
    left_is_heavier = fields["h"] >= total[H] - fields["h"]
    missing_left = np.where(missing_left < 0, left_is_heavier, missing_left)
    for feature in searched.mean_columns:  # Or else they count as a category of some mean.
        (mean,) = searched.schema.values_of_codes(feature, np.array([np.nan]))
        if not np.isnan(mean):
            missing_left = np.where(features == feature, mean <= thresholds, missing_left)
    table["missing_goes"] = SIDES.take(missing_left)

    table["G_left"] = fields["g"] * g_unit
    table["H_left"] = fields["h"] * h_unit
    table["G_right"] = (total[G] - fields.pop("g")) * g_unit
    table["H_right"] = (total[H] - fields.pop("h")) * h_unit
    if "count" in fields:
        table["n_left"] = fields.pop("count").astype(np.int64)
    table["gain"] = fields.pop("gain")
    return pd.DataFrame(table, copy=False)


def _describe_splits(
    searched: Data, features: NDArray[np.int32], cuts: NDArray[np.int32], thresholds: Floats
) -> dict[str, np.ndarray | pd.Index]:
    """The columns that say where each candidate splits: `feature`, `threshold` and any others."""
    labels = pd.Index(searched.schema.labels, tupleize_cols=False)
    origins = searched.schema.origins[features] if searched.schema.orders else features
    table = {"feature": labels[origins], "threshold": thresholds}

    if searched.schema.categories:
        added = np.full(len(cuts), None)
        for feature, categories in searched.schema.categories.items():
            of_feature = (features == feature) & (cuts != NO_CUT)
            added[of_feature] = categories[cuts[of_feature]]
        table["category"] = added

    if searched.mean_columns:
        titles = np.full(searched.n_features, None)
        for feature in searched.mean_columns:
            titles[feature] = searched.schema.title(feature)
        table["order"] = titles[features]
    return table
