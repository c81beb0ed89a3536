"""Measure a model on its training rows and its evaluation sets after every round."""

import math
from dataclasses import replace

import numpy as np

from gbt.boosters.parameters import EvalMetric
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.data.class_weights import class_factors, with_class_factors
from gbt.data.folds import strata
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEDIAN, Ensemble, Round, Stage
from gbt.objectives.links import LINKS
from gbt.objectives.metrics import Metric, higher_is_better, read_metrics


def _check_eval_set(name: str, data: Data, train: Data) -> None:
    if train.offset is not None and data.offset is None:
        raise ValueError(
            f"training has an offset, so eval_set {name!r} needs one: pass a gbt.Dataset"
        )
    if not train.n_classes and len(data.y) != len(train.y):
        raise ValueError(f"y has {len(train.y)} column(s), but in eval_set {name!r} {len(data.y)}")


def recorded_metrics(recipe: Recipe) -> list[Metric]:
    """The user's `eval_metric`. Without one there are none, unless the recipe reports no loss."""
    metrics = read_metrics(recipe.config.eval_metric, recipe.data)
    if metrics or recipe.loss_name is not None:
        return metrics
    return read_metrics("error" if recipe.data.is_of_classes else "rmse", recipe.data)


def watched_metric(recipe: Recipe) -> str:
    """The name of what early stopping watches."""
    metrics = recorded_metrics(recipe)
    return metrics[0].name if metrics else str(recipe.loss_name)


class Monitor:
    """Fills each round's row of `history_`, whose columns are named "<rows>_<metric>".

    It records the user's `eval_metric` if there is one, and otherwise the objective's loss. Early
    stopping watches the first of them on the last evaluation set.
    """

    def __init__(self, recipe: Recipe, evals: dict[str, Data], is_calibrated: bool = False) -> None:
        for name, data in evals.items():
            _check_eval_set(name, data, recipe.data)
        self.recipe = recipe
        self.evals = evals
        self.is_calibrated = is_calibrated
        self.metrics = recorded_metrics(recipe)
        self.losses = {name: recipe.evaluation(data) for name, data in evals.items()}
        self.loss_name = recipe.loss_name
        self.watched = watched_metric(recipe)
        self.sign = -1 if higher_is_better(self.watched, is_loss=not self.metrics) else 1
        self.watched_set = [*evals][-1] if evals else None
        self.weighed = self._with_class_weights()
        self.weighed_loss = None if self.weighed is None else recipe.evaluation(self.weighed)
        if recipe.config.early_stopping_rounds:
            self.check_can_watch()

    def _with_class_weights(self) -> Data | None:
        """The watched rows as training would weigh them, or None if that changes nothing.

        Class weights move the scores away from the classes' true shares. By the plain loss, the
        model would therefore get worse from its first round on.
        """
        config = self.recipe.config
        train = self.recipe.data
        if self.watched_set is None or train.unweighed is None or self.is_calibrated:
            return None
        wanted = config.eval_metric
        if callable(wanted[0] if isinstance(wanted, list | tuple) and wanted else wanted):
            return None  # A user's function decides for itself what counts.
        factors = class_factors(config.class_weight, train.unweighed)
        return with_class_factors(self.evals[self.watched_set], factors)

    def check_can_watch(self) -> None:
        assert self.watched_set is not None
        rows = self.evals[self.watched_set]
        if self.watched == "auc" and rows.n_classes and np.ptp(rows.active(strata(rows))) == 0:
            raise ValueError(
                "auc cannot be watched on held-out rows that are all of one class: watch the "
                "log_loss, or hold out other rows"
            )

    def restore(self, ensemble: Ensemble) -> None:
        """Work out the scores of each set of rows after the ensemble's rounds."""
        self.ensemble = ensemble
        self.measured = dict(self.evals)
        # The history is that of `predict`. Where the recipe's training scores differ from those
        # of `predict`, the training rows are scored again, like an evaluation set.
        has_means = bool(self.recipe.data.mean_columns)
        if has_means or self.is_calibrated or ensemble.link == "sorted":
            train = self.recipe.data.as_predicted
            if self.is_calibrated and train.unweighed is not None:  # That undoes class weights.
                train = replace(train, weights=train.unweighed.weights, unweighed=None)
            self.losses["train"] = self.recipe.evaluation(train)
            self.measured = {"train": train} | self.evals
        self.stages = {}
        for name, data in self.measured.items():
            if name not in self.evals and not has_means:  # Only the last step differs.
                self.stages[name] = self.recipe.stage
            else:
                self.stages[name] = Stage(ensemble, data.table, data.offset).extend(ensemble.rounds)

        # [round] the watched value, with a sign such that less is better.
        self.badness: list[float] = []
        if self.weighed is not None:
            stage = Stage(ensemble, self.weighed.table, self.weighed.offset)
            for done in ensemble.rounds:
                stage.add(done)
                self._watch(done, stage)
        elif self.watched_set is not None:
            for done in ensemble.rounds:
                self._watch(done, self.stages[self.watched_set])

    @property
    def takes_recipes_loss(self) -> bool:
        """Whether the training rows' column is the loss that `accept` reports."""
        return "train" not in self.stages and not self.metrics

    def _watch(self, done: Round, stage: Stage) -> None:
        """Note a round's badness. Only with class weights must it be worked out from the stage."""
        if self.weighed is None:
            value = done.metrics.get(f"{self.watched_set}_{self.watched}", math.nan)
        elif self.metrics or self.weighed_loss is None:
            prediction = LINKS[self.ensemble.link](stage.final_score)
            value = self.metrics[0].measure(self.weighed, prediction)
        else:
            self.weighed_loss.move_to(len(stage.rounds), self.recipe.seed)
            value = self.weighed_loss.of_predictions(stage.final_score, self.ensemble.link)
        self.badness.append(math.inf if math.isnan(value) else self.sign * value)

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
            if stage is not self.recipe.stage:
                stage.add(new_round)
            loss = self.losses[name]
            if self.metrics or loss is None:
                found |= self._measure(name, self.measured[name], stage.final_score)
            else:
                loss.move_to(len(stage.rounds), self.recipe.seed)
                value = loss.of_predictions(stage.final_score, self.ensemble.link)
                found[f"{name}_{self.loss_name}"] = value
        if self.watched_set is not None:
            self._watch(new_round, stages[self.watched_set])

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
