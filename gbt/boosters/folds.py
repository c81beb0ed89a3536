"""Hold rows out, and cross-validate the number of rounds."""

from typing import TypeAlias

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.run import Begin, Run
from gbt.core import keys
from gbt.core.ranks import kth_smallest
from gbt.data.checked import Data
from gbt.kernels.data.selection import random_keys
from gbt.kernels.types import Indices, Ints

Folds: TypeAlias = list[tuple[Indices, Indices]]  # each fold's training rows and held-out rows


def _strata(data: Data) -> Ints:
    """Each active row's class, or 0 where the rows have no single class."""
    has_labels = data.classes is not None and len(data.y) == 1
    if has_labels:
        return data.active(data.y[0]).round().astype(int)
    return np.zeros(len(data.rows), int)


def _row_keys(data: Data, key: int) -> Ints:
    """A random number for each active row, to shuffle by. The rows of a query share one."""
    row_keys = np.empty(len(data.rows), np.int64)
    if data.qid is None:
        random_keys(key, data.first_row, data.rows, row_keys)
    else:
        random_keys(key, 0, data.active(data.qid).astype(np.uint32), row_keys)
    return row_keys


def hold_out(data: Data, fraction: float, seed: int) -> tuple[Data, Data]:
    """Set aside a share of each class, or of the queries, whichever machines hold them.

    Returns the training data, in which those rows weigh nothing, and the rows themselves.
    """
    given = data.as_given
    row_keys = _row_keys(given, keys.key(seed, "hold out"))
    strata = _strata(given)
    sizes = given.comm.sum(np.bincount(strata, minlength=given.n_classes or 1))
    is_held = np.zeros(given.n_rows, bool)
    for stratum in np.flatnonzero(sizes > 1):
        members = strata == stratum
        n_kept = min(max(1, round((1 - fraction) * sizes[stratum])), sizes[stratum] - 1)
        last_kept = kth_smallest(row_keys[members], n_kept, 62, given.comm)
        is_held[given.rows[members]] = row_keys[members] > last_kept
    if not sum(given.comm.gather(int(is_held.sum()))):
        raise ValueError(
            f"validation_fraction={fraction} holds out nothing: there is too little data"
        )
    return data.without(is_held), given.subset(np.flatnonzero(is_held))


def deal_folds(data: Data, count: int, seed: int) -> Folds:
    """Shuffle the rows within each class, and deal them out like cards. A query stays whole."""
    data = data.as_given
    row_keys = _row_keys(data, keys.key(seed, "folds"))
    if data.qid is None:
        places = np.argsort(np.lexsort((row_keys, _strata(data))))
    else:
        _, places = np.unique(row_keys, return_inverse=True)
    if places.max() + 1 < count:
        raise ValueError(f"{count} folds need at least {count} rows or queries")
    fold_of_row = places % count
    return [(data.rows[fold_of_row != k], data.rows[fold_of_row == k]) for k in range(count)]


def total_badness(runs: list[Run], index: int) -> float:
    """The watched metric after round `index`, summed over the folds. Less is better."""
    return sum(run._monitor.badness(run._rounds[index]) for run in runs)


def cross_validate(
    begin: Begin,
    config: Config,
    data: Data,
    folds: Folds,
    seed: int,
    rounds: int,
    patience: int | None,
) -> tuple[list[Run], int]:
    """Step a run for each fold until their mean stops improving.

    Returns the runs, and the round at which the mean was best.
    """
    given = data.as_given
    runs = [
        begin(config, given.subset(train), {"valid": given.subset(held)}, seed)
        for train, held in folds
    ]
    badness: list[float] = []
    best = 0
    while len(badness) < rounds:
        # Go as far as patience would last if no round improved, and then look again.
        wanted = rounds if patience is None else min(rounds, best + patience + 1)
        for run in runs:
            run.step(wanted - len(badness))
        n_done = min(run.n_rounds for run in runs)
        badness += [total_badness(runs, index) for index in range(len(badness), n_done)]
        best = int(np.argmin(badness))
        if n_done < wanted or (patience is not None and n_done > best + patience):
            break
    return runs, best
