"""`gbt.benchmark`: fit any scikit-learn estimators on the same splits of many tables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from gbt.core.notices import warn
from gbt.core.part import check_choice
from gbt.data.checked import Data
from gbt.data.dataset import Dataset, Given
from gbt.data.targets import encode_labels
from gbt.data.types import ColumnLike, FoldsLike, TableLike
from gbt.estimators.base import Model
from gbt.estimators.boosting import BoostingClassifier, BoostingRegressor
from gbt.experiments.benchmark_result import Benchmark, Row
from gbt.experiments.report import counted
from gbt.experiments.significance import paired_test
from gbt.experiments.splits import SeedsLike, Split, choose_folds, draw_splits, read_seeds
from gbt.experiments.trials import say_where_kept, timed
from gbt.kernels.types import Floats, Ints
from gbt.objectives.metrics import EvalMetric, Metric, read_metrics

# By name: an estimator, or a regressor and a classifier of which each table takes one.
Models: TypeAlias = Mapping[Hashable, BaseEstimator | Sequence[BaseEstimator]]
Table: TypeAlias = Sequence[TableLike] | Dataset  # a Dataset, (X, y) or (X, y, groups)


@dataclass(eq=False)
class Task:
    """One table of a benchmark, with all that the models share on it, and their fits so far."""

    title: Hashable
    X: TableLike  # The models get X and y as the user gave them.
    y: ColumnLike
    targets: Data  # y as gbt reads it, which is what a metric needs
    estimators: dict[Hashable, BaseEstimator | None]  # None if a model has none to suit y
    metric: Metric
    splits: list[Split]
    # By model: the loss and the times of its fit on each split so far, or else why it failed.
    fits: dict[Hashable, list[dict[str, float]]] = field(default_factory=dict)
    errors: dict[Hashable, str] = field(default_factory=dict)

    def prepare_fit(self, estimator: BaseEstimator, split: Split) -> Callable[[], BaseEstimator]:
        """A function that only fits, so that cloning and copying the rows are not timed."""
        model = clone(estimator)
        # A step of a pipeline has its seed as "step__random_state".
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, split.seed))
        X = _safe_indexing(self.X, split.train)
        y = _safe_indexing(self.y, split.train)

        groups = self.targets.groups
        takes_groups = groups is not None and has_fit_parameter(model, "groups")
        options = {"groups": np.asarray(groups)[split.train]} if takes_groups else {}

        def fit() -> BaseEstimator:
            model.fit(X, y, **options)
            return model

        return fit

    def held_out_loss(self, model: BaseEstimator, split: Split) -> float:
        predictions = self._predict(model, _safe_indexing(self.X, split.held), len(split.held))
        if not np.isfinite(predictions).all():
            raise ValueError("it predicted NaN or infinity")
        return self.metric.measure(self.targets.subset(split.held), predictions)

    def _predict(self, model: BaseEstimator, X: TableLike, n_rows: int) -> Floats:
        """Predictions in the layout that metrics take: [target or class, row]."""
        n_classes = self.targets.n_classes
        if self.targets.labels is not None and hasattr(model, "predict_proba"):
            found = model.predict_proba(X)  # A forest of scikit-learn's has a table for each label.
            return np.array([p[:, -1] for p in found]) if isinstance(found, list) else found.T
        if not n_classes:
            return np.asarray(model.predict(X), float).reshape(n_rows, -1).T
        if self.metric.name in ("error", "accuracy"):  # These work without `predict_proba`.
            return np.eye(n_classes)[self._class_codes(model.predict(X))].T
        # A class that the training rows lacked has a probability of 0.
        probabilities = np.zeros((n_classes, n_rows))
        probabilities[self._class_codes(model.classes_)] = model.predict_proba(X).T
        return probabilities

    def _class_codes(self, labels: ArrayLike) -> Ints:
        return encode_labels(np.ravel(labels), np.asarray(self.targets.classes)).astype(int)

    def _measure(self, name: Hashable, split: Split, warm_up: bool) -> dict[str, float]:
        estimator = self.estimators[name]
        if estimator is None:
            needed = "classifier" if self.targets.n_classes else "regressor"
            raise ValueError(f"this y needs a {needed}")
        if warm_up:  # A first fit also loads libraries and kernels, so its time is not kept.
            timed(self.prepare_fit(estimator, split))
        model, times = timed(self.prepare_fit(estimator, split))
        return {"loss": self.held_out_loss(model, split), **times}

    def run(self, warmed_up: set[Hashable]) -> None:
        """Fit the models in turns, so that an interrupt leaves them with the same splits."""
        for split in self.splits:
            for name in [name for name in self.estimators if name not in self.errors]:
                try:
                    measures = self._measure(name, split, warm_up=name not in warmed_up)
                except Exception as error:  # Anyone's estimator may raise anything.
                    self.errors[name] = f"{type(error).__name__}: {error}".split("\n")[0]
                    self.fits.pop(name, None)
                    warn(f"{name} failed on {self.title}: {self.errors[name]}")
                else:
                    self.fits.setdefault(name, []).append(measures)
                    warmed_up.add(name)

    @property
    def n_shared_splits(self) -> int:
        """How many splits all the models have that have any."""
        return min(map(len, self.fits.values()), default=0)

    def rows(self, baseline: Hashable) -> list[Row]:
        """Its part of `Benchmark.table`."""
        splits = self.splits[: self.n_shared_splits]
        shared = {name: pd.DataFrame(fits[: len(splits)]) for name, fits in self.fits.items()}
        rows = []
        for name in self.estimators:
            row: Row = {"table": self.title, "model": name, "metric": self.metric.name}
            row["error"] = self.errors.get(name, "")
            if name in shared:
                row |= shared[name].mean().to_dict()
                row["loss_std"] = shared[name]["loss"].std()
            if name in shared and baseline in shared:
                own, other = (shared[each]["loss"].to_numpy() for each in (name, baseline))
                row |= paired_test(own, other, splits)._asdict()
            rows.append(row)
        return rows

    def scores(self) -> list[Row]:
        """Its part of `Benchmark.scores`."""
        return [
            {"table": self.title, "model": name, "split": split, **measures}
            for name, fits in self.fits.items()
            for split, measures in enumerate(fits)
        ]


def _as_list(model: BaseEstimator | Sequence[BaseEstimator]) -> Sequence[BaseEstimator]:
    return model if isinstance(model, tuple | list) else [model]


def _choose_estimators(
    models: Models, y: ColumnLike
) -> tuple[dict[Hashable, BaseEstimator | None], bool]:
    """Each model's estimator for this y, and whether y holds classes."""
    offered = {name: _as_list(model) for name, model in models.items()}
    # If all the estimators are of one kind, that settles it. Otherwise the dtype of y does.
    kinds = {is_classifier(estimator) for group in offered.values() for estimator in group}
    has_classes = kinds.pop() if len(kinds) == 1 else np.asarray(y).dtype.kind != "f"
    chosen = {}
    for name, group in offered.items():
        suitable = [estimator for estimator in group if is_classifier(estimator) == has_classes]
        chosen[name] = suitable[0] if suitable else None
    return chosen, has_classes


def _open(
    table: Table, groups: ColumnLike | None
) -> tuple[TableLike, ColumnLike, ColumnLike | None]:
    """A table's X, y and groups."""
    if isinstance(table, Dataset):
        given = Given(table, groups=groups).opened()
        for name in "sample_weight", "qid", "offset", "side":
            if getattr(given, name) is not None:
                raise ValueError(f"not every estimator takes its {name}: use gbt.compare")
        return given.X, given.y, given.groups
    X, y, groups = table if len(table) > 2 and groups is None else (*table, groups)
    return X, y, groups


def _plan_task(
    title: Hashable,
    models: Models,
    table: Table,
    groups: ColumnLike | None,
    wanted_metric: EvalMetric,
    folds: FoldsLike,
    seeds: list[int],
) -> Task:
    X, y, groups = _open(table, groups)
    if isinstance(X, sparse.sparray | sparse.spmatrix):
        X = X.tocsr()  # Not every sparse format lets rows be picked.
    estimators, has_classes = _choose_estimators(models, y)

    # X may hold anything that the models accept, such as raw text. So gbt reads only y, beside a
    # column of zeros that stands in for X.
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)  # type: ignore[arg-type]
    reader = (BoostingClassifier() if has_classes else BoostingRegressor())._reader
    targets = reader.read(Given(np.zeros((n_rows, 1)), y, groups=groups))

    present = [estimator for estimator in estimators.values() if estimator is not None]
    if not has_classes:
        usual_metric = "rmse"
    elif all(hasattr(estimator, "predict_proba") for estimator in present):
        usual_metric = "log_loss"
    else:
        usual_metric = "error"
    metric = read_metrics(wanted_metric or usual_metric, targets)[0]
    return Task(title, X, y, targets, estimators, metric, draw_splits(targets, folds, seeds))


def _result(tasks: list[Task], baseline: Hashable, cut_short: str = "") -> Benchmark:
    rows = [row for task in tasks for row in task.rows(baseline)]
    scores = [score for task in tasks for score in task.scores()]
    return Benchmark(rows, scores, baseline, cut_short)


def _keep_finished(tasks: list[Task], baseline: Hashable, interrupt: KeyboardInterrupt) -> None:
    Benchmark.interrupted = None
    if not any(task.fits for task in tasks):
        return
    begun = [task for task in tasks if task.fits or task.errors]
    last = begun[-1]
    cut_short = (
        f"Interrupted at table {len(begun)} of {len(tasks)}, {last.title}, whose means are over "
        f"{last.n_shared_splits} of its {counted(len(last.splits), 'split')}."
    )
    Benchmark.interrupted = _result(begun, baseline, cut_short)
    say_where_kept(interrupt, Benchmark, len(Benchmark.interrupted.scores))


def benchmark(
    models: Models,
    tables: Mapping[Hashable, Table],
    *,
    seeds: SeedsLike = 3,
    folds: FoldsLike | None = None,
    groups: Mapping[Hashable, ColumnLike] | ColumnLike | None = None,
    baseline: Hashable | None = None,
    metric: EvalMetric = None,
) -> Benchmark:
    """Fit every model on the same splits of every table, and compare each with a baseline.

    If a model fails on a table, there is a warning, its row gets an `error`, and the rest goes on.
    Each model is fitted once more than is reported, to warm up, and a callback sees that fit too.
    After an interrupt, the fits that finished are in `gbt.Benchmark.interrupted`.

    Parameters
    ----------
    models : dict
        Estimators by name. They are cloned, and a `random_state` of None is set to each split's
        seed. To mix regression and classification, give a pair (regressor, classifier) for each
        name. A y of floats then goes to the regressor, and any other y to the classifier.
    tables : dict
        Pairs (X, y), triples (X, y, groups) or `Dataset`s, by name. The models get X and y as
        they are, and the groups if their `fit` takes any.
    seeds : int or list of int, default 3
        How many times to repeat the folds, or the seed of each repeat. Each has a new shuffle.
    folds : int or scikit-learn splitter, optional
        By default the `cv` of the first of gbt's models that has one, or else 3. A number gives
        the same folds as it does in `compare`.
    groups : dict or array-like, optional
        Some tables' groups by name, or the same groups for all.
    baseline : str, optional
        The name of one of the models. By default it is the first.
    metric : str or function, optional
        Anything that `eval_metric` takes. By default it is the RMSE for numbers and the log loss
        for classes, or the error rate if some classifier has no `predict_proba`.

    Returns
    -------
    Benchmark
    """
    for argument, given in ("models", models), ("tables", tables):
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"{argument} must be a dict with at least one entry, keyed by name")
    if baseline is None:
        baseline = next(iter(models))
    seed_list = read_seeds(seeds)
    check_choice("baseline", baseline, models)
    # Cloning refuses a model that cannot be trained again, and that should come before any fit.
    offered = [clone(each) for model in models.values() for each in _as_list(model)]
    splitters = [model.cv for model in offered if isinstance(model, Model) and model.cv is not None]
    folds = choose_folds(folds, splitters[0] if splitters else None, 3)
    groups_by_table = groups if isinstance(groups, Mapping) else dict.fromkeys(tables, groups)
    for title in groups_by_table:
        check_choice("a key of groups", title, tables)

    # Every table is read before any model is fitted, so that a mistake does not show an hour late.
    tasks = []
    for title, table in tables.items():
        try:
            its_groups = groups_by_table.get(title)
            tasks.append(_plan_task(title, models, table, its_groups, metric, folds, seed_list))
        except (ValueError, TypeError) as error:
            raise ValueError(f"table {title!r} must be a usable (X, y): {error}") from error

    warmed_up: set[Hashable] = set()
    try:
        for task in tasks:
            task.run(warmed_up)
        return _result(tasks, baseline)
    except KeyboardInterrupt as interrupt:
        _keep_finished(tasks, baseline, interrupt)
        raise
