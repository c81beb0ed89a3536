"""What each group of Numba's private names gains: one fit on one core, with that group hidden."""

import json
import os
import subprocess
import sys
import tempfile

import pandas as pd

# For each group of `gbt.kernels.runtime.internals`, one name whose loss drops it.
GROUPS = {
    "none": [],
    "options": ["CPUTargetOptions._nrt"],
    "optimising once": ["Compiler.compile_extra"],
    "constants": ["unliteral"],
    "machine code as bytes": ["CompileResult._reduce"],
}
GROUPS["all"] = sum(GROUPS.values(), [])

PROGRAM = """
import json, pkgutil, sys, time
import numpy as np

def resolve_name(name, resolve=pkgutil.resolve_name):
    if name.endswith(tuple(sys.argv[1:])):
        raise AttributeError(name)
    return resolve(name)

pkgutil.resolve_name = resolve_name
import gbt

X = np.random.default_rng(0).normal(size=(20_000, 20))

def fit():
    started = time.process_time()
    gbt.BoostingRegressor(n_jobs=1, verbose=False).fit(X, X[:, 0] * X[:, 1]).predict(X)
    return time.process_time() - started

print(json.dumps([fit(), min(fit() for _ in range(5))]))
"""


def measure(hidden: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", PROGRAM, *hidden]
        cold, _ = json.loads(subprocess.check_output(command, env=env))
        warm, later = json.loads(subprocess.check_output(command, env=env))
    return {"first fit, empty cache": cold, "first fit, full cache": warm, "later fits": later}


if __name__ == "__main__":
    table = pd.DataFrame({group: measure(hidden) for group, hidden in GROUPS.items()}).T
    print(table.rename_axis("hidden; CPU seconds").round(2).to_string())
