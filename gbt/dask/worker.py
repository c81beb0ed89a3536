"""The one long task that each worker runs: read its rows, and step an ordinary `Run` to the end.

Every worker grows the same trees, because each sees the same sums. So only the first needs to
report them to the client.
"""

from dataclasses import replace
from functools import partial

import cloudpickle
from distributed import get_worker

from gbt.core.comm import LOCAL
from gbt.core.notices import forwarded
from gbt.dask.agreement import read_data_sets
from gbt.dask.messages import Attempt, Begun, Report, RoundDone, SummedUp, Traffic, Warned
from gbt.dask.partitions import Partition
from gbt.dask.transport import WorkerComm
from gbt.estimators.run import Run
from gbt.growth.distributed import shared_splitter
from gbt.growth.grower import MakeSplitter, local_splitter
from gbt.kernels.runtime.threads import ALL_CORES, JobThreads
from gbt.model.ensemble import Ensemble
from gbt.model.structure import NO_SCHEMA


class Reporter:
    """The only callback on a worker. On the first, it runs the user's and reports to the client."""

    def __init__(self, attempt: Attempt, comm: WorkerComm) -> None:
        self.queue = attempt.queue
        self.comm = comm
        self.callbacks = attempt.plan.config.callbacks or ()
        self.counted = Traffic(0, 0)

    def _report(self, report: Report) -> None:
        if self.comm.rank == 0:
            self.queue.put(cloudpickle.dumps(report))

    def _new_traffic(self) -> Traffic:
        """What this worker has sent since the last call."""
        before = self.counted
        self.counted = Traffic(self.comm.bytes, self.comm.exchanges)
        return Traffic(self.comm.bytes - before.bytes, self.comm.exchanges - before.exchanges)

    def warn(self, message: str) -> None:
        self._report(Warned(message))

    def begin(self, run: Run) -> None:
        with run._loop.at_work():
            bundles = run._recipe.bundles  # The workers agree on the bins here.
        self.comm.gather(None)  # Wait for the others, so that the report is true of them all.
        self._report(
            Begun(replace(run._loop.ensemble, rounds=[], bundles=bundles), run._loop.setup)
        )
        self._new_traffic()  # What was sent so far is not the cost of any round.

    def end(self, finished: Ensemble) -> None:
        self._report(SummedUp(finished.extras, finished.spreads))

    def __call__(self, run: Run) -> bool:
        """Report the round that was just finished. True means stop."""
        stop = False
        if self.callbacks:
            # The callbacks run once, and the others are told what they decided.
            if self.comm.rank == 0:
                decisions = [callback(run) for callback in self.callbacks]
                stop = any(decisions)
            stop, run._loop.rate = self.comm.gather((stop, run._loop.rate))[0]

        # The client has the schema and the setup already, and they can be large.
        newest = run._loop.rounds[-1]
        trees = [replace(tree, schema=NO_SCHEMA) for tree in newest.trees]
        newest = replace(newest, trees=trees, setup=None, next_rate=run._loop.rate)
        self._report(RoundDone(newest, run._loop.ensemble.best, self._new_traffic(), stop))
        return stop


def train(pickled_attempt: bytes, data_sets: dict[str, list[Partition]]) -> None:
    """Train on this worker's partitions, together with the other workers of the attempt."""
    attempt: Attempt = cloudpickle.loads(pickled_attempt)
    plan = attempt.plan
    worker = get_worker()
    comm = WorkerComm(worker, attempt.job, attempt.addresses)
    reporter = Reporter(attempt, comm)
    n_jobs = plan.config.n_jobs or worker.state.nthreads
    config = plan.config.changed(n_jobs=n_jobs, callbacks=[reporter], verbose=False)

    # A feature-parallel worker holds all the rows, so only its splitter talks to the others.
    rows_comm = LOCAL if plan.strategy == "feature" else comm
    make_splitter: MakeSplitter = local_splitter
    if comm.size > 1:
        make_splitter = partial(shared_splitter, plan.strategy, comm, plan.top_k)

    with JobThreads(n_jobs, ALL_CORES).at_work(), forwarded(reporter.warn):
        eval_sets = read_data_sets(data_sets, plan.config.reader, attempt.earlier, rows_comm)
        data = eval_sets.pop("train")
        run = Run(config, data, eval_sets, plan.seed, attempt.earlier, make_splitter)
        reporter.begin(run)
        reporter.end(run._complete())
    comm.gather(None)  # No worker may leave while another could still wait for its last message.
