"""Read monotone and interaction constraints, which name columns or positions, into arrays."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from gbt.data.schema import Schema
from gbt.kernels.types import Bools, Ints


def read_monotone(
    constraints: Mapping[Hashable, int] | Sequence[int] | None, schema: Schema
) -> Ints | None:
    """Each feature's direction: 1 if predictions may only rise with it, -1 if only fall, or 0."""
    if constraints is None:
        return None
    directions = np.zeros(len(schema.kinds), np.int64)
    if not isinstance(constraints, Mapping):
        if np.shape(constraints) != (schema.n_inputs,):
            raise ValueError(
                f"monotone_constraints must be a dict, or a list of {schema.n_inputs} directions, "
                f"one for each column; got {constraints!r}"
            )
        constraints = dict(zip(schema.labels, constraints))
    for feature, direction in constraints.items():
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


def _is_list(value: object) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def read_interactions(groups: Iterable[Iterable[Hashable]] | None, schema: Schema) -> Bools | None:
    """[group, feature] whether the feature is in the group."""
    if groups is None:
        return None
    if not np.iterable(groups) or not all(_is_list(group) for group in groups):
        raise ValueError(
            f"interaction_constraints must be a list of lists of features; got {groups!r}"
        )
    groups = list(groups)
    is_member = np.zeros((len(groups), len(schema.kinds)), bool)
    for row, group in zip(is_member, groups):
        row[[schema.position(feature, "interaction_constraints") for feature in group]] = True
    return is_member
