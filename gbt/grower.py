"""The one growth loop: search the new nodes, ask a queue which to split next, and repeat."""

from collections.abc import Callable

import numpy as np

from gbt import keys
from gbt.data.dataset import Dataset
from gbt.data.presort import Presorted
from gbt.kernels.random import draw_columns
from gbt.kernels.records import CLASSES, COUNT, G, H
from gbt.queues import QUEUES
from gbt.settings import Problem, Settings
from gbt.splitters.base import NO_NODES, Splitter
from gbt.splitters.histogram import HistogramSplitter, aligned
from gbt.splitters.sorted import SortedSplitter
from gbt.splitters.sources import Columns, Source
from gbt.sums import Quantiser, group_sums
from gbt.tree import Tree

MakeSplitter = Callable[[Columns, Dataset, Settings, np.ndarray], Splitter]


def local_splitter(
    columns: Columns, data: Dataset, settings: Settings, stats: np.ndarray
) -> Splitter:
    kind = SortedSplitter if isinstance(columns, Presorted) else HistogramSplitter
    return kind(data, settings, stats)


class Grower:
    """Grows one tree after another on one table."""

    def __init__(
        self, source: Source, settings: Settings, make_splitter: MakeSplitter = local_splitter
    ) -> None:
        self.source, self.settings, self.make_splitter = source, settings, make_splitter
        self.data = source.data
        self.quantisers: dict[int, Quantiser] = {}
        self.stats = aligned((self.data.n_rows, settings.lanes))
        if settings.lanes > COUNT:
            self.stats[:], self.stats[:, COUNT] = 0, 1
        self.splitters: dict[type, Splitter] = {}
        self.scored = 0  # the candidates of the last tree

    def grow(self, problem: Problem, rate: float = 1.0, output: int = 0) -> Tree:
        """Fit one tree, whose leaf values are `rate` times their weights."""
        settings, splitter = self.settings, self.start(problem, output)
        queue = QUEUES[settings.growth](splitter)
        parents, first, leaves, depth = NO_NODES, 0, 1, 0
        while True:
            count = 2 * len(parents) or 1
            if leaves < settings.max_leaves and depth < settings.max_depth:
                splitter.step(parents, first, self.columns_for(parents, first, depth))
                for node in queue.waiting.tolist():
                    self.redrawn[node] = self._columns_again(node, depth)
                    splitter.search_again(node, self.redrawn[node])
                self.levels += [depth] * count
                if settings.redraw:
                    self._redraw(first, count)
                queue.push(first, count)
            else:
                splitter.step(parents, first, None)
                self.levels += [depth] * count
            parents, first = queue.pop(settings.max_leaves - leaves), first + count
            if not len(parents):
                break
            leaves, depth = leaves + len(parents), queue.next_depth(depth, parents)
        self.scored, faults = splitter.tally()
        if faults:
            raise ValueError(
                f"the criterion raised an error, or gave NaN or infinity, for {faults} candidates"
            )
        return splitter.finish(first, rate, output)

    def start(self, problem: Problem, output: int) -> Splitter:
        """Turn g and h into integer lanes, and hand the splitter this tree's columns and rows."""
        weights, rows, _ = problem.sample
        if output not in self.quantisers:
            self.quantisers[output] = Quantiser(self.data.comm)
        totals, units = self.quantisers[output](problem.g, problem.h, weights, rows, self.stats)
        if self.settings.lanes > COUNT:
            totals += self._other_lanes(rows)
        if self.settings.gini and self.settings.n_classes == 2:  # g = -y: see `score_to_beat`
            self.stats[rows, G] = -self.stats[rows, CLASSES + 1]
            totals[G], units[G] = -totals[CLASSES + 1], units[H]
        columns = self.source.fixed or self.source.columns(self.drawn_h(rows))
        if type(columns) not in self.splitters:
            made = self.make_splitter(columns, self.data, self.settings, self.stats)
            self.splitters[type(columns)] = made
        self.splitter = splitter = self.splitters[type(columns)]
        if splitter.columns is not columns:
            splitter.load(columns)
        splitter.start(problem, totals, units)
        if self.settings.category_penalty and self.data.schema.categories:
            cost = self.settings.category_penalty * self._chance_gain(problem)
            splitter.rules["category_cost"] = cost
        self.key = problem.key
        self.tree_columns = self._draw(splitter.all_columns, "tree", [0])
        self.redrawn: dict[int, np.ndarray] = {}
        self.levels: list[int] = []  # each node's depth, counting the levels that it skipped
        self.used = {-1: np.zeros(self.data.n_features, bool)}
        return splitter

    def _chance_gain(self, problem: Problem) -> float:
        """What one more category adds to a set's gain when no category matters.

        Its G is then about normal with variance φH, where φ = Σg²/Σh. Putting each on the side
        of its sign gains (Σ|G|)²/2ΣH, which for equal sizes is φ/π a category.
        """
        weights, rows, _ = problem.sample
        squares, h = group_sums(
            problem.g[rows] ** 2, problem.h[rows], weights[rows] if len(weights) else weights,
            None, 1, Quantiser(self.data.comm),
        )  # fmt: skip
        return float(squares[0] / h[0] / np.pi)

    def drawn_h(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) == self.data.n_rows:
            return self.stats[:, H].copy()
        h = np.zeros(self.data.n_rows, np.int64)
        h[rows] = self.stats[rows, H]
        return h

    def _other_lanes(self, rows: np.ndarray) -> list[int]:
        totals = np.zeros(self.settings.lanes, np.int64)
        totals[COUNT] = len(rows)
        if self.settings.n_classes:
            lanes, h = CLASSES + self.data.y[0, rows].astype(np.int64), self.stats[rows, H]
            self.stats[rows, lanes] = h
            np.add.at(totals, lanes, h)
        return self.data.comm.sum(totals)[COUNT:].tolist()

    def _draw(self, allowed: np.ndarray, scope: str, items: list[int] | range) -> np.ndarray:
        rate = getattr(self.settings, "colsample_by" + scope)
        if rate == 1:
            return allowed
        drawn = np.repeat(allowed, len(items) // len(allowed), axis=0)
        draw_columns(keys.key(self.key, scope), np.array(items), rate, drawn)
        return drawn

    def columns_for(self, parents: np.ndarray, first: int, depth: int) -> np.ndarray:
        """Which columns each new node may split on; one row if that is the same for all."""
        drawn = self._draw(self.tree_columns, "level", [depth])
        if self.settings.interactions is not None and first:
            drawn = drawn & np.repeat([self.allowed_below(node) for node in parents], 2, axis=0)
        return self._draw(drawn, "node", range(first, first + (2 * len(parents) or 1)))

    def _columns_again(self, node: int, depth: int) -> np.ndarray:
        parent = self.splitter.growth.nodes["parent"][[node]]
        return self.columns_for(parent, node, depth)[:1]

    def _redraw(self, first: int, count: int) -> None:
        """A forest's node draws twice as many columns until one splits it, or all have failed.

        Otherwise the many constant columns of discrete data would end its trees early.
        """
        for node in self.splitter.worth_searching_again(first, count).tolist():
            rate = self.settings.colsample_bynode
            while rate < 1 and self.splitter.gains[node] == -np.inf:
                rate, drawn = min(2 * rate, 1.0), self.tree_columns.copy()
                draw_columns(keys.key(self.key, str(rate)), np.array([node]), rate, drawn)
                self.splitter.search_again(node, drawn)
                self.redrawn[node] = drawn

    def allowed_below(self, node: int) -> np.ndarray:
        """Interaction constraints: the features on a path must all lie in one group."""
        growth, groups = self.splitter.growth, self.settings.interactions
        assert groups is not None
        used = self.used[node] = self.used[growth.nodes["parent"][node]].copy()
        used[growth.splits["feature"][node]] = True
        return used | groups[groups[:, used].all(axis=1)].any(axis=0)
