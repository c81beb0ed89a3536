"""The one long task that each worker runs: agree on the columns, then step an ordinary `Run`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from distributed import get_worker
from sklearn.base import is_classifier

from gbt.boosters.run import Run
from gbt.comm import LOCAL, Comm
from gbt.dask.partitions import Piece, join
from gbt.dask.transport import WorkerComm
from gbt.data import columns
from gbt.data.dataset import Dataset
from gbt.data.presort import Presorted
from gbt.data.schema import Schema, as_input
from gbt.ensemble import Ensemble
from gbt.estimators.reading import classes_of, holds_probabilities, read_dataset
from gbt.grower import MakeSplitter, local_splitter
from gbt.kernels.threads import count_threads, use_threads
from gbt.notices import forwarded
from gbt.splitters import distributed as splitters


@dataclass
class Attempt:
    """What every worker is told."""

    job: str
    addresses: list[str]
    model: Any
    seed: int
    strategy: str
    top_k: int
    done: Ensemble | None  # the rounds of earlier attempts
    queue: Any  # to the client


def _agreed_schema(pieces: list[Piece], model: Any, comm: Comm) -> Schema:
    own = [model._schema(as_input(piece["X"])) for piece in pieces]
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
    if holds_probabilities(y):
        return own
    return np.unique(np.concatenate(comm.gather(own)))


def _splitter_maker(attempt: Attempt, comm: Comm) -> MakeSplitter:
    def make(own_columns: Any, *args: Any) -> Any:
        kind: Any = splitters.Voting if attempt.strategy == "voting" else splitters.DataParallel
        if attempt.strategy == "feature":
            is_sorted = isinstance(own_columns, Presorted)
            kind = (
                splitters.FeatureParallelSorted if is_sorted else splitters.FeatureParallelHistogram
            )
        splitter = kind(*args)
        splitter.comm, splitter.top_k = comm, attempt.top_k
        return splitter

    return make if comm.size > 1 else local_splitter


class Reporter:
    """The only callback on a worker. The first worker runs the user's, and tells the client."""

    def __init__(self, attempt: Attempt, comm: WorkerComm) -> None:
        self.queue, self.comm, self.callbacks = attempt.queue, comm, attempt.model.callbacks or ()
        self.counted = comm.bytes, comm.exchanges

    def tell(self, kind: str, content: Any) -> None:
        if self.comm.rank == 0:
            self.queue.put(cloudpickle.dumps((kind, content)))

    def begin(self, run: Run) -> None:
        with use_threads(run._threads):
            bundles = [own.tolist() for own in run._recipe.source.bundles]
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
        bare = [replace(tree, schema=None) for tree in own.trees]
        own = replace(own, trees=bare, setup=None, next_rate=run._rate)
        self.tell("round", (own, run._ensemble.best, sent, stop))
        return stop


def _datasets(attempt: Attempt, sets: dict[str, list[Piece]], rows: Comm) -> dict[str, Dataset]:
    model, known, train = attempt.model, attempt.done, join(sets["train"])
    if known is None:
        schema = _agreed_schema(sets["train"], model, rows)
        classes = _agreed_classes(train["y"], rows) if is_classifier(model) else None
    else:
        schema, classes = known.schema, known.classes
    found = {}
    for name, pieces in sets.items():
        nothing = {role: train[role][:0] for role in ("X", "y")}
        own = train if name == "train" else join(pieces or [nothing])
        first_row = sum(rows.gather(own["X"].shape[0])[: rows.rank])
        found[name] = read_dataset(
            model, schema, classes, **own, training=name == "train", comm=rows, first_row=first_row
        )
    return found


def train(packed: bytes, sets: dict[str, list[Piece]]) -> None:
    attempt: Attempt = cloudpickle.loads(packed)
    worker, model = get_worker(), attempt.model
    comm = WorkerComm(worker, attempt.job, attempt.addresses)
    reporter = Reporter(attempt, comm)
    model.set_params(
        n_jobs=model.n_jobs or worker.state.nthreads, callbacks=[reporter], verbose=False
    )
    with use_threads(count_threads(model.n_jobs)), forwarded(partial(reporter.tell, "warning")):
        evals = _datasets(attempt, sets, LOCAL if attempt.strategy == "feature" else comm)
        data, held = model._hold_out(evals.pop("train"), (attempt.done or attempt).seed)
        maker = _splitter_maker(attempt, comm)
        run = Run(
            model._tuned(data, attempt.seed), data, evals | held, attempt.seed, attempt.done, maker
        )
        reporter.begin(run)
        model._finish(run)
    comm.gather(None)  # nobody leaves while another may still be waiting for a message
