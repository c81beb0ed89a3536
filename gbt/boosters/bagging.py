"""Forests: independent trees on bootstrap samples. A single tree is a forest of one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import as_sample, resample
from gbt.core.ranks import group_quantiles
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem, Sample
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.kernels.types import Floats, UInt32s
from gbt.model.ensemble import MEAN, Ensemble, Round
from gbt.objectives.metrics import read_metrics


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
        one_group = np.zeros(len(data.rows), np.int64)
        medians = [
            group_quantiles(target, data.active_weights, one_group, 1, 0.5, data.comm)
            for target in data.active(data.y)
        ]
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
        now = self.now(index, g, ones if h is None else h, score)
        return self.make_problems(sample, now, "tree")

    def grow(self, grower: Grower, problems: list[Problem]) -> Round:
        new_round = Round([])
        for output, problem in enumerate(problems):
            tree = self.fitter.fit(grower, problem, 1.0, output)
            if not self.n_classes:
                n_targets = tree.values.shape[1]
                centres = self.centres[output : output + n_targets, 0]
                tree = tree._with_node_values(tree.values + centres)
            new_round.trees.append(tree)
            new_round.scored += grower.scored
        return new_round


@dataclass
class OutOfBag:
    """Running sums over the trees that did not draw each row."""

    total: Floats  # [output, row] their predictions
    n_trees: Floats  # [row] how many they are
    n_rounds: int = 0  # how many of the forest's rounds have been added


class Bagging(PlainTrees):
    """Breiman (1996 and 2001). The columns that a node draws are the grower's business."""

    combine = MEAN

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self.growers: list[Grower] = []
        self.out_of_bag: OutOfBag | None = None

    def sample(self, index: int) -> Sample:
        """The bootstrap sample of round `index`. A row's weight is how often it was drawn."""
        data = self.data
        if not self.config.bootstrap:
            return as_sample(data, None)
        wanted = self.config.max_samples
        is_count = isinstance(wanted, int | np.integer)
        n_draws = int(wanted or 0) if is_count else round((wanted or 1) * data.n_active)
        chances = (data.weights > 0).astype(float) if len(data.weights) else np.ones(data.n_rows)
        return as_sample(data, resample(chances, max(1, n_draws), self.key("rows", index)))

    def problems(self, rate: float, ahead: int = 0) -> list[Problem]:
        index = len(self.stage.rounds) + ahead
        return self.on_targets(self.sample(index), index)

    def advance(self, most: int, rate: float) -> list[Round]:
        """The trees are independent, so each thread grows one. A lone tree has all the threads."""
        count = min(most, this_thread.n_tasks)
        while len(self.growers) < count:
            self.growers.append(Grower(self.source, self.settings))
        problems = [self.problems(rate, ahead) for ahead in range(count)]

        def grow_one(ahead: int) -> Round:
            return self.grow(self.growers[ahead], problems[ahead])

        return thread_map(grow_one, range(count), count > 1)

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
        return Bagging(config, self.table, setup.seed).sample(index).idle

    def _out_of_bag_prediction(self) -> Floats:
        """[output, row] the mean of the trees that did not draw the row, or NaN if all did."""
        if self.out_of_bag is None:
            self.out_of_bag = OutOfBag(np.zeros_like(self.stage.total), np.zeros(self.data.n_rows))
        sums = self.out_of_bag
        for index in range(sums.n_rounds, len(self.stage.rounds)):
            left_out = self._rows_left_out(index)
            trees = self.stage.rounds[index].trees
            predicted = self.table.add_trees(trees, [1.0] * len(trees), np.zeros_like(sums.total))
            sums.total[:, left_out] += predicted[:, left_out]
            sums.n_trees[left_out] += 1
            sums.n_rounds = index + 1
        return sums.total / np.where(sums.n_trees > 0, sums.n_trees, np.nan)

    def extras(self) -> dict[str, float | Floats]:
        """Score each row by the trees that did not draw it."""
        if not self.config.oob_score or not self.stage.rounds:
            return {}
        prediction = self._out_of_bag_prediction()
        data = self.data.as_given
        is_judged = ~np.isnan(prediction[0])
        if len(data.weights):
            is_judged &= data.weights > 0
        score = np.nan
        if is_judged.any():
            (metric,) = read_metrics("accuracy" if self.n_classes else "r2", data)
            judged = data.subset(np.flatnonzero(is_judged))
            score = metric.measure(judged, prediction[:, is_judged])
        return {"oob_score": float(score), "oob_prediction": prediction}
