"""Turn what a tree is fitted to into each row's integer lanes (see `gbt.kernels.records`)."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from gbt.core.sums import Quantiser, group_sums
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth.criteria import over_statistics
from gbt.growth.quantised import Rounding
from gbt.growth.settings import Problem, Root, Settings
from gbt.kernels.records import COUNT, STATISTICS, G, H
from gbt.kernels.runtime.arrays import aligned


def _g_and_h(g: np.ndarray, h: np.ndarray) -> np.ndarray:
    return np.column_stack([g, h])


class Lanes:
    """`settings` and `stats` are made anew when a problem has another number of statistics."""

    def __init__(self, data: Data, settings: Settings) -> None:
        self.data, self.settings, custom = data, settings, settings.custom
        self.quantisers: dict[Any, Quantiser] = defaultdict(lambda: Quantiser(data.comm))
        self.per_row = custom and PlugIn(custom.statistics or _g_and_h, 0, data, OF_A_ROUND)
        self.usual = settings.scoring
        self._allocate()

    def _allocate(self) -> None:
        self.stats = aligned((self.data.n_rows, self.settings.lanes))
        if self.settings.lanes > COUNT:
            self.stats[:], self.stats[:, COUNT] = 0, 1

    def _statistics(self, problem: Problem) -> tuple[list[np.ndarray], int]:
        """The columns for the lanes after the classes', and how many of them hold h."""
        g, h, settings = problem.g, problem.h, self.settings
        columns, n_scores, n_h = [], 0, 0
        if g.ndim == 2:
            n_scores = len(g)
            n_h = 1 if all(self.data.comm.gather(bool((h == h[0]).all()))) else len(h)
            columns = [*g, *h[:n_h]]
        first = STATISTICS + settings.n_classes + (len(columns) if self.per_row else 0)
        if self.per_row:
            columns += self._users_columns({"g": g, "h": h, **problem.now})
        if (n_scores, len(columns)) != (settings.n_scores, settings.n_statistics):
            last = STATISTICS + settings.n_classes + len(columns)
            scoring = (
                over_statistics(settings.custom, first, last - first) if columns else self.usual
            )
            self.settings = replace(
                settings, n_scores=n_scores, n_statistics=len(columns), scoring=scoring
            )
            self._allocate()
        return columns, n_h

    def _users_columns(self, now: dict[str, Any]) -> list[np.ndarray]:
        found = np.asarray(self.per_row(now=now), float)
        if found.ndim not in (1, 2) or len(found) != self.data.n_rows or not found.size:
            raise ValueError(
                f"{self.per_row.title} must return an array of shape ({self.data.n_rows}, k); "
                f"got {found.shape}"
            )
        if not np.isfinite(found).all():
            raise ValueError(f"{self.per_row.title} gave a statistic that is not finite")
        return list(np.array(found.reshape(len(found), -1).T, order="C"))

    def fill(self, problem: Problem, output: int) -> Root:
        columns, n_h = self._statistics(problem)
        (weights, rows, _), stats, width = problem.sample, self.stats, self.settings.lanes
        g, h, own_lanes = problem.g, problem.h, {}
        if g.ndim == 2:  # lane G is not used, and H is the mean over the scores
            g, h = np.zeros(g.shape[1]), h[0] if n_h == 1 else h.mean(axis=0)
        pair = np.zeros((len(g) if columns else 0, 2), np.int64)
        first, paired = STATISTICS + self.settings.n_classes, n_h if n_h > 1 else 0
        for k in [*range(paired), *range(2 * paired, len(columns))]:
            own_h = columns[k + paired] if k < paired else h  # a score's own h shares its pass
            totals, units = self.quantisers[output, k](columns[k], own_h, weights, rows, pair)
            for side in range(1 + (k < paired)):
                lane = first + k + side * paired
                stats[:, lane], own_lanes[lane] = pair[:, side], (totals[side], units[side])
        fits_bits = False
        if self.settings.gradient_bits:
            self.rounding = Rounding(self.data, self.settings, problem)
            totals, units = self.rounding.fill(stats)
            fits_bits = self.rounding.fits_bits
        else:
            totals, units = self.quantisers[output](g, h, weights, rows, stats)
        root = Root(totals, [units[G], *[units[H]] * (width - 1)], units[2], n_h, fits_bits)
        if width > COUNT:
            others = np.zeros(width, np.int64)
            others[COUNT] = len(rows)
            if self.settings.n_classes:  # a row's h goes into the lane of its class too
                lanes, h = STATISTICS + self.data.y[0, rows].astype(np.int64), stats[rows, H]
                stats[rows, lanes] = h
                np.add.at(others, lanes, h)
            totals += self.data.comm.sum(others)[COUNT:].tolist()
        for lane, (total, unit) in own_lanes.items():
            totals[lane], root.units[lane] = total, unit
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
        of its sign gains (Σ|G|)²/2ΣH, which for equal sizes is φ/π a category. Vector leaves
        order their categories by one score, which is taken to have the mean φ.
        """
        if not (self.settings.category_penalty and self.data.schema.categories):
            return 0.0
        weights, rows, _ = problem.sample
        if problem.g.ndim == 2:
            squares, h = (problem.g[:, rows] ** 2).sum(axis=0), problem.h[:, rows].sum(axis=0)
        else:
            squares, h = problem.g.take(rows) ** 2, problem.h.take(rows)
        weights = weights.take(rows) if len(weights) else weights
        squares, h = group_sums(squares, h, weights, None, 1, self.quantisers["categories"])
        return self.settings.category_penalty * float(squares[0] / h[0] / np.pi)
