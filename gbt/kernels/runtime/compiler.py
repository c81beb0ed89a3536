"""Compile one function or load it from the cache, and keep that time off the job's clocks."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gbt.forks import kernels_lock
from gbt.kernels.runtime import cache, internals
from gbt.kernels.runtime.internals import Compiled, Function

_compiled: dict[tuple[Function, object], Compiled] = {}  # by function and signature
_has_announced = False


class _Timing(threading.local):
    """What `clock` reads in this thread."""

    now = staticmethod(time.perf_counter)
    excluded = 0.0  # the seconds that it has spent on compiling and loading
    excluded_cpu = 0.0  # the same, in seconds of the processor


_timing = _Timing()
_excluded_cpu = 0.0  # the sum of that over all the threads


def clock() -> float:
    """Seconds that stand still while this thread compiles or loads kernels, or waits for that."""
    return _timing.now() - _timing.excluded


def _thread_clock() -> float:
    return time.thread_time() - _timing.excluded_cpu


def cpu_clock() -> float:
    """The seconds that all this process's threads have run, less their compiling and loading."""
    if _timing.now is time.thread_time:
        return _thread_clock()
    return time.process_time() - _excluded_cpu


@contextmanager
def own_time() -> Iterator[None]:
    """Let both clocks count only the time that this thread runs, while others do other jobs."""
    before = _timing.now
    _timing.now = time.thread_time
    try:
        yield
    finally:
        _timing.now = before


@contextmanager
def compiling() -> Iterator[None]:
    """Stops both clocks, and the garbage collector, which would add a tenth to the time."""
    global _excluded_cpu
    before = clock()
    cpu_before = _thread_clock()
    with kernels_lock:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            _timing.excluded += clock() - before
            cpu_spent = _thread_clock() - cpu_before
            _timing.excluded_cpu += cpu_spent
            _excluded_cpu += cpu_spent
            if was_collecting:
                gc.enable()


def announce() -> None:
    """Say, once, why the user has to wait."""
    global _has_announced
    if _has_announced:
        return
    _has_announced = True
    folder = cache.writable_folder()
    if folder is None:
        how_often = f"once in each process ({cache.FOLDER} is not writable)"
    else:
        how_often = f"once (kept in {folder})"
    print(f"gbt is compiling its kernels. This happens {how_often}.", file=sys.stderr)


@dataclass(frozen=True)
class Job:
    """One function, to be compiled for one set of argument types."""

    function: Function
    signature: object  # Numba's types of the arguments, and for a C function of its result too
    effort: float = 0.5  # about the seconds that it takes
    rewrite: Callable[[Function], Function] | None = None  # applied before compiling
    for_c: bool = False  # whether kernels will call it by its address, rather than Python

    def _entry_name(self, key: str) -> str:
        module = self.function.__module__.rpartition(".")[2]
        return f"{module}.{self.function.__name__}-{key}"

    def is_done(self) -> bool:
        """Whether it is compiled already, in this process or in the cache."""
        if (self.function, self.signature) in _compiled:
            return True
        return cache.read(self._entry_name(cache.key_for(self.signature))) is not None

    def result(self) -> Compiled:
        """The machine code: from this process, or else from the cache, or else compiled now."""
        identity = self.function, self.signature
        if identity not in _compiled:
            with compiling():
                if identity not in _compiled:  # another thread may have been first
                    _compiled[identity] = self._load_or_compile()
        return _compiled[identity]

    def _load_or_compile(self) -> Compiled:
        key = cache.key_for(self.signature)
        if content := cache.read(self._entry_name(key)):
            return internals.load(content, self.for_c)
        function = self.rewrite(self.function) if self.rewrite else self.function
        compiled, content = internals.compile_function(function, self.signature, self.for_c, key)
        cache.write(self._entry_name(key), content)
        return compiled
