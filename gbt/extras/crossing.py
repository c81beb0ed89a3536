"""Choose crossed columns (see `gbt.data.crosses`) from what a trial's trees split on.

The candidates are the sums, differences and products of the leading columns, and a ridge regression
for each raw score. Those that the trees then use most are kept.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import RidgeCV

from gbt.boosters.config import Config
from gbt.core.cached import cached_property
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.crosses import Cross, LinearScore, Pair
from gbt.data.folds import count_units
from gbt.data.table import dense_columns, is_sparse
from gbt.growth.constraints import read_monotone
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import Ensemble

LEADING = 6  # So many columns give 45 to 60 pairs.
MOST_KEPT = 10
FEWEST_VALUES = 5  # A few splits tell all about a column that has fewer.

MOST_SCORES = 5  # With more outputs, linear scores fit more noise than they find.
FEWEST_TERMS = 3
MOST_TERMS = 64
ROWS_A_TERM = 100  # The trees see a score on the rows that it was fitted to, so it must fit little.
MOST_ROWS = 50_000  # that the constants are worked out from
RIDGES = np.logspace(0, 4, 9)


def _gains(models: list[Ensemble]) -> Floats:
    """[feature] the sum of the roots of its gains. Roots keep the first trees from ruling."""
    nodes = np.concatenate([tree.shown_nodes for model in models for tree in model.trees])
    splits = nodes[nodes["left"] >= 0]
    n_features = models[0].schema.n_columns
    return np.bincount(splits["feature"], np.sqrt(splits["gain"].clip(0)), n_features).astype(float)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _thinned(rows: Indices) -> Indices:
    return rows[:: math.ceil(len(rows) / MOST_ROWS)]


def can_cross(config: Config, data: Data) -> bool:
    """Crosses would fill a sparse table, and join columns that a constraint keeps apart."""
    return not is_sparse(data.table) and config.interaction_constraints is None


class Column:
    """What a cross needs to know of one numeric feature. Outliers have no say in it."""

    def __init__(self, feature: int, finite_values: Floats) -> None:
        self.feature = feature
        self.low, self.high = np.quantile(finite_values, [0.01, 0.99])
        values = finite_values.clip(self.low, self.high)
        with np.errstate(all="ignore"):
            self.mean = float(values.mean())
            self.spread = float(values.std())
        self.varies = self.low < self.high and 1e-100 < self.spread < 1e100
        self.has_many_values = len(np.unique(finite_values)) >= FEWEST_VALUES

    @property
    def centre(self) -> float:
        return round(self.mean, 1 - math.floor(math.log10(self.spread)))

    def standardised(self, values: Floats) -> Floats:
        return np.nan_to_num(values.clip(self.low, self.high) - self.centre) / self.spread


class Candidates:
    """The crosses of the numeric columns that some models gained most from."""

    def __init__(
        self, config: Config, data: Data, models: list[Ensemble], gradients: Callable[[], Floats]
    ) -> None:
        """`gradients` gives g at the first score, as [output, row]."""
        self.data = data
        self.gradients = gradients
        self.n_outputs = len(models[0].base)
        gains = _gains(models)
        is_free = (np.array(data.schema.kinds[: len(gains)]) == columns.NUMBER) & (gains > 0)
        monotone = read_monotone(config.monotone_constraints, data.schema)
        if monotone is not None:
            is_free &= monotone == 0

        self.columns: list[Column] = []  # by falling gain
        by_gain = np.argsort(-gains, kind="stable")
        for feature in by_gain[is_free[by_gain]][:MOST_TERMS].tolist():
            values = self._values(feature, _thinned(data.rows))
            values = values[np.isfinite(values)]
            if len(values) and (column := Column(feature, values)).varies:
                self.columns.append(column)

    def _values(self, feature: int, rows: Indices) -> Floats:
        return dense_columns(self.data.table, [feature])[rows, 0]

    @cached_property
    def pairs(self) -> list[Cross]:
        leading = [column for column in self.columns if column.has_many_values][:LEADING]
        leading.sort(key=lambda column: column.feature)
        pairs: list[Cross] = []
        for x, z in itertools.combinations(leading, 2):
            ratio = _rounded(x.spread / z.spread, 2)  # It gives both an equal say.
            pairs.append(Pair(x.feature, z.feature, False, 0.0, ratio))
            pairs.append(Pair(x.feature, z.feature, False, 0.0, -ratio))
            pairs.append(Pair(x.feature, z.feature, True, x.centre, z.centre))
            if min(x.low, z.low) >= 0:  # For two amounts, 0 is a point that means something.
                pairs.append(Pair(x.feature, z.feature, True, 0.0, 0.0))
        return pairs

    @cached_property
    def _descents(self) -> Floats:
        """[output, row] the direction in which each row wants its scores to move."""
        return -self.gradients()

    def linear_scores(self, rows: Indices) -> list[Cross]:
        """A ridge regression for each output, on these rows alone. Any rows give equally many."""
        used = self.columns[: count_units(self.data) // ROWS_A_TERM]
        if len(used) < FEWEST_TERMS or self.n_outputs > MOST_SCORES:
            return []
        rows = _thinned(rows)
        Z = np.column_stack([each.standardised(self._values(each.feature, rows)) for each in used])
        weights = self.data.weights[rows] if len(self.data.weights) else np.ones(len(rows))

        features = tuple(column.feature for column in used)
        centres = tuple(column.centre for column in used)
        spreads = tuple(_rounded(column.spread, 3) for column in used)
        scores: list[Cross] = []
        for output, descent in enumerate(self._descents[:, rows]):
            unit = np.abs(descent).mean() or 1.0
            ridge = RidgeCV(RIDGES).fit(Z, descent / unit, weights / weights.mean())
            # Scaled to a length of 1, a score's spread is near 1 whatever the unit of y.
            length = np.linalg.norm(ridge.coef_)
            direction = ridge.coef_ / length if length > 0 else np.ones(len(used))
            slopes = tuple(_rounded(slope, 3) for slope in direction / spreads)
            scores.append(LinearScore(output, features, centres, slopes, spreads))
        return scores


def most_used(models: list[Ensemble]) -> list[int]:
    """The places, among the crosses that these models had, of those that they gained most from."""
    gains = _gains(models)[models[0].schema.n_inputs :]
    leading = np.argsort(-gains, kind="stable")[:MOST_KEPT]
    return [place for place in sorted(leading.tolist()) if gains[place] > 0]
