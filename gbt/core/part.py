"""What all parts share: they hold parameters and no state, so scikit-learn can tune them."""

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator


class Part(BaseEstimator):
    """A split method, objective or sampler."""

    def check(self) -> None:
        """Raise ValueError if a parameter is out of range."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(vars(self)) == repr(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands in a loaded model for a parameter that was a user's code."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}: code is not saved, so pass it again with set_params>"


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False,
    above: bool = False, below: bool = False,
) -> None:  # fmt: skip
    """Require a finite number in [low, high]; `above` and `below` exclude the ends."""
    kind = numbers.Integral if whole else numbers.Real
    number: Any = value
    if not (
        isinstance(value, kind)
        and not isinstance(value, bool)
        and math.isfinite(number)
        and (number > low if above else number >= low)
        and (number < high if below else number <= high)
    ):
        interval = (
            f"{'(' if above else '['}{low}, {high}{')' if below or high == math.inf else ']'}"
        )
        what = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {what} in {interval}; got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
