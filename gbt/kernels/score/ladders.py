"""Count how many of up to 255 thresholds lie below a value, in two steps in place of eight.

One vector instruction compares a value with 16 floats. A *ladder* is laid out for that. It has the
thresholds in order, padded with infinity to 16 blocks of 16, and then the last one of each block:

    | t₀ ... t₁₅ | t₁₆ ... t₃₁ | ... | ... t₂₅₄ inf |    t₁₅ t₃₁ ... inf
    0                                                    SUMMARY

The first step, on the summary, counts the blocks that lie wholly below the value. The second step
counts within the next block.
"""

import numpy as np

from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.runtime.intrinsics import count_below
from gbt.kernels.runtime.jit import inline
from gbt.kernels.types import Floats, Ints

BLOCK_SIZE = 16
SUMMARY = BLOCK_SIZE * BLOCK_SIZE
MOST_THRESHOLDS = SUMMARY - 1


def make_ladders(thresholds: Floats, sizes: Ints) -> Floats:
    """Make a ladder for each of several ascending lists of thresholds, which lie end to end."""
    ladders = aligned((len(sizes), SUMMARY + BLOCK_SIZE), np.float64)
    ladders[:] = np.inf
    is_filled = np.arange(SUMMARY) < sizes[:, None]
    ladders[:, :SUMMARY][is_filled] = thresholds
    ladders[:, SUMMARY:] = ladders[:, BLOCK_SIZE - 1 : SUMMARY : BLOCK_SIZE]
    return ladders


@inline
def count_thresholds_below(ladder: Floats, value: float) -> int:
    """Return how many of the ladder's thresholds are below the value. None is below NaN."""
    in_whole_blocks = BLOCK_SIZE * count_below(ladder, SUMMARY, value)
    return in_whole_blocks + count_below(ladder, in_whole_blocks, value)
