"""The decorators that make kernels, and the choice between compiling one and interpreting it.

    @kernel       is called from Python, or from another kernel
    @either_way   is plain Python if Python calls it, and is compiled if a kernel does
    @loop         is called from kernels, and stays a function of its own
    @inline       is called from kernels, and LLVM pastes it into each caller
    @view         is pasted in earlier, by Numba, which lets it return a part of an array

All of them switch off Numba's reference counting: an array passed to a function then costs no
atomic operation, and in return compiled code may not allocate.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime import cache, helpers, internals, interpreter, loops, pool, threads
from gbt.kernels.runtime.compiler import Job, compiling
from gbt.kernels.runtime.internals import Function
from gbt.kernels.runtime.threads import this_thread

SHARED_ROWS = 4096


class kernel:
    """A function that is compiled on first use. The pool's threads share its `prange` loops.

    It is compiled once for each set of argument types, which is called a variant.
    `effort` is about the seconds that this takes, so that the slowest can be started first.
    """

    def __init__(self, function: Function, effort: float = 0.5) -> None:
        self.function = self.py_func = function  # The second is Numba's name for it.
        self.effort = effort
        self.__doc__ = function.__doc__
        self._is_parallel = loops.can_share(function)
        self._entries: dict[Hashable, Function] = {}  # compiled code, by variant
        self._absent: set[Hashable] = set()  # the variants that the cache did not have
        self._verified: set[Hashable] = set()  # each variant with the types that it has had
        either_way(self)

    def job(self, signature: object) -> Job:
        return Job(self.function, signature, self.effort, loops.rewritten)

    def __call__(self, *args: object) -> Any:
        """Call with any types."""
        return self.unchecked(*args, variant=_type_of(args))

    def unchecked(self, *args: object, variant: Hashable = None, n_rows: int = SHARED_ROWS) -> Any:
        """Call with the argument types of the first call, which saves 10 µs of looking at them.

        Only for arguments that gbt allocates itself, with the same types for each `variant`.
        Under NUMBA_BOUNDSCHECK=1 that promise is checked too.
        A kernel that does little for each row says how many it has, so that few wake no thread.
        """
        entry = self._entries.get(variant)
        is_checked = cache.config.BOUNDSCHECK
        is_in_doubt = is_checked and (variant, _type_of(args)) not in self._verified
        if entry is None or this_thread.interprets or is_in_doubt:
            entry = self._find(variant, args)
            if entry is None:
                return interpreter.run(self.function, *args)
        if not self._is_parallel:
            return entry(*args)
        # Only the calling thread can report an index that is out of bounds, so it does every task.
        if this_thread.n_tasks == 1 or n_rows < SHARED_ROWS or is_checked:
            return entry(pool.NO_THREADS, *args)
        return threads.run_on_pool(entry, args)

    def _find(self, variant: Hashable, args: tuple[object, ...]) -> Function | None:
        """The compiled code, if it is at hand or is worth waiting for. None means: interpret."""
        if this_thread.interprets and this_thread.rehearsed is None:
            return None
        is_tiny = interpreter.is_quicker(args)
        if is_tiny and variant in self._absent and not this_thread.interprets:
            return None
        with compiling():
            all_args = (pool.NO_THREADS, *args) if self._is_parallel else args
            job = self.job(tuple(map(numba.typeof, all_args)))
            if this_thread.rehearsed is not None:  # A rehearsal only lists what it would compile.
                this_thread.rehearsed.append(job)
                return None
            if not job.is_done():
                if is_tiny:
                    self._absent.add(variant)
                    return None
                helpers.compile_ahead(job)
            entry = job.result().call
        if self._entries.setdefault(variant, entry) is not entry:
            raise TypeError(f"{self.function.__name__} was called with new argument types")
        self._verified.add((variant, _type_of(args)))
        return entry


def _type_of(value: Any) -> Hashable:
    """Tells types apart as `numba.typeof` does, in a small part of its time."""
    if isinstance(value, tuple):
        return tuple(map(_type_of, value))
    if isinstance(value, (np.ndarray, np.generic)):
        return value.dtype, value.ndim, value.flags.num
    kind: type = type(value)
    return kind


def either_way(function: Function) -> Function:
    """Its callers are Python, kernels and others of its kind. It may call all of those too."""
    loops.register(function)
    return interpreter.register(function)


def slow_kernel(effort: float) -> Callable[[Function], kernel]:
    """`@kernel`, for one that takes about so many seconds to compile."""
    return partial(kernel, effort=effort)


def loop(function: Function) -> Function:
    return interpreter.register(internals.inner_function(function))


def inline(function: Function) -> Function:
    return interpreter.register(internals.inner_function(function, forceinline=True))


def view(function: Function) -> Function:
    pasted = internals.njit(inline="always", **internals.KERNEL_OPTIONS)(function)
    return interpreter.register(pasted)
