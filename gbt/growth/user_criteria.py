"""Compile a criterion that the user wrote, as it is at this moment.

It has one of two forms. With `n_statistics` > 0 it takes two arrays of that length, `(left,
right)`. With 0 it takes four numbers, `(g_left, h_left, g_right, h_right)`.

Numba freezes whatever a function reads: globals, the attributes of modules, and other functions.
In a notebook those change from one fit to the next. So each fit takes a *snapshot* of them all,
and reuses compiled code only if the snapshot's *fingerprint* is one that it has seen.
"""

import ctypes
import math
import pickle
from collections.abc import Callable, Hashable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError

from gbt.kernels.runtime.callbacks import Callback, CFunction, c_function
from gbt.kernels.types import Floats

Gain = Callable[..., float]
LIBRARIES = ("numpy", "math", "cmath", "numba", "operator", "scipy")  # Nobody edits these.

# An address is valid only while its function lives, so these are never dropped.
_compiled: dict[Hashable, CFunction] = {}


def callback_for(criterion: Gain, n_statistics: int, tries_first: bool) -> Callback:
    """The criterion as the scan calls it. With `tries_first`, it is first run on made-up sums."""
    function = getattr(criterion, "py_func", criterion)  # It may have been decorated by Numba.

    def as_python(sums: Floats, size: int) -> float:
        both_sides = sums[: 2 * size].copy()
        return function(*(both_sides.reshape(2, size) if n_statistics else both_sides))

    callback = Callback(as_python, lambda: _compile(function, n_statistics, tries_first))
    # Compile it now, even for a tiny job, so that what Numba refuses is refused on any data.
    callback.address()
    return callback


def _compile(function: Gain, n_statistics: int, tries_first: bool) -> CFunction:
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, FunctionType):
        raise ValueError(f"criterion must be a plain function that Numba can compile; got {name}")
    gain, fingerprint = _snapshot(function, set())
    key = fingerprint, n_statistics
    if key not in _compiled:
        if tries_first:
            _try_in_python(function, name, n_statistics)
        try:
            _compiled[key] = _as_c_function(gain, takes_arrays=n_statistics > 0)
        except NumbaError as error:
            raise ValueError(f"Numba cannot compile criterion {name}: {error}") from None
    return _compiled[key]


def _try_in_python(function: Gain, name: str, n_classes: int) -> None:
    """An exception in compiled code loses its message, so give it the chance to happen here."""
    random = np.random.default_rng(0)
    for size in 0.01, 1.0, 1e3, 1e6:
        for _ in range(4):
            sums = size * random.uniform(0.1, 1, (2, n_classes or 2))
            if not n_classes:  # G may be negative, unlike H or a class's weight.
                sums[:, 0] *= random.choice([-1, 1], 2)
            arguments = sums if n_classes else sums.ravel().tolist()
            try:
                gain = float(function(*arguments))
            except Exception as error:
                takes = "left, right" if n_classes else "g_left, h_left, g_right, h_right"
                raise ValueError(
                    f"criterion {name}({takes}) must return a number, but for {sums.tolist()} "
                    f"it raised {type(error).__name__}: {error}"
                ) from error
            if math.isnan(gain):
                raise ValueError(f"criterion {name} returned NaN for {sums.tolist()}")


def _as_c_function(gain: Gain, takes_arrays: bool) -> CFunction:
    """A C function cannot raise. It returns NaN, which the scan counts and the grower reports."""

    def of_arrays(sums: "ctypes._Pointer[ctypes.c_double]", size: int) -> float:
        both_sides = numba.carray(sums, (2, size))
        try:
            return gain(both_sides[0], both_sides[1])
        except Exception:
            return np.nan

    def of_numbers(sums: "ctypes._Pointer[ctypes.c_double]", size: int) -> float:
        try:
            return gain(sums[0], sums[1], sums[2], sums[3])
        except Exception:
            return np.nan

    return c_function(of_arrays if takes_arrays else of_numbers)


class Snapshot(NamedTuple):
    value: Any  # a copy for Numba to freeze; a criterion may read a value of any type
    fingerprint: Hashable  # This differs for any edited version.


def _snapshot(value: object, names: set[str], outer: tuple[object, ...] = ()) -> Snapshot:
    """`names` are those that the reading function uses. `outer` are the values that led here."""
    if any(value is earlier for earlier in outer):  # as when a function calls itself
        return Snapshot(value, None)
    outer = (*outer, value)
    if isinstance(value, ModuleType) and value.__name__.split(".")[0] not in LIBRARIES:
        return _snapshot_of_module(value, names, outer)
    if isinstance(value, np.ndarray):
        return Snapshot(value, pickle.dumps(value))
    if isinstance(value, tuple):
        return Snapshot(value, tuple(_snapshot(item, names, outer).fingerprint for item in value))
    function = getattr(value, "py_func", value)
    if isinstance(function, FunctionType) and not str(function.__module__).startswith("numpy"):
        return _snapshot_of_function(function, outer)
    return Snapshot(value, repr(value))


def _snapshot_of_module(module: ModuleType, names: set[str], outer: tuple[object, ...]) -> Snapshot:
    """A new module that has just the attributes that may be read."""
    copy = ModuleType(module.__name__)
    fingerprints = []
    for name in sorted(names & vars(module).keys()):
        attribute = _snapshot(vars(module)[name], names, outer)
        setattr(copy, name, attribute.value)
        fingerprints.append((name, attribute.fingerprint))
    return Snapshot(copy, tuple(fingerprints))


def _snapshot_of_function(function: FunctionType, outer: tuple[object, ...]) -> Snapshot:
    """The same code around snapshots of its defaults, globals and closure, ready to compile."""
    code = function.__code__
    names = _names_in(code)
    defaults = _snapshot(function.__defaults__, names, outer)
    read_globals = {
        name: _snapshot(function.__globals__[name], names, outer)
        for name in sorted(names & function.__globals__.keys())
    }
    closure = [_snapshot(cell.cell_contents, names, outer) for cell in function.__closure__ or ()]

    scope = {"__name__": function.__module__}
    scope |= {name: snapshot.value for name, snapshot in read_globals.items()}
    cells = tuple(CellType(snapshot.value) for snapshot in closure)
    copy = FunctionType(code, scope, None, defaults.value, cells)
    jitted = numba.njit(error_model="numpy", forceinline=True, boundscheck=True)(copy)
    parts = [defaults, *read_globals.values(), *closure]
    return Snapshot(jitted, (code, tuple(part.fingerprint for part in parts)))


def _names_in(code: CodeType) -> set[str]:
    """The globals and attributes that some code names, with those of the functions inside it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names
