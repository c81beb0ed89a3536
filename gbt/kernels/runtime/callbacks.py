"""Criteria as C functions, which the scan calls by address whether or not it is compiled."""

import ctypes
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime import compiler, internals, interpreter
from gbt.kernels.runtime.intrinsics import C_CRITERION, PLAIN_CRITERIA
from gbt.kernels.runtime.threads import this_thread

SIGNATURE = numba.float64(numba.types.CPointer(numba.float64), numba.int64)


def c_function(function: Callable[..., float]) -> Any:
    """A user's criterion, which is compiled in each process."""
    with compiler.compiling():
        return numba.cfunc(SIGNATURE, **internals.C_FUNCTION_OPTIONS)(function)


class Callback:
    """`plain(sums, size)` is what the interpreted scan calls."""

    def __init__(self, plain: Callable[..., float], compile_it: Callable[[], Any]) -> None:
        self.plain, self.compile_it = plain, compile_it
        PLAIN_CRITERIA[id(self)] = plain
        weakref.finalize(self, PLAIN_CRITERIA.pop, id(self))

    @cached_property
    def compiled(self) -> Any:
        return self.compile_it()

    def address(self) -> int:
        return id(self) if this_thread.interprets else self.compiled.address


class BuiltInCallback(Callback):
    """In a tiny job some kernels may be compiled, so its plain form needs a real address too."""

    def __init__(self, function: Any, spare: int = 0) -> None:
        self.job = compiler.Job(function, SIGNATURE, for_c=True)
        super().__init__(interpreter.twin(function), self.job.result)

        def from_c(sums: Any, size: int) -> float:
            with np.errstate(all="ignore"):
                return self.plain(np.ctypeslib.as_array(sums, (2 * size + spare,)), size)

        self.from_c = C_CRITERION(from_c)

    def address(self) -> int:
        waits = not this_thread.interprets and "compiled" not in vars(self)
        if waits and interpreter.is_quicker() and not self.job.is_done():
            return ctypes.cast(self.from_c, ctypes.c_void_p).value or 0
        return super().address()
