"""Class-sized tables, where a tree takes so little arithmetic that all else counts.

The kernels are compiled for AVX2, which is the most that many laptops have. A ratio is the peer's
time over gbt's. `profiles` prints where the time of each of gbt's fits goes, on one thread.
"""

import os

os.environ.setdefault("NUMBA_CPU_NAME", "haswell")
os.environ.setdefault("NUMBA_CPU_FEATURES", "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt")

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import gbt
from bench import data, phases, tables
from bench.contenders import boosters
from bench.measure import best_time, held_out_loss, run_cases
from gbt.kernels.runtime import interpreter

Makers = dict[str, Callable[[], Any]]


class Case(NamedTuple):
    table: Callable[[], data.Split]
    makers: Callable[[int], Makers]  # given the number of threads
    peer: str
    target: float


def churn() -> data.Split:
    """A real frame of 4,000 × 19, in which all columns but two have few values."""
    X, y = tables.load(tables.BY_NAME["wa_churn"])
    return data.Split(X[:4000], y[:4000], X[4000:], y[4000:])


def defaults(threads: int) -> Makers:
    from lightgbm import LGBMClassifier

    return {
        "gbt": partial(gbt.BoostingClassifier, n_jobs=threads, verbose=False),
        "LightGBM": partial(LGBMClassifier, n_jobs=threads, verbose=-1),
    }


def forests(threads: int) -> Makers:
    shared = {"n_jobs": threads, "random_state": 0}
    return {
        "gbt": partial(gbt.RandomForestClassifier, verbose=False, **shared),
        "scikit-learn": partial(RandomForestClassifier, **shared),
    }


CASES = {
    "1,000 stumps on 2,000 × 10": Case(
        partial(data.dense, 2000, 10), partial(boosters, rounds=1000, depth=1), "LightGBM", 1.2
    ),
    "500 rounds of depth 3 on 500 × 10": Case(
        partial(data.dense, 500, 10), partial(boosters, rounds=500, depth=3), "LightGBM", 1.5
    ),
    "defaults on a frame of 4,000 × 19": Case(churn, defaults, "LightGBM", 1.5),
    "31 leaves on 10,000 × 28": Case(
        partial(data.dense, 10_000), partial(boosters, depth=None, leaves=31), "LightGBM", 2
    ),
    "depth 6 on 10,000 × 28": Case(partial(data.dense, 10_000), boosters, "hessboost", 1.5),
    "a forest on 1,000 × 10": Case(partial(data.dense, 1000, 10), forests, "scikit-learn", 2),
}
SIDE_BY_SIDE = {
    "accurate()": partial(gbt.BoostingClassifier, **gbt.presets.accurate()),
    "calibration=True": partial(gbt.BoostingClassifier, calibration=True),
    "a forest": gbt.RandomForestClassifier,
}


def best_times(models: list[Any], table: data.Split, repeats: int) -> list[float]:
    """The models take turns, so that a slow spell of the machine falls on them all."""
    fits = [partial(model.fit, table.X, table.y) for model in models]
    turns = [[best_time(fit, 2) for fit in fits] for _ in range(repeats)]
    return [min(times) for times in zip(*turns)]


def peers(run: argparse.Namespace) -> None:
    rows = {}
    for title, case in CASES.items():
        table = case.table()
        makers = case.makers(run.threads)
        models = [makers["gbt"](), makers[case.peer]()]
        ours, theirs = best_times(models, table, 2 * run.repeats)
        losses = [held_out_loss(model, table) for model in models]
        rows[title] = case.peer, 1000 * ours, 1000 * theirs, theirs / ours, case.target, *losses
    columns = ["peer", "gbt ms", "peer ms", "ratio", "target", "gbt loss", "peer loss"]
    print(pd.DataFrame.from_dict(rows, "index", columns=columns).round(3).to_string(), flush=True)


def cores(run: argparse.Namespace) -> None:
    table = data.dense(2000, 12)
    rows = {}
    for title, make in SIDE_BY_SIDE.items():
        models = [make(n_jobs=n_jobs, random_state=0, verbose=False) for n_jobs in (1, 2)]
        one, two = best_times(models, table, run.repeats)
        rows[f"{title} on 2,000 × 12"] = 1000 * one, 1000 * two, one / two, 1.7
    columns = ["one core ms", "two cores ms", "ratio", "target"]
    print(pd.DataFrame.from_dict(rows, "index", columns=columns).round(2).to_string(), flush=True)


def profiles(run: argparse.Namespace) -> None:
    for title, case in CASES.items():
        table = case.table()
        model = case.makers(1)["gbt"]().fit(table.X, table.y)
        seconds = phases.profile(model, table.X, table.y, by_phase=False)
        milliseconds = 1000 * seconds.head(7)
        print(f"{title}:", ", ".join(f"{name} {ms:.1f}" for name, ms in milliseconds.items()))


if __name__ == "__main__":
    interpreter.BUDGET = 0  # Even the smallest fit is to run compiled.
    run_cases(__doc__, peers, cores, profiles)
