"""Monotone and interaction constraints, from names or positions to arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gbt.data.schema import Schema


def read_monotone(wanted: Any, schema: Schema) -> np.ndarray | None:
    if wanted is None:
        return None
    directions = np.zeros(len(schema.kinds), np.int64)
    if not isinstance(wanted, Mapping):
        if np.shape(wanted) != directions.shape:
            raise ValueError(
                f"monotone_constraints must be a dict, or a list of {len(directions)}; "
                f"got {wanted!r}"
            )
        wanted = dict(zip(schema.labels, wanted))
    for feature, direction in wanted.items():
        f = schema.position(feature, "monotone_constraints")
        if direction not in (-1, 0, 1):
            raise ValueError(
                f"monotone_constraints must be -1, 0 or 1; {feature!r} has {direction!r}"
            )
        if direction and f in schema.categories and f not in schema.ordered:
            raise ValueError(
                f"monotone_constraints names {feature!r}, whose categories have no order: make it "
                "a pd.Categorical(..., ordered=True) before the first round"
            )
        directions[f] = direction
    return directions


def read_interactions(groups: Any, schema: Schema) -> np.ndarray | None:
    if groups is None:
        return None
    if not np.iterable(groups) or any(
        isinstance(own, str) or not np.iterable(own) for own in groups
    ):
        raise ValueError(
            f"interaction_constraints must be a list of lists of features; got {groups!r}"
        )
    groups = list(groups)
    flags = np.zeros((len(groups), len(schema.kinds)), bool)
    for row, group in zip(flags, groups):
        row[[schema.position(own, "interaction_constraints") for own in group]] = True
    return flags
