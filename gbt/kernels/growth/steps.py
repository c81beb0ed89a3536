"""The growth loop's one way to have nodes split and searched, whoever does that."""

from typing import NamedTuple, Protocol

from gbt.kernels.runtime.intrinsics import Packed
from gbt.kernels.runtime.jit import either_way
from gbt.kernels.search.histogram_step import histogram_step
from gbt.kernels.search.sorted_step import sorted_step
from gbt.kernels.types import Bools, Ints


class PythonSplitter(Protocol):
    """A `gbt.growth.splitter.Splitter`, which may have other machines to talk to in each step."""

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None: ...


class Steps(NamedTuple):
    """Just one of these is not None. A compiled loop has the arrays of its step, packed."""

    on_histograms: Packed | None
    on_sorted: Packed | None
    in_python: PythonSplitter | None


@either_way
def _advance(
    on_histograms: Packed | None,
    on_sorted: Packed | None,
    in_python: PythonSplitter | None,
    phases: int,
    parents: Ints,
    nodes: Ints,
    drawn: Bools,
) -> None:
    """Numba leaves out the code under `is not None` only if it tests an argument."""
    if on_histograms is not None:
        histogram_step(phases, parents, nodes, drawn, on_histograms)
    if on_sorted is not None:
        sorted_step(phases, parents, nodes, drawn, on_sorted)
    if in_python is not None:
        in_python.advance(phases, parents, nodes, drawn)


@either_way
def advance(steps: Steps, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
    """Split `parents` into `nodes`, and find the best split of each on its `drawn` columns."""
    on_histograms, on_sorted, in_python = steps
    _advance(on_histograms, on_sorted, in_python, phases, parents, nodes, drawn)
