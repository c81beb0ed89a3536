"""Compare exact, approximate and histogram splits on real data, and draw the result."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import gbt
from gbt.kernels.runtime import cache, interpreter


def demonstrate(image: Path) -> None:
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    print(f"Wisconsin breast cancer data: {len(X)} rows, {X.shape[1]} columns, 3 folds", flush=True)
    methods = ["exact", gbt.Approx(0.1, "global"), gbt.Approx(0.1, "local"), "hist"]
    model = gbt.BoostingClassifier(n_estimators=60, max_depth=3, verbose=False)
    result = gbt.compare(model, X, y, split_method=methods)
    print(f"\n{result}\n")
    figure = Figure(figsize=(10, 8), layout="constrained")
    panels = figure.subplot_mosaic([["rounds", "seconds"], ["tree", "tree"]], height_ratios=[3, 4])
    result.plot([panels["rounds"], panels["seconds"]])
    gbt.plot_tree(result.models[0], ax=panels["tree"])
    figure.savefig(image, dpi=110)
    print(f"The loss curves and the first exact tree are in {image.resolve()}")
    page = image.with_suffix(".html")
    gbt.explore(model.fit(X, y), X, y, features=["worst radius", "worst concave points"]).save(page)
    print(f"To play with the model, open {page.resolve()}")


def compile_all() -> None:
    """Use every feature once on made-up data, so that its kernels are in the cache."""
    interpreter.BUDGET = 0  # however small a job, it is compiled
    started, random = time.perf_counter(), np.random.default_rng(0)
    X, y = random.normal(size=(20_000, 4)), random.integers(3, size=20_000)
    thin = sparse.random_array((len(y), 8), density=0.05, rng=random)
    few: Any = {"n_estimators": 2, "verbose": False}
    models = [
        *(gbt.BoostingClassifier(split_method=own, **few) for own in ("hist", "exact", "approx")),
        gbt.BoostingRegressor(objective="absolute", sampler="goss", colsample_bynode=0.5, **few),
        gbt.BoostingRegressor(sampler="mvs", **few),
        gbt.BoostingRegressor(gradient_bits=4, **few),
        gbt.BoostingRegressor(base_learner="linear", **few),
        gbt.BoostingRegressor(subsample=0.5, leaf=gbt.LinearLeaves(), **few),
        gbt.BoostingClassifier(outputs="shared", **few),
        gbt.DecisionTreeClassifier(criterion="error", max_depth=2),
        gbt.RandomForestClassifier(max_depth=2, **few),
        gbt.RandomForestClassifier(max_depth=2, criterion="entropy", split_method="hist", **few),
        gbt.AdaBoostClassifier(criterion="gain_ratio", **few),
    ]
    for model in models:
        print(f"  {model!r}".replace("\n", "").replace("    ", ""), flush=True)
        for table in thin, X:
            model.fit(table, y).predict(table)
    large = random.normal(size=(50_000, 6))  # which has shortcuts of its own
    gbt.BoostingRegressor(split_method="exact", **few).fit(large, large[:, 0])
    gbt.BoostingRegressor(max_depth=2, verbose=False).fit(large, large[:, 0]).predict(large)
    gbt.BoostingClassifier(**few).fit(X, y > 0).predict_proba(X)
    models[0].contributions(X[:10])
    gbt.explore(models[0], X, y)
    models[2].explain_round(X, y).plot_thresholds(0, ax=Figure().subplots())
    gbt.BoostingRanker(**few).fit(X, y, qid=np.arange(len(y)) // 10)
    seconds = time.perf_counter() - started
    print(f"All kernels are ready in {cache.writable_folder()} ({seconds:.0f} s).")


def main() -> None:
    parser = argparse.ArgumentParser("python -m gbt", description=__doc__)
    parser.add_argument(
        "--compile", action="store_true", help="only compile and cache every kernel"
    )
    parser.add_argument(
        "--output", type=Path, default="gbt-demo.png",
        help="the image to write; the explorer's page goes beside it, as .html",
    )  # fmt: skip
    chosen = parser.parse_args()
    try:
        compile_all() if chosen.compile else demonstrate(chosen.output)
    except (OSError, ValueError) as error:
        sys.exit(f"gbt: {error}")


if __name__ == "__main__":
    main()
