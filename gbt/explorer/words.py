"""What a model predicts and what its trees add to, in words that fit the model."""

from dataclasses import dataclass

import numpy as np

from gbt.boosters.gradient import GradientBoosting
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.explorer.encoding import Floats, Integers
from gbt.model.ensemble import Ensemble
from gbt.objectives.cox import Cox
from gbt.objectives.normal import Normal
from gbt.objectives.quantile import Quantile
from gbt.plot.dependence import read_output


@dataclass
class Subject:
    """The one prediction that a page follows."""

    output: int  # its place among the predictions
    kind: str  # "gradient", "samme", "r2", "forest" or "tree"
    title: str
    scores: list[str]  # what each raw score is, or each class of a tree that votes
    has_targets: bool  # whether y is in the unit of the prediction, and so can be drawn with it

    def targets(self, data: Data, rows: Integers) -> Floats | None:
        """Of classes, the page holds only whether a row is of the one that it follows."""
        if not self.has_targets:
            return None
        y = data.y[self.output % len(data.y), rows]
        if not data.n_classes or len(data.y) > 1:
            return y
        if data.n_classes == 2:  # y may be a probability of the second class
            return y if self.output else 1 - y
        return (y == self.output).astype(float)


def _score_names(ensemble: Ensemble, objective: object, title: str) -> list[str]:
    count, classes = len(ensemble.base), ensemble.classes
    if classes is not None:
        if count == len(classes):
            return [str(label) for label in classes]
        half = "half " if ensemble.link == "half_logit" else ""
        return [f"{half}the log-odds of {classes[-1]}"]
    if isinstance(objective, Normal):
        return ["μ", "ln σ"]
    if isinstance(objective, Quantile) and np.size(objective.alpha) > 1:
        return [f"α = {alpha:g}" for alpha in objective.alpha]
    if count > 1:
        return [f"output {k}" for k in range(count)]
    before = {"log": "the logarithm of ", "sigmoid": "the log-odds of "}.get(ensemble.link, "")
    return [f"{before}the {title}"]


def subject_of(ensemble: Ensemble, recipe: Recipe, output: int | None) -> Subject:
    output = read_output(ensemble, output)[0]
    data, config = recipe.data, recipe.config
    objective = recipe.objective if isinstance(recipe, GradientBoosting) else None
    kind = config.booster
    if kind == "bagging":
        kind = "forest" if "n_estimators" in config.params else "tree"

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
    return Subject(output, kind, title, _score_names(ensemble, objective, title), has_targets)


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"
