"""The decorators that compile gbt, and the disk cache behind them.

`kernel` is called from Python, `loop` from kernels, and `inline` is pasted into its caller.
A `large_task` is a `loop` that is compiled apart from its kernel, which shortens the first fit.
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
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import add_symbol

from gbt.kernels.intrinsics import call_by_name
from gbt.kernels.threads import team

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
_large_tasks: dict[str, Callable[..., None]] = {}


def _cache_folder() -> str:
    """Numba does not notice an edited callee in another file, so key on all the sources."""
    digest = hashlib.sha256(str(_config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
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
        self._entries: dict[bool, Callable[..., Any]] = {}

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

    def unchecked(self, *args: Any) -> Any:
        """Call with the argument types of the first call, which saves 10 µs of looking at them.

        Only for kernels whose arguments gbt allocates itself, always with the same types.
        """
        parallel = team.has_cores
        entry = self._entries.get(parallel)
        if entry is None or _config.BOUNDSCHECK:
            dispatcher = self.parallel if parallel else self.serial
            kinds = tuple(numba.typeof(arg) for arg in args)
            with _collector_paused():
                for name in _large_tasks.keys() & self.function.__code__.co_names:
                    _link(name, (*kinds, numba.int64))
                found = dispatcher.compile(kinds)
            if self._entries.setdefault(parallel, found) is not found:
                raise TypeError(f"{self.function.__name__} was called with new argument types")
            entry = found
        return entry(*args)


def loop(function: Callable[..., Any]) -> Any:
    return _numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def large_task(function: Callable[..., None]) -> Any:
    """The body of a `prange`. It takes exactly its kernel's arguments, and then the task.

    Numba compiles whatever a `prange` calls four more times, so this one is called by name. Its
    kernel must be run with `unchecked`, which links the two.
    """
    if _config.BOUNDSCHECK:  # a C function could not raise
        return loop(function)
    _large_tasks[function.__name__] = function
    return call_by_name(f"gbt_{function.__name__}")


@cache
def _link(name: str, kinds: tuple[Any, ...]) -> Any:
    compiler = _numba.cfunc(numba.void(*kinds), cache=True, _nrt=False, error_model="numpy")
    compiled = cached(compiler, _large_tasks[name])
    add_symbol(f"gbt_{name}", compiled.address)
    return compiled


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
