"""Read one column, of any dtype that people hold, as float64 with NaN for missing."""

import numbers
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from gbt.core.limits import MAX_CATEGORIES

NUMBER, CATEGORY, DATETIME, DURATION, EMPTY = "number", "category", "datetime", "duration", "empty"
_INFERRED = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "boolean"], NUMBER),
    **dict.fromkeys(["integer-na"], NUMBER),
    **dict.fromkeys(["string", "categorical"], CATEGORY),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], DATETIME),
    **dict.fromkeys(["timedelta64", "timedelta", "time"], DURATION),
}


def is_categorical(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) or str(dtype).startswith("dictionary")


def kind_of(column: pd.Series, name: Any) -> str:
    """What a column holds, judged by its values where its dtype does not say."""
    dtype = column.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}")
    if dtype.kind in "biuf":
        return NUMBER
    if dtype.kind in "Mm":
        return DATETIME if dtype.kind == "M" else DURATION
    if is_categorical(dtype):
        return CATEGORY
    values = column.dropna().to_numpy(object)
    if len(values) == 0:
        return EMPTY
    kind = _INFERRED.get(pd.api.types.infer_dtype(values))
    if kind is not None:
        return kind
    types = set(map(type, values))
    if all(issubclass(own, numbers.Real | Decimal | np.bool_) for own in types):
        return NUMBER
    held = ", ".join(sorted(own.__name__ for own in types))
    if all(issubclass(own, str | numbers.Real) for own in types):
        raise ValueError(
            f"column {name!r} mixes text and numbers ({held}): convert it with pd.to_numeric, "
            "or with .astype('category') to treat every value as a category"
        )
    raise TypeError(
        f"column {name!r} holds {held}: each argument must be a string or a real number"
    )


def _plain(values: Any) -> list[Any]:
    """Categories as numbers or text, which can be matched by value and saved."""
    return [v if isinstance(v, str | int | float) else str(v) for v in values.tolist()]


def category_index(values: Any, name: Any) -> pd.Index:
    """Distinct values in an order that depends on neither their codes nor the rows' order."""
    distinct = set(values)
    if len(distinct) > MAX_CATEGORIES:
        raise ValueError(
            f"column {name!r} has {len(distinct):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}: if it is an identifier or free text, drop it"
        )
    return pd.Index(sorted(distinct, key=lambda v: (isinstance(v, str), v)), dtype=object)


def find_categories(column: pd.Series, name: Any) -> pd.Index:
    return category_index(_plain(column.dropna().drop_duplicates()), name)


def find_codes(column: pd.Series, name: Any, missing: float) -> pd.Index:
    """The categories of a column of numbers that `categorical_features` names."""
    codes = [code for code in column.dropna().drop_duplicates().tolist() if code != missing]
    for code in filter(lambda code: code % 1 != 0, codes):
        raise ValueError(f"categorical_features names {name!r}, but {code} is no integer code")
    return category_index(map(int, codes), name)


def ordered_categories(column: pd.Series, name: Any) -> pd.Index:
    """Every level, so that one which training never saw still has its place in the order."""
    levels = _plain(column.cat.categories)
    category_index(levels, name)
    return pd.Index(levels, dtype=object)


def read_codes(column: pd.Series, categories: pd.Index, name: Any) -> np.ndarray:
    """Each value's place among the training categories; NaN if it is missing or unseen."""
    codes, distinct = pd.factorize(column)
    own = _plain(distinct)
    if (
        own
        and len(categories)
        and {isinstance(v, str) for v in own}.isdisjoint(
            isinstance(v, str) for v in (categories[0], categories[-1])
        )
    ):
        raise ValueError(
            f"column {name!r} held categories such as {categories[0]!r} in training, "
            f"but now holds {own[0]!r}"
        )
    places = np.append(categories.get_indexer(pd.Index(own, dtype=object)), -1).astype(float)
    places[places < 0] = np.nan
    return places[codes]


def read_numbers(column: pd.Series, kind: str, name: Any) -> np.ndarray:
    """Numbers as they are, dates as seconds since 1970 (UTC), and durations as seconds."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    found = kind_of(column, name)
    if found != kind and column.isna().all():
        return np.full(len(column), np.nan)
    if found != kind:
        raise ValueError(f"column {name!r} held {kind} values in training, but now holds {found}")
    if kind == DATETIME:
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        moments = pd.to_datetime(column.astype(object) if _is_arrow(column) else column, utc=True)
        return _seconds(pd.DatetimeIndex(moments).tz_localize(None).to_numpy())
    if kind == DURATION:
        spans = column if column.dtype.kind == "m" else column.map(str, na_action="ignore")
        return _seconds(
            pd.to_timedelta(spans.astype(object) if _is_arrow(spans) else spans).to_numpy()
        )
    return column.to_numpy(np.float64, na_value=np.nan)


def _is_arrow(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype)


def _seconds(times: np.ndarray) -> np.ndarray:
    """Whole seconds plus a fraction, so that the same moment in any unit gives the same float."""
    per_second = np.timedelta64(1, "s") // np.timedelta64(1, np.datetime_data(times.dtype)[0])  # type: ignore
    whole, part = np.divmod(times.view(np.int64), per_second)
    return np.where(np.isnat(times), np.nan, whole + part / per_second)


def check_distinct(original: Any, converted: np.ndarray, name: Any) -> None:
    """Refuse 64-bit integers that float64 cannot tell apart."""
    if (np.abs(converted) >= 2**53).any():
        merged = pd.Series(original).nunique() - pd.Series(converted).nunique()
        if merged > 0:
            raise ValueError(
                f"column {name!r} holds integers beyond 2**53 that are equal as float64: "
                "subtract an offset, or make it a category"
            )
