"""Measure a model on its training rows and its evaluation sets after every round."""

import math

from gbt.boosters.parameters import EvalMetric
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEDIAN, Ensemble, Round, Stage
from gbt.objectives.links import LINKS
from gbt.objectives.metrics import higher_is_better, read_metrics


def _check_eval_set(name: str, data: Data, train: Data) -> None:
    if train.offset is not None and data.offset is None:
        raise ValueError(
            f"training has an offset, so eval_set {name!r} needs one: pass a gbt.Dataset"
        )
    if not train.n_classes and len(data.y) != len(train.y):
        raise ValueError(f"y has {len(train.y)} column(s), but in eval_set {name!r} {len(data.y)}")


class Monitor:
    """Fills each round's row of `history_`, whose columns are named "<rows>_<metric>".

    It records the user's `eval_metric` if there is one, and otherwise the objective's loss.
    """

    def __init__(self, recipe: Recipe, evals: dict[str, Data], is_calibrated: bool) -> None:
        for name, data in evals.items():
            _check_eval_set(name, data, recipe.data)
        self.recipe = recipe
        self.evals = evals
        self.is_calibrated = is_calibrated
        self.metrics = read_metrics(recipe.config.eval_metric, recipe.data)
        self.losses = {name: recipe.evaluation(data) for name, data in evals.items()}
        self.loss_name = recipe.loss_name
        if not self.metrics and self.loss_name is None:
            usual = "error" if recipe.data.is_of_classes else "rmse"
            self.metrics = read_metrics(usual, recipe.data)
        self.watched = self.metrics[0].name if self.metrics else str(self.loss_name)
        self.sign = -1 if higher_is_better(self.watched, is_loss=not self.metrics) else 1

    def restore(self, ensemble: Ensemble) -> None:
        """Work out the scores of each set of rows after the ensemble's rounds."""
        self.ensemble = ensemble
        self.measured = dict(self.evals)
        # The history is that of `predict`. Where the recipe's training scores differ from those
        # of `predict`, the training rows are scored again, like an evaluation set.
        has_means = self.recipe.table.orders is not None
        if has_means or self.is_calibrated or ensemble.link == "sorted":
            train = self.recipe.data
            self.losses["train"] = self.recipe.evaluation(train)
            self.measured = {"train": train} | self.evals
        self.stages = {}
        for name, data in self.measured.items():
            is_train = data is self.recipe.data
            add_trees = self.recipe.table.known_leaves.add_trees if is_train else None
            stage = Stage(ensemble, data.table, data.offset, add_trees)
            self.stages[name] = stage.extend(ensemble.rounds)

    def _measure(self, name: str, data: Data, score: Floats) -> dict[str, float]:
        prediction = LINKS[self.ensemble.link](score)
        return {
            f"{name}_{metric.name}": float(metric.measure(data, prediction))
            for metric in self.metrics
        }

    def record(self, new_round: Round, training_loss: float | None) -> None:
        """Fill the round's `metrics`. The recipe has accepted the round already."""
        found = new_round.metrics
        stages = dict(self.stages)
        if new_round.error is not None and self.recipe.combine == MEDIAN:
            # A median of all the trees in every round would cost the square of their number.
            found["train_tree_error"] = new_round.error
            stages.pop("train", None)
        elif "train" not in stages and self.metrics:
            found |= self._measure("train", self.recipe.data, self.recipe.stage.score)
        elif "train" not in stages:
            found[f"train_{self.loss_name}"] = float(training_loss or 0.0)
        for name, stage in stages.items():
            stage.add(new_round)
            loss = self.losses[name]
            if self.metrics or loss is None:
                found |= self._measure(name, self.measured[name], stage.final_score)
            else:
                loss.move_to(len(stage.rounds), self.recipe.seed)
                value = loss.of_predictions(stage.final_score, self.ensemble.link)
                found[f"{name}_{self.loss_name}"] = value

    def replay(self, ensemble: Ensemble, data: Data, wanted: EvalMetric) -> tuple[str, list[float]]:
        """The name of the `wanted` metric, and its value on other data after each round.

        None asks for the watched metric.
        """
        data = data.read_as(ensemble.schema)
        loss = self.recipe.evaluation(data)
        metrics = read_metrics(wanted, data) or self.metrics
        scores = ensemble.staged(data.table, data.offset)
        with JobThreads(self.recipe.config.n_jobs, data.n_values).at_work():
            if metrics or loss is None:
                metric = metrics[0]
                predictions = map(LINKS[ensemble.link], scores)
                return metric.name, [metric.measure(data, predicted) for predicted in predictions]
            return self.watched, [loss.of_predictions(score, ensemble.link) for score in scores]

    @property
    def column(self) -> str:
        """The column that early stopping watches: the first metric on the last evaluation set."""
        return f"{[*self.evals][-1]}_{self.watched}"

    def badness(self, done: Round) -> float:
        """The watched column after a round, with a sign such that less is better."""
        value = self.sign * done.metrics.get(self.column, math.nan)
        return math.inf if math.isnan(value) else value
