"""Turn the floats that a model reads back into what its user holds: numbers, dates or durations."""

import math
from decimal import Decimal

import pandas as pd

from gbt.core.short_numbers import number_text, shortest_between
from gbt.data.columns import DATETIME, DURATION

MOST_SECONDS = 9e9  # pandas counts nanoseconds in 64 bits, which reach about so many seconds.
ROUND_TIMES = 86_400, 3_600, 60, 1  # a day, an hour, a minute and a second


def is_time(kind: str, value: float) -> bool:
    """Whether a value of a column of this kind can be shown as a date or a duration."""
    return kind in (DATETIME, DURATION) and abs(value) < MOST_SECONDS


def as_time(kind: str, count: int, unit: str = "s") -> pd.Timestamp | pd.Timedelta:
    return pd.Timestamp(count, unit=unit) if kind == DATETIME else pd.Timedelta(count, unit=unit)


def rounded_text(value: float) -> str:
    """Write a number with four digits, or with more where that spares an exponent."""
    if abs(value) < 1e3:
        return f"{value:.4g}"
    return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.10g}"


def threshold_text(kind: str, threshold: float, low: float, high: float) -> str:
    """Write the shortest number, date or duration in [low, high), near the threshold."""
    if not is_time(kind, threshold):
        return number_text(shortest_between(low, high, threshold))
    for step in ROUND_TIMES:
        earlier = math.floor(threshold / step) * step
        for seconds in sorted([earlier, earlier + step], key=lambda time: abs(time - threshold)):
            if low <= seconds < high:
                return str(as_time(kind, seconds)).removesuffix(" 00:00:00")
    exact_seconds = Decimal(repr(shortest_between(low, high, threshold)))
    return str(as_time(kind, int(exact_seconds * 10**9), "ns"))
