"""Which Python thread may run kernels in parallel, and on how many cores.

Numba's fallback threading layer kills the process when two Python threads enter parallel
kernels, and GNU OpenMP kills a forked child that enters one. So one Python thread at a time
holds the cores; the others, and forked children, run each kernel's serial twin.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

WORK_PER_THREAD = 4096


class _Team(threading.local):
    size = 1
    has_cores = False


team = _Team()
_cores = threading.RLock()
_forked = False


def _after_fork() -> None:
    global _forked
    _forked, team.size, team.has_cores = True, 1, False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def count_threads(n_jobs: int | None, work: int = 2**62) -> int:
    """Read `n_jobs` as scikit-learn does, except that None means Numba's current setting.

    A job of little `work` (values to read) gets fewer, since waking a thread would cost more.
    """
    useful = work // WORK_PER_THREAD
    if _forked or n_jobs == 1 or useful < 2:
        return 1
    if n_jobs is None:
        return min(numba.get_num_threads(), useful)
    most = min(numba.config.NUMBA_NUM_THREADS, useful)  # type: ignore[attr-defined]
    return int(min(n_jobs, most) if n_jobs > 0 else max(1, most + 1 + n_jobs))


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Run this Python thread's kernels on `count` threads, then restore the caller's setting.

    Even one thread runs the parallel code, so that a new `n_jobs` compiles nothing.
    """
    before = team.size, team.has_cores
    parallel = not _forked and _cores.acquire(blocking=False)
    callers = numba.get_num_threads() if parallel else count
    try:
        if callers != count:
            numba.set_num_threads(count)
        team.size, team.has_cores = count if parallel else 1, parallel
        yield
    finally:
        team.size, team.has_cores = before
        if parallel:
            _cores.release()
        if callers != count:
            numba.set_num_threads(callers)


def thread_map(function: Callable[..., Any], items: Iterable[Any], worthwhile: bool) -> list[Any]:
    """Map over Python threads, for work that releases the GIL: NumPy's sorts, serial kernels."""
    if team.size == 1 or not worthwhile:
        return [function(item) for item in items]
    with ThreadPoolExecutor(team.size) as pool:
        return list(pool.map(function, items))
