"""What every splitter keeps: the growing tree, the rows of its nodes and the scan's buffers."""

from typing import Any

import numpy as np

from gbt.data.dataset import Dataset
from gbt.data.layout import Layout
from gbt.kernels import records
from gbt.kernels.fixed_point import copy_rows
from gbt.kernels.nodes import add_leaves, write_tree
from gbt.kernels.records import CLOSE, OPEN, PARTITION, SEARCH, Growth, Rows, Search
from gbt.kernels.threads import team
from gbt.settings import Problem, Sample, Settings
from gbt.tree import NO_SETS, Tree

NO_NODES = np.empty(0, np.int64)
PAD = 16  # words between the scratch of two tasks, so that they share no cache line


def new_rows(size: int, capacity: int) -> Rows:
    return Rows(
        np.empty(size, np.uint32), np.empty(size, np.uint32), np.zeros((capacity, 2), np.int64)
    )


def resized(array: np.ndarray, length: int) -> np.ndarray:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Splitter:
    """Grows one tree at a time, in buffers that it reuses. Subclasses run the kernels."""

    batch = 256  # the most nodes that one kernel call searches

    def __init__(self, data: Dataset, settings: Settings, stats: np.ndarray) -> None:
        self.data, self.settings, self.stats, self.tasks = data, settings, stats, team.size
        self.tracing = settings.growth == "oblivious"
        self.traced: list[np.ndarray] = []
        self.columns: Any = None
        self.most_categories = max(map(len, data.schema.categories.values()), default=0) + 1
        lanes, words = settings.lanes, (self.most_categories + 63) // 64
        self.rows = new_rows(data.n_rows, 0)
        self.growth = Growth(
            np.zeros(0, records.NODE),
            np.zeros((0, lanes), np.int64),
            np.zeros(0, records.SPLIT),
            np.zeros((0, lanes), np.int64),
            np.zeros((0, words), np.int64),
        )
        self.all_columns = np.ones((1, data.n_features), bool)

    def load(self, columns: Any) -> None:
        """Search these binned or presorted columns from now on."""
        self.columns = columns
        self.layout: Layout = columns.layout
        own, tasks, lanes = self.settings, self.tasks, self.settings.lanes
        rules = np.zeros(1, records.RULES)
        rules["reg_lambda"], rules["reg_alpha"] = own.reg_lambda, own.reg_alpha
        rules["min_samples"], rules["min_weight"] = own.min_samples_leaf, own.min_child_weight
        rules["gamma"], rules["smoothing"] = own.min_split_gain, own.category_smoothing
        rules["criterion"], rules["n_classes"] = own.criterion, own.n_classes
        rules["noise"], rules["gini"] = own.gain_noise, own.gini
        self.rules = rules[0]
        ranked = self.tracing and self.most_categories > 1
        self.search = Search(
            rules=rules,
            features=self.layout.features,
            monotone=np.zeros(self.data.n_features, np.int64)
            if own.monotone is None
            else own.monotone,
            drawn=self.all_columns,
            ranks=np.zeros(len(self.layout.values) if ranked else 0, np.int64),
            best=np.zeros((tasks, self.batch), records.SPLIT),
            best_sums=np.zeros((tasks, self.batch, lanes), np.int64),
            best_members=np.zeros((tasks, self.batch, self.growth.members.shape[1]), np.int64),
            running=np.zeros((tasks, lanes + PAD), np.int64),
            real=np.zeros((tasks, max(2 * lanes, self.most_categories) + PAD)),
            ordered=np.zeros((tasks, self.most_categories + PAD, lanes), np.int64),
            ordered_bins=np.zeros((tasks, self.most_categories + PAD), np.int64),
            trace=np.empty((tasks, 0), records.CANDIDATE),
            counters=np.zeros((tasks, PAD), np.int64),
            feature_gains=np.empty((0, 0)),
        )

    def reserve(self, capacity: int) -> None:
        """Make room for so many nodes."""
        self.growth = Growth(*(resized(array, capacity) for array in self.growth))
        self.rows = self.rows._replace(spans=resized(self.rows.spans, capacity))
        self.gains, self.depths = self.growth.splits["gain"], self.growth.nodes["depth"]

    def start(self, problem: Problem, totals: Any, units: list[float]) -> None:
        """Put the drawn rows in the root. `totals` are the sums of their lanes."""
        if not len(self.growth.nodes):
            self.reserve(128)
        self.rules["g_unit"], self.rules["h_unit"], self.rules["lightest"] = units
        self.rules["noise_key"], self.rules["fixed_order"] = problem.key, 0
        self.search.counters[:] = 0
        self.batches: list[np.ndarray] = []
        self.traced = []
        self.plant(problem.sample.rows, totals, -problem.max_weight, problem.max_weight)

    def plant(self, rows: np.ndarray, totals: Any, lower: float, upper: float) -> None:
        self.growth.nodes[0], self.size = (-1, 0, 0, -1, lower, upper), 1
        self.growth.sums[0], self.rows.spans[0, 1] = totals, len(rows)
        self.growth.splits[0] = (-1, 0, 0, 0, -np.inf, 0.0)
        copy_rows.unchecked(rows, self.rows.order)

    def step(self, parents: np.ndarray, first: int, drawn: np.ndarray | None) -> None:
        """Split `parents` into nodes numbered from `first`, or take up the root if there are none.

        `drawn` holds the columns to search for each new node, or one row for all, or is None
        if the new nodes will stay leaves.
        """
        count = 2 * len(parents) or 1
        if count > self.batch:
            for start in range(0, count, self.batch):
                stop = start + self.batch
                own = drawn if drawn is None or len(drawn) == 1 else drawn[start:stop]
                self.step(parents[start // 2 : stop // 2], first + start, own)
            return
        if first + count > len(self.gains):
            self.reserve(2 * (first + count))
        phases, self.size = OPEN | PARTITION if first else 0, first + count
        if first:
            self.batches.append(parents)
        if drawn is None:
            self.advance(phases | CLOSE, parents, first, count)
            return
        if drawn is not self.search.drawn:
            self.search = self.search._replace(drawn=drawn)
        if self.tracing:
            self._trace(phases | SEARCH, parents, first, count)
        else:
            self.advance(phases | SEARCH, parents, first, count)

    def worth_searching_again(self, first: int, count: int) -> np.ndarray:
        """The new nodes that found no split, though they have enough rows of several classes."""
        batch = slice(first, first + count)
        sums, sizes = self.growth.sums[batch], np.diff(self.rows.spans[batch])[:, 0]
        mixed = sums[:, records.CLASSES :].max(axis=1, initial=0) < sums[:, records.H]
        large = sizes >= 2 * self.settings.min_samples_leaf
        return first + np.flatnonzero(mixed & large & (self.gains[batch] == -np.inf))

    def search_again(self, node: int, drawn: np.ndarray) -> None:
        self.search = self.search._replace(drawn=drawn)
        (self._trace if self.tracing else self.advance)(SEARCH, NO_NODES, node, 1)

    def _trace(self, phases: int, parents: np.ndarray, first: int, count: int) -> None:
        room = 2 * self.most_buckets(count)  # each boundary, with the missing on either side
        if self.search.trace.shape[1] < room:
            trace = np.empty((self.tasks, room), records.CANDIDATE)
            self.search = self.search._replace(trace=trace)
        written = self.search.counters[:, records.TRACED]
        written[:] = 0
        self.advance(phases, parents, first, count)
        if written.max() > self.search.trace.shape[1]:
            raise RuntimeError("the scan found more candidates than its trace has room for")
        self.traced += [own[:size].copy() for own, size in zip(self.search.trace, written)]

    def take_trace(self) -> np.ndarray:
        """The candidates scored since the last call, as CANDIDATE records."""
        traced, self.traced = self.traced, []
        return np.concatenate(traced)

    def most_buckets(self, count: int) -> int:
        """A bound on the buckets that `count` nodes have between them."""
        raise NotImplementedError

    def advance(self, phases: int, parents: np.ndarray, first: int, count: int) -> None:
        """Run the phases of one step on one batch."""
        raise NotImplementedError

    def tally(self) -> list[int]:
        """How many candidates this tree scored, and for how many the gain was not a number."""
        totals = self.search.counters.sum(axis=0).tolist()
        return [totals[records.SCORED], totals[records.FAULTS]]

    def finish(self, size: int, rate: float, output: int) -> Tree:
        """The grown tree of `size` nodes, with its weights multiplied by `rate`."""
        nodes, sets, votes = np.empty(size, records.TREE_NODE), NO_SETS, None
        values, exact = self.layout.values, self.layout.exact
        rate = float(rate)  # a user's int would have `unchecked` truncate every later rate
        if write_tree.unchecked(
            self.growth, self.search, self.rows.spans, values, exact, rate, nodes
        ):
            sets = self.growth.members[:size][nodes["categories"] >= 0]
        if self.settings.n_classes:
            sums = self.growth.sums[:size]
            classes = sums[:, records.CLASSES : records.CLASSES + self.settings.n_classes]
            votes = classes / sums[:, [records.H]]
        if self.data.comm.size > 1:
            nodes["n"] = self.data.comm.sum(nodes["n"].copy())
        return Tree(nodes, sets, votes, output, self.data.schema)

    def rows_by_leaf(self, tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leaves, the drawn rows, and the place of each row's leaf among the leaves."""
        leaves = np.flatnonzero(tree.nodes["left"] < 0)
        starts, stops = self.rows.spans[leaves].T
        order = np.argsort(starts)
        places = np.repeat(order, (stops - starts)[order])
        return leaves, self.rows.order[: len(places)], places

    def add_scores(self, tree: Tree, sample: Sample, score: np.ndarray) -> bool:
        """Add the tree to every row's score, unless that takes the predictor."""
        if len(sample.idle):
            return False
        add_leaves.unchecked(tree.nodes, self.rows, score, self.tasks)
        return True
