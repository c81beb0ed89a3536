"""Read one column, of any dtype that people hold, as float64 with NaN for missing values.

In every function here, `name` is the column's name, and serves only for error messages.
"""

import numbers
from collections.abc import Container, Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from gbt.core.limits import MAX_CATEGORIES
from gbt.data.types import Category, ColumnKey
from gbt.kernels.types import Floats, Ints

# The kinds of column. Model files hold these words.
NUMBER = "number"
CATEGORY = "category"
DATETIME = "datetime"
DURATION = "duration"
EMPTY = "empty"  # a column of objects that are all missing, so that its kind cannot be told

# The kind for each answer of `pandas.api.types.infer_dtype`.
_INFERRED_KINDS = {
    "integer": NUMBER,
    "integer-na": NUMBER,
    "floating": NUMBER,
    "mixed-integer-float": NUMBER,
    "decimal": NUMBER,
    "boolean": NUMBER,
    "string": CATEGORY,
    "categorical": CATEGORY,
    "datetime64": DATETIME,
    "datetime": DATETIME,
    "date": DATETIME,
    "period": DATETIME,
    "timedelta64": DURATION,
    "timedelta": DURATION,
    "time": DURATION,
}

EXACT_INTEGERS = 2**53  # Below this, a float64 holds every integer exactly.


def is_categorical(dtype: object) -> bool:
    """Whether this is pandas' categorical dtype, or Arrow's, which is called a dictionary."""
    return isinstance(dtype, pd.CategoricalDtype) or str(dtype).startswith("dictionary")


def kind_of(column: pd.Series, name: ColumnKey) -> str:
    """Return the column's kind. Where its dtype does not tell, its values do."""
    dtype = column.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}")
    if dtype.kind in "biuf":
        return NUMBER
    if dtype.kind == "M":
        return DATETIME
    if dtype.kind == "m":
        return DURATION
    if is_categorical(dtype):
        return CATEGORY

    values = column.dropna().to_numpy(object)
    if len(values) == 0:
        return EMPTY
    kind = _INFERRED_KINDS.get(pd.api.types.infer_dtype(values))
    if kind is not None:
        return kind
    types = set(map(type, values))
    if all(issubclass(value_type, numbers.Real | Decimal | np.bool_) for value_type in types):
        return NUMBER
    type_names = ", ".join(sorted(value_type.__name__ for value_type in types))
    if all(issubclass(value_type, str | numbers.Real) for value_type in types):
        raise ValueError(
            f"column {name!r} mixes text and numbers ({type_names}): convert it with "
            "pd.to_numeric, or with .astype('category') to treat every value as a category"
        )
    raise TypeError(
        f"column {name!r} holds {type_names}: each argument must be a string or a real number"
    )


def _plain_categories(
    values: pd.Series | pd.Index, known: Container[object] = ()
) -> list[Category]:
    """Return the values as numbers or text, which can be matched by value and saved."""
    return [
        value if isinstance(value, str | int | float) else _plain_category(value, known)
        for value in values.tolist()
    ]


def _plain_category(value: object, known: Container[object]) -> Category:
    """A column of objects may hold NumPy's own numbers. A model may know them by their text."""
    is_number = isinstance(value, np.generic) and value.dtype.kind in "biuf"
    if is_number and str(value) not in known:
        number: int | float = np.asarray(value).item()
        return number
    return str(value)


def category_index(values: Iterable[Category], name: ColumnKey) -> pd.Index:
    """Return the distinct values in ascending order, with numbers before text.

    A category's *code* is its position here. It therefore depends neither on the order of the rows
    nor on the codes that pandas happened to give.
    """
    distinct = set(values)
    check_category_count(len(distinct), name)
    ascending = sorted(distinct, key=lambda value: (isinstance(value, str), value))
    return pd.Index(ascending, dtype=object)


def check_category_count(count: int, name: ColumnKey) -> None:
    if count > MAX_CATEGORIES:
        raise ValueError(
            f"column {name!r} has {count:,} categories, and the limit is {MAX_CATEGORIES:,}: "
            "if it is an identifier or free text, drop it"
        )


def _factorized(column: pd.Series, known: Container[object] = ()) -> tuple[Ints, list[Category]]:
    """Return each row's place among the distinct values, or -1 if it is missing; and the values."""
    array = column.array
    if not isinstance(array, pd.Categorical):
        value_of_row, distinct = pd.factorize(column)
        return value_of_row, _plain_categories(distinct, known)
    value_of_row, codes = pd.factorize(array.codes)  # Its own codes spare a look at its values.
    is_present = codes >= 0
    places = np.where(is_present, is_present.cumsum() - 1, -1)
    distinct = array.categories.take(codes[is_present])
    return places.take(value_of_row), _plain_categories(distinct, known)


def find_categories(column: pd.Series, name: ColumnKey) -> pd.Index:
    """Return the categories that occur in a column."""
    _, values = _factorized(column)
    return category_index(values, name)


def find_integer_categories(column: pd.Series, name: ColumnKey, missing: float) -> pd.Index:
    """Return the categories of a column of numbers that `categorical_features` names."""
    distinct = [value for value in column.dropna().drop_duplicates().tolist() if value != missing]
    fractions = [value for value in distinct if value % 1 != 0]
    if fractions:
        raise ValueError(
            f"categorical_features names {name!r}, but {fractions[0]} is no integer code"
        )
    return category_index(map(int, distinct), name)


def ordered_categories(column: pd.Series, name: ColumnKey) -> pd.Index:
    """Return all the levels of an ordered column, even those that no training row has."""
    levels = _plain_categories(column.cat.categories)
    check_category_count(len(set(levels)), name)
    return pd.Index(levels, dtype=object)


def read_codes(column: pd.Series, categories: pd.Index, name: ColumnKey) -> Floats:
    """Return each value's position among the training categories; NaN if missing or unseen."""
    value_of_row, values = _factorized(column, categories)
    if values and len(categories):
        # If training had text and this has numbers, or the reverse, no value could ever match.
        is_text_now = {isinstance(value, str) for value in values}
        was_text = {isinstance(categories[0], str), isinstance(categories[-1], str)}
        if is_text_now.isdisjoint(was_text):
            raise ValueError(
                f"column {name!r} held categories such as {categories[0]!r} in training, "
                f"but now holds {values[0]!r}"
            )
    positions = categories.get_indexer(pd.Index(values, dtype=object))
    codes = np.append(positions, -1).astype(float)  # The index -1 finds this last element.
    codes[codes < 0] = np.nan
    return codes[value_of_row]


def read_numbers(column: pd.Series, kind: str, name: ColumnKey) -> Floats:
    """Read numbers as they are, dates as seconds since 1970 (UTC), and durations as seconds.

    `kind` is what the column held in training.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind_now = kind_of(column, name)
    if kind_now != kind:
        if column.isna().all():
            return np.full(len(column), np.nan)
        raise ValueError(
            f"column {name!r} held {kind} values in training, but now holds {kind_now}"
        )
    if kind == DATETIME:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        moments = pd.to_datetime(_without_arrow(column), utc=True)
        return _as_seconds(pd.DatetimeIndex(moments).tz_localize(None).to_numpy())
    if kind == DURATION:
        if column.dtype.kind != "m":  # pandas reads a time of day as a duration only from text.
            column = column.map(str, na_action="ignore")
        return _as_seconds(pd.to_timedelta(_without_arrow(column)).to_numpy())
    return column.to_numpy(np.float64, na_value=np.nan)


def _without_arrow(column: pd.Series) -> pd.Series:
    return column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column


def _as_seconds(times: np.ndarray) -> Floats:
    """Add whole seconds and a fraction, so that one moment gives the same float in any unit."""
    unit, _ = np.datetime_data(times.dtype)
    ticks_per_second = np.timedelta64(1, "s").astype(f"m8[{unit}]").astype(np.int64)
    seconds, ticks = np.divmod(times.view(np.int64), ticks_per_second)
    return np.where(np.isnat(times), np.nan, seconds + ticks / ticks_per_second)


def check_distinct(original: pd.Series | np.ndarray, converted: Floats, name: ColumnKey) -> None:
    """Refuse 64-bit integers that float64 cannot tell apart."""
    is_large = (np.abs(converted) >= EXACT_INTEGERS).any()
    if is_large and pd.Series(original).nunique() > pd.Series(converted).nunique():
        raise ValueError(
            f"column {name!r} holds integers beyond 2**53 that are equal as float64: "
            "subtract an offset, or make it a category"
        )
