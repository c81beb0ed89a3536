"""How many threads a job's kernels run on.

There is one pool of threads, and it serves one kernel at a time. A kernel that another Python
thread calls meanwhile runs alone, and so do those of a forked child.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from gbt import forks
from gbt.kernels.runtime import crew
from gbt.kernels.runtime.cache import config
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.cores import MOST_THREADS, count_cores
from gbt.kernels.runtime.internals import Function
from gbt.kernels.runtime.pool import NO_THREADS, Pool

WORK_PER_THREAD = 4096  # the fewest values that are worth a thread
ALL_CORES = 2**62  # A job of so much work always gets all the threads that it is allowed.
SECONDS_PER_VALUE = 3e-5  # what a kernel takes as plain Python, roughly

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
_pool_lock = threading.Lock()


def run_on_pool(kernel: Function, args: tuple[object, ...]) -> object:
    """Call a compiled kernel, with its tasks shared out if the pool is free."""
    if forks.is_child or _pool_lock.locked():
        return kernel(NO_THREADS, *args)
    # Only `with` on the lock itself is proof against Ctrl-C, so the lock is taken for each kernel
    # and not for a whole job. If another thread has taken it just now, this waits for one kernel.
    with _pool_lock:
        crowding.check()
        n_threads = min(this_thread.n_tasks, crowding.most_threads, MOST_THREADS)
        return _pool.run(n_threads, kernel, args)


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

    def at_work(self) -> AbstractContextManager[None]:
        n_tasks = 1 if _has_one_core() else self.size
        return this_thread.set(n_tasks=n_tasks, cores=self.cores, seconds=self.seconds)


def _has_one_core() -> bool:
    return forks.is_child or crew.is_in_a_job()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], worthwhile: bool
) -> list[Result]:
    """Map over the job's threads, for work that releases the GIL: NumPy's sorts, serial kernels."""
    if this_thread.n_tasks == 1 or not worthwhile or _has_one_core():
        return [function(item) for item in items]
    alone = vars(this_thread) | {"n_tasks": 1, "rehearse": None}

    def call_alone(item: Item) -> Result:
        with this_thread.set(**alone):
            return function(item)

    # Plain Python stays on this thread, where a debugger is.
    n_threads = 1 if this_thread.interprets else this_thread.n_tasks
    results = crew.share_out(call_alone, list(items), n_threads)
    crowding.thread = 0  # Skip this window: a wait behind these threads says nothing of others.
    return results
