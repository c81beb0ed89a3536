"""Run the kernels' own code as plain Python, to the same bits.

A kernel's twin is the same code object with other globals: each callee is its own twin, and each
intrinsic has a stand-in. Numba does all arithmetic in 64 bits and lets integers wrap, so here
every number that a kernel reads becomes a NumPy int64 or float64, which does the same.
"""

import time
import types
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np

from gbt.forks import kernels_lock
from gbt.kernels.runtime import intrinsics
from gbt.kernels.runtime.internals import Function
from gbt.kernels.runtime.threads import SECONDS_PER_VALUE, this_thread

LONGEST = 4.0  # the seconds, by a job's own estimate, up to which interpreting beats compiling
BUDGET = 8.0  # after so many seconds of it, tiny jobs have cost as much as compiling would
_spent = 0.0  # of that budget
_inner: dict[int, Function] = {}  # the functions that kernels call, by the id of their dispatchers
_scopes: dict[str, dict[str, object]] = {}  # the twins' globals, by the name of their module
_WIDE = {"b": np.int64, "i": np.int64, "u": np.int64, "f": np.float64}  # by a dtype's kind


@contextmanager
def interpreted() -> Iterator[None]:
    """Run gbt's kernels as plain Python on one thread, so that a debugger can step into them.

    The results are the same, and take about a thousand times as long. Every search takes the
    plain scan, `gbt.kernels.search.scan.scan_buckets`, and a criterion may be any Python.
    It holds for the calling thread.
    """
    with this_thread.set(interprets=True):
        yield


@contextmanager
def compiled() -> Iterator[None]:
    """Let no job of this thread run as plain Python just because it is tiny: for timing it."""
    with this_thread.set(compiles=True):
        yield


def is_quicker(args: tuple[object, ...] = ()) -> bool:
    """Whether this thread's job would be done before its kernels were compiled."""
    if this_thread.compiles:
        return False
    seconds = this_thread.seconds
    if seconds is None:  # No job has given an estimate, so go by the size of the arguments.
        arrays = [part for arg in args for part in (arg if isinstance(arg, tuple) else [arg])]
        seconds = SECONDS_PER_VALUE * sum(getattr(array, "size", 0) for array in arrays)
    return seconds < LONGEST and _spent < BUDGET


def register(dispatcher: Function) -> Function:
    """Note a compiled inner function, so that twins will call its twin instead."""
    _inner[id(dispatcher)] = getattr(dispatcher, "py_func", dispatcher)
    return dispatcher


class Narrow(np.ndarray):
    """An array whose elements come out 64 bits wide, or as records with fields by name."""

    def __getitem__(self, index: Any) -> Any:
        found = np.ndarray.__getitem__(self, index)
        if isinstance(found, np.void):
            return _record_type(self.dtype)(found)
        return found if isinstance(found, np.ndarray) else _WIDE[self.dtype.kind](found)

    def __setitem__(self, index: Any, value: Any) -> None:
        np.ndarray.__setitem__(self, index, getattr(value, "_fields", value))


@cache
def _record_type(dtype: np.dtype) -> type:
    """NumPy's own records would hide fields such as `size` behind their attributes."""

    class Record:
        __slots__ = ("_fields",)

        def __init__(self, fields: np.void) -> None:
            self._fields = fields

        def __repr__(self) -> str:
            return str(dict(zip(dtype.names or (), self._fields.tolist())))

    def field(place: int) -> property:
        def read(record: Record) -> object:
            return record._fields[place]

        def write(record: Record, value: float) -> None:
            record._fields[place] = value

        return property(read, write)

    for place, name in enumerate(dtype.names or ()):
        setattr(Record, name, field(place))
    return Record


def _widened(value: Any) -> Any:
    """An argument of a kernel, in a form whose numbers behave as they do in compiled code."""
    if isinstance(value, np.ndarray):
        return value if value.dtype in (np.int64, np.float64) else value.view(Narrow)
    if isinstance(value, tuple):
        return type(value)(*map(_widened, value))
    return value if value is None else _WIDE[np.asarray(value).dtype.kind](value)


def _unsigned(value: int) -> np.uint64:
    return np.uint64(int(value) % 2**64)


def _signed(value: int) -> np.int64:
    return np.int64((int(value) + 2**63) % 2**64 - 2**63)


def _truncated(value: float) -> np.int64:
    """`int(value)` as on x86-64, where a value that does not fit gives the lowest integer."""
    return np.int64(value if -(2.0**63) <= value < 2.0**63 else -(2**63))


_STAND_INS: dict[int, object] = {
    id(numba.uint64): _unsigned,
    id(numba.int64): _signed,
    id(numba.prange): np.arange,
    **{id(intrinsic): plain for intrinsic, plain in intrinsics.STAND_INS},
}


def twin(function: Function) -> Function:
    """The function as plain Python, with all that it calls."""
    module = function.__module__
    with kernels_lock:  # Another thread must not see a scope that is half filled.
        if module not in _scopes:
            _fill_scope(module, function.__globals__)
    return types.FunctionType(function.__code__, _scopes[module], function.__name__)


def _fill_scope(module: str, names: dict[str, object]) -> None:
    # The scope is entered first, because the twins of this module's own functions refer to it.
    scope = _scopes[module] = {"range": np.arange, "int": _truncated}
    for name, value in names.items():
        inner = _inner.get(id(value))
        scope[name] = twin(inner) if inner else _STAND_INS.get(id(value), value)


def run(function: Function, *args: object) -> object:
    """Interpret one call of a kernel. Its result is in Python's own numbers, as Numba's is."""
    global _spent
    started = time.perf_counter()
    with np.errstate(all="ignore"):
        result = twin(function)(*map(_widened, args))
    if not this_thread.interprets:  # What the user asks for is not held against tiny jobs.
        _spent += time.perf_counter() - started
    return np.asarray(result).tolist()
