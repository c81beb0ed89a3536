"""Put a node's categories in an order in which the scan can treat them as numbers."""

from gbt.kernels.data.sorting import DIGITS, shell_sort, sort_from_rough
from gbt.kernels.records import STATISTICS, Categories, G, H, Site
from gbt.kernels.runtime.arrays import Array, copy, signed
from gbt.kernels.runtime.jit import loop

MANY = 128  # categories, from which sorting them roughly first pays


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
    _sort(keys[:size], places, space.spare[task])
    for i in range(size):
        copy(buckets[places[i]], space.buckets[task, i])
        places[i] = bins[places[i]]
        if len(ranks) and not rules.fixed_order:
            ranks[places[i]] = i + 1
    return size


@loop
def _sort(keys: Array, places: Array, spare: Array) -> None:
    """Many keys are first sorted by 22 bits of their range."""
    size, low, high = len(keys), keys[0] if len(keys) else 0.0, keys[0] if len(keys) else 0.0
    for k in range(size):
        low, high = min(low, keys[k]), max(high, keys[k])
    if size < MANY or not 1e-290 < high - low < 1e290:
        shell_sort(keys, places)
        return
    scale = (DIGITS * DIGITS - 2) / (high - low)
    for k in range(size):
        spare[0, k] = int((keys[k] - low) * scale) << 32 | k
    sort_from_rough(keys, places, spare, signed(DIGITS * DIGITS - 1))
