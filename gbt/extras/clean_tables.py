"""The settings that suit a clean table: one on which noise is not what limits the trees.

Each stands in for an "auto", and never for a value that the user gave.
"""

import math

from gbt.boosters import units
from gbt.boosters.config import Config
from gbt.data.checked import Data

MANY_CLASSES = 6  # From here on, one tree for all of them is quicker and no less accurate.
LEAF_ROWS = 10
SHARED_LEAF_ROWS = 30
FULL_LEAVES_FROM = 3000  # On fewer rows, those leaves are smaller in proportion.
SHARED_LAMBDA = 0.01
COLUMN_SHARE = 0.5  # on any other table too
SHARED_COLUMNS = 1.2  # times the root of their number, much as in a forest


def large_leaves(config: Config, data: Data) -> dict[str, object]:
    """The long path of a clean table would go on to learn single rows by heart, if it could.

    Where many classes hardly overlap, h also soon vanishes in most rows. The usual λ would then
    outweigh a leaf's H and stall it. Leaves are tuned only with the depth, and only at "auto".
    """
    if "max_depth" not in config.auto or "min_samples_leaf" not in config.guards:
        return {}
    share = min(len(data.rows) / FULL_LEAVES_FROM, 1)
    if data.n_classes < MANY_CLASSES:
        return {"min_samples_leaf": math.ceil(share * LEAF_ROWS)}
    if config.outputs != "shared":
        return {}  # See `gbt.boosters.small_leaves`.
    return {
        "min_samples_leaf": math.ceil(share * SHARED_LEAF_ROWS),
        "reg_lambda": SHARED_LAMBDA * units.weight_unit(data),
    }


def few_columns(config: Config, data: Data) -> dict[str, object]:
    """A tree for all the classes has only one chance a round to differ from the trees before it."""
    has_many_classes = config.outputs == "shared" and data.n_classes >= MANY_CLASSES
    if "colsample_bynode" not in config.auto or not has_many_classes:
        return {}
    share = round(SHARED_COLUMNS / math.sqrt(data.n_features), 3)
    return {"colsample_bynode": min(max(share, 0.01), COLUMN_SHARE)}
