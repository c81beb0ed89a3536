"""Start a task on each worker, watch them, and start again on those that remain if one is lost.

A round depends only on the rounds before it, the data and the seed. So an attempt that goes on
from the client's rounds gives the model that the lost attempt would have given.
"""

import time
import uuid

import cloudpickle
from dask.delayed import Delayed
from distributed import Client, Future, Lock, Queue, Scheduler
from tqdm import tqdm

from gbt.boosters.progress import progress_bar
from gbt.dask import transport, worker
from gbt.dask.messages import Attempt, Plan
from gbt.dask.placement import POLL_SECONDS, DataSets, place_partitions, running_workers
from gbt.dask.progress import Progress

MOST_FAILURES = 4  # Training gives up after so many failures with no round finished between them.
PAUSE_SECONDS = 5  # how long a paused worker may take to begin its task
CAUSE_SECONDS = 2  # how long to wait for the cause, once a worker says that it has lost another


def train_until_done(
    client: Client, partitions: dict[str, list[Delayed]], plan: Plan, progress: Progress
) -> None:
    """Make attempts until `progress` holds the finished model."""
    data_sets = {name: client.compute(delayed) for name, delayed in partitions.items()}
    config = plan.config
    n_rounds = None if "n_estimators" in config.auto else config.n_estimators
    failures = 0
    # Without the lock, two fits could each hold some of the workers and wait for the rest forever.
    with Lock("gbt-fit"), progress_bar(n_rounds, config.verbose) as bar:
        while failures < MOST_FAILURES:
            rounds_before = progress.n_rounds
            placed = place_partitions(client, data_sets, plan.strategy)
            finished = _attempt(client, placed, plan, progress, bar)
            if finished or progress.stopped:
                return
            failures = 1 if progress.n_rounds > rounds_before else failures + 1
    raise RuntimeError(
        f"workers were lost or paused in {MOST_FAILURES} attempts in a row; are they out of memory?"
    )


def _attempt(
    client: Client, placed: dict[str, DataSets], plan: Plan, progress: Progress, bar: tqdm
) -> bool:
    """True if training finished, and False if a worker was lost. A task's own error is raised."""
    job = f"gbt-{uuid.uuid4().hex}"
    addresses = list(placed)
    queue = Queue(job, client)
    tasks: dict[str, Future] = {}
    progress.has_begun = False
    try:
        # All the mailboxes must be open before any task begins to send.
        opened = client.run(transport.open_mailbox, job, workers=addresses, on_error="ignore")
        if opened.keys() != placed.keys():
            return False
        sent = _send_to_workers(client, Attempt(plan, job, addresses, progress.ensemble, queue))
        if sent is None:
            return False
        for rank, (address, data_sets) in enumerate(placed.items()):
            tasks[address] = client.submit(
                worker.train, sent, data_sets, key=f"{job}-{rank}", workers=[address]
            )
        return _watch(client, tasks, queue, progress, bar)
    finally:
        # Dask cannot cancel a task that is running. A task ends when its mailbox closes.
        alive = [address for address in client.nthreads() if address in placed]
        if alive:
            client.run(transport.close_mailbox, job, workers=alive, on_error="ignore")
        client.cancel(list(tasks.values()))
        progress.read(queue)
        client.run_on_scheduler(_delete_queue, job)


def _send_to_workers(client: Client, attempt: Attempt) -> Future | None:
    """Put the pickled attempt on each of its workers. None if one of them has been lost.

    It may hold many rounds, so it is sent as data and not inside each task.
    """
    pickled = cloudpickle.dumps(attempt)
    try:
        (sent,) = client.scatter(
            [pickled], hash=False, broadcast=True, workers=attempt.addresses, timeout=PAUSE_SECONDS
        )
    except (OSError, TimeoutError, KeyError):
        if set(attempt.addresses) <= running_workers(client):
            raise
        return None
    return sent


def _watch(
    client: Client, tasks: dict[str, Future], queue: Queue, progress: Progress, bar: tqdm
) -> bool:
    """Collect rounds until the tasks end. The result is as for `_attempt`."""
    last_seen_working = time.monotonic()
    peer_lost_at = None
    while True:
        # The statuses are taken first, so that no report of a finished task is left unread.
        statuses = {address: task.status for address, task in tasks.items()}
        progress.read(queue)
        bar.update(progress.n_rounds - bar.n)
        if set(statuses.values()) == {"finished"}:
            return True

        all_alive = set(tasks) <= set(client.nthreads())
        if not all_alive or "cancelled" in statuses.values():
            return False

        # A paused worker goes on with a task that it has begun, but it begins no new one.
        if progress.has_begun or set(tasks) <= running_workers(client):
            last_seen_working = time.monotonic()
        elif time.monotonic() - last_seen_working > PAUSE_SECONDS:
            return False

        # If one task fails, the others may fail with `PeerLost` before its own error arrives.
        failed = [tasks[address] for address, status in statuses.items() if status == "error"]
        for task in failed:
            if not isinstance(task.exception(), transport.PeerLost):
                task.result()  # This raises the error of the task.
        if failed and peer_lost_at is None:
            peer_lost_at = time.monotonic()
        if peer_lost_at is not None and time.monotonic() - peer_lost_at > CAUSE_SECONDS:
            return False
        time.sleep(POLL_SECONDS)


def _delete_queue(name: str, dask_scheduler: Scheduler) -> None:
    """This runs on the scheduler. `Queue.close` would keep a queue that a worker has opened too."""
    extension = dask_scheduler.extensions["queues"]
    extension.queues.pop(name, None)
    extension.client_refcount.pop(name, None)
