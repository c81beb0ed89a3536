"""Choose crossed columns (see `gbt.data.crosses`) from what a trial's trees split on.

All the sums, differences and products of the leading columns are tried at once, and those that the
trees then use most are kept.
"""

import itertools
import math

import numpy as np

from gbt.boosters.config import Config
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.crosses import Cross
from gbt.data.table import dense_columns, is_sparse
from gbt.growth.constraints import read_monotone
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble

LEADING = 6  # so many columns give 45 crosses
MOST_KEPT = 12
FEWEST_VALUES = 5  # A few splits tell all about a column that has fewer.


def _gains(models: list[Ensemble]) -> Floats:
    """[feature] the sum of the roots of its gains. Roots keep the first trees from ruling."""
    nodes = np.concatenate([model.predictor.nodes for model in models])
    splits = nodes[nodes["left"] >= 0]
    n_features = len(models[0].schema.kinds)
    return np.bincount(splits["feature"], np.sqrt(splits["gain"].clip(0)), n_features).astype(float)


def can_cross(config: Config, data: Data) -> bool:
    """Crosses would fill a sparse table, and join columns that a constraint keeps apart."""
    return not is_sparse(data.table) and config.interaction_constraints is None


def candidates(config: Config, data: Data, models: list[Ensemble]) -> list[Cross]:
    """The crosses of the numeric columns that these models gained most from."""
    gains = _gains(models)
    is_free = np.array(data.schema.kinds) == columns.NUMBER
    monotone = read_monotone(config.monotone_constraints, data.schema)
    if monotone is not None:
        is_free &= monotone == 0

    centres = {}
    spreads = {}
    for feature in np.argsort(-gains, kind="stable").tolist():
        if len(centres) == LEADING or not gains[feature]:
            break
        values = data.active(dense_columns(data.table, [feature])[:, 0])
        values = values[np.isfinite(values)]
        if is_free[feature] and len(np.unique(values)) >= FEWEST_VALUES:
            values = values.clip(*np.quantile(values, [0.01, 0.99]))  # Outliers have no say.
            spread = float(np.abs(values - values.mean()).mean())
            if 1e-100 < spread < 1e100:
                spreads[feature] = spread
                centres[feature] = round(float(values.mean()), 1 - math.floor(math.log10(spread)))

    crosses = []
    for first, second in itertools.combinations(sorted(centres), 2):
        ratio = float(f"{spreads[first] / spreads[second]:.2g}")  # It gives both an equal say.
        crosses.append(Cross(first, second, False, 0.0, ratio))
        crosses.append(Cross(first, second, False, 0.0, -ratio))
        crosses.append(Cross(first, second, True, centres[first], centres[second]))
    return crosses


def most_used(models: list[Ensemble]) -> list[Cross]:
    """Of the crosses that these models had, those that they gained most from."""
    schema = models[0].schema
    gains = _gains(models)[schema.n_inputs :]
    leading = np.argsort(-gains, kind="stable")[:MOST_KEPT]
    return [schema.crosses[k] for k in sorted(leading.tolist()) if gains[k] > 0]
