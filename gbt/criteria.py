"""Split criteria, compiled to C functions that the scan calls by address."""

import math
import types
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from gbt.kernels import impurity
from gbt.kernels.jit import cached
from gbt.part import check_choice

_SIGNATURE = numba.float64(numba.types.CPointer(numba.float64), numba.int64)
FOR_CLASSES = {
    "gini": impurity.gini,
    "entropy": impurity.information_gain,
    "gain_ratio": impurity.gain_ratio,
}
FOR_GRADIENTS = ("newton", "variance", "squared_error")  # one formula, when h = 1 and λ = 0
_compiled: dict[Any, Any] = {}  # an address is valid only while its function lives


@cache
def _built_in(name: str) -> Any:
    return cached(numba.cfunc(_SIGNATURE, cache=True, error_model="numpy"), FOR_CLASSES[name])


def _try_in_python(function: Callable[..., float], name: str, n_classes: int) -> None:
    """An exception in compiled code is lost, so give it the chance to happen here."""
    random = np.random.default_rng(0)
    for size in 0.01, 1.0, 1e3, 1e6:
        for _ in range(4):
            sums = size * random.uniform(0.1, 1, (2, n_classes or 2))
            if not n_classes:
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


def _wrap(function: Any, for_classes: bool) -> Any:
    gain = numba.njit(error_model="numpy", forceinline=True)(function)

    def of_classes(sums: Any, size: int) -> float:
        both = numba.carray(sums, (2, size))
        try:
            return gain(both[0], both[1])
        except Exception:
            return np.nan  # the scan counts these, and training stops with an error

    def of_gradients(sums: Any, size: int) -> float:
        try:
            return gain(sums[0], sums[1], sums[2], sums[3])
        except Exception:
            return np.nan

    return numba.cfunc(_SIGNATURE)(of_classes if for_classes else of_gradients)


def compile_criterion(criterion: Any, n_classes: int) -> int:
    """The address of the criterion; 0 stands for the Newton gain, which the scan holds itself."""
    if not callable(criterion):
        check_choice("criterion", criterion, FOR_CLASSES if n_classes else FOR_GRADIENTS)
        return _built_in(criterion).address if n_classes else 0
    function = getattr(criterion, "py_func", criterion)
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, types.FunctionType):
        raise ValueError(f"criterion must be a plain function that Numba can compile; got {name}")
    # Numba freezes the outside values that a function reads, so they are part of its identity.
    read = [function.__globals__.get(own) for own in function.__code__.co_names]
    read += [cell.cell_contents for cell in function.__closure__ or ()]
    identity = function.__code__, repr(read), repr(function.__defaults__), n_classes
    if identity not in _compiled:
        _try_in_python(function, name, n_classes)
        try:
            _compiled[identity] = _wrap(function, n_classes > 0)
        except NumbaError as error:
            raise ValueError(f"Numba cannot compile criterion {name}: {error}") from None
    return _compiled[identity].address
