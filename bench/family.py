"""Single trees, first-order boosting, AdaBoost and forests against scikit-learn's."""

from functools import partial
from typing import Any

from sklearn import ensemble, tree

import gbt
from bench import data
from bench.measure import options, race

WIDE = partial(data.blobs, 10_000, 1000, 2)
TABLES: dict[str, Any] = {
    "forest-of-5-classes": partial(data.dense, 100_000, classes=5),
    "forest-of-100-classes": partial(data.blobs, 20_000, 28, 100),
    "wide-forest": WIDE,
    "wide-forest-hist": WIDE,
}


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
