"""Write numbers as short JSON. web/types.d.ts describes the documents that the page reads."""

import base64

import numpy as np
from numpy.typing import ArrayLike

from gbt.kernels.types import Bools, Floats

Document = dict[str, object]


def significant(values: ArrayLike, digits: int) -> Floats:
    """Round to so many significant digits."""
    numbers = np.asarray(values, float)
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(numbers)))
        # A float holds 10 ** k exactly but not 10 ** -k, so the two cases are worked apart.
        scale = 10.0 ** np.abs(decimals)
        fine = np.round(numbers * scale) / scale
        coarse = np.round(numbers / scale) * scale
        return np.where(np.isfinite(scale), np.where(decimals >= 0, fine, coarse), numbers)


def listed(values: ArrayLike, digits: int | None = None) -> list[float | None]:
    """Make a list for JSON, which has no NaN or infinity: those become null."""
    numbers = np.asarray(values, float) if digits is None else significant(values, digits)
    entries = numbers.astype(object)
    entries[~np.isfinite(numbers)] = None
    return entries.tolist()


def packed_bits(flags: Bools) -> str:
    """Write a set as base64, in which member k is bit k % 8 of byte k // 8."""
    return base64.b64encode(np.packbits(flags, bitorder="little").tobytes()).decode()
