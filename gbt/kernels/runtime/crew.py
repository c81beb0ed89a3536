"""Python threads that share out a list of jobs, and that all stop when one of the jobs fails.

The `pool` shares one loop of one kernel. The crew shares whole jobs, such as a column's sort or a
fold's fit, which run at the same time wherever they release the GIL.

A `ThreadPoolExecutor` would refuse work once the main thread has ended, and could not stop a job
that has begun. Here the calling thread takes jobs too, and only invites the others to join it. So
the work gets done even if they are busy with another caller's jobs, or could not be started.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_BETWEEN_LOOKS = 0.05  # On Windows, Ctrl-C does not end a wait for a lock.


class _Stopped(BaseException):
    """Ends a job whose result is no longer wanted. No `except Exception` in the job catches it."""


class _Batch(Generic[Item, Result]):
    """The jobs of one call of `share_out`."""

    def __init__(self, function: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self.function = function
        self.waiting = deque(enumerate(items))
        self.results: dict[int, Result] = {}  # by the item's place
        self.errors: dict[int, BaseException] = {}
        self.is_stopped = False

    def work(self) -> None:
        """Do jobs until none is waiting. It must run in a copy of the caller's context."""
        _current_batch.set(self)
        while not self.is_stopped:
            try:
                place, item = self.waiting.popleft()
            except IndexError:
                return
            try:
                self.results[place] = self.function(item)
            except _Stopped:
                return
            except BaseException as error:
                self.is_stopped = True
                self.errors[place] = error


class _Invitation:
    """Asks one thread of the crew to join in a batch. That thread holds the lock while it works."""

    def __init__(self, batch: _Batch, context: Context) -> None:
        self.batch = batch
        self.context = context
        self.lock = threading.RLock()

    def accept(self) -> None:
        if self.lock.acquire(blocking=False):
            try:
                self.context.run(self.batch.work)
            finally:
                self.lock.release()

    def withdraw(self) -> None:
        """Wait for any thread that has accepted. The lock is kept, so that none can do so later."""
        while not self.lock.acquire(timeout=SECONDS_BETWEEN_LOOKS):
            pass


# A context is left in one step, in C. So no Ctrl-C can leave a thread inside a stopped batch.
_current_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)
_invitations: queue.SimpleQueue[_Invitation] = queue.SimpleQueue()
_crew: list[threading.Thread] = []


def _serve() -> None:
    while True:
        _invitations.get().accept()


def _hire(count: int) -> int:
    """Start threads until the crew has so many. Returns how many of those there are."""
    with suppress(RuntimeError):  # The system allows no more threads, or Python is shutting down.
        while len(_crew) < count:
            thread = threading.Thread(target=_serve, name="crew of gbt", daemon=True)
            thread.start()
            _crew.append(thread)
    return min(count, len(_crew))


def share_out(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Map over so many threads, this one included. It ends only when no job is running."""
    batch = _Batch(function, items)
    n_helpers = _hire(min(n_threads, len(items)) - 1)
    invitations = [_Invitation(batch, copy_context()) for _ in range(n_helpers)]
    try:
        for invitation in invitations:
            _invitations.put(invitation)
        copy_context().run(batch.work)
        for invitation in invitations:
            invitation.withdraw()
    except BaseException:  # Ctrl-C came between two jobs, or during the wait.
        batch.is_stopped = True
        for invitation in invitations:
            invitation.withdraw()
        raise
    if batch.errors:
        errors = [batch.errors[place] for place in sorted(batch.errors)]
        interrupts = [error for error in errors if not isinstance(error, Exception)]
        raise (interrupts or errors)[0]
    return [batch.results[place] for place in range(len(items))]


def is_in_a_job() -> bool:
    """Whether this thread is one of several that share a batch, and so has only one core."""
    return _current_batch.get() is not None


def stop_if_asked() -> None:
    """End this thread's job if another has failed or Ctrl-C has come. A long job calls it often."""
    batch = _current_batch.get()
    if batch is not None and batch.is_stopped:
        raise _Stopped
