"""Find what a page shows of one fitted model: its replay, and its losses."""

import copy

import pandas as pd

from gbt.boosters.monitor import Monitor, watched_metric
from gbt.boosters.recipe import Recipe
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.estimators.fitted import FittedModel
from gbt.explain.replay import Replay
from gbt.explorer.content import NO_TREES, Shown
from gbt.explorer.naming import Naming
from gbt.objectives.quantile import Quantile
from gbt.plot.curves import curves_by_metric

X_VAL = "X_val"


def copy_of(model: FittedModel) -> FittedModel:
    """A model that nothing done to this one can reach, and the other way round."""
    twin = copy.copy(model)
    twin._ensemble = model._fitted.snapshot()
    return twin


def monitor_of(replay: Replay, recipe: Recipe, validation: Given) -> Monitor:
    """What measures `X_val`, whose rows it has read as the training rows were read."""
    assert isinstance(replay.rows, Data)
    return Monitor(recipe, recipe.config.reader.read_eval_sets({X_VAL: validation}, replay.rows))


def shown_of(model: FittedModel, given: Given, validation: Given | None) -> tuple[Shown, str]:
    """Give the model as a page shows it, and the name of the metric that early stopping watches."""
    replay = model._replay(given)
    ensemble = replay.ensemble
    if not ensemble.trees:
        raise ValueError(NO_TREES)
    with replay.threads():
        recipe = replay.recipe(ensemble.n_kept - 1)
    metric, history = watched_metric(recipe), model.history_
    losses = curves_by_metric(history).get(metric, {})
    watched = None if ensemble.best is None else list(losses)[-1]
    if validation is not None:
        with replay.threads():
            monitor = monitor_of(replay, recipe, validation)
        losses[X_VAL] = pd.Series(monitor.replay(ensemble, monitor.evals[X_VAL], None)[1])
    objective = getattr(recipe, "objective", None)
    if not losses:  # AdaBoost.R2 measures only its single trees on the training rows.
        metric, losses = "weighted error of each tree", {"train": history["train_tree_error"]}
    elif isinstance(objective, Quantile) and metric == objective.metric_name:
        metric += f" at α = {objective.alpha}"
    return Shown(type(model).__name__, replay, losses, watched, Naming.of(given)), metric
