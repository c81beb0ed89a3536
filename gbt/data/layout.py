"""Give every bin of every feature its cell. `gbt.kernels.records` draws the line of cells."""

from typing import NamedTuple

import numpy as np

from gbt.data.checked import Data
from gbt.data.edges import Edges
from gbt.kernels.records import FEATURE
from gbt.kernels.types import Bools, Floats, Indices, Ints, Records


class Layout(NamedTuple):
    features: Records  # FEATURE [feature]
    values: Floats  # [cell] the bin's one value if `exact`, and otherwise its upper edge
    exact: bool  # whether each distinct value has a bin to itself

    def values_of(self, feature: int) -> Floats:
        """Return the `values` of one feature's bins, without the bin for missing values."""
        first, size = self.features[["first", "size"]][feature]
        return self.values[first : first + size]


def describe_features(data: Data, sizes: Indices) -> Records:
    """Describe features of `sizes` bins, whose cells follow one another, with no bin implied."""
    features = np.zeros(data.n_features, FEATURE)
    features["size"] = sizes
    features["categorical"] = data.categorical
    features["missing"] = np.where(data.has_missing, sizes, -1)  # That bin comes after the others.
    features["implied"] = -1
    n_cells = cell_counts(features)
    features["first"] = n_cells.cumsum() - n_cells
    return features


def cell_counts(features: Records) -> Ints:
    """Count each feature's cells: its bins, and one more if it has missing values."""
    return features["size"] + (features["missing"] >= 0)


def ragged_range(starts: Indices, sizes: Indices) -> Ints:
    """Return `range(start, start + size)` for each start and size, laid end to end."""
    sizes_before = sizes.cumsum() - sizes
    return np.repeat(starts - sizes_before, sizes) + np.arange(sizes.sum())


def binned_layout(
    data: Data, features: Records, edges: Edges, n_cells: int, has_implied_bin: Bools
) -> Layout:
    """Put the edges in their cells, and write the implied bins into `features`.

    A feature's implied bin is the one into which its absent value falls.
    """
    values = np.full(n_cells, np.inf)
    values[ragged_range(features["first"], features["size"])] = edges.values

    absent = data.table.absent
    is_below_absent = edges.values < np.repeat(absent, features["size"])
    edges_below = np.add.reduceat(is_below_absent, edges.starts[:-1], dtype=np.int64)
    absent_bins = np.where(np.isnan(absent), features["missing"], edges_below)
    features["implied"] = np.where(has_implied_bin, absent_bins, -1)
    return Layout(features, values, exact=False)
