"""Each row's bin in each column, for nodes that sort what they need for themselves."""

from typing import NamedTuple

import numpy as np

from gbt.data.bins import Binned
from gbt.data.layout import Layout
from gbt.data.presort import Presorted
from gbt.kernels.records import NARROW, ROW
from gbt.kernels.runtime.threads import this_thread, thread_map
from gbt.kernels.search.bin_screen import BINS, FEW_VALUES, GROUP


class Ranked(NamedTuple):
    layout: Layout
    ranks: np.ndarray  # [feature, row] uint8 or uint32
    local_bins: int = 0
    codes: np.ndarray | None = None  # see `Coarse`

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


def suits_codes(presorted: Presorted, n_rows: int) -> bool:
    """Not a narrow or sparse table, nor one with so many ties that counting them takes long."""
    layout, entries, _, local_bins = presorted
    sizes = layout.features["size"]
    is_full = len(sizes) >= 6 and len(entries) >= 0.8 * n_rows * len(sizes)
    is_tied = np.mean((sizes > FEW_VALUES) & (2 * sizes < n_rows)) > 0.5
    return layout.exact and is_full and not (is_tied or local_bins)


def with_codes(ranked: Ranked) -> Ranked:
    """The bins narrow towards a column's ends, where a few rows can gain much on their own."""
    n_features, n_rows = ranked.ranks.shape
    n_groups = max(-(-n_features // GROUP), min(this_thread.n_tasks, n_features // 3))
    width = -(-n_features // n_groups)
    codes = np.zeros((-(-n_features // width), n_rows, width), np.uint16)
    shares = np.sin(np.linspace(0, np.pi / 2, BINS + 1)) ** 2

    def encode(f: int) -> np.ndarray:
        ranks, size = ranked.ranks[f].astype(np.intp), ranked.layout.features["size"][f]
        if size <= FEW_VALUES:
            return 2 * ranks
        widths = np.append(np.diff((shares * size).round().astype(int)), 1)
        table = np.repeat(np.arange(0, 2 * BINS + 1, 2, dtype=np.uint16), widths)
        return (table + (np.bincount(ranks, minlength=size + 1) > 1))[ranks]

    def fill_group(group: int) -> None:
        for j, f in enumerate(range(n_features)[group * width :][:width]):
            codes[group, :, j] = encode(f)

    thread_map(fill_group, range(len(codes)), n_rows > 8000)
    return ranked._replace(codes=codes)
