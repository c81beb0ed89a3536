"""Decide which workers take part in an attempt, and which partitions each of them gets."""

import time
from itertools import compress

import numpy as np
from distributed import Client, Future

from gbt.core.notices import warn
from gbt.dask.partitions import count_rows
from gbt.kernels.types import Ints

# The partitions of each data set by its name, which is "train" or that of an evaluation set.
DataSets = dict[str, list[Future]]

POLL_SECONDS = 0.05
WAIT_SECONDS = 30  # how long a cluster may be without any worker that takes tasks


def running_workers(client: Client) -> set[str]:
    """The workers that take tasks. Dask pauses a worker that is short of memory."""
    return set(client.sync(client.scheduler.ncores_running))


def _wait_for_running_workers(client: Client) -> list[str]:
    """A paused worker is left out, since it would keep all the others waiting."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        running = running_workers(client)
        if running:
            return sorted(running)
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"no worker took tasks for {WAIT_SECONDS} seconds: {len(client.nthreads())} are "
                "paused, which Dask does to a worker that is short of memory"
            )
        time.sleep(POLL_SECONDS)


def _wait_for_sizes(client: Client, partitions: list[Future]) -> list[int]:
    """How many rows each partition has. If one cannot be computed, this raises the cause."""
    counts = client.map(count_rows, partitions, pure=False)
    last_warned = time.monotonic()
    while not all(count.done() for count in counts):
        paused = set(client.nthreads()) - set(_wait_for_running_workers(client))
        if paused and time.monotonic() - last_warned > WAIT_SECONDS:
            last_warned = time.monotonic()
            warn(f"the fit waits for its data, and the workers {sorted(paused)} are paused")
        if any(count.status in ("error", "cancelled") for count in counts):
            break
        time.sleep(POLL_SECONDS / 5)

    for count in counts:
        if count.status == "cancelled":
            raise RuntimeError("a partition of the data was lost, and Dask cannot rebuild it")
        if count.status == "error":
            count.result()  # This raises the error of the task.
    return client.gather(counts)


def _assign_ranks(sizes: list[int], n_workers: int) -> Ints:
    """For each partition, the rank of the worker that gets it.

    The rows are cut into `n_workers` equal ranges, and a partition goes to the range that holds
    its middle. So each worker's rows are consecutive, and keep the numbers that they would have
    on one machine. Random draws are keyed by those numbers.
    """
    middles = np.cumsum(sizes) - np.array(sizes) / 2
    ranks = middles * n_workers // max(sum(sizes), 1)
    return np.minimum(ranks, n_workers - 1).astype(int)


def place_partitions(client: Client, data_sets: DataSets, strategy: str) -> dict[str, DataSets]:
    """Each worker's partitions, by its address and in order of rank. Empty ones are left out."""
    filled = {}
    sizes = {}
    for name, partitions in data_sets.items():
        counts = _wait_for_sizes(client, partitions)
        filled[name] = list(compress(partitions, counts))
        sizes[name] = [count for count in counts if count]
        if not filled[name]:
            raise ValueError(f"the {name} data is empty: it has 0 rows")

    addresses = _wait_for_running_workers(client)
    if strategy == "feature":  # Every worker needs all the rows.
        return dict.fromkeys(addresses, filled)

    # A worker that would get no training rows takes no part, and the ranks close up.
    train_ranks = _assign_ranks(sizes["train"], len(addresses))
    used_ranks, train_ranks = np.unique(train_ranks, return_inverse=True)
    n_workers = len(used_ranks)
    ranks = {name: _assign_ranks(of_set, n_workers) for name, of_set in sizes.items()}
    ranks["train"] = train_ranks

    # Each rank goes to the free worker that holds the most of its partitions already, so that as
    # little data as possible has to move.
    holders = client.who_has(filled["train"])
    placed = {}
    for rank in range(n_workers):
        share = {name: list(compress(filled[name], ranks[name] == rank)) for name in data_sets}
        holding = [address for partition in share["train"] for address in holders[partition.key]]
        address = max(addresses, key=holding.count)
        addresses.remove(address)
        placed[address] = share
    return placed
