"""Write the entries of sorted columns. An entry is `cell << 32 | row`: see `gbt.data.presort`."""

from gbt.kernels.records import ROW, Feature
from gbt.kernels.runtime.arrays import prange, u
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Ints, Records


@kernel
def rank_column(
    values: Floats,
    rows: Ints,
    absent: float,
    has_absent: bool,
    n_categories: int,
    distinct: Floats,
    entries: Ints,
) -> tuple[int, int]:
    """Give each distinct value of a sorted column a bin, and write entries of `bin << 32 | row`.

    `values` ascend, with NaN last, and `distinct` gets each bin's value. If some rows have the
    `absent` value, it gets its bin in the right place, although no entry names that bin. A
    category's bin is its code, and `n_categories` is -1 for a column of numbers.

    Returns the number of bins, without the one for missing values, and the implied bin or -1.
    """
    n_present = len(values)
    while n_present and values[n_present - 1] != values[n_present - 1]:
        n_present -= 1

    n_bins = 0
    implied = -1
    absent_needs_bin = has_absent and absent == absent
    for k in range(n_present + 1):  # The last turn is for an absent value above all the others.
        if absent_needs_bin and (k == n_present or values[k] > absent):
            distinct[n_bins] = absent
            implied = n_bins
            n_bins += 1
            absent_needs_bin = False
        if k < n_present:
            if n_bins == 0 or values[k] != distinct[u(n_bins - 1)]:
                distinct[u(n_bins)] = values[k] + 0.0
                n_bins += 1
            bin_of_value = n_bins - 1 if n_categories < 0 else int(values[k])
            entries[k] = bin_of_value << 32 | rows[k]

    if n_categories >= 0:
        n_bins = n_categories
        implied = min(implied, 0)  # An absent 0 is the category of code 0.
    n_bins = max(n_bins, 1)
    missing_bin = n_bins
    for k in range(n_present, len(values)):
        entries[k] = missing_bin << 32 | rows[k]
    if has_absent and absent != absent:
        implied = missing_bin
    return n_bins, implied


@loop
def _coarsen_column(
    entries: Ints,
    fine: Feature,
    values: Floats,
    coarse: Feature,
    edges: Floats,
    new_entries: Ints,
) -> None:
    coarse_bin = 0
    for k in range(len(entries)):
        cell = entries[k] >> 32
        if cell - fine.first == fine.missing:
            coarse_bin = coarse.missing
        elif fine.categorical:
            coarse_bin = cell - fine.first
        else:
            while edges[coarse.first + coarse_bin] < values[cell]:
                coarse_bin += 1
        new_entries[k] = (coarse.first + coarse_bin) << 32 | entries[k] & ROW


@kernel
def coarsen(
    entries: Ints,
    starts: Ints,
    fine: Records,
    values: Floats,
    coarse: Records,
    edges: Floats,
    new_entries: Ints,
) -> None:
    """Renumber entries from a cell for each value to a cell for each bin. They stay sorted.

    The `fine` features have the `values[cell]`, and the `coarse` ones the upper `edges[cell]`.
    Both ascend, so one walk through the two finds every bin, with no search.
    """
    for f in prange(len(fine)):
        start = starts[f]
        stop = starts[f + 1]
        column = entries[start:stop]
        _coarsen_column(column, fine[f], values, coarse[f], edges, new_entries[start:stop])
