"""The decorators that make kernels, and the choice between compiling one and interpreting it.

`kernel` is called from Python, `loop` from kernels, and `inline` is pasted into its caller.
A `view` is pasted in before it is compiled, which lets it return part of an array.

All of them switch off Numba's reference counting: an array passed to a function then costs no
atomic operation, and in return compiled code may not allocate.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from gbt.kernels.runtime import cache, helpers, internals, interpreter, loops, pool, threads
from gbt.kernels.runtime.compiler import Job, compiling
from gbt.kernels.runtime.threads import this_thread


class kernel:
    """A function that is compiled on first use. The pool's threads share its `prange` loops.

    `effort` is about the seconds that compiling it takes, so that the slowest can be started first.
    """

    def __init__(self, function: Any, effort: float = 0.5) -> None:
        self.function, self.effort, self.__doc__ = function, effort, function.__doc__
        self._is_parallel = loops.can_share(function)
        self._entries: dict[Any, Callable[..., Any]] = {}  # compiled code, by variant
        self._absent: set[Any] = set()  # the variants that the cache did not have

    def job(self, signature: tuple[Any, ...]) -> Job:
        rewrite = loops.with_shared_loops if self._is_parallel else None
        return Job(self.function, signature, self.effort, rewrite)

    def __call__(self, *args: Any) -> Any:
        """Call with any types. An array's type is told by its dtype, shape and flags."""
        return self.unchecked(*args, variant=tuple(map(_type_of, args)))

    def unchecked(self, *args: Any, variant: Any = None) -> Any:
        """Call with the argument types of the first call, which saves 10 µs of looking at them.

        Only for arguments that gbt allocates itself, with the same types for each `variant`.
        """
        entry = self._entries.get(variant)
        is_checked = cache.config.BOUNDSCHECK
        if entry is None or this_thread.interprets or is_checked:
            entry = self._find(variant, args)
            if entry is None:
                return interpreter.run(self.function, *args)
        if not self._is_parallel:
            return entry(*args)
        # Only the calling thread can report an index that is out of bounds, so it does every task.
        if this_thread.n_tasks == 1 or is_checked:
            return entry(pool.NO_THREADS, *args)
        return threads.run_on_pool(entry, args)

    def _find(self, variant: Any, args: tuple[Any, ...]) -> Callable[..., Any] | None:
        """The compiled code, if it is at hand or is worth waiting for."""
        if this_thread.interprets and this_thread.rehearsed is None:
            return None
        is_tiny = interpreter.is_quicker(args)
        if is_tiny and variant in self._absent and not this_thread.interprets:
            return None
        with compiling():
            all_args = (pool.NO_THREADS, *args) if self._is_parallel else args
            job = self.job(tuple(map(numba.typeof, all_args)))
            if this_thread.rehearsed is not None:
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
        return entry


def _type_of(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_type_of, value))
    flags = getattr(value, "flags", None)
    return type(value) if flags is None else (value.dtype, value.ndim, flags.num)


def slow_kernel(effort: float) -> Callable[[Any], kernel]:
    return partial(kernel, effort=effort)


def loop(function: Callable[..., Any]) -> Any:
    return interpreter.register(internals.inner_function(function))


def inline(function: Callable[..., Any]) -> Any:
    return interpreter.register(internals.inner_function(function, forceinline=True))


def view(function: Callable[..., Any]) -> Any:
    pasted = internals.njit(inline="always", **internals.KERNEL_OPTIONS)(function)
    return interpreter.register(pasted)
