"""Measure a model on its training rows and its evaluation sets after every round."""

import math
from typing import Any

import numpy as np

from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import MEDIAN, Ensemble, Round, Stage
from gbt.objectives.links import LINKS
from gbt.objectives.metrics import higher_is_better, read_metrics


class Monitor:
    def __init__(self, recipe: Recipe, evals: dict[str, Data], is_calibrated: bool) -> None:
        self.recipe, self.evals, train = recipe, evals, recipe.data
        for name, data in evals.items():
            if train.offset is not None and data.offset is None:
                raise ValueError(
                    f"training has an offset, so eval_set {name!r} needs one: pass a gbt.Dataset"
                )
            if not train.n_classes and len(data.y) != len(train.y):
                raise ValueError(
                    f"y has {len(train.y)} column(s), but in eval_set {name!r} {len(data.y)}"
                )
        self.metrics = read_metrics(recipe.config.eval_metric, recipe.data)
        self.losses = {name: recipe.evaluation(data) for name, data in evals.items()}
        self.loss_name, self.is_calibrated = recipe.loss_name, is_calibrated
        if not self.metrics and self.loss_name is None:
            self.metrics = read_metrics("error" if recipe.n_classes else "rmse", recipe.data)
        self.watched = self.metrics[0].name if self.metrics else str(self.loss_name)
        self.sign = -1 if higher_is_better(self.watched, is_loss=not self.metrics) else 1

    def restore(self, ensemble: Ensemble) -> None:
        self.ensemble, self.link, train = ensemble, LINKS[ensemble.link], self.recipe.data
        self.measured = dict(self.evals)
        # The history is that of `predict`, so the training scores serve only if they are its own.
        has_means = self.recipe.table.orders is not None
        if has_means or self.is_calibrated or ensemble.link == "sorted":
            self.losses["train"] = self.recipe.evaluation(train)
            self.measured = {"train": train} | self.evals
        self.stages = {
            name: Stage(ensemble, data.table, data.offset).extend(ensemble.rounds)
            for name, data in self.measured.items()
        }

    def _measure(self, name: str, data: Data, score: np.ndarray) -> dict[str, float]:
        prediction = self.link(score)
        return {f"{name}_{own.name}": float(own.measure(data, prediction)) for own in self.metrics}

    def record(self, own: Round, training_loss: float | None) -> None:
        """Fill `own.metrics`. The recipe has accepted the round already."""
        stages = dict(self.stages)
        if own.error is not None and self.recipe.combine == MEDIAN:
            # A median of all the trees in every round would cost the square of their number.
            own.metrics["train_tree_error"] = own.error
            stages.pop("train", None)
        elif "train" not in stages and self.metrics:
            own.metrics |= self._measure("train", self.recipe.data, self.recipe.stage.score)
        elif "train" not in stages:
            own.metrics[f"train_{self.loss_name}"] = float(training_loss or 0.0)
        for name, stage in stages.items():
            stage.add(own)
            loss = self.losses[name]
            if self.metrics or loss is None:
                own.metrics |= self._measure(name, self.measured[name], stage.final_score)
            else:
                loss.move_to(len(stage.rounds), self.recipe.seed)
                found = loss.of_predictions(stage.final_score, self.ensemble.link)
                own.metrics[f"{name}_{self.loss_name}"] = found

    def replay(self, ensemble: Ensemble, data: Data, wanted: Any) -> tuple[str, list[float]]:
        """The `wanted` metric (by default the watched one) on other data, after each round."""
        loss, link = self.recipe.evaluation(data), LINKS[ensemble.link]
        metrics = read_metrics(wanted, data) or self.metrics
        stages = ensemble.staged(data.table, data.offset)
        with JobThreads(self.recipe.config.n_jobs, data.n_values).at_work():
            if metrics or loss is None:
                return metrics[0].name, [metrics[0].measure(data, link(own)) for own in stages]
            return self.watched, [loss.of_predictions(score, ensemble.link) for score in stages]

    @property
    def column(self) -> str:
        """The one that early stopping watches: the first metric on the last evaluation set."""
        return f"{[*self.evals][-1]}_{self.watched}"

    def badness(self, own: Round) -> float:
        value = self.sign * own.metrics.get(self.column, math.nan)
        return math.inf if math.isnan(value) else value
