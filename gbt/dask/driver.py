"""The client's side of a fit: place the data, hold finished rounds, and survive lost workers."""

import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, LocalCluster, Lock, Queue, get_client

from gbt.boosters.config import Config
from gbt.boosters.progress import progress_bar
from gbt.boosters.review import review_warm_start
from gbt.core.notices import warn
from gbt.dask import transport, worker
from gbt.dask.partitions import as_pieces, count_rows, deal
from gbt.dask.refusals import refuse_what_cannot_work
from gbt.data.dataset import Given
from gbt.data.reading import name_eval_sets
from gbt.estimators.base import Model
from gbt.model.ensemble import Ensemble

Sets = dict[str, list[Any]]  # the partitions of the training data and of each evaluation set
POLL_SECONDS = 0.05
WAIT_SECONDS = 30  # for a cluster with no workers to get one
PAUSE_SECONDS = 5  # for a paused worker to begin its task
MOST_FAILURES = 4  # attempts in a row that finish no round


class Progress:
    """The rounds that the client holds."""

    def __init__(self, config: Config, known: Ensemble | None) -> None:
        self.config, self.stopped = config, False
        self.has_begun = False  # whether every worker has begun its task in this attempt
        self.ensemble = None if known is None else known.snapshot()
        self.sent = [[0, 0]] * self.n_rounds

    @property
    def n_rounds(self) -> int:
        return 0 if self.ensemble is None else len(self.ensemble.rounds)

    def read(self, queue: Queue) -> None:
        for kind, content in map(cloudpickle.loads, queue.get(batch=True)):
            if kind == "warning":
                warn(content)
                continue
            if kind == "begin":
                begun, self.setup = content
                # A warm start may have met new categories.
                self.ensemble = self.ensemble.reading_by(begun.schema) if self.ensemble else begun
                self.has_begun = True
                continue
            assert self.ensemble is not None
            own, self.ensemble.best, sent, self.stopped = content
            own.setup = self.setup
            own.trees = [replace(tree, schema=self.ensemble.schema) for tree in own.trees]
            self.ensemble.rounds.append(own)
            self.sent.append(sent)

    def result(self) -> Any:
        if self.ensemble is None:
            return None
        self.ensemble.extras = {"communication": np.array(self.sent, np.int64).reshape(-1, 2)}
        return self.config.owner._holding(self.config.params, self.ensemble)


def _live_workers(client: Client) -> list[str]:
    """Those that take tasks. One that is paused for lack of memory would hold up all the rest."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not (running := _running(client)):
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"no worker took tasks for {WAIT_SECONDS} seconds: {len(client.nthreads())} are "
                "paused, which Dask does to a worker that is short of memory"
            )
        time.sleep(POLL_SECONDS)
    return sorted(running)


def _running(client: Client) -> set[str]:
    return set(client.sync(client.scheduler.ncores_running))


def _forget_queue(name: str, dask_scheduler: Any) -> None:
    """`Queue.close` leaves a queue on the scheduler while any worker has opened it too."""
    queues = dask_scheduler.extensions["queues"]
    for held in queues.queues, queues.client_refcount:
        held.pop(name, None)


def _sizes(client: Client, pieces: list[Any]) -> list[int]:
    """Waits for the partitions, and raises the cause if one cannot be computed."""
    counts, told = client.map(count_rows, pieces, pure=False), time.monotonic()
    while not all(own.done() for own in counts):
        paused = set(client.nthreads()) - set(_live_workers(client))
        if paused and time.monotonic() - told > WAIT_SECONDS:
            told = time.monotonic()
            warn(f"the fit waits for its data, and the workers {sorted(paused)} are paused")
        if any(own.status in ("error", "cancelled") for own in counts):
            break
        time.sleep(POLL_SECONDS / 5)
    for own in counts:
        if own.status == "cancelled":
            raise RuntimeError("a partition of the data was lost, and Dask cannot rebuild it")
        if own.status == "error":
            own.result()
    return client.gather(counts)


def _place(client: Client, sets: Sets, strategy: str) -> dict[str, Sets]:
    """For each worker that takes part, its partitions of each data set."""
    filled, sizes = {}, {}
    for name, pieces in sets.items():
        counts = _sizes(client, pieces)
        filled[name], sizes[name] = list(compress(pieces, counts)), list(filter(None, counts))
        if not filled[name]:
            raise ValueError(f"the {name} data is empty: it has 0 rows")
    addresses = _live_workers(client)
    if strategy == "feature":
        return dict.fromkeys(addresses, filled)
    used, ranks = np.unique(deal(sizes["train"], len(addresses)), return_inverse=True)
    owners = {name: deal(own, len(used)) for name, own in sizes.items()} | {"train": ranks}
    holders, placed = client.who_has(filled["train"]), {}
    for rank in range(len(used)):
        share = {name: list(compress(filled[name], owners[name] == rank)) for name in sets}
        held = [address for piece in share["train"] for address in holders[piece.key]]
        address = max(addresses, key=held.count)  # so that the least data moves
        addresses.remove(address)
        placed[address] = share
    return placed


def _watch(
    client: Client, tasks: dict[str, Any], queue: Queue, progress: Progress, bar: Any
) -> bool:
    """True when all the tasks are done, and False if a worker was lost. Raises a task's error."""
    lost_since, moved = None, time.monotonic()
    while True:
        states = {address: task.status for address, task in tasks.items()}
        progress.read(queue)
        bar.update(progress.n_rounds - bar.n)
        if set(states.values()) == {"finished"}:
            return True
        if not set(tasks) <= set(client.nthreads()) or "cancelled" in states.values():
            return False
        # A paused worker goes on with a task that it began, but begins none.
        if progress.has_begun or set(tasks) <= _running(client):
            moved = time.monotonic()
        elif time.monotonic() - moved > PAUSE_SECONDS:
            return False
        for task in (tasks[address] for address in tasks if states[address] == "error"):
            if not isinstance(task.exception(), transport.PeerLost):
                task.result()
            lost_since = lost_since or time.monotonic()  # the cause may be reported a little later
        if lost_since and time.monotonic() - lost_since > 2:
            return False
        time.sleep(POLL_SECONDS)


def _attempt(
    client: Client, placed: dict[str, Any], told: dict[str, Any], progress: Progress, bar: Any
) -> bool:
    job, addresses, tasks = f"gbt-{uuid.uuid4().hex}", list(placed), {}
    queue, progress.has_begun = Queue(job, client), False
    try:
        if (
            client.run(transport.open_mailbox, job, workers=addresses, on_error="ignore").keys()
            != placed.keys()
        ):
            return False
        packed = cloudpickle.dumps(
            worker.Attempt(job, addresses, done=progress.ensemble, queue=queue, **told)
        )
        try:
            (shared,) = client.scatter(
                [packed], hash=False, broadcast=True, workers=addresses, timeout=PAUSE_SECONDS
            )
        except (OSError, TimeoutError, KeyError):
            if set(addresses) <= _running(client):
                raise
            return False
        for rank, (address, sets) in enumerate(placed.items()):
            tasks[address] = client.submit(
                worker.train, shared, sets, key=f"{job}-{rank}", workers=[address]
            )
        return _watch(client, tasks, queue, progress, bar)
    finally:
        if live := [own for own in client.nthreads() if own in placed]:
            client.run(transport.close_mailbox, job, workers=live, on_error="ignore")
        client.cancel(list(tasks.values()))
        progress.read(queue)
        client.run_on_scheduler(_forget_queue, job)


def _train(client: Client, sets: Sets, told: dict[str, Any], progress: Progress) -> None:
    sets, failures = {name: client.compute(pieces) for name, pieces in sets.items()}, 0
    config = progress.config
    total = None if "n_estimators" in config.auto else config.n_estimators
    # Two fits that each held some of the workers would wait for each other.
    with Lock("gbt-fit"), progress_bar(total, config.verbose) as bar:
        while failures < MOST_FAILURES:
            before, placed = progress.n_rounds, _place(client, sets, told["strategy"])
            if _attempt(client, placed, told, progress, bar) or progress.stopped:
                return
            failures = 1 if progress.n_rounds > before else failures + 1
    raise RuntimeError(
        f"workers were lost or paused in {MOST_FAILURES} attempts in a row; are they out of memory?"
    )


def _client(stack: ExitStack) -> Client:
    try:
        return get_client()
    except ValueError:
        cluster = LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )
        return stack.enter_context(Client(stack.enter_context(cluster)))


def fit(
    model: Model, X: Any, y: Any = None, strategy: str = "data", top_k: int = 20,
    client: Any = None, *, sample_weight: Any = None, eval_set: Any = None, qid: Any = None,
    offset: Any = None, side: Any = None,
) -> Any:  # fmt: skip
    """Train a boosting model on a Dask cluster. It survives the loss of workers.

    Parameters
    ----------
    model : BoostingRegressor, BoostingClassifier or BoostingRanker
        It is not changed.
    X, y, sample_weight, eval_set, qid, offset, side
        As for `fit`, in Dask arrays or DataFrames. A `gbt.Dataset` may hold those too.
    strategy : {"data", "feature", "voting"}, default "data"
        Whether workers share out the rows, the columns, or the rows with a vote on columns.
    top_k : int, default 20
        How many columns each worker votes for.
    client : distributed.Client, optional
        By default the current one, or else a local cluster for this call.

    Returns
    -------
    estimator
        A fitted copy of `model`, with `communication_`. If training fails, the error's `model`
        holds the rounds that were finished.
    """
    if not isinstance(model, Model):
        raise ValueError(f"gbt.dask.fit trains gradient boosting, not {type(model).__name__}")
    refuse_what_cannot_work(config := model._config(), strategy, top_k)
    known, seed = model._resume()
    progress = Progress(config, known)
    told = {"config": config, "seed": seed, "strategy": strategy, "top_k": top_k}
    given = {"train": Given(X, y, sample_weight, qid, offset, side)}
    given |= name_eval_sets(eval_set, model._ranks)
    try:
        with ExitStack() as stack:
            client = client or _client(stack)
            stack.enter_context(client.as_current())
            sets = {name: as_pieces(rows) for name, rows in given.items()}
            _train(client, sets, told, progress)
    except BaseException as error:
        error.model = progress.result()  # type: ignore[attr-defined]
        raise
    if known is not None and "n_estimators" not in config.auto:
        review_warm_start(len(known.rounds), progress.n_rounds, config.n_estimators)
    return progress.result()
