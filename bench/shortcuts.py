"""Race each shortcut of the split search on and off, on the case that it exists for.

    python -m bench.shortcuts [part of a name ...]

Each is switched off alone. It stays in gbt only while it saves 10% of a default fit, or 25% of a
whole fit here. Fits take one thread and are timed in processor seconds. On and off alternate, and
the best of several counts. To race with AVX2 only, as on most laptops, first set

    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt
"""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

import gbt
from gbt.data import ranked
from gbt.growth import cutter, settings, sources
from gbt.growth.histogram import HistogramSplitter
from gbt.kernels.runtime.interpreter import compiled
from gbt.kernels.search.shortcuts import switches

REPEATS = 4
NEVER = 2**62
ONE_THREAD = {"n_jobs": 1, "random_state": 0, "verbose": False}
boosting = partial(gbt.BoostingRegressor, **ONE_THREAD)
forest = partial(gbt.RandomForestRegressor, **ONE_THREAD)


def dense(n_rows: int, n_features: int, n_classes: int = 0) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1) / 2
    y += random.normal(size=n_rows)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // n_rows
    return X, y


def wide_and_sparse() -> tuple[sparse.csr_array, np.ndarray]:
    random = np.random.default_rng(0)
    X = sparse.random_array((20_000, 20_000), density=0.003, format="csr", rng=random)
    return X, X @ random.normal(size=20_000)


def one_hot() -> tuple[sparse.csr_array, np.ndarray]:
    random = np.random.default_rng(0)
    levels = pd.DataFrame(random.integers(300, size=(20_000, 10)))
    X = sparse.csr_array(OneHotEncoder().fit_transform(levels))
    return X, X @ random.normal(size=X.shape[1])


def many_categories() -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    levels = random.integers(2000, size=(50_000, 3))
    y = random.normal(size=2000)[levels].sum(axis=1) + random.normal(size=50_000)
    return pd.DataFrame(levels).add_prefix("c").astype("category"), y


def without(shortcut: int) -> AbstractContextManager[Any]:
    """Switch off one of the shortcuts inside the kernels."""
    return patch.object(settings, "SHORTCUTS", switches.ALL_SHORTCUTS & ~shortcut)


def in_the_usual_form() -> AbstractContextManager[Any]:
    return patch.object(sources.Source, "fixed_for", lambda source, _: source.fixed)


class Race(NamedTuple):
    case: str
    table: Callable[[], tuple[Any, np.ndarray]]
    model: Any
    switch_off: AbstractContextManager[Any]


RACES = {
    "bucket screen": Race(
        "histograms, 10,000 × 28, the defaults",
        partial(dense, 10_000, 28),
        boosting(),
        without(switches.BUCKET_SCREEN),
    ),
    "four columns": Race(
        "histograms, 100,000 × 28, the defaults",
        partial(dense, 100_000, 28),
        boosting(),
        without(switches.FOUR_COLUMNS),
    ),
    "drawn columns": Race(
        "histograms on a quarter of 100,000 × 40",
        partial(dense, 100_000, 40),
        boosting(n_estimators=50, colsample_bytree=0.25),
        patch.object(HistogramSplitter, "skips_undrawn_columns", False),
    ),
    "one-hot bound": Race(
        "histograms, 20,000 × 3,000 one-hot columns",
        one_hot,
        boosting(n_estimators=40, max_depth=6),
        without(switches.ONE_HOT_BOUND),
    ),
    "partitioning undrawn rows": Race(
        "histograms, half of 200,000 × 28",
        partial(dense, 200_000, 28),
        boosting(n_estimators=25, max_depth=6, subsample=0.5),
        patch.object(HistogramSplitter, "moves_idle_rows", False),
    ),
    "rough sort": Race(
        "50,000 × 3 columns of 2,000 categories",
        many_categories,
        boosting(n_estimators=20, max_depth=6, category_search="sets"),
        without(switches.ROUGH_SORT),
    ),
    "stride screen": Race(
        "exact, 20,000 × 28, depth 6",
        partial(dense, 20_000, 28),
        boosting(n_estimators=30, max_depth=6, split_method="exact"),
        without(switches.STRIDE_SCREEN),
    ),
    "stride trial": Race(
        "exact, 100,000 × 4, depth 4",
        partial(dense, 100_000, 4),
        boosting(n_estimators=20, max_depth=4, split_method="exact"),
        without(switches.STRIDE_TRIAL),
    ),
    "bin screen": Race(
        "exact, 200,000 × 28, depth 6",
        partial(dense, 200_000, 28),
        boosting(n_estimators=12, max_depth=6, split_method="exact"),
        in_the_usual_form(),
    ),
    "Gini screen": Race(
        "one tree of 5 classes, 10,000 × 12",
        partial(dense, 10_000, 12, 5),
        gbt.DecisionTreeClassifier(n_jobs=1),
        without(switches.GINI_SCREEN),
    ),
    "row sums": Race(
        "random thresholds, a forest of two classes, 10,000 × 28",
        partial(dense, 10_000, 28, 2),
        gbt.RandomForestClassifier(n_estimators=10, split_method="random", **ONE_THREAD),
        patch.object(ranked, "from_sorted", lambda *_: None),
    ),
    "sorting in each node, exact": Race(
        "a forest that draws 31 columns, 2,000 × 1,000",
        partial(dense, 2000, 1000),
        forest(n_estimators=20, max_features="sqrt", split_method="exact"),
        in_the_usual_form(),
    ),
    "sorting in each node, bins": Race(
        "a forest on bins that draws 10 columns, 10,000 × 100",
        partial(dense, 10_000, 100),
        forest(n_estimators=2, max_features="sqrt", split_method="hist"),
        in_the_usual_form(),
    ),
    "sorted bins for many scores": Race(
        "vector leaves of 26 classes, 2,000 × 28",
        partial(dense, 2000, 28, 26),
        gbt.BoostingClassifier(n_estimators=5, outputs="shared", **ONE_THREAD),
        in_the_usual_form(),
    ),
    "sorted bins for sparse tables": Race(
        "histograms, 20,000 × 20,000 with 0.3% stored",
        wide_and_sparse,
        boosting(n_estimators=10, max_depth=6),
        patch.object(cutter, "MANY_CELLS", NEVER),
    ),
}


def run(race: Race) -> tuple[float, float]:
    """The best seconds with the shortcut, and without it."""
    X, y = race.table()
    seconds: dict[bool, list[float]] = {True: [], False: []}
    predictions = {}
    for _ in range(REPEATS):
        for is_on in True, False:
            with compiled(), nullcontext() if is_on else race.switch_off:
                started = time.process_time()
                race.model.fit(X, y)
                seconds[is_on].append(time.process_time() - started)
            predictions[is_on] = race.model.predict(X[:1000])
    np.testing.assert_array_equal(predictions[True], predictions[False])
    return min(seconds[True]), min(seconds[False])


def main(wanted: list[str]) -> None:
    print("| shortcut | case | on | off | time saved |\n|---|---|---|---|---|")
    for name, race in RACES.items():
        if not wanted or any(part in name for part in wanted):
            on, off = run(race)
            print(f"| {name} | {race.case} | {on:.2f} s | {off:.2f} s | {1 - on / off:.0%} |")


if __name__ == "__main__":
    main(sys.argv[1:])
