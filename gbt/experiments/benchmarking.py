"""Any scikit-learn estimators, on the same splits of many tables."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from gbt.core.display import as_html
from gbt.core.notices import warn
from gbt.core.part import check_choice, check_number
from gbt.data.checked import Data
from gbt.data.dataset import Given
from gbt.data.targets import encode_labels
from gbt.estimators.boosting import BoostingClassifier, BoostingRegressor
from gbt.experiments import trials
from gbt.experiments.trials import Split, Trial
from gbt.kernels.runtime.interpreter import compiled
from gbt.objectives.metrics import Metric, higher_is_better, read_metrics
from gbt.plot import curves

COLUMNS = "metric loss loss_std seconds difference low high rank error".split()


class Benchmark:
    """The result of `gbt.benchmark`.

    Attributes
    ----------
    table : DataFrame
        A row for each `table` and `model`: the `metric`, its held-out mean (`loss`) and
        `loss_std`, the mean `seconds` of a fit, the paired `difference` from the baseline with
        its 95% interval (`low`, `high`), the `rank` on that table, and any `error`.
    ranks : Series
        Each model's mean rank, best first. On a table where it failed, it comes last.
    scores : DataFrame
        The `loss` and `seconds` of every fit, by `table`, `model` and `split`.
    baseline : str
    """

    def __init__(self, rows: list[Trial], scores: list[Trial], baseline: Any) -> None:
        self.baseline = baseline
        self.table = table = pd.DataFrame(rows, columns=["table", "model", *COLUMNS])
        self.scores = pd.DataFrame(scores, columns=["table", "model", "split", "loss", "seconds"])
        badness = table["loss"] * np.where(table["metric"].map(higher_is_better), -1, 1)
        table["rank"] = badness.groupby(table["table"]).rank(na_option="bottom")
        self.ranks = table.groupby("model", sort=False)["rank"].mean().sort_values(kind="stable")

    def plot(self, ax: Any = None) -> Any:
        """Draw each difference from the baseline, in %, and its interval. Returns the Axes."""
        return curves.differences(self.table, self.ranks, self.baseline, ax)

    def __repr__(self) -> str:
        shown = self.table.to_string(index=False, na_rep="", float_format="{:.4g}".format)
        ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in self.ranks.items())
        return f"{shown}\nmean ranks: {ranks}"

    def _repr_html_(self) -> str:
        return as_html(self.table, index=False) + as_html(self.ranks.to_frame("mean rank"))


def _suited(models: Mapping[Any, Any], y: Any) -> tuple[dict[Any, Any], bool]:
    """Each name's estimator for this y, and whether it is a table of classes."""
    listed = {
        name: model if isinstance(model, tuple | list) else [model]
        for name, model in models.items()
    }
    kinds = {is_classifier(model) for group in listed.values() for model in group}
    classify = kinds.pop() if len(kinds) == 1 else np.asarray(y).dtype.kind != "f"
    return {
        name: next((model for model in group if is_classifier(model) == classify), None)
        for name, group in listed.items()
    }, classify


def _prepare(model: Any, X: Any, y: Any, split: Split) -> Any:
    model = clone(model)
    unseeded = [name for name, value in model.get_params().items() if value is None]
    seeds = {name: split.seed for name in unseeded if name.split("__")[-1] == "random_state"}
    rows = _safe_indexing(X, split.train), _safe_indexing(y, split.train)

    def fit() -> Any:
        model.fit(*rows)
        return model

    model.set_params(**seeds)
    return fit


def _judge(X: Any, data: Data, metric: Metric, model: Any, split: Split) -> Trial:
    rows, classes = _safe_indexing(X, split.held), data.classes

    def places(labels: Any) -> np.ndarray:
        return encode_labels(np.ravel(labels), np.asarray(classes)).astype(int)

    if classes is None:
        found = np.asarray(model.predict(rows), float).reshape(len(split.held), -1).T
    elif metric.name in ("error", "accuracy"):
        found = np.eye(len(classes))[places(model.predict(rows))].T
    else:  # a class may be absent from the training rows
        found = np.zeros((len(classes), len(split.held)))
        found[places(model.classes_)] = model.predict_proba(rows).T
    if not np.isfinite(found).all():
        raise ValueError("it predicted NaN or infinity")
    return {"loss": metric.measure(data.subset(split.held), found)}


def _read(models: Mapping[Any, Any], table: Any, metric: Any) -> tuple[Any, ...]:
    X, y = table
    suited, classify = _suited(models, y)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    reader = (BoostingClassifier if classify else BoostingRegressor)()._reader
    data = reader.read(Given(np.zeros((X.shape[0] if hasattr(X, "shape") else len(X), 1)), y))
    soft = all(hasattr(model, "predict_proba") for model in suited.values() if model is not None)
    usual = "rmse" if not classify else "log_loss" if soft else "error"
    return suited, data, read_metrics(metric or usual, data)[0], X, y


def benchmark(
    models: Mapping[Any, Any], tables: Mapping[Any, Any], *, seeds: Any = 3, folds: Any = 3,
    baseline: Any = None, metric: Any = None,
) -> Benchmark:  # fmt: skip
    """Fit every model on the same splits of every table, and set each beside a baseline.

    A model that fails on a table gets a warning and an `error` there, and the rest goes on.

    Parameters
    ----------
    models : dict
        A name for each estimator. They are cloned, and a `random_state` of None gets the seed.
        For tables of both kinds give a pair, (regressor, classifier): a y of floats then goes to
        the regressor, and any other to the classifier.
    tables : dict
        A name for each (X, y). The models get them as they are.
    seeds : int or list of int, default 3
        How many times to repeat the folds, each with a new shuffle.
    folds : int or scikit-learn splitter, default 3
        A number gives the folds that `compare` draws.
    baseline : str, optional
        By default the first model.
    metric : str or function, optional
        As `eval_metric`. By default RMSE, or log loss; or the error rate, if some classifier has
        no `predict_proba`.

    Returns
    -------
    Benchmark
    """
    for role, given in ("models", models), ("tables", tables):
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"{role} must be a dict of at least one, by name")
    baseline, seeds = next(iter(models)) if baseline is None else baseline, trials.read_seeds(seeds)
    check_choice("baseline", baseline, models)
    if isinstance(folds, int | np.integer):
        check_number("folds", folds, 2, whole=True)
    plans: dict[Any, Any] = {}
    for title, table in tables.items():  # bad input is refused before anything is fitted
        try:
            read = _read(models, table, metric)
            plans[title] = *read, trials.draw_splits(read[1], folds, seeds)
        except (ValueError, TypeError) as error:
            raise ValueError(f"table {title!r} must be a usable (X, y): {error}") from error
    rows: list[Trial] = []
    scores, warm = [], set()
    for title, (suited, data, measure, X, y, splits) in plans.items():
        found, losses = {}, {}
        for name, model in suited.items():
            found[name] = {"table": title, "model": name, "metric": measure.name, "error": ""}
            try:
                if model is None:
                    raise ValueError(
                        f"this y needs a {'classifier' if data.n_classes else 'regressor'}"
                    )
                if name not in warm:  # a first fit also loads libraries and kernels
                    with compiled():
                        _prepare(model, X, y, splits[0])()
                    warm.add(name)
                done = pd.DataFrame(trials.run_trials(
                    splits, partial(_prepare, model, X, y), partial(_judge, X, data, measure)
                ))  # fmt: skip
            except Exception as error:
                found[name]["error"] = said = f"{type(error).__name__}: {error}".split("\n")[0]
                warn(f"{name} failed on {title}: {said}")
                continue
            losses[name] = done["loss"].to_numpy()
            found[name] |= {**done.mean(), "loss_std": done["loss"].std()}
            scores += done.assign(table=title, model=name, split=done.index).to_dict("records")
        for name in losses if baseline in losses else ():
            interval = trials.paired_interval(losses[name] - losses[baseline], splits)
            found[name] |= dict(zip(["difference", "low", "high"], interval))
        rows += found.values()
    return Benchmark(rows, scores, baseline)
