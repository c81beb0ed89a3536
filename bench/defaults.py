"""How the defaults do on new rows: rare categories, and intervals."""

import argparse
import itertools

import lightgbm
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

import gbt
from bench import data, tables
from bench.measure import run_cases

ROWS_A_LEVEL = 2, 5, 20, 100
EFFECTS = 0.0, 0.3, 1.5  # the standard deviation of the shops' log-odds
VARIANTS = {
    "default": {},
    "exact": {"split_method": "exact"},
    "global": {"split_method": "approx"},
    "local": {"split_method": "local"},
    "leaf-wise": {"growth": "leafwise"},
    "oblivious": {"growth": "oblivious"},
}
REGRESSIONS = """AER/CPS1988 AER/HousePrices Ecdat/Computers Ecdat/Hedonic ISLR/College ISLR/Wage
    modeldata/ames modeldata/concrete modeldata/Sacramento""".split()


def categories(run: argparse.Namespace) -> None:
    """Log loss over the better of LightGBM's and of the same model's without the column."""
    usual = {"n_jobs": run.threads, "random_state": 0}
    found = {}
    for rows_a_level, effect in itertools.product(ROWS_A_LEVEL, EFFECTS):
        split = data.shops(20_000, rows_a_level, effect)

        def loss(model, columns=("a", "b", "shop"), split=split):
            model.fit(split.X[list(columns)], split.y)
            return log_loss(split.y_test, model.predict_proba(split.X_test[list(columns)]))

        peer = loss(lightgbm.LGBMClassifier(verbose=-1, **usual))
        ratios = {}
        for name, params in VARIANTS.items():
            model = gbt.BoostingClassifier(verbose=False, **params, **usual)
            ratios[name] = loss(model) / min(peer, loss(model, "ab"))
        forest = gbt.RandomForestClassifier(verbose=False, **usual)
        ratios["forest, over dropping"] = loss(forest) / loss(forest, "ab")
        found[rows_a_level, effect] = ratios
    table = pd.DataFrame(found).T.rename_axis(["rows a level", "effect"])
    print(table.round(3).to_string(), table.agg(["min", "max"]).round(3).to_string(), sep="\n")


def intervals(run: argparse.Namespace) -> None:
    """The share of new rows in a 90% interval, and the likelihood against a constant scale's.

    That scale is the cross-validated RMSE of a model on squared loss.
    """
    usual = {"n_jobs": run.threads, "random_state": 0, "verbose": False}
    sources = {source.name: source for source in tables.CHOOSE + tables.REPORT}
    found = []
    for name, fold in itertools.product(REGRESSIONS, range(3)):
        X, y = tables.load(sources[name])
        is_new = np.arange(len(y)) % 3 == fold
        train, X_new, y_new = (X[~is_new], y[~is_new]), X[is_new], y[is_new]
        normal = gbt.BoostingRegressor(objective="normal", **usual).fit(*train)
        quantiles = gbt.BoostingRegressor(objective=gbt.Quantile([0.05, 0.95]), **usual)
        low, high = quantiles.fit(*train).predict(X_new).T
        distribution = normal.predict_distribution(X_new)
        errors = y_new - distribution.mean()
        held_out = cross_val_predict(gbt.BoostingRegressor(**usual), *train, cv=3) - train[1]
        constant = stats.norm(0, held_out.std())
        nats_gained = distribution.logpdf(y_new) - constant.logpdf(errors)
        found.append(
            {
                "table": name,
                "normal": np.mean(np.abs(errors) <= stats.norm.ppf(0.95) * distribution.std()),
                "quantiles": np.mean((low <= y_new) & (y_new <= high)),
                "nats gained": nats_gained.mean(),
            }
        )
    print(pd.DataFrame(found).groupby("table").mean().round(3).to_string())


if __name__ == "__main__":
    run_cases(__doc__, categories, intervals)
