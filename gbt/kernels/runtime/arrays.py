"""What kernels are written with."""

import math
from typing import Any

import numba
import numpy as np

from gbt.kernels.runtime.intrinsics import bits_float, float_bits
from gbt.kernels.runtime.jit import inline

Array = Any  # a NumPy array, as Numba sees it
Record = Any  # one element of a structured array; kernels read and write its fields in place

# An unsigned index spares the test for a negative one, which matters in the innermost loops.
u: Any = numba.uint64
prange: Any = numba.prange
# A `prange` counter is unsigned, and a literal in a tuple is a type of its own: make either an int.
signed: Any = numba.int64


def aligned(shape: tuple[int, ...], dtype: type = np.int64) -> Array:
    """An empty array that starts on a cache line, for Python to hand to a kernel."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@inline
def share(size: int, task: int, tasks: int) -> tuple[int, int]:
    """The range of `size` items that falls to one of `tasks` equal tasks."""
    return size * task // tasks, size * (task + 1) // tasks


@inline
def bisect(ascending: Array, start: int, stop: int, value: int) -> int:
    """The first place in the range that holds at least `value`, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if ascending[u(middle)] < value else (start, middle)
    return start


@inline
def copy(source: Array, target: Array) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inline
def fill(target: Array, value: float) -> None:
    for k in range(len(target)):
        target[k] = value


@inline
def kept(value: float, condition: bool) -> float:
    """The value or 0, without a branch for the processor to guess wrongly."""
    return bits_float(float_bits(value) & -signed(condition))
