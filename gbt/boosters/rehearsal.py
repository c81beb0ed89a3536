"""What a fit will cost, and which kernels it will call, before any is compiled."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from gbt.boosters.config import Config
from gbt.core.comm import LOCAL
from gbt.core.notices import forwarded
from gbt.data.checked import Data
from gbt.kernels.runtime.threads import this_thread

VALUES, FEWEST_ROWS, MOST_COLUMNS = 600, 12, 400  # of a rehearsal
PLUG_INS = {"objective": "squared", "sampler": None, "split_method": "hist", "leaf": "constant"}


def seconds_as_python(config: Config, data: Data) -> float:
    """Within a factor of about three: a tree's levels each add up and scan every value."""
    levels = min(config.max_depth or 64, math.log2(data.n_rows + 1))
    trees = data.n_classes if data.n_classes > 2 and not config.holds_class_shares else 1
    return config.n_estimators * trees * levels * (1e-5 * data.n_values + 3e-4 * data.n_features)


def rehearse(config: Config, data: Data, begin: Callable[..., Any]) -> list[Any]:
    """Fit and predict a few rows as plain Python, with none of the user's code."""
    if data.n_features > MOST_COLUMNS:
        return []
    given = config.params
    stand_ins = dict.fromkeys(("callbacks", "eval_metric", "class_weight"))
    stand_ins |= dict.fromkeys(["early_stopping_rounds", "validation_fraction"])
    plain = PLUG_INS | {"objective": "log_loss" if data.n_classes else "squared"}
    stand_ins |= {name: value for name, value in plain.items() if _is_users(given.get(name))}
    changed = stand_ins | {"verbose": False, "n_estimators": this_thread.n_tasks}
    if config.base_learner == "tree":
        changed["max_depth"] = 2
    if not isinstance(config.criterion, str):
        changed["criterion"] = "entropy" if config.holds_class_shares else "newton"
    rows = np.linspace(0, len(data.rows) - 1, max(FEWEST_ROWS, VALUES // data.n_features))
    small = config.changed(**{name: changed[name] for name in changed.keys() & given.keys()})
    found: list[Any] = []
    # Whatever is wrong with the job, the job itself will say.
    with (
        this_thread.set(interprets=True, rehearsed=found, leaf_rows=config.leaf_rows(data)),
        forwarded(lambda _: None),
        suppress(ValueError),
    ):
        few = data.subset(data.rows[np.unique(rows.astype(int))], LOCAL)
        run = begin(small, few, {}, 0).step(
            small.n_estimators if config.booster == "bagging" else 1
        )
        run._ensemble.raw(few.table)
    return found


def _is_users(part: Any) -> bool:
    return not type(part).__module__.startswith(("gbt.", "builtins"))
