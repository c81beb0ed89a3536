"""Put a node's categories in an order in which the scan can treat them as numbers."""

from gbt.kernels.records import STATISTICS, Categories, G, H, Site
from gbt.kernels.runtime.arrays import Array, copy
from gbt.kernels.runtime.jit import loop


@loop
def order_categories(site: Site, buckets: Array, bins: Array, space: Categories, task: int) -> int:
    """Sort by G/H, so that the best set is a prefix (Fisher, 1958). Returns how many there are.

    Smoothing pulls a light category's ratio towards the node's. A tree of K classes sorts by
    the share of the node's heaviest class instead, and one of vector leaves by the score that
    its categories explain best. A monotone column keeps its own order.
    """
    rules, total, ranks, lane = site.rules, site.total, space.ranks[site.feature.first :], G
    keys, places = space.keys[task], space.bins[task]
    for k in range(STATISTICS, STATISTICS + rules.shares * rules.n_read):
        if lane == G or total[k] > total[lane]:
            lane = k
    most = -1.0
    for k in range(STATISTICS, STATISTICS + rules.n_scores):
        spread = 0.0
        for b in range(len(buckets)):
            gap = (buckets[b, k] - buckets[b, H] * (total[k] / total[H])) * site.units[k]
            spread += gap * gap / max(buckets[b, H], 1)
        if spread > most:
            lane, most = k, spread
    prior, size = rules.smoothing / rules.h_unit, 0
    for b in range(len(buckets)):
        if buckets[b, H]:
            ratio = (buckets[b, lane] + prior * (total[lane] / total[H])) / (buckets[b, H] + prior)
            ratio = ranks[bins[b]] if rules.fixed_order else ratio
            keys[size], places[size] = b if site.feature.monotone else ratio, b
            size += 1
    _sort(keys[:size], places)
    for i in range(size):
        copy(buckets[places[i]], space.buckets[task, i])
        places[i] = bins[places[i]]
        if len(ranks) and not rules.fixed_order:
            ranks[places[i]] = i + 1
    return size


@loop
def _sort(keys: Array, places: Array) -> None:
    """Shell sort, since a kernel cannot allocate. Ties keep their order."""
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, len(keys)):
            key, b, j = keys[i], places[i], i
            while j >= gap and (
                keys[j - gap] > key or (keys[j - gap] == key and places[j - gap] > b)
            ):
                keys[j], places[j] = keys[j - gap], places[j - gap]
                j -= gap
            keys[j], places[j] = key, b
