"""Which Python thread may run kernels in parallel, and on how many cores.

There is one pool of threads, so one Python thread at a time holds the cores. The others, and
forked children, run the same kernels alone.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

from gbt.kernels.runtime.pool import Pool

WORK_PER_THREAD = 4096
MOST_THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


class _ThreadState(threading.local):
    """How this Python thread runs its kernels."""

    n_tasks = 1  # the tasks that a kernel's work is cut into
    cores = 1  # how many it may compile on
    seconds: float | None = None  # how long its job would take as plain Python
    interprets = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]
    compiles = False  # whether even a tiny job waits for compiled kernels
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

    When a thread loses its core in the middle of a task, the others wait for a whole time slice.
    Linux tells how long a thread has stood in line for a core.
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
        using = min(self.most, this_thread.n_tasks)
        self.strikes = (
            self.strikes + 1 if is_crowded else self.strikes * (using < this_thread.n_tasks)
        )
        if is_crowded and using > 1 and self.strikes >= self.STRIKES:
            self.most, self.retry_at = using // 2, now + self.wait
            self.wait = min(2 * self.wait, self.LONGEST_WAIT)
        elif now > self.retry_at and using < this_thread.n_tasks:
            self.most = 2 * using
        elif now > self.retry_at + self.LONGEST_WAIT:
            self.wait = self.FIRST_WAIT


this_thread, crowding = _ThreadState(), _Crowding()
_pool = Pool(MOST_THREADS)
_cores = threading.RLock()
_forked = False


def _after_fork() -> None:
    global _forked
    _forked, this_thread.n_tasks = True, 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def run_on_pool(kernel: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """For the thread that holds the cores, the only one whose `n_tasks` exceeds 1."""
    crowding.check()
    return _pool.run(min(this_thread.n_tasks, crowding.most, MOST_THREADS), kernel, args)


def count_cores(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None means all that there are.

    That is what Numba is set to, within the CPU quota, `OMP_NUM_THREADS` and threadpoolctl.
    """
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    if _forked or n_jobs == 1:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(min(n_jobs, MOST_THREADS))
    allowed = _openmp_effective_n_threads(only_physical_cores=False)
    return int(max(1, min(numba.get_num_threads(), allowed) + 1 + (n_jobs or -1)))


class JobThreads:
    """The threads of one job. While it is at work, they run this Python thread's kernels.

    A job of little `work` (values to read) gets fewer, since waking a thread would cost more.
    `seconds` is how long it would take as plain Python.
    """

    def __init__(self, n_jobs: int | None, work: int, seconds: float | None = None) -> None:
        self.seconds = 3e-5 * work if seconds is None else seconds
        self.cores = count_cores(n_jobs) if work >= 2 * WORK_PER_THREAD or seconds else 1
        self.size = max(1, min(self.cores, work // WORK_PER_THREAD))
        if this_thread.interprets:  # a rehearsal takes the paths that its job will take
            self.size = 1 if this_thread.rehearsed is None else this_thread.n_tasks

    @contextmanager
    def at_work(self, rehearse: Callable[[], list[Any]] | None = None) -> Iterator[None]:
        has_cores = self.size > 1 and not _forked and _cores.acquire(blocking=False)
        before = this_thread.n_tasks, this_thread.cores, this_thread.seconds, this_thread.rehearse
        try:
            this_thread.n_tasks, this_thread.cores = self.size if has_cores else 1, self.cores
            this_thread.seconds, this_thread.rehearse = self.seconds, rehearse
            yield
        finally:
            this_thread.n_tasks, this_thread.cores, this_thread.seconds, this_thread.rehearse = (
                before
            )
            if has_cores:
                _cores.release()


def thread_map(function: Callable[..., Any], items: Iterable[Any], worthwhile: bool) -> list[Any]:
    """Map over Python threads, for work that releases the GIL: NumPy's sorts, serial kernels."""
    if this_thread.n_tasks == 1 or not worthwhile:
        return [function(item) for item in items]
    alone = vars(this_thread) | {"n_tasks": 1, "rehearse": None}
    if this_thread.interprets:  # on this thread, where a debugger is
        with this_thread.set(**alone):
            return [function(item) for item in items]
    with ThreadPoolExecutor(
        this_thread.n_tasks, initializer=lambda: vars(this_thread).update(alone)
    ) as pool:
        found = list(pool.map(function, items))
    crowding.thread = 0  # a wait behind these threads says nothing of other processes
    return found
