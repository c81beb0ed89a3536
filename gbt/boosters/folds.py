"""Hold rows out, and cross-validate the number of rounds."""

from collections.abc import Callable

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.run import Run
from gbt.core import keys
from gbt.core.ranks import kth_smallest
from gbt.data.checked import Data
from gbt.kernels.data.selection import random_keys

Folds = list[tuple[np.ndarray, np.ndarray]]  # (training rows, held rows)


def _strata(data: Data) -> np.ndarray:
    """Each active row's class, or 0."""
    hard = data.classes is not None and len(data.y) == 1
    return data.active(data.y[0]).round().astype(int) if hard else np.zeros(len(data.rows), int)


def _keys(data: Data, key: int) -> np.ndarray:
    """A random key for each active row; the rows of a query share one."""
    items = data.rows if data.qid is None else data.active(data.qid).astype(np.uint32)
    found = np.empty(len(items), np.int64)
    random_keys(key, data.first_row if data.qid is None else 0, items, found)
    return found


def hold_out(data: Data, fraction: float, seed: int) -> tuple[Data, Data]:
    """Set aside a share of each class, or of the queries, whichever machines hold them."""
    weighed, data = data, data.as_given
    row_keys, strata = _keys(data, keys.key(seed, "hold out")), _strata(data)
    counts = data.comm.sum(np.bincount(strata, minlength=data.n_classes or 1))
    held = np.zeros(data.n_rows, bool)
    for stratum in np.flatnonzero(counts > 1):
        own = strata == stratum
        kept = min(max(1, round((1 - fraction) * counts[stratum])), counts[stratum] - 1)
        held[data.rows[own]] = row_keys[own] > kth_smallest(row_keys[own], kept, 62, data.comm)
    if not sum(data.comm.gather(int(held.sum()))):
        raise ValueError(
            f"validation_fraction={fraction} holds out nothing: there is too little data"
        )
    return weighed.without(held), data.subset(np.flatnonzero(held))


def deal_folds(data: Data, count: int, seed: int) -> Folds:
    """Shuffled, stratified, and by whole queries."""
    data = data.as_given
    row_keys = _keys(data, keys.key(seed, "folds"))
    if data.qid is None:
        places = np.argsort(np.lexsort((row_keys, _strata(data))))
    else:
        places = np.unique(row_keys, return_inverse=True)[1]
    if places.max() + 1 < count:
        raise ValueError(f"{count} folds need at least {count} rows or queries")
    return [(data.rows[places % count != k], data.rows[places % count == k]) for k in range(count)]


def cross_validate(
    begin: Callable[..., Run], config: Config, data: Data, folds: Folds, seed: int,
    rounds: int, patience: int | None,
) -> tuple[list[Run], int]:  # fmt: skip
    """Step a run for each fold until the mean stops improving. Returns them and its best round."""
    subset = data.as_given.subset
    runs = [begin(config, subset(train), {"valid": subset(held)}, seed) for train, held in folds]
    means: list[float] = []
    best = 0
    while len(means) < rounds:
        wanted = rounds if patience is None else min(rounds, best + patience + 1)
        for run in runs:
            run.step(wanted - len(means))
        done = min(run.n_rounds for run in runs)
        for index in range(len(means), done):
            means.append(sum(run._monitor.badness(run._rounds[index]) for run in runs))
        best = int(np.argmin(means))
        if done < wanted or (patience is not None and done > best + patience):
            break
    return runs, best
