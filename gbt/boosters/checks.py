"""Checks of a parameter's value. A check takes a name and a value, and may raise."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gbt.core.limits import MAX_DEPTH, MAX_FOLDS
from gbt.core.part import Part, check_choice, check_number

Check: TypeAlias = Callable[[str, object], None]
RandomState: TypeAlias = int | np.integer | np.random.RandomState | np.random.Generator | None


def one_of(*choices: str | None) -> Check:
    return partial(check_choice, choices=choices)


def either(words: list[str | None], otherwise: Check) -> Check:
    """Allow these words, or None, beside whatever another check allows."""

    def check(name: str, value: object) -> None:
        is_word = isinstance(value, str | None) and value in words
        if not is_word:
            otherwise(name, value)

    return check


def passes(test: Callable[[object], bool], description: str) -> Check:
    def check(name: str, value: object) -> None:
        if not test(value):
            raise ValueError(f"{name} must be {description}; got {value!r}")

    return check


def part_of(kind: type[Part], description: str) -> Check:
    """Allow a part of this kind, which then checks its own parameters."""

    def check(name: str, value: object) -> None:
        if not isinstance(value, kind):
            raise ValueError(f"{name} must be {description}; got {value!r}")
        value.check()

    return check


def is_finite(value: object) -> bool:
    array = np.asarray(value)
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def is_thread_count(value: object) -> bool:
    return isinstance(value, numbers.Integral) and value != 0


def is_verbosity(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 0)


def is_function_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(map(callable, value))


count = partial(check_number, low=1, high=MAX_DEPTH, whole=True)
amount = partial(check_number, low=0)
share = partial(check_number, low=0, high=1, above=True)
flag = passes(lambda value: isinstance(value, bool | np.bool_), "True or False")
check_n_jobs = either([None], passes(is_thread_count, "an integer other than 0"))


def count_or_share(name: str, value: object) -> None:
    if isinstance(value, numbers.Integral):
        count(name, value)
    else:
        share(name, value)


def check_folds(name: str, value: object) -> None:
    if isinstance(value, numbers.Number):
        check_number(name, value, 2, MAX_FOLDS, whole=True)
    elif isinstance(value, str) or not (hasattr(value, "split") or isinstance(value, list | tuple)):
        raise ValueError(
            f"{name} must be a number of folds, a scikit-learn splitter or a list of (train, test) "
            f"rows; got {value!r}"
        )


def draw_seed(random_state: RandomState) -> int:
    """The one integer from which all of a fit's draws are keyed."""
    if random_state is None:
        return int(np.random.randint(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    check_number("random_state", random_state, 0, whole=True)
    return int(random_state)
