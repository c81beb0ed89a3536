"""Which rows a fit trains on, and with what weights."""

from gbt.boosters.config import Config
from gbt.data.checked import Data
from gbt.data.class_weights import weigh_classes
from gbt.data.folds import hold_out
from gbt.kernels.runtime.threads import JobThreads


def training_rows(config: Config, data: Data, seed: int) -> tuple[Data, dict[str, Data]]:
    """The rows as training weighs them, and any that it holds out."""
    with JobThreads(config.n_jobs, data.n_rows).at_work():
        data = weigh_classes(config.class_weight, data)
        if config.validation_fraction is None:
            return data, {}
        data, held = hold_out(data, config.validation_fraction, seed)
    return data, {"holdout": held}
