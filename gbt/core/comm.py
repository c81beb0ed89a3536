"""How machines combine what they hold. On one machine there is nothing to combine."""

from functools import reduce
from typing import TypeVar

import numpy as np

Value = TypeVar("Value")


class Comm:
    """A communicator, as in MPI: `gather` is its all-gather, and `sum` its all-reduce.

    Every machine must make the same calls in the same order. This class serves a single machine,
    and `gbt.dask` has a subclass for several.
    """

    rank = 0  # this machine's number
    size = 1  # how many machines there are

    def gather(self, value: Value) -> list[Value]:
        """Return every machine's value, in order of rank."""
        return [value]

    def sum(self, array: np.ndarray) -> np.ndarray:
        """Return the elementwise sum of every machine's array."""
        return reduce(np.add, self.gather(array))


LOCAL = Comm()
