"""Forests: independent trees on bootstrap samples. A single tree is a forest of one."""

from dataclasses import dataclass, replace

import numpy as np

from gbt.boosters.recipe import SMALL_TABLE, Recipe
from gbt.boosters.sampling import as_sample, bootstrap, thinned_by_class
from gbt.core.cached import cached_property
from gbt.core.ranks import group_quantiles
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem, Sample
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Int32s, UInt32s
from gbt.model.ensemble import MEAN, Ensemble, Round
from gbt.model.few_trees import add_trees
from gbt.model.tree import Tree
from gbt.objectives.metrics import read_metrics
from gbt.objectives.missing_targets import require_every_target

TREES_A_TURN = 16  # for each thread, on a small table, so that the threads seldom have to meet


class PlainTrees(Recipe):
    """Trees that are fitted to the targets themselves.

    A regression tree is one Newton step on squared loss: with g = c - y and h = 1, a leaf's
    weight -G / H is the mean of y - c. So the engine grows it as it grows any other tree.
    """

    @cached_property
    def centres(self) -> Floats:
        """c for each target, as [target, 1].

        It is the median, so that targets far from 0 cost the sums no precision.
        """
        if self.n_classes:
            return np.zeros((1, 1))
        data = self.data
        targets = [(data, y) for y in data.y]
        if data.has_missing_targets:
            require_every_target(data)
            targets = [(rows, rows.y[0]) for rows in data.by_target.values()]
        medians = []
        for rows, y in targets:
            one_group = np.zeros(len(rows.rows), np.int64)
            weights = rows.active_weights
            medians.append(group_quantiles(rows.active(y), weights, one_group, 1, 0.5, rows.comm))
        return np.array(medians)

    @cached_property
    def at_centres(self) -> tuple[Floats, Floats, Floats]:
        """g, h and the score of squared loss at c. A tree of classes takes only h from here."""
        y = self.data.y
        g = np.zeros(y.shape) if self.n_classes else self.centres - y
        return g, np.ones(y.shape), np.broadcast_to(self.centres, y.shape)

    def on_targets(self, sample: Sample, index: int, h: Floats | None = None) -> list[Problem]:
        """The problems of round `index`. An `h` weighs the rows."""
        g, ones, score = self.at_centres
        offers = self.round_values(index, g, ones if h is None else h, score)
        return self.make_problems(sample, offers, "tree")

    def grow(self, grower: Grower, problems: list[Problem]) -> Round:
        new_round = Round([])
        for output, problem in enumerate(problems):
            tree = self.fitter.fit(grower, problem, 1.0, output)
            if not self.n_classes:
                if tree.vector and self.data.has_missing_targets:
                    tree = self._fill_missing_targets(tree, grower)
                n_targets = tree.values.shape[1]
                centres = self.centres[output : output + n_targets, 0]
                tree = tree._with_node_values(tree.values + centres)
            new_round.trees.append(tree)
            new_round.scored += grower.scored
            self._note_leaves(new_round, grower)
        return new_round

    def _note_leaves(self, new_round: Round, grower: Grower) -> None:
        """The round's last tree was just grown."""

    def _fill_missing_targets(self, tree: Tree, grower: Grower) -> Tree:
        """Where no row of a node has some target, the node takes its parent's mean of that."""
        leaves, rows, positions = grower.splitter.rows_by_leaf(tree)
        is_known = np.zeros(tree.values.shape, bool)
        np.logical_or.at(is_known, leaves[positions], ~np.isnan(self.data.y[:, rows].T))
        return tree._inheriting(is_known)


@dataclass
class OutOfBag:
    """Running sums over the trees that did not draw each row."""

    total: Floats  # [output, row] their predictions
    n_trees: Floats  # [row] how many they are
    errors: list[float]  # [round] the error rate, or the RMSE, once that round had been added

    @property
    def prediction(self) -> Floats:
        """[output, row] the mean of the trees that did not draw the row, or NaN if all did."""
        return self.total / np.where(self.n_trees > 0, self.n_trees, np.nan)


class Bagging(PlainTrees):
    """Breiman (1996 and 2001). The columns that a node draws are the grower's business."""

    combine = MEAN

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self.out_of_bag: OutOfBag | None = None
        self._leaves: dict[Round, list[Int32s]] = {}  # of rounds that are yet to be accepted

    def _note_leaves(self, new_round: Round, grower: Grower) -> None:
        """A splitter that had every row knows their leaves, which spares a walk down the tree."""
        placed = grower.splitter.placed_rows()
        if placed is None:
            return
        (leaves,) = np.nonzero(new_round.trees[-1].nodes["left"] < 0)
        leaf_of_row = np.empty(self.data.n_rows, np.int32)
        for order, _, spans in placed:
            starts, stops = spans[leaves].T
            has_rows = starts < stops
            # The leaves are ranges of `order`. Each one's first place gets its number and size.
            firsts = np.zeros((2, stops.max()), np.int32)
            firsts[0][starts[has_rows]] = leaves[has_rows]
            firsts[1][starts[has_rows]] = (stops - starts)[has_rows]
            leaf_of_row[order[: stops.max()]] = np.repeat(*firsts)
        self._leaves.setdefault(new_round, []).append(leaf_of_row)

    def accept(self, new_round: Round) -> float | None:
        leaves = self._leaves.pop(new_round, [])
        self.stage.add(new_round, np.array(leaves) if len(leaves) == len(new_round.trees) else None)
        return None

    def _draws(self, index: int) -> Floats | None:
        """How often the bootstrap of round `index` draws each row, if there is a bootstrap."""
        data = self.data
        if not self.config.bootstrap:
            return None
        wanted = self.config.max_samples
        is_count = isinstance(wanted, int | np.integer)
        n_draws = int(wanted or 0) if is_count else round((wanted or 1) * data.n_active)
        return bootstrap(data, n_draws, self.key("rows", index))

    def sample(self, index: int) -> Sample:
        """The rows of round `index`. A row's weight is how often it was drawn."""
        draws = self._draws(index)
        if draws is not None and self.config.class_weight is not None:
            draws = thinned_by_class(self.data, draws, self.key("rows by class", index))
        return as_sample(self.data, draws)

    def problems(self, rate: float, ahead: int = 0) -> list[Problem]:
        index = len(self.stage.rounds) + ahead
        return self.on_targets(self.sample(index), index)

    def advance(self, most: int, rate: float) -> list[Round]:
        """The trees are independent, so each thread grows its own. A lone tree has them all."""
        n_threads = this_thread.n_tasks
        if self.config.chooser is not None:  # It is Python, so threads would only wait for the GIL.
            return [self.grow(self.grower, self.problems(rate))]
        if self.has_users_code:  # A plug-in that draws rows is asked on this thread.
            problems = [self.problems(rate, ahead) for ahead in range(min(most, n_threads))]
            return self.grow_side_by_side(self.grow, problems)

        def grow_one(grower: Grower, ahead: int) -> Round:
            return self.grow(grower, self.problems(rate, ahead))

        takes_several = n_threads > 1 and self.data.n_values <= SMALL_TABLE
        count = n_threads * (TREES_A_TURN if takes_several else 1)
        return self.grow_side_by_side(grow_one, range(min(most, count)))

    def _rows_left_out(self, index: int) -> UInt32s:
        """Draw an earlier round's sample again, with the parameters that it had then."""
        setup = self.stage.rounds[index].setup
        if setup is None or setup.fingerprint != self.data.fingerprint:
            raise ValueError("oob_score needs every tree to be trained on the same data")
        config = replace(
            self.config,
            oob_score=False,
            bootstrap=setup.params["bootstrap"],
            max_samples=setup.params["max_samples"],
        )
        # A row that was drawn and then thinned out does not count, since its group may be in.
        draws = Bagging(config, self.data, setup.seed)._draws(index)
        return as_sample(self.data, draws).idle

    def _catch_up(self) -> OutOfBag:
        """Add the rounds that the out-of-bag sums lack."""
        if self.out_of_bag is None:
            total = np.zeros_like(self.stage.total)
            self.out_of_bag = OutOfBag(total, np.zeros(self.data.n_rows), [])
        sums = self.out_of_bag
        for index in range(len(sums.errors), len(self.stage.rounds)):
            left_out = self._rows_left_out(index)
            trees = self.stage.rounds[index].trees
            predicted = add_trees(
                self.data.table, trees, [1.0] * len(trees), np.zeros_like(sums.total)
            )
            sums.total[:, left_out] += predicted[:, left_out]
            sums.n_trees[left_out] += 1
            sums.errors.append(self._measure("error" if self.n_classes else "rmse", sums))
        return sums

    def _measure(self, name: str, sums: OutOfBag) -> float:
        """A metric of the rows that some tree did not draw. It is NaN if there are none."""
        data = self.data.as_given
        is_judged = sums.n_trees > 0
        if not data.active(is_judged).any():
            return np.nan
        (metric,) = read_metrics(name, data)
        return float(metric.measure(data.without(~is_judged), np.nan_to_num(sums.prediction)))

    def extras(self) -> dict[str, float | Floats]:
        """Score each row by the trees that did not draw it."""
        if not self.config.oob_score or not self.stage.rounds:
            return {}
        sums = self._catch_up()
        return {
            "oob_score": self._measure("accuracy" if self.n_classes else "r2", sums),
            "oob_prediction": sums.prediction,
            "oob_history": np.array(sums.errors),
        }
