"""Check an estimator's parameters, and turn those about trees into `Settings`."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from gbt.criteria import compile_criterion
from gbt.data.dataset import Dataset
from gbt.data.schema import Schema
from gbt.dropout import DART
from gbt.limits import MAX_DEPTH
from gbt.part import check_choice, check_number
from gbt.queues import QUEUES
from gbt.settings import Settings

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


def _dropout(name: str, value: Any) -> None:
    _holds(lambda own: isinstance(own, DART), "None, 'dart' or a DART")(name, value)
    value.check()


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
    "loss": partial(check_choice, choices=["linear", "square", "exponential"]),
    "max_depth": _either([None], _count),
    "max_leaves": _either([None, "auto"], partial(_count, low=2)),
    "min_samples_leaf": _count,
    "early_stopping_rounds": _either([None], _count),
    "validation_fraction": _either([None], partial(_share, below=True)),
    "max_conflict_rate": partial(check_number, low=0, high=1, below=True),
    "category_penalty": _amount,
    "gain_noise": partial(check_number, low=0, high=1, below=True),
    "min_weight_fraction_leaf": partial(check_number, low=0, high=0.5),
    "max_features": _either([None, "sqrt", "log2"], _count_or_share),
    "max_samples": _either([None], _count_or_share),
    "dropout": _either([None, "dart"], _dropout),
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


def constrained_columns(wanted: Any, X: Any) -> set[int]:
    """The places of a frame's columns that have a monotone constraint."""
    names = list(getattr(X, "columns", ()))
    if not isinstance(wanted, Mapping):
        return set(np.flatnonzero(wanted).tolist()) if np.ndim(wanted) == 1 else set()
    return {names.index(own) if own in names else own for own in wanted if wanted[own]}


def _monotone(wanted: Any, schema: Schema) -> np.ndarray | None:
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


def _interactions(groups: Any, schema: Schema) -> np.ndarray | None:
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


def _feature_share(wanted: Any, count: int) -> float:
    if isinstance(wanted, str):
        wanted = max(1, int(math.sqrt(count) if wanted == "sqrt" else math.log2(count)))
    if isinstance(wanted, numbers.Integral):
        check_number("max_features", wanted, 1, count)
        return int(wanted) / count
    return 1.0 if wanted is None else float(wanted)


def tree_settings(params: dict[str, Any], data: Dataset, n_classes: int) -> Settings:
    """`n_classes` is 0 unless a tree predicts all the classes at once."""
    own = {field.name: params[field.name] for field in fields(Settings) if field.name in params}
    own |= {name: float(own[name]) for name in own if isinstance(getattr(Settings, name), float)}
    if own["max_leaves"] == "auto":
        own["max_leaves"] = 31 if own["growth"] == "leafwise" else None
    own |= {name: int(own[name] or MAX_DEPTH) for name in ("max_depth", "max_leaves")}
    if "max_features" in params:
        own["colsample_bynode"] = _feature_share(params["max_features"], data.n_features)
        own["redraw"] = own["colsample_bynode"] < 1
        if own["redraw"] and own["growth"] == "oblivious":
            raise ValueError("growth='oblivious' cannot be combined with max_features")
        least = params["min_weight_fraction_leaf"] * data.total_weight
        own["min_child_weight"] = max(own["min_child_weight"], least)
    own["criterion"] = compile_criterion(params["criterion"], n_classes)
    return Settings(
        **own,
        n_classes=n_classes,
        gini=params["criterion"] == "gini",
        monotone=_monotone(params.get("monotone_constraints"), data.schema),
        interactions=_interactions(params.get("interaction_constraints"), data.schema),
    )
