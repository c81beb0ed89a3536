"""Threads, forks, threading layers, the cache and the command line, each in a fresh process."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numba
import pytest

import gbt
from gbt.kernels.runtime import cache
from tests.tables import numbers

pytestmark = pytest.mark.slow

TOGETHER = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
import joblib, lightgbm, numpy as np, xgboost
import gbt

X = np.random.default_rng(0).normal(size=(20_000, 5))
def job(method):
    model = gbt.BoostingRegressor(n_estimators=4, split_method=method)
    return model.fit(X, X[:, 0] * X[:, 1]).predict(X).tobytes()

methods = ["hist", "exact"] * 3
expected = list(map(job, methods))
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(job, methods)) == expected
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(job, methods).get(400) == expected
assert joblib.Parallel(2)(map(joblib.delayed(job), methods)) == expected
for peer in xgboost.XGBRegressor(n_estimators=2), lightgbm.LGBMRegressor(verbose=-1):
    peer.fit(X, X[:, 0])
assert job("hist") == expected[0]
print("all agree")
"""


def python(*args, cwd=None, **env):
    done = subprocess.run(
        [sys.executable, *args],
        env=os.environ | env,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and asks for GNU OpenMP")
@pytest.mark.parametrize("layer", ["workqueue", "omp"])
def test_threads_forks_joblib_and_peers(layer):
    assert "all agree" in python("-c", TOGETHER, NUMBA_THREADING_LAYER=layer)


def test_fits_that_are_interrupted_leave_the_threads_in_order():
    code = """
import _thread, signal, threading, numpy as np, gbt
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
X = np.random.default_rng(0).normal(size=(20_000, 5))
def fit(rounds):
    model = gbt.BoostingRegressor(n_estimators=rounds, n_jobs=2, verbose=False)
    return model.fit(X, X[:, 0] * X[:, 1]).predict(X).tobytes()
expected, interrupted = fit(5), 0
for delay in np.linspace(0.001, 0.05, 25):
    try:
        threading.Timer(delay, _thread.interrupt_main).start()
        fit(3000)
    except KeyboardInterrupt:
        interrupted += 1
    assert fit(5) == expected
print(interrupted > 20, [t.name for t in threading.enumerate() if t.name.startswith("gbt")])
"""
    assert python("-c", code).strip() == "True ['gbt-1']"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_fork_beside_a_thread_that_imports_loads_kernels_and_fits():
    code = """
import faulthandler, os, threading, time, numpy as np, gbt
X = np.random.default_rng(0).normal(size=(20_000, 5))
def fit():
    model = gbt.BoostingRegressor(n_estimators=3, n_jobs=2, verbose=True)
    return model.fit(X, X[:, 0]).score(X, X[:, 0])
def keep_fitting():
    while len(codes) < 6:
        fit()
codes = []
threading.Thread(target=keep_fitting).start()
for _ in range(6):
    time.sleep(0.02)
    if not os.fork():
        faulthandler.dump_traceback_later(100, exit=True)
        os._exit(0 if fit() > 0.3 else 1)
    codes.append(os.wait()[1])
print(codes)
"""
    assert python("-c", code).strip() == "[0, 0, 0, 0, 0, 0]"


def test_a_thread_that_outlives_the_script_can_fit():
    code = """
import threading, numpy as np, gbt
X = np.random.default_rng(0).normal(size=(20_000, 5))
def fit():
    threading.main_thread().join()
    forest = gbt.RandomForestRegressor(n_estimators=4, max_depth=4, n_jobs=2).fit(X, X[:, 0])
    folds = gbt.cv(gbt.BoostingRegressor(n_estimators=3, n_jobs=2), X, X[:, 0])
    print(forest.score(X, X[:, 0]) > 0.8, len(folds.history))
threading.Thread(target=fit).start()
"""
    assert python("-c", code).strip() == "True 3"


def test_a_start_method_can_be_chosen_after_a_fit_and_numbas_limit_is_obeyed():
    code = """
import multiprocessing, numba, numpy as np, gbt
from gbt.kernels.runtime.cores import count_cores
X = np.random.default_rng(0).normal(size=(20_000, 5))
gbt.BoostingRegressor(n_estimators=2, verbose=True).fit(X, X[:, 0]).predict(X)
multiprocessing.set_start_method("spawn")
numba.set_num_threads(1)
print(count_cores(None))
"""
    assert python("-c", code).strip() == "1"


def test_gbt_in_a_zip_file_has_the_kernels_of_its_own_sources(tmp_path):
    code = """
from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.runtime import cache
print(cache.VERSION, copy_rows._is_parallel, ".zip" in cache.__file__)
"""
    package = Path(gbt.__file__).parent

    def zipped(name, addition):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for path in package.rglob("*.py"):
                ending = addition if path.name == "gain.py" else b""
                archive.writestr(str(path.relative_to(package.parent)), path.read_bytes() + ending)
        return python("-c", code, cwd=tmp_path, PYTHONPATH=str(tmp_path / name)).split()

    same, edited = zipped("same.zip", b""), zipped("edited.zip", b"# An edit.")
    assert same == [cache.VERSION, "True", "True"] and edited[0] != same[0]


def test_n_jobs_leaves_the_callers_threads_alone():
    X, y = numbers(9000)
    before = numba.get_num_threads()
    gbt.BoostingRegressor(n_jobs=before - 1 or 1, n_estimators=2).fit(X, y).predict(X)
    assert numba.get_num_threads() == before


def test_other_dtypes_and_parameters_compile_nothing_more():
    code = """
import gbt, numpy as np
from numba.core import event
gbt.kernels.runtime.interpreter.BUDGET = 0
X = np.random.default_rng(0).normal(size=(9000, 4)) * 9
with event.install_recorder("numba:compiler_lock") as first:
    gbt.BoostingClassifier(n_estimators=2).fit(X, X[:, 0] > 0).predict(X)
with event.install_recorder("numba:compiler_lock") as compiling:
    for table in X.astype("f4"), X.astype("i2") + 99, np.asfortranarray(X), X[:50]:
        model = gbt.BoostingClassifier(min_samples_leaf=5, growth="leafwise", n_jobs=1)
        model.fit(table, table[:, 0] > table[0, 0]).predict(table)
print(len(first.buffer) > 0, len(compiling.buffer))
"""
    assert python("-c", code).strip() == "True 0"  # the first shows that the recorder hears gbt


def test_dask_with_no_client_starts_a_cluster_and_closes_it():
    code = """
import dask.array as da, gbt, multiprocessing
X = da.random.default_rng(0).normal(size=(900, 3), chunks=(300, 3))
model = gbt.dask.fit(gbt.BoostingRegressor(n_estimators=3), X, X[:, 0])
print(model.n_estimators_, multiprocessing.active_children())
"""
    assert python("-c", code).strip() == "3 []"


def test_the_main_job(tmp_path):
    said = python("-m", "gbt", cwd=tmp_path)
    assert all(
        own in said for own in ("exact", "Hist(10)", "local", "noise", str(tmp_path.resolve()))
    )
    assert (tmp_path / "gbt-demo.png").read_bytes().startswith(b"\x89PNG")
    assert "<gbt-explorer-" in (tmp_path / "gbt-demo.html").read_text("utf-8")


RATES = """
import numpy as np, gbt
gbt.kernels.runtime.interpreter.BUDGET = 0
X, y = gbt.datasets.five_people()
for rate in {first}, 0.1:
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, learning_rate=rate).fit(X, y)
    print(model.trees_[0].nodes["value"][1])
"""


@pytest.mark.parametrize("first", ["1", "np.int64(1)", "np.float32(1)"])
def test_the_type_of_one_fits_learning_rate_does_not_reach_the_next(first):
    """The left leaf weighs 9 / (2 + 1). A kernel keeps the argument types of its first call."""
    values = python("-c", RATES.format(first=first)).split()
    assert list(map(float, values)) == pytest.approx([3, 0.3], rel=1e-12)
