"""Grow one tree after another: prepare each for the growth loop, and prune and finish it."""

from collections.abc import Callable

import numpy as np

from gbt.data.bins import Binned
from gbt.data.checked import Data
from gbt.data.presort import Presorted
from gbt.data.ranked import Ranked
from gbt.growth import pruning
from gbt.growth.choosing.choices import Choices
from gbt.growth.cutter import Columns, ForDrawing
from gbt.growth.histogram import HistogramSplitter
from gbt.growth.lanes import Lanes, Statistics, with_lanes_for
from gbt.growth.newton import leaf_weights
from gbt.growth.oblivious import ObliviousLevels
from gbt.growth.random_thresholds import RandomSplitter
from gbt.growth.scratch import SharedScratch
from gbt.growth.settings import Problem, Settings
from gbt.growth.sorted import SortedSplitter
from gbt.growth.sources import Source
from gbt.growth.splitter import Splitter
from gbt.kernels.types import Bools, Ints
from gbt.model.tree import Tree

MakeSplitter = Callable[[Columns, Data, Settings, Ints], Splitter]

# The splitter for each form of columns.
SPLITTERS: dict[type, type[Splitter]] = {
    Binned: HistogramSplitter,
    Presorted: SortedSplitter,
    Ranked: SortedSplitter,
    ForDrawing: RandomSplitter,
}


def local_splitter(columns: Columns, data: Data, settings: Settings, stats: Ints) -> Splitter:
    """The `MakeSplitter` for one machine."""
    return SPLITTERS[type(columns)](data, settings, stats)


class Grower:
    """Grows one tree after another on one table."""

    levels: Ints  # [node] its depth; in an oblivious tree, with the levels that were waited out
    choices: Choices | None = None  # what a chooser made of the last tree, if it was shown that

    def __init__(
        self,
        source: Source,
        settings: Settings,
        make_splitter: MakeSplitter = local_splitter,
        scratch: SharedScratch | None = None,
    ) -> None:
        self.source = source
        self.make_splitter = make_splitter
        self.scratch = scratch
        self.data = source.data
        self.given_settings = settings
        self.statistics = Statistics(source.data, settings)
        self.scored = 0  # how many candidates the last tree scored
        self._prepare(settings)

    def _prepare(self, settings: Settings) -> None:
        """Make anew all that depends on the number of lanes."""
        self.settings = settings
        self.lanes = Lanes(self.data, settings)
        self.fixed = self.source.fixed_for(settings)  # the columns, unless each tree has its own
        self.splitters: dict[type, Splitter] = {}  # by the form of the columns

    def grow(self, problem: Problem, rate: float = 1.0, output: int = 0) -> Tree:
        """Fit one tree, whose leaf values are `rate` times their weights."""
        splitter = self.start(problem, output)
        settings = self.settings
        if settings.prune:  # γ has its say only once the tree is grown.
            splitter.rules["gamma"] = 0.0
        self.choices = self._choices_for(problem, output)
        if settings.growth == "oblivious":
            oblivious = ObliviousLevels(splitter)
            splitter.grow(oblivious.review)
            self.levels = np.array(oblivious.levels)
        else:
            splitter.grow(self.choices.review if self.choices else None, self.choices)
            self.levels = splitter.depths[: splitter.n_nodes]

        self.scored, n_faults = splitter.count_candidates()
        if n_faults:
            raise ValueError(self._explain_faults(n_faults))
        self.is_out_of_leaves = (splitter.n_nodes + 1) // 2 >= settings.max_leaves
        self.pruned: set[int] = set()  # the leaves whose splits were taken back
        if settings.prune:
            splitter.charge_gamma()
            self._cut_back(pruning.beats_gamma(self._finish(rate, output), settings))
        if settings.ccp_alpha:
            self._cut_back(pruning.beats_alpha(self._finish(rate, output), settings))
        tree = self._finish(rate, output)
        return self._with_true_leaves(tree, rate) if settings.gradient_bits else tree

    def _choices_for(self, problem: Problem, output: int) -> Choices | None:
        translator = self.settings.chooser
        if translator is None or not translator.chooser.wants_tree(problem.offers["round"], output):
            return None
        return Choices(translator, self.splitter, output)

    def _finish(self, rate: float, output: int) -> Tree:
        tree = self.splitter.finish(rate, output, self.source.values_around)
        return self.choices.completed(tree) if self.choices else tree

    def _cut_back(self, keeps_split: Bools) -> None:
        """Make the other nodes leaves, drop what was below them, and number the rest again."""
        nodes = self.splitter.growth.nodes[: len(keeps_split)]
        kept = np.append(0, 1 + np.flatnonzero(keeps_split[nodes["parent"][1:]]))
        is_cut = (nodes["left"] > 0) & ~keeps_split
        is_cut[list(self.pruned)] = True

        self.pruned = set(np.flatnonzero(is_cut[kept]).tolist())
        self.levels = self.levels[kept]
        if self.choices:
            self.choices.keep_nodes(kept)
        self.splitter.draws.keep_nodes(kept)
        self.splitter.keep_nodes(kept, keeps_split)

    def start(self, problem: Problem, output: int) -> Splitter:
        """Turn the problem into integer lanes, and hand a splitter this tree's columns and rows."""
        reals = self.statistics.of(problem)
        # How many statistics a row has is known only once they have been computed.
        if reals.counts != (self.settings.n_scores, self.settings.n_statistics):
            self._prepare(with_lanes_for(reals, self.given_settings))
        root = self.lanes.fill(reals, problem, output)

        columns = self.fixed
        if columns is None:
            assert self.source.for_each_tree is not None
            columns = self.source.for_each_tree(self.lanes.drawn_h(problem.sample.rows), problem)
        form = type(columns)
        if form not in self.splitters:
            stats = self.lanes.stats
            self.splitters[form] = self.make_splitter(columns, self.data, self.settings, stats)

        self.splitter = self.splitters[form]
        self.splitter.start(columns, problem, root, self.lanes.category_cost(problem))
        if self.scratch is not None and isinstance(self.splitter, HistogramSplitter):
            self.splitter.pool = self.scratch.lend_to(self.splitter.pool)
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
