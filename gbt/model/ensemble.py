"""A fitted model's content: its rounds, and how their trees combine into a raw score."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gbt.data.schema import Schema
from gbt.data.table import as_matrix, is_sparse
from gbt.kernels.records import Table
from gbt.model.predictor import Predictor
from gbt.model.tree import Tree

SUM, MEAN, MEDIAN = "sum", "mean", "median"  # boosting; forests and SAMME; AdaBoost.R2
VERSION = 3  # of the model format
SHIFT, SCALE = range(2)  # the rows of a calibration

# Adds weighted trees to some rows' scores, in place.
AddTrees = Callable[[Sequence[Tree], Sequence[float], np.ndarray], np.ndarray]


@dataclass(eq=False)
class Setup:
    """What a round was trained with, so that it can be replayed. Many rounds share one."""

    params: dict[str, Any]
    seed: int
    fingerprint: str
    version: int = 2  # the format whose rules it trained by; formats 1 and 2 do not say


@dataclass(eq=False)
class Round:
    trees: list[Tree]
    weight: float = 1.0
    linear: np.ndarray | None = None  # [output, feature + 1] steps of coefficients and intercept
    dropped: list[int] = field(default_factory=list)  # DART: the earlier rounds left out,
    shrink: float = 1.0  # and what their weights were then multiplied by
    error: float | None = None  # AdaBoost: the tree's weighted error
    rate: float = 1.0  # the learning rate
    next_rate: float | None = None  # the one that a callback asked for afterwards
    setup: Setup | None = None  # None in an imported model
    metrics: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    scored: int = 0  # candidates
    calibration: np.ndarray | None = None  # [SHIFT or SCALE, output] if the model ends here


def round_weights(rounds: list[Round]) -> np.ndarray:
    weights = np.array([own.weight for own in rounds])
    for own in rounds:
        if own.dropped:
            weights[own.dropped] *= own.shrink
    return weights


def weighted_trees(rounds: list[Round], weights: Iterable[float]) -> tuple[list[Tree], list[float]]:
    """The rounds' trees, and for each the weight of its round."""
    trees = [tree for done in rounds for tree in done.trees]
    return trees, [weight for weight, done in zip(weights, rounds) for _ in done.trees]


def calibrated(
    score: np.ndarray, calibration: np.ndarray | None, offset: np.ndarray | None
) -> np.ndarray:
    """Scale and shift what the model added to each raw score. An offset stays as it was given."""
    if calibration is None:
        return score
    shift, scale = calibration[:, :, None]
    found = scale * score + shift
    return found if offset is None else found + (1 - scale) * offset


def check_offset(offset: np.ndarray, n_scores: int) -> None:
    if len(offset) != n_scores:
        raise ValueError(
            f"offset needs a column for each of {n_scores} score(s), but has {len(offset)}"
        )


def check_linear_input(table: Table, schema: Schema) -> None:
    matrix = as_matrix(table)
    if is_sparse(table):
        bad = np.union1d(matrix.indices[~np.isfinite(matrix.data)], np.flatnonzero(table.absent))
    else:
        bad = np.flatnonzero(~np.isfinite(matrix).all(axis=0))
    if len(bad) or schema.categories:
        what = "categories" if schema.categories else "NaN or infinite values"
        name = schema.labels[min(schema.categories or bad)]
        raise ValueError(f"base_learner='linear' needs numbers, but column {name!r} has {what}")


def linear_score(table: Table, linear: np.ndarray) -> np.ndarray:
    matrix = as_matrix(table)
    if is_sparse(table):
        return (matrix @ linear[:, :-1].T).T + linear[:, -1:]
    return np.einsum("rf,of->or", matrix, linear[:, :-1]) + linear[:, -1:]  # BLAS varies by thread


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The lower weighted median of each row of `values`."""
    order = np.argsort(values, axis=1)
    reached = weights[order].cumsum(axis=1)
    at = (reached >= 0.5 * reached[:, -1:]).argmax(axis=1)
    rows = np.arange(len(values))
    return values[rows, order[rows, at]]


@dataclass(eq=False)
class Ensemble:
    schema: Schema
    base: np.ndarray  # [output] the first score
    combine: str
    link: str
    classes: np.ndarray | None = None
    seed: int = 0
    rounds: list[Round] = field(default_factory=list)
    best: int | None = None  # early stopping keeps the rounds up to this one
    bundles: list[list[int]] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)  # results that only some models have
    has_offset: bool = False  # whether training had one
    _packed: tuple[Any, ...] = field(default=(None, None), init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_packed": (None, None)}

    def reading_by(self, schema: Schema) -> "Ensemble":
        """A snapshot that knows the categories of a schema which extends its own."""
        if schema is self.schema:
            return self.snapshot()
        rounds = [
            replace(done, trees=[replace(tree, schema=schema) for tree in done.trees])
            for done in self.rounds
        ]
        return replace(self, schema=schema, rounds=rounds, extras=dict(self.extras))

    def snapshot(self) -> "Ensemble":
        return replace(self, rounds=list(self.rounds), extras=dict(self.extras))

    @property
    def n_kept(self) -> int:
        return len(self.rounds) if self.best is None else self.best + 1

    @property
    def kept(self) -> list[Round]:
        return self.rounds[: self.n_kept]

    @property
    def trees(self) -> list[Tree]:
        return [tree for own in self.kept for tree in own.trees]

    @property
    def linear(self) -> np.ndarray | None:
        """The summed coefficients and intercepts, if the rounds are linear."""
        if not self.rounds or self.rounds[0].linear is None:
            return None
        return np.sum([own.linear for own in self.kept], axis=0)  # type: ignore[arg-type]

    @property
    def predictor(self) -> Predictor:
        last = self.rounds[self.n_kept - 1] if self.rounds else None
        packed_for, predictor = self._packed
        if predictor is None or packed_for is not last:
            trees, weights = weighted_trees(self.kept, round_weights(self.kept))
            predictor = Predictor(trees, weights, len(self.schema.kinds))
            self._packed = last, predictor
        return predictor

    @property
    def tree_weights(self) -> np.ndarray:
        """What each tree's values are multiplied by in the raw score."""
        total = round_weights(self.kept).sum() if self.combine == MEAN else 1.0
        return self.predictor.weights / total

    @property
    def calibration(self) -> np.ndarray | None:
        """[SHIFT or SCALE, output] what corrects the raw scores, if anything does."""
        return self.rounds[self.n_kept - 1].calibration if self.rounds else None

    def first_score(self, n_rows: int, offset: np.ndarray | None = None) -> np.ndarray:
        score = np.empty((len(self.base), n_rows))
        score[:] = self.base[:, None]
        if offset is not None:
            check_offset(offset, len(score))
            score += offset
        return score

    def raw(self, table: Table, offset: np.ndarray | None = None) -> np.ndarray:
        """The raw scores, as [output, row]."""
        score, linear = self.first_score(table.n_rows, offset), self.linear
        if not self.rounds:
            return score
        if linear is not None:
            check_linear_input(table, self.schema)
            return calibrated(score + linear_score(table, linear), self.calibration, offset)
        predictor = self.predictor
        if self.combine == MEDIAN:
            nodes = predictor.leaves(table) + predictor.forest.roots[:-1]
            return weighted_median(predictor.forest.values[nodes, 0], predictor.weights)[None]
        if self.combine == MEAN:
            return predictor.add(table, 0 * score) / round_weights(self.kept).cumsum()[-1]
        return calibrated(predictor.add(table, score), self.calibration, offset)

    def staged(self, table: Table, offset: np.ndarray | None = None) -> Iterator[np.ndarray]:
        stage = Stage(self, table, offset)
        for own in self.kept:
            stage.add(own)
            yield stage.final_score.copy()


class Stage:
    """One table's raw scores, kept up to date round by round."""

    def __init__(
        self,
        ensemble: Ensemble,
        table: Table,
        offset: np.ndarray | None = None,
        add_trees: AddTrees | None = None,
    ) -> None:
        self.ensemble, self.table, self.offset = ensemble, table, offset
        self.add_trees = add_trees  # for training rows, which rare categories may send another way
        self.total = ensemble.first_score(table.n_rows, offset) * (ensemble.combine == SUM)
        self.rounds: list[Round] = []
        self.weights: list[float] = []
        self.opinions: list[np.ndarray] = []

    def _add_trees(self, rounds: list[Round], weights: Any, score: np.ndarray) -> np.ndarray:
        trees, weights = weighted_trees(rounds, weights)
        if self.add_trees is not None:
            return self.add_trees(trees, weights, score)
        return Predictor(trees, weights, len(self.table.absent)).add(self.table, score)

    def part(self, chosen: list[int]) -> np.ndarray:
        """What some of the rounds add, at their present weights."""
        rounds, weights = [self.rounds[r] for r in chosen], [self.weights[r] for r in chosen]
        return self._add_trees(rounds, weights, np.zeros_like(self.total))

    def shrink(self, dropped: list[int], factor: float, part: np.ndarray) -> None:
        self.total -= (1 - factor) * part
        for r in dropped:
            self.weights[r] *= factor

    def note(self, own: Round) -> None:
        """Record a round whose scores are in `total` already."""
        self.rounds.append(own)
        self.weights.append(own.weight)

    def add(self, own: Round) -> None:
        if own.dropped:
            self.shrink(own.dropped, own.shrink, self.part(own.dropped))
        if own.linear is not None:
            if not self.rounds:
                check_linear_input(self.table, self.ensemble.schema)
            self.total += linear_score(self.table, own.linear)
        elif self.ensemble.combine == MEDIAN:
            self.opinions.append(self._add_trees([own], [1.0], np.zeros_like(self.total))[0])
        else:
            self._add_trees([own], [own.weight], self.total)
        self.note(own)

    def extend(self, rounds: list[Round]) -> "Stage":
        """`add` each round; plain rounds all in one pass, which gives the same bits."""
        plain = all(own.linear is None and not own.dropped for own in rounds)
        together = plain and self.ensemble.combine != MEDIAN
        if together and rounds:
            self._add_trees(rounds, [own.weight for own in rounds], self.total)
        for own in rounds:
            (self.note if together else self.add)(own)
        return self

    @property
    def score(self) -> np.ndarray:
        if self.ensemble.combine == MEDIAN:
            return weighted_median(np.column_stack(self.opinions), np.array(self.weights))[None]
        return self.total / sum(self.weights) if self.ensemble.combine == MEAN else self.total

    @property
    def final_score(self) -> np.ndarray:
        """What a model of these rounds predicts from: the score, calibrated."""
        return calibrated(self.score, self.rounds[-1].calibration, self.offset)
