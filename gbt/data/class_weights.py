"""`class_weight`: a factor on the weight of each training row."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data


def _factors(wanted: Any, data: Data, labels: list[Any]) -> np.ndarray:
    if isinstance(wanted, str) and wanted == "balanced":
        codes, ones = data.y[0].astype(np.int64), np.ones(data.n_rows)
        totals = group_sums(ones, ones, data.weights, codes, len(labels), Quantiser(data.comm))[0]
        return totals.sum() / (totals > 0).sum() / np.where(totals > 0, totals, np.inf)
    if not isinstance(wanted, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {wanted!r}")
    if (unknown := set(wanted) - set(labels)) and set(labels) - set(wanted):
        raise ValueError(f"class_weight names {sorted(unknown)}, but the classes are {labels}")
    each = np.array([wanted.get(label, 1.0) for label in labels], float)
    if not (np.isfinite(each) & (each >= 0)).all():
        raise ValueError(f"class_weight must hold finite weights >= 0; got {wanted!r}")
    return each


def weigh_classes(wanted: Any, data: Data) -> Data:
    if wanted is None or data.classes is None:
        return data
    if len(data.y) > 1 or (data.y != data.y.round()).any():
        raise ValueError("class_weight needs hard labels, but y holds class probabilities")
    factors = _factors(wanted, data, data.classes.tolist())[data.y[0].astype(np.int64)]
    weights = factors * data.weights if len(data.weights) else factors
    return replace(data, weights=weights, unweighed=data)
