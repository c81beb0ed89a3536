"""Sum one feature's sorted entries into the buckets that the scan reads.

Entries of the same bin are neighbours, and each run of them becomes a bucket:

    entries, as (bin, row)    (0, 4) (0, 7) | (2, 1) | (5, 0) (5, 3)
    buckets                   rows 4 and 7  | row 1  | rows 0 and 3
    bins                      0             | 2      | 5

`stats[row, lane]` holds each row's statistics.
"""

from gbt.kernels.data.quantiles import choose_cuts
from gbt.kernels.records import ROW, Feature, G, H
from gbt.kernels.runtime.arrays import copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.entries import STATS_AHEAD
from gbt.kernels.search.scan import add_buckets
from gbt.kernels.types import Ints


@inline
def _gather(
    entries: Ints, first_cell: int, stats: Ints, buckets: Ints, bins: Ints, n_lanes: int
) -> int:
    last = len(entries) - 1
    b = -1
    previous_cell = -1
    g = 0
    h = 0
    for k in range(len(entries)):
        # Rows come in the order of their values, so their statistics lie all over memory. Asking
        # for them early is the paper's cache-aware access (section 4.2).
        prefetch(stats, (entries[u(min(k + STATS_AHEAD, last))] & ROW) * n_lanes)
        cell = entries[k] >> 32
        row = u(entries[k] & ROW)

        # The processor could not guess where a bucket ends, so a mask stands in for that `if`.
        # Within a bucket it is -1, with every bit set: `b` stays, and `g & mask` keeps the sum.
        # At a new bin it is 0: `b` moves on, and the sums start again.
        mask = -signed(cell == previous_cell)
        previous_cell = cell
        b += 1 + mask
        g = (g & mask) + stats[row, G]
        h = (h & mask) + stats[row, H]
        buckets[u(b), G] = g
        buckets[u(b), H] = h
        bins[u(b)] = cell - first_cell
        for lane in range(2, n_lanes):
            buckets[u(b), u(lane)] = (buckets[u(b), u(lane)] & mask) + stats[row, u(lane)]
    return b + 1


@loop
def gather_stored(entries: Ints, first_cell: int, stats: Ints, buckets: Ints, bins: Ints) -> int:
    """Fill `buckets` and `bins` from the entries, and return how many buckets there are."""
    if stats.shape[1] == 2:  # With a constant, the compiler drops the loop over further lanes.
        return _gather(entries, first_cell, stats, buckets, bins, 2)
    return _gather(entries, first_cell, stats, buckets, bins, stats.shape[1])


@loop
def gather_buckets(
    entries: Ints,
    feature: Feature,
    stats: Ints,
    total: Ints,
    stored_sums: Ints,
    buckets: Ints,
    bins: Ints,
) -> int:
    """The same, with a bucket for the rows of a sparse feature that have no entry.

    As in Algorithm 3, those rows are never visited. Their sums are the node's `total`, less the
    sums of the stored entries, for which `stored_sums` is scratch.
    """
    n_buckets = gather_stored(entries, feature.first, stats, buckets, bins)
    if feature.implied < 0:
        return n_buckets
    fill(stored_sums, 0)
    add_buckets(buckets, 0, n_buckets, stored_sums)
    if stored_sums[H] == total[H]:
        return n_buckets

    position = n_buckets
    while position and bins[position - 1] >= feature.implied:
        position -= 1
    if position == n_buckets or bins[position] != feature.implied:  # Insert an empty bucket.
        for b in range(n_buckets, position, -1):
            copy(buckets[b - 1], buckets[b])
            bins[b] = bins[b - 1]
        fill(buckets[position], 0)
        bins[position] = feature.implied
        n_buckets += 1
    for lane in range(len(total)):
        buckets[position, lane] += total[lane] - stored_sums[lane]
    return n_buckets


@loop
def propose_locally(buckets: Ints, n_bins: int, cuts: Ints) -> None:
    """Keep only the boundaries at this node's own quantiles of h (Algorithm 2, local variant).

    The sums of each run between two quantiles move into its last bucket, and the scan passes over
    the emptied ones. `cuts` is scratch.

        H before    1  2  1 | 3  1 | 4
        H after     0  0  4 | 0  4 | 4
    """
    n_cuts = choose_cuts(buckets[:, H], n_bins, cuts)
    start = 0
    for k in range(n_cuts + 1):
        last = cuts[k] if k < n_cuts else len(buckets) - 1
        add_buckets(buckets, start, last, buckets[last])
        for b in range(start, last):
            fill(buckets[u(b)], 0)
        start = last + 1
