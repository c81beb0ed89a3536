"""Sum sorted entries into the buckets that the scan reads."""

from gbt.kernels.data.quantiles import choose_cuts
from gbt.kernels.records import ROW, G, H
from gbt.kernels.runtime.arrays import Array, Record, copy, fill, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.entries import AHEAD
from gbt.kernels.search.scan import add_buckets


@inline
def _gather(
    entries: Array, first: int, stats: Array, buckets: Array, bins: Array, lanes: int
) -> int:
    b, previous, g, h, last = -1, -1, 0, 0, len(entries) - 1
    for k in range(len(entries)):
        prefetch(stats, (entries[u(min(k + AHEAD, last))] & ROW) * lanes)
        cell, row = entries[k] >> 32, u(entries[k] & ROW)
        keep = -signed(cell == previous)  # all ones within a bucket, and 0 at its start
        b, previous = b + 1 + keep, cell
        g, h = (g & keep) + stats[row, G], (h & keep) + stats[row, H]
        buckets[u(b), G], buckets[u(b), H], bins[u(b)] = g, h, cell - first
        for lane in range(2, lanes):
            buckets[u(b), u(lane)] = (buckets[u(b), u(lane)] & keep) + stats[row, u(lane)]
    return b + 1


@loop
def gather_stored(entries: Array, first: int, stats: Array, buckets: Array, bins: Array) -> int:
    """Sum one feature's entries in one node into a bucket per bin; return how many."""
    if stats.shape[1] == 2:
        return _gather(entries, first, stats, buckets, bins, 2)
    return _gather(entries, first, stats, buckets, bins, stats.shape[1])


@loop
def gather_buckets(
    entries: Array, feature: Record, stats: Array, total: Array, rest: Array,
    buckets: Array, bins: Array,
) -> int:  # fmt: skip
    """The same, with a bucket for the rows that have no entry (Algorithm 3)."""
    size = gather_stored(entries, feature.first, stats, buckets, bins)
    if feature.implied < 0:
        return size
    fill(rest, 0)
    add_buckets(buckets, 0, size, rest)
    if rest[H] == total[H]:
        return size
    at = size
    while at and bins[at - 1] >= feature.implied:
        at -= 1
    if at == size or bins[at] != feature.implied:  # make room for the rows that have no entry
        for b in range(size, at, -1):
            copy(buckets[b - 1], buckets[b])
            bins[b] = bins[b - 1]
        fill(buckets[at], 0)
        bins[at], size = feature.implied, size + 1
    for lane in range(len(total)):
        buckets[at, lane] += total[lane] - rest[lane]
    return size


@loop
def propose_locally(buckets: Array, n_bins: int, cuts: Array) -> None:
    """Keep only the boundaries at this node's own quantiles of h (Algorithm 2, local).

    Each run's sums move into its last bucket, and the scan passes over the emptied ones.
    """
    count, start = choose_cuts(buckets[:, H], n_bins, cuts), 0
    for k in range(count + 1):
        last = cuts[k] if k < count else len(buckets) - 1
        add_buckets(buckets, start, last, buckets[last])
        for b in range(start, last):
            fill(buckets[u(b)], 0)
        start = last + 1
