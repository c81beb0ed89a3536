"""The one growth loop: search the new nodes, ask a queue which to split next, and repeat."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.presort import Presorted
from gbt.data.ranked import Ranked
from gbt.growth import pruning
from gbt.growth.draws import ColumnDraws
from gbt.growth.histogram import HistogramSplitter
from gbt.growth.lanes import Lanes
from gbt.growth.newton import leaf_weights
from gbt.growth.no_gain import split_at_no_gain
from gbt.growth.queues import QUEUES
from gbt.growth.settings import Problem, Settings
from gbt.growth.sorted import SortedSplitter
from gbt.growth.sources import Columns, Source
from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.types import Bools, Ints
from gbt.model.tree import Tree

MakeSplitter = Callable[[Columns, Data, Settings, Ints], Splitter]

# The splitter for each form of columns.
SPLITTERS: dict[type, type[Splitter]] = {
    Binned: HistogramSplitter,
    Presorted: SortedSplitter,
    Ranked: SortedSplitter,
}


def local_splitter(columns: Columns, data: Data, settings: Settings, stats: Ints) -> Splitter:
    """The `MakeSplitter` for one machine."""
    return SPLITTERS[type(columns)](data, settings, stats)


class Grower:
    """Grows one tree after another on one table."""

    def __init__(
        self, source: Source, settings: Settings, make_splitter: MakeSplitter = local_splitter
    ) -> None:
        self.source = source
        self.settings = settings
        self.make_splitter = make_splitter
        self.data = source.data
        self.lanes = Lanes(source.data, settings)
        self.fixed = source.fixed_for(settings)  # the columns, unless each tree has its own
        self.splitters: dict[type, Splitter] = {}  # by the form of the columns
        self.scored = 0  # how many candidates the last tree scored

    def grow(self, problem: Problem, rate: float = 1.0, output: int = 0) -> Tree:
        """Fit one tree, whose leaf values are `rate` times their weights."""
        splitter = self.start(problem, output)
        settings = self.settings
        if settings.prune:  # γ has its say only once the tree is grown.
            splitter.rules["gamma"] = 0.0
        queue = QUEUES[settings.growth](splitter, self.draws)
        # Each node's depth. An oblivious node also counts the levels that its parent waited out.
        self.levels: list[int] = []

        parents = NO_NODES  # The first step has none, and its one new node is the root.
        first = 0  # the number of the first new node
        n_leaves = 1
        depth = 0
        while True:
            n_new = 2 * len(parents) or 1
            self.levels += [depth] * n_new
            if n_leaves < settings.max_leaves and depth < settings.max_depth:
                splitter.step(parents, first, self.draws.of_children(parents, first, depth))
                new_nodes = splitter.node_numbers[first : first + n_new]
                if settings.redraw:
                    self.draws.redraw(new_nodes)
                if settings.splits_at_no_gain and settings.growth != "oblivious":
                    split_at_no_gain(splitter, new_nodes)
                queue.push(new_nodes, depth)
            else:  # The new nodes will stay leaves, so they are not searched.
                splitter.step(parents, first, None)

            parents = queue.pop(settings.max_leaves - n_leaves)
            if not len(parents):
                break
            first += n_new
            n_leaves += len(parents)
            depth = queue.next_depth(depth, parents)

        self.scored, n_faults = splitter.count_candidates()
        if n_faults:
            raise ValueError(self._explain_faults(n_faults))
        self.is_out_of_leaves = n_leaves >= settings.max_leaves
        self.pruned: set[int] = set()  # the leaves whose splits were taken back
        finish = partial(splitter.finish, rate, output, self.source.gaps)
        if settings.prune:
            splitter.charge_gamma()
            self._cut_back(pruning.beats_gamma(finish(), settings))
        if settings.ccp_alpha:
            self._cut_back(pruning.beats_alpha(finish(), settings))
        return self._with_true_leaves(finish(), rate) if settings.gradient_bits else finish()

    def _cut_back(self, keeps_split: Bools) -> None:
        """Make the other nodes leaves, drop what was below them, and number the rest again."""
        nodes = self.splitter.growth.nodes[: len(keeps_split)]
        kept = np.append(0, 1 + np.flatnonzero(keeps_split[nodes["parent"][1:]]))
        is_cut = (nodes["left"] > 0) & ~keeps_split
        is_cut[list(self.pruned)] = True

        self.pruned = set(np.flatnonzero(is_cut[kept]).tolist())
        self.levels = [self.levels[node] for node in kept.tolist()]
        self.draws.keep_nodes(kept)
        self.splitter.keep_nodes(kept, keeps_split)

    def start(self, problem: Problem, output: int) -> Splitter:
        """Turn the problem into integer lanes, and hand a splitter this tree's columns and rows."""
        root = self.lanes.fill(problem, output)
        if self.settings is not self.lanes.settings:  # The number of lanes has changed.
            self.settings = self.lanes.settings
            self.fixed = self.source.fixed_for(self.settings)
            self.splitters = {}

        columns = self.fixed
        if columns is None:
            h = self.lanes.drawn_h(problem.sample.rows)
            columns = self.source.columns(h, problem)
        form = type(columns)
        if form not in self.splitters:
            stats = self.lanes.stats
            self.splitters[form] = self.make_splitter(columns, self.data, self.settings, stats)

        self.splitter = self.splitters[form]
        self.splitter.start(columns, problem, root, self.lanes.category_cost(problem))
        self.draws = ColumnDraws(self.splitter, problem.key)
        return self.splitter

    def _explain_faults(self, n_faults: int) -> str:
        if self.settings.scoring.is_users:
            return (
                f"the criterion raised an error, or gave NaN or infinity, for {n_faults} candidates"
            )
        return (
            "a split's gain is too large for float64: divide y, the weights or the loss by a "
            "constant"
        )

    def _with_true_leaves(self, tree: Tree, rate: float) -> Tree:
        """Give a tree that was grown on rounded gradients the leaf weights of the true ones."""
        leaves = np.flatnonzero(tree.nodes["left"] < 0)
        rows = self.splitter.rows
        g, h = self.lanes.rounding.true_sums(rows.spans[leaves], rows.order)
        weights = leaf_weights(g, h, self.settings, self.splitter.growth.nodes[leaves])
        return tree.with_values(rate * weights + 0.0)  # Adding 0.0 turns -0.0 into 0.0.
