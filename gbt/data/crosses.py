"""Columns that are made of two of the user's: a weighted sum, or a product.

A tree can follow a slanted boundary or a product only by many small steps. With such a column, it
takes one split. The constants are rounded, so that a column's name is its exact formula.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbt.core.short_numbers import number_text
from gbt.data.table import dense_columns, with_columns
from gbt.kernels.records import Table
from gbt.kernels.types import Floats


class Cross(NamedTuple):
    """With x for the first feature and z for the second, x + b z; or (x - a)(z - b)."""

    first: int
    second: int
    is_product: bool
    a: float
    b: float

    def of(self, x: Floats, z: Floats) -> Floats:
        """Its values. They are missing where either of the two is."""
        with np.errstate(all="ignore"):
            return (x - self.a) * (z - self.b) if self.is_product else x + self.b * z

    def title(self, x: str, z: str) -> str:
        def term(number: float) -> str:
            return f"{'−' if number < 0 else '+'} {number_text(abs(number))}"

        def centred(name: str, centre: float) -> str:
            return f"({name} {term(-centre)})" if centre else name

        if self.is_product:
            return f"{centred(x, self.a)} × {centred(z, self.b)}"
        return f"{x} {term(self.b)} × {z}"


def with_crosses(table: Table, crosses: Sequence[Cross]) -> Table:
    """Return the table with the crosses' columns after its own."""
    if not crosses:
        return table
    features = sorted({feature for cross in crosses for feature in cross[:2]})
    values = dict(zip(features, dense_columns(table, features).T))
    columns = [cross.of(values[cross.first], values[cross.second]) for cross in crosses]
    return with_columns(table, dict(enumerate(columns, start=len(table.absent))))


def to_inputs(by_feature: np.ndarray, crosses: Sequence[Cross], axis: int = -1) -> np.ndarray:
    """Give half of each cross's amount to each of its two columns, and drop the crosses."""
    if not crosses:
        return by_feature
    amounts = np.moveaxis(by_feature, axis, 0)
    n_inputs = len(amounts) - len(crosses)
    by_input = amounts[:n_inputs].astype(float)
    for cross, amount in zip(crosses, amounts[n_inputs:]):
        by_input[[cross.first, cross.second]] += amount / 2
    return np.moveaxis(by_input, 0, axis)
