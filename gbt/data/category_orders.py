"""Columns that are looked up by a row's category. They follow the user's columns and any crosses.

    | price | shop || shop: mean residual | shop: common categories |
    |  3.5  |  17  ||        -0.21        |            4            |

A threshold on a mean is a set of categories that needs no bit for each of them. The other column
numbers the categories that have enough rows for a search over sets, and is missing for the rest.
`gbt.extras.category_means` makes both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gbt.core.cached import cached_property
from gbt.data.table import dense_columns, with_columns
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints


@dataclass(eq=False, frozen=True)
class CategoryOrders:
    """The columns that one of the user's gives: one for each order, and one for any `common`."""

    feature: int
    names: tuple[str, ...]  # [order] what it is a mean of
    means: Floats  # [order, category]
    default: float  # the mean of a missing or unseen category: 0, or NaN if training had gaps
    common: Ints | None = None  # the codes of the common categories, in ascending order

    @property
    def titles(self) -> tuple[str, ...]:
        """[column]"""
        return self.names if self.common is None else (*self.names, "common categories")

    @cached_property
    def _by_code(self) -> Floats:
        """[column, category], with one more category for all those that it does not know."""
        values = np.full((len(self.titles), self.means.shape[1] + 1), self.default)
        values[: len(self.means), :-1] = self.means
        if self.common is not None:
            values[-1] = np.nan
            values[-1, self.common] = np.arange(len(self.common))
        return values

    def look_up(self, codes: Floats | Ints, column: int | slice = slice(None)) -> Floats:
        """[column, row]. A code may be NaN, or that of a category that a warm start added."""
        return self._by_code[column, np.fmin(codes, self.means.shape[1]).astype(np.int64)]

    def equals(self, other: "CategoryOrders") -> bool:
        if (self.feature, self.titles) != (other.feature, other.titles):
            return False
        codes = np.arange(max(self.means.shape[1], other.means.shape[1]) + 1)
        return np.array_equal(self.look_up(codes), other.look_up(codes), equal_nan=True)


def looked_up(table: Table, orders: Sequence[CategoryOrders]) -> list[Floats]:
    """Return the orders' columns for the rows of a table."""
    codes = dense_columns(table, [each.feature for each in orders]).T
    return [column for each, of_rows in zip(orders, codes) for column in each.look_up(of_rows)]


def with_orders(table: Table, orders: Sequence[CategoryOrders]) -> Table:
    """Return the table with the orders' columns after its own."""
    if not orders:
        return table
    return with_columns(table, dict(enumerate(looked_up(table, orders), start=len(table.absent))))
