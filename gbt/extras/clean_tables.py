"""The settings that suit a table of little noise, such as many classes that hardly overlap.

Each stands in for an "auto", and never for a value that the user gave.
"""

import math

from gbt.boosters import units
from gbt.boosters.config import Config
from gbt.data.checked import Data

MANY_CLASSES = 6  # From here on, one tree for all of them is quicker and no less accurate.
SHARED_LEAF_ROWS = 30
FULL_LEAVES_FROM = 3000  # On fewer rows, those leaves are smaller in proportion.
SHARED_LAMBDA = 0.01
COLUMN_SHARE = 0.5  # on any other table too
SHARED_COLUMNS = 1.2  # times the root of their number, much as in a forest
NARROW_TABLE = 12  # columns


def _shares_many_classes(config: Config, data: Data) -> bool:
    return config.outputs == "shared" and data.n_classes >= MANY_CLASSES


def large_leaves(config: Config, data: Data) -> dict[str, object]:
    """Guard a leaf by its rows, in place of λ. Leaves are tuned only together with the depth.

    h soon vanishes in most rows. The usual λ then outweighs a leaf's H and stalls it, while a leaf
    of a few hard rows can still learn them by heart.
    """
    is_left_open = "max_depth" in config.auto and "min_samples_leaf" in config.guards
    if not (is_left_open and _shares_many_classes(config, data)):
        return {}
    share = min(len(data.rows) / FULL_LEAVES_FROM, 1)
    return {
        "min_samples_leaf": math.ceil(share * SHARED_LEAF_ROWS),
        "reg_lambda": SHARED_LAMBDA * units.weight_unit(data),
    }


def drawn_columns(config: Config, data: Data) -> dict[str, object]:
    """The share of the columns that a node draws.

    A tree for all the classes has only one chance a round to differ from the trees before it, so it
    draws few. Any other node of a narrow table needs them all: if it misses the one or two that
    count, it takes a split that later rounds must undo.
    """
    if "colsample_bynode" not in config.auto:
        return {}
    if _shares_many_classes(config, data):
        share = round(SHARED_COLUMNS / math.sqrt(data.n_features), 3)
        return {"colsample_bynode": min(max(share, 0.01), COLUMN_SHARE)}
    return {"colsample_bynode": 1.0} if data.schema.n_inputs <= NARROW_TABLE else {}
