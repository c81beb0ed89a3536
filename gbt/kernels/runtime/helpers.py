"""Compile what a job is about to use on several cores.

One process compiles on one core. So a job is rehearsed on a few rows, as plain Python, to learn
its kernels. Then helper processes and this one share them out, and meet in the cache. Nothing
depends on a helper: whatever it leaves undone is compiled here when it is first called.
"""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from gbt.kernels.runtime import cache, compiler, crew
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.threads import this_thread

MOST_HELPERS = 5
EFFORT_OF_STARTING = 1.0  # a helper's imports, in the seconds of `Job.effort`
GRACE = 3.0  # seconds that a helper is given in any case, to finish its kernel or to die
# A helper's program. It puts an empty module in the place of `gbt/__init__.py`, so that the kernels
# come from the very place that this process has them from.
HELPER = """import sys, types
sys.modules["gbt"] = package = types.ModuleType("gbt")
package.__path__, sys.path[:] = sys.argv[2:3], sys.argv[3:]
from gbt.kernels.runtime.helpers import serve
serve(sys.argv[1])
"""


def compile_ahead(wanted: Job) -> None:
    """Compile all that this thread's job will need, beginning with a first miss of the cache."""
    compiler.announce()
    rehearse = this_thread.rehearse
    this_thread.rehearse = None  # A job is rehearsed only once.
    shared_folder = cache.writable_folder()
    if rehearse is None or shared_folder is None or not _can_have_helpers():
        return
    with compiler.compiling():
        jobs = [job for job in dict.fromkeys([wanted, *rehearse()]) if not job.is_done()]
        jobs.sort(key=lambda job: -job.effort)
        if sum(job.effort for job in jobs[1:]) >= EFFORT_OF_STARTING:
            count = min(this_thread.cores - 1, len(jobs) - 1, MOST_HELPERS)
            with suppress(OSError):
                _share_out(jobs, count, shared_folder / f".{uuid.uuid4().hex}")


def _can_have_helpers() -> bool:
    """In a frozen program, `sys.executable` is that program and not Python."""
    has_python = bool(sys.executable) and not getattr(sys, "frozen", False)
    return has_python and this_thread.cores > 1 and not cache.settings_have_changed()


def _share_out(jobs: list[Job], count: int, folder: Path) -> None:
    """Compile the jobs together with `count` helpers, which find the list of them in `folder`."""
    started = time.monotonic()
    with ExitStack() as cleanup:
        folder.mkdir()
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        named = [(job.function.__module__, job.function.__name__, job.signature) for job in jobs]
        (folder / "jobs").write_bytes(pickle.dumps(named))
        helpers = []
        for _ in range(count):
            helpers.append(_start_helper(folder))
            cleanup.callback(_stop_helper, helpers[-1])
        _take_turns(jobs, folder)

        # A helper has at most one kernel left, and this process began with the slowest of all.
        # So a helper that needs as long again as all of that took must be stuck.
        now = time.monotonic()
        deadline = now + (now - started) + GRACE
        while time.monotonic() < deadline and any(helper.poll() is None for helper in helpers):
            jobs = [job for job in jobs if not job.is_done()]
            if not jobs:
                break
            time.sleep(0.05)


def _start_helper(folder: Path) -> subprocess.Popen[bytes]:
    package = Path(__file__).parents[2]
    return subprocess.Popen(
        [sys.executable, "-c", HELPER, str(folder), str(package), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder.parents[2])},
    )


def _stop_helper(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    if helper.stdout is not None:
        helper.stdout.close()
    with suppress(subprocess.TimeoutExpired):
        helper.wait(GRACE)


def _take_turns(jobs: list[Job], folder: Path) -> None:
    """Compile each job that no other process has claimed. A claim is an empty file in `folder`."""
    for place, job in enumerate(jobs):
        crew.stop_if_asked()
        with suppress(FileExistsError):
            (folder / str(place)).touch(exist_ok=False)
            job.result()


def serve(folder: str) -> None:
    """The main function of a helper process."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    jobs = []
    for module, name, signature in pickle.loads(Path(folder, "jobs").read_bytes()):
        kernel = getattr(importlib.import_module(module), name)
        jobs.append(kernel.job(signature))
    _take_turns(jobs, Path(folder))
    os._exit(0)


def _end_with_parent() -> None:
    """A write to the parent's pipe fails once the parent has ended, however that happened.

    Waiting in a read of the standard input would be simpler. But on Windows, SciPy's libraries
    touch that input while they load, and would wait behind the read for ever.
    """
    with suppress(OSError):
        while True:
            os.write(1, b".")
            time.sleep(0.2)
    os._exit(0)
