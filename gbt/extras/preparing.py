"""The one door from a fit to the extras. With the defaults, on numbers, none of them acts."""

from gbt.boosters.config import Config
from gbt.boosters.loop import RoundLoop
from gbt.data.checked import Data
from gbt.extras.calibration import CalibratedLoop, is_calibrated
from gbt.extras.inner_fits import prepared_recipe, read_like
from gbt.extras.tuning import tune
from gbt.growth.grower import MakeSplitter
from gbt.model.ensemble import Ensemble


def prepared_loop(
    config: Config,
    rows: Data,
    evals: dict[str, Data],
    seed: int,
    known: Ensemble | None,
    make_splitter: MakeSplitter,
) -> RoundLoop:
    """A round loop with a value for each "auto", on a table that has any derived columns."""
    has_rounds = known is not None and bool(known.rounds)
    if known is not None and has_rounds:  # Its trees need the derived columns that they have.
        rows = rows.read_as(known.schema)
        if "crosses" in config.auto:
            config = config.changed(crosses=bool(known.schema.crosses))
    config, rows = tune(config, rows, seed, may_cross=not has_rounds)

    recipe = prepared_recipe(config, rows, seed, make_splitter)
    evals = read_like(recipe, evals)
    if is_calibrated(recipe):
        return CalibratedLoop(recipe, evals, known, rows)
    return RoundLoop(recipe, evals, known)
