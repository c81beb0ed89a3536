"""Propose thresholds for a tree at the quantiles of h (XGBoost paper, Algorithm 2, global).

The columns are presorted, so the quantiles are exact, and one pass over a column finds them.
"""

import numpy as np

from gbt.kernels.data.quantiles import choose_cuts, midpoint
from gbt.kernels.records import ROW, Feature
from gbt.kernels.runtime.arrays import fill, prange, signed, u
from gbt.kernels.runtime.intrinsics import prefetch
from gbt.kernels.runtime.jit import kernel, loop
from gbt.kernels.types import Floats, Ints, Records

AHEAD = 32  # A row's h is fetched so many entries before it is needed.
WEIGHTS, DRAWN, CUTS = range(3)  # the rows of a task's scratch space


@loop
def _weigh_values(entries: Ints, feature: Feature, h: Ints, total_h: int, weights: Ints) -> None:
    """Set `weights[bin]` to the sum of h over the rows that have the bin's value.

    Sorted entries visit the rows in no order, so reading h would miss the cache at every step.
    Prefetching hides that wait (XGBoost paper, section 4.2).
    """
    if feature.implied >= 0 or feature.categorical or not len(entries):  # Some bins have no entry.
        fill(weights[: feature.size + 1], 0)
    weights[0] = 0  # A column of missing values alone has one bin too.
    first_cell = feature.first
    last = len(entries) - 1
    absent_h = total_h
    previous_cell = -1
    cell_h = 0
    for k in range(len(entries)):
        prefetch(h, entries[u(min(k + AHEAD, last))] & ROW)
        prefetch(entries, k + 8 * AHEAD)
        cell = entries[k] >> 32
        row_h = h[u(entries[k] & ROW)]
        # The mask is all ones within a cell and 0 at a new one, so the sum restarts with no branch.
        cell_h = (cell_h & -signed(cell == previous_cell)) + row_h
        weights[u(cell - first_cell)] = cell_h
        absent_h -= row_h
        previous_cell = cell
    if feature.implied >= 0:
        weights[feature.implied] += absent_h


@kernel
def weigh_column(
    entries: Ints, features: Records, f: int, h: Ints, total_h: int, weights: Ints
) -> None:
    """Set `weights[bin]` to the sum of h in each bin of feature f, whose `entries` these are."""
    _weigh_values(entries, features[f], h, total_h, weights)


@loop
def _propose(
    values: Floats, weights: Ints, drawn: Ints, cuts: Ints, n_bins: int, edges: Floats
) -> None:
    """Write the upper edges of at most `n_bins` bins. `drawn` and `cuts` are scratch space."""
    n_drawn = 0
    for k in range(len(values)):
        n_drawn += weights[k] != 0
    are_all_drawn = n_drawn == len(values)
    if not are_all_drawn:
        # A value whose rows were not drawn has no say. So the others' weights are moved together,
        # and `drawn` remembers which values they belong to.
        n_drawn = 0
        for k in range(len(values)):
            weight = weights[k]
            drawn[u(n_drawn)] = k
            weights[u(n_drawn)] = weight
            n_drawn += weight != 0

    n_cuts = choose_cuts(weights[:n_drawn], n_bins, cuts)
    fill(edges, np.inf)
    for k in range(n_cuts):
        below = cuts[k] if are_all_drawn else drawn[cuts[k]]
        above = cuts[k] + 1 if are_all_drawn else drawn[cuts[k] + 1]
        edges[k] = midpoint(values[below], values[above])


@kernel
def propose_globally(
    entries: Ints,
    starts: Ints,
    features: Records,
    values: Floats,
    h: Ints,
    total_h: int,
    n_bins: int,
    scratch: Ints,
    edge_starts: Ints,
    edges: Floats,
) -> None:
    """Write each numeric feature's upper edges. Those that it does not need are +inf.

    Feature f has `entries[starts[f] : starts[f + 1]]`, its distinct values are `values[cell]`, and
    it gets `edges[edge_starts[f] : edge_starts[f + 1]]`. `h` is 0 in a row that was not drawn.
    `scratch` is [task, WEIGHTS or DRAWN or CUTS, value].
    """
    n_tasks = len(scratch)
    for task in prange(n_tasks):
        for f in range(signed(task), len(features), n_tasks):
            feature = features[f]
            if not feature.categorical:
                weights = scratch[task, WEIGHTS]
                _weigh_values(entries[starts[f] : starts[f + 1]], feature, h, total_h, weights)
                _propose(
                    values[feature.first : feature.first + feature.size],
                    weights,
                    scratch[task, DRAWN],
                    scratch[task, CUTS],
                    n_bins,
                    edges[edge_starts[f] : edge_starts[f + 1]],
                )
