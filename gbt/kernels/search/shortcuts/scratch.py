"""The scratch of the screens."""

from typing import NamedTuple

import numpy as np

from gbt.kernels.types import Floats, Ints

PAD = 64


class Screen(NamedTuple):
    left_sums: Ints  # [task, G or H, candidate] of one column
    scores: Floats  # [task, feature of the block] its highest, or infinity if it was not screened
    n_candidates: Ints  # [task, feature of the block]


def new_screen(n_tasks: int, n_buckets: int, n_lanes: int) -> Screen:
    """Room for each task to screen a column of so many buckets."""
    return Screen(
        left_sums=np.empty((n_tasks, 2, n_buckets + PAD), np.int64),
        scores=np.empty((n_tasks, PAD)),
        n_candidates=np.empty((n_tasks, PAD), np.int64),
    )
