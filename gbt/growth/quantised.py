"""Quantised training (Shi and others, 2022): splits from a few bits, leaves from the truth."""

import numpy as np

from gbt.core import keys
from gbt.data.checked import Data
from gbt.growth.settings import Problem, Settings
from gbt.kernels.data.rounding import find_peaks, round_at_random, sum_leaves
from gbt.kernels.records import G, H
from gbt.kernels.runtime.threads import this_thread

JUDGED_ROWS = 1000
ORDINARY_SHARE, OUTLYING = (
    0.9,
    5,
)  # An outlier is over 5 times the size that 90% of rows stay below.
MOST_BITS = 30  # of an outlier, so that neither its rounding nor a sum overflows


class Rounding:
    """One tree's gradients. The largest |g| becomes 2ᵇ⁻¹ - 1, and the largest h 2ᵇ - 1.

    A few outliers would so make the step larger than every other row's gradient. Then the step is
    taken from the ordinary rows, and the outliers get as many more bits as they need.
    """

    def __init__(self, data: Data, settings: Settings, problem: Problem) -> None:
        self.data, self.settings, self.problem = data, settings, problem
        self.given = problem.g, problem.h, problem.sample.weights
        self.parts = np.empty((this_thread.n_tasks, 2), np.int64)
        find_peaks(*self.given, problem.sample.rows, self.parts)
        peaks = np.max(data.comm.gather(self.parts.max(axis=0)), axis=0).view(np.float64)
        if not np.isfinite(peaks).all():
            raise ValueError("the objective gave a gradient or hessian that is not finite")
        self.peaks = peaks.clip(1e-250)
        self.ranges = self._ordinary_ranges() if settings.spares_outliers else self.peaks
        self.fits_bits = bool((self.ranges == self.peaks).all())

    def _ordinary_ranges(self) -> np.ndarray:
        """The largest |g| and h but for outliers, judged from evenly spaced rows."""
        data, (g, h, weights) = self.data, self.given
        stride = max(1, data.n_active // JUDGED_ROWS) | 1
        judged = slice(-data.first_row % stride, None, stride)
        sizes = np.abs([g[judged], h[judged]])
        if len(weights):
            sizes = (sizes * weights[judged])[:, weights[judged] > 0]
        sizes = np.concatenate(data.comm.gather(sizes), axis=1)
        if not sizes.size:
            return self.peaks
        rank = int(ORDINARY_SHARE * (sizes.shape[1] - 1))
        ordinary = OUTLYING * np.partition(sizes, rank)[:, rank]
        least = self.peaks * 2.0 ** (self.settings.gradient_bits - MOST_BITS)
        return np.where(ordinary > 0, ordinary.clip(least, self.peaks), self.peaks)

    def fill(self, stats: np.ndarray) -> tuple[list[int], list[float]]:
        """As a `Quantiser` does. The rounding is meant, so no gain is written off as its error."""
        bits, problem = self.settings.gradient_bits, self.problem
        units = self.ranges / [2 ** (bits - 1) - 1, 2**bits - 1]
        round_at_random(
            *self.given, problem.sample.rows, *(2.0**32 / units).tolist(),
            keys.key(problem.key, "rounding"), self.data.first_row, stats, self.parts,
        )  # fmt: skip
        return self.data.comm.sum(self.parts.sum(axis=0)).tolist(), [*units.tolist(), np.inf]

    def true_weights(self, spans: np.ndarray, order: np.ndarray, blocks: int) -> np.ndarray:
        """-G / (H + λ) for each span of rows, from g and h as they were."""
        scales = 2.0**62 / self.data.n_active / self.peaks
        parts, alpha = np.empty((blocks, len(spans), 2), np.int64), self.settings.reg_alpha
        sum_leaves(*self.given, *scales.tolist(), spans, order, parts)
        sums = self.data.comm.sum(parts.sum(axis=0))
        g, h = sums[:, G] / scales[G], sums[:, H].clip(1) / scales[H]
        return (g.clip(-alpha, alpha) - g) / (h + self.settings.reg_lambda)
