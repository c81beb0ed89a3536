"""The parameter `class_weight`: a factor on the weight of each training row."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data
from gbt.kernels.types import Floats, Ints


def weigh_classes(class_weight: str | Mapping[Hashable, float] | None, data: Data) -> Data:
    """Return the data with each row's weight multiplied by that of its class."""
    if class_weight is not None and data.labels is not None:
        raise ValueError("class_weight cannot be combined with several labels: use sample_weight")
    if class_weight is None or data.classes is None:
        return data
    weighed = with_class_factors(data, class_factors(class_weight, data))
    if weighed is None:
        raise ValueError("class_weight needs hard labels, but y holds class probabilities")
    return weighed


def class_factors(class_weight: str | Mapping[Hashable, float] | None, data: Data) -> Floats:
    """Return each class's factor. "balanced" takes them from these rows."""
    assert data.classes is not None
    if isinstance(class_weight, Mapping):
        return _given_factors(class_weight, data.classes.tolist())
    if isinstance(class_weight, str) and class_weight == "balanced":
        return _balancing_factors(data, data.y[0].astype(np.int64))
    raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}")


def with_class_factors(data: Data, factors: Floats) -> Data | None:
    """Return the rows with these factors on their weights, or None if a row has no single class."""
    if len(data.y) > 1 or (data.y != data.y.round()).any():
        return None
    weights = factors[data.y[0].astype(np.int64)]
    if len(data.weights):
        weights = weights * data.weights
    return replace(data, weights=weights, unweighed=data)


def _balancing_factors(data: Data, class_of_row: Ints) -> Floats:
    """Return the factors that give every class the same weight, and keep the total weight."""
    ones = np.ones(data.n_rows)
    quantiser = Quantiser(data.comm)
    totals, _ = group_sums(ones, ones, data.weights, class_of_row, data.n_classes, quantiser)
    is_present = totals > 0
    return totals.sum() / is_present.sum() / np.where(is_present, totals, np.inf)


def _given_factors(class_weight: Mapping[Hashable, float], labels: list[Hashable]) -> Floats:
    # A fold may lack a class. So an unknown name counts as a mistake only if a class has no weight.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and set(labels) - set(class_weight):
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels}")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], float)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must hold finite weights >= 0; got {class_weight!r}")
    return factors
