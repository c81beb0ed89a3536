"""Write a threshold with as few digits as tell the truth about it."""

import decimal
import math
import sys

import numpy as np

ROUNDINGS = decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR, decimal.ROUND_CEILING
MOST_DIGITS = 17  # So many digits tell any two float64 apart.


def shortest_between(low: float, high: float, near: float) -> float:
    """Return the number of the fewest digits in [low, high), and of those the nearest to `near`.

    If the two ends may have come from float32, the number also lies between them as a float32.
    """
    if not (math.isfinite(low) and math.isfinite(high)):
        low, high = _finite_ends(low, high, near)
        if not -math.inf < low < high < math.inf:
            return near
    if low <= 0 < high:
        return 0.0
    with np.errstate(over="ignore"):
        is_float32 = float(np.float32(low)) == low and float(np.float32(high)) == high

    def lies_between(number: float) -> bool:
        if not low <= number < high:
            return False
        return not is_float32 or low <= float(np.float32(number)) < high

    for digits in range(1, MOST_DIGITS + 1):
        for rounding in ROUNDINGS:
            number = float(decimal.Context(digits, rounding).create_decimal(repr(float(near))))
            if lies_between(number):
                return number
    return float(low)


def _finite_ends(low: float, high: float, near: float) -> tuple[float, float]:
    """Replace an infinite end by one that is about as far from `near` as 0 is, or at least 1."""
    reach = max(abs(near), 1.0) if math.isfinite(near) else 1.0
    if high == math.inf:
        start = max(near, low) if math.isfinite(low) else near
        high = min(start + reach, sys.float_info.max)
    if low == -math.inf:
        low = max(min(near, high) - reach, -sys.float_info.max)
    return low, high


def number_text(number: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")  # Adding 0 turns -0 into 0.
