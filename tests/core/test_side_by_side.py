"""Jobs that have a core each: their order, their warnings, and how they are stopped."""

import gc
import itertools
import sys
import threading
import time
import warnings

import pytest

import gbt
from gbt.core.notices import warn
from gbt.core.side_by_side import count_at_once, side_by_side, stop_if_asked
from gbt.kernels.runtime import crew, threads

PATIENCE = 60  # seconds, after which a wait counts as a hang


def thread_of(item):
    return threading.get_ident()


def two_threads_meet():
    """This ends only if two jobs really run at the same time."""
    barrier = threading.Barrier(2, timeout=PATIENCE)
    return sorted(side_by_side(lambda item: barrier.wait(), "ab", 2)) == [0, 1]


def test_results_and_warnings_come_in_the_order_of_the_items():
    second_is_done = threading.Event()

    def job(item):
        assert item or second_is_done.wait(PATIENCE)
        warn(f"job {item}")
        second_is_done.set()
        return 10 * item

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert side_by_side(job, range(5), 2) == [0, 10, 20, 30, 40]
    assert [str(each.message) for each in caught] == [f"job {item}" for item in range(5)]
    assert {each.filename for each in caught} == {__file__}


def test_a_job_has_one_core_unless_it_is_alone():
    def job(item):
        with threads.JobThreads(2, 10**6).at_work():
            stays = side_by_side(thread_of, range(9), 2) == [threading.get_ident()] * 9
            return threads.this_thread.n_tasks, count_at_once(2), stays

    assert side_by_side(job, range(3), 2) == [(1, 1, True)] * 3
    assert side_by_side(job, range(1), 2)[0][:2] == (2, 2)
    with gbt.interpreted():
        assert set(side_by_side(thread_of, range(9), 2)) == {threading.get_ident()}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("caller_fails", [True, False])
def test_a_failure_stops_the_running_jobs_and_starts_no_more(error, caller_fails):
    caller, barrier = threading.get_ident(), threading.Barrier(2, timeout=PATIENCE)
    stopped = []

    def job(item):
        barrier.wait()
        if (threading.get_ident() == caller) == caller_fails:
            raise error("the first")
        deadline = time.monotonic() + PATIENCE
        try:
            while time.monotonic() < deadline:
                time.sleep(0.001)
                stop_if_asked()
        finally:
            stopped.append(time.monotonic() < deadline)

    with pytest.raises(error, match="the first"):
        side_by_side(job, range(6), 2)
    assert stopped == [True] and barrier.n_waiting == 0 and not barrier.broken
    assert two_threads_meet()


def test_the_caller_does_every_job_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(crew, "_crew", [])
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert side_by_side(thread_of, range(4), 2) == [threading.get_ident()] * 4


def interrupt_at(moment):
    """Python raises a Ctrl-C where a function begins, or where one that is written in C ends."""
    moments = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(profile)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_moment_leaves_the_cores_free(monkeypatch):
    for name in "n_tasks", "cores", "seconds":  # so that they are put back for the next test
        monkeypatch.setattr(threads.this_thread, name, getattr(threads.this_thread, name))

    def threads_of_a_kernel():
        with threads.JobThreads(2, 10**6).at_work():
            return threads.run_on_pool(lambda control: control is threads._pool.control, ())

    def another_thread_gets_the_pool():
        answers = []
        other = threading.Thread(target=lambda: answers.append(threads_of_a_kernel()))
        other.start()
        other.join(PATIENCE)
        return answers == [True]

    assert two_threads_meet() and threads_of_a_kernel()
    interrupts = []  # A notebook keeps the last one too, and with it all that its frames hold.
    for moment in range(250):
        try:
            interrupt_at(moment)
            threads_of_a_kernel()
            side_by_side(thread_of, range(2), 2)
            sys.setprofile(None)
        except KeyboardInterrupt as interrupt:
            interrupts.append(interrupt)
        stop_if_asked()
        assert another_thread_gets_the_pool() and two_threads_meet()
    assert 50 < len(interrupts) < 250
    interrupts.clear()
    gc.collect()  # This ends any `with` block that was left open.
