"""Columns that are made of the user's: the sum or product of two, or a linear score of many.

A tree can follow a slanted boundary or a product only by many small steps. With such a column, it
takes one split. The constants are rounded, so that a short formula gives a column's exact values.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from gbt.core.short_numbers import number_text
from gbt.data.table import dense_columns, with_columns
from gbt.kernels.records import Table
from gbt.kernels.types import Floats

DAMPING = 0.1  # see `LinearScore.shares`


def _signed(number: float) -> str:
    """With a hyphen, since a cross's name gets into tables, and cp1252 has no true minus."""
    return f"{'-' if number < 0 else '+'} {number_text(abs(number))}"


def _centred(name: str, centre: float) -> str:
    return f"({name} {_signed(-centre)})" if centre else name


class Pair(NamedTuple):
    """With x for the first feature and z for the second, x + b z; or (x - a)(z - b)."""

    first: int
    second: int
    is_product: bool
    a: float
    b: float

    @property
    def features(self) -> tuple[int, ...]:
        return self.first, self.second

    def of(self, columns: Floats) -> Floats:
        """Its values, from those of its features. They are missing where either of the two is."""
        x, z = columns
        with np.errstate(all="ignore"):
            return (x - self.a) * (z - self.b) if self.is_product else x + self.b * z

    def formula(self, name_of: Callable[[int], str]) -> str:
        x, z = map(name_of, self.features)
        if self.is_product:
            return f"{_centred(x, self.a)} × {_centred(z, self.b)}"
        return f"{x} {_signed(self.b)} × {z}"

    def title(self, name_of: Callable[[int], str]) -> str:
        return self.formula(name_of)


class LinearScore(NamedTuple):
    """Σ slope × (x - centre). A value that is missing or infinite counts as its centre.

    Where a feature has a floor, ln max(x, floor) stands for x, in its centre and spread too.
    """

    output: int  # the raw score that it foretells. Directions are numbered on from the last one.
    features: tuple[int, ...]
    centres: tuple[float, ...]
    slopes: tuple[float, ...]
    spreads: tuple[float, ...]  # each feature's standard deviation, which only importances need
    floors: tuple[float, ...] = ()  # 0 for a feature that has none; or empty, if none has

    def terms(self, columns: Floats) -> Floats:
        """[feature, row]"""
        terms = np.array(columns, float, order="C")
        with np.errstate(all="ignore"):
            for values, floor in zip(terms, self.floors):
                if floor:
                    np.log(np.maximum(values, floor), out=values)
            terms -= np.array(self.centres)[:, None]
            terms *= np.array(self.slopes)[:, None]
        np.copyto(terms, 0.0, where=~np.isfinite(terms))
        return terms

    def of(self, columns: Floats) -> Floats:
        """The terms are added one by one, so that any runtime adds them in this order."""
        with np.errstate(all="ignore"):
            return reduce(np.add, self.terms(columns))

    def formula(self, name_of: Callable[[int], str]) -> str:
        names = [name_of(feature) for feature in self.features]
        for place, floor in enumerate(self.floors):
            if floor:
                names[place] = f"ln(max({names[place]}, {number_text(floor)}))"
        terms = zip(self.slopes, names, self.centres)
        written = [f"{_signed(slope)} × {_centred(name, centre)}" for slope, name, centre in terms]
        return " ".join(written).removeprefix("+ ")

    def title(self, name_of: Callable[[int], str]) -> str:
        return f"linear score {self.output}"

    def shares(self, table: Table | None) -> Floats:
        """[feature, row] each feature's share of what the score does. A row's shares sum to 1.

        For a row whose terms tⱼ sum to T, that is tⱼ / T, which has no bound where the terms
        cancel. So it is damped, to (tⱼ T + ε tⱼ²) / (T² + ε Σ tⱼ²). Without a table there is one
        column, which goes by the terms' variances.
        """
        if table is None:
            variances = np.c_[np.multiply(self.slopes, self.spreads) ** 2]
            return variances / variances.sum()
        terms = self.terms(dense_columns(table, list(self.features)).T)
        largest = np.abs(terms).max(axis=0)
        terms = np.divide(terms, largest, np.ones(terms.shape), where=largest > 0)
        parts = terms * (terms.sum(axis=0) + DAMPING * terms)
        return parts / parts.sum(axis=0)


Cross: TypeAlias = Pair | LinearScore


def with_crosses(table: Table, crosses: Sequence[Cross]) -> Table:
    """Return the table with the crosses' columns after its own."""
    if not crosses:
        return table
    features = sorted({feature for cross in crosses for feature in cross.features})
    values = dense_columns(table, features).T
    columns = [cross.of(values[np.searchsorted(features, cross.features)]) for cross in crosses]
    return with_columns(table, dict(enumerate(columns, start=len(table.absent))))


def to_inputs(
    by_feature: np.ndarray, crosses: Sequence[Cross], table: Table | None = None
) -> np.ndarray:
    """Share each cross's amount out among its columns, and drop the crosses.

    The last axis has the features. With a table, the first has its rows.
    """
    if not crosses:
        return by_feature
    amounts = by_feature.T  # The features are now first, and the rows last.
    n_inputs = len(amounts) - len(crosses)
    by_input = amounts[:n_inputs].astype(float)
    for cross, amount in zip(crosses, amounts[n_inputs:]):
        shares = [0.5, 0.5] if isinstance(cross, Pair) else cross.shares(table)
        for feature, share in zip(cross.features, shares):
            by_input[feature : feature + 1] += share * amount
    return by_input.T
