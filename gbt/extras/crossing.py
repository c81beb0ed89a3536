"""Choose crossed columns (see `gbt.data.crosses`) from what a trial's trees split on.

The candidates are a ridge regression for each raw score, the directions along which the target
bends, and the sums, differences and products of the leading columns.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from gbt.boosters.config import Config
from gbt.core.cached import cached_property
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.crosses import Cross, LinearScore, Pair
from gbt.data.folds import count_units
from gbt.data.table import dense_columns, is_sparse
from gbt.extras.directions import find_directions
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

FEWEST_DIRECTED = 500  # rows
FEWEST_DIRECTIONS = 4
MOST_DIRECTIONS = 24
ROWS_A_SLOPE = 10  # of all the directions together
SKEWED = 1.0  # A direction takes the log of an amount with more skew, if that halves the skew.
LEAST_SLOPE = 0.02  # A smaller term of a direction of length 1 is left out of its formula.


class Offer(NamedTuple):
    """Which crosses a model gets. Scores and directions are fitted to that model's own rows."""

    has_scores: bool = False
    has_directions: bool = False
    pairs: tuple[Pair, ...] = ()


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
    """What a cross needs to know of one numeric feature. Outliers have no say in it.

    With a floor, it is of the feature's log.
    """

    def __init__(self, feature: int, finite_values: Floats, floor: float = 0.0) -> None:
        self.feature = feature
        self.floor = floor
        self._given = finite_values
        finite_values = self._read(finite_values)
        self.low, self.high = np.quantile(finite_values, [0.01, 0.99])
        values = self._clipped = finite_values.clip(self.low, self.high)
        with np.errstate(all="ignore"):
            self.mean = float(values.mean())
            self.spread = float(values.std())
        self.varies = self.low < self.high and 1e-100 < self.spread < 1e100
        self.has_many_values = len(np.unique(finite_values)) >= FEWEST_VALUES

    def _read(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, self.floor)) if self.floor else values

    @property
    def _skew(self) -> float:
        return float(np.mean(((self._clipped - self.mean) / self.spread) ** 3))

    @cached_property
    def evened(self) -> "Column":
        """Its log, if it is a skewed amount. Such amounts tend to act by their ratios."""
        least = self._given.min()
        if not (least > 1e-100 and self.has_many_values and self._skew > SKEWED):
            return self
        logged = Column(self.feature, self._given, floor=_rounded(least, 2))
        return logged if logged.varies and abs(logged._skew) < self._skew / 2 else self

    @property
    def centre(self) -> float:
        return round(self.mean, 1 - math.floor(math.log10(self.spread)))

    def standardised(self, values: Floats) -> Floats:
        clipped = self._read(values).clip(self.low, self.high)
        return np.nan_to_num(clipped - self.centre) / self.spread


def _along(number: int, terms: list[Column], direction: Floats, least: float = 0.0) -> LinearScore:
    """Along a direction of length 1, a score's spread is near 1 whatever the unit of y."""
    places = np.flatnonzero(np.abs(direction) >= least).tolist()
    used = [terms[place] for place in places]
    spreads = tuple(_rounded(column.spread, 3) for column in used)
    floors = tuple(column.floor for column in used)
    return LinearScore(
        number,
        features=tuple(column.feature for column in used),
        centres=tuple(column.centre for column in used),
        slopes=tuple(_rounded(slope, 3) for slope in direction[places] / spreads),
        spreads=spreads,
        floors=floors if any(floors) else (),
    )


class Candidates:
    """The crosses of the numeric columns that some models gained most from."""

    def __init__(
        self, config: Config, data: Data, models: list[Ensemble], gradients: Callable[[], Floats]
    ) -> None:
        """`gradients` gives g at the first score, as [output, row]."""
        self.data = data
        self.gradients = gradients
        self.n_outputs = len(models[0].base)
        self.seed = models[0].seed
        self._fitted: dict[tuple[object, bytes], list[Cross]] = {}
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
        self.n_units = count_units(data)
        self.terms = self.columns[: self.n_units // ROWS_A_TERM]  # of a score or a direction

    def _values(self, feature: int, rows: Indices) -> Floats:
        return dense_columns(self.data.table, [feature])[rows, 0]

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        leading = [column for column in self.columns if column.has_many_values][:LEADING]
        leading.sort(key=lambda column: column.feature)
        pairs: list[Pair] = []
        for x, z in itertools.combinations(leading, 2):
            ratio = _rounded(x.spread / z.spread, 2)  # It gives both an equal say.
            pairs.append(Pair(x.feature, z.feature, False, 0.0, ratio))
            pairs.append(Pair(x.feature, z.feature, False, 0.0, -ratio))
            pairs.append(Pair(x.feature, z.feature, True, x.centre, z.centre))
            if min(x.low, z.low) >= 0:  # For two amounts, 0 is a point that means something.
                pairs.append(Pair(x.feature, z.feature, True, 0.0, 0.0))
        return tuple(pairs)

    @cached_property
    def _descents(self) -> Floats:
        """[output, row] the direction in which each row wants its scores to move."""
        return -self.gradients()

    @property
    def has_scores(self) -> bool:
        return len(self.terms) >= FEWEST_TERMS and self.n_outputs <= MOST_SCORES

    @property
    def n_directions(self) -> int:
        """The most that these rows can bear."""
        return min(self.n_units // (ROWS_A_SLOPE * len(self.terms)), MOST_DIRECTIONS)

    @property
    def has_directions(self) -> bool:
        is_possible = len(self.terms) > 1 and self.n_outputs <= MOST_SCORES
        is_large = self.n_units >= FEWEST_DIRECTED
        return is_possible and is_large and self.n_directions >= FEWEST_DIRECTIONS

    def _regression(self, terms: list[Column], rows: Indices) -> tuple[Floats, Floats, Floats]:
        """The terms' values as [row, term], the descents as [row, output], and the weights."""
        rows = _thinned(rows)
        Z = [each.standardised(self._values(each.feature, rows)) for each in terms]
        descents = self._descents[:, rows]
        units = np.abs(descents).mean(axis=1, keepdims=True)
        weights = self.data.weights[rows] if len(self.data.weights) else np.ones(len(rows))
        Y = descents / np.where(units > 0, units, 1.0)
        return np.column_stack(Z), Y.T, weights / weights.mean()

    def linear_scores(self, rows: Indices) -> list[Cross]:
        """A ridge regression for each output, on these rows alone."""
        Z, Y, weights = self._regression(self.terms, rows)
        scores: list[Cross] = []
        for output, descent in enumerate(Y.T):
            slopes = RidgeCV(RIDGES).fit(Z, descent, weights).coef_
            length = np.linalg.norm(slopes)
            direction = slopes / length if length > 0 else np.ones(len(slopes))
            scores.append(_along(output, self.terms, direction))
        return scores

    def directions(self, rows: Indices) -> list[Cross]:
        """Linear scores too, which are numbered on from the outputs'. A lone column is none."""
        terms = [column.evened for column in self.terms]
        found = find_directions(*self._regression(terms, rows), self.n_directions, self.seed)
        slanted = found[(np.abs(found) >= LEAST_SLOPE).sum(axis=1) > 1]
        numbered = enumerate(slanted, start=self.n_outputs)
        return [_along(number, terms, direction, LEAST_SLOPE) for number, direction in numbered]

    def _once(self, fit: Callable[[Indices], list[Cross]], rows: Indices) -> list[Cross]:
        """Each trial has the same folds, so it can have the same crosses."""
        key = fit, rows.tobytes()
        if key not in self._fitted:
            self._fitted[key] = fit(rows)
        return self._fitted[key]

    def crosses(self, offer: Offer, rows: Indices) -> list[Cross]:
        """The crosses of a model that trains on these rows."""
        scores = self._once(self.linear_scores, rows) if offer.has_scores else []
        directions = self._once(self.directions, rows) if offer.has_directions else []
        return [*scores, *directions, *offer.pairs]


def most_used(pairs: tuple[Pair, ...], models: list[Ensemble]) -> tuple[Pair, ...]:
    """Those that the models gained most from. The pairs are the last crosses of each."""
    gains = np.sum([_gains([model])[-len(pairs) :] for model in models], axis=0)
    leading = np.argsort(-gains, kind="stable")[:MOST_KEPT]
    return tuple(pairs[place] for place in sorted(leading.tolist()) if gains[place] > 0)
