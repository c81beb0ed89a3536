"""What a race of `bench.operations` is made of, and the tables and models that many share."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import gbt
from bench import data, tables
from bench.data import Split

Job = Callable[[], Any]


class Race(NamedTuple):
    jobs: dict[str, Job]  # The first is gbt's, and the quickest of the others is its peer.
    loss: Callable[[Any], float] | None = None  # on held-out rows, of what a job returns
    weighs_memory: bool = False  # whether the jobs return megabytes, which count in place of time


class Case(NamedTuple):
    title: str
    prepare: Callable[[int], Race]  # given the number of threads
    target: float = 1.0  # for the peer's time over gbt's


def real(name: str, n_rows: int) -> Split:
    """A real frame, with categories. The rows beyond `n_rows` are held out."""
    X, y = tables.load(tables.BY_NAME[name])
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


MAKERS: dict[str, Callable[[], Split]] = {
    "500 × 10": partial(data.dense, 500, 10),
    "1,000 × 10": partial(data.dense, 1000, 10),
    "2,000 × 10": partial(data.dense, 2000, 10),
    "10,000 × 28": partial(data.dense, 10_000),
    "20,000 × 12": partial(data.dense, 20_000, 12),
    "26,000 × 12": partial(data.dense, 26_000, 12),
    "100,000 × 28": partial(data.dense, 100_000),
    "100,000 × 40": partial(data.dense, 100_000, 40),
    "500,000 × 28": partial(data.dense, 500_000),
    "1,000,000 × 28": partial(data.dense, 10**6),
    "200,000 × 4,000, one-hot": partial(data.one_hot, 200_000),
    "10,000 × 12, 5 classes": partial(data.dense, 10_000, 12, 5),
    "1,500 × 10 amounts": partial(data.amounts, 1500, 10),
    "20,000 × 12 amounts": partial(data.amounts, 20_000, 12),
    "100,000 × 40 amounts": partial(data.amounts, 100_000, 40),
    "20,000 × 8, four of rare categories": partial(data.rare_categories, 20_000),
    "a frame of 4,000 × 19": partial(real, "wa_churn", 4000),
    "a frame of 40,000 × 9": partial(real, "diamonds", 40_000),
    "a frame of 2,200 × 73": partial(real, "ames", 2200),
}


@cache
def table(name: str) -> Split:
    return MAKERS[name]()


def models(
    kind: str, threads: int, rounds: int = 100, depth: int = 6, **by_library: dict[str, Any]
) -> dict[str, Callable[[], Any]]:
    """Each library's `kind` of estimator, set to grow the same trees.

    `by_library` has further parameters for "gbt", and for each peer that is to take part. LightGBM
    enters twice, since which of its two ways is the quicker depends on the table.
    """
    import lightgbm
    import xgboost

    shape = {"n_estimators": rounds, "max_depth": depth, "learning_rate": 0.1, "reg_lambda": 1.0}
    shape |= {"n_jobs": threads, "random_state": 0}
    ours = shape | {"verbose": False} | by_library.get("gbt", {})
    found: dict[str, Callable[[], Any]] = {"gbt": partial(getattr(gbt, f"Boosting{kind}"), **ours)}
    if "LightGBM" in by_library:
        own = shape | {"num_leaves": 2**depth, "min_child_samples": 1, "verbose": -1}
        make = partial(getattr(lightgbm, f"LGBM{kind}"), **own | by_library["LightGBM"])
        found["LightGBM"] = partial(make, force_col_wise=True)
        found["LightGBM by rows"] = partial(make, force_row_wise=True)
    if "XGBoost" in by_library:
        own = shape | {"min_child_weight": 1e-3, "enable_categorical": True}
        found["XGBoost"] = partial(getattr(xgboost, f"XGB{kind}"), **own | by_library["XGBoost"])
    return found


def kind_for(rows: Split) -> str:
    return "Classifier" if rows.y.dtype.kind == "i" else "Regressor"


def pinball(y: np.ndarray, predicted: np.ndarray, levels: list[float]) -> float:
    """The mean over the quantiles, of which `predicted` has a column each."""
    excess = predicted.reshape(len(y), -1) - y[:, None]
    return float((excess * ((excess > 0) - np.array(levels))).mean())
