"""What every splitter has: the growing tree, the rows of its nodes, and the scan's scratch.

A splitter finds the best split of each node in a batch, and moves a split node's rows to its
children. It holds all the arrays that `gbt.kernels.growth.loop` works in. For each tree, the grower
calls `start`, `grow` and `finish`.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np

from gbt.core.side_by_side import stop_if_asked
from gbt.data.checked import Data
from gbt.data.layout import Layout
from gbt.growth import buffers
from gbt.growth.cutter import Columns
from gbt.growth.draws import ColumnDraws
from gbt.growth.lanes import Root
from gbt.growth.retries import for_tree, new_retries
from gbt.growth.settings import Problem, Settings
from gbt.kernels.growth import loop
from gbt.kernels.growth.retries import Retries
from gbt.kernels.growth.steps import PythonSplitter, Steps
from gbt.kernels.records import (
    BEST,
    CANDIDATE,
    SEARCH,
    STATISTICS,
    TRACE,
    TREE_NODE,
    Growth,
    H,
    Rows,
    ScanLog,
)
from gbt.kernels.runtime import jit
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.search.nodes import (
    add_leaves,
    begin_search,
    plant_root,
    trace_thresholds,
    write_tree,
)
from gbt.kernels.search.vector import vector_values
from gbt.kernels.types import Bools, Floats, Ints, Records, UInt32s
from gbt.model.tree import NO_SETS, Tree

NO_NODES = np.empty(0, np.int64)
ROOT = np.zeros(1, np.int64)  # as a batch
FIRST_NODES = 256  # Room for more is made when a tree needs it.
LONG_TREE = 2**22  # On so many values a tree pauses whenever it has doubled, to let Ctrl-C in.
FIRST_TRACE = 2**19  # the most candidates that a trace has room for at its first try
ColumnsType = TypeVar("ColumnsType", bound=Columns)


class Splitter(Generic[ColumnsType]):
    """Grows one tree at a time, in arrays that it reuses. A subclass has a kernel and `work`.

    Wherever a method takes `drawn`, that is bool [node, feature]: the columns that each node may
    split on. It may have rows to spare, or just one row, which then holds for all the nodes.
    """

    batch_size = 256  # the most nodes that one step searches
    talks_in_steps = False  # whether `advance` talks to other machines, which takes Python
    compiles_retries = True  # even if they are not wanted, so that one kernel serves all models
    kernel: jit.kernel
    sapling: loop.Sapling
    variant: Hashable  # what tells the types of a subclass's own arrays apart

    def __init__(self, data: Data, settings: Settings, stats: Ints) -> None:
        self.data = data
        self.settings = settings
        self.stats = stats
        self.n_tasks = this_thread.n_tasks
        self.columns: ColumnsType | None = None
        # The most categories in any column, and one more for the bin of its missing values.
        self.n_categories = max(map(len, data.schema.categories.values()), default=0) + 1
        self.rows = buffers.new_rows(data.n_rows, 0)
        self.growth = buffers.empty_growth(settings.lanes, self.n_categories)
        self.all_columns = np.ones((1, data.n_features), bool)
        self.draws = ColumnDraws(settings, data.n_features, self.batch_size)
        self.queue = buffers.empty_queue(settings)
        self.retries: Retries | None = None
        self.is_long = data.n_values > LONG_TREE

    # Making room.

    def load(self, columns: ColumnsType) -> None:
        """Search these columns from now on. Global proposals load new ones for each tree."""
        self.columns = columns
        self.layout: Layout = columns.layout
        settings = self.settings
        is_oblivious = settings.growth == "oblivious"
        self.search = buffers.new_search(
            settings, self.layout.features, self.n_tasks, self.batch_size, self.n_categories
        )
        self.rules = self.search.rules[0]  # A write to this record reaches the kernels.
        self.purpose: tuple[int, bool] | None = None  # as `set_purpose` last set it
        self.counts = self.search.counters["scored"], self.search.counters["faults"]
        retries = new_retries(settings, self.search, self.rows, self.all_columns)
        self.retries = retries if retries.are_wanted or self.compiles_retries else None
        if columns.has_sets:
            n_ranks = len(self.layout.values) if is_oblivious else 0
            categories = buffers.new_categories(
                n_ranks, self.n_tasks, self.n_categories, settings.lanes
            )
            self.search = self.search._replace(categories=categories)
        # A search tries several orders of categories only if it has a log. An oblivious one will
        # need it later, and making it now spares compiling the kernel both with it and without.
        if is_oblivious or (settings.tries_orders and columns.has_sets):
            self.prepare_scan_log()
        if len(self.growth.nodes):
            self.sapling = self.sapling._replace(batch_size=self.batch_size)

    def prepare_scan_log(self, **arrays: np.ndarray) -> ScanLog:
        """Make room for the plain scan, and give the `ScanLog` these arrays to write to."""
        scan_log = self.search.scan_log or buffers.new_scan_log(self.layout.features, self.n_tasks)
        scan_log = scan_log._replace(**arrays)
        self.search = self.search._replace(scan_log=scan_log)
        return scan_log

    def reserve(self, n_nodes: int) -> None:
        """Make room for so many nodes."""
        self.growth = Growth._make(buffers.lengthened(array, n_nodes) for array in self.growth)
        self.rows = self.rows._replace(spans=buffers.lengthened(self.rows.spans, n_nodes))
        self.gains: Floats = self.growth.splits["gain"]  # -inf for a node that has no split
        self.depths: Ints = self.growth.nodes["depth"]
        self.queue = buffers.longer_queue(self.queue, n_nodes)
        self.sapling = loop.Sapling(
            growth=self.growth,
            spans=self.rows.spans,
            queue=self.queue,
            draws=self.draws.arrays,
            drawn=self.draws.of_batch,
            node_numbers=np.arange(n_nodes),
            max_depth=self.settings.max_depth,
            max_leaves=self.settings.max_leaves,
            batch_size=self.batch_size,
        )
        if self.retries is not None:
            self.retries = self.retries._replace(rows=self.rows)

    def drop_scratch(self) -> None:
        """Give back the memory that only the last tree's nodes needed."""

    # Growing a tree.

    def start(
        self, columns: ColumnsType, problem: Problem, root: Root, category_cost: float
    ) -> None:
        """Begin a new tree, with the drawn rows in its root."""
        if self.columns is not columns:
            self.load(columns)
        if not len(self.growth.nodes):
            self.reserve(FIRST_NODES)
        self.problem = problem
        self.n_hessians = root.n_hessians
        self.places_all_rows = not len(problem.sample.idle)
        self.draws.start(problem.key, problem.columns)
        if self.retries is not None:
            self.retries = for_tree(self.retries, self.settings, problem)
        search = self.search
        search.units[:] = root.units
        per_tree = root.lightest_h, problem.key, category_cost, float(self.settings.min_split_gain)
        begin_search.unchecked(search.rules, search.counters, search.units, *per_tree)
        self.set_purpose(BEST)
        self.set_root(problem.sample.rows, root.totals, -problem.max_weight, problem.max_weight)

    def set_root(self, rows: UInt32s, totals: Ints | list[int], lower: float, upper: float) -> None:
        """Make the tree a single leaf of these rows, whose weight has these bounds."""
        self.n_nodes = 1
        self.growth.sums[0] = totals
        bounds = float(lower), float(upper)
        plant_root.unchecked(self.growth, self.rows, rows, *bounds, n_rows=len(rows))
        if self.settings.scoring.criterion is not None:  # Interpreting changes its address.
            self.rules["criterion"] = self.settings.scoring.address()

    def set_purpose(self, purpose: int) -> None:
        """Say what the next searches are for. Any purpose but BEST needs a `ScanLog`."""
        if self.purpose == (purpose, this_thread.interprets):
            return
        self.purpose = None  # in case of a Ctrl-C
        scoring = self.settings.scoring
        is_bounded = purpose == BEST and self.settings.uses_bounds
        self.rules["purpose"] = purpose
        self.rules["ceiling"] = scoring.ceiling if is_bounded else 0.0
        self.rules["is_gini"] = scoring.is_gini and is_bounded
        if purpose != BEST and self.search.scan_log is None:
            self.prepare_scan_log()
        self.purpose = purpose, this_thread.interprets

    def grow(self, review: loop.Review | None, stand_in: PythonSplitter | None = None) -> None:
        """Run the growth loop to its end. It is compiled, unless Python has a turn in each step.

        A `stand_in` is asked for the steps in this splitter's place, and sees to any retries.
        """
        n_nodes = 0
        pause_at = 0
        while n_nodes >= pause_at:
            # A step at most doubles the nodes, so the loop goes on while half of the room is free.
            if 2 * n_nodes >= len(self.gains):
                self.reserve(2 * len(self.gains))
            if n_nodes:
                stop_if_asked()
            pause_at = len(self.gains) // 2
            if self.is_long:
                pause_at = min(pause_at, 2 * n_nodes or 1)
            if review is not None or self.talks_in_steps:
                steps = Steps(None, None, stand_in or self)
                retries = None if stand_in else self.retries
                n_nodes = loop.grow(self.sapling, steps, retries, review, n_nodes, pause_at)
            else:
                whole_tree = loop.WHOLE_TREE, NO_NODES, NO_NODES, self.all_columns
                n_nodes = self._run_kernel(n_nodes, pause_at, *whole_tree)
        self.n_nodes = n_nodes

    def run_step(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        """Run these phases of one step on one batch, on this machine."""
        self._run_kernel(0, 0, phases, parents, nodes, drawn)

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        """The same, together with any other machines."""
        self.run_step(phases, parents, nodes, drawn)

    def _run_kernel(self, *request: object) -> int:
        search = self.search
        retries = self.retries
        # The kernel is compiled once for each of these combinations of argument types.
        variant = self.variant, search.categories is None, search.scan_log is None, retries is None
        n_nodes: int = self.kernel.unchecked(
            self.work(), self.sapling, retries, *request, variant=variant
        )
        return n_nodes

    def work(self) -> tuple[object, ...]:
        """The arrays that the kernel's steps work in."""
        raise NotImplementedError

    # For a chooser. See `gbt.growth.choosing.choices`.

    def part_again(self, parent: int, goes_left: Callable[[UInt32s], Bools]) -> None:
        """Hand a node's rows to its children by another rule, before those are searched."""
        left = self.growth.nodes["left"][parent]
        for order, _, spans in self.moved_rows():
            start, stop = spans[parent].tolist()
            rows = np.sort(order[start:stop])
            is_left = goes_left(rows)
            middle = start + np.count_nonzero(is_left)
            order[start:middle] = rows[is_left]
            order[middle:stop] = rows[~is_left]
            spans[left : left + 2] = (start, middle), (middle, stop)

    def skip_search(self, parents: Ints, nodes: Ints) -> None:
        """In place of the search of new nodes, do only what a search further down will need."""
        self.advance(SEARCH, parents, nodes, ~self.all_columns)

    # Searching nodes again.

    def search_nodes(self, nodes: Ints, drawn: Bools, purpose: int = BEST) -> None:
        """Search nodes that exist already."""
        self.set_purpose(purpose)
        for start in range(0, len(nodes), self.batch_size):
            batch = slice(start, start + self.batch_size)
            self.advance(SEARCH, NO_NODES, nodes[batch], drawn[batch] if len(drawn) > 1 else drawn)
        self.set_purpose(BEST)

    def trace(self, drawn: Bools, node: int = 0) -> Records:
        """Search a node, and return all its candidates as CANDIDATE records."""
        features = self.layout.features[drawn[0]]
        n_rows = self.rows.spans[node, 1] - self.rows.spans[node, 0]
        most = features["size"].clip(0, n_rows) * (1 + (features["missing"] >= 0))
        room = min(most.sum(), FIRST_TRACE // self.n_tasks)
        counts = self.search.counters["traced"]
        while True:  # A search that runs out of room still counts, so the next one has enough.
            trace = np.empty((self.n_tasks, room), CANDIDATE)
            self.prepare_scan_log(trace=trace)
            counts[:] = 0
            self.search_nodes(ROOT + node, drawn, TRACE)
            if counts.max() <= room:
                break
            room = counts.max()
        self.prepare_scan_log(trace=np.empty((self.n_tasks, 0), CANDIDATE))
        return np.concatenate([of_task[:count] for of_task, count in zip(trace, counts)])

    def thresholds_of(self, trace: Records) -> Floats:
        """The threshold of each candidate of the last trace."""
        thresholds = np.empty(len(trace))
        trace_thresholds(trace, *self.layout, thresholds)
        return thresholds

    # Pruning.

    def charge_gamma(self) -> None:
        """Take γ off the gains of a tree that was grown without it, and off any later search's."""
        self.rules["gamma"] = self.settings.min_split_gain
        self.gains[: self.n_nodes] -= self.settings.min_split_gain

    def keep_nodes(self, kept: Ints, keeps_split: Bools) -> None:
        """Keep only these nodes, numbered in their order. Not all of them keep their splits."""
        new_numbers = np.zeros(self.n_nodes, np.int64)
        new_numbers[kept] = np.arange(len(kept))
        self.n_nodes = len(kept)
        moved_rows = self.moved_rows()
        for array in *self.growth, *(rows.spans for rows in moved_rows):
            array[: self.n_nodes] = array[kept]

        nodes = self.growth.nodes[: self.n_nodes]
        is_cut = (nodes["left"] > 0) & ~keeps_split[kept]
        nodes["parent"][1:] = new_numbers[nodes["parent"][1:]]
        nodes["left"] = np.where(is_cut, 0, new_numbers[nodes["left"]])

        # A new leaf's rows lie as its descendants had them, but a leaf's rows must ascend.
        for rows in moved_rows:
            for start, stop in rows.spans[: self.n_nodes][is_cut].tolist():
                rows.order[start:stop].sort()

    # Sharing the search among machines. See `gbt.growth.distributed`.

    def take_share_of_columns(self, rank: int, n_machines: int) -> Bools:
        """Choose the features that this machine searches, and return a flag for each feature."""
        return np.arange(self.data.n_features) % n_machines == rank

    def from_all_columns(self, partial: Ints) -> Ints:
        """Complete an array that is 0 for the columns that other machines search."""
        return partial

    def count_candidates(self) -> list[int]:
        """How many candidates this tree scored, and how many of their gains were faulty."""
        scored, faults = self.counts
        return [sum(scored.tolist()), sum(faults.tolist())]

    # Reading the grown tree.

    def finish(self, rate: float, output: int, values_around: Callable[[Records], Floats]) -> Tree:
        """The grown tree, with its weights multiplied by `rate`."""
        settings = self.settings
        features, values, is_exact = self.layout
        rate = float(rate)  # If it were an int, `unchecked` would truncate every later rate.
        nodes = np.empty(self.n_nodes, TREE_NODE)
        n_sets = write_tree.unchecked(
            self.growth, self.search.rules, features, self.rows.spans, values, is_exact, rate, nodes
        )
        sets = NO_SETS
        if n_sets:
            sets = self.growth.category_sets[: self.n_nodes][nodes["categories"] >= 0]
        if self.data.comm.size > 1:
            nodes["n"] = self.data.comm.sum(nodes["n"].copy())

        # A tree of classes or of vector leaves has several values in each node.
        is_vector = settings.n_scores > 0
        node_values = None
        if is_vector:
            g, h = self.vector_sums(self.growth.sums[: self.n_nodes])
            node_values = vector_values(g, h, settings.reg_lambda, settings.reg_alpha, rate)
        elif settings.n_classes:
            sums = self.growth.sums[: self.n_nodes]
            node_values = sums[:, STATISTICS : STATISTICS + settings.n_classes] / sums[:, H, None]
        neighbours = values_around(nodes)
        nodes.setflags(write=False)  # This spares the tree a read-only view of them.
        return Tree(
            nodes, sets, node_values, output, self.data.schema, is_vector, _neighbours=neighbours
        )

    def vector_sums(self, sums: Ints) -> tuple[Floats, Floats]:
        """From integer sums: each score's G, and each one's H or else the one that they share."""
        statistics = (sums * self.search.units)[..., STATISTICS:]
        n_scores = self.settings.n_scores
        return statistics[..., :n_scores], statistics[..., n_scores : n_scores + self.n_hessians]

    def rows_by_leaf(self, tree: Tree) -> tuple[Ints, UInt32s, Ints]:
        """The leaves, the drawn rows, and for each row the position of its leaf among those."""
        leaves = np.flatnonzero(tree.nodes["left"] < 0)
        starts, stops = self.rows.spans[leaves].T
        left_to_right = np.argsort(starts)
        positions = np.repeat(left_to_right, (stops - starts)[left_to_right])
        return leaves, self.rows.order[: len(positions)], positions

    def moved_rows(self) -> list[Rows]:
        """The rows that each split hands to its children: the drawn ones, and perhaps the rest."""
        return [self.rows]

    def placed_rows(self) -> list[Rows] | None:
        """All the rows, sorted into the leaves of the last tree; or None if it cannot tell."""
        return self.moved_rows() if self.places_all_rows else None

    def add_scores(self, tree: Tree, score: Floats) -> bool:
        """Add the last tree to every row's score. Returns False if that needs the predictor."""
        placed = self.placed_rows()
        if placed is None:
            return False
        n_rows = len(score)
        n_tasks = self.n_tasks if n_rows >= jit.SHARED_ROWS else 1
        for order, _, spans in placed:
            add_leaves.unchecked(tree.nodes, order, spans, score, n_tasks, n_rows=n_rows)
        return True
