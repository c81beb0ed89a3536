"""One split for a whole oblivious level, from the gains that the scan left for each node.

A node's candidate stands for every cut from its last bin on the left up to its first bin on the
right. The cuts below all of its values, with the missing on the left, mirror its last candidate.
"""

import numpy as np

from gbt.kernels.records import SUM_LEVEL, VALID, Categories, H, NodeFeature
from gbt.kernels.runtime.arrays import Array, Record, fill
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.scan import add_buckets


@inline
def cut_of(site: NodeFeature, at_bin: int, categories: Categories | None) -> int:
    if categories is not None and site.feature.categorical:
        return categories.ranks[site.feature.first + at_bin] - 1
    return at_bin


@loop
def serve_level(
    site: NodeFeature, f: int, buckets: Array, bins: Array, missing: Array, scores: Array,
    categories: Categories | None, level: Array, split: Record, left: Array,
) -> None:  # fmt: skip
    """Add the node's gains to each cut of `level`, or else make the level's cut its `split`.

    The gains are added as integers, so that their order changes nothing.
    """
    rules, last = site.rules, len(buckets) - 1
    while last >= 0 and buckets[last, H] == 0:
        last -= 1
    split.feature, split.gain, split.merit = -1, -np.inf, 0.0
    for missing_left in range(2 if last >= 0 else 0):
        high = site.feature.size
        for b in range(last, -2 if missing_left and not site.feature.monotone else -1, -1):
            if b >= 0 and buckets[b, H] == 0:
                continue
            score = scores[missing_left * len(missing), b] if b >= 0 else scores[0, last]
            low, gain = cut_of(site, bins[b], categories) if b >= 0 else 0, score.gain - rules.gamma
            if score.verdict == VALID and rules.purpose == SUM_LEVEL:
                whole = int(max((gain - site.cost) * rules.level_scale, -(2.0**45)))
                level[missing_left, low] += whole
                level[missing_left, high] -= whole
            elif (
                score.verdict == VALID
                and low <= rules.level_cut < high
                and missing_left == rules.level_missing_left
            ):
                split.feature, split.gain, split.merit = f, gain, np.inf
                split.missing_left = missing_left if len(missing) else -1
                fill(left, 0)
                add_buckets(missing, 0, missing_left * len(missing), left)
                add_buckets(buckets, 0, b + 1, left)
            high = low
