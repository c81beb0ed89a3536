"""What a fork means for gbt. The child has none of its parent's other threads.

A lock that one of those held would stay held for ever, and what it guards would be half changed.
"""

import logging  # noqa: F401  (see below)
import os
import threading

# A fork waits until no other thread holds one of these. They are taken in this order.
imports_lock = threading.RLock()  # held while gbt's public names are imported
kernels_lock = threading.RLock()  # held while kernels are compiled, loaded, or given plain twins
is_child = False  # whether this process was forked from one that had imported gbt


def _take_locks() -> None:
    imports_lock.acquire()
    kernels_lock.acquire()


def _free_locks() -> None:
    kernels_lock.release()
    imports_lock.release()


def _begin_as_child() -> None:
    global is_child
    is_child = True
    _free_locks()


# The latest hook runs first. So `logging` is imported before this: its own hook takes a lock that
# an importing or compiling thread may need in order to finish.
if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(
        before=_take_locks, after_in_parent=_free_locks, after_in_child=_begin_as_child
    )
