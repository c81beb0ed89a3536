"""What a fork means for gbt. The child has none of its parent's other threads.

A lock that one of those held would stay held for ever, and what it guards would be half changed.
"""

import os
import threading

# Held while kernels are compiled, loaded, or given their plain twins. A fork waits for it.
kernels_lock = threading.RLock()
is_child = False  # whether this process was forked from one that had imported gbt's kernels


def _begin_as_child() -> None:
    global is_child
    is_child = True
    kernels_lock.release()


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(
        before=kernels_lock.acquire,
        after_in_parent=kernels_lock.release,
        after_in_child=_begin_as_child,
    )
