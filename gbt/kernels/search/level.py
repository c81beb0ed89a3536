"""Find one split for a whole level of an oblivious tree, from the gains of each node's scan.

The level needs every cut's gain in every node. But a node has rows in only some bins, so each of
its candidates stands for a range of cuts: from its last bin on the left, up to but not including
its first bin on the right.

    bin                0   1   2   3   4   5   6
    the node has rows      x           x   x
    gain of the cut        a   a   a   b            for its two candidates, with gains a and b
    steps                 +a          -a
                                      +b  -b

Adding a gain to a range takes just two steps, and a cumulative sum later turns the steps of all
nodes into each cut's total. The steps are integers, so the order of the nodes changes nothing.
"""

import numpy as np

from gbt.kernels.records import SUM_LEVEL, VALID, Categories, H, ScanContext, Split
from gbt.kernels.runtime.arrays import fill
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.scan import add_buckets
from gbt.kernels.types import Ints, Records

LOWEST_GAIN = -(2.0**45)  # as an integer; a criterion's may be -inf, which would overflow


@inline
def _cut_of(context: ScanContext, last_bin: int, categories: Categories | None) -> int:
    """The cut after a bin. A categorical feature's cuts count along the root's order."""
    if categories is not None and context.feature.categorical:
        return categories.ranks[context.feature.first + last_bin] - 1
    return last_bin


@loop
def apply_to_level(
    context: ScanContext,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    scores: Records,
    categories: Categories | None,
    steps: Ints,
    split: Split,
    left: Ints,
) -> None:
    """Go through the node's valid candidates, each with the cuts [low, high) that it stands for.

    For SUM_LEVEL, add its gain to those cuts in `steps[missing_left, cut]`. For TAKE_LEVEL, if the
    level's cut is among them, make it the node's `split`, and write its left sums to `left`.
    """
    rules = context.rules
    split.feature = -1
    split.gain = -np.inf
    split.merit = 0.0
    last = len(buckets) - 1
    while last >= 0 and buckets[last, H] == 0:
        last -= 1
    if last < 0:
        return

    for missing_left in range(2):
        # With the missing values on the left, a cut below all the node's values parts them from
        # the rest. That is "bucket -1", the mirror image of the last candidate. A monotone feature
        # has no such mirror, since swapping the children would break its constraint.
        first = -1 if missing_left and not context.feature.monotone else 0
        n_missing_on_left = missing_left * len(missing)
        high = context.feature.size
        for b in range(last, first - 1, -1):
            if b < 0:
                score = scores[0, last]
                low = 0
            elif buckets[b, H]:
                score = scores[n_missing_on_left, b]
                low = _cut_of(context, bins[b], categories)
            else:
                continue
            gain = score.gain - rules.gamma
            is_valid = score.verdict == VALID
            if is_valid and rules.purpose == SUM_LEVEL:
                step = int(max((gain - context.category_cost) * rules.level_scale, LOWEST_GAIN))
                steps[missing_left, low] += step
                steps[missing_left, high] -= step
            elif (
                is_valid
                and low <= rules.level_cut < high
                and missing_left == rules.level_missing_left
            ):
                split.feature = f
                split.gain = gain
                split.merit = np.inf
                split.missing_left = missing_left if len(missing) else -1
                fill(left, 0)
                add_buckets(missing, 0, n_missing_on_left, left)
                add_buckets(buckets, 0, b + 1, left)
            high = low
