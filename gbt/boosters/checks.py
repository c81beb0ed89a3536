"""The values that each parameter may have. A check takes a name and a value, and may raise."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gbt.boosters.dropout import DART
from gbt.boosters.leaves import LeafRule
from gbt.core.limits import MAX_DEPTH, MAX_FOLDS
from gbt.core.part import Part, check_choice, check_number
from gbt.growth.queues import QUEUES

Check: TypeAlias = Callable[[str, object], None]
RandomState: TypeAlias = int | np.integer | np.random.RandomState | np.random.Generator | None


def _one_of(*choices: str | None) -> Check:
    return partial(check_choice, choices=choices)


def _either(words: list[str | None], otherwise: Check) -> Check:
    """Allow these words, or None, beside whatever another check allows."""

    def check(name: str, value: object) -> None:
        is_word = isinstance(value, str | None) and value in words
        if not is_word:
            otherwise(name, value)

    return check


def _passes(test: Callable[[object], bool], description: str) -> Check:
    def check(name: str, value: object) -> None:
        if not test(value):
            raise ValueError(f"{name} must be {description}; got {value!r}")

    return check


def _part(kind: type[Part], description: str) -> Check:
    """Allow a part of this kind, which then checks its own parameters."""

    def check(name: str, value: object) -> None:
        if not isinstance(value, kind):
            raise ValueError(f"{name} must be {description}; got {value!r}")
        value.check()

    return check


def _is_finite(value: object) -> bool:
    array = np.asarray(value)
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _is_thread_count(value: object) -> bool:
    return isinstance(value, numbers.Integral) and value != 0


def _is_verbosity(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 0)


def _is_function_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(map(callable, value))


_count = partial(check_number, low=1, high=MAX_DEPTH, whole=True)
_amount = partial(check_number, low=0)
_share = partial(check_number, low=0, high=1, above=True)
_flag = _passes(lambda value: isinstance(value, bool | np.bool_), "True or False")


def _count_or_share(name: str, value: object) -> None:
    if isinstance(value, numbers.Integral):
        _count(name, value)
    else:
        _share(name, value)


def check_folds(name: str, value: object) -> None:
    if isinstance(value, numbers.Number):
        check_number(name, value, 2, MAX_FOLDS, whole=True)
    elif isinstance(value, str) or not (hasattr(value, "split") or isinstance(value, list | tuple)):
        raise ValueError(
            f"{name} must be a number of folds, a scikit-learn splitter or a list of (train, test) "
            f"rows; got {value!r}"
        )


CHECKS: dict[str, Check] = {
    # The step
    "n_estimators": _count,
    "learning_rate": partial(check_number, low=0, high=100, above=True),
    "step": _one_of("newton", "gradient"),
    "base_learner": _one_of("tree", "linear"),
    "base_score": _either([None], _passes(_is_finite, "None or a finite raw score")),
    "softmax_hessian": _one_of("diagonal", "friedman", "doubled"),
    "outputs": _one_of("separate", "shared"),
    "calibration": _either(["auto", None], _flag),
    "dropout": _either([None, "dart"], _part(DART, "None, 'dart' or a DART")),
    "loss": _one_of("linear", "square", "exponential"),
    # The tree
    "growth": _one_of(*QUEUES),
    "max_depth": _either([None], _count),
    "max_leaves": _either([None, "auto"], partial(_count, low=2)),
    "reg_lambda": _amount,
    "reg_alpha": _amount,
    "min_split_gain": _amount,
    "prune": _flag,
    "ccp_alpha": _amount,
    "min_samples_leaf": _count,
    "min_child_weight": _amount,
    "min_weight_fraction_leaf": partial(check_number, low=0, high=0.5),
    "crosses": _flag,
    "leaf": _either(["constant"], _part(LeafRule, "'constant' or a LeafRule")),
    "gradient_bits": _either([None], partial(_count, low=2, high=16)),
    "category_search": _one_of("auto", "sets", "means"),
    "category_smoothing": _amount,
    "category_penalty": _amount,
    "bundling": _flag,
    "max_conflict_rate": partial(check_number, low=0, high=1, below=True),
    "missing": _passes(lambda value: isinstance(value, numbers.Real), "a number or NaN"),
    # Sampling
    "subsample": _share,
    "colsample_bytree": _share,
    "colsample_bylevel": _share,
    "colsample_bynode": _share,
    "gain_noise": partial(check_number, low=0, high=1, below=True),
    "max_features": _either([None, "sqrt", "log2"], _count_or_share),
    "max_samples": _either([None], _count_or_share),
    "bootstrap": _flag,
    # The run
    "early_stopping_rounds": _either([None], _count),
    "validation_fraction": _either([None, "cv"], partial(_share, below=True)),
    "cv": _either([None], check_folds),
    "oob_score": _flag,
    "warm_start": _flag,
    "callbacks": _either([None], _passes(_is_function_list, "a list of functions")),
    "n_jobs": _either([None], _passes(_is_thread_count, "an integer other than 0")),
    "verbose": _either([None], _passes(_is_verbosity, "None, True or False")),
}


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
