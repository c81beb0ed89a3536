"""A fitted model's content: its rounds, and how their trees combine into a raw score.

Every array of scores here is [output, row].
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from gbt.data.schema import Schema
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Int32s
from gbt.model import few_trees
from gbt.model.linear import check_linear_input, linear_score
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree

# The ways to combine the rounds. The mean and the median are weighted.
SUM = "sum"  # gradient boosting
MEAN = "mean"  # forests, and AdaBoost for classes
MEDIAN = "median"  # AdaBoost.R2

VERSION = 4  # of the model format
SHIFT, SCALE, FLOOR = range(3)  # the rows of a calibration. Only a forest's has the last.
LEAVES_AT_ONCE = 2**21  # Staged scores walk trees ahead, for so many rows times trees.


@dataclass(eq=False)
class Setup:
    """What a round was trained with, so that it can be replayed. Many rounds share one."""

    params: dict[str, Any]  # the estimator's parameters, each of its own type
    seed: int
    fingerprint: str  # of the training data
    version: int = 2  # the format by whose rules it trained, which formats 1 and 2 do not record


@dataclass(eq=False)
class Round:
    """What one round of training added to the model, and what was measured after it."""

    trees: list[Tree]  # one for each output, or one for all of them
    weight: float = 1.0
    linear: Floats | None = None  # [output, feature + 1] steps of the coefficients and intercept
    dropped: list[int] = field(default_factory=list)  # DART: the earlier rounds that were left out,
    shrink: float = 1.0  # and what their weights were then multiplied by
    error: float | None = None  # AdaBoost: the tree's weighted error
    rate: float = 1.0  # the learning rate
    next_rate: float | None = None  # the learning rate that a callback asked for afterwards
    setup: Setup | None = None  # None in an imported model
    metrics: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    scored: int = 0  # how many candidate splits the search had
    calibration: Floats | None = None  # [SHIFT or SCALE, output], used if the model ends here


def round_weights(rounds: list[Round]) -> Floats:
    """Return each round's weight, after DART's later rounds have shrunk it."""
    weights = np.array([round_.weight for round_ in rounds])
    for round_ in rounds:
        if round_.dropped:
            weights[round_.dropped] *= round_.shrink
    return weights


def weighted_trees(rounds: list[Round], weights: Iterable[float]) -> tuple[list[Tree], list[float]]:
    """Return the rounds' trees, and for each tree the weight of its round."""
    trees = [tree for round_ in rounds for tree in round_.trees]
    tree_weights = [weight for weight, round_ in zip(weights, rounds) for _ in round_.trees]
    return trees, tree_weights


def share_logits(shares: Floats, calibration: Floats) -> Floats:
    """A forest's shares are scaled and shifted as logarithms. The floor keeps them finite."""
    shift, scale, floor = calibration.reshape(3, -1, *[1] * (shares.ndim - 1))
    return scale * np.log(np.maximum(shares, 0) + floor) + shift


def calibrated(score: Floats, calibration: Floats | None, offset: Floats | None) -> Floats:
    """Scale and shift what the model added to each raw score. An offset stays as it was given."""
    if calibration is None:
        return score
    if len(calibration) > FLOOR:
        return softmax(share_logits(score, calibration), axis=0)
    shift, scale = calibration[:, :, None]
    corrected = scale * score + shift
    return corrected if offset is None else corrected + (1 - scale) * offset


def check_offset(offset: Floats, n_scores: int) -> None:
    if len(offset) != n_scores:
        raise ValueError(
            f"offset needs a column for each of {n_scores} score(s), but has {len(offset)}"
        )


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """Return the lower weighted median of each row of `values[row, tree]`."""
    order = np.argsort(values, axis=1)
    cumulative = weights[order].cumsum(axis=1)
    middle = (cumulative >= 0.5 * cumulative[:, -1:]).argmax(axis=1)
    rows = np.arange(len(values))
    return values[rows, order[rows, middle]]


class Spread(NamedTuple):
    """How large one target's errors are on new rows: see `gbt.extras.intervals`."""

    model: "Ensemble"  # Its raw score is ln σ. It reads the table, and then the prediction.
    ratios: Floats  # evenly spaced quantiles of |error| / σ, up to the largest
    n_rows: int  # that they are from


@dataclass(eq=False)
class Ensemble:
    schema: Schema
    base: Floats  # [output] the score before the first round
    combine: str  # SUM, MEAN or MEDIAN
    link: str  # how raw scores become a prediction: see `gbt.objectives.links`
    classes: np.ndarray | None = None
    seed: int = 0
    rounds: list[Round] = field(default_factory=list)
    best: int | None = None  # Early stopping keeps the rounds up to this one.
    bundles: list[list[int]] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)  # results that only some models have
    has_offset: bool = False  # whether training had one
    labels: np.ndarray | None = None  # in place of `classes`, if a row may have several
    spreads: Sequence[Spread] = ()  # [target], if it gives intervals
    # The predictor, once it is made, and the last round that it holds.
    _packed: tuple[Round | None, Predictor | None] = field(default=(None, None), init=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_packed": (None, None)}

    def snapshot(self) -> "Ensemble":
        """Return a copy to which further training adds nothing."""
        return replace(self, rounds=list(self.rounds), extras=dict(self.extras))

    def reading_by(self, schema: Schema) -> "Ensemble":
        """Return a snapshot that reads X by another schema, which has more categories."""
        if schema is self.schema:
            return self.snapshot()
        rounds = [
            replace(round_, trees=[replace(tree, schema=schema) for tree in round_.trees])
            for round_ in self.rounds
        ]
        return replace(self, schema=schema, rounds=rounds, extras=dict(self.extras))

    @property
    def n_kept(self) -> int:
        return len(self.rounds) if self.best is None else self.best + 1

    @property
    def kept(self) -> list[Round]:
        """The rounds that the model predicts with."""
        return self.rounds[: self.n_kept]

    @property
    def trees(self) -> list[Tree]:
        return [tree for round_ in self.kept for tree in round_.trees]

    @property
    def linear(self) -> Floats | None:
        """The summed coefficients and intercepts, if the rounds are linear."""
        if not self.rounds or self.rounds[0].linear is None:
            return None
        return np.array([round_.linear for round_ in self.kept]).sum(axis=0)

    @property
    def predictor(self) -> Predictor:
        """The kept trees, packed for the kernel. They are packed again once the rounds change."""
        last_round = self.rounds[self.n_kept - 1] if self.rounds else None
        packed_up_to, predictor = self._packed
        if predictor is None or packed_up_to is not last_round:
            trees, weights = weighted_trees(self.kept, round_weights(self.kept))
            predictor = Predictor(trees, weights, len(self.schema.kinds))
            self._packed = last_round, predictor
        return predictor

    @property
    def tree_weights(self) -> Floats:
        """What each tree's values are multiplied by in the raw score."""
        total = round_weights(self.kept).sum() if self.combine == MEAN else 1.0
        return self.predictor.weights / total

    @property
    def calibration(self) -> Floats | None:
        """[SHIFT or SCALE, output] what corrects the raw scores, if anything does."""
        return self.rounds[self.n_kept - 1].calibration if self.rounds else None

    @property
    def additive(self) -> "Ensemble":
        """The model as far as it is linear in its trees: a forest without its calibration."""
        if self.calibration is None or len(self.calibration) <= FLOOR:
            return self
        last = replace(self.kept[-1], calibration=None)
        plain = replace(self, rounds=[*self.kept[:-1], last])
        plain._packed = last, self.predictor
        return plain

    def first_score(self, n_rows: int, offset: Floats | None = None) -> Floats:
        """Return the scores before the first round."""
        score = np.empty((len(self.base), n_rows))
        score[:] = self.base[:, None]
        if offset is not None:
            check_offset(offset, len(score))
            score += offset
        return score

    def raw(self, table: Table, offset: Floats | None = None) -> Floats:
        """Return the raw scores (XGBoost paper, equation 1)."""
        score = self.first_score(table.n_rows, offset)
        if not self.rounds:
            return score
        linear = self.linear
        if linear is not None:
            check_linear_input(table, self.schema)
            return calibrated(score + linear_score(table, linear), self.calibration, offset)
        predictor = self.predictor
        if self.combine == MEDIAN:
            leaves = predictor.leaves(table) + predictor.forest.roots[:-1]
            return weighted_median(predictor.forest.values[leaves, 0], predictor.weights)[None]
        if self.combine == MEAN:
            # `cumsum` adds in order, as `Stage` does. `sum` would round differently.
            total_weight = round_weights(self.kept).cumsum()[-1]
            return calibrated(
                predictor.add(table, 0 * score) / total_weight, self.calibration, None
            )
        return calibrated(predictor.add(table, score), self.calibration, offset)

    def staged(self, table: Table, offset: Floats | None = None) -> Iterator[Floats]:
        """Yield the raw scores after each round."""
        stage = Stage(self, table, offset)
        rounds = self.kept
        n_trees = len(rounds[0].trees) if rounds else 0  # of each round
        at_once = max(LEAVES_AT_ONCE // max(table.n_rows * n_trees, 1), 1)
        for start in range(0, len(rounds), at_once):
            batch = rounds[start : start + at_once]
            ahead = [tree for round_ in batch for tree in round_.trees]
            leaves = few_trees.find_leaves(table, ahead) if ahead and at_once > 1 else None
            for k, round_ in enumerate(batch):
                stage.add(round_, None if leaves is None else leaves[k * n_trees :][:n_trees])
                yield stage.final_score.copy()


class Stage:
    """One table's raw scores, kept up to date round by round."""

    def __init__(self, ensemble: Ensemble, table: Table, offset: Floats | None = None) -> None:
        self.ensemble = ensemble
        self.table = table
        self.offset = offset
        # The weighted sum of the rounds so far. Only boosting starts it from the first score.
        self.total = ensemble.first_score(table.n_rows, offset) * (ensemble.combine == SUM)
        self.rounds: list[Round] = []
        self.weights: list[float] = []  # of the rounds, as they are now
        self.predictions: list[Floats] = []  # For a median, each round's predictions are kept.

    def _add_rounds(self, rounds: list[Round], weights: list[float], score: Floats) -> Floats:
        trees, tree_weights = weighted_trees(rounds, weights)
        return few_trees.add_trees(self.table, trees, tree_weights, score)

    def part(self, indices: list[int]) -> Floats:
        """Return what some of the rounds add to `total`, at their present weights."""
        rounds = [self.rounds[index] for index in indices]
        weights = [self.weights[index] for index in indices]
        return self._add_rounds(rounds, weights, np.zeros_like(self.total))

    def shrink(self, dropped: list[int], factor: float, part: Floats) -> None:
        """Multiply the weights of DART's dropped rounds by `factor`. `part` is what they add."""
        self.total -= (1 - factor) * part
        for index in dropped:
            self.weights[index] *= factor

    def note(self, round_: Round) -> None:
        """Record a round whose scores are in `total` already."""
        self.rounds.append(round_)
        self.weights.append(round_.weight)

    def _add_round(
        self, round_: Round, weight: float, leaves: Int32s | None, score: Floats
    ) -> Floats:
        if leaves is None:
            return self._add_rounds([round_], [weight], score)
        for tree, of_tree in zip(round_.trees, leaves, strict=True):
            few_trees.add_at_leaves(self.table, tree, weight, of_tree, score)
        return score

    def add(self, round_: Round, leaves: Int32s | None = None) -> None:
        """Move on by one round. `leaves[tree, row]` spares the walk down its trees."""
        if round_.dropped:
            self.shrink(round_.dropped, round_.shrink, self.part(round_.dropped))
        if round_.linear is not None:
            if not self.rounds:
                check_linear_input(self.table, self.ensemble.schema)
            self.total += linear_score(self.table, round_.linear)
        elif self.ensemble.combine == MEDIAN:
            (predicted,) = self._add_round(round_, 1.0, leaves, np.zeros_like(self.total))
            self.predictions.append(predicted)
        else:
            self._add_round(round_, round_.weight, leaves, self.total)
        self.note(round_)

    def extend(self, rounds: list[Round]) -> "Stage":
        """`add` each round. Rounds that only add trees take one pass, which gives the same bits."""
        only_add_trees = all(round_.linear is None and not round_.dropped for round_ in rounds)
        if rounds and only_add_trees and self.ensemble.combine != MEDIAN:
            self._add_rounds(rounds, [round_.weight for round_ in rounds], self.total)
            for round_ in rounds:
                self.note(round_)
        else:
            for round_ in rounds:
                self.add(round_)
        return self

    @property
    def score(self) -> Floats:
        """The rounds so far, combined."""
        if self.ensemble.combine == MEDIAN:
            return weighted_median(np.column_stack(self.predictions), np.array(self.weights))[None]
        return self.total / sum(self.weights) if self.ensemble.combine == MEAN else self.total

    @property
    def final_score(self) -> Floats:
        """What a model that ended here would predict from: the score, calibrated."""
        return calibrated(self.score, self.rounds[-1].calibration, self.offset)
