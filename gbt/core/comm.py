"""How machines combine what they hold. On one machine there is nothing to combine."""

from functools import reduce
from typing import Any

import numpy as np


class Comm:
    """All-gather and all-reduce. Every machine must make the same calls in the same order."""

    rank = 0
    size = 1

    def gather(self, value: Any) -> list[Any]:
        """Every machine's value, in order of rank."""
        return [value]

    def sum(self, array: np.ndarray) -> np.ndarray:
        return reduce(np.add, self.gather(array))


LOCAL = Comm()
