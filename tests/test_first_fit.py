"""An empty, damaged or unwritable cache, and shared machines, each in a fresh process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import gbt
from gbt.kernels.runtime import threads

START = """
import numpy as np, gbt
from numba.core import event
X = np.random.default_rng(0).normal(size=(9000, 3))
y = X[:, 0] * X[:, 1]
"""
TINY = """
methods = "exact", "approx", "hist"
with event.install_recorder("numba:compile") as compiles:
    for model in (
        *(gbt.BoostingRegressor(n_estimators=6, split_method=m) for m in methods),
        gbt.DecisionTreeClassifier(),
    ):
        model.fit(X[:10], y[:10] > 0).explain_split(X[:10], y[:10] > 0)
        print(model.raw_score(X[:10]).tolist(), model.history_.values.tolist())
print(len(compiles.buffer))
"""
# One small kernel stands for them all.
ONE_KERNEL = """
from gbt.core import keys
with event.install_recorder("numba:compile") as compiles:
    print(keys.uniform(0, 10**6)[-1], len(compiles.buffer) > 0)
"""


def python(code, cache, cwd=None, **env):
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | env
    done = subprocess.run(
        [sys.executable, "-c", START + code], env=env, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_tiny_job_compiles_nothing_and_gives_the_compiled_bits(tmp_path, capsys):
    done, scope = python(TINY, tmp_path), {}
    exec(START + TINY, scope)
    assert done.stdout.splitlines() == [*capsys.readouterr().out.splitlines()[:-1], "0"]
    assert done.stderr == ""
    assert python(TINY, tmp_path, NUMBA_DISABLE_JIT="1").stdout == done.stdout


def test_many_tiny_jobs_come_to_compile(tmp_path):
    code = """
from gbt.core import keys
gbt.kernels.runtime.interpreter.BUDGET = 0.3
with event.install_recorder("numba:compile") as compiles:
    waited = [keys.uniform(0, 500)[0] and bool(compiles.buffer) for _ in range(2000)]
print(waited[0], waited[-1])
"""
    assert python(code, tmp_path).stdout.split() == ["False", "True"]


def test_a_real_job_says_so_once_shares_the_work_and_keeps_it_off_the_clock(tmp_path):
    code = """
import psutil, time
started = time.perf_counter()
model = gbt.BoostingRegressor(n_estimators=20, n_jobs=2).fit(X, y)
model.predict(X)
print(model.rounds_["seconds"].sum() < (time.perf_counter() - started) / 2)
print(psutil.Process().children(), psutil.Process().cpu_times().children_user > 0)
"""
    done = python(code, tmp_path)
    assert done.stdout.split() == ["True", "[]", "True"]
    assert len(done.stderr.splitlines()) == 1 and "happens once" in done.stderr
    names = [own.name for own in tmp_path.glob("gbt/*/*")]
    assert sum("histogram_step" in own for own in names) == 1
    assert not any("sorted_step" in own or "tmp" in own for own in names)
    assert python(code, tmp_path).stderr == ""


def test_no_helper_outlives_a_killed_process(tmp_path):
    command = [sys.executable, "-c", START + "gbt.BoostingRegressor(n_jobs=2).fit(X, y)"]
    with subprocess.Popen(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as fit:
        while not (helpers := psutil.Process(fit.pid).children()):
            assert fit.poll() is None
            time.sleep(0.05)
        fit.kill()
    _, alive = psutil.wait_procs(helpers, 15)
    assert all(own.status() == psutil.STATUS_ZOMBIE for own in alive)
    assert not list(tmp_path.glob("gbt/*/histogram_step*"))


def test_a_damaged_copied_or_unwritable_cache(tmp_path):
    value, compiled = python(ONE_KERNEL, tmp_path / "a").stdout.split()
    assert compiled == "True"
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    shutil.copytree(Path(gbt.__file__).parent, tmp_path / "gbt", copy_function=shutil.copyfile)
    assert python(ONE_KERNEL, tmp_path / "b", cwd=tmp_path).stdout.split() == [value, "False"]
    (entry,) = (tmp_path / "b").glob("gbt/*/*")
    whole = entry.read_bytes()
    for damaged in whole[:-9], whole[:999] + bytes(99) + whole[1098:]:
        entry.write_bytes(damaged)
        assert python(ONE_KERNEL, tmp_path / "b").stdout.split() == [value, "True"]
    assert python(ONE_KERNEL, tmp_path / "b").stdout.split() == [value, "False"]
    done = python(ONE_KERNEL, entry / "not a folder")
    assert done.stdout.split() == [value, "True"] and "not writable" in done.stderr


@pytest.mark.skipif(os.cpu_count() < 2, reason="it needs a core to give up")
def test_the_default_threads_obey_the_machine(tmp_path):
    code = """
from threadpoolctl import threadpool_limits
from gbt.kernels.runtime.threads import count_cores
with threadpool_limits(1):
    print(count_cores(None))
print(count_cores(None), count_cores(3))
"""
    assert python(code, tmp_path, OMP_NUM_THREADS="2").stdout.split() == ["1", "2", "3"]
    # joblib reads this variable where it reads a container's quota.
    for limit in "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
        assert python(code, tmp_path, **{limit: "1"}).stdout.split() == ["1", "1", "3"]


def test_threads_are_given_up_only_while_the_machine_stays_crowded(monkeypatch):
    crowding, clock, counts = threads._Crowding(), {"now": 1.0, "queued": 0.0}, [4]
    monkeypatch.setattr(threads, "time", SimpleNamespace(perf_counter=lambda: clock["now"]))
    monkeypatch.setattr(threads, "_seconds_in_line", lambda: clock["queued"])
    monkeypatch.setattr(threads, "numba", SimpleNamespace(set_num_threads=counts.append))

    def after(*waits):
        for share in waits:
            clock["now"], clock["queued"] = clock["now"] + 0.04, clock["queued"] + 0.04 * share
            with threads.team.set(size=4):
                crowding.check()
        return counts[-1]

    after(0, 0.9, 0.9, 0, 0.9, 0.2, 0.9, 0.9, 0)
    assert counts == [4]
    assert after(0.5, 0.5, 0.5) == 2 and after(0.5) == 1
    assert after(*[0] * 12) == 1 and after(0) == 2  # half a second later
    assert after(0.5) == 1 and after(*[0] * 30) == 4
