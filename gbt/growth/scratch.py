"""Histograms that several models share, since a thread grows only one tree at a time."""

import math
import threading

from gbt.core.memory import reserved
from gbt.kernels.search.histogram_pool import Pool
from gbt.kernels.types import Ints

SLACK = 1.25  # The next model may need a little more, and room that is never written costs nothing.


class SharedScratch(threading.local):
    """Each thread has its own arrays. What a tree leaves in them is gone when the next begins."""

    def __init__(self) -> None:
        self.arrays: dict[str, Ints] = {}

    def lend_to(self, pool: Pool) -> Pool:
        """The pool with this thread's histograms in place of its own, which are never written."""
        return pool._replace(
            hists=self._array("hists", pool.hists.shape),
            partial_hists=self._array("partial_hists", pool.partial_hists.shape),
        )

    def _array(self, name: str, shape: tuple[int, ...]) -> Ints:
        size = math.prod(shape)
        if name not in self.arrays or len(self.arrays[name]) < size:
            self.arrays[name] = reserved((math.ceil(SLACK * size),))
        return self.arrays[name][:size].reshape(shape)
