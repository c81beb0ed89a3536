"""The training values that lie next to a threshold. Any number between them says the same."""

from typing import NamedTuple

import numpy as np

from gbt.data.layout import Layout, ragged_range
from gbt.kernels.data.extremes import HIGH, LOW, find_neighbours
from gbt.kernels.types import Floats, Ints, Records


class Neighbours(NamedTuple):
    """Feature f has the ascending `values[starts[f]:stops[f]]`.

    They are at least all the values that can lie next to one of its thresholds.
    """

    starts: Ints
    stops: Ints
    values: Floats

    @classmethod
    def of_sorted(cls, layout: Layout) -> "Neighbours":
        """From a layout that has a cell for each distinct value."""
        starts = layout.features["first"].copy()
        return cls(starts, starts + layout.features["size"], layout.values)

    @classmethod
    def of_bins(cls, layout: Layout, extremes: Floats) -> "Neighbours":
        """From the least and the greatest value in each cell. An empty cell has none."""
        sizes = layout.features["size"]
        by_bin = extremes[ragged_range(layout.features["first"], sizes)]
        is_filled = by_bin[:, LOW] <= by_bin[:, HIGH]
        before = 2 * np.append(0, is_filled.cumsum())
        bounds = before[np.append(0, sizes.cumsum())]
        return cls(bounds[:-1], bounds[1:], by_bin[is_filled].ravel())

    def around(self, nodes: Records) -> Floats:
        """[node, LOW or HIGH] the nearest value at or below its threshold, and the next above."""
        nearest = np.empty((len(nodes), 2))
        find_neighbours.unchecked(nodes, self.starts, self.stops, self.values, nearest)
        return nearest


def narrowest(ranges: list[Floats]) -> Floats:
    """The nearest values on any machine, from each machine's own."""
    stacked = np.stack(ranges)
    return np.column_stack([stacked[..., LOW].max(axis=0), stacked[..., HIGH].min(axis=0)])


def widest(ranges: list[Floats]) -> Floats:
    """Each cell's extremes over all tasks or machines, from the extremes that each one found."""
    stacked = np.stack(ranges)
    return np.column_stack([stacked[..., LOW].min(axis=0), stacked[..., HIGH].max(axis=0)])
