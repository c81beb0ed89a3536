"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.folds import cross_validate, deal_folds
from gbt.boosters.run import Run
from gbt.data.checked import Data

DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
SLOWDOWN = 6  # of the final fit against the search
MORE_DATA = 1.4  # all the rows bear a longer path than a fold's
PATIENCE, SEARCH_ROUNDS, FINAL_ROUNDS = 12, 300, 1200
FEWEST_ROWS = 10  # with fewer there is nothing to cross-validate, and the plain defaults stand
PLAIN = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 6, "outputs": "separate"}
MANY_CLASSES = 6  # from here on, one tree for all of them is quicker and no less accurate


def _search_rate(n_rows: int) -> float:
    return float(np.clip(0.15 * (n_rows / 3000) ** 0.25, 0.15, 0.35))


def _count_folds(data: Data) -> int:
    """The more that a round costs, the fewer of the four folds are run."""
    work = len(data.rows) * (data.n_classes if data.n_classes > 2 else 1)
    return 4 if work < 3000 else 2 if work < 15_000 else 1


def _climb(badness: Callable[[int], float]) -> int:
    """From the first depth, go deeper while that helps, and otherwise shallower."""
    at = DEPTHS.index(FIRST_DEPTH)
    for step in 1, -1:
        while 0 <= at + step < len(DEPTHS) and badness(DEPTHS[at + step]) < badness(DEPTHS[at]):
            at += step
    return DEPTHS[at]


def tune(config: Config, data: Data, seed: int, begin: Callable[..., Run]) -> Config:
    """The configuration with a value for each "auto"."""
    if "outputs" in config.auto:
        shares = data.n_classes >= MANY_CLASSES and config.leaf == "constant"
        shares &= not config.against_sharing
        config = config.changed(outputs="shared" if shares else "separate")
    auto, n_rows = config.auto, len(data.rows)
    if not auto:
        return config
    groups = n_rows if data.qid is None else len(np.unique(data.active(data.qid)))
    if groups < FEWEST_ROWS:
        return config.changed(**{name: PLAIN[name] for name in auto})
    folds = deal_folds(data, 4, seed)[: _count_folds(data)]
    rate = _search_rate(n_rows) if "learning_rate" in auto else config.learning_rate
    rate = max(rate, _search_rate(n_rows)) if "n_estimators" in auto else rate
    rounds = config.n_estimators if auto == {"max_depth"} else SEARCH_ROUNDS
    quiet = dict.fromkeys(
        ["early_stopping_rounds", "validation_fraction", "callbacks", "calibration"]
    )
    trial = config.changed(n_estimators=rounds, learning_rate=rate, verbose=False, **quiet)

    @cache
    def search(depth: int | None) -> tuple[float, float]:
        deep = trial.changed(max_depth=depth)
        runs, best = cross_validate(begin, deep, data, folds, seed, rounds, PATIENCE)
        return sum(run._monitor.badness(run._rounds[best]) for run in runs), (best + 1) * rate

    depth = _climb(lambda depth: search(depth)[0]) if "max_depth" in auto else config.max_depth
    length, count, final = MORE_DATA * search(depth)[1], config.n_estimators, config.learning_rate
    if "learning_rate" in auto:
        slow = max(rate / SLOWDOWN, length / FINAL_ROUNDS)
        final = slow if "n_estimators" in auto else min(length / count, 1.0)
    if "n_estimators" in auto:
        count = max(1, round(length / final))
    return config.changed(max_depth=depth, learning_rate=final, n_estimators=count)
