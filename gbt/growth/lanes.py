"""Turn what a tree is fitted to into each row's integer lanes (see `gbt.kernels.records`)."""

from collections import defaultdict

import numpy as np

from gbt.core.sums import Quantiser, group_sums
from gbt.data.dataset import Data
from gbt.growth.settings import Problem, Root, Settings
from gbt.kernels.records import COUNT, STATISTICS, G, H


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An int64 array that starts on a cache line."""
    size = int(np.prod(shape))
    raw = np.empty(size + 8, np.int64)
    return raw[-raw.ctypes.data // 8 % 8 :][:size].reshape(shape)


class Lanes:
    def __init__(self, data: Data, settings: Settings) -> None:
        self.data, self.settings = data, settings
        self.quantisers: dict[int, Quantiser] = defaultdict(lambda: Quantiser(data.comm))
        self.stats = aligned((data.n_rows, settings.lanes))
        if settings.lanes > COUNT:
            self.stats[:], self.stats[:, COUNT] = 0, 1

    def fill(self, problem: Problem, output: int) -> Root:
        (weights, rows, _), stats, width = problem.sample, self.stats, self.settings.lanes
        totals, units = self.quantisers[output](problem.g, problem.h, weights, rows, stats)
        root = Root(totals, [units[G], *[units[H]] * (width - 1)], units[2])
        if width > COUNT:
            others = np.zeros(width, np.int64)
            others[COUNT] = len(rows)
            if self.settings.n_classes:  # a row's h goes into the lane of its class too
                lanes, h = STATISTICS + self.data.y[0, rows].astype(np.int64), stats[rows, H]
                stats[rows, lanes] = h
                np.add.at(others, lanes, h)
            totals += self.data.comm.sum(others)[COUNT:].tolist()
        if self.settings.n_classes and self.settings.scoring.ceiling:  # which holds for g = -y
            stats[rows, G] = -stats[rows, STATISTICS + 1]
            totals[G], root.units[G] = -totals[STATISTICS + 1], units[H]
        return root

    def drawn_h(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) == self.data.n_rows:
            return self.stats[:, H].copy()
        h = np.zeros(self.data.n_rows, np.int64)
        h[rows] = self.stats[rows, H]
        return h

    def category_cost(self, problem: Problem) -> float:
        """`category_penalty` times what one more category gains when no category matters.

        Its G is then about normal with variance φH, where φ = Σg²/Σh. Putting each on the side
        of its sign gains (Σ|G|)²/2ΣH, which for equal sizes is φ/π a category.
        """
        if not (self.settings.category_penalty and self.data.schema.categories):
            return 0.0
        weights, rows, _ = problem.sample
        squares, h = group_sums(
            problem.g[rows] ** 2, problem.h[rows], weights[rows] if len(weights) else weights,
            None, 1, Quantiser(self.data.comm),
        )  # fmt: skip
        return self.settings.category_penalty * float(squares[0] / h[0] / np.pi)
