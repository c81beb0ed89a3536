"""The one way from data to a running booster: weigh the classes, hold out, tune, and begin."""

from dataclasses import replace
from functools import partial

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.refit import refit_config
from gbt.boosters.rehearsal import rehearse
from gbt.boosters.run import Run
from gbt.boosters.tuning import tune
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.folds import hold_out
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
    has_nothing_to_watch = not evals and config.validation_fraction is None
    if config.early_stopping_rounds and has_nothing_to_watch and data.cv is not None:
        config = config.changed(validation_fraction="cv")  # The rounds record it, for a replay.

    # A warm start must hold out the rows that the model held out before.
    rows, held_out = training_rows(config, data, seed if known is None else known.seed)

    def fork(changed: Config, seed: int, rounds: Ensemble) -> Run:
        return begin(changed, data, evals, seed, rounds)

    if known is not None and known.rounds:  # Its trees need the crosses that they have.
        rows = rows.read_as(known.schema)
        if "crosses" in config.auto:
            config = config.changed(crosses=bool(known.schema.crosses))
    tuned, rows = tune(config, rows, seed, begin, may_cross=known is None or not known.rounds)
    measured = {name: given.read_as(rows.schema) for name, given in (evals | held_out).items()}
    rehearsal = partial(rehearse, tuned, rows, begin)
    cross_anew = partial(_with_own_crosses, tuned, seed if known is None else known.seed)
    return Run(tuned, rows, measured, seed, known, make_splitter, fork, rehearsal, cross_anew)


def _with_own_crosses(config: Config, seed: int, fold: Data) -> Data:
    """A fold must not use the whole model's crosses, which were fitted to its held-out rows too."""
    if not fold.schema.crosses:
        return fold
    _, crossed = tune(config, fold.read_as(fold.schema.crossed([])), seed, begin)
    return crossed


def refit(
    config: Config, fitted: Ensemble, data: Data, decay_rate: float, learning_rate: float | None
) -> Ensemble:
    """The fitted model's trees, with leaves from this data."""
    config = refit_config(config, fitted, decay_rate, learning_rate)
    assert config.template is not None
    if fitted.has_offset and data.offset is None:
        raise ValueError("the model was trained with an offset, so refit needs one")

    # Training notes the columns that have gaps in its schema, so it gets a copy of the model's.
    data = replace(data, schema=replace(data.schema, gaps=fitted.schema.gaps))
    refitted = begin(config, data, {}, fitted.seed)._complete()
    for done, rate in zip(refitted.rounds, config.template.rates):
        done.setup = None  # No setup can grow these trees from this data.
        done.rate = rate
    if fitted.schema.origin != "gbt":
        refitted.extras["learning_rates"] = np.array(config.template.rates)
    return refitted
