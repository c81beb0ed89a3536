"""Held-out loss and time out of the box: log loss for classes, else RMSE."""

from functools import partial
from typing import Any

import catboost
import chimeraboost
import lightgbm
import pandas as pd
import xgboost
from scipy.stats import gmean
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

import gbt
from bench import simulations, smooth, tables
from bench.measure import options


def _load(sources: list[tables.Source]) -> dict[str, Any]:
    return {source.name: tables.load(source) for source in sources}


RIVALS = ["CatBoost", "ChimeraBoost"]
SETS = {
    "choose": partial(_load, tables.CHOOSE),
    "report": partial(_load, tables.REPORT),
    "smooth": smooth.load_all,
    "simulations": simulations.load_all,
}


class _CatBoost(BaseEstimator):
    """CatBoost must be told which columns are categories, and takes no gaps in them."""

    kind: Any

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def _coded(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})

    def fit(self, X: pd.DataFrame, y: Any) -> Any:
        model = self.kind(thread_count=self.threads, verbose=0, allow_writing_files=False)
        self.model_ = model.fit(self._coded(X), y, cat_features=list(X.select_dtypes("category")))
        self.classes_ = model.classes_
        return self


class CatBoostRegressor(RegressorMixin, _CatBoost):
    kind = catboost.CatBoostRegressor

    def predict(self, X: pd.DataFrame) -> Any:
        return self.model_.predict(self._coded(X))


class CatBoostClassifier(ClassifierMixin, _CatBoost):
    kind = catboost.CatBoostClassifier

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.model_.predict_proba(self._coded(X))


class _ChimeraBoost(BaseEstimator):
    """ChimeraBoost too must be told which columns are categories."""

    kind: Any

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def fit(self, X: pd.DataFrame, y: Any) -> Any:
        categories = list(X.select_dtypes("category")) or None
        model = self.kind(thread_count=self.threads, random_state=0)
        self.model_ = model.fit(X, y, cat_features=categories)
        self.classes_ = getattr(model, "classes_", None)
        return self


class ChimeraBoostRegressor(RegressorMixin, _ChimeraBoost):
    kind = chimeraboost.ChimeraBoostRegressor

    def predict(self, X: pd.DataFrame) -> Any:
        return self.model_.predict(X)


class ChimeraBoostClassifier(ClassifierMixin, _ChimeraBoost):
    kind = chimeraboost.ChimeraBoostClassifier

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.model_.predict_proba(X)


def contenders(threads: int) -> dict[str, tuple[Any, ...]]:
    """A regressor and a classifier of each library, with its defaults."""
    ours = gbt.BoostingRegressor, gbt.BoostingClassifier
    usual = {"n_jobs": threads, "random_state": 0, "verbose": False}
    entries = {
        "gbt": (ours, usual),
        "accurate": (ours, usual | gbt.presets.accurate()),
        "XGBoost": (
            (xgboost.XGBRegressor, xgboost.XGBClassifier),
            {"enable_categorical": True, "n_jobs": threads},
        ),
        "LightGBM": (
            (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier),
            {"n_jobs": threads, "verbose": -1},
        ),
        "CatBoost": ((CatBoostRegressor, CatBoostClassifier), {"threads": threads}),
        "ChimeraBoost": ((ChimeraBoostRegressor, ChimeraBoostClassifier), {"threads": threads}),
    }
    return {name: tuple(kind(**how) for kind in kinds) for name, (kinds, how) in entries.items()}


class Quarters:
    """A quarter of the rows is held out. A table of over 100,000 rows is split only once."""

    def __init__(self, count: int) -> None:
        self.count = count

    def split(self, X: Any, y: Any, groups: Any = None) -> Any:
        is_classes = y.min() == 0 and len(set(y)) == y.max() + 1 <= 40 and not (y % 1).any()
        kind = StratifiedShuffleSplit if is_classes else ShuffleSplit
        for seed in range(self.count if len(y) <= 100_000 else 1):
            yield next(kind(1, test_size=0.25, random_state=seed).split(X, y))


def summarise(result: gbt.Benchmark) -> None:
    means = result.table.set_index(["table", "model"])
    loss, seconds = (means[name].unstack(sort=False) for name in ("loss", "seconds"))
    relative = loss.div(loss.min(axis=1), axis=0)
    relative.loc["mean"], seconds.loc["total"] = relative.mean(), seconds.sum()
    print(f"\nLoss / the best on that table\n{relative.round(4).to_string()}")
    print(f"\nSeconds for a fit\n{seconds.round(2).to_string()}")
    for rival in loss.columns.intersection(RIVALS) if "accurate" in loss else ():
        losses = loss["accurate"] / loss[rival]
        times = seconds["accurate"] / seconds[rival]
        print(
            f"\naccurate() over {rival}\n"
            f"  loss: {gmean(losses):.3f} as a geometric mean, {losses.max():.3f} at worst, "
            f"and below 1 on {(losses < 1).sum()} of {len(losses)}\n"
            f"  time: {times['total']:.2f} in all, "
            f"and {gmean(times.drop('total')):.2f} as a geometric mean"
        )
    print(f"\nMean ranks\n{result.ranks.round(2).to_string()}", flush=True)


def main() -> None:
    folder = "race on the CSV files here, in place of the cases"
    run = options(__doc__, SETS, contenders=contenders(1), folder=folder)
    models = {name: contenders(run.threads)[name] for name in run.contenders}
    sets = {name: SETS[name] for name in run.cases}
    if run.folder:
        sets = {run.folder.name: partial(tables.load_folder, run.folder)}
    for name, load in sets.items():
        print(f"\nThe tables of the set {name!r}")
        folds = Quarters(run.repeats)
        summarise(gbt.benchmark(models, load(), seeds=1, folds=folds))


if __name__ == "__main__":
    main()
