"""The values that each parameter may have."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gbt.boosters.dropout import DART
from gbt.boosters.leaves import LeafRule
from gbt.core.limits import MAX_DEPTH
from gbt.core.part import check_choice, check_number
from gbt.growth.queues import QUEUES

Check = Callable[[str, Any], None]


def _either(others: list[Any], check: Check) -> Check:
    def either(name: str, value: Any) -> None:
        if not any(value is own or (isinstance(value, str) and value == own) for own in others):
            check(name, value)

    return either


def _holds(test: Callable[[Any], Any], what: str) -> Check:
    def holds(name: str, value: Any) -> None:
        if not test(value):
            raise ValueError(f"{name} must be {what}; got {value!r}")

    return holds


def _is_finite(value: Any) -> bool:
    array = np.asarray(value)
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _count_or_share(name: str, value: Any) -> None:
    (_count if isinstance(value, numbers.Integral) else _share)(name, value)


def _part(kind: type, what: str) -> Check:
    def part(name: str, value: Any) -> None:
        _holds(lambda given: isinstance(given, kind), what)(name, value)
        value.check()

    return part


_count = partial(check_number, low=1, high=MAX_DEPTH, whole=True)
_amount = partial(check_number, low=0)
_share = partial(check_number, low=0, high=1, above=True)
_flag = _holds(lambda value: isinstance(value, bool | np.bool_), "True or False")
_seed = partial(check_number, low=0, whole=True)

CHECKS: dict[str, Check] = {
    "n_estimators": _count,
    "learning_rate": partial(check_number, low=0, high=100, above=True),
    "growth": partial(check_choice, choices=QUEUES),
    "step": partial(check_choice, choices=["newton", "gradient"]),
    "base_learner": partial(check_choice, choices=["tree", "linear"]),
    "softmax_hessian": partial(check_choice, choices=["diagonal", "friedman", "doubled"]),
    "category_search": partial(check_choice, choices=["auto", "sets", "means"]),
    "calibration": partial(check_choice, choices=["auto", None]),
    "loss": partial(check_choice, choices=["linear", "square", "exponential"]),
    "max_depth": _either([None], _count),
    "max_leaves": _either([None, "auto"], partial(_count, low=2)),
    "min_samples_leaf": _count,
    "gradient_bits": _either([None], partial(_count, low=2, high=16)),
    "early_stopping_rounds": _either([None], _count),
    "validation_fraction": _either([None], partial(_share, below=True)),
    "max_conflict_rate": partial(check_number, low=0, high=1, below=True),
    "category_penalty": _amount,
    "gain_noise": partial(check_number, low=0, high=1, below=True),
    "min_weight_fraction_leaf": partial(check_number, low=0, high=0.5),
    "max_features": _either([None, "sqrt", "log2"], _count_or_share),
    "max_samples": _either([None], _count_or_share),
    "dropout": _either([None, "dart"], _part(DART, "None, 'dart' or a DART")),
    "leaf": _either(["constant"], _part(LeafRule, "'constant' or a LeafRule")),
    "outputs": partial(check_choice, choices=["separate", "shared"]),
    "base_score": _either([None], _holds(_is_finite, "None or a finite raw score")),
    "missing": _holds(lambda value: isinstance(value, numbers.Real), "a number or NaN"),
    "n_jobs": _either(
        [None], _holds(lambda n: isinstance(n, numbers.Integral) and n, "an integer other than 0")
    ),
    "verbose": _either(
        [None], _holds(lambda v: isinstance(v, int | np.integer) and v >= 0, "None, True or False")
    ),
    "callbacks": _either(
        [None],
        _holds(
            lambda v: isinstance(v, list | tuple) and all(map(callable, v)), "a list of functions"
        ),
    ),
    **dict.fromkeys(
        ["subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"], _share
    ),
    **dict.fromkeys(["reg_lambda", "reg_alpha", "min_split_gain", "min_child_weight"], _amount),
    "category_smoothing": _amount,
    **dict.fromkeys(["bundling", "warm_start", "bootstrap", "oob_score"], _flag),
}


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    _seed("random_state", random_state)
    return int(random_state)
