"""Write a threshold without the noise in its last digits: 0.15, and not 0.15000000000000002.

Any number between the two training values next to a threshold parts the training rows alike, but
not new rows. So what is written lies between those two, and also within a *hair* of the threshold.
"""

import decimal

import numpy as np
from numpy.typing import ArrayLike

ROUNDINGS = decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR, decimal.ROUND_CEILING
MOST_DIGITS = 17  # So many digits tell any two float64 apart.

# A hair is this share of the threshold's size,
HAIR = 1e-5
# but between these shares of the gap. The first lets a threshold of 1e-17 be written as 0.
LEAST_OF_GAP, MOST_OF_GAP = 1e-9, 1e-2


def hair(low: ArrayLike, high: ArrayLike, threshold: ArrayLike) -> np.ndarray:
    """Return how far each threshold may be rounded, given the training values on either side."""
    with np.errstate(all="ignore"):
        gap = np.subtract(high, low)
        least = np.where(np.isfinite(gap), LEAST_OF_GAP * gap, 0.0)
        return np.clip(HAIR * np.abs(threshold), least, MOST_OF_GAP * gap)


def shortest_between(low: float, high: float, near: float) -> float:
    """Return the number of the fewest digits in [low, high) that is within a hair of `near`.

    If the two ends may have come from float32, the number also lies between them as a float32.
    """
    reach = float(hair(low, high, near))
    with np.errstate(over="ignore"):
        is_float32 = float(np.float32(low)) == low and float(np.float32(high)) == high

    def lies_between(number: float) -> bool:
        if not (low <= number < high and abs(number - near) <= reach):
            return False
        with np.errstate(over="ignore"):
            return not is_float32 or low <= float(np.float32(number)) < high

    if lies_between(0.0):
        return 0.0
    for digits in range(1, MOST_DIGITS + 1):
        for rounding in ROUNDINGS:
            number = float(decimal.Context(digits, rounding).create_decimal(repr(float(near))))
            if lies_between(number):
                return number
    return float(near)


def number_text(number: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")  # Adding 0 turns -0 into 0.
