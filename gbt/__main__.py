"""Compare exact, approximate and histogram splits on real data, and draw the result."""

import argparse
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import gbt
from gbt.kernels.runtime import cache, interpreter, pool


def demonstrate(image: Path) -> None:
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    print(f"Wisconsin breast cancer data: {len(X)} rows, {X.shape[1]} columns, 3 folds", flush=True)
    # Each cheap method gets ten bins, so that none is credited with a larger budget.
    methods = ["exact", gbt.Approx(0.1, "global"), gbt.Approx(0.1, "local"), gbt.Hist(10)]
    model = gbt.BoostingClassifier(n_estimators=60, max_depth=3, verbose=False)
    result = gbt.compare(model, X, y, split_method=methods)
    print(f"\n{result}\n")

    figure = Figure(figsize=(10, 8), layout="constrained")
    panels = figure.subplot_mosaic([["rounds", "seconds"], ["tree", "tree"]], height_ratios=[3, 4])
    result.plot([panels["rounds"], panels["seconds"]])
    gbt.plot_tree(result.models[0], ax=panels["tree"])
    figure.savefig(image, dpi=110)
    print(f"The loss curves and the first exact tree are in {image.resolve()}")

    # The data is public, so the page may show whole rows.
    features = ["worst radius", "worst concave points"]
    page = image.with_suffix(".html")
    diagnosis = y.map({0: "malignant", 1: "benign"}).rename("diagnosis")
    model.fit(X, diagnosis)
    gbt.explore(model, X, diagnosis, private=False, features=features).save(page)
    print(f"To play with the model, open {page.resolve()}")


class _Median(gbt.Proposer):
    """Stands for a student's own proposer, whose input comes from a kernel."""

    every_tree = True

    def propose(self, values: np.ndarray, weights: np.ndarray, feature: object) -> np.ndarray:
        return np.array([np.median(values)])


def compile_all() -> None:
    """Use every feature once on made-up data, so that its kernels are in the cache.

    A kernel is compiled anew for each kind of table, and again to explain a split, because it
    leaves out the code that a case does not need. So the features are also used in combination.
    """
    started = time.perf_counter()
    interpreter.BUDGET = 0  # However small a job is, it is compiled.
    pool.WAITING.result()  # Students may have several cores, even if this process has one.
    random = np.random.default_rng(0)
    dense = random.normal(size=(20_000, 4))
    y = random.integers(3, size=len(dense))
    tables = {
        "dense": dense,
        "sparse": sparse.random_array((len(y), 8), density=0.05, rng=random),
        "categorical": pd.DataFrame(
            {
                "number": np.where(dense[:, 0] > 2, np.nan, dense[:, 1]),
                "few levels": pd.Categorical(random.integers(5, size=len(y))),
                "other levels": pd.Categorical(random.integers(9, size=len(y))),
            }
        ),
    }
    for name, X in tables.items():
        print(f"Each way to find a split, on a {name} table", flush=True)
        for model in (
            gbt.BoostingClassifier(n_estimators=2, verbose=False, split_method="hist"),
            gbt.BoostingClassifier(n_estimators=2, verbose=False, split_method="exact"),
            gbt.BoostingClassifier(n_estimators=2, verbose=False, split_method="approx"),
            gbt.DecisionTreeClassifier(max_depth=2),
        ):
            model.fit(X, y).predict(X)
            model.explain_split(X, y)
            model.regrets(X, y)
        forest = gbt.RandomForestClassifier(n_estimators=2, max_depth=2, verbose=False)
        forest.fit(X, y).regrets(X, y, against="all")

    print("Samplers, losses, leaves and criteria", flush=True)
    for X in dense, tables["sparse"]:
        for model in (
            gbt.BoostingRegressor(objective="absolute", sampler="goss", colsample_bynode=0.5),
            gbt.BoostingRegressor(sampler="mvs"),
            gbt.BoostingRegressor(split_method=_Median()),
            gbt.BoostingRegressor(gradient_bits=4),
            gbt.BoostingRegressor(base_learner="linear"),
            gbt.BoostingRegressor(subsample=0.5, leaf=gbt.LinearLeaves()),
            gbt.BoostingClassifier(outputs="shared"),
            gbt.RandomForestClassifier(max_depth=2, criterion="entropy", split_method="hist"),
            gbt.AdaBoostClassifier(criterion="gain_ratio"),
            gbt.AdaBoostClassifier(criterion="error"),
        ):
            model.set_params(n_estimators=2, verbose=False).fit(X, y).predict(X)
    oblivious = gbt.BoostingRegressor(growth="oblivious", n_estimators=2, verbose=False)
    oblivious.set_params(colsample_bytree=0.8, interaction_constraints=[[0, 1, 2, 3]])
    oblivious.fit(dense, y).explain_split(dense, y, node=1)
    gbt.BoostingClassifier(n_estimators=2, verbose=False).fit(dense, y > 0).predict_proba(dense)
    gbt.BoostingRegressor(n_estimators=2, verbose=False).fit(dense, y, sample_weight=1.0 + y)
    queries = np.arange(len(y)) // 10
    gbt.BoostingRanker(n_estimators=2, verbose=False).fit(dense, y, qid=queries)
    times = 1.0 + y
    events = {"event": dense[:, 0] > 0}
    cox = gbt.BoostingRegressor(objective="cox", n_estimators=2, verbose=False)
    cox.fit(dense, times, side=events).score(dense, times, side=events)

    gbt.DecisionTreeRegressor(max_depth=3, ccp_alpha="auto").fit(dense, y)
    forest = gbt.RandomForestClassifier(n_estimators=2, max_depth=2, oob_score=True, verbose=False)
    forest.fit(tables["categorical"], y).oob_importance(tables["categorical"], y)
    forest.proximities(tables["categorical"][:10])

    print("The shortcuts for large tables", flush=True)
    large = random.normal(size=(50_000, 6))
    exact = gbt.BoostingRegressor(split_method="exact", n_estimators=2, verbose=False)
    exact.fit(large, large[:, 0])
    gbt.BoostingRegressor(max_depth=2, verbose=False).fit(large, large[:, 0]).predict(large)
    wide = random.normal(size=(300, 5000))
    gbt.BoostingRegressor(n_estimators=1, max_depth=2, verbose=False).fit(wide, wide[:, 0])
    few_columns = gbt.RandomForestRegressor(n_estimators=2, max_features=1, verbose=False)
    few_columns.fit(wide[:, :10], wide[:, 0])

    print("Explanations", flush=True)
    model = gbt.BoostingClassifier(split_method="approx", n_estimators=2, verbose=False)
    model.fit(dense, y).contributions(dense[:10])
    model.contributions(dense[:10], background=dense[:10])
    model.contributions(dense[:10], background=dense[:10], output="probability")
    model.shap_interactions(dense[:10])
    model.explain_round(dense, y).plot_thresholds(0, ax=Figure().subplots())
    gbt.explore(model.fit(dense[:300], y[:300]), dense[:300], y[:300])

    if find_spec("distributed"):
        from dask import array

        print("Training on Dask", flush=True)
        model = gbt.BoostingClassifier(n_estimators=2, verbose=False)
        gbt.dask.fit(model, array.from_array(dense), array.from_array(y), strategy="feature")

    seconds = time.perf_counter() - started
    print(f"All kernels are ready in {cache.writable_folder()} ({seconds:.0f} s).")


def main() -> None:
    parser = argparse.ArgumentParser("python -m gbt", description=__doc__)
    parser.add_argument(
        "--compile", action="store_true", help="only compile and cache every kernel"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default="gbt-demo.png",
        help="the image to write; the explorer's page goes beside it, as .html",
    )
    chosen = parser.parse_args()
    try:
        if chosen.compile:
            compile_all()
        else:
            demonstrate(chosen.output)
    except (OSError, ValueError) as error:
        sys.exit(f"gbt: {error}")


if __name__ == "__main__":
    main()
