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
from typing import TypeVar

import numba

from gbt.kernels.runtime.cache import config
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.internals import Function
from gbt.kernels.runtime.pool import Pool

WORK_PER_THREAD = 4096  # the fewest values that are worth a thread
ALL_CORES = 2**62  # A job of so much work always gets all the threads that it is allowed.
SECONDS_PER_VALUE = 3e-5  # what a kernel takes as plain Python, roughly
MOST_THREADS: int = config.NUMBA_NUM_THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")
Rehearsal = Callable[[], list[Job]]  # lists the kernels that a job will call; see `helpers.py`


class _ThreadState(threading.local):
    """How this Python thread runs its kernels."""

    n_tasks = 1  # how many tasks a kernel's work is cut into
    cores = 1  # how many cores it may compile on
    seconds: float | None = None  # how long its job would take as plain Python
    interprets = bool(config.DISABLE_JIT)  # whether every kernel runs as plain Python
    compiles = False  # whether even a tiny job waits for compiled kernels
    rehearse: Rehearsal | None = None
    rehearsed: list[Job] | None = None  # during a rehearsal, the kernels that it has met
    leaf_rows = 0.0  # during a rehearsal, the real job's rows per leaf, which choose its kernels

    @contextmanager
    def set(self, **values: object) -> Iterator[None]:
        """Change some of these for the length of a `with` block."""
        before = {name: getattr(self, name) for name in values}
        try:
            vars(self).update(values)
            yield
        finally:
            vars(self).update(before)


def _seconds_queued() -> float:
    """How long this thread has waited for a core, in all its life. Only Linux tells."""
    with open("/proc/thread-self/schedstat", "rb", buffering=0) as report:
        return int(report.read().split()[1]) / 1e9


class _Crowding:
    """Gives up threads while other processes want the cores, and tries them again later.

    When a thread loses its core in the middle of a task, the others wait for a whole time slice.
    So time is cut into windows, and a window is crowded if the calling thread spent much of it
    waiting for a core. Several of those halve the threads. After a pause they are doubled again,
    and each time that proves too early, the next pause is twice as long.
    """

    WINDOW = 0.03  # seconds
    CROWDED_SHARE = 0.25
    PATIENCE = 3  # crowded windows in a row, so that a passing process costs no thread
    FIRST_PAUSE = 0.25
    LONGEST_PAUSE = 4.0

    def __init__(self) -> None:
        self.most_threads = 2**30
        self.crowded_windows = 0
        self.pause = self.FIRST_PAUSE
        self.retry_at = 0.0
        # When the window began, which thread measured that, and how long it had waited by then.
        self.window_start = 0.0
        self.thread = 0
        self.queued = 0.0

    def check(self) -> None:
        now = time.perf_counter()
        if now - self.window_start < self.WINDOW:
            return
        try:
            queued = _seconds_queued()
        except OSError:
            self.window_start = float("inf")  # This system does not tell, so never ask again.
            return
        share_queued = (queued - self.queued) / (now - self.window_start)
        is_crowded = self.thread == threading.get_ident() and share_queued > self.CROWDED_SHARE
        self.window_start = now
        self.thread = threading.get_ident()
        self.queued = queued
        self._adjust(now, is_crowded)

    def _adjust(self, now: float, is_crowded: bool) -> None:
        in_use = min(self.most_threads, this_thread.n_tasks)
        is_held_back = in_use < this_thread.n_tasks
        if is_crowded:
            self.crowded_windows += 1
        elif not is_held_back:  # Otherwise the count stays, and one crowded window ends a retry.
            self.crowded_windows = 0

        if is_crowded and in_use > 1 and self.crowded_windows >= self.PATIENCE:
            self.most_threads = in_use // 2
            self.retry_at = now + self.pause
            self.pause = min(2 * self.pause, self.LONGEST_PAUSE)
        elif is_held_back and now > self.retry_at:
            self.most_threads = 2 * in_use
        elif now > self.retry_at + self.LONGEST_PAUSE:
            self.pause = self.FIRST_PAUSE


this_thread = _ThreadState()
crowding = _Crowding()
_pool = Pool(MOST_THREADS)
_cores = threading.RLock()  # held by the Python thread that may use the pool
_forked = False


def _after_fork() -> None:
    """A forked child has none of its parent's threads."""
    global _forked
    _forked = True
    this_thread.n_tasks = 1


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_after_fork)


def run_on_pool(kernel: Function, args: tuple[object, ...]) -> object:
    """For the thread that holds the cores, which is the only one whose `n_tasks` exceeds 1."""
    crowding.check()
    return _pool.run(min(this_thread.n_tasks, crowding.most_threads, MOST_THREADS), kernel, args)


def count_cores(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None means all that there are.

    That is what Numba is set to, within the CPU quota, `OMP_NUM_THREADS` and threadpoolctl.
    """
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    if _forked or n_jobs == 1:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(min(n_jobs, MOST_THREADS))
    allowed = min(numba.get_num_threads(), _openmp_effective_n_threads(only_physical_cores=False))
    left_free = -1 - (n_jobs or -1)  # -1 leaves none, -2 leaves one, and so on
    return int(max(1, allowed - left_free))


class JobThreads:
    """The threads of one job. While it is at work, they run this Python thread's kernels.

    A job of little `work` (values to read) gets fewer, since waking a thread would cost more.
    `seconds` is how long it would take as plain Python.
    """

    def __init__(self, n_jobs: int | None, work: int, seconds: float | None = None) -> None:
        self.seconds = SECONDS_PER_VALUE * work if seconds is None else seconds
        self.cores = count_cores(n_jobs) if work >= 2 * WORK_PER_THREAD or seconds else 1
        self.size = max(1, min(self.cores, work // WORK_PER_THREAD))
        if this_thread.interprets:  # a rehearsal takes the paths that its job will take
            self.size = 1 if this_thread.rehearsed is None else this_thread.n_tasks

    @contextmanager
    def at_work(self, rehearse: Rehearsal | None = None) -> Iterator[None]:
        has_cores = self.size > 1 and not _forked and _cores.acquire(blocking=False)
        try:
            with this_thread.set(
                n_tasks=self.size if has_cores else 1,
                cores=self.cores,
                seconds=self.seconds,
                rehearse=rehearse,
            ):
                yield
        finally:
            if has_cores:
                _cores.release()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], worthwhile: bool
) -> list[Result]:
    """Map over Python threads, for work that releases the GIL: NumPy's sorts, serial kernels."""
    if this_thread.n_tasks == 1 or not worthwhile:
        return [function(item) for item in items]
    alone = vars(this_thread) | {"n_tasks": 1, "rehearse": None}
    if this_thread.interprets:  # Stay on this thread, where a debugger is.
        with this_thread.set(**alone):
            return [function(item) for item in items]
    with ThreadPoolExecutor(
        this_thread.n_tasks, initializer=lambda: vars(this_thread).update(alone)
    ) as executor:
        results = list(executor.map(function, items))
    crowding.thread = 0  # Skip this window: a wait behind these threads says nothing of others.
    return results
