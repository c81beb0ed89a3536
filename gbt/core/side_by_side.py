"""Give each core a whole job, such as a fold's fit or a forest's tree.

On a small table, much of a fit is Python, during which a second thread of that fit can only wait.
Kernels release the GIL, so the thread of another job can run its kernels meanwhile. A model is the
same on any number of threads, so this changes no result.

An error or a Ctrl-C stops all the jobs, each at its next call of `stop_if_asked`.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gbt.core.notices import forwarded, warn
from gbt.kernels.runtime import crew
from gbt.kernels.runtime.cores import count_cores
from gbt.kernels.runtime.crew import stop_if_asked as stop_if_asked
from gbt.kernels.runtime.threads import this_thread, thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_at_once(n_jobs: int | None) -> int:
    """How many jobs `side_by_side` would run at the same time, if it were called from here."""
    return 1 if crew.is_in_a_job() or this_thread.interprets else count_cores(n_jobs)


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Call the function on each item, with a core for each call, and return the results in order.

    A lone job keeps all the cores. Within a job, a further call of this runs its jobs in turn.
    """
    n_threads = min(count_at_once(n_jobs), len(items))
    if n_threads < 2:
        return [function(item) for item in items]

    def call(item: Item) -> tuple[Result, list[str]]:
        messages: list[str] = []
        with forwarded(messages.append):  # Only the calling thread knows the user's line.
            return function(item), messages

    with this_thread.set(n_tasks=n_threads):
        outcomes = thread_map(call, items, worthwhile=True)
    for _, messages in outcomes:
        for message in messages:
            warn(message)
    return [result for result, _ in outcomes]
