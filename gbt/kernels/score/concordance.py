"""Count the pairs of rows that a risk score puts in the right order (Harrell and others, 1982)."""

from gbt.kernels.runtime.arrays import Array
from gbt.kernels.runtime.jit import inline, kernel


@inline
def _weight_below(sums: Array, rank: int) -> float:
    """The weight at the ranks below this one, from a Fenwick tree."""
    total = 0.0
    while rank > 0:
        total += sums[rank]
        rank -= rank & -rank
    return total


@kernel
def weigh_pairs(
    ranks: Array, weights: Array, starts: Array, is_event: Array, sums: Array, pairs: Array
) -> None:
    """Add the weight of the concordant pairs to `pairs[0]`, and of all pairs to `pairs[1]`.

    The rows come latest first, in groups that begin at `starts`. A group is either the events
    or the censored rows of one time, and an event is compared with every row of an earlier group.
    `sums` is a Fenwick tree over those rows' ranks of risk, so each query takes log(rows) steps.
    """
    outliving = 0.0
    for group in range(len(starts) - 1):
        for row in range(starts[group], starts[group + 1]):
            if is_event[row]:
                lower = _weight_below(sums, ranks[row])
                tied = _weight_below(sums, ranks[row] + 1) - lower
                pairs[0] += weights[row] * (lower + 0.5 * tied)
                pairs[1] += weights[row] * outliving
        for row in range(starts[group], starts[group + 1]):
            outliving += weights[row]
            place = ranks[row] + 1
            while place < len(sums):
                sums[place] += weights[row]
                place += place & -place
