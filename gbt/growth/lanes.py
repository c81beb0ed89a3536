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
from typing import NamedTuple

import numpy as np

from gbt.core.sums import Quantiser
from gbt.data.checked import Data
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth import edits
from gbt.growth.category_cost import category_cost
from gbt.growth.criteria import score_statistics
from gbt.growth.quantised import Rounding
from gbt.growth.settings import Problem, Sample, Settings
from gbt.kernels.data.fixed_point import copy_to_lanes, fill_classes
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


class Reals(NamedTuple):
    """What one tree is fitted to, as a column of real numbers for each lane."""

    g: Floats
    h: Floats
    score_gs: list[Floats]  # for vector leaves
    score_hs: list[Floats]
    users: list[Floats]

    @property
    def counts(self) -> tuple[int, int]:
        """How many scores they have, and how many statistics in all."""
        return len(self.score_gs), len(self.score_gs) + len(self.score_hs) + len(self.users)


class Statistics:
    """Works out the `Reals` of one tree after another."""

    def __init__(self, data: Data, settings: Settings) -> None:
        self.data = data
        self.plug_in: PlugIn | None = None
        if settings.custom is not None:
            self.plug_in = PlugIn(settings.custom.statistics or _g_and_h, 0, data, OF_A_ROUND)

    def of(self, problem: Problem) -> Reals:
        g, h = problem.g, problem.h
        users = [] if self.plug_in is None else self._ask(self.plug_in, problem)
        if g.ndim == 1:
            return Reals(g, h, [], [], users)
        # For vector leaves, lane G is not used, and lane H is the scores' mean.
        unused = np.zeros(self.data.n_rows)
        if all(self.data.comm.gather(bool((h == h[0]).all()))):
            return Reals(unused, h[0], list(g), [h[0]], users)
        return Reals(unused, h.mean(axis=0), list(g), list(h), users)

    def _ask(self, plug_in: PlugIn, problem: Problem) -> list[Floats]:
        """Ask a `Criterion` for its statistics, and check them."""
        title = plug_in.title
        n_rows = self.data.n_rows
        offers = {"g": problem.g, "h": problem.h, **problem.offers}
        table = np.asarray(plug_in(offers=offers), float)
        if table.ndim not in (1, 2) or len(table) != n_rows or not table.size:
            raise ValueError(
                f"{title} must return an array of shape ({n_rows}, k); got {table.shape}"
            )
        if not np.isfinite(table).all():
            raise ValueError(f"{title} gave a statistic that is not finite")
        return list(np.array(table.reshape(n_rows, -1).T, order="C"))


def with_lanes_for(reals: Reals, settings: Settings) -> Settings:
    """The settings with a lane for each of these statistics, and a criterion that reads them."""
    n_scores, n_statistics = reals.counts
    if n_scores:
        edits.check_vector_leaves()
    scoring = settings.scoring
    if n_read := len(reals.users) or n_statistics:  # A `Criterion` reads only its own.
        end = STATISTICS + settings.n_classes + n_statistics
        scoring = score_statistics(settings.custom, end - n_read, n_read)
    return replace(settings, n_scores=n_scores, n_statistics=n_statistics, scoring=scoring)


class Lanes:
    """Fills `stats` for one tree after another."""

    def __init__(self, data: Data, settings: Settings) -> None:
        self.data = data
        self.settings = settings
        self.n_lanes = settings.lanes
        # A quantiser remembers its scales, so each column of each output has one of its own.
        self.quantisers: dict[Hashable, Quantiser] = defaultdict(lambda: Quantiser(data.comm))
        self.stats: Ints = aligned((data.n_rows, self.n_lanes))
        if self.n_lanes > COUNT:
            self.stats[:] = 0
            self.stats[:, COUNT] = 1
        if settings.n_classes:
            self.classes = np.array(data.y[0], float)
        if settings.n_statistics:  # scratch for `_fill_statistics`
            n_pairs = min(settings.n_statistics, LANES_AT_ONCE)
            self.pairs = np.empty((n_pairs, data.n_rows, 2), np.int64)

    def fill(self, reals: Reals, problem: Problem, output: int) -> Root:
        """Write the lanes of the drawn rows, and return their sums."""
        g, h, score_gs, score_hs, users = reals
        root = self._fill_g_and_h(g, h, problem, output)
        root.n_hessians = len(score_hs)
        if self.n_lanes > COUNT:
            self._fill_count_and_classes(root, problem.sample.rows)
        if score_gs or users:
            self._fill_statistics(root, score_gs + score_hs + users, h, problem.sample, output)
        return root

    def _fill_g_and_h(self, g: Floats, h: Floats, problem: Problem, output: int) -> Root:
        if self.settings.gradient_bits:
            self.rounding = Rounding(self.data, self.settings, problem)
            totals, units = self.rounding.fill(self.stats)
        else:
            weights, rows, _ = problem.sample
            totals, units = self.quantisers[output](g, h, weights, rows, self.stats)
        g_unit, h_unit, lightest_h = units
        n_further = self.n_lanes - 2  # They have the unit of h, unless they get their own.
        return Root(totals + [0] * n_further, [g_unit, h_unit] + [h_unit] * n_further, lightest_h)

    def _fill_count_and_classes(self, root: Root, rows: UInt32s) -> None:
        """Every row's count is 1 already. A row's h goes into the lane of its class as well."""
        totals = np.zeros(self.n_lanes, np.int64)
        totals[COUNT] = len(rows)
        # With two classes, Gini's gain is bounded by equation 7 on g = -y. So lane G holds that.
        fills_g = bool(self.settings.n_classes and self.settings.scoring.ceiling)
        if self.settings.n_classes:
            fill_classes.unchecked(self.classes, rows, self.stats, totals, fills_g)
        root.totals[COUNT:] = self.data.comm.sum(totals)[COUNT:].tolist()
        if fills_g:
            root.totals[G] = -root.totals[STATISTICS + 1]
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
        if not self.data.schema.categories:
            return 0.0
        return category_cost(self.data, self.settings, problem, self.quantisers["categories"])
