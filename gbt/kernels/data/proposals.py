"""Presorted columns: rank them, cut them at quantiles of h (XGBoost paper, Algorithm 2)."""

import numpy as np

from gbt.kernels.data.quantiles import choose_cuts, midpoint
from gbt.kernels.records import ROW
from gbt.kernels.runtime.arrays import Array, Record, fill, prange, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import kernel, loop

AHEAD = 32  # how many entries ahead to prefetch a row's h


@loop
def weigh_bins(entries: Array, feature: Record, h: Array, total: int, weights: Array) -> None:
    """weights[bin] = Σ h over the rows that have the bin's value."""
    rest, last, first, previous, run = total, len(entries) - 1, feature.first, -1, 0
    if feature.implied >= 0 or feature.categorical or not len(entries):  # some bins have no entry
        fill(weights[: feature.size + 1], 0)
    weights[0] = 0
    for k in range(len(entries)):
        prefetch(h, entries[u(min(k + AHEAD, last))] & ROW)
        prefetch(entries, k + 8 * AHEAD)
        cell, added = entries[k] >> 32, h[u(entries[k] & ROW)]
        run, previous, rest = (run & -signed(cell == previous)) + added, cell, rest - added
        weights[u(cell - first)] = run
    if feature.implied >= 0:
        weights[feature.implied] += rest


@kernel
def weigh_column(entries: Array, features: Array, f: int, h: Array, total: int, out: Array) -> None:
    weigh_bins(entries, features[f], h, total, out)


@loop
def _propose(
    values: Array, weights: Array, kept: Array, cuts: Array, n_bins: int, edges: Array
) -> None:
    size = 0
    for b in range(len(values)):
        size += weights[b] != 0
    is_whole, size = size == len(values), size * (size == len(values))
    for b in range(size, len(values)):  # a value whose rows were not drawn has no say
        kept[u(size)], weights[u(size)] = b, weights[b]
        size += weights[b] != 0
    count = choose_cuts(weights[:size], n_bins, cuts)
    for k in range(len(edges)):
        edges[k] = np.inf
        if k < count and is_whole:
            edges[k] = midpoint(values[cuts[k]], values[cuts[k] + 1])
        elif k < count:
            edges[k] = midpoint(values[kept[cuts[k]]], values[kept[cuts[k] + 1]])


@kernel
def propose_globally(
    entries: Array, starts: Array, features: Array, values: Array, h: Array, total: int,
    n_bins: int, scratch: Array, edge_starts: Array, edges: Array,
) -> None:  # fmt: skip
    """Write each numeric feature's upper edges; those that it does not need are +inf."""
    tasks = len(scratch)
    for task in prange(tasks):
        for f in range(signed(task), len(features), tasks):
            if not features[f].categorical:
                first, weights = features[f].first, scratch[task, 0]
                weigh_bins(entries[starts[f] : starts[f + 1]], features[f], h, total, weights)
                _propose(
                    values[first : first + features[f].size], weights, scratch[task, 1],
                    scratch[task, 2], n_bins, edges[edge_starts[f] : edge_starts[f + 1]],
                )  # fmt: skip


@loop
def _coarsen(
    entries: Array, fine: Record, values: Array, coarse: Record, edges: Array, out: Array
) -> None:
    b = 0
    for k in range(len(entries)):
        cell = entries[k] >> 32
        if cell - fine.first == fine.missing:
            b = coarse.missing
        elif fine.categorical:
            b = cell - fine.first
        else:
            while edges[coarse.first + b] < values[cell]:
                b += 1
        out[k] = (coarse.first + b) << 32 | entries[k] & ROW


@kernel
def coarsen(
    entries: Array, starts: Array, fine: Array, values: Array, coarse: Array, edges: Array,
    out: Array,
) -> None:  # fmt: skip
    """Renumber sorted entries from a cell per value to a cell per bin. They stay sorted."""
    for f in prange(len(fine)):
        low, high = starts[f], starts[f + 1]
        _coarsen(entries[low:high], fine[f], values, coarse[f], edges, out[low:high])


@kernel
def rank_column(
    values: Array, rows: Array, absent: float, any_absent: bool, n_categories: int,
    distinct: Array, entries: Array,
) -> tuple[int, int]:  # fmt: skip
    """Write sorted `values` as entries of `bin << 32 | row`. Returns (bins, the implied bin).

    A category's bin is its code; `n_categories` is -1 for numbers. NaN sorts last.
    """
    present = len(values)
    while present and values[present - 1] != values[present - 1]:
        present -= 1
    size, implied, pending = 0, -1, any_absent and absent == absent
    for k in range(present + 1):
        if pending and (k == present or values[k] > absent):
            distinct[size], implied, size, pending = absent, size, size + 1, False
        if k < present:
            if size == 0 or values[k] != distinct[u(size - 1)]:
                distinct[u(size)] = values[k] + 0.0
                size += 1
            entries[k] = (size - 1 if n_categories < 0 else int(values[k])) << 32 | rows[k]
    if n_categories >= 0:
        size, implied = n_categories, min(implied, 0)
    size = max(size, 1)
    for k in range(present, len(values)):
        entries[k] = size << 32 | rows[k]
    return size, size if any_absent and absent != absent else implied
