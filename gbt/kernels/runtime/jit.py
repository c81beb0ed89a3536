"""The decorators that make kernels, and the choice between compiling one and interpreting it.

`kernel` is called from Python, `loop` from kernels, and `inline` is pasted into its caller.
A `view` is pasted in before it is compiled, which lets it return part of an array.

All of them switch off Numba's reference counting (`_nrt=False`): an array passed to a function
then costs no atomic operation, and in return compiled code may not allocate.
"""

import types
from collections.abc import Callable
from typing import Any

import numba

from gbt.kernels.runtime import cache, compiler, interpreter
from gbt.kernels.runtime.compiler import Job
from gbt.kernels.runtime.threads import crowding, team

_numba: Any = numba  # its type stubs lack the options that gbt needs
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": compiler.InnerCompiler}


class kernel:
    """A function compiled with `parallel=True`, and its serial twin; each on first use.

    One with no `prange` has only the serial form. `effort` is about the seconds that compiling
    it takes, so that the slowest can be started first.
    """

    def __init__(self, function: Any, effort: float = 0.5) -> None:
        self.function, self.effort, self.__doc__ = function, effort, function.__doc__
        self._is_parallel = "prange" in function.__code__.co_names
        self._dispatchers: dict[bool, Any] = {}
        self._entries: dict[Any, Callable[..., Any]] = {}
        self._absent: set[Any] = set()  # those that the cache did not have

    def dispatcher(self, parallel: bool) -> Any:
        if parallel not in self._dispatchers:
            source = self.function
            twin = types.FunctionType(source.__code__, source.__globals__, source.__name__)
            twin.__qualname__ = source.__qualname__ + ("" if parallel else "_serial")
            made = _numba.njit(parallel=parallel, nogil=True, **_OPTIONS)(twin)
            made._cache = cache.Cache(twin)
            self._dispatchers.setdefault(parallel, made)
        return self._dispatchers[parallel]

    def __call__(self, *args: Any) -> Any:
        """Call with any types. An array's type is told by its dtype, shape and flags."""
        return self.unchecked(*args, variant=tuple(map(_type_of, args)))

    def unchecked(self, *args: Any, variant: Any = None) -> Any:
        """Call with the argument types of the first call, which saves 10 µs of looking at them.

        Only for arguments that gbt allocates itself, with the same types for each `variant`.
        """
        key = self._is_parallel and team.has_cores, variant
        entry = self._entries.get(key)
        if entry is None or team.interprets or _numba.config.BOUNDSCHECK:
            entry = self._find(key, args)
        if key[0] and team.size > 1:
            crowding.check()
        return entry(*args)

    def _find(self, key: tuple[bool, Any], args: tuple[Any, ...]) -> Callable[..., Any]:
        """The compiled code if it is at hand or is worth waiting for; otherwise plain Python."""
        if team.interprets and team.rehearsed is None:
            return interpreter.entry(self.function)
        quicker = interpreter.is_quicker(args)
        if quicker and key in self._absent and not team.interprets:
            return interpreter.entry(self.function)
        job = Job(self, key[0], tuple(map(numba.typeof, args)))
        if team.rehearsed is not None:
            team.rehearsed.append(job)
            return interpreter.entry(self.function)
        if not job.load():
            if quicker:
                self._absent.add(key)
                return interpreter.entry(self.function)
            compiler.compile_ahead(job)
        entry = job.compile()
        if self._entries.setdefault(key, entry) is not entry:
            raise TypeError(f"{self.function.__name__} was called with new argument types")
        return entry


def _type_of(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_type_of, value))
    flags = getattr(value, "flags", None)
    return type(value) if flags is None else (value.dtype, value.ndim, flags.num)


def slow_kernel(effort: float) -> Callable[[Any], kernel]:
    return lambda function: kernel(function, effort)


def _inner(function: Callable[..., Any], is_pasted: bool) -> Any:
    """Numba would compile it again for each constant that it is given. LLVM folds those anyway."""
    made = _numba.njit(forceinline=is_pasted, **_INNER)(function)
    made.get_call_template = lambda args, named: type(made).get_call_template(
        made, tuple(map(_numba.types.unliteral, args)), named
    )
    return interpreter.register(made)


def loop(function: Callable[..., Any]) -> Any:
    return _inner(function, False)


def inline(function: Callable[..., Any]) -> Any:
    return _inner(function, True)


def view(function: Callable[..., Any]) -> Any:
    return interpreter.register(_numba.njit(inline="always", **_OPTIONS)(function))
