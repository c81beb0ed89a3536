"""What the experiments cost: all of a model's regrets, and many small fits side by side."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import clone

import gbt
from bench import data
from bench.measure import best_time, run_cases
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


if __name__ == "__main__":
    run_cases(__doc__, regrets, cores)
