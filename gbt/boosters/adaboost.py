"""AdaBoost: every tree is fitted to the targets, and the rows that it gets wrong gain weight."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gbt.boosters.bagging import PlainTrees
from gbt.boosters.sampling import as_sample, resample
from gbt.growth.settings import Problem, Sample
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEAN, MEDIAN, Ensemble, Round
from gbt.model.few_trees import add_trees

LIGHTEST = 1e-300  # A row's weight never underflows to 0, so it can always come back.
TOLERANCE = 1e-12  # An error this near to chance counts as chance.


class Reweighting(PlainTrees):
    """What SAMME and AdaBoost.R2 share.

    `boost` is the factor by which AdaBoost has multiplied each row's sample weight. Its weighted
    mean is kept at 1, so that `min_child_weight` and γ mean what they do in other trees.
    """

    _last_judged: tuple[Round, Floats, float] | None = None

    @property
    def chance_error(self) -> float:
        """The error at which a tree tells nothing."""
        raise NotImplementedError

    def losses(self, new_round: Round) -> Floats:
        """Each row's loss, from 0 to 1, under this round's tree alone."""
        raise NotImplementedError

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        self.stage = self.first_stage(ensemble)
        self.boost: Floats = np.ones(self.data.n_rows)
        self.finished = False
        for earlier in rounds:
            self.accept(earlier)

    @property
    def row_weights(self) -> Floats:
        """The weights that the next tree is fitted with, scaled to a sum of 1."""
        weights = self.boost * self.data.weights if len(self.data.weights) else self.boost
        return weights / weights.sum()

    def tree_scores(self, new_round: Round) -> Floats:
        """What this round's tree alone says of each training row, as [output, row]."""
        return add_trees(self.data.table, new_round.trees, [1.0], np.zeros_like(self.stage.total))

    def judge(self, new_round: Round) -> tuple[Floats, float]:
        """The rows' losses, and their weighted mean ε.

        `advance` and `accept` both need them, so the last answer is remembered.
        """
        if self._last_judged is None or self._last_judged[0] is not new_round:
            losses = self.losses(new_round)
            self._last_judged = new_round, losses, self.data.mean(self.boost * losses)
        _, losses, error = self._last_judged
        return losses, error

    def _is_informative(self, error: float) -> bool:
        """A tree that is perfect, or no better than chance, ends the boosting."""
        return 0 < error < self.chance_error - TOLERANCE

    def advance(self, most: int, rate: float) -> list[Round]:
        new_round = self.fit_tree()
        _, error = self.judge(new_round)
        if error >= self.chance_error - TOLERANCE and self.stage.rounds:
            self.finished = True
            return []
        if self._is_informative(error):
            # The tree's say is α = ln((1 - ε) / ε) + ln(K - 1). Chance is (K - 1) / K.
            odds = (1 - error) / error * self.chance_error / (1 - self.chance_error)
            new_round.weight = rate * math.log(odds)
        return [new_round]

    def fit_tree(self) -> Round:
        return self.grow(self.grower, self.problems(1.0))

    def accept(self, new_round: Round) -> float | None:
        losses, error = self.judge(new_round)
        new_round.error = error
        self.finished = not self._is_informative(error)
        # The papers multiply by exp(α · loss). Dividing that by exp(α) keeps it from overflowing.
        factors = np.exp(new_round.weight * (losses - 1))
        self.boost = np.maximum(self.boost * factors, LIGHTEST)
        self.boost /= self.data.mean(self.boost)
        self.stage.add(new_round)
        return None


class SAMME(Reweighting):
    """Zhu, Zou, Rosset and Hastie (2009). With two classes it is Freund and Schapire's."""

    combine = MEAN

    @property
    def chance_error(self) -> float:
        return 1 - 1 / self.n_classes

    def begin(self) -> Ensemble:
        ensemble = super().begin()
        ensemble.link = "samme"
        return ensemble

    def problems(self, rate: float) -> list[Problem]:
        all_rows = as_sample(self.data, None)
        return self.on_targets(all_rows, len(self.stage.rounds), h=self.boost[None])

    def fit_tree(self) -> Round:
        """A node votes 1 for its heaviest class, and -1 / (K - 1) for each of the others."""
        new_round = super().fit_tree()
        (tree,) = new_round.trees
        is_heaviest = tree.values.argmax(axis=1)[:, None] == np.arange(self.n_classes)
        votes = np.where(is_heaviest, 1.0, -1 / max(self.n_classes - 1, 1))
        new_round.trees[0] = replace(tree, votes=votes)
        return new_round

    def losses(self, new_round: Round) -> Floats:
        is_wrong = self.tree_scores(new_round).argmax(axis=0) != self.data.y[0]
        return is_wrong.astype(float)


class R2(Reweighting):
    """Drucker (1997): resample the rows by weight, and predict the trees' weighted median."""

    combine = MEDIAN

    # Each takes a row's absolute error as a share of the largest.
    LOSSES: dict[str, Callable[[Floats], Floats]] = {
        "linear": lambda error: error,
        "square": np.square,
        "exponential": lambda error: -np.expm1(-error),
    }

    @property
    def chance_error(self) -> float:
        return 0.5

    def problems(self, rate: float) -> list[Problem]:
        counts = resample(self.row_weights, self.data.n_active, self.key("rows"))
        drawn = np.flatnonzero(counts).astype(np.uint32)
        left_out = np.flatnonzero(counts == 0).astype(np.uint32)
        return self.on_targets(Sample(counts, drawn, left_out), len(self.stage.rounds))

    def undrawn_weights(self) -> Floats:
        """With these, each row weighs as many draws as it expects."""
        return self.boost * (self.data.n_active / self.data.total_weight)

    def losses(self, new_round: Round) -> Floats:
        errors = np.abs(self.tree_scores(new_round)[0] - self.data.y[0])
        errors[self.data.weightless] = 0
        return self.LOSSES[self.config.loss](errors / (errors.max() or 1.0))
