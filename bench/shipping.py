"""Intervals against MAPIE's, and SHAP against shap's and XGBoost's, on real tables."""

from argparse import Namespace
from functools import partial

import numpy as np
import pandas as pd
import shap
import xgboost
from mapie.regression import CrossConformalRegressor
from sklearn.model_selection import KFold

import gbt
from bench import data, tables
from bench.measure import best_time, run_cases

LEVEL = 0.9
MOST_ROWS = 10_000


def intervals(run: Namespace) -> None:
    """MAPIE's CV+ around the same model. Each row of a table is held out once, in three folds."""
    rows = {}
    for source in tables.REPORT:
        if source.classify:
            continue
        X, y = tables.load(source)
        X = tables.as_codes(X[:MOST_ROWS])
        y = y[:MOST_ROWS]
        ours = np.empty((len(y), 2))
        theirs = np.empty((len(y), 2))
        for train, held in KFold(3, shuffle=True, random_state=0).split(X):
            settings = {"random_state": 0, "n_jobs": run.threads, "verbose": False}
            model = gbt.BoostingRegressor(calibration=True, **settings).fit(X[train], y[train])
            ours[held] = model.predict_interval(X[held], LEVEL)
            peer = CrossConformalRegressor(gbt.BoostingRegressor(**settings), LEVEL, cv=5)
            peer.fit_conformalize(X[train], y[train])
            theirs[held] = peer.predict_interval(X[held])[1][..., 0]
        rows[source.name] = {
            "gbt covers": np.mean((ours[:, 0] <= y) & (y <= ours[:, 1])),
            "MAPIE covers": np.mean((theirs[:, 0] <= y) & (y <= theirs[:, 1])),
            "gbt's width / its": np.diff(ours).mean() / np.diff(theirs).mean(),
        }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


def _models(run: Namespace) -> dict[str, tuple[gbt.BoostingRegressor, np.ndarray]]:
    """Default models on float32 tables with no gaps, which is what the peers can explain."""
    diamonds, prices = tables.load(tables.BY_NAME["diamonds"])
    given = {
        "diamonds": (tables.as_codes(diamonds).astype(np.float32), prices),
        "skewed, 28 columns": data.skewed(50_000)[:2],
    }
    settings = {"n_jobs": run.threads, "verbose": False}
    return {
        name: (gbt.BoostingRegressor(**settings).fit(X, y), X) for name, (X, y) in given.items()
    }


def _report(title: str, ours: float, theirs: float, gap: float) -> None:
    print(f"{title}: gbt {ours:.3f} s, {theirs / ours:.1f}× as fast; they differ by {gap:.1g}")


def background(run: Namespace) -> None:
    """1,000 rows against a background of 100. shap can use only one thread."""
    for name, (model, X) in _models(run).items():
        rows = X[100:1100]
        explainer = shap.TreeExplainer(
            model.to_xgboost(), X[:100], feature_perturbation="interventional"
        )
        values = model.contributions(rows, background=X[:100])
        gap = np.abs(values[:, :-1] - explainer.shap_values(rows, check_additivity=False)).max()
        ours = best_time(partial(model.contributions, rows, background=X[:100]), run.repeats)
        theirs = best_time(
            partial(explainer.shap_values, rows, check_additivity=False), run.repeats
        )
        _report(f"against a background, {name}", ours, theirs, gap)


def interactions(run: Namespace) -> None:
    """1,000 rows."""
    for name, (model, X) in _models(run).items():
        booster = model.to_xgboost()
        booster.set_param({"nthread": run.threads})
        rows = xgboost.DMatrix(X[:1000])
        peers = booster.predict(rows, pred_interactions=True)[:, :-1, :-1]
        gap = np.abs(model.shap_interactions(X[:1000], "hessian") - peers).max()
        ours = best_time(partial(model.shap_interactions, X[:1000], "hessian"), run.repeats)
        theirs = best_time(partial(booster.predict, rows, pred_interactions=True), run.repeats)
        _report(f"interactions, {name}", ours, theirs, gap)


if __name__ == "__main__":
    run_cases(__doc__, intervals, background, interactions)
