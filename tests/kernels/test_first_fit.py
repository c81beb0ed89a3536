"""An empty, damaged or unwritable cache, and shared machines, each in a fresh process."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import gbt
from gbt.kernels.runtime import cache, threads

pytestmark = pytest.mark.slow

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


def python(code, cache, cwd=None, launcher=(), **env):
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | env
    command = [*launcher, sys.executable, "-c", START + code]
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=900)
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
    assert sum("on_histograms" in own for own in names) == 1
    assert not any("on_sorted_columns" in own or "tmp" in own for own in names)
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
    assert not list(tmp_path.glob("gbt/*/loop.on_histograms*"))


# Each way in which a helper can fail, as the program that it runs instead of its own.
CLAIM_ALL = "import sys, pathlib; [pathlib.Path(sys.argv[1], k).touch() for k in '12']; "
FAILURES = {
    "hangs at once": "import time; time.sleep(3000)",
    "hangs in a kernel": CLAIM_ALL + "import time; time.sleep(3000)",
    "dies in a kernel": CLAIM_ALL + "import os; os._exit(1)",
}
THREE_KERNELS = """
import psutil, sys
from gbt.kernels.data import selection
from gbt.kernels.runtime import helpers, interpreter, threads
keys, rows = np.zeros((2, 9), np.int64)
def three():
    selection.random_keys(1, 0, rows + np.arange(9), keys)
    selection.redraw_rest(0, 1, 0, rows + np.arange(9), keys)
    selection.weigh_drawn(keys, 0, 2.0, rows, np.zeros(9))
def rehearse():
    with threads.this_thread.set(interprets=True, rehearsed=[]):
        three()
        return threads.this_thread.rehearsed
started, start = [], helpers._start_helper
helpers._start_helper = lambda folder: started.append(folder) or start(folder)
{change}
with interpreter.compiled(), threads.this_thread.set(cores=2, rehearse=rehearse):
    three()
found = keys.copy()
with gbt.interpreted():
    three()
print(len(started), psutil.Process().children(), (found == keys).all() and found.any())
"""


@pytest.mark.parametrize("failure", FAILURES)
def test_a_job_compiles_for_itself_if_its_helper_fails(failure, tmp_path):
    code = THREE_KERNELS.format(change=f"helpers.HELPER = {FAILURES[failure]!r}")
    assert python(code, tmp_path).stdout.split() == ["1", "[]", "True"]
    assert len(list(tmp_path.glob("gbt/*/*"))) == 3


def test_a_frozen_program_starts_no_helper(tmp_path):
    code = THREE_KERNELS.format(change="sys.frozen = True")
    assert python(code, tmp_path).stdout.split() == ["0", "[]", "True"]


def test_a_timed_job_is_compiled_however_tiny(tmp_path):
    code = """
from gbt.core import keys
from gbt.kernels.runtime.compiler import clock
from gbt.kernels.runtime.interpreter import compiled
import time
keys.uniform(0, 5)
started = clock(), time.perf_counter()
with event.install_recorder("numba:compile") as compiles, compiled():
    keys.uniform(0, 5)
print(len(compiles.buffer) > 0, clock() - started[0] < (time.perf_counter() - started[1]) / 5)
"""
    assert python(code, tmp_path).stdout.split() == ["True", "True"]


@pytest.mark.skipif(sys.platform != "linux", reason="it takes away a Linux capability from root")
def test_what_a_class_cache_lacks_goes_to_the_students_own(tmp_path):
    shared, home = tmp_path / "class", tmp_path / "home"
    value, _ = python(ONE_KERNEL, shared).stdout.split()
    (entry,) = shared.glob("gbt/*/*")
    entry.parent.chmod(0o555)
    # Root may write anywhere, unless it gives that up.
    student = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    run = partial(python, cache=shared, launcher=student, XDG_CACHE_HOME=str(home))
    assert run(ONE_KERNEL).stdout.split() == [value, "False"]
    done = run(ONE_KERNEL, NUMBA_OPT="1")
    assert done.stdout.split() == [value, "True"] and f"kept in {home}" in done.stderr
    assert run(ONE_KERNEL, NUMBA_OPT="1").stdout.split() == [value, "False"]
    assert len(list(home.glob("gbt/*/*"))) == 1 and list(shared.glob("gbt/*/*")) == [entry]


@pytest.mark.parametrize(
    "change",
    [
        "import os; os.environ['NUMBA_BOUNDSCHECK'] = '1'",
        "import numba; numba.config.LOOP_VECTORIZE = 0",
    ],
)
def test_a_setting_that_changes_after_the_import_is_in_the_key(change, tmp_path):
    assert python(change + ONE_KERNEL, tmp_path).stdout.split()[1] == "True"
    assert python(ONE_KERNEL, tmp_path).stdout.split()[1] == "True"
    assert python(change + ONE_KERNEL, tmp_path).stdout.split()[1] == "False"
    assert python(ONE_KERNEL, tmp_path, NUMBA_NUM_THREADS="3").stdout.split()[1] == "False"


def test_a_free_threaded_python_has_a_folder_of_its_own(monkeypatch):
    assert cache._version() == cache.VERSION
    monkeypatch.setattr(sys, "abiflags", "t", raising=False)
    assert cache._version() != cache.VERSION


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
    done = python(ONE_KERNEL, entry / "not a folder", XDG_CACHE_HOME=str(entry / "nor this"))
    assert done.stdout.split() == [value, "True"] and "not writable" in done.stderr


@pytest.mark.skipif(os.cpu_count() < 2, reason="it needs a core to give up")
def test_the_default_threads_obey_the_machine(tmp_path):
    code = """
from threadpoolctl import threadpool_limits
from gbt import BoostingRegressor  # threadpoolctl limits only the libraries that are loaded.
from gbt.kernels.runtime.cores import count_cores
with threadpool_limits(1):
    print(count_cores(None))
print(count_cores(None), count_cores(3))
"""
    assert python(code, tmp_path, OMP_NUM_THREADS="2").stdout.split() == ["1", "2", "3"]
    # joblib reads this variable where it reads a container's quota.
    for limit in "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT":
        assert python(code, tmp_path, **{limit: "1"}).stdout.split() == ["1", "1", "3"]


def test_threads_are_given_up_only_while_the_machine_stays_crowded(monkeypatch):
    crowding, clock = threads._Crowding(), {"now": 1.0, "queued": 0.0}
    monkeypatch.setattr(threads, "time", SimpleNamespace(perf_counter=lambda: clock["now"]))
    monkeypatch.setattr(threads, "_seconds_queued", lambda: clock["queued"])

    def after(*waits):
        for share in waits:
            clock["now"], clock["queued"] = clock["now"] + 0.04, clock["queued"] + 0.04 * share
            with threads.this_thread.set(n_tasks=4):
                crowding.check()
        return min(4, crowding.most_threads)

    assert {after(share) for share in (0, 0.9, 0.9, 0, 0.9, 0.2, 0.9, 0.9, 0)} == {4}
    assert after(0.5, 0.5, 0.5) == 2 and after(0.5) == 1
    assert after(*[0] * 12) == 1 and after(0) == 2  # half a second later
    assert after(0.5) == 1 and after(*[0] * 30) == 4
