"""Turn the floats that a model reads back into what its user holds: numbers, dates or durations."""

from decimal import Decimal

import pandas as pd

from gbt.core.short_numbers import hair, number_text, shortest_between
from gbt.data.columns import DATETIME, DURATION
from gbt.data.zones import time_zone

MOST_SECONDS = 9e9  # pandas counts nanoseconds in 64 bits, which reach about so many seconds.


def is_time(kind: str, value: float) -> bool:
    """Whether a value of a column of this kind can be shown as a date or a duration."""
    return kind in (DATETIME, DURATION) and abs(value) < MOST_SECONDS


def as_time(kind: str, zone: str | None, seconds: float) -> pd.Timestamp | pd.Timedelta:
    """Return a duration, or a date in its column's zone."""
    nanoseconds = int(Decimal(repr(float(seconds))) * 10**9)
    if kind == DURATION:
        return pd.Timedelta(nanoseconds, unit="ns")
    return pd.Timestamp(nanoseconds, unit="ns", tz=time_zone(zone))


def rounded_text(value: float) -> str:
    """Write a number with four digits, or with more where that spares an exponent."""
    if abs(value) < 1e3:
        return f"{value:.4g}"
    return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.10g}"


def threshold_text(kind: str, zone: str | None, threshold: float, low: float, high: float) -> str:
    """Write a threshold as a number, date or duration, rounded by a hair within [low, high)."""
    if not is_time(kind, threshold):
        return number_text(shortest_between(low, high, threshold))
    # A date's size says nothing, since it is counted from 1970. So only its fraction is rounded.
    reach = float(hair(low, high, threshold))
    rounded = (round(float(threshold), decimals) for decimals in range(10))
    near = (at for at in rounded if low <= at < high and abs(at - threshold) <= reach)
    return str(as_time(kind, zone, next(near, threshold))).removesuffix(" 00:00:00")
