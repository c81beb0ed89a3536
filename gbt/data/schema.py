"""What the training columns were, so that later input is read in the same way."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gbt.core.cached import cached_property
from gbt.core.limits import MAX_ROWS
from gbt.data import columns, few_rows, wording
from gbt.data.category_orders import CategoryOrders, with_orders
from gbt.data.conversion import Converter
from gbt.data.crosses import Cross, with_crosses
from gbt.data.dialects import DIALECTS
from gbt.data.inputs import as_input, check_size, column_names
from gbt.data.table import dense_table
from gbt.data.text import check_text
from gbt.data.types import Category, ColumnKey, InputTable, TableLike
from gbt.data.zones import check_zone, zone_of
from gbt.kernels.records import Table
from gbt.kernels.types import Bools, Floats, Ints


class Addition(NamedTuple):
    """What a column of a new table holds that a schema does not know yet."""

    kind: str
    categories: list[Category]
    zone: str | None = None


@dataclass(eq=False)
class Schema:
    """Each column's name and kind, and the categories of those that have them.

    A *feature* is a column's position in the training table. Only the user's own have `names`:

        | inputs: the user's columns | crosses of those | looked up by category, in `orders` |
        |<-------- n_inputs -------->|                  |
        |<----------------- n_columns ----------------->|

    Users see a cross as a column, and a column that is looked up as the one that it comes from.
    """

    names: list[ColumnKey] | None  # None if the columns had only positions
    kinds: list[str]  # see `gbt.data.columns`
    categories: dict[int, pd.Index] = field(default_factory=dict)  # by feature, in order of code
    missing: float = np.nan  # the value that means "missing", beside NaN
    origin: str = "gbt"  # or "xgboost" or "lightgbm", since an imported model reads as they do
    ordered: tuple[int, ...] = ()  # the features whose categories are listed in the user's order
    coded: tuple[int, ...] = ()  # the features whose categories a peer knew by their codes alone
    sparse: bool = False  # whether the training table was sparse
    gaps: tuple[int, ...] | None = None  # the features with missing values in training, if known
    crosses: tuple[Cross, ...] = ()
    orders: tuple[CategoryOrders, ...] = ()
    zones: dict[int, str] | None = None  # by feature, where known: see `gbt.data.zones`

    # Learning the columns.

    @classmethod
    def infer(
        cls,
        X: InputTable,
        missing: float,
        monotone: Collection[ColumnKey] = (),
        categorical: Iterable[ColumnKey] | None = None,
    ) -> "Schema":
        """Describe a training table.

        `categorical` is the parameter `categorical_features`. `monotone` lists the features that
        have a monotone constraint: only those keep the order of their categories.
        """
        kinds = [columns.NUMBER] * X.shape[1]
        schema = cls(column_names(X), kinds, missing=float(missing), sparse=sparse.issparse(X))
        declared = schema._declared_categorical(categorical)
        if declared and schema.sparse:
            raise ValueError(
                "categorical_features needs an array or a DataFrame, not a sparse matrix"
            )
        for feature in declared:
            column = pd.DataFrame(X).iloc[:, feature]
            name = schema.labels[feature]
            if columns.kind_of(column, name) == columns.NUMBER:
                kinds[feature] = columns.CATEGORY
                schema.categories[feature] = columns.find_integer_categories(column, name, missing)
        if isinstance(X, pd.DataFrame):
            schema._infer_from_dtypes(X, monotone, declared)
        return schema

    def _infer_from_dtypes(
        self, X: pd.DataFrame, monotone: Collection[ColumnKey], declared: list[int]
    ) -> None:
        for feature, dtype in enumerate(X.dtypes):
            self.sparse |= isinstance(dtype, pd.SparseDtype)
            if dtype.kind in "biuf" or feature in self.categories:
                continue
            column = X.iloc[:, feature]
            name = X.columns[feature]
            self.kinds[feature] = columns.kind_of(column, name)
            if feature in monotone and getattr(dtype, "ordered", False):
                self.categories[feature] = columns.ordered_categories(column, name)
                self.ordered += (feature,)
            elif self.kinds[feature] == columns.CATEGORY:
                if not columns.is_categorical(dtype) and feature not in declared:
                    check_text(column, name)
                self.categories[feature] = columns.find_categories(column, name)
            elif self.kinds[feature] == columns.DATETIME:
                self.zones = _with_zone(self.zones, feature, zone_of(column, name))

    def _declared_categorical(self, categorical: Iterable[ColumnKey] | None) -> list[int]:
        """Return the features that `categorical_features` gives, by name, position or mask."""
        if categorical is None:
            return []
        if isinstance(categorical, str) or not np.iterable(categorical):
            raise ValueError(f"categorical_features must be a list of columns; got {categorical!r}")
        keys = list(categorical)
        if len(keys) == len(self.kinds) and all(isinstance(key, bool | np.bool_) for key in keys):
            return [feature for feature, is_chosen in enumerate(keys) if is_chosen]
        return sorted({self.position(key, "categorical_features") for key in keys})

    # Learning more, in a warm start.

    def new_categories(self, X: InputTable, owner: str) -> dict[int, Addition]:
        """Find, by feature, what this schema would read as missing although X has a value.

        That is an unknown category, or any value in a column that was empty in training.
        """
        empty = [feature for feature, kind in enumerate(self.kinds) if kind == columns.EMPTY]
        X = self._align(X, owner)
        if sparse.issparse(X) or not (self.categories or empty):
            return {}
        frame = pd.DataFrame(X)
        additions = {}
        for feature in empty:
            column = frame.iloc[:, feature]
            name = self.labels[feature]
            kind = columns.kind_of(column, name) if column.notna().any() else columns.EMPTY
            if kind == columns.CATEGORY:
                additions[feature] = Addition(kind, list(columns.find_categories(column, name)))
            elif kind == columns.DATETIME:
                additions[feature] = Addition(kind, [], zone_of(column, name))
            elif kind != columns.EMPTY:
                additions[feature] = Addition(kind, [])
        for feature in self.categories:
            unknown = self._unknown_categories(frame.iloc[:, feature], feature)
            if unknown:
                additions[feature] = Addition(columns.CATEGORY, unknown)
        return additions

    def _unknown_categories(self, column: pd.Series, feature: int) -> list[Category]:
        name = self.labels[feature]
        codes = columns.read_codes(column, self.categories[feature], name)
        values = column[np.isnan(codes)].dropna()
        if columns.kind_of(values, name) == columns.NUMBER:
            unknown = list(columns.find_integer_categories(values, name, self.missing))
        else:
            unknown = list(columns.find_categories(values, name))
        if unknown and feature in self.ordered:
            raise ValueError(
                f"column {name!r} has the new level {unknown[0]!r}, but a monotone constraint "
                "fixed its order in the first round: fit a new model"
            )
        return unknown

    def extended(self, by_table: list[dict[int, Addition]]) -> "Schema":
        """Return a schema that also knows the `new_categories` of some tables.

        They come after the known categories, which keep their codes.
        """
        if not any(by_table):
            return self
        kinds = list(self.kinds)
        categories = dict(self.categories)
        zones = self.zones
        for feature in set().union(*by_table):
            additions = [table[feature] for table in by_table if feature in table]
            kinds[feature] = additions[0].kind
            zones = _with_zone(zones, feature, additions[0].zone)
            if kinds[feature] == columns.CATEGORY:
                name = self.labels[feature]
                known = list(categories.get(feature, ()))
                new = [value for addition in additions for value in addition.categories]
                columns.check_category_count(len({*known, *new}), name)
                in_order = [*known, *columns.category_index(new, name)]
                categories[feature] = pd.Index(in_order, dtype=object)
        return replace(self, kinds=kinds, categories=categories, zones=zones)

    # Reading a table.

    def read(self, X: TableLike, owner: str, training: bool = False) -> Table:
        """Match X's columns to those of training, and turn its values into floats.

        `owner` is the estimator's name, for error messages.
        """
        aligned = self._align(as_input(X), owner)
        if aligned.shape[0] > MAX_ROWS:
            check_size(*aligned.shape)
        converter = Converter(
            self.names,
            self.kinds,
            self.categories,
            self.coded,
            self.missing,
            DIALECTS[self.origin],
            self._absent,
            self._all_numbers,
            training,
            self._code_book,
        )
        table = converter.convert(aligned)
        if self.zones and isinstance(aligned, pd.DataFrame):
            for feature, zone in self.zones.items():
                check_zone(aligned.iloc[:, feature], zone, self.input_labels[feature])
        return self.derive(table)

    def derive(self, inputs: Table) -> Table:
        """Return a table of the user's columns with all those that are made of them."""
        return with_orders(with_crosses(inputs, self.crosses), self.orders)

    def crossed(self, crosses: Iterable[Cross]) -> "Schema":
        """Return a schema of the same inputs, these crosses, and no orders."""
        crosses = tuple(crosses)
        kinds = self.kinds[: self.n_inputs] + [columns.NUMBER] * len(crosses)
        return replace(self, kinds=kinds, crosses=crosses, orders=())

    def with_orders(self, orders: Iterable[CategoryOrders]) -> "Schema":
        """Return a schema of the same inputs and crosses, and these orders."""
        orders = tuple(orders)
        n_looked_up = sum(len(each.titles) for each in orders)
        kinds = self.kinds[: self.n_columns] + [columns.NUMBER] * n_looked_up
        return replace(self, kinds=kinds, orders=orders)

    def made_up(self, values: Floats) -> Table:
        """Return a table of rows of floats, as `read` gives them. Only the inputs are read."""
        return self.derive(dense_table(values[:, : self.n_inputs], self._absent))

    def _align(self, X: InputTable, owner: str) -> InputTable:
        """Put X's columns in the order of training, or say which of them differ."""
        if isinstance(X, pd.DataFrame):
            are_both_named = column_names(X) is not None and self.names is not None
            given = DIALECTS[self.origin].names(X.columns) if are_both_named else X.columns.tolist()
            trained = self.input_labels
            if given != trained:
                positions = {name: position for position, name in enumerate(given)}
                known = set(trained)
                if positions.keys() == known:
                    return X.iloc[:, [positions[name] for name in trained]]
                if are_both_named:
                    lacking = [name for name in trained if name not in positions]
                    unknown = [name for name in given if name not in known]
                    raise ValueError(
                        f"X has other columns than the {len(trained)} features of training. "
                        f"Missing: {lacking[:10]}; not seen in training: {unknown[:10]}"
                    )
        if X.shape[1] != self.n_inputs:
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {self.n_inputs} "
                "features as input"
            )
        return X

    @cached_property
    def _absent(self) -> Floats:
        """What a zero in each column means: 0 itself, or NaN if zeros stand for missing values."""
        return np.full(self.n_inputs, np.nan if self.missing == 0 else 0.0)

    @cached_property
    def _all_numbers(self) -> bool:
        return set(self.kinds) == {columns.NUMBER}

    @cached_property
    def _code_books(self) -> dict[int, few_rows.CodeBook]:
        return {feature: few_rows.code_book(known) for feature, known in self.categories.items()}

    def _code_book(self, feature: int) -> few_rows.CodeBook:
        return self._code_books[feature]

    def reads_like(self, other: "Schema") -> bool:
        """Whether the two schemas turn any table into the same floats."""

        def summary(schema: Schema) -> tuple[object, ...]:
            categories = {feature: list(known) for feature, known in schema.categories.items()}
            columns = schema.labels, schema.kinds, schema.crosses
            return columns, categories, repr(schema.missing), schema.origin

        if self is other:
            return True
        has_same_orders = all(map(CategoryOrders.equals, self.orders, other.orders))
        return summary(self) == summary(other) and has_same_orders

    # The columns that are looked up by category.

    @cached_property
    def _look_ups(self) -> list[tuple[CategoryOrders, int]]:
        """For each of them, its orders and its place among their columns."""
        return [(each, column) for each in self.orders for column in range(len(each.titles))]

    @property
    def looked_up(self) -> tuple[int, ...]:
        return tuple(range(self.n_columns, len(self.kinds)))

    @property
    def features_of_orders(self) -> list[list[int]]:
        features = iter(self.looked_up)
        return [[next(features) for _ in each.titles] for each in self.orders]

    @cached_property
    def origins(self) -> Ints:
        """[feature] the column that users see it as."""
        return np.array([*range(self.n_columns), *(each.feature for each, _ in self._look_ups)])

    @property
    def common_categories(self) -> dict[int, pd.Index]:
        """By feature, as `categories`: those that a column of common categories numbers."""
        return {
            features[-1]: self.categories[each.feature][each.common]
            for each, features in zip(self.orders, self.features_of_orders)
            if each.common is not None
        }

    @property
    def holds_codes(self) -> Bools:
        """[feature] whether trees split it by sets, and not by thresholds."""
        return np.isin(np.arange(len(self.kinds)), [*self.categories, *self.common_categories])

    def values_of_codes(self, feature: int, codes: Floats) -> Floats:
        """What a feature holds in rows whose category, in its origin, has these codes."""
        if feature < self.n_columns:
            return codes
        orders, column = self._look_ups[feature - self.n_columns]
        return orders.look_up(codes, column)

    # Speaking of columns and values as the user does.

    @property
    def n_columns(self) -> int:
        return len(self.kinds) - len(self._look_ups)

    @property
    def n_inputs(self) -> int:
        return self.n_columns - len(self.crosses)

    @property
    def input_labels(self) -> list[ColumnKey]:
        """The name of each of the user's columns, or else its position."""
        return list(range(self.n_inputs)) if self.names is None else self.names

    @property
    def labels(self) -> list[ColumnKey]:
        """The same, and then the title of each cross."""
        if not self.crosses:
            return self.input_labels
        return [*self.input_labels, *map(self.title, range(self.n_inputs, self.n_columns))]

    def label(self, feature: int) -> ColumnKey:
        return self.input_labels[feature] if feature < self.n_inputs else self.title(feature)

    def title(self, feature: int) -> str:
        if feature >= self.n_columns:
            orders, column = self._look_ups[feature - self.n_columns]
            return f"{self.title(orders.feature)}: {orders.titles[column]}"
        if feature >= self.n_inputs:
            return self.crosses[feature - self.n_inputs].title(self.title)
        return f"x{feature}" if self.names is None else str(self.names[feature])

    def position(self, key: ColumnKey, role: str = "feature") -> int:
        """Return a column's position, from its name or its position.

        `role` is the parameter that gave it, for the error message.
        """
        if self.names is not None and key in self.names:
            return self.names.index(key)
        if isinstance(key, int | np.integer) and 0 <= key < self.n_columns:
            return int(key)
        if self.crosses and key in self.labels:
            return self.labels.index(key)
        raise ValueError(f"{role} names {key!r}, which is not a column of X")

    def input_position(self, key: ColumnKey, role: str = "feature") -> int:
        """The same, for a column whose values are to be set, which those of a cross cannot be."""
        position = self.position(key, role)
        if position >= self.n_inputs:
            raise ValueError(f"{role} names {key!r}, which is not a column of X")
        return position

    def had_gaps(self, feature: int) -> bool:
        """Whether the feature had missing values in training, or may have had them."""
        return self.gaps is None or feature in self.gaps

    def zone(self, feature: int) -> str | None:
        """The name of a column's time zone. It is "" if its dates had none, and None if unknown."""
        return self.zones.get(feature) if self.zones else None

    def shown(self, feature: int, value: float) -> Category | pd.Timestamp | pd.Timedelta | None:
        """Return a float of the table as the user holds it, or None if it is missing or unseen."""
        known = self.categories.get(feature)
        if known is not None:
            return known[int(value)] if 0 <= value < len(known) else None
        if wording.is_time(self.kinds[feature], value):
            return wording.as_time(self.kinds[feature], self.zone(feature), int(value))
        return None if np.isnan(value) else float(value)

    def words(self, feature: int, value: float) -> str:
        """Return a float of the table as text."""
        shown = self.shown(feature, value)
        if shown is None:
            return "missing"
        if isinstance(shown, float) and feature not in self.categories:
            return wording.rounded_text(shown)
        if isinstance(shown, pd.Timestamp):  # It is written as a clock in the column's zone reads.
            return str(shown.tz_localize(None))
        return str(shown)

    def threshold_words(self, feature: int, threshold: float, low: float, high: float) -> str:
        """Return a threshold as a number, date or duration, rounded by a hair in [low, high)."""
        return wording.threshold_text(self.kinds[feature], self.zone(feature), threshold, low, high)


def _with_zone(
    zones: dict[int, str] | None, feature: int, zone: str | None
) -> dict[int, str] | None:
    return zones if zone is None else {**(zones or {}), feature: zone}
