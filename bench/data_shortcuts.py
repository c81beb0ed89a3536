"""Race each shortcut of preparing data and of predicting, on the case that it exists for.

    python -m bench.data_shortcuts [part of a name ...]

`bench.shortcuts` says what a shortcut must save, and how to race with AVX2 only. Calls take one
thread and are timed in processor seconds. On and off alternate, and the best of several counts.
One shortcut saves memory on several threads, so its race compares the peaks of NumPy's memory.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.preprocessing import OneHotEncoder

import gbt
from gbt.data import edges, presort, ranked, storage
from gbt.data.bins import Binner
from gbt.growth.methods import hist
from gbt.kernels.records import Table
from gbt.kernels.runtime.cores import MOST_THREADS
from gbt.kernels.runtime.interpreter import compiled
from gbt.kernels.score.shortcuts.forest import Forest
from gbt.kernels.score.shortcuts.tables import N_QUESTIONS, NO_TABLE
from gbt.model import few_trees, predictor
from gbt.objectives import losses

REPEATS = 4
NEVER = 2**62
ONE_THREAD = {"n_jobs": 1, "random_state": 0, "verbose": False}

Call = Callable[[], object]
Switch = Callable[[], AbstractContextManager[object]]  # While it is entered, the shortcut is off.


def dense(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    return X, X[:, 0] * X[:, 1] + np.sin(X[:, 2:8]).sum(axis=1) + random.normal(size=n_rows)


def seconds(call: Call) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def race(case: str, call: Call, off: Switch, measure: Callable[[Call], float] = seconds) -> None:
    with_it = []
    without_it = []
    for _ in range(REPEATS):
        with_it.append(measure(call))
        with off():
            without_it.append(measure(call))
    on, plain = min(with_it), min(without_it)
    print(f"  {case:58} {on:7.3f} against {plain:7.3f} {measure.__name__}: {plain / on:.2f}×")


def tallies_in_blocks() -> None:
    X = np.random.default_rng(0).integers(1, 30, size=(1_000_000, 8)).astype(np.float32)
    n_jobs = min(4, MOST_THREADS)
    model = gbt.BoostingRegressor(n_estimators=1, n_jobs=n_jobs, verbose=False)
    race(
        f"1,000,000 x 8 of 29 values, {n_jobs} threads",
        partial(model.fit, X, X[:, 0]),
        partial(patch.object, edges, "is_sparse", lambda table: True),
        megabytes,
    )


def radix_sort() -> None:
    X, y = dense(2_000_000, 3)
    tree = gbt.DecisionTreeRegressor(max_depth=4, n_jobs=1)
    off = partial(patch.object, presort, "LONG_COLUMN", NEVER)
    race("a tree of depth 4, 2,000,000 x 3", partial(tree.fit, X, y), off)
    race("the same, rounded to two decimals", partial(tree.fit, X.round(2), y), off)


def bin_dense() -> None:
    model = gbt.BoostingRegressor(n_estimators=10, **ONE_THREAD)
    off = partial(patch.object, storage, "is_sparse", lambda table: True)
    race("10 trees, 200,000 x 28", partial(model.fit, *dense(200_000, 28)), off)


def bin_sorted() -> None:
    def bin_none(binner: Binner, *unused: object) -> np.ndarray:
        return np.zeros(binner.data.n_features, bool)

    model = gbt.BoostingRegressor(n_estimators=50, split_method="approx", **ONE_THREAD)
    off = partial(patch.object, Binner, "_bin_presorted", bin_none)
    race("50 trees with global proposals, 20,000 x 28", partial(model.fit, *dense(20_000, 28)), off)


def flags() -> None:
    levels = np.random.default_rng(0).integers(300, size=(20_000, 10))
    X = OneHotEncoder().fit_transform(levels)
    model = gbt.BoostingRegressor(n_estimators=20, **ONE_THREAD)
    off = partial(patch.object, hist, "flag_thresholds", lambda *unused: {})
    race("20 trees, 20,000 x 3,000 one-hot columns", partial(model.fit, X, levels.sum(axis=1)), off)


def ranks() -> None:
    X, y = dense(2000, 1000)
    for method, n_trees, function in ("hist", 5, "from_bins"), ("exact", 30, "from_sorted"):
        forest = gbt.RandomForestClassifier(n_estimators=n_trees, split_method=method, **ONE_THREAD)
        off = partial(patch.object, ranked, function, lambda *unused: None)
        race(f"a forest, {method}, 2,000 x 1,000", partial(forest.fit, X, y > 0), off)


def compiled_losses() -> None:
    X, y = dense(200_000, 8)
    model = gbt.BoostingClassifier(n_estimators=40, max_depth=3, **ONE_THREAD)
    off = partial(patch.object, losses, "can_use_kernel", lambda *unused: False)
    race("log loss, 40 trees of depth 3, 200,000 x 8", partial(model.fit, X, y > 0), off)


def race_predictions(case: str, off: Callable[[Forest], Switch], **params: object) -> None:
    X, y = dense(200_000, 28)
    model = gbt.BoostingRegressor(n_estimators=100, **params, **ONE_THREAD)
    model.fit(X[:20_000], y[:20_000])
    forest, _ = model._fitted.predictor.in_bytes
    race(f"predicting 200,000 x 28 with 100 {case}", partial(model.predict, X), off(forest))


@contextmanager
def overwritten(*changes: tuple[np.ndarray, object]) -> Iterator[None]:
    """Give some arrays other contents for a while."""
    before = [array.copy() for array, _ in changes]
    for array, value in changes:
        array[:] = value
    yield
    for (array, _), contents in zip(changes, before):
        array[:] = contents


def keys_in_bytes() -> None:
    race_predictions("trees", lambda _: partial(patch.object, predictor, "MANY_VISITS", NEVER))


def sweep() -> None:
    def off(forest: Forest) -> Switch:
        return partial(overwritten, (forest.n_swept, 0), (forest.steps_after_sweep, forest.depths))

    race_predictions("trees", off)


def tables() -> None:
    def off(forest: Forest) -> Switch:
        return partial(overwritten, (forest.tables[:, N_QUESTIONS], NO_TABLE))

    race_predictions("oblivious, depth 8", off, growth="oblivious", max_depth=8)


def packed() -> None:
    X, y = dense(5000, 28)
    model = gbt.BoostingRegressor(n_estimators=100, **ONE_THREAD).fit(X, y)

    def add_one_by_one(self: predictor.Predictor, table: Table, score: np.ndarray) -> np.ndarray:
        for tree, weight in zip(model.trees_, self.weights):
            few_trees.add_trees(table, [tree], [weight], score)
        return score

    off = partial(patch.object, predictor.Predictor, "add", add_one_by_one)
    race("predicting 5,000 x 28 with 100 trees", partial(model.predict, X), off)


SHORTCUTS = [
    tallies_in_blocks,
    radix_sort,
    bin_dense,
    bin_sorted,
    flags,
    ranks,
    compiled_losses,
    keys_in_bytes,
    sweep,
    tables,
    packed,
]

if __name__ == "__main__":
    with compiled():
        for shortcut in SHORTCUTS:
            if not sys.argv[1:] or any(part in shortcut.__name__ for part in sys.argv[1:]):
                print(shortcut.__name__, flush=True)
                shortcut()
