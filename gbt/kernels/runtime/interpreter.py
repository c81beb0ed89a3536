"""Run the kernels' own code as plain Python, to the same bits.

A kernel's twin is the same code object with other globals: each callee is its own twin, and each
intrinsic has a stand-in. Numba does all arithmetic in 64 bits and lets integers wrap, so here
every number that a kernel reads becomes a NumPy int64 or float64, which does the same.
"""

import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime import intrinsics
from gbt.kernels.runtime.threads import this_thread

LONGEST = 4.0  # the seconds, by a job's own estimate, up to which interpreting beats compiling
BUDGET = 8.0  # after so many seconds of it, tiny jobs have cost as much as compiling would
SECONDS_PER_VALUE = 3e-5  # for a kernel that no job has given an estimate for
_spent = 0.0
_inner: dict[int, Any] = {}  # the functions that kernels call, by the id of their dispatchers
_scopes: dict[str, dict[str, Any]] = {}
_WIDE = {"b": np.int64, "i": np.int64, "u": np.int64, "f": np.float64}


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


def is_quicker(args: tuple[Any, ...] = ()) -> bool:
    """Whether this thread's job would be done before its kernels were compiled."""
    if this_thread.compiles:
        return False
    seconds = this_thread.seconds
    if seconds is None:
        arrays = [part for arg in args for part in (arg if isinstance(arg, tuple) else [arg])]
        seconds = SECONDS_PER_VALUE * sum(getattr(array, "size", 0) for array in arrays)
    return seconds < LONGEST and _spent < BUDGET


def register(dispatcher: Any) -> Any:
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

    for k, name in enumerate(dtype.names or ()):
        get, put = lambda r, k=k: r._fields[k], lambda r, v, k=k: r._fields.__setitem__(k, v)
        setattr(Record, name, property(get, put))
    return Record


def _widened(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value if value.dtype in (np.int64, np.float64) else value.view(Narrow)
    if isinstance(value, tuple):
        return type(value)(*map(_widened, value))
    return value if value is None else _WIDE[np.asarray(value).dtype.kind](value)


def _unsigned(value: Any) -> np.uint64:
    return np.uint64(int(value) % 2**64)


def _signed(value: Any) -> np.int64:
    return np.int64((int(value) + 2**63) % 2**64 - 2**63)


def _truncated(value: Any) -> np.int64:
    return np.int64(value if -(2.0**63) <= value < 2.0**63 else -(2**63))


_STAND_INS = {id(numba.uint64): _unsigned, id(numba.int64): _signed, id(numba.prange): np.arange}
_STAND_INS |= {id(compiled): plain for compiled, plain in intrinsics.STAND_INS}  # type: ignore


def twin(function: Any) -> Callable[..., Any]:
    name = function.__module__
    if name not in _scopes:
        scope = _scopes[name] = {"range": np.arange, "int": _truncated}
        for key, value in function.__globals__.items():
            inner = _inner.get(id(value))
            scope[key] = twin(inner) if inner else _STAND_INS.get(id(value), value)
    return types.FunctionType(function.__code__, _scopes[name], function.__name__)


def run(function: Any, *args: Any) -> Any:
    global _spent
    started = time.perf_counter()
    with np.errstate(all="ignore"):
        found = twin(function)(*map(_widened, args))
    _spent += 0 if this_thread.interprets else time.perf_counter() - started
    return np.asarray(found).tolist()
