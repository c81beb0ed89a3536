"""Forests: independent trees on bootstrap samples. A single tree is a forest of one."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gbt.boosters.recipe import Recipe
from gbt.boosters.sampling import as_sample, resample
from gbt.core.ranks import group_quantiles
from gbt.growth.grower import Grower
from gbt.growth.settings import Problem, Sample
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.model.ensemble import MEAN, Ensemble, Round
from gbt.objectives.metrics import read_metrics


class PlainTrees(Recipe):
    """Trees that are fitted to the targets themselves."""

    @cached_property
    def centres(self) -> np.ndarray:
        """Numbers are centred on their median, so that a large one costs the sums no precision."""
        data, groups = self.data, np.zeros(len(self.data.rows), np.int64)
        if self.n_classes:
            return np.zeros((1, 1))
        weights, targets = data.active_weights, data.active(data.y)
        return np.array([group_quantiles(y, weights, groups, 1, 0.5, data.comm) for y in targets])

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """g, h and the score of squared loss at the centre. Class trees take only h from here."""
        y = self.data.y
        g = np.zeros(y.shape) if self.n_classes else self.centres - y
        return g, np.ones(y.shape), np.broadcast_to(self.centres, y.shape)

    def on_targets(self, sample: Sample, index: int, h: Any = None) -> list[Problem]:
        g, ones, score = self.slopes
        return self.make_problems(
            sample, self.now(index, g, ones if h is None else h, score), "tree"
        )

    def grow(self, grower: Grower, problems: list[Problem]) -> Round:
        done = Round([])
        for output, problem in enumerate(problems):
            tree = self.fitter.fit(grower, problem, 1.0, output)
            if not self.n_classes:
                centres = self.centres[output : output + tree.values.shape[1], 0]
                tree = tree._with_node_values(tree.values + centres)
            done.trees.append(tree)
            done.scored += grower.scored
        return done


class Bagging(PlainTrees):
    combine = MEAN

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        super().restore(ensemble, rounds)
        self.growers: list[Grower] = []
        self.out_of_bag: Any = None

    def sample(self, index: int) -> Sample:
        data, share = self.data, self.config.max_samples
        if not self.config.bootstrap:
            return as_sample(data, None)
        size = share if isinstance(share, int | np.integer) else round((share or 1) * data.n_active)
        chances = (data.weights > 0) * 1.0 if len(data.weights) else np.ones(data.n_rows)
        return as_sample(data, resample(chances, max(1, int(size)), self.key("rows", index)))

    def problems(self, rate: float, ahead: int = 0) -> list[Problem]:
        index = len(self.stage.rounds) + ahead
        return self.on_targets(self.sample(index), index)

    def advance(self, most: int, rate: float) -> list[Round]:
        """A tree for each thread, each on the serial kernels; a lone tree has all the threads."""
        count = min(most, this_thread.n_tasks)
        while len(self.growers) < count:
            self.growers.append(Grower(self.source, self.settings))
        problems = [self.problems(rate, k) for k in range(count)]
        return thread_map(
            lambda k: self.grow(self.growers[k], problems[k]), range(count), count > 1
        )

    def extras(self) -> dict[str, Any]:
        """Score each row by the trees that did not draw it."""
        if not self.config.oob_score or not self.stage.rounds:
            return {}
        data, rounds = self.data, self.stage.rounds
        done, total, votes = self.out_of_bag or (0, 0 * self.stage.total, np.zeros(data.n_rows))
        for index in range(done, len(rounds)):
            setup: Any = rounds[index].setup
            if setup.fingerprint != data.fingerprint:
                raise ValueError("oob_score needs every tree to be trained on the same data")
            drawing = {name: setup.params[name] for name in ("bootstrap", "max_samples")}
            drew = Bagging(replace(self.config, oob_score=False, **drawing), self.table, setup.seed)
            idle, trees = drew.sample(index).idle, rounds[index].trees
            opinion = self.table.add_trees(trees, [1.0] * len(trees), np.zeros_like(total))
            total[:, idle] += opinion[:, idle]
            votes[idle] += 1
        self.out_of_bag = len(rounds), total, votes
        data = data.as_given
        judged = (votes > 0) & (data.weights > 0 if len(data.weights) else True)
        prediction = total / np.where(votes > 0, votes, np.nan)
        score = np.nan
        if judged.any():
            metric = read_metrics("accuracy" if self.n_classes else "r2", data)[0]
            score = metric.measure(data.subset(np.flatnonzero(judged)), prediction[:, judged])
        return {"oob_score": float(score), "oob_prediction": prediction}
