"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.folds import cross_validate, deal_folds, total_badness
from gbt.boosters.run import Begin
from gbt.data.checked import Data

DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
FOLDS = 4
PATIENCE = 12
SEARCH_ROUNDS = 300  # the most that one trial runs
FINAL_ROUNDS = 1200  # the most that the final fit is given
SLOWDOWN = 6  # The final fit's rate is the search's divided by this.
MORE_DATA = 1.4  # All the rows bear a path that is this much longer than a fold's.
FEWEST_ROWS = 10  # With fewer there is nothing to cross-validate, and the plain defaults stand.
MANY_CLASSES = 6  # From here on, one tree for all of them is quicker and no less accurate.
PLAIN = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 6, "outputs": "separate"}


class Trial(NamedTuple):
    """What cross-validation found for one depth."""

    badness: float
    path_length: float


def _search_rate(config: Config, n_rows: int) -> float:
    """The larger the table, the longer the path, and so the longer the search's steps."""
    suited = float(np.clip(0.15 * (n_rows / 3000) ** 0.25, 0.15, 0.35))
    if "learning_rate" in config.auto:
        return suited
    if "n_estimators" in config.auto:
        return max(config.learning_rate, suited)
    return config.learning_rate


def _count_folds(data: Data) -> int:
    """The more that a round costs, the fewer of the folds are run."""
    work = len(data.rows) * (data.n_classes if data.n_classes > 2 else 1)
    if work < 3000:
        return FOLDS
    return 2 if work < 15_000 else 1


def _best_depth(try_depth: Callable[[int], Trial]) -> int:
    """From the first depth, go deeper while that helps, and otherwise shallower."""
    place = DEPTHS.index(FIRST_DEPTH)
    for step in 1, -1:
        while 0 <= place + step < len(DEPTHS):
            if not try_depth(DEPTHS[place + step]).badness < try_depth(DEPTHS[place]).badness:
                break
            place += step
    return DEPTHS[place]


def _choose_outputs(config: Config, data: Data) -> str:
    can_share = config.leaf == "constant" and not any(config.against_sharing.values())
    return "shared" if can_share and data.n_classes >= MANY_CLASSES else "separate"


def _walk_path(config: Config, length: float, search_rate: float) -> Config:
    """Set whichever of the rounds and the rate are "auto", so that their product is `length`."""
    rounds = config.n_estimators
    rate = config.learning_rate
    if "n_estimators" in config.auto:
        if "learning_rate" in config.auto:
            rate = max(search_rate / SLOWDOWN, length / FINAL_ROUNDS)
        rounds = max(1, round(length / rate))
    elif "learning_rate" in config.auto:
        rate = min(length / rounds, 1.0)
    return config.changed(learning_rate=rate, n_estimators=rounds)


def tune(config: Config, data: Data, seed: int, begin: Begin) -> Config:
    """The configuration with a value for each "auto"."""
    if "outputs" in config.auto:
        config = config.changed(outputs=_choose_outputs(config, data))
    if not config.auto:
        return config
    n_rows = len(data.rows)
    n_groups = n_rows if data.qid is None else len(np.unique(data.active(data.qid)))
    if n_groups < FEWEST_ROWS:
        return config.changed(**{name: PLAIN[name] for name in config.auto})

    folds = deal_folds(data, FOLDS, seed)[: _count_folds(data)]
    rate = _search_rate(config, n_rows)
    rounds = config.n_estimators if config.auto == {"max_depth"} else SEARCH_ROUNDS
    searching = config.changed(
        n_estimators=rounds,
        learning_rate=rate,
        verbose=False,
        early_stopping_rounds=None,
        validation_fraction=None,
        callbacks=None,
        calibration=None,
    )

    @cache
    def try_depth(depth: int | None) -> Trial:
        of_depth = searching.changed(max_depth=depth)
        runs, best = cross_validate(begin, of_depth, data, folds, seed, rounds, PATIENCE)
        return Trial(total_badness(runs, best), (best + 1) * rate)

    depth = _best_depth(try_depth) if "max_depth" in config.auto else config.max_depth
    length = MORE_DATA * try_depth(depth).path_length
    return _walk_path(config, length, rate).changed(max_depth=depth)
