"""The progress bar of a fit, and of other long work."""

import os
import threading

from tqdm.std import TqdmDefaultWriteLock, tqdm

from gbt.kernels.runtime.compiler import clock

QUIET_SECONDS = 3  # A shorter fit shows no bar, unless it is asked to.


class _Bar(tqdm):
    """A bar that leaves the process as it found it.

    tqdm's own starts a thread, and makes a lock that fixes `multiprocessing`'s start method.
    """

    monitor_interval = 0

    def refresh(self, nolock: bool = False, lock_args: object = None) -> None:
        with self.get_lock():  # tqdm's own way leaves the lock held after a Ctrl-C.
            super().refresh(nolock=True)


_Bar.set_lock(TqdmDefaultWriteLock.th_lock)  # All bars share it, to keep off one another's lines.
if hasattr(os, "register_at_fork"):  # It may be held by a thread that a forked child lacks.
    os.register_at_fork(after_in_child=lambda: _Bar.set_lock(threading.RLock()))


def progress_bar(total: int | None, verbose: bool | None, unit: str = "round") -> tqdm:
    """A text bar. It needs no widget, so it works in every terminal and notebook."""
    is_silenced = verbose is not None and not verbose
    bar = _Bar(
        total=total,
        desc="gbt",
        unit=unit,
        leave=False,
        miniters=1,
        delay=0 if verbose else QUIET_SECONDS,
        disable=is_silenced or total in (0, 1),
    )
    # This clock stands still while kernels are compiled, so that never enters the estimate.
    bar._time = clock
    bar.start_t = bar.last_print_t = clock()
    return bar
