"""Fits under Numba's `workqueue` threading layer, which a Mac has, beside OpenMP and LightGBM.

`--beside FOLDER` measures another checkout of gbt in the same run, such as the last release.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

# A threading layer is chosen once in a process, so each contender has a process of its own.
# It reads a case from each line of its input, and answers with the seconds and the loss.
CONTENDER = """
import json, sys, time
import numpy as np
if sys.argv[1] == "LightGBM":
    from lightgbm import LGBMRegressor as Model
    fixed = {"verbose": -1, "min_child_samples": 1, "reg_lambda": 1}
else:
    import gbt
    from gbt import BoostingRegressor as Model
    gbt.kernels.runtime.interpreter.BUDGET = 0
    fixed = {"verbose": False}
for line in sys.stdin:
    rows, depth, leaves = json.loads(line)
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + 5000, 28))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2:8]).sum(axis=1) + random.normal(size=len(X))
    if sys.argv[1] == "LightGBM":
        shape = {"max_depth": depth or -1, "num_leaves": leaves or 2**depth}
    else:
        growth = "leafwise" if leaves else "depthwise"
        shape = {"max_depth": depth, "max_leaves": leaves, "growth": growth}
    model = Model(n_estimators=50, learning_rate=0.1, **fixed, **shape)
    started = time.perf_counter()
    model.fit(X[:rows], y[:rows])
    seconds = time.perf_counter() - started
    error = np.sqrt(np.mean((model.predict(X[rows:]) - y[rows:]) ** 2))
    print(json.dumps([seconds, error]), flush=True)
"""
SHAPES = {"depth 6": (6, None), "31 leaves": (None, 31)}


def start(library: str, checkout: str, layer: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-W", "ignore", "-c", CONTENDER, library],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": checkout, "NUMBA_THREADING_LAYER": layer},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def fit(contender: subprocess.Popen[str], case: tuple[int | None, ...]) -> list[float]:
    assert contender.stdin and contender.stdout
    time.sleep(0.03)  # the last contender's threads are still spinning
    print(json.dumps(case), file=contender.stdin, flush=True)
    return json.loads(contender.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[500, 2000, 10**4, 10**5, 10**6])
    parser.add_argument("--beside", metavar="FOLDER")
    parser.add_argument("--repeats", type=int, default=5)
    chosen, here = parser.parse_args(), str(Path(__file__).parents[1])
    recipes = {
        "workqueue": ("gbt", here, "workqueue"),
        "OpenMP": ("gbt", here, "omp"),
        "LightGBM": ("LightGBM", here, "omp"),
    }
    if chosen.beside:
        recipes["beside, OpenMP"] = "gbt", chosen.beside, "omp"
        recipes["beside, workqueue"] = "gbt", chosen.beside, "workqueue"
    table = {}
    with ExitStack() as stack:
        contenders = {name: stack.enter_context(start(*how)) for name, how in recipes.items()}
        for rows in chosen.rows:
            for title, shape in SHAPES.items():
                turns = [
                    {name: fit(process, (rows, *shape)) for name, process in contenders.items()}
                    for _ in range(chosen.repeats)
                ]
                best = {name: min(turn[name] for turn in turns) for name in contenders}
                seconds, loss = best.pop("workqueue")
                table[f"{rows:,} × 28, {title}"] = {
                    "workqueue, seconds": seconds,
                    **{f"over {name}": seconds / best[name][0] for name in best},
                    "loss over LightGBM's": loss / best["LightGBM"][1],
                }
    print(pd.DataFrame(table).T.round(3).to_string())


if __name__ == "__main__":
    main()
