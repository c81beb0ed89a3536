"""The threads that share out a `prange` loop.

Numba has threads of its own, but they differ from one platform to the next. On a Mac they go to
sleep after every loop, and waking them takes longer than most of a tree's loops do. On Linux
they kill a forked process. So gbt keeps a few Python threads, the workers, which wait inside
compiled code, without the GIL. They watch one array of integers, the control array:

    cell 0   1     2       3      4       5       6      7            16           32
    THREADS  BODY  SHARED  COUNT  SHARES  FAILED  YIELD  CLOSED  ...  slot 1  ...  slot 2  ...

The calling thread describes a loop in the first cells, cuts its COUNT iterations into SHARES
equal ranges, and offers range k to worker k, in slot k. A slot goes through three states:

    FREE --(the caller)--> OFFERED --(whoever is first)--> TAKEN --(the same, when done)--> FREE

The caller does range 0 itself. Then it takes any offer that is still open, so it never waits for
a worker that is asleep, has no core, or was lost in a fork. It writes the next loop's description
only when every slot is free again, so no worker ever reads half of one.
"""

import atexit
import ctypes
import queue
import sys
import threading

import numba
import numpy as np

from gbt.kernels.runtime import atomics
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.internals import Function, inner_function
from gbt.kernels.types import Ints

THREADS = 0  # how many may work for the kernel that is running; 0 between kernels
BODY = 1  # the address of the loop's body; see `loops.py`
SHARED = 2  # the address of the variables that the body reads
COUNT = 3
SHARES = 4
FAILED = 5  # set if a body raised an exception
YIELD = 6  # the address of the system call that lets another thread have this core, or 0
CLOSED = 7  # set when the workers are to end
SLOT_WIDTH = 16  # 128 bytes, so that no two slots are on one cache line
FREE, OFFERED, TAKEN = range(3)

# A waiting thread polls its slot so many times, for about 50 µs, before it starts to yield its
# core to others. After about 2 ms more without work it goes to sleep.
POLLS_BEFORE_YIELDING = 2000
POLLS_BEFORE_SLEEPING = POLLS_BEFORE_YIELDING + 4000
PAUSES_FOR_A_YIELD = 40  # which take about as long


@inner_function
def _call_body(body: int, shared: int, start: int, stop: int) -> int:
    """Its types are those of every body, as `forward_call` requires. 1 means that it failed."""
    return 1 if atomics.forward_call(body) else 0


@inner_function
def _do_share(control: Ints, share: int) -> None:
    start = control[COUNT] * share // control[SHARES]
    stop = control[COUNT] * (share + 1) // control[SHARES]
    if _call_body(control[BODY], control[SHARED], start, stop):
        control[FAILED] = 1


@inner_function
def _take_offer(control: Ints, slot: int) -> bool:
    """Do the share that is offered in a slot, unless there is none or another thread is first."""
    cell = slot * SLOT_WIDTH
    # A load comes first because even a swap that fails takes the cache line from other cores.
    if atomics.load(control, cell) != OFFERED:
        return False
    if not atomics.compare_and_swap(control, cell, OFFERED, TAKEN):
        return False
    _do_share(control, slot)
    atomics.store(control, cell, FREE)
    return True


@inner_function
def _idle(control: Ints, polls: int) -> None:
    if polls < POLLS_BEFORE_YIELDING:
        atomics.pause()
    elif control[YIELD]:
        atomics.call_system(control[YIELD])
    else:
        for _ in range(PAUSES_FOR_A_YIELD):
            atomics.pause()


@inner_function
def share_out(control: Ints, body: int, shared: int, count: int) -> bool:
    """Run a loop on the pool. Returns False, with nothing done, if it is for one thread alone."""
    shares = min(control[THREADS], count)
    if shares < 2:
        return False
    control[BODY] = body
    control[SHARED] = shared
    control[COUNT] = count
    control[SHARES] = shares
    for slot in range(1, shares):
        atomics.store(control, slot * SLOT_WIDTH, OFFERED)
    _do_share(control, 0)
    for slot in range(1, shares):
        _take_offer(control, slot)
    polls = 0
    for slot in range(1, shares):
        while atomics.load(control, slot * SLOT_WIDTH) != FREE:
            _idle(control, polls)
            polls += 1
    return True


def wait_for_offers(control: Ints, slot: int) -> None:
    """What a worker does while it is awake. It stays so during any kernel that may use it."""
    polls = 0
    while polls < POLLS_BEFORE_SLEEPING or atomics.load(control, THREADS) > slot:
        if _take_offer(control, slot):
            polls = 0
        elif atomics.load(control, CLOSED):
            return  # On a crowded machine, the remaining polls could take many seconds.
        else:
            _idle(control, polls)
            polls += 1


def _address_of_yield() -> int:
    if sys.platform == "darwin":
        return 0  # There a thread that yields loses its priority, for as long as 10 ms.
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


NO_THREADS = np.zeros(SLOT_WIDTH, np.int64)  # the control array of a kernel that runs alone
WAITING = Job(wait_for_offers, (numba.typeof(NO_THREADS), numba.int64))


class Worker(threading.Thread):
    """Serves one slot whenever it is woken, until it has had no work for a while.

    It sleeps on a `SimpleQueue`, whose `put` is one step. `Event.set` takes a lock in Python code,
    and a Ctrl-C at that moment would leave the lock held, and the next fit waiting for ever.
    """

    def __init__(self, control: Ints, slot: int) -> None:
        super().__init__(name=f"gbt-{slot}", daemon=True)
        self.control = control
        self.slot = slot
        self.serve = WAITING.result().call
        self.is_awake = False
        self.wake_calls: queue.SimpleQueue[bool] = queue.SimpleQueue()  # False ends the thread

    def wake(self) -> None:
        self.wake_calls.put(True)
        self.is_awake = True

    def run(self) -> None:
        while self.wake_calls.get():
            self.serve(self.control, self.slot)
            self.is_awake = False
            if self.control[THREADS] > self.slot:  # A kernel began just now, and saw it awake.
                self.wake()


class Pool:
    """Only one Python thread at a time may use it; `threads.py` sees to that."""

    def __init__(self, most_threads: int) -> None:
        self.control = np.zeros(most_threads * SLOT_WIDTH, np.int64)
        self.control[YIELD] = _address_of_yield()
        self.cells = self.control.data  # quicker than NumPy, for one element
        self.workers: list[Worker] = []  # for slots 1, 2, ...; each is started when first needed
        atexit.register(self.close)

    def run(self, threads: int, kernel: Function, args: tuple[object, ...]) -> object:
        """Call a compiled kernel, with its loops shared among so many threads."""
        while len(self.workers) < threads - 1:
            if not self._add_worker():
                threads = len(self.workers) + 1
        try:
            self.cells[FAILED] = 0
            self.cells[THREADS] = threads
            for worker in self.workers[: threads - 1]:
                if not worker.is_awake:
                    worker.wake()
            result = kernel(self.control, *args)
        finally:
            self.cells[THREADS] = 0
        if self.cells[FAILED]:
            raise RuntimeError("a kernel raised an exception; n_jobs=1 will show it")
        return result

    def _add_worker(self) -> bool:
        worker = Worker(self.control, len(self.workers) + 1)
        try:
            worker.start()
        except RuntimeError:  # The system allows no more threads, or Python is shutting down.
            return False
        self.workers.append(worker)
        return True

    def close(self) -> None:
        """End the workers. None may still be in compiled code when Python frees that code."""
        self.cells[CLOSED] = 1
        for worker in self.workers:
            worker.wake_calls.put(False)
        for worker in self.workers:
            worker.join(5.0)
