"""A shortcut to bisection among up to 255 thresholds: two steps, of 16 comparisons each.

A *ladder* holds the thresholds in order, padded with infinity to 256, and then every 16th again.
"""

import numpy as np

from gbt.kernels.runtime.arrays import Array, aligned
from gbt.kernels.runtime.intrinsics import count_below
from gbt.kernels.runtime.jit import inline

RUNGS = 256


def make_ladders(thresholds: Array, sizes: Array) -> Array:
    """One for each of several lists of thresholds, which lie end to end."""
    ladders = aligned((len(sizes), RUNGS + 16), np.float64)
    ladders[:] = np.inf
    ladders[:, :RUNGS][np.arange(RUNGS) < sizes[:, None]] = thresholds
    ladders[:, RUNGS:] = ladders[:, 15:RUNGS:16]
    return ladders


@inline
def rank_on(ladder: Array, value: float) -> int:
    """How many of the thresholds are below the value; none are below NaN."""
    passed = 16 * count_below(ladder, RUNGS, value)
    return passed + count_below(ladder, passed, value)
