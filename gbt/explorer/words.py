"""Say what a model predicts and what its trees add to, in words that fit the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.recipe import Recipe
from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.kernels.records import Table
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import Ensemble, Round
from gbt.model.tree import Tree
from gbt.objectives.base import Objective
from gbt.objectives.cox import Cox
from gbt.objectives.links import LINKS, safe_exp
from gbt.objectives.normal import Normal
from gbt.objectives.quantile import Quantile
from gbt.plot.dependence import read_output

NORMAL_SCORES = ["μ", "ln σ"]


@dataclass
class Subject:
    """The one prediction that a page follows."""

    output: int  # This is its place among the predictions.
    kind: str  # The model is "gradient", "samme", "r2", "forest" or "tree".
    title: str
    scores: list[str]  # These name each raw score, or each class of a tree that votes.
    has_targets: bool  # It has them if y is in its unit, and so can be drawn beside it.
    link: Callable[[Floats], Floats]  # This turns raw scores into predictions.
    is_ratio: bool = False
    ends: tuple[str, str] | None = None  # A probability is 0 for the first, and 1 for the second.

    def predict(self, scores: Floats) -> Floats:
        """Turn raw scores, as [score, row], into each row's prediction."""
        return self.link(scores)[self.output].copy()

    def tree_of(self, done: Round) -> Tree:
        """Find the tree of a round that adds to this prediction."""
        return done.trees[self.output % len(done.trees)]

    def staged(
        self, ensemble: Ensemble, table: Table, offset: Floats | None, rounds: list[int]
    ) -> Iterator[Floats]:
        """Predict as `staged_predict` does, after each of these rounds."""
        wanted = set(rounds)
        for index, score in enumerate(ensemble.staged(table, offset)):
            if index in wanted:
                yield self.predict(score)

    def targets(self, data: Data, rows: Ints) -> Floats | None:
        """Give the rows' targets. Of classes, that is only whether a row is of the one followed."""
        if not self.has_targets:
            return None
        y = data.y[self.output % len(data.y), rows]
        if not data.n_classes or len(data.y) > 1:
            return y
        if data.n_classes == 2:  # y may be a probability of the second class
            return y if self.output else 1 - y
        return (y == self.output).astype(float)


def _score_names(ensemble: Ensemble, objective: Objective | None, title: str) -> list[str]:
    count, classes = len(ensemble.base), ensemble.classes
    if classes is not None:
        if count == len(classes):
            return [str(label) for label in classes]
        half = "half " if ensemble.link == "half_logit" else ""
        return [f"{half}the log-odds of {classes[-1]}"]
    if isinstance(objective, Normal):
        return NORMAL_SCORES
    if isinstance(objective, Quantile) and np.size(objective.alpha) > 1:
        return [f"α = {alpha:g}" for alpha in np.ravel(objective.alpha)]
    if count > 1:
        return [f"output {k}" for k in range(count)]
    before = {"log": "the logarithm of ", "sigmoid": "the log-odds of "}.get(ensemble.link, "")
    return [f"{before}the {title}"]


def _ends(ensemble: Ensemble, data: Data, output: int) -> tuple[str, str] | None:
    """Name the rows that are not of the class that is followed, and those that are."""
    if ensemble.classes is None:
        return None
    followed = str(ensemble.classes[output])
    is_binary = len(ensemble.classes) == 2 and len(data.y) == 1
    return str(ensemble.classes[1 - output]) if is_binary else f"not {followed}", followed


def subject_of(ensemble: Ensemble, recipe: Recipe, output: int | None) -> Subject:
    """Name the prediction that the user chose with `output`."""
    data, config = recipe.data, recipe.config
    objective = recipe.objective if isinstance(recipe, GradientBoosting) else None
    kind = config.booster
    if kind == "bagging":
        kind = "forest" if "n_estimators" in config.params else "tree"
    if isinstance(objective, Normal) and output is not None:
        check_number("output", output, 0, 1, whole=True)
        if output == 1:  # `predict` gives only the mean, but the scale has trees too.
            return Subject(1, kind, "scale σ", NORMAL_SCORES, False, safe_exp)

    output = read_output(ensemble, output)[0]
    if ensemble.classes is not None:
        title = f"P({ensemble.classes[output]})"
    elif isinstance(objective, Cox):
        title = "hazard ratio"
    elif data.has_queries:
        title = "ranking score"
    elif isinstance(objective, Normal):
        title = "mean μ"
    elif isinstance(objective, Quantile):
        title = f"quantile at α = {np.ravel(objective.alpha)[output % objective.n_scores]:g}"
    else:
        title = "prediction"
    if len(data.y) > 1 and not data.n_classes:
        title += f" of target {output}"
    has_targets = not (isinstance(objective, Cox) or data.has_queries)
    scores = _score_names(ensemble, objective, title)
    link, is_ratio = LINKS[ensemble.link], isinstance(objective, Cox)
    ends = _ends(ensemble, data, output)
    return Subject(output, kind, title, scores, has_targets, link, is_ratio, ends)


def counted(count: int, thing: str, things: str = "") -> str:
    """Write a count with its noun, in the singular or the plural."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"
