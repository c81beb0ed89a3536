"""How many cores a job may use."""

import ctypes
import sys
from functools import cache

import numba

from gbt import forks
from gbt.kernels.runtime.cache import config

MOST_THREADS: int = config.NUMBA_NUM_THREADS


def count_cores(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None means all the fast cores.

    None and -1 stay within Numba's setting, the CPU quota, `OMP_NUM_THREADS` and threadpoolctl.
    """
    # It is imported here to spare the processes that only compile; see `helpers.py`.
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    if forks.is_child or n_jobs == 1:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(min(n_jobs, MOST_THREADS))
    allowed = min(_numbas_threads(), _openmp_effective_n_threads(only_physical_cores=False))
    if n_jobs is None:
        return int(min(allowed, _fast_cores()))
    left_free = -1 - (n_jobs or -1)  # -1 leaves none, -2 leaves one, and so on
    return int(max(1, allowed - left_free))


def _numbas_threads() -> int:
    """Asking starts Numba's own threads, and that fixes `multiprocessing`'s start method.

    So ask only if they have started. Until then, nobody can have set their number.
    """
    try:
        numba.threading_layer()
    except ValueError:
        return MOST_THREADS
    return int(numba.get_num_threads())


@cache
def _fast_cores() -> int:
    """Apple's processors have performance cores, and efficiency cores of about a third the speed.

    A loop is cut into equal shares, so with one slow core among them, all the others would wait.
    """
    if sys.platform == "darwin":
        count = ctypes.c_int32(0)  # It stays 0 where the system does not know this name.
        size = ctypes.c_size_t(ctypes.sizeof(count))
        ask = ctypes.CDLL(None).sysctlbyname
        name = b"hw.perflevel0.logicalcpu"  # Level 0 is the fastest.
        ask(name, ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0))
        return count.value or MOST_THREADS
    return MOST_THREADS
