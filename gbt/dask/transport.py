"""All-gather and all-reduce between Dask workers, over the connections that they have already.

In an *exchange*, each worker sends one message to each of the others and waits for theirs. All the
workers make the same exchanges in the same order, so counting them gives each a number.

Training runs in a task's thread, while messages arrive in the worker's event loop. A mailbox
passes them from the one to the other. Each attempt at a fit has its own on every worker. Closing
it wakes the task with an error, which is the only way to end a task that is already running.
"""

import asyncio
import pickle
import threading
from functools import reduce
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
from distributed import Worker

from gbt.core.comm import Comm

if TYPE_CHECKING:
    from tornado.platform.asyncio import BaseAsyncIOLoop

Value = TypeVar("Value")

# A task gives up after so long, in case the client has gone too and nobody closes its mailbox.
PATIENCE_SECONDS = 3600
# For an array of fewer bytes, one exchange of all of it is quicker than two exchanges of slices.
SCATTER_BYTES = 2**14
PICKLE_PROTOCOL = 5


class PeerLost(RuntimeError):
    """Nothing is wrong with this worker, but another one has stopped."""


class Mailbox:
    """The messages that have arrived for one task. A quick worker's may come an exchange early."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.messages: dict[int, dict[int, bytes]] = {}  # by exchange, and then by sender
        self.closed = False

    def put(self, exchange: int, sender: int, content: bytes) -> None:
        with self.changed:
            self.messages.setdefault(exchange, {})[sender] = content
            self.changed.notify()

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify()

    def take(self, exchange: int, count: int) -> dict[int, bytes]:
        """Wait for `count` messages of one exchange, and return them by sender."""
        with self.changed:
            messages = self.messages.setdefault(exchange, {})
            in_time = self.changed.wait_for(
                lambda: self.closed or len(messages) == count, PATIENCE_SECONDS
            )
            if self.closed or not in_time:
                raise PeerLost("another worker stopped")
            return self.messages.pop(exchange)


def _mailboxes(worker: Worker) -> dict[str, Mailbox]:
    """A worker's open mailboxes by job. They live on it, as several workers may share a process."""
    return vars(worker).setdefault("gbt_mailboxes", {})


def open_mailbox(job: str, dask_worker: Worker) -> None:
    """The client runs this on each worker. Dask fills in the argument named `dask_worker`."""
    mailboxes = _mailboxes(dask_worker)

    def deliver(job: str, exchange: int, sender: int, content: bytes) -> None:
        if job in mailboxes:  # A late message for an attempt that has ended is dropped.
            mailboxes[job].put(exchange, sender, content)

    mailboxes[job] = Mailbox()
    dask_worker.handlers["gbt_deliver"] = deliver


def close_mailbox(job: str, dask_worker: Worker) -> None:
    mailbox = _mailboxes(dask_worker).pop(job, None)
    if mailbox is not None:
        mailbox.close()


class WorkerComm(Comm):
    """One worker's side of the exchanges. It counts them, and the `bytes` that it sends."""

    def __init__(self, worker: Worker, job: str, addresses: list[str]) -> None:
        mailbox = _mailboxes(worker).get(job)
        if mailbox is None:
            raise PeerLost("the attempt ended before this task began")
        self.mailbox = mailbox
        self.worker = worker
        self.event_loop = cast("BaseAsyncIOLoop", worker.loop).asyncio_loop
        self.job = job
        self.addresses = addresses
        self.rank = addresses.index(worker.address)
        self.size = len(addresses)
        self.other_ranks = [rank for rank in range(self.size) if rank != self.rank]
        self.bytes = 0
        self.exchanges = 0

    async def _send(self, exchange: int, rank: int, content: bytes) -> None:
        try:
            peer = self.worker.rpc(self.addresses[rank])
            await peer.gbt_deliver(
                job=self.job, exchange=exchange, sender=self.rank, content=content
            )
        except Exception:  # Whatever broke the connection, the client decides what happens next.
            self.mailbox.close()

    def _exchange(self, kept: Value, outgoing: list[bytes]) -> list[Value]:
        """Send each other worker its message, and return what each sent here, in order of rank.

        This worker's own place in the result is filled with `kept`.
        """
        for rank, content in zip(self.other_ranks, outgoing):
            self.bytes += len(content)
            sending = self._send(self.exchanges, rank, content)
            asyncio.run_coroutine_threadsafe(sending, self.event_loop)
        incoming = self.mailbox.take(self.exchanges, len(self.other_ranks))
        self.exchanges += 1
        return [
            kept if rank == self.rank else pickle.loads(incoming[rank]) for rank in range(self.size)
        ]

    def gather(self, value: Value) -> list[Value]:
        content = pickle.dumps(value, PICKLE_PROTOCOL)
        return self._exchange(value, [content] * len(self.other_ranks))

    def sum(self, array: np.ndarray) -> np.ndarray:
        """An all-reduce, as a reduce-scatter and then an all-gather.

        Each worker sums one slice of everyone's array, and shares the result. With W workers, it
        sends 2 (W − 1) / W times the array's size, where a plain gather would send W − 1 times.
        """
        if self.size < 3 or array.nbytes < SCATTER_BYTES:
            return super().sum(array)
        slices = np.array_split(array.ravel(), self.size)
        outgoing = [pickle.dumps(slices[rank], PICKLE_PROTOCOL) for rank in self.other_ranks]
        summed_slice = reduce(np.add, self._exchange(slices[self.rank], outgoing))
        return np.concatenate(self.gather(summed_slice)).reshape(array.shape)
