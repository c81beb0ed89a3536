"""The one long task that each worker runs: agree on the columns, then step an ordinary `Run`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from distributed import get_worker

from gbt.boosters.config import Config
from gbt.boosters.run import Run
from gbt.boosters.start import begin
from gbt.core.comm import LOCAL, Comm
from gbt.core.notices import forwarded
from gbt.dask.partitions import Piece, as_given, join
from gbt.dask.transport import WorkerComm
from gbt.data import columns
from gbt.data.checked import Data
from gbt.data.reading import Reader
from gbt.data.schema import Schema, as_input
from gbt.data.targets import classes_of, is_table
from gbt.growth.distributed import shared_splitter
from gbt.growth.grower import local_splitter
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import Ensemble
from gbt.model.structure import NO_SCHEMA


@dataclass
class Attempt:
    """What every worker is told."""

    job: str
    addresses: list[str]
    config: Config
    seed: int
    strategy: str
    top_k: int
    done: Ensemble | None  # the rounds of earlier attempts
    queue: Any  # to the client


def _agreed_schema(pieces: list[Piece], reader: Reader, comm: Comm) -> Schema:
    own = [reader.schema(as_input(piece["X"])) for piece in pieces]
    every = [schema for theirs in comm.gather(own) for schema in theirs]
    agreed = replace(every[0], kinds=list(every[0].kinds), categories=dict(every[0].categories))
    for f, name in enumerate(agreed.labels):
        kinds = {schema.kinds[f] for schema in every} - {columns.EMPTY} or {columns.EMPTY}
        if len(kinds) > 1:
            raise ValueError(
                f"column {name!r} holds {' and '.join(sorted(kinds))} in different partitions"
            )
        agreed.kinds[f] = kinds.pop()
        if f in agreed.ordered:
            if not all(agreed.categories[f].equals(own.categories.get(f)) for own in every):
                raise ValueError(f"column {name!r} has other levels in different partitions")
        elif agreed.kinds[f] == columns.CATEGORY:
            known = [value for schema in every for value in schema.categories.get(f, ())]
            agreed.categories[f] = columns.category_index(known, name)
    return agreed


def _agreed_classes(y: Any, comm: Comm) -> np.ndarray:
    own = classes_of(y, len(y))
    if is_table(y):
        return own
    return np.unique(np.concatenate(comm.gather(own)))


class Reporter:
    """The only callback on a worker. The first worker runs the user's, and tells the client."""

    def __init__(self, attempt: Attempt, comm: WorkerComm) -> None:
        self.queue, self.comm, self.callbacks = attempt.queue, comm, attempt.config.callbacks or ()
        self.counted = comm.bytes, comm.exchanges

    def tell(self, kind: str, content: Any) -> None:
        if self.comm.rank == 0:
            self.queue.put(cloudpickle.dumps((kind, content)))

    def begin(self, run: Run) -> None:
        with run._at_work():
            bundles = run._recipe.bundles
        self.comm.gather(None)  # so the client knows that every task has begun
        self.tell("begin", (replace(run._ensemble, rounds=[], bundles=bundles), run._setup))
        self.counted = self.comm.bytes, self.comm.exchanges  # agreeing on bins is no round's cost

    def __call__(self, run: Run) -> bool:
        comm, stop, own = self.comm, False, run._rounds[-1]
        if self.callbacks:
            stops = [callback(run) for callback in self.callbacks if comm.rank == 0]
            stop, run._rate = comm.gather((any(stops), run._rate))[0]
        sent = [comm.bytes - self.counted[0], comm.exchanges - self.counted[1]]
        self.counted = comm.bytes, comm.exchanges
        bare = [replace(tree, schema=NO_SCHEMA) for tree in own.trees]
        own = replace(own, trees=bare, setup=None, next_rate=run._rate)
        self.tell("round", (own, run._ensemble.best, sent, stop))
        return stop


def _datasets(attempt: Attempt, sets: dict[str, list[Piece]], rows: Comm) -> dict[str, Data]:
    reader, known, train = attempt.config.reader, attempt.done, join(sets["train"])
    if known is None:
        schema = _agreed_schema(sets["train"], reader, rows)
        classes = _agreed_classes(train["y"], rows) if reader.task == "classes" else None
    else:
        schema, classes = reader.extended(known, [train["X"]], rows).schema, known.classes
    found = {}
    for name, pieces in sets.items():
        nothing = {role: train[role][:0] for role in train if role != "sample_weight"}
        given = as_given(train if name == "train" else join(pieces or [nothing]))
        table = schema.read(given.X, reader.owner, name == "train")
        found[name] = reader.read_share(given, table, schema, classes, rows)
    return found


def train(packed: bytes, sets: dict[str, list[Piece]]) -> None:
    attempt: Attempt = cloudpickle.loads(packed)
    worker = get_worker()
    comm = WorkerComm(worker, attempt.job, attempt.addresses)
    reporter, n_jobs = Reporter(attempt, comm), attempt.config.n_jobs or worker.state.nthreads
    config = attempt.config.changed(n_jobs=n_jobs, callbacks=[reporter], verbose=False)
    shared = partial(shared_splitter, attempt.strategy, comm, attempt.top_k)
    with JobThreads(n_jobs, 2**62).at_work(), forwarded(partial(reporter.tell, "warning")):
        evals = _datasets(attempt, sets, LOCAL if attempt.strategy == "feature" else comm)
        data, maker = evals.pop("train"), shared if comm.size > 1 else local_splitter
        run = begin(config, data, evals, attempt.seed, attempt.done, maker)
        reporter.begin(run)
        run._complete()
    comm.gather(None)  # nobody leaves while another may still be waiting for a message
