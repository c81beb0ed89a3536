"""gbt's own threads: every turn of a loop is done once, whoever is awake."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest

from gbt.kernels.data.fixed_point import copy_rows
from gbt.kernels.runtime import cache, loops, pool, threads
from gbt.kernels.runtime.internals import KERNEL_OPTIONS, njit

KERNELS = """
from numba import prange

def count_visits(visits, rounds):
    for step in range(1, rounds + 1):
        for turn in prange(len(visits)):
            visits[turn] += step
    return visits[0] if len(visits) else -1

def fail_at_the_end(visits, rounds):
    for turn in prange(len(visits)):
        if turn == len(visits) - 1:
            raise IndexError
        visits[turn] = rounds

def add_up(visits):
    total = 0
    for turn in prange(len(visits)):
        total += visits[turn]
    return total
"""


@pytest.fixture(scope="module")
def rewritten():
    def rewrite(name):
        scope = {"__name__": __name__}
        exec(compile(KERNELS, "kernels.py", "exec"), scope)
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(cache.SOURCES, Path("kernels.py"), KERNELS.encode())
            return loops.rewritten(scope[name])

    return rewrite


def compiled(function):
    return njit(nogil=True, **KERNEL_OPTIONS)(function)


@pytest.fixture
def eight():
    made = pool.Pool(8)
    yield made
    made.close()
    assert not any(worker.is_alive() for worker in made.workers)


@pytest.mark.parametrize("yields", [True, False])
def test_each_turn_is_done_once_and_before_the_next_loop(rewritten, eight, yields):
    eight.control[pool.YIELD] *= yields
    count_visits = compiled(rewritten("count_visits"))
    for count in (1, 2, 3, 8, 2) if yields else (2,):
        for turns in 0, 1, 2, 7, 1000:
            visits = np.zeros(turns, np.int64)
            first = eight.run(count, count_visits, (visits, 200))
            assert (visits == 200 * 201 // 2).all() and first == (visits[0] if turns else -1)
        time.sleep(0.02)  # some threads fall asleep


def test_the_caller_does_the_shares_that_nobody_takes(rewritten, eight, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    count_visits, visits = compiled(rewritten("count_visits")), np.zeros(50, np.int64)
    eight.run(3, count_visits, (visits, 1))
    eight.close()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    eight.run(8, count_visits, (visits, 1))
    assert (visits == 2).all()


def test_an_exception_in_a_share_is_not_lost(rewritten, eight):
    fail, visits = compiled(rewritten("fail_at_the_end")), np.zeros(50, np.int64)
    with pytest.raises(IndexError):
        eight.run(1, fail, (visits, 1))
    with pytest.raises(RuntimeError, match="n_jobs=1"):
        eight.run(4, fail, (visits, 1))
    eight.run(4, fail, (visits[:0], 1))  # The failure does not reach the next kernel.


def test_a_sum_across_turns_is_refused(rewritten):
    with pytest.raises(TypeError, match="'total'.*inside a prange"):
        rewritten("add_up")


@pytest.mark.skipif(cache.config.BOUNDSCHECK, reason="then the calling thread does every task")
def test_idle_threads_go_to_sleep_and_wake_again():
    source, target = np.arange(10**5, dtype=np.uint32), np.zeros(10**5, np.uint32)
    for _ in range(2):
        with threads.JobThreads(2, 10**6).at_work():
            copy_rows.unchecked(source, target)
        assert threads._pool.workers and (source == target).all()
        target[:] = 0
        deadline = time.monotonic() + 120
        while any(worker.is_awake for worker in threads._pool.workers):
            assert time.monotonic() < deadline
            time.sleep(0.01)
