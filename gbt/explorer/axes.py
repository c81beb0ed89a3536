"""Make the axes that rows are drawn on, and round values to what a picture can show."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.columns import NUMBER
from gbt.data.table import dense_columns
from gbt.explorer.encoding import Document, listed, significant
from gbt.explorer.privacy import may_be_named
from gbt.explorer.words import Subject
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble

PLACES_UP = 200  # A picture is about so many pixels high.
CROSSED_STEPS = 120  # A cross adds so many even steps to an axis, and so many at quantiles.
LEAST_RATIO = 1e-100  # A smaller ratio is drawn as this.
CATEGORIES = 24  # So many of the commonest categories each have a place on an axis.


def round_step(span: float, places: int) -> float:
    """Find the least of 1, 2 and 5 times a power of ten that covers the span in so many steps."""
    rough = span / places if span > 1e-290 else 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    return next(k * power for k in (1, 2, 5, 10) if k * power >= rough * (1 - 1e-9))


def snapped(values: Floats, step: float) -> Floats:
    """Round to multiples of the step, without the noise of binary fractions."""
    return significant(np.round(values / step) * step, 14) + 0.0


def span_of(*parts: Floats) -> tuple[float, float]:
    """Find the range of the finite values, and widen it so that its ends are no row's."""
    values = np.concatenate([np.ravel(part) for part in parts])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) / 2 or 0.5), high + (abs(high) / 2 or 0.5)
    step = round_step(high - low, 50)
    ends = significant([math.floor(low / step) * step, math.ceil(high / step) * step], 14)
    return float(ends[0]), float(ends[1])


@dataclass
class Axis:
    """A feature's axis, cut into cells. Within a cell, constant leaves predict one value."""

    document: Document
    probes: Floats  # Each cell is predicted at one value. The last is NaN if the column has gaps.
    starts: Floats  # Sloped leaves are predicted at each cell's least value as well.
    rows: Floats  # Each dot is drawn at one of these, which is NaN for a missing value.
    n_steps: int = 0  # The model has so many thresholds on the feature,
    n_drawn: int = 0  # and so many of them part the cells.


def stretch_of(values: Floats) -> float | None:
    """Choose the unit of an asinh scale, if a long tail would crowd the values into a corner."""
    sizes = np.sort(np.abs(values[np.isfinite(values) & (values != 0)]))
    if len(sizes) < 10:
        return None
    small, most = sizes[len(sizes) // 10], sizes[9 * (len(sizes) - 1) // 10]
    is_skewed = most < 0.3 * sizes[-1] and sizes[-1] > 10 * small
    return 10.0 ** math.floor(math.log10(small)) if is_skewed else None


class Scale(NamedTuple):
    """Bends an axis by asinh(x / stretch), which is linear near 0 and logarithmic beyond."""

    stretch: float | None

    @classmethod
    def of_column(cls, values: Floats, kind: str) -> "Scale":
        return cls(stretch_of(values) if kind == NUMBER else None)

    @classmethod
    def of_ratios(cls, ratios: Floats) -> "Scale":
        """With a unit far below every value, the scale is a logarithm all along."""
        least = ratios[ratios > LEAST_RATIO].min(initial=1.0)
        return cls(10.0 ** (math.floor(math.log10(least)) - 2))

    def forward(self, x: Floats) -> Floats:
        return x if self.stretch is None else np.arcsinh(x / self.stretch)

    def backward(self, t: Floats, digits: int = 4) -> Floats:
        return t if self.stretch is None else significant(self.stretch * np.sinh(t), digits)


class Heights:
    """The axis of the predictions and the targets, which is the same in every round."""

    def __init__(self, subject: Subject, predictions: list[Floats], targets: Floats | None) -> None:
        drawn = np.concatenate([part.ravel() for part in predictions])
        if subject.is_ratio:
            self.scale = Scale.of_ratios(drawn)
        else:
            self.scale = Scale(None if subject.ends or targets is None else stretch_of(targets))
        if targets is not None:
            drawn = np.concatenate([drawn, targets])
        self.low, self.high = (0.0, 1.0) if subject.ends else span_of(self.scale.forward(drawn))

    def document(self) -> Document:
        ends = self.scale.backward(np.array([self.low, self.high]))
        return {"range": ends.tolist(), "stretch": self.scale.stretch}

    def shares(self, values: Floats) -> Floats:
        """Find how far up the axis each value lies, from 0 to 1."""
        return (self.scale.forward(values) - self.low) / (self.high - self.low)

    def rounded(self, values: Floats, places: int) -> list[float | None]:
        """Round each value to one of about so many heights."""
        bent = snapped(self.scale.forward(values), round_step(self.high - self.low, places))
        return listed(self.scale.backward(bent, digits=len(str(places)) + 1))


def chief_thresholds(ensemble: Ensemble, feature: int, most: int) -> tuple[Floats, int]:
    """Find a feature's `most` thresholds of the highest gain, best first, and count them all."""
    nodes = ensemble.predictor.nodes
    splits = nodes[(nodes["feature"] == feature) & np.isfinite(nodes["threshold"])]
    distinct, places = np.unique(splits["threshold"], return_inverse=True)
    gains = np.bincount(places, splits["gain"], len(distinct))
    return distinct[np.argsort(-gains, kind="stable")[:most]], len(distinct)


def number_axis(ensemble: Ensemble, data: Data, feature: int, dots: Ints, most_steps: int) -> Axis:
    """Make the axis of a numeric feature. Its cells end at the model's thresholds."""
    column = dense_columns(data.table, [feature])[:, 0]
    values, rows = column[data.rows], column[dots]
    finite = values[np.isfinite(values)]
    edges, n_steps = chief_thresholds(ensemble, feature, most_steps)
    edges = np.sort(edges)
    n_drawn = len(edges)
    scale = Scale.of_column(finite, data.schema.kinds[feature])

    ends = np.array(span_of(scale.forward(finite), scale.forward(edges)))
    low, high = scale.backward(ends)
    if ensemble.trees[0].linear is not None:  # Under a link, a sloped leaf is a curve.
        edges = np.union1d(edges, scale.backward(np.linspace(ends[0], ends[1], 25)[1:-1]))
    # A split on a cross lies at another value of this feature in each row, so it has no one edge.
    is_crossed = any(feature in cross.features for cross in data.schema.crosses)
    if is_crossed and len(finite):
        shares = np.linspace(0, 1, min(most_steps // 2, CROSSED_STEPS))[1:-1]
        evenly = scale.backward(ends[0] + shares * (ends[1] - ends[0]))
        edges = np.union1d(edges, significant([evenly, np.quantile(finite, shares)], 12))
    rows = np.where(np.isinf(rows), rows.clip(low, high), rows)

    gap = [np.nan] if np.isnan(values).any() else []
    starts = np.concatenate([[low], np.nextafter(edges, np.inf), gap])
    probes = np.concatenate([edges, [max(high, starts[len(edges)])], gap])
    if n_drawn < n_steps or is_crossed:  # A cell then holds more steps, and its middle is nearest.
        probes = (starts + probes) / 2
    document: Document = {
        "feature": feature,
        "range": [low, high],
        "stretch": scale.stretch,
        "edges": listed(edges),
        "missing": bool(gap),
    }
    return Axis(document, probes, starts, rows, n_steps, n_drawn)


def levels(data: Data, feature: int, named: dict[int, Ints], private: bool) -> Ints | None:
    """List the values that may each have a place on an axis, or None for a column of numbers.

    A column of only 0 and 1 is drawn as two categories.
    """
    if feature in named:
        return named[feature]
    values = dense_columns(data.table, [feature])[data.rows, 0]
    sizes = np.array([np.count_nonzero(values == level) for level in (0, 1)])
    is_binary = sizes.all() and sizes.sum() == np.count_nonzero(~np.isnan(values))
    return np.flatnonzero(may_be_named(sizes, private)) if is_binary else None


def category_axis(data: Data, feature: int, dots: Ints, named: Ints) -> Axis:
    """Make the axis of a categorical feature. The rarer ones share a last place, with no fit."""
    column = dense_columns(data.table, [feature])[:, 0]
    values, rows = column[data.rows], column[dots]
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    commonest = codes[np.argsort(-counts, kind="stable")]
    shown = np.sort(commonest[np.isin(commonest, named)][:CATEGORIES])
    places = np.where(np.isin(rows, shown), np.searchsorted(shown, rows), len(shown))
    gap = [np.nan] if np.isnan(values).any() else []
    document: Document = {
        "feature": feature,
        "labels": [data.schema.words(feature, code) for code in shown],
        "others": len(codes) - len(shown),
        "missing": bool(gap),
    }
    probes = np.concatenate([shown, gap])
    return Axis(document, probes, probes, np.where(np.isnan(rows), np.nan, places))
