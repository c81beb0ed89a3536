"""The one way from data to a running booster: weigh the classes, hold out, tune, and begin."""

from functools import partial

from gbt.boosters.config import Config
from gbt.boosters.folds import hold_out
from gbt.boosters.rehearsal import rehearse
from gbt.boosters.run import Run
from gbt.boosters.tuning import tune
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import Ensemble


def training_rows(config: Config, data: Data, seed: int) -> tuple[Data, dict[str, Data]]:
    """The rows as training weighs them, and any that it holds out."""
    with JobThreads(config.n_jobs, data.n_rows).at_work():
        data = weigh_classes(config.class_weight, data)
        if config.validation_fraction is None:
            return data, {}
        data, held = hold_out(data, config.validation_fraction, seed)
    return data, {"holdout": held}


def begin(
    config: Config,
    data: Data,
    evals: dict[str, Data],
    seed: int,
    known: Ensemble | None = None,
    make_splitter: MakeSplitter = local_splitter,
) -> Run:
    """A run that goes on from the rounds of `known`, or that has none yet."""
    for given in data, *evals.values():
        config.check_data(given)
    # A warm start must hold out the rows that the model held out before.
    rows, held_out = training_rows(config, data, seed if known is None else known.seed)

    def fork(changed: Config, seed: int, rounds: Ensemble) -> Run:
        return begin(changed, data, evals, seed, rounds)

    tuned = tune(config, rows, seed, begin)
    rehearsal = partial(rehearse, tuned, rows, begin)
    return Run(tuned, rows, evals | held_out, seed, known, make_splitter, fork, rehearsal)
