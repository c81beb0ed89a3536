"""Turn what a tree is fitted to into integers, `stats[row, lane]`, for the kernels to add up.

A tree has only the lanes that it needs, in this order:

    | g | h | count | a weight for each class | each score's g | their h | the user's statistics |
                      a tree of classes         vector leaves              a `Criterion`

The scores have an h each, or share one if their hessians are all the same. Each real column is
multiplied by the rows' weights, and scaled by a power of two: see `gbt.core.sums.Quantiser`.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from gbt.core.sums import Quantiser
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth import edits
from gbt.growth.category_cost import category_cost
from gbt.growth.criteria import score_statistics
from gbt.growth.quantised import Rounding
from gbt.growth.settings import Problem, Sample, Settings
from gbt.kernels.data.fixed_point import copy_to_lanes
from gbt.kernels.records import COUNT, STATISTICS, G, H
from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.types import Floats, Ints, UInt32s

# So many lanes fill a cache line. Written one by one, each would take a pass through `stats`.
LANES_AT_ONCE = 8


@dataclass
class Root:
    """The sums of the drawn rows, and how to read them."""

    totals: list[int]  # [lane]
    units: list[float]  # [lane] what an integer 1 is worth
    lightest_h: float  # the least h of any row
    n_hessians: int = 0  # for vector leaves: how many lanes of h follow those of g


def _g_and_h(g: Floats, h: Floats) -> Floats:
    """The statistics of a `Criterion` that brings none of its own."""
    return np.column_stack([g, h])


class Lanes:
    """Fills `stats` for one tree after another.

    How many statistics there are is known only once they have been computed. If that number
    changes, `settings` and `stats` are replaced by new objects.
    """

    def __init__(self, data: Data, settings: Settings) -> None:
        self.data = data
        self.settings = settings
        self.plain_scoring = settings.scoring  # for a tree with no statistics
        # A quantiser remembers its scales, so each column of each output has one of its own.
        self.quantisers: dict[Hashable, Quantiser] = defaultdict(lambda: Quantiser(data.comm))
        self.statistics: PlugIn | None = None
        if settings.custom is not None:
            self.statistics = PlugIn(settings.custom.statistics or _g_and_h, 0, data, OF_A_ROUND)
        self._allocate()

    def _allocate(self) -> None:
        self.stats: Ints = aligned((self.data.n_rows, self.settings.lanes))
        if self.settings.lanes > COUNT:
            self.stats[:] = 0
            self.stats[:, COUNT] = 1
        if self.settings.n_statistics:  # scratch for `_fill_statistics`
            n_pairs = min(self.settings.n_statistics, LANES_AT_ONCE)
            self.pairs = np.empty((n_pairs, self.data.n_rows, 2), np.int64)

    def fill(self, problem: Problem, output: int) -> Root:
        """Write the lanes of the drawn rows, and return their sums."""
        g, h = problem.g, problem.h
        score_gs: list[Floats] = []
        score_hs: list[Floats] = []
        if g.ndim == 2:  # For vector leaves, lane G is not used, and lane H is the scores' mean.
            is_shared = all(self.data.comm.gather(bool((h == h[0]).all())))
            score_gs = list(g)
            score_hs = [h[0]] if is_shared else list(h)
            g = np.zeros(self.data.n_rows)
            h = h[0] if is_shared else h.mean(axis=0)
        users_columns = self._users_columns(problem)
        self._make_room(len(score_gs), len(score_hs), len(users_columns))

        root = self._fill_g_and_h(g, h, problem, output)
        root.n_hessians = len(score_hs)
        if self.settings.lanes > COUNT:
            self._fill_count_and_classes(root, problem.sample.rows)
        if score_gs or users_columns:
            columns = score_gs + score_hs + users_columns
            self._fill_statistics(root, columns, h, problem.sample, output)
        return root

    def _users_columns(self, problem: Problem) -> list[Floats]:
        """Ask a `Criterion` for its statistics, and check them."""
        if self.statistics is None:
            return []
        title = self.statistics.title
        n_rows = self.data.n_rows
        offers = {"g": problem.g, "h": problem.h, **problem.now}
        table = np.asarray(self.statistics(now=offers), float)
        if table.ndim not in (1, 2) or len(table) != n_rows or not table.size:
            raise ValueError(
                f"{title} must return an array of shape ({n_rows}, k); got {table.shape}"
            )
        if not np.isfinite(table).all():
            raise ValueError(f"{title} gave a statistic that is not finite")
        return list(np.array(table.reshape(n_rows, -1).T, order="C"))

    def _make_room(self, n_scores: int, n_hessians: int, n_users: int) -> None:
        """See that `stats` has so many lanes for statistics, and that the criterion reads them."""
        settings = self.settings
        n_statistics = n_scores + n_hessians + n_users
        if (n_scores, n_statistics) == (settings.n_scores, settings.n_statistics):
            return
        if n_scores:
            edits.check_vector_leaves()
        end = STATISTICS + settings.n_classes + n_statistics
        n_read = n_users or n_statistics  # A `Criterion` reads only its own.
        if n_read:
            scoring = score_statistics(settings.custom, end - n_read, n_read)
        else:
            scoring = self.plain_scoring
        self.settings = replace(
            settings, n_scores=n_scores, n_statistics=n_statistics, scoring=scoring
        )
        self._allocate()

    def _fill_g_and_h(self, g: Floats, h: Floats, problem: Problem, output: int) -> Root:
        if self.settings.gradient_bits:
            self.rounding = Rounding(self.data, self.settings, problem)
            totals, units = self.rounding.fill(self.stats)
        else:
            weights, rows, _ = problem.sample
            totals, units = self.quantisers[output](g, h, weights, rows, self.stats)
        g_unit, h_unit, lightest_h = units
        n_further = self.settings.lanes - 2  # They have the unit of h, unless they get their own.
        return Root(totals + [0] * n_further, [g_unit, h_unit] + [h_unit] * n_further, lightest_h)

    def _fill_count_and_classes(self, root: Root, rows: UInt32s) -> None:
        """Every row's count is 1 already. A row's h goes into the lane of its class as well."""
        stats = self.stats
        totals = np.zeros(self.settings.lanes, np.int64)
        totals[COUNT] = len(rows)
        if self.settings.n_classes:
            class_lanes = STATISTICS + self.data.y[0, rows].astype(np.int64)
            h = stats[rows, H]
            stats[rows, class_lanes] = h
            np.add.at(totals, class_lanes, h)
        root.totals[COUNT:] = self.data.comm.sum(totals)[COUNT:].tolist()

        # With two classes, Gini's gain is bounded by equation 7 on g = -y. So lane G holds that.
        if self.settings.n_classes and self.settings.scoring.ceiling:
            second_class = STATISTICS + 1
            stats[rows, G] = -stats[rows, second_class]
            root.totals[G] = -root.totals[second_class]
            root.units[G] = root.units[H]

    def _fill_statistics(
        self, root: Root, columns: list[Floats], h: Floats, sample: Sample, output: int
    ) -> None:
        """Fill the lanes after the classes' with `columns`: the scores' g and h, then the user's.

        A quantiser always takes a pair, of a signed column and a positive one. If each score has an
        h, its g and h are such a pair. Any other column is paired with `h`, which is then dropped.
        """
        first_lane = STATISTICS + self.settings.n_classes
        n_pairs = root.n_hessians if root.n_hessians > 1 else 0
        weights, rows, _ = sample

        def convert(chosen: range, has_own_h: bool) -> None:
            """Fill the lanes of some neighbouring columns, and those of any h of their own."""
            pairs = self.pairs[: len(chosen)]
            sides = [(G, first_lane), (H, first_lane + n_pairs)] if has_own_h else [(G, first_lane)]
            for pair, k in zip(pairs, chosen):
                partner = columns[n_pairs + k] if has_own_h else h
                totals, units = self.quantisers[output, k](columns[k], partner, weights, rows, pair)
                for side, lane in sides:
                    root.totals[lane + k] = totals[side]
                    root.units[lane + k] = units[side]
            for side, lane in sides:
                copy_to_lanes.unchecked(pairs, side, rows, self.stats, lane + chosen.start)

        for start in range(0, n_pairs, LANES_AT_ONCE):
            convert(range(start, min(start + LANES_AT_ONCE, n_pairs)), has_own_h=True)
        for start in range(2 * n_pairs, len(columns), LANES_AT_ONCE):
            convert(range(start, min(start + LANES_AT_ONCE, len(columns))), has_own_h=False)

    def drawn_h(self, rows: UInt32s) -> Ints:
        """Lane H of every row, with 0 for a row that was not drawn."""
        if len(rows) == self.data.n_rows:
            return self.stats[:, H].copy()
        h = np.zeros(self.data.n_rows, np.int64)
        h[rows] = self.stats[rows, H]
        return h

    def category_cost(self, problem: Problem) -> float:
        return category_cost(self.data, self.settings, problem, self.quantisers["categories"])
