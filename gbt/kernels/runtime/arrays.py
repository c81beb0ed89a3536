"""The small tools that kernels are written with."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime.intrinsics import bits_float, float_bits
from gbt.kernels.runtime.jit import inline

# Numba tests every signed index for being negative, since Python counts those from the end.
# `u(index)` makes it unsigned and so spares that test, which matters in the innermost loops.
u: Callable[..., Any] = numba.uint64
# `signed(value)` is a plain int64. A `prange` counter needs it, because it is unsigned, and Numba
# makes a float of unsigned plus signed. So does a constant in a tuple, which has a type of its own.
signed: Callable[..., Any] = numba.int64
# A `range` whose iterations are shared among threads. `loops.py` has the rules for its body.
prange: Callable[..., Any] = numba.prange

CACHE_LINE = 64  # bytes


def aligned(shape: tuple[int, ...], dtype: type = np.int64) -> np.ndarray:
    """An empty array that starts on a cache line, for Python to hand to a kernel."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


@inline
def share(size: int, task: int, tasks: int) -> tuple[int, int]:
    """The range of `size` items that falls to one of `tasks` equal tasks."""
    return size * task // tasks, size * (task + 1) // tasks


@inline
def bisect(ascending: np.ndarray, start: int, stop: int, value: int) -> int:
    """The first place in the range that holds at least `value`, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        if ascending[u(middle)] < value:
            start = middle + 1
        else:
            stop = middle
    return start


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """`target[:] = source`, for which Numba would allocate a buffer in case they overlap."""
    for k in range(len(source)):
        target[k] = source[k]


@inline
def fill(target: np.ndarray, value: float) -> None:
    for k in range(len(target)):
        target[k] = value


@inline
def kept(value: float, condition: bool) -> float:
    """`value if condition else 0.0`, without a branch for the processor to guess wrongly.

    The negative of a true condition has every bit set, and that of a false one has none.
    """
    return bits_float(float_bits(value) & -signed(condition))
