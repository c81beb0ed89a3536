"""Which Python thread may run kernels in parallel, and on how many cores.

Numba's fallback threading layer kills the process when two Python threads enter parallel
kernels, and GNU OpenMP kills a forked child that enters one. So one Python thread at a time
holds the cores; the others, and forked children, run each kernel's serial twin.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

WORK_PER_THREAD = 4096


class _Team(threading.local):
    """How this Python thread runs its kernels."""

    size = 1  # the tasks that a kernel's work is cut into
    has_cores = False
    cores = 1  # how many it may compile on
    seconds: float | None = None  # how long its job would take as plain Python
    interprets = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]
    rehearse: Callable[[], list[Any]] | None = None  # finds the kernels that its job will call,
    rehearsed: list[Any] | None = None  # by collecting them here
    leaf_rows = 0.0  # in a rehearsal: those of the job, whose kernels depend on them

    @contextmanager
    def set(self, **values: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)


def _seconds_in_line() -> float:
    with open("/proc/thread-self/schedstat", "rb", buffering=0) as report:
        return int(report.read().split()[1]) / 1e9


class _Crowding:
    """Gives up threads while other processes want the cores, and tries them again later.

    OpenMP's threads spin while they wait for one another. When one of them has no core, every
    parallel loop takes a whole time slice. Linux tells how long a thread has stood in line.
    """

    WINDOW, CROWDED, FIRST_WAIT, LONGEST_WAIT = 0.03, 0.25, 0.25, 4.0
    STRIKES = 3  # crowded windows in a row, so that a passing process costs no thread

    def __init__(self) -> None:
        self.most, self.wait, self.retry_at = 2**30, self.FIRST_WAIT, 0.0
        self.since, self.queued, self.thread, self.strikes = 0.0, 0.0, 0, 0

    def check(self) -> None:
        now = time.perf_counter()
        if now - self.since < self.WINDOW:
            return
        try:
            queued = _seconds_in_line()
        except OSError:
            self.since = float("inf")
            return
        is_crowded = queued - self.queued > self.CROWDED * (now - self.since)
        is_crowded &= self.thread == threading.get_ident()
        self.since, self.queued, self.thread = now, queued, threading.get_ident()
        using = min(self.most, team.size)
        self.strikes = self.strikes + 1 if is_crowded else self.strikes * (using < team.size)
        if is_crowded and using > 1 and self.strikes >= self.STRIKES:
            self.most, self.retry_at = using // 2, now + self.wait
            self.wait = min(2 * self.wait, self.LONGEST_WAIT)
        elif now > self.retry_at and using < team.size:
            self.most = 2 * using
        elif now > self.retry_at + self.LONGEST_WAIT:
            self.wait = self.FIRST_WAIT
        if min(self.most, team.size) != using:
            numba.set_num_threads(min(self.most, team.size))


team, crowding = _Team(), _Crowding()
_cores = threading.RLock()
_forked = False


def _after_fork() -> None:
    global _forked
    _forked, team.size, team.has_cores = True, 1, False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def count_cores(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None means all that there are.

    That is what Numba is set to, within the CPU quota, `OMP_NUM_THREADS` and threadpoolctl.
    """
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    if _forked or n_jobs == 1:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(min(n_jobs, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    allowed = _openmp_effective_n_threads(only_physical_cores=False)
    return int(max(1, min(numba.get_num_threads(), allowed) + 1 + (n_jobs or -1)))


class Crew:
    """The threads of one job. While it is at work, they run this Python thread's kernels.

    A job of little `work` (values to read) gets fewer, since waking a thread would cost more.
    `seconds` is how long it would take as plain Python.
    """

    def __init__(self, n_jobs: int | None, work: int, seconds: float | None = None) -> None:
        self.seconds = 3e-5 * work if seconds is None else seconds
        self.cores = count_cores(n_jobs) if work >= 2 * WORK_PER_THREAD or seconds else 1
        self.size = max(1, min(self.cores, work // WORK_PER_THREAD))
        if team.interprets:  # a rehearsal takes the paths that its job will take
            self.size = 1 if team.rehearsed is None else team.size

    @contextmanager
    def at_work(self, rehearse: Callable[[], list[Any]] | None = None) -> Iterator[None]:
        """Even one thread runs the parallel code, so that a new `n_jobs` compiles nothing."""
        count = min(self.size, crowding.most)
        parallel = not _forked and _cores.acquire(blocking=False)
        callers, size = numba.get_num_threads() if parallel else count, self.size if parallel else 1
        before = team.size, team.has_cores, team.cores, team.seconds, team.rehearse
        try:
            if callers != count:
                numba.set_num_threads(count)
            team.size, team.has_cores, team.cores = size, parallel, self.cores
            team.seconds, team.rehearse = self.seconds, rehearse
            yield
        finally:
            team.size, team.has_cores, team.cores, team.seconds, team.rehearse = before
            if parallel:
                if callers != count or size > 1:  # `crowding` may have changed it too
                    numba.set_num_threads(callers)
                _cores.release()


def thread_map(function: Callable[..., Any], items: Iterable[Any], worthwhile: bool) -> list[Any]:
    """Map over Python threads, for work that releases the GIL: NumPy's sorts, serial kernels."""
    if team.size == 1 or not worthwhile:
        return [function(item) for item in items]
    alone = vars(team) | {"size": 1, "has_cores": False, "rehearse": None}
    if team.interprets:  # on this thread, where a debugger is
        with team.set(**alone):
            return [function(item) for item in items]
    with ThreadPoolExecutor(team.size, initializer=lambda: vars(team).update(alone)) as pool:
        found = list(pool.map(function, items))
    crowding.thread = 0  # a wait behind these threads says nothing of other processes
    return found
