"""Count the pairs of rows that a risk score puts in the right order (Harrell and others, 1982).

Comparing every pair would take rows² steps. So the rows are visited from the latest time to the
earliest, and a Fenwick tree holds the weight of those seen so far, by their rank of risk. Its
element p is the sum over the `p & -p` ranks that end with rank p - 1:

    element   1    2      3    4      5    6      7    8
    ranks     0    0-1    2    0-3    4    4-5    6    0-7

Both adding a row and summing the ranks below one then take about log₂(rows) steps.

With two classes in place of times, the share of concordant pairs is the AUC, and one pass finds it.
"""

import math

from gbt.kernels.runtime.arrays import kept, u
from gbt.kernels.runtime.jit import inline, kernel
from gbt.kernels.types import Bools, Floats, Ints

CONCORDANT, COMPARABLE = range(2)


@inline
def _weight_below(fenwick: Floats, rank: int) -> float:
    total = 0.0
    element = rank
    while element > 0:
        total += fenwick[element]
        element -= element & -element
    return total


@inline
def _add_weight(fenwick: Floats, rank: int, weight: float) -> None:
    element = rank + 1
    while element < len(fenwick):
        fenwick[element] += weight
        element += element & -element


@kernel
def weigh_pairs(
    ranks: Ints, weights: Floats, starts: Ints, is_event: Bools, fenwick: Floats, pairs: Floats
) -> None:
    """Add up the weight of pairs in `pairs[CONCORDANT or COMPARABLE]`.

    The rows come latest first, in groups that begin at `starts`. A group is either the events or
    the censored rows of one time. An event is comparable with every row of the groups before it,
    since those outlived it. The pair is concordant if the event has the higher risk, and half so in
    a tie. `fenwick` is all 0, and has one more element than there are rows.
    """
    outliving_weight = 0.0
    for group in range(len(starts) - 1):
        for row in range(starts[group], starts[group + 1]):
            if is_event[row]:
                lower = _weight_below(fenwick, ranks[row])
                tied = _weight_below(fenwick, ranks[row] + 1) - lower
                pairs[CONCORDANT] += weights[row] * (lower + 0.5 * tied)
                pairs[COMPARABLE] += weights[row] * outliving_weight
        for row in range(starts[group], starts[group + 1]):
            outliving_weight += weights[row]
            _add_weight(fenwick, ranks[row], weights[row])


@kernel
def area_under_curve(keys: Ints, weights: Floats) -> float:
    """Return the AUC of rows in ascending order, or NaN if they are all inside or outside a class.

    A key is twice the row's rank, plus 1 if it is inside. So of rows that tie, the outside ones
    come first. `weights` is empty if every row weighs 1.
    """
    outside_below = 0.0  # the weight of the outside rows that rank lower than this row,
    outside_so_far = 0.0  # and of those that rank no higher
    inside = 0.0
    doubled_pairs = 0.0  # A pair in the right order counts twice, and a tie once.
    for k in range(len(keys)):
        weight = weights[k] if len(weights) else 1.0
        if k and keys[k] >> 1 != keys[u(k - 1)] >> 1:
            outside_below = outside_so_far
        weight_inside = kept(weight, keys[k] & 1 == 1)
        outside_so_far += weight - weight_inside
        inside += weight_inside
        doubled_pairs += weight_inside * (outside_below + outside_so_far)
    all_pairs = inside * outside_so_far
    return 0.5 * doubled_pairs / all_pairs if all_pairs else math.nan
