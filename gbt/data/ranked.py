"""Each row's bin in each column, for forests whose nodes each draw only a few of the columns."""

from typing import NamedTuple

import numpy as np

from gbt.data.bins import Binned
from gbt.data.layout import Layout
from gbt.data.presort import Presorted
from gbt.kernels.records import NARROW, ROW
from gbt.kernels.runtime.threads import thread_map


class Ranked(NamedTuple):
    layout: Layout
    ranks: np.ndarray  # [feature, row] uint8 or uint32
    local_bins: int = 0

    @property
    def has_sets(self) -> bool:
        return bool(self.layout.features["categorical"].any())


def from_bins(binned: Binned) -> Ranked | None:
    """None unless each feature has a column of bytes to itself. They are then in order."""
    features = binned.layout.features
    if len(binned.groups) < len(features) or (features["storage"] != NARROW).any():
        return None
    return Ranked(binned.layout, binned.bins.narrow_columns)


def from_sorted(presorted: Presorted, n_rows: int) -> Ranked | None:
    """None for a sparse table, which this would make dense."""
    layout, entries, starts, local_bins = presorted
    if 4 * len(entries) < n_rows * len(layout.features):
        return None
    ranks = np.empty((len(layout.features), n_rows), np.uint32)

    def scatter(f: int) -> None:
        column, feature = entries[starts[f] : starts[f + 1]], layout.features[f]
        ranks[f] = max(feature["implied"], 0)
        ranks[f, column & ROW] = (column >> 32) - feature["first"]

    thread_map(scatter, range(len(ranks)), n_rows > 8000)
    return Ranked(layout, ranks, local_bins)
