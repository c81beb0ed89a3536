"""What every splitter keeps: the growing tree, the rows of its nodes and the scan's buffers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gbt.data.checked import Data
from gbt.data.layout import Layout, cell_counts
from gbt.growth.settings import Problem, Root, Sample, Settings
from gbt.kernels import records
from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.data.sorting import DIGITS
from gbt.kernels.records import BEST, CLOSE, OPEN, PARTITION, SEARCH, STATISTICS, Growth, Rows
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.search.nodes import add_leaves, write_tree
from gbt.model.tree import NO_SETS, Tree

NO_NODES, ROOT = np.empty(0, np.int64), np.zeros(1, np.int64)
FIRST_TRACE = 2**19  # candidates
PAD = 16  # words between the scratch of two tasks, so that they share no cache line


def new_rows(size: int, capacity: int) -> Rows:
    order, spare = np.empty((2, size), np.uint32)
    return Rows(order, spare, np.zeros((capacity, 2), np.int64))


def resized(array: np.ndarray, length: int) -> np.ndarray:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Splitter:
    """Grows one tree at a time, in buffers that it reuses. Subclasses run the kernels."""

    batch = 256  # the most nodes that one kernel call searches

    def __init__(self, data: Data, settings: Settings, stats: np.ndarray) -> None:
        self.data, self.settings, self.stats, self.tasks = (
            data,
            settings,
            stats,
            this_thread.n_tasks,
        )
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
        settings, tasks, lanes = self.settings, self.tasks, self.settings.lanes
        rules, features = np.zeros(1, records.RULES), self.layout.features.copy()
        for name, value in dict(
            settings.scoring._replace(criterion=0)._asdict(),  # type: ignore[arg-type]
            reg_lambda=settings.reg_lambda,
            reg_alpha=settings.reg_alpha,
            gamma=settings.min_split_gain,
            min_samples=settings.min_samples_leaf,
            min_weight=settings.min_child_weight,
            smoothing=settings.category_smoothing,
            noise=settings.gain_noise,
            n_scores=settings.n_scores,
            tries_orders=settings.tries_orders,
        ).items():
            rules[name] = value
        self.rules, is_level = rules[0], settings.growth == "oblivious"
        features["monotone"] = 0 if settings.monotone is None else settings.monotone
        best = records.Best(
            np.zeros((tasks, self.batch), records.SPLIT),
            np.zeros((tasks, self.batch, lanes), np.int64),
            np.zeros((tasks, self.batch, self.growth.members.shape[1]), np.int64),
        )
        self.ranks = np.zeros(len(self.layout.values) * is_level, np.int64)
        space = tasks, self.most_categories + PAD
        categories = records.Categories(
            self.ranks, np.zeros(space), np.zeros((*space, lanes), np.int64), np.zeros(space, "i8"),
            spare=np.empty((tasks, 3, space[1] + DIGITS), np.int64),
        )  # fmt: skip
        self.search = records.Search(
            rules, features, units=np.zeros(lanes), best=best,
            running=np.zeros((tasks, lanes + PAD), np.int64),
            real=np.zeros((tasks, 2 * lanes + PAD)),
            tallies=np.zeros(tasks, records.TALLY),
            categories=categories if columns.has_sets else None,
            scan_log=None,
        )  # fmt: skip
        after = self.search.real[:, 2 * settings.scoring.n_read :]  # see `vector_gain`
        after[:, :3] = settings.reg_lambda, settings.reg_alpha, settings.n_scores
        if is_level:
            self.open_ledger()

    def set_purpose(self, purpose: int) -> None:
        """Say what the next searches are for. Any purpose but BEST takes the plain scan."""
        rules, pruned = self.rules, purpose == BEST and self.settings.pruned
        criterion = self.settings.scoring.criterion
        rules["purpose"], rules["criterion"] = purpose, criterion.address() if criterion else 0
        rules["ceiling"], rules["slope"] = self.settings.scoring[-2:] if pruned else (0, 0)
        if not pruned and self.search.scan_log is None:
            self.open_ledger()

    def open_ledger(self, **pages: np.ndarray) -> records.ScanLog:
        """Make room for the plain scan, and for what a search is to write down."""
        scan_log = self.search.scan_log or records.ScanLog(
            np.empty((self.tasks, 2, cell_counts(self.layout.features).max()), records.SCORE),
            trace=np.empty((self.tasks, 0), records.CANDIDATE),
            level=np.empty((2, 0), np.int64),
            starts=np.append(0, (self.layout.features["size"][:-1] + 1).cumsum()),
            feature_gains=np.empty((0, 0)),
        )
        scan_log = scan_log._replace(**pages)
        self.search = self.search._replace(scan_log=scan_log)
        return scan_log

    def reserve(self, capacity: int) -> None:
        """Make room for so many nodes."""
        self.growth = Growth(*(resized(array, capacity) for array in self.growth))
        self.rows = self.rows._replace(spans=resized(self.rows.spans, capacity))
        self.gains, self.depths = self.growth.splits["gain"], self.growth.nodes["depth"]
        self.numbers = np.arange(capacity)

    def start(self, columns: Any, problem: Problem, root: Root, category_cost: float) -> None:
        """Put the drawn rows in the root."""
        if self.columns is not columns:
            self.load(columns)
        if not len(self.growth.nodes):
            self.reserve(128)
        rules, self.search.units[:], self.n_h = self.rules, root.units, root.n_h
        rules["g_unit"], rules["h_unit"], rules["lightest"] = *root.units[:2], root.lightest
        rules["noise_key"], rules["category_cost"] = problem.key, category_cost
        self.search.tallies.view(np.int64).fill(0)
        self.set_purpose(BEST)
        self.batches: list[np.ndarray] = []
        self.problem = problem
        self.set_root(problem.sample.rows, root.totals, -problem.max_weight, problem.max_weight)

    def set_root(self, rows: np.ndarray, totals: Any, lower: float, upper: float) -> None:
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
        nodes = self.numbers[first : self.size]
        if drawn is None:
            self.advance(phases | CLOSE, parents, nodes, self.all_columns)
        else:
            self.advance(phases | SEARCH, parents, nodes, drawn)

    def advance(
        self, phases: int, parents: np.ndarray, nodes: np.ndarray, drawn: np.ndarray
    ) -> None:
        """Run the phases of one step on one batch."""
        raise NotImplementedError

    def search_nodes(self, nodes: np.ndarray, drawn: np.ndarray, purpose: int = BEST) -> None:
        """Search nodes that exist already."""
        self.set_purpose(purpose)
        for start in range(0, len(nodes), self.batch):
            batch = slice(start, start + self.batch)
            self.advance(SEARCH, NO_NODES, nodes[batch], drawn[batch] if len(drawn) > 1 else drawn)
        self.set_purpose(BEST)

    def trace(self, drawn: np.ndarray) -> np.ndarray:
        """The root's candidates, as CANDIDATE records. A search that lacks room counts them."""
        counts, features = self.search.tallies["traced"], self.layout.features[drawn[0]]
        most = features["size"].clip(0, self.rows.spans[0, 1]) * (1 + (features["missing"] >= 0))
        room = min(most.sum(), FIRST_TRACE // self.tasks)
        while True:
            scan_log = self.open_ledger(trace=np.empty((self.tasks, room), records.CANDIDATE))
            counts[:] = 0
            self.search_nodes(ROOT, drawn, records.TRACE)
            if counts.max() <= room:
                break
            room = counts.max()
        self.open_ledger(trace=scan_log.trace[:, :0].copy())
        return np.concatenate([rows[:count] for rows, count in zip(scan_log.trace, counts)])

    def drop_scratch(self) -> None:
        """Give back the memory that only the last tree's nodes needed."""

    def combined(self, found: np.ndarray) -> np.ndarray:
        """The sum of what was found for each column, by whichever machine searched it."""
        return found

    def fix_category_order(self) -> None:
        """Keep each feature's order of categories as the root finds it, for the whole tree."""
        self.ranks[:], self.rules["fixed_order"] = 0, 0
        self.search_nodes(ROOT, self.data.categorical[None], records.TRACE)
        self.ranks[:], self.rules["fixed_order"] = self.combined(self.ranks), 1
        features = self.search.features
        for first, size in features[features["monotone"] != 0][["first", "size"]].tolist():
            self.ranks[first : first + size] = np.arange(1, size + 1)

    def sum_level(
        self, nodes: np.ndarray, drawn: np.ndarray, scale: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """[cut, missing left then right] summed gains, and where each feature's cuts start."""
        cuts = int((self.layout.features["size"] + 1).sum())
        scan_log = self.open_ledger(level=np.zeros((2, cuts), np.int64))
        self.rules["level_scale"], counted = scale, self.search.tallies.copy()
        self.search_nodes(nodes, drawn, records.SUM_LEVEL)
        self.search.tallies[:] = counted
        return self.combined(scan_log.level).cumsum(axis=1)[::-1].T, scan_log.starts

    def take_level(self, nodes: np.ndarray, drawn: np.ndarray, cut: int, missing_left: int) -> None:
        """Make one cut of the drawn column the split of each node that can take it."""
        self.rules["level_cut"], self.rules["level_missing_left"] = cut, missing_left
        counted = self.search.tallies.copy()
        self.search_nodes(nodes, drawn, records.TAKE_LEVEL)
        self.search.tallies[:] = counted

    def worth_searching_again(self, nodes: np.ndarray) -> np.ndarray:
        """The nodes that found no split, though they have enough rows of several classes."""
        nodes = nodes[self.gains[nodes] == -np.inf]
        if not len(nodes):
            return nodes
        spans, sums = self.rows.spans[nodes], self.growth.sums[nodes]
        is_large = spans[:, 1] - spans[:, 0] >= 2 * self.settings.min_samples_leaf
        heaviest = sums[:, STATISTICS:][:, : self.settings.n_classes].max(axis=1, initial=0)
        return nodes[is_large & (heaviest < sums[:, records.H])]

    def tally(self) -> list[int]:
        """How many candidates this tree scored, and for how many the gain was not a number."""
        return [sum(self.search.tallies[name].tolist()) for name in ("scored", "faults")]

    def finish(
        self, size: int, rate: float, output: int, find_gaps: Callable[[np.ndarray], np.ndarray]
    ) -> Tree:
        """The grown tree of `size` nodes, with its weights multiplied by `rate`."""
        nodes, sets, votes = np.empty(size, records.TREE_NODE), NO_SETS, None
        features, values, exact = self.layout
        rules, spans = self.search.rules, self.rows.spans
        rate = float(rate)  # a user's int would have `unchecked` truncate every later rate
        if write_tree.unchecked(self.growth, rules, features, spans, values, exact, rate, nodes):
            sets = self.growth.members[:size][nodes["categories"] >= 0]
        if self.settings.n_classes:
            sums = self.growth.sums[:size]
            votes = sums[:, STATISTICS:][:, : self.settings.n_classes] / sums[:, [records.H]]
        if self.settings.n_scores:
            (g, h), alpha = self.vector_sums(self.growth.sums[:size]), self.settings.reg_alpha
            votes = rate * (g.clip(-alpha, alpha) - g) / (h + self.settings.reg_lambda).clip(1e-300)
        if self.data.comm.size > 1:
            nodes["n"] = self.data.comm.sum(nodes["n"].copy())
        is_vector = self.settings.n_scores > 0
        return Tree(nodes, sets, votes, output, self.data.schema, is_vector, _gaps=find_gaps(nodes))

    def vector_sums(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each score's G, and its H or the one that all share."""
        real, count = (sums * self.search.units)[..., STATISTICS:], self.settings.n_scores
        return real[..., :count], real[..., count : count + self.n_h]

    def rows_by_leaf(self, tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leaves, the drawn rows, and the place of each row's leaf among the leaves."""
        leaves = np.flatnonzero(tree.nodes["left"] < 0)
        starts, stops = self.rows.spans[leaves].T
        order = np.argsort(starts)
        places = np.repeat(order, (stops - starts)[order])
        return leaves, self.rows.order[: len(places)], places

    def place_all_rows(self, sample: Sample) -> list[Rows] | None:
        """Every row, by the leaves of the tree just grown; or None if that takes the predictor."""
        return None if len(sample.idle) else [self.rows]

    def add_scores(self, tree: Tree, sample: Sample, score: np.ndarray) -> bool:
        """Add the tree to every row's score, unless that takes the predictor."""
        placed = self.place_all_rows(sample)
        for rows in placed or ():
            add_leaves.unchecked(tree.nodes, rows.order, rows.spans, score, self.row_blocks())
        return placed is not None

    def row_blocks(self) -> int:
        """Into how many ranges to cut the rows, so that one stays cached from leaf to leaf."""
        return self.tasks * max(1, self.data.n_rows // self.tasks // max(2**15, 256 * self.size))
