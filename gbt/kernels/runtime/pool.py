"""The threads that share out a `prange` loop.

Numba has threads of its own, but they differ from one platform to the next. On a Mac they go to
sleep after every loop, and waking them takes longer than most of a tree's loops do. Elsewhere
they kill a forked process. So gbt keeps a few Python threads, which wait inside compiled code,
without the GIL, and watch one array of integers, the board:

    THREADS  BODY  SHARED  COUNT  SHARES  FAILED  YIELD  ...  seat 1  ...  seat 2  ...

The calling thread writes a loop on the board, cuts its COUNT turns into SHARES equal ranges, and
offers range k at seat k. It does range 0 itself. Then it takes back any offer that is still
open, so it never waits for a thread that is asleep or has no core.
"""

import atexit
import ctypes
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime import atomics
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.internals import inner_function

THREADS = 0  # how many may work for the kernel that is running; 0 between kernels
BODY = 1  # the address of the loop's body; see `loops.py`
SHARED = 2  # the address of the variables that the body reads
COUNT = 3
SHARES = 4
FAILED = 5  # set if a body raised an exception
YIELD = 6  # the address of the system call that lets another thread have this core
SEAT_WIDTH = 16  # 128 bytes, so that no two seats are on one cache line
FREE, OFFERED, TAKEN = range(3)  # the states of a seat

# A waiting thread looks at its seat so many times, for about 50 µs, before it starts to offer its
# core to others. After about 2 ms more without work it goes to sleep.
LOOKS_BEFORE_YIELDING = 2000
LOOKS_BEFORE_SLEEPING = LOOKS_BEFORE_YIELDING + 4000


@inner_function
def _call_body(body: int, shared: int, start: int, stop: int) -> int:
    """Its types are those of every body, as `forward_call` requires. 1 means that it failed."""
    return 1 if atomics.forward_call(body) else 0


@inner_function
def _do_share(board: np.ndarray, share: int) -> None:
    start = board[COUNT] * share // board[SHARES]
    stop = board[COUNT] * (share + 1) // board[SHARES]
    if _call_body(board[BODY], board[SHARED], start, stop):
        board[FAILED] = 1


@inner_function
def _take_offer(board: np.ndarray, seat: int) -> bool:
    """Do the share that is offered at a seat, unless there is none or another thread is first."""
    cell = seat * SEAT_WIDTH
    if atomics.load(board, cell) != OFFERED or not atomics.replace(board, cell, OFFERED, TAKEN):
        return False
    _do_share(board, seat)
    atomics.store(board, cell, FREE)
    return True


@inner_function
def _idle(board: np.ndarray, looks: int) -> None:
    if looks < LOOKS_BEFORE_YIELDING:
        atomics.pause()
    else:
        atomics.call_system(board[YIELD])


@inner_function
def share_out(board: np.ndarray, body: int, shared: int, count: int) -> bool:
    """Run a loop on the pool. Returns False, with nothing done, if it is for one thread alone."""
    shares = min(board[THREADS], count)
    if shares < 2:
        return False
    board[BODY] = body
    board[SHARED] = shared
    board[COUNT] = count
    board[SHARES] = shares
    for seat in range(1, shares):
        atomics.store(board, seat * SEAT_WIDTH, OFFERED)
    _do_share(board, 0)
    for seat in range(1, shares):
        _take_offer(board, seat)
    looks = 0
    for seat in range(1, shares):
        while atomics.load(board, seat * SEAT_WIDTH) != FREE:
            _idle(board, looks)
            looks += 1
    return True


def wait_for_offers(board: np.ndarray, seat: int) -> None:
    """What a thread of the pool does while it is awake. It stays so during any kernel."""
    looks = 0
    while looks < LOOKS_BEFORE_SLEEPING or atomics.load(board, THREADS) > seat:
        if _take_offer(board, seat):
            looks = 0
        else:
            _idle(board, looks)
            looks += 1


def _address_of_yield() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


NO_THREADS = np.zeros(SEAT_WIDTH, np.int64)  # the board of a kernel that runs alone
WAITING = Job(wait_for_offers, (numba.typeof(NO_THREADS), numba.int64))  # type: ignore[arg-type]


class Pool:
    """Only one Python thread at a time may use it; `threads.py` sees to that."""

    def __init__(self, most_threads: int) -> None:
        self.board = np.zeros(most_threads * SEAT_WIDTH, np.int64)
        self.board[YIELD] = _address_of_yield()
        self.cells = self.board.data  # quicker than NumPy, for one element
        self.alarms: list[threading.Event] = []  # for seats 1, 2, ...; set while one is awake
        self.workers: list[threading.Thread] = []
        self.is_closed = False

    def run(self, threads: int, kernel: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        """Call a compiled kernel, with its loops shared among so many threads."""
        while len(self.workers) < threads - 1:
            if not self._add_worker():
                threads = len(self.workers) + 1
        try:
            self.cells[THREADS] = threads
            for alarm in self.alarms[: threads - 1]:
                if not alarm.is_set():
                    alarm.set()
            result = kernel(self.board, *args)
        finally:
            self.cells[THREADS] = 0
        if self.cells[FAILED]:
            self.cells[FAILED] = 0
            raise RuntimeError("a kernel raised an exception; n_jobs=1 will show it")
        return result

    def _add_worker(self) -> bool:
        seat, alarm = len(self.workers) + 1, threading.Event()
        wait = WAITING.result().call
        worker = threading.Thread(
            target=self._work, args=(wait, seat, alarm), name=f"gbt-{seat}", daemon=True
        )
        try:
            worker.start()
        except RuntimeError:  # the system allows no more threads, or Python is shutting down
            return False
        if not self.workers:
            atexit.register(self.close)
        self.alarms.append(alarm)
        self.workers.append(worker)
        return True

    def _work(self, wait: Callable[..., None], seat: int, alarm: threading.Event) -> None:
        while not self.is_closed:
            alarm.wait()
            wait(self.board, seat)
            alarm.clear()
            if self.cells[THREADS] > seat:  # a kernel began just now, and took it to be awake
                alarm.set()

    def close(self) -> None:
        """No thread may still be in compiled code when Python frees that code."""
        self.is_closed = True
        for alarm, worker in zip(self.alarms, self.workers):
            if worker.is_alive():
                alarm.set()
        for worker in self.workers:
            worker.join(1.0)
