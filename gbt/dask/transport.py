"""`Comm` between Dask workers, over their own connections.

Each attempt at a fit has a mailbox on every worker. Closing it wakes whoever waits there, which
is the only way to end a task that is already running.
"""

import asyncio
import pickle
import threading
from functools import reduce
from typing import Any

import numpy as np

from gbt.core.comm import Comm

PATIENCE_SECONDS = 3600  # in case the client has gone too, and nobody closes the mailbox
SCATTER_BYTES = 2**14


class PeerLost(RuntimeError):
    """This worker is well, but another has stopped."""


class Mailbox:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.letters: dict[int, dict[int, Any]] = {}  # by exchange, then by sender
        self.closed = False

    def put(self, exchange: int, sender: int, content: Any) -> None:
        with self.changed:
            self.letters.setdefault(exchange, {})[sender] = content
            self.changed.notify()

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify()

    def take(self, exchange: int, count: int) -> dict[int, Any]:
        with self.changed:
            letters = self.letters.setdefault(exchange, {})
            arrived = self.changed.wait_for(
                lambda: self.closed or len(letters) == count, PATIENCE_SECONDS
            )
            if self.closed or not arrived:
                raise PeerLost("another worker stopped")
            return self.letters.pop(exchange)


def open_mailbox(job: str, dask_worker: Any) -> None:
    boxes = vars(dask_worker).setdefault("gbt_mailboxes", {})

    def deliver(job: str, exchange: int, sender: int, content: Any) -> None:
        if job in boxes:
            boxes[job].put(exchange, sender, content)

    boxes[job], dask_worker.handlers["gbt_deliver"] = Mailbox(), deliver


def close_mailbox(job: str, dask_worker: Any) -> None:
    vars(dask_worker).get("gbt_mailboxes", {}).pop(job, Mailbox()).close()


class WorkerComm(Comm):
    """Counts the bytes that this worker sends, and the exchanges that it takes part in."""

    def __init__(self, worker: Any, job: str, addresses: list[str]) -> None:
        if job not in worker.gbt_mailboxes:
            raise PeerLost("the attempt ended before this task began")
        self.worker, self.job, self.addresses = worker, job, addresses
        self.box: Mailbox = worker.gbt_mailboxes[job]
        self.rank, self.size = addresses.index(worker.address), len(addresses)
        self.others = [rank for rank in range(self.size) if rank != self.rank]
        self.bytes = self.exchanges = 0

    async def _send(self, exchange: int, rank: int, content: bytes) -> None:
        try:
            peer = self.worker.rpc(self.addresses[rank])
            await peer.gbt_deliver(
                job=self.job, exchange=exchange, sender=self.rank, content=content
            )
        except Exception:  # whatever broke the connection, the client decides what follows
            self.box.close()

    def _exchange(self, own: Any, contents: list[bytes]) -> list[Any]:
        """Send each other worker its content; return what each worker sent here, by rank."""
        for rank, content in zip(self.others, contents):
            self.bytes += len(content)
            sending = self._send(self.exchanges, rank, content)
            asyncio.run_coroutine_threadsafe(sending, self.worker.loop.asyncio_loop)
        letters = self.box.take(self.exchanges, len(self.others))
        self.exchanges += 1
        return [
            pickle.loads(letters[rank]) if rank in letters else own for rank in range(self.size)
        ]

    def gather(self, value: Any) -> list[Any]:
        return self._exchange(value, [pickle.dumps(value, 5)] * len(self.others))

    def sum(self, array: np.ndarray) -> np.ndarray:
        """Each worker sums one slice and shares it, so it sends under twice the array's size."""
        if self.size < 3 or array.nbytes < SCATTER_BYTES:
            return super().sum(array)
        slices = np.array_split(array.ravel(), self.size)
        theirs = [pickle.dumps(slices[rank], 5) for rank in self.others]
        own = reduce(np.add, self._exchange(slices[self.rank], theirs))
        return np.concatenate(self.gather(own)).reshape(array.shape)
