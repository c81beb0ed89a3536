"""The one pass over the rows that `gbt.objectives.distances` needs."""

from gbt.kernels.runtime.arrays import kept
from gbt.kernels.runtime.jit import kernel
from gbt.kernels.types import Floats


@kernel
def add_distances(
    g: Floats, excess: Floats, below: float, above: float, most: float, usual: float
) -> None:
    """Add up to ±`most` to each g that is `below` or `above`: half of it at twice the usual excess.

    A row that is on its target pulls neither way. Where y has a floor, most rows are.
    """
    for row in range(len(g)):
        is_level = (g[row] == below) | (g[row] == above)
        added = kept(most, is_level) * excess[row] / (abs(excess[row]) + 2 * usual)
        g[row] = kept(g[row] + added, excess[row] != 0)
