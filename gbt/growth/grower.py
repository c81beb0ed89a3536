"""The one growth loop: search the new nodes, ask a queue which to split next, and repeat."""

from collections.abc import Callable

import numpy as np

from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.growth.draws import ColumnDraws
from gbt.growth.histogram import HistogramSplitter
from gbt.growth.lanes import Lanes
from gbt.growth.no_gain import split_at_no_gain
from gbt.growth.queues import QUEUES
from gbt.growth.settings import Problem, Settings
from gbt.growth.sorted import SortedSplitter
from gbt.growth.sources import Columns, Source
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.model.tree import Tree

MakeSplitter = Callable[[Columns, Data, Settings, np.ndarray], Splitter]


def local_splitter(columns: Columns, data: Data, settings: Settings, stats: np.ndarray) -> Splitter:
    kind = HistogramSplitter if isinstance(columns, Binned) else SortedSplitter
    return kind(data, settings, stats)


class Grower:
    """Grows one tree after another on one table."""

    def __init__(
        self, source: Source, settings: Settings, make_splitter: MakeSplitter = local_splitter
    ) -> None:
        self.source, self.settings, self.make_splitter = source, settings, make_splitter
        self.data, self.lanes = source.data, Lanes(source.data, settings)
        self.splitters: dict[type, Splitter] = {}
        self.scored = 0  # the candidates of the last tree
        self.fixed = source.fixed_for(settings)

    def grow(self, problem: Problem, rate: float = 1.0, output: int = 0) -> Tree:
        """Fit one tree, whose leaf values are `rate` times their weights."""
        splitter, settings = self.start(problem, output), self.settings
        queue = QUEUES[settings.growth](splitter, self.draws)
        self.levels: list[int] = []  # each node's depth, counting the levels that it skipped
        parents, first, leaves, depth = NO_NODES, 0, 1, 0
        while True:
            count = 2 * len(parents) or 1
            self.levels += [depth] * count
            if leaves < settings.max_leaves and depth < settings.max_depth:
                splitter.step(parents, first, self.columns_for(parents, first, depth))
                if settings.redraw:
                    self.draws.redraw(first, count)
                if settings.splits_at_no_gain and settings.growth != "oblivious":
                    split_at_no_gain(splitter, splitter.numbers[first : first + count])
                queue.push(first, count, depth)
            else:
                splitter.step(parents, first, None)
            parents, first = queue.pop(settings.max_leaves - leaves), first + count
            if not len(parents):
                break
            leaves, depth = leaves + len(parents), queue.next_depth(depth, parents)
        self.scored, faults = splitter.tally()
        if faults and not settings.scoring.is_users:
            raise ValueError(
                "a split's gain is too large for float64: divide y, the weights or the loss by a "
                "constant"
            )
        if faults:
            raise ValueError(
                f"the criterion raised an error, or gave NaN or infinity, for {faults} candidates"
            )
        tree = splitter.finish(first, rate, output, self.source.gaps)
        return self.with_true_leaves(tree, rate) if settings.gradient_bits else tree

    def with_true_leaves(self, tree: Tree, rate: float) -> Tree:
        leaves, splitter = np.flatnonzero(tree.nodes["left"] < 0), self.splitter
        order, _, spans = splitter.rows
        weights = self.lanes.rounding.true_weights(spans[leaves], order, splitter.row_blocks())
        bounds = splitter.growth.nodes[leaves]
        return tree.with_values(rate * weights.clip(bounds["lower"], bounds["upper"]))

    def start(self, problem: Problem, output: int) -> Splitter:
        """Hand a splitter this tree's columns and rows."""
        root = self.lanes.fill(problem, output)
        if self.settings is not self.lanes.settings:
            self.settings, self.splitters = self.lanes.settings, {}
            self.fixed = self.source.fixed_for(self.settings)
        columns = self.fixed or self.source.columns(
            self.lanes.drawn_h(problem.sample.rows), {"g": problem.g, "h": problem.h, **problem.now}
        )
        if type(columns) not in self.splitters:
            made = self.make_splitter(columns, self.data, self.settings, self.lanes.stats)
            self.splitters[type(columns)] = made
        self.splitter = splitter = self.splitters[type(columns)]
        splitter.start(columns, problem, root, self.lanes.category_cost(problem))
        self.draws = ColumnDraws(splitter, problem.key)
        return splitter

    def columns_for(self, parents: np.ndarray, first: int, depth: int) -> np.ndarray:
        """Column sampling (XGBoost paper, section 2.3) for the children of `parents`."""
        return self.draws.of_children(parents, first, depth)
