"""Count how many of up to 255 thresholds lie below a value, in two steps in place of eight.

One vector instruction compares a value with 16 floats. A *ladder* is laid out for that. It has the
thresholds in order, padded with infinity to 16 blocks of 16, and then the last one of each block:

    | t₀ ... t₁₅ | t₁₆ ... t₃₁ | ... | ... t₂₅₄ inf |    t₁₅ t₃₁ ... inf
    0                                                    SUMMARY

The first step, on the summary, counts the blocks that lie wholly below the value. The second step
counts within the next block.

Both steps read the thresholds rounded to float32, of which a vector holds twice as many. Rounding
keeps their order, but can make a threshold equal to a value that lies just above it. So the count
may be too low, and the exact thresholds then put that right.
"""

from typing import NamedTuple

import numpy as np

from gbt.kernels.runtime.arrays import aligned, u
from gbt.kernels.runtime.intrinsics import count_below
from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Float32s, Floats, Ints

BLOCK_SIZE = 16
SUMMARY = BLOCK_SIZE * BLOCK_SIZE
MOST_THRESHOLDS = SUMMARY - 1


class Ladders(NamedTuple):
    rounded: Float32s  # [ladder, :] as drawn above
    exact: Floats  # [ladder, :] without the summary


def make_ladders(thresholds: Floats, sizes: Ints) -> Ladders:
    """Make a ladder for each of several ascending lists of thresholds, which lie end to end."""
    exact = np.full((len(sizes), SUMMARY), np.inf)
    exact[np.arange(SUMMARY) < sizes[:, None]] = thresholds
    rounded = aligned((len(sizes), SUMMARY + BLOCK_SIZE), np.float32)
    with np.errstate(over="ignore"):  # A huge threshold becomes infinite, which keeps the order.
        rounded[:, :SUMMARY] = exact
    rounded[:, SUMMARY:] = rounded[:, BLOCK_SIZE - 1 : SUMMARY : BLOCK_SIZE]
    return Ladders(rounded, exact)


@inline
def count_thresholds_below(ladders: Ladders, ladder: int, value: float) -> int:
    """Return how many of one ladder's thresholds are below the value. None is below NaN."""
    rounded = ladders.rounded[u(ladder)]
    count = BLOCK_SIZE * count_below(rounded, SUMMARY, value)
    count += count_below(rounded, count, value)
    while ladders.exact[u(ladder), u(count)] < value:
        count += 1
    return count
