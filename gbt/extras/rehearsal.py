"""Find out which kernels a fit will call, before any is compiled.

Numba compiles a kernel when it is first called, one at a time. Knowing them all in advance lets
other processes compile some meanwhile: see `gbt.kernels.runtime.helpers`.
"""

import weakref
from contextlib import suppress

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.boosters.recipes import recipe_of
from gbt.core.comm import LOCAL
from gbt.core.notices import forwarded
from gbt.core.part import is_users_own
from gbt.data.checked import Data
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.threads import this_thread

# A rehearsal runs as plain Python, so it is kept to about this many values.
VALUES = 600
FEWEST_ROWS = 12
MOST_COLUMNS = 400


def _small_config(config: Config, data: Data) -> Config:
    """A few shallow rounds, with a built-in part in place of each of the user's."""
    changed: dict[str, object] = {
        "n_estimators": this_thread.n_tasks,
        "verbose": False,
        "callbacks": None,
        "chooser": None,
        "eval_metric": None,
        "class_weight": None,
        "early_stopping_rounds": None,
        "validation_fraction": None,
    }
    built_in = {
        "objective": "log_loss" if data.is_of_classes else "squared",
        "sampler": None,
        "split_method": "hist",
        "leaf": "constant",
    }
    for name, part in built_in.items():
        if is_users_own(config.params.get(name)):
            changed[name] = part
    if config.base_learner == "tree":
        changed["max_depth"] = 2
    if not isinstance(config.criterion, str):
        changed["criterion"] = "entropy" if config.holds_class_shares else "newton"
    return config.changed(**changed)


def expect_fit(config: Config, data: Data) -> None:
    """Have this fit rehearsed if this thread is about to compile a kernel."""
    rows = weakref.ref(data)  # A fit that compiles nothing must not leave its table behind.
    this_thread.rehearse = lambda: _rehearse(config, rows())


def _rehearse(config: Config, data: Data | None) -> list[Job]:
    """Fit and predict a few rows as plain Python, and return the kernels that were called."""
    if data is None or data.n_features > MOST_COLUMNS:
        return []
    small = _small_config(config, data)
    n_rows = max(FEWEST_ROWS, VALUES // data.n_features)
    places = np.unique(np.linspace(0, len(data.rows) - 1, n_rows).astype(int))
    called: list[Job] = []
    # If anything is wrong with the parameters or the data, the real fit will say so.
    with (
        this_thread.set(interprets=True, rehearsed=called, leaf_rows=config.leaf_rows(data)),
        forwarded(lambda message: None),
        suppress(ValueError),
    ):
        few = data.subset(data.rows[places], LOCAL)
        with small.threads(few).at_work():
            loop = RoundLoop(recipe_of(small)(small, few, 0), {})
        loop.step(small.n_estimators if config.booster == "bagging" else 1)
        loop.ensemble.raw(few.table)
    return called
