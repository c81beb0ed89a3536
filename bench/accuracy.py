"""Held-out loss and time out of the box, on real tables: log loss for classes, else RMSE."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import gbt
from bench import tables
from bench.data import Split
from bench.measure import held_out_loss, options

LIBRARIES = ["gbt", "gbt accurate", "XGBoost", "LightGBM", "CatBoost"]
HALVES = {"choose": tables.CHOOSE, "report": tables.REPORT}


def splits(X: pd.DataFrame, y: np.ndarray, classify: bool, count: int) -> list[Split]:
    """A quarter of the rows is held out. A table of over 100,000 rows is split only once."""
    found = []
    for seed in range(count if len(X) <= 100_000 else 1):
        parts = train_test_split(X, y, random_state=seed, stratify=y if classify else None)
        found.append(Split(parts[0], parts[2], parts[1], parts[3]))
    return found


def contender(library: str, classify: bool, data: Split, threads: int) -> tuple[Any, Split]:
    """A model with its defaults, and the data in the form that it takes."""
    kind = "Classifier" if classify else "Regressor"
    if library.startswith("gbt"):
        preset = gbt.presets.accurate() if library != "gbt" else {}
        make = getattr(gbt, f"Boosting{kind}")
        return make(**preset, n_jobs=threads, random_state=0, verbose=False), data
    if library == "XGBoost":
        import xgboost

        return getattr(xgboost, f"XGB{kind}")(enable_categorical=True, n_jobs=threads), data
    if library == "LightGBM":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(n_jobs=threads, verbose=-1), data
    import catboost

    names = list(data.X.select_dtypes("category"))
    X, X_test = (
        own.assign(**{name: own[name].cat.codes for name in names}) for own in (data.X, data.X_test)
    )
    model = getattr(catboost, f"CatBoost{kind}")(
        cat_features=names, thread_count=threads, verbose=0, allow_writing_files=False
    )
    return model, data._replace(X=X, X_test=X_test)


def trial(model: Any, data: Split) -> dict[str, float]:
    started = time.perf_counter()
    model.fit(data.X, data.y)
    return {"seconds": time.perf_counter() - started, "loss": held_out_loss(model, data)}


def summarise(trials: pd.DataFrame) -> None:
    means = trials.groupby(["table", "library"], sort=False)[["loss", "seconds"]].mean()
    loss, seconds = (means[own].unstack(sort=False) for own in ("loss", "seconds"))
    relative = loss.div(loss.min(axis=1), axis=0)
    relative.loc["mean"], seconds.loc["total"] = relative.mean(), seconds.sum()
    print(f"\nLoss / the best on that table\n{relative.round(4).to_string()}")
    print(f"\nSeconds for a fit\n{seconds.round(2).to_string()}", flush=True)


def main() -> None:
    run = options(__doc__, HALVES)
    X, y = tables.load(next(own for own in tables.CHOOSE if own.classify))
    gbt.BoostingClassifier(**gbt.presets.accurate()).fit(X, y).predict(X)  # loads the kernels
    for half in run.cases:
        trials = []
        for source in HALVES[half]:
            for data in splits(*tables.load(source), source.classify, run.repeats):
                for library in LIBRARIES:
                    found = trial(*contender(library, source.classify, data, run.threads))
                    trials.append({"table": source.name, "library": library} | found)
            print(f"{source.name} is done", flush=True)
        print(f"\nThe tables to {half} on")
        summarise(pd.DataFrame(trials))


if __name__ == "__main__":
    main()
