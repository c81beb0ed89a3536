"""AdaBoost: the trees stay the same kind, and the rows that they get wrong gain weight."""

import math
from dataclasses import replace

import numpy as np

from gbt.boosters.bagging import PlainTrees
from gbt.boosters.sampling import as_sample, resample
from gbt.growth.settings import Problem, Sample
from gbt.model.ensemble import MEAN, MEDIAN, Ensemble, Round

LIGHTEST = 1e-300


class Reweighting(PlainTrees):
    """`boost` multiplies each row's sample weight. Its weighted mean is kept at 1."""

    chance_error: float  # a tree whose error is this large tells nothing
    _judged: tuple[Round, np.ndarray, float] | None = None

    def restore(self, ensemble: Ensemble, rounds: list[Round]) -> None:
        self.stage, self.boost = self.first_stage(ensemble), np.ones(self.data.n_rows)
        self.finished = False
        for own in rounds:
            self.accept(own)

    @property
    def row_weights(self) -> np.ndarray:
        weights = self.boost * self.data.weights if len(self.data.weights) else self.boost
        return weights / weights.sum()

    def losses(self, own: Round) -> np.ndarray:
        """Each row's loss, in [0, 1], under this round's tree alone."""
        raise NotImplementedError

    def opinion(self, own: Round) -> np.ndarray:
        return self.table.add_trees(own.trees, [1.0], np.zeros_like(self.stage.total))

    def judge(self, own: Round) -> tuple[np.ndarray, float]:
        """The rows' losses and their weighted mean. `advance` and `accept` share the work."""
        if self._judged is None or self._judged[0] is not own:
            losses = self.losses(own)
            self._judged = own, losses, self.data.mean(self.boost * losses)
        return self._judged[1:]

    def advance(self, most: int, rate: float) -> list[Round]:
        own = self.fit_tree()
        error = self.judge(own)[1]
        if error >= self.chance_error - 1e-12 and self.stage.rounds:
            self.finished = True
            return []
        if 0 < error < self.chance_error - 1e-12:  # α = ln((1 - ε) / ε) + ln(K - 1)
            odds = (1 - error) / error * self.chance_error / (1 - self.chance_error)
            own.weight = rate * math.log(odds)
        return [own]

    def fit_tree(self) -> Round:
        return self.grow(self.grower, self.problems(1.0))

    def accept(self, own: Round) -> float | None:
        losses, error = self.judge(own)
        own.error = error
        self.finished = not 0 < error < self.chance_error - 1e-12
        self.boost = np.maximum(self.boost * np.exp(own.weight * (losses - 1)), LIGHTEST)
        self.boost /= self.data.mean(self.boost)
        self.stage.add(own)
        return None


class SAMME(Reweighting):
    """Zhu, Zou, Rosset and Hastie (2009). With two classes it is Freund and Schapire's."""

    combine = MEAN

    @property
    def chance_error(self) -> float:  # type: ignore[override]
        return 1 - 1 / self.n_classes

    def begin(self) -> Ensemble:
        ensemble = super().begin()
        ensemble.link = "samme"
        return ensemble

    def problems(self, rate: float) -> list[Problem]:
        return self.on_targets(as_sample(self.data, None), len(self.stage.rounds), self.boost[None])

    def fit_tree(self) -> Round:
        """A node votes 1 for its heaviest class, and -1 / (K - 1) for each of the others."""
        own = super().fit_tree()
        chosen = own.trees[0].values.argmax(axis=1)[:, None] == np.arange(self.n_classes)
        votes = np.where(chosen, 1.0, -1 / max(self.n_classes - 1, 1))
        own.trees[0] = replace(own.trees[0], votes=votes)
        return own

    def losses(self, own: Round) -> np.ndarray:
        return (self.opinion(own).argmax(axis=0) != self.data.y[0]) * 1.0


class R2(Reweighting):
    """Drucker (1997): resample by weight, and predict the trees' weighted median."""

    combine = MEDIAN
    chance_error = 0.5
    LOSSES = {
        "linear": lambda error: error,
        "square": np.square,
        "exponential": lambda error: -np.expm1(-error),
    }

    def problems(self, rate: float) -> list[Problem]:
        counts = resample(self.row_weights, self.data.n_active, self.key("rows"))
        rows, idle = (np.flatnonzero(own).astype(np.uint32) for own in (counts, counts == 0))
        return self.on_targets(Sample(counts, rows, idle), len(self.stage.rounds))

    def losses(self, own: Round) -> np.ndarray:
        errors = np.abs(self.opinion(own)[0] - self.data.y[0])
        errors[self.data.weightless] = 0
        return self.LOSSES[self.config.loss](errors / (errors.max() or 1.0))  # type: ignore
