"""Give every bin of every feature its cell (see `gbt.kernels.records`)."""

from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.kernels.records import FEATURE


class Layout(NamedTuple):
    features: np.ndarray  # FEATURE
    values: np.ndarray  # [cell] its own value if `exact`, and otherwise its upper edge
    exact: bool

    def values_of(self, f: int) -> np.ndarray:
        """The `values` of one feature's bins, without the missing one."""
        first, size = self.features[["first", "size"]][f]
        return self.values[first : first + size]


def describe_features(data: Data, sizes: np.ndarray) -> np.ndarray:
    """Features of `sizes` bins, with their cells one after another and no bin implied."""
    features = np.zeros(data.n_features, FEATURE)
    features["size"], features["categorical"] = sizes, data.categorical
    features["missing"], features["implied"] = np.where(data.has_missing, sizes, -1), -1
    features["first"] = cell_counts(features).cumsum() - cell_counts(features)
    return features


def cell_counts(features: np.ndarray) -> np.ndarray:
    return features["size"] + (features["missing"] >= 0)


def ragged_range(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """range(start, start + size) for each pair, end to end."""
    return np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())


def binned_layout(
    data: Data, features: np.ndarray, edges: Edges, n_cells: int, implied: np.ndarray
) -> Layout:
    """Put the edges in their cells, and find the bin of the absent value where it is `implied`."""
    values, absent = np.full(n_cells, np.inf), data.table.absent
    values[ragged_range(features["first"], features["size"])] = edges.values
    below = edges.values < np.repeat(absent, features["size"])
    bins = np.add.reduceat(below, edges.starts[:-1], dtype=np.int64)
    features["implied"] = np.where(
        implied, np.where(np.isnan(absent), features["missing"], bins), -1
    )
    return Layout(features, values, False)
