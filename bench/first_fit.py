"""The first fit in a new process, and fits that share the cores.

`--beside FOLDER` measures another checkout of gbt in the same run, such as the last release.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

PROGRAM = """
import time, numpy as np, gbt
X = np.random.default_rng(0).normal(size=({rows}, {columns}))
y = X[:, 0] * X[:, 1]
gbt.BoostingRegressor  # The first use of a name imports the engine.
started = time.perf_counter()
for method in {methods}:
    model = gbt.BoostingRegressor(split_method=method, verbose=False, **{params}).fit(X, y)
    {then}
print(time.perf_counter() - started)
"""
ALL = ["hist", "exact", "approx"]
USUAL = {
    "rows": 20_000,
    "columns": 20,
    "methods": ALL[:1],
    "params": {},
    "then": "model.predict(X)",
}
TINY = {
    "rows": 10,
    "columns": 3,
    "params": {"n_estimators": 6},
    "then": "model.explain_split(X, y)",
}
JOBS = {
    "10 rows, three methods, explained": USUAL | TINY | {"methods": ALL},
    "20,000 × 20": USUAL,
    "20,000 × 20, with no helper process": USUAL | {"params": {"n_jobs": 1}},
    "20,000 × 20, three methods": USUAL | {"methods": ALL},
}


def seconds(job: dict, checkout: str, cache: str, copies: int = 1) -> float:
    """The longest of so many processes that run at once, beyond their imports."""
    command = [sys.executable, "-c", PROGRAM.format(**job)]
    env = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": checkout}
    running = [
        subprocess.Popen(command, cwd=checkout, env=env, stdout=subprocess.PIPE)
        for _ in range(copies)
    ]
    return max(float(process.communicate()[0]) for process in running)


def measure(checkout: str) -> dict[str, float]:
    found = {}
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            found[f"cold: {title}"] = seconds(job, checkout, cache)
            if job is not USUAL:
                continue
            found[f"warm: {title}"] = min(seconds(job, checkout, cache) for _ in range(5))
            seconds(job | {"params": {"n_estimators": 1000}}, checkout, cache)  # has its own kernel
            for copies in 2, 4:
                every, one = (
                    seconds(
                        job | {"params": {"n_estimators": 1000, "n_jobs": n}},
                        checkout,
                        cache,
                        copies,
                    )
                    for n in (None, 1)
                )
                found[f"{copies} processes: all cores / n_jobs=1"] = every / one
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="FOLDER")
    checkouts = {"this": str(Path(__file__).parents[1]), "beside": parser.parse_args().beside}
    table = pd.DataFrame({name: measure(path) for name, path in checkouts.items() if path})
    if "beside" in table:
        table["this / beside"] = table["this"] / table["beside"]
    print(table.round(2).to_string())
