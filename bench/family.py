"""Single trees, first-order boosting, AdaBoost and forests against scikit-learn's."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.datasets import make_friedman1

import gbt
from bench import data, tables
from bench.measure import options, race

WIDE = partial(data.blobs, 10_000, 1000, 2)
TABLES: dict[str, Any] = {
    "forest-of-5-classes": partial(data.dense, 100_000, classes=5),
    "forest-of-100-classes": partial(data.blobs, 20_000, 28, 100),
    "wide-forest": WIDE,
    "wide-forest-hist": WIDE,
}


def real(name: str) -> data.Split:
    """Three quarters of a real table, as the codes that scikit-learn needs, and the rest."""
    frame, y = tables.load(tables.BY_NAME[name])
    X = tables.as_codes(frame)
    rows = 3 * len(y) // 4
    return data.Split(X[:rows], y[:rows], X[rows:], y[rows:])


def numbers(rows: int) -> data.Split:
    """Friedman's first regression problem, in ten columns."""
    X, y = make_friedman1(rows + 20_000, noise=1.0, random_state=0)
    X = X.astype(np.float32)
    return data.Split(X[:rows], y[:rows], X[rows:], y[rows:])


# Forests of random thresholds: the table, whether its y holds classes, and the number of trees.
EXTRA_TREES: dict[str, tuple[Any, bool, int]] = {
    "extra-forest-small": (partial(data.dense, 2000), True, 100),
    "extra-forest": (partial(data.dense, 100_000), True, 30),
    "extra-forest-of-5-classes": (partial(data.skewed, 20_000, classes=5), True, 50),
    "extra-regression-forest-small": (partial(numbers, 2000), False, 100),
    "extra-regression-forest": (partial(numbers, 100_000), False, 20),
    "extra-forest-cells": (partial(real, "cells"), True, 100),
    "extra-forest-churn": (partial(real, "mlc_churn"), True, 100),
    "extra-forest-concrete": (partial(real, "concrete"), False, 100),
    "extra-forest-ames": (partial(real, "ames"), False, 100),
    "extra-forest-diamonds": (partial(real, "diamonds"), False, 30),
}
TABLES |= {name: table for name, (table, _, _) in EXTRA_TREES.items()}


def extra_trees(of_classes: bool, n_trees: int) -> tuple[Any, Any, dict[str, int]]:
    ours = gbt.RandomForestClassifier if of_classes else gbt.RandomForestRegressor
    theirs = ensemble.ExtraTreesClassifier if of_classes else ensemble.ExtraTreesRegressor
    shared = {"n_estimators": n_trees, "random_state": 0}
    return partial(ours, split_method="random", bootstrap=False), theirs, shared


def main() -> None:
    few = {"n_estimators": 10, "random_state": 0}
    cases = {
        "tree": (gbt.DecisionTreeClassifier, tree.DecisionTreeClassifier, {}),
        "regression-tree": (gbt.DecisionTreeRegressor, tree.DecisionTreeRegressor, {}),
        "first-order": (
            partial(gbt.BoostingClassifier, **gbt.presets.friedman()),
            ensemble.GradientBoostingClassifier,
            few,
        ),
        "samme": (gbt.AdaBoostClassifier, ensemble.AdaBoostClassifier, few),
        "r2": (gbt.AdaBoostRegressor, ensemble.AdaBoostRegressor, few),
        "forest": (gbt.RandomForestClassifier, ensemble.RandomForestClassifier, few),
        "forest-of-5-classes": (gbt.RandomForestClassifier, ensemble.RandomForestClassifier, few),
        "forest-of-100-classes": (gbt.RandomForestClassifier, ensemble.RandomForestClassifier, few),
        "wide-forest": (gbt.RandomForestClassifier, ensemble.RandomForestClassifier, few),
        "wide-forest-hist": (
            partial(gbt.RandomForestClassifier, split_method="hist"),
            ensemble.RandomForestClassifier,
            few,
        ),
        "regression-forest": (
            gbt.RandomForestRegressor,
            ensemble.RandomForestRegressor,
            few | {"n_estimators": 4},
        ),
    }
    cases |= {name: extra_trees(*case[1:]) for name, case in EXTRA_TREES.items()}
    run = options(__doc__, cases)
    for name in run.cases:
        ours, theirs, shared = cases[name]
        table = TABLES.get(name, partial(data.dense, 100_000))()
        threads = {"n_jobs": run.threads}
        makers = {
            "gbt": partial(ours, **shared, **threads, verbose=False),
            "scikit-learn": partial(theirs, **shared, **threads if "forest" in name else {}),
        }
        race(name, table, makers, run)


if __name__ == "__main__":
    main()
