"""The base class of parts such as objectives and samplers, and the checks of their parameters."""

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import cast

from sklearn.base import BaseEstimator


class Part(BaseEstimator):
    """A split method, objective or sampler.

    A part holds parameters and no fitted state, so scikit-learn can clone and tune it.
    """

    def check(self) -> None:
        """Raise ValueError if a parameter is out of range."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(vars(self)) == repr(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))


def is_users_own(value: object) -> bool:
    """Whether its class is neither gbt's nor one of Python's own."""
    return not type(value).__module__.startswith(("gbt.", "builtins"))


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands in a loaded model for a parameter that was a user's code."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}: code is not saved, so pass it again with set_params>"


def check_number(
    name: str,
    value: object,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    above: bool = False,
    below: bool = False,
) -> None:
    """Require a finite number from `low` to `high`.

    `whole` requires an integer, `above` excludes `low` itself, and `below` excludes `high`.
    """
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = cast(float, value)  # Converting a huge integer would round it.
        has_right_type = isinstance(value, numbers.Integral) or not whole
        passes_low = number > low if above else number >= low
        passes_high = number < high if below else number <= high
        if has_right_type and math.isfinite(number) and passes_low and passes_high:
            return
    kind = "an integer" if whole else "a number"
    opening = "(" if above else "["
    closing = ")" if below or high == math.inf else "]"
    raise ValueError(f"{name} must be {kind} in {opening}{low}, {high}{closing}; got {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require one of the choices. The type is compared first, so that 1 does not pass for True."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
