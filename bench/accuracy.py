"""Held-out loss and time out of the box: log loss for classes, else RMSE."""

from functools import partial
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

import gbt
from bench import smooth, tables
from bench.measure import options


def _load(sources: list[tables.Source]) -> dict[str, Any]:
    return {source.name: tables.load(source) for source in sources}


SETS = {
    "choose": partial(_load, tables.CHOOSE),
    "report": partial(_load, tables.REPORT),
    "smooth": smooth.load_all,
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


def contenders(threads: int) -> dict[str, tuple[Any, ...]]:
    """A regressor and a classifier of each library, with its defaults."""
    ours = gbt.BoostingRegressor, gbt.BoostingClassifier
    usual = {"n_jobs": threads, "random_state": 0, "verbose": False}
    entries = {
        "gbt": (ours, usual),
        "gbt accurate": (ours, usual | gbt.presets.accurate()),
        "XGBoost": (
            (xgboost.XGBRegressor, xgboost.XGBClassifier),
            {"enable_categorical": True, "n_jobs": threads},
        ),
        "LightGBM": (
            (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier),
            {"n_jobs": threads, "verbose": -1},
        ),
        "CatBoost": ((CatBoostRegressor, CatBoostClassifier), {"threads": threads}),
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
    against = loss["gbt accurate"] / loss["CatBoost"]
    print(
        f"\naccurate() over CatBoost: {np.exp(np.log(against).mean()):.3f} as a geometric mean, "
        f"{against.max():.3f} at worst, and below 1 on {(against < 1).sum()} of {len(against)}"
    )
    print(f"\nMean ranks\n{result.ranks.round(2).to_string()}", flush=True)


def main() -> None:
    run = options(__doc__, SETS, folder="race on the CSV files here, in place of the cases")
    sets = {name: SETS[name] for name in run.cases}
    if run.folder:
        sets = {run.folder.name: partial(tables.load_folder, run.folder)}
    for name, load in sets.items():
        print(f"\nThe tables of the set {name!r}")
        folds = Quarters(run.repeats)
        summarise(gbt.benchmark(contenders(run.threads), load(), seeds=1, folds=folds))


if __name__ == "__main__":
    main()
