"""Quantised training (Shi and others, 2022).

Splits are found from g and h rounded at random to a few bits. Once the tree has grown, its leaves
get their weights from the true g and h.
"""

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.growth.settings import Problem, Settings
from gbt.kernels.data.rounding import find_peaks, round_at_random, sum_leaves
from gbt.kernels.records import G, H
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Ints, UInt32s

# An outlier is over 5 times the size that 90% of the rows stay below, judged from about 1,000 rows.
OUTLIER_FACTOR = 5
ORDINARY_SHARE = 0.9
JUDGED_ROWS = 1000
MOST_BITS = 30  # An outlier gets no more, so that neither its rounding nor a sum overflows.


class Rounding:
    """Rounds one tree's gradients. With b bits, the largest |g| becomes 2ᵇ⁻¹ - 1, and h 2ᵇ - 1.

    By that rule alone, a few outliers would make the step larger than every other row's gradient.
    So the step comes from the ordinary rows, and the outliers get as many more bits as they need.
    """

    def __init__(self, data: Data, settings: Settings, problem: Problem) -> None:
        self.data = data
        self.settings = settings
        self.problem = problem
        self.peaks = self._find_peaks()  # the largest weighted |g| and h
        self.ranges = self._ordinary_ranges()

    def _find_peaks(self) -> Floats:
        problem = self.problem
        weights, rows, _ = problem.sample
        by_task = np.empty((this_thread.n_tasks, 2), np.int64)  # the bits of floats
        find_peaks(problem.g, problem.h, weights, rows, by_task)
        by_machine = self.data.comm.gather(by_task.max(axis=0))
        peaks = np.max(by_machine, axis=0).view(np.float64)
        if not np.isfinite(peaks).all():
            raise ValueError("the objective gave a gradient or hessian that is not finite")
        return peaks.clip(1e-250)  # They will be divided by.

    def _ordinary_ranges(self) -> Floats:
        """The largest |g| and h but for outliers."""
        data = self.data
        weights = self.problem.sample.weights
        # The rows are evenly spaced over all machines. An odd stride misses no half of a table
        # whose rows alternate.
        stride = max(1, data.n_active // JUDGED_ROWS) | 1
        judged = slice(-data.first_row % stride, None, stride)
        sizes = np.abs([self.problem.g[judged], self.problem.h[judged]])
        if len(weights):
            sizes = (sizes * weights[judged])[:, weights[judged] > 0]
        sizes = np.concatenate(data.comm.gather(sizes), axis=1)
        if not sizes.size:
            return self.peaks
        rank = int(ORDINARY_SHARE * (sizes.shape[1] - 1))
        ordinary = OUTLIER_FACTOR * np.partition(sizes, rank)[:, rank]
        least = self.peaks * 2.0 ** (self.settings.gradient_bits - MOST_BITS)
        return np.where(ordinary > 0, ordinary.clip(least, self.peaks), self.peaks)

    def fill(self, stats: Ints) -> tuple[list[int], list[float]]:
        """Fill lanes G and H, and return what a `Quantiser` would.

        The lightest row is given as infinite. This rounding is meant, so `rounding_gain` must not
        write off any gain as its error.
        """
        bits = self.settings.gradient_bits
        problem = self.problem
        units = self.ranges / [2 ** (bits - 1) - 1, 2**bits - 1]
        g_scale, h_scale = (2.0**32 / units).tolist()
        by_task = np.empty((this_thread.n_tasks, 2), np.int64)
        round_at_random(
            problem.g,
            problem.h,
            problem.sample.weights,
            problem.sample.rows,
            g_scale,
            h_scale,
            keys.key(problem.key, "rounding"),
            self.data.first_row,
            stats,
            by_task,
        )
        totals = self.data.comm.sum(by_task.sum(axis=0))
        return totals.tolist(), [*units.tolist(), np.inf]

    def true_sums(self, spans: Ints, order: UInt32s) -> tuple[Floats, Floats]:
        """G and H of each span of rows, from g and h as they were before the rounding."""
        problem = self.problem
        g_scale, h_scale = (2.0**62 / self.data.n_active / self.peaks).tolist()
        by_task = np.empty((this_thread.n_tasks, len(spans), 2), np.int64)
        weights = problem.sample.weights
        sum_leaves(problem.g, problem.h, weights, g_scale, h_scale, spans, order, by_task)
        sums = self.data.comm.sum(by_task.sum(axis=0))
        return sums[:, G] / g_scale, sums[:, H].clip(1) / h_scale
