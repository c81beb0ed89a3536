"""Train a run on each of some folds, and so cross-validate the number of rounds."""

from collections.abc import Callable

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.run import Begin, Run
from gbt.boosters.side_by_side import SideBySide
from gbt.data.checked import Data
from gbt.data.crosses import Cross
from gbt.data.folds import Fold, Folds
from gbt.kernels.types import Indices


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
    crosses: Callable[[Indices], list[Cross]] | None = None,
) -> tuple[list[Run], int]:
    """Step a run for each fold until their mean stops improving.

    `crosses` makes a fold's crossed columns from its training rows. Returns the runs, and the round
    at which the mean was best.
    """
    given = data.as_given

    def begin_fold(fold: Fold) -> Run:
        train, held = fold
        rows = given.subset(train)
        if crosses is not None:
            rows = rows.read_as(rows.schema.crossed(crosses(train)))
        return begin(config, rows, {"valid": given.subset(held)}, seed)

    cores = SideBySide([config], data, len(folds))
    runs = [begin_fold(folds[0]).step(1)]
    cores.judge(runs[0]._rounds)
    runs += cores.map(begin_fold, folds[1:])
    badness: list[float] = []
    best = 0
    while len(badness) < rounds:
        # Go as far as patience would last if no round improved, and then look again.
        wanted = rounds if patience is None else min(rounds, best + patience + 1)
        cores.step(runs, wanted)
        n_done = min(run.n_rounds for run in runs)
        badness += [total_badness(runs, index) for index in range(len(badness), n_done)]
        best = int(np.argmin(badness))
        if n_done < wanted or (patience is not None and n_done > best + patience):
            break
    return runs, best
