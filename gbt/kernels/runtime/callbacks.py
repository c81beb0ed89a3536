"""Split criteria as C functions, which the scan calls by their addresses.

An address is only an integer, so one compiled scan serves every criterion. Each criterion has a
plain form too, for when the scan runs as Python.
"""

import ctypes
import weakref
from collections.abc import Callable
from typing import Protocol

import numba
import numpy as np

from gbt.kernels.runtime import compiler, internals, interpreter
from gbt.kernels.runtime.intrinsics import C_CRITERION, PLAIN_CRITERIA
from gbt.kernels.runtime.threads import this_thread

# double criterion(double *sums, int64 size): `size` sums of the left child, then the right one's.
SIGNATURE = numba.float64(numba.types.CPointer(numba.float64), numba.int64)


class CFunction(Protocol):
    """Machine code, which stays at its address for as long as this object lives."""

    @property
    def address(self) -> int: ...


def c_function(function: Callable[..., float]) -> CFunction:
    """Compile a user's criterion. It is not cached, so this happens in each process."""
    with compiler.compiling():
        return internals.cfunc(SIGNATURE, **internals.C_FUNCTION_OPTIONS)(function)


class Callback:
    """A criterion in both forms: `plain(sums, size)`, and what `compile_it()` returns."""

    def __init__(self, plain: Callable[..., float], compile_it: Callable[[], CFunction]) -> None:
        self.plain = plain
        self.compile_it = compile_it
        self._compiled: CFunction | None = None
        PLAIN_CRITERIA[id(self)] = plain
        weakref.finalize(self, PLAIN_CRITERIA.pop, id(self))

    @property
    def compiled(self) -> CFunction:
        if self._compiled is None:
            with compiler.compiling():
                if self._compiled is None:  # Another thread may be using its address by now.
                    self._compiled = self.compile_it()
        return self._compiled

    def address(self) -> int:
        """What the scan is handed. For an interpreted scan it is a key of `PLAIN_CRITERIA`."""
        return id(self) if this_thread.interprets else self.compiled.address


class BuiltInCallback(Callback):
    """One of gbt's own criteria, which is cached, and which a tiny job does not wait for.

    Such a job may still find its scan compiled, so the plain form needs a real address too.
    The criterion may read `spare` more numbers after the sums.
    """

    def __init__(self, function: Callable[..., float], spare: int = 0) -> None:
        self.job = compiler.Job(function, SIGNATURE, for_c=True)
        super().__init__(interpreter.twin(function), self.job.result)

        def plain_for_c(sums: "ctypes._Pointer[ctypes.c_double]", size: int) -> float:
            with np.errstate(all="ignore"):
                return self.plain(np.ctypeslib.as_array(sums, (2 * size + spare,)), size)

        self.plain_for_c = C_CRITERION(plain_for_c)

    def address(self) -> int:
        is_at_hand = this_thread.interprets or self._compiled is not None
        if not is_at_hand and interpreter.is_quicker() and not self.job.is_done():
            return ctypes.cast(self.plain_for_c, ctypes.c_void_p).value or 0
        return super().address()
