"""Measure the memory that a job holds, which can be far less than what it allocates.

Kernels allocate nothing, so Python sets aside room for the worst case: every histogram of a full
tree, say. The system gives an array a page of memory only when that page is first written to. So
`tracemalloc` is right about ordinary arrays, and wrong about such *reserves*.

While a job is measured, each reserve is mapped by itself. `tracemalloc` does not see it then, and
its pages that are no longer blank can be counted.
"""

import math
import mmap
import tracemalloc
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from gbt.kernels.runtime.arrays import aligned
from gbt.kernels.types import Ints


@dataclass(eq=False)
class _Reserve:
    pages: mmap.mmap | None  # None once the job has dropped the array
    written: int = 0  # bytes

    def count_written(self) -> None:
        if self.pages is not None:
            by_page = np.frombuffer(self.pages, np.int64).reshape(-1, mmap.PAGESIZE // 8)
            self.written = mmap.PAGESIZE * int(np.count_nonzero(by_page.any(axis=1)))


class _Meter:
    """Cuts a job into spells, in each of which no reserve is made or dropped."""

    def __init__(self) -> None:
        self.live: set[_Reserve] = set()
        self.spells: list[tuple[int, list[_Reserve]]] = []  # each one's traced peak, and reserves

    def end_spell(self) -> None:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        self.spells.append((peak, list(self.live)))

    def reserve(self, shape: tuple[int, ...]) -> Ints:
        self.end_spell()
        size = math.prod(shape)
        pages = mmap.mmap(-1, (8 * size // mmap.PAGESIZE + 1) * mmap.PAGESIZE)
        array = np.frombuffer(pages, np.int64, size)
        reserve = _Reserve(pages)
        self.live.add(reserve)
        weakref.finalize(array, self.drop, reserve)
        return array.reshape(shape)

    def drop(self, reserve: _Reserve) -> None:
        if _meter.get() is self:  # The garbage collector may come to it after the job.
            self.end_spell()
        reserve.count_written()
        reserve.pages = None
        self.live.discard(reserve)

    def peak(self) -> int:
        self.end_spell()
        for reserve in list(self.live):
            reserve.count_written()
        return max(traced + sum(own.written for own in live) for traced, live in self.spells)


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


def reserved(shape: tuple[int, ...]) -> Ints:
    """An empty array that starts on a cache line, and of which much may never be used."""
    meter = _meter.get()
    return aligned(shape) if meter is None else meter.reserve(shape)


@contextmanager
def _tracing() -> Iterator[int]:
    """Gives the bytes that were traced already, by a user who traces too."""
    was_tracing = tracemalloc.is_tracing()
    try:
        tracemalloc.start()
        tracemalloc.reset_peak()
        yield tracemalloc.get_traced_memory()[0]
    finally:
        if not was_tracing:
            tracemalloc.stop()


def peak_bytes(job: Callable[[], object]) -> int:
    """The most memory that a job holds at once. Measuring slows it, so it should not be timed."""
    meter = _Meter()
    token = _meter.set(meter)
    try:
        with _tracing() as before:
            job()
            return meter.peak() - before
    finally:
        _meter.reset(token)


def result_bytes(job: Callable[[], object]) -> int:
    """The new memory that a job's result holds."""
    with _tracing() as before:
        _result = job()
        return tracemalloc.get_traced_memory()[0] - before
