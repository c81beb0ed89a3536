"""What the experiments cost: regrets, and small fits side by side; and if their memory is right."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

import gbt
from bench import data
from bench.measure import best_time, growth_of_a_process, run_cases
from gbt.kernels.runtime.interpreter import compiled


def regrets(run: Namespace) -> None:
    """`regrets` of a default model, over an exact fit of the same shape."""
    tables = {
        "2,000 × 28, normal": data.dense(2000),
        "20,000 × 28, skewed": data.skewed(20_000),
        "100k × 28, normal": data.dense(100_000),
    }
    for name, (X, y, _, _) in tables.items():
        model = gbt.BoostingClassifier(n_jobs=run.threads, verbose=False).fit(X, y)
        exact = clone(model).set_params(split_method="exact")
        fit = best_time(partial(exact.fit, X, y), run.repeats)
        seconds = best_time(partial(model.regrets, X, y), run.repeats)
        print(f"regrets, {name}: {seconds:.2f} s, {seconds / fit:.2f}× an exact fit", flush=True)


def _accurate(model: gbt.BoostingClassifier, X: np.ndarray, y: np.ndarray) -> object:
    return model.set_params(**gbt.presets.accurate()).fit(X, y)


def cores(run: Namespace) -> None:
    """On 2,000 × 28: the time on one thread, over that on all."""
    jobs: dict[str, Callable[..., object]] = {
        "cv": gbt.cv,
        "compare": partial(gbt.compare, split_method=["exact", "hist"]),
        "accurate()": _accurate,
    }
    for name, (X, y, _, _) in {"normal": data.dense(2000), "skewed": data.skewed(2000)}.items():
        for title, job in jobs.items():
            seconds = []
            for threads in 1, run.threads:
                model = gbt.BoostingClassifier(n_jobs=threads, random_state=0, verbose=False)
                with compiled():
                    seconds.append(best_time(partial(job, model, X, y), run.repeats))
            gain = seconds[0] / seconds[1]
            print(f"{title}, {name}: {seconds[1]:.2f} s, {gain:.2f}× as fast", flush=True)


def memory(run: Namespace) -> None:
    """`compare`'s megabytes, over what a new process grows by during the same fit."""
    boosting = partial(gbt.BoostingClassifier, n_estimators=20)
    forest = partial(gbt.RandomForestClassifier, n_estimators=8)
    long, wide = data.dense(200_000), data.dense(10_000, 300)
    middling, classes = data.dense(50_000), data.dense(50_000, classes=5)
    cases = [
        (middling, partial(boosting, split_method=gbt.Hist(16), max_depth=10)),
        (middling, partial(boosting, split_method=gbt.Hist(255), max_depth=10)),
        (middling, partial(boosting, split_method="approx", max_depth=8)),
        (middling, partial(boosting, split_method="exact", max_depth=8, subsample=0.3)),
        (middling, partial(boosting, split_method="local", max_depth=4)),
        (middling, partial(boosting, split_method="random")),
        (middling, forest),
        (classes, partial(boosting, max_depth=12)),
        (long, boosting),
        (long, partial(boosting, split_method="exact", max_depth=4)),
        (wide, boosting),
        (wide, partial(boosting, max_depth=10)),
        (wide, partial(boosting, growth="leafwise", max_leaves=127)),
        (data.one_hot(50_000), boosting),
        (long._replace(X=pd.DataFrame(long.X).astype({0: int})), boosting),
    ]
    for table, make in cases:
        make = partial(make, n_jobs=run.threads, random_state=0, verbose=False)
        # A few rows come twice, so that the fit has the whole table and some rows are held out.
        rows = np.arange(len(table.y) + 100)
        X, y = (_safe_indexing(part, rows % len(table.y)) for part in (table.X, table.y))
        result = gbt.compare(make(), X, y, folds=[(rows[:-100], rows[-100:])])
        said = result.table["megabytes"].item()
        grown = growth_of_a_process(table, make, run.threads)
        name = " ".join(repr(make(n_jobs=None, random_state=None, verbose=None)).split())
        shape = " × ".join(f"{size:,}" for size in table.X.shape)
        print(f"{said / grown:.2f}: {said:.0f} of {grown:.0f} MB, {shape}, {name}", flush=True)


if __name__ == "__main__":
    run_cases(__doc__, regrets, cores, memory)
