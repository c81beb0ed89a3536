"""The decorators that compile gbt, and the disk cache behind them.

`kernel` is called from Python, `loop` from kernels, and `inline` is pasted into its caller.
A `view` is pasted in before it is compiled, which lets it return part of an array.

All of them switch off Numba's reference counting (`_nrt=False`): an array passed to a function
then costs no atomic operation, and in return compiled code may not allocate.
"""

import gc
import hashlib
import os
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numba

from gbt.kernels.runtime.threads import team

Array = Any  # a NumPy array, as Numba sees it
Record = Any  # one element of a structured array; kernels read and write its fields in place

# An unsigned index spares the test for a negative one, which matters in the innermost loops.
u: Any = numba.uint64
prange: Any = numba.prange
# A `prange` counter is unsigned, and a literal is a type of its own; this makes either an int.
signed: Any = numba.int64

_numba: Any = numba  # its type stubs lack the options that gbt needs
_config = _numba.config
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cache_folder() -> str:
    """Numba does not notice an edited callee in another file, so key on all the sources."""
    digest = hashlib.sha256(str(_config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(_config.CACHE_DIR or home, "gbt", digest.hexdigest()[:16])


CACHE_FOLDER = _cache_folder()


def cached(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Apply a Numba decorator with `cache=True` so that it caches in gbt's own folder."""
    with numba.core.compiler_lock.global_compiler_lock:
        callers, _config.CACHE_DIR = _config.CACHE_DIR, CACHE_FOLDER
        try:
            return decorator(function)
        finally:
            _config.CACHE_DIR = callers


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling or loading makes many objects, and collecting them would add a tenth to it."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


class kernel:
    """A function compiled with `parallel=True`, and its serial twin; each on first use.

    One with no `prange` has only the serial form.
    """

    def __init__(self, function: Any) -> None:
        self.function = function
        self.__doc__ = function.__doc__
        self._entries: dict[Any, Callable[..., Any]] = {}

    def _compile(self, parallel: bool) -> Any:
        source = self.function
        twin = types.FunctionType(source.__code__, source.__globals__, source.__name__)
        # The cache tells functions apart by name alone.
        twin.__qualname__ = source.__qualname__ + ("" if parallel else "_serial")
        return cached(numba.njit(parallel=parallel, nogil=True, cache=True, **_OPTIONS), twin)

    @cached_property
    def parallel(self) -> Any:
        return self._compile(True) if "prange" in self.function.__code__.co_names else self.serial

    @cached_property
    def serial(self) -> Any:
        return self._compile(False)

    def __call__(self, *args: Any) -> Any:
        dispatcher = self.parallel if team.has_cores else self.serial
        if dispatcher.overloads:
            return dispatcher(*args)
        with _collector_paused():
            return dispatcher(*args)

    def unchecked(self, *args: Any, variant: Any = None) -> Any:
        """Call with the argument types of the first call, which saves 10 µs of looking at them.

        Only for arguments that gbt allocates itself, with the same types for each `variant`.
        """
        key = team.has_cores, variant
        entry = self._entries.get(key)
        if entry is None or _config.BOUNDSCHECK:
            dispatcher = self.parallel if team.has_cores else self.serial
            with _collector_paused():
                entry = dispatcher.compile(tuple(numba.typeof(arg) for arg in args))
            if self._entries.setdefault(key, entry) is not entry:
                raise TypeError(f"{self.function.__name__} was called with new argument types")
        return entry(*args)


def loop(function: Callable[..., Any]) -> Any:
    return _numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    return _numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def view(function: Callable[..., Any]) -> Any:
    return _numba.njit(inline="always", **_OPTIONS)(function)


@inline
def share(size: int, task: int, tasks: int) -> tuple[int, int]:
    """The range of `size` items that falls to one of `tasks` equal tasks."""
    return size * task // tasks, size * (task + 1) // tasks


@inline
def copy(source: Array, target: Array) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inline
def fill(target: Array, value: float) -> None:
    for k in range(len(target)):
        target[k] = value
