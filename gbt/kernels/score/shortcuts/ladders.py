"""Count how many of up to 255 thresholds lie below a value, in two steps in place of eight.

One vector instruction compares a value with 16 floats. A *ladder* is laid out for that. It has the
thresholds in order, padded with infinity to 16 blocks of 16, and then the last one of each block:

    | t₀ ... t₁₅ | t₁₆ ... t₃₁ | ... | ... t₂₅₄ inf |    t₁₅ t₃₁ ... inf
    0                                                    SUMMARY

The first step, on the summary, counts the blocks that lie wholly below the value. The second step
counts within the next block.

Both steps read the thresholds rounded to float32, of which a vector holds twice as many. Rounding
keeps their order, but can make a threshold equal to a value that lies just above it. So the count
may be too low, and the exact thresholds then put that right. A float32 table needs no such step.
Its ladders are rounded down, and no float32 lies between a threshold and the next one below it.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.runtime.arrays import aligned, u
from gbt.kernels.runtime.intrinsics import count_below
from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Float32s, Floats, Int8s, Ints

BLOCK_SIZE = 16
SUMMARY = BLOCK_SIZE * BLOCK_SIZE
MOST_THRESHOLDS = SUMMARY - 1
LOWEST_BYTE = -128
HIGHEST_BYTE = LOWEST_BYTE + MOST_THRESHOLDS


class Ladders(NamedTuple):
    rounded: Float32s  # [ladder, :] as drawn above
    rounded_down: Float32s
    exact: Floats  # [ladder, :] without the summary


def make_ladders(thresholds: Floats, sizes: Ints) -> Ladders:
    """Make a ladder for each of several ascending lists of thresholds, which lie end to end."""
    exact = np.full((len(sizes), SUMMARY), np.inf)
    exact[np.arange(SUMMARY) < sizes[:, None]] = thresholds
    with np.errstate(over="ignore"):  # A huge threshold becomes infinite, which keeps the order.
        nearest = exact.astype(np.float32)
        below = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Ladders(_with_summaries(nearest), _with_summaries(below), exact)


def _with_summaries(thresholds: Float32s) -> Float32s:
    ladders = aligned((len(thresholds), SUMMARY + BLOCK_SIZE), np.float32)
    ladders[:, :SUMMARY] = thresholds
    ladders[:, SUMMARY:] = thresholds[:, BLOCK_SIZE - 1 :: BLOCK_SIZE]
    return ladders


@inline
def count_thresholds_below(ladders: Ladders, ladder: int, value: float) -> int:
    """Return how many of one ladder's thresholds are below the value. None is below NaN."""
    rounded = ladders.rounded[u(ladder)]
    count = BLOCK_SIZE * count_below(rounded, SUMMARY, value)
    count += count_below(rounded, count, value)
    while ladders.exact[u(ladder), u(count)] < value:
        count += 1
    return count


@inline
def count_for_column(
    ladders: Ladders, ladder: int, values: Floats | Float32s, f: int, is_single: bool, keys: Int8s
) -> bool:
    """The same for each `values[row, f]`, from LOWEST_BYTE on. Returns whether one is missing.

    All the rows take the first step before any takes the second, so no step waits for another.
    """
    rounded = ladders.rounded_down[u(ladder)] if is_single else ladders.rounded[u(ladder)]
    exact = ladders.exact[u(ladder)]
    total = values.dtype.type(0)
    for i in range(len(keys)):
        keys[i] = count_below(rounded, SUMMARY, values[i, u(f)])  # For now, it counts blocks.
    for i in range(len(keys)):
        value = values[i, u(f)]
        count = BLOCK_SIZE * keys[i]
        count += count_below(rounded, count, value)
        while not is_single and exact[u(count)] < value:
            count += 1
        keys[i] = LOWEST_BYTE + count
        total += value
    return bool(total != total)  # Infinities of both signs also give NaN, which only costs time.
