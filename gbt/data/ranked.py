"""Each row's rank in each column, for nodes that sort only what they need.

This is a shortcut. The plain search hands every sorted column, or a histogram of every column,
from each node to its children. That is wasted work in two cases:

- A forest's node searches only the few columns that it drew. It is quicker to sort those afresh.
- In a large node, `bin_screen` can rule out most rows before any is sorted.

Sorting ranks is much quicker than sorting floats, because they are small integers.
"""

import math
from typing import NamedTuple

import numpy as np

from gbt.data.bins import Binned
from gbt.data.edges import VALUES_FOR_THREADS
from gbt.data.layout import Layout
from gbt.data.presort import Presorted
from gbt.kernels.records import NARROW, ROW
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.kernels.search.shortcuts.bin_screen import BINS, FEW_VALUES, GROUP
from gbt.kernels.types import Bytes, Indices, UInt16s, UInt32s


class Ranked(NamedTuple):
    layout: Layout
    ranks: Bytes | UInt32s  # [feature, row] the row's bin
    local_bins: int = 0  # as in `Presorted`
    codes: UInt16s | None = None  # see `with_codes`

    @property
    def has_sets(self) -> bool:
        """Whether a split can be a set of categories."""
        return bool(self.layout.features["categorical"].any())


def from_bins(binned: Binned) -> Ranked | None:
    """Use the stored bins as ranks. That needs a column of bytes for each feature, or else None."""
    features = binned.layout.features
    has_bundles = len(binned.groups) < len(features)
    if has_bundles or (features["storage"] != NARROW).any():
        return None
    return Ranked(binned.layout, binned.bins.narrow_columns)


def from_sorted(presorted: Presorted, n_rows: int) -> Ranked | None:
    """Read the ranks off the sorted entries. A sparse table would become dense, so it gets None."""
    layout, entries, starts, local_bins = presorted
    n_features = len(layout.features)
    if 4 * len(entries) < n_rows * n_features:
        return None
    ranks = np.empty((n_features, n_rows), np.uint32)

    def fill_column(f: int) -> None:
        feature = layout.features[f]
        column = entries[starts[f] : starts[f + 1]]
        ranks[f] = max(feature["implied"], 0)  # for the rows that have no entry
        ranks[f, column & ROW] = (column >> 32) - feature["first"]

    thread_map(fill_column, range(n_features), n_rows > VALUES_FOR_THREADS)
    return Ranked(layout, ranks, local_bins)


def suits_codes(presorted: Presorted, n_rows: int) -> bool:
    """Whether `bin_screen` would pay on this table. It does not on a narrow or a sparse one."""
    n_values = presorted.layout.features["size"]
    is_wide = len(n_values) >= 6
    is_dense = len(presorted.entries) >= 0.8 * n_rows * len(n_values)
    is_exact = presorted.layout.exact and not presorted.local_bins
    return is_exact and is_wide and is_dense


def with_codes(ranked: Ranked) -> Ranked:
    """Add the coarse bins that `bin_screen` sums, as `codes[group, row, feature of the group]`.

    Features are stored in groups, side by side, so that one pass over a node's rows serves a whole
    group. There are enough groups to give every thread some.
    """
    n_features, n_rows = ranked.ranks.shape
    n_groups = max(math.ceil(n_features / GROUP), min(this_thread.n_tasks, n_features // 3))
    width = math.ceil(n_features / n_groups)
    codes = np.zeros((math.ceil(n_features / width), n_rows, width), np.uint16)

    def fill_group(group: int) -> None:
        first = group * width
        for f in range(first, min(first + width, n_features)):
            n_values = ranked.layout.features["size"][f]
            codes[group, :, f - first] = _coarse_codes(ranked.ranks[f].astype(np.intp), n_values)

    thread_map(fill_group, range(len(codes)), n_rows > VALUES_FOR_THREADS)
    return ranked._replace(codes=codes)


def _coarse_codes(ranks: Indices, n_values: int) -> Indices:
    """Return each row's coarse bin in one column. A column of few values has a bin for each."""
    if n_values <= FEW_VALUES:
        return ranks
    # The bins narrow towards the column's ends, where a few rows can gain much by themselves.
    shares = np.sin(np.linspace(0, np.pi / 2, BINS + 1)) ** 2
    widths = np.diff((shares * n_values).round().astype(int))
    widths = np.append(widths, 1)  # The missing values have the last rank, and a bin for it.
    code_of_rank = np.repeat(np.arange(BINS + 1, dtype=np.uint16), widths)
    return code_of_rank[ranks]
