"""The scratch of `bucket_screen`."""

from typing import NamedTuple

import numpy as np

from gbt.kernels.types import Float32s, Int32s

PAD = 16  # unused elements between the scratch of two tasks, so that they share no cache line


class Screen(NamedTuple):
    """Each array is [task, bucket], and tells of the boundary after that bucket."""

    g_lefts: Float32s  # G_L, rounded
    h_lefts: Int32s  # the leading bits of H_L
    scores: Int32s  # the bits of a float32 that is at least the children's score


def new_screen(n_tasks: int, n_buckets: int) -> Screen:
    """Room for each task to screen a column of so many buckets."""
    shape = n_tasks, n_buckets + PAD
    return Screen(np.empty(shape, np.float32), np.empty(shape, np.int32), np.empty(shape, np.int32))
