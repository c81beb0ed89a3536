"""Numbers as short JSON. web/types.d.ts describes the documents that the page reads."""

import base64

import numpy as np
from numpy.typing import ArrayLike, NDArray

Document = dict[str, object]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def significant(values: ArrayLike, digits: int) -> Floats:
    """Round to so many significant digits."""
    numbers = np.asarray(values, float)
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.abs(numbers)))
        scale = 10.0 ** np.abs(places)
        fine = np.round(numbers * scale) / scale
        coarse = np.round(numbers / scale) * scale
        return np.where(np.isfinite(scale), np.where(places >= 0, fine, coarse), numbers)


def listed(values: ArrayLike, digits: int | None = None) -> list[float | None]:
    """A list for JSON, which has no NaN or infinity: those become null."""
    numbers = np.asarray(values, float) if digits is None else significant(values, digits)
    found = numbers.astype(object)
    found[~np.isfinite(numbers)] = None
    return found.tolist()


def packed_bits(flags: Flags) -> str:
    """A set as base64. Member k is bit k % 8 of byte k // 8."""
    return base64.b64encode(np.packbits(flags, bitorder="little").tobytes()).decode()


def shortest_numbers(low: Floats, high: Floats) -> Floats:
    """For each pair, the number of the fewest digits in [low, high).

    A page prints a hundred thousand thresholds, so this tries every number of decimals on all
    of them at once.
    """
    low = low.clip(-1e300, 1e300)[:, None]
    high = high.clip(-1e300, 1e300)[:, None]
    largest = np.maximum(np.abs(low), np.abs(high)).clip(1e-280)
    decimals = np.arange(-1, 17) - np.floor(np.log10(largest))
    multiplier = 10.0 ** decimals.clip(0)
    divisor = 10.0 ** (-decimals).clip(0)
    nearest = np.round(low * multiplier / divisor)
    multiples = nearest + (nearest * divisor / multiplier < low)
    numbers = multiples * divisor / multiplier + 0.0  # adding 0 turns -0 into 0
    fits = (low <= numbers) & (numbers < high)
    first = numbers[np.arange(len(numbers)), fits.argmax(axis=1)]
    return np.where(fits.any(axis=1), first, low[:, 0])
