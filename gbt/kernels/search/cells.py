"""Search the columns of one node's histogram. A column's cells are its buckets."""

from gbt.kernels.records import Growth, Search, SearchedNode
from gbt.kernels.runtime.arrays import u
from gbt.kernels.runtime.jit import loop
from gbt.kernels.search.counting import count_in_buckets, count_in_one_hot
from gbt.kernels.search.feature import columns_of, search_feature
from gbt.kernels.search.histogram import fill_implied
from gbt.kernels.search.shortcuts.one_hot import one_hot_bar, one_hot_loses
from gbt.kernels.types import Bools, Ints


@loop
def scan_features(
    growth: Growth,
    search: Search,
    current: SearchedNode,
    features: Ints,
    drawn: Bools,
    hist: Ints,
) -> None:
    """Search those of a block's `features` that the node drew."""
    is_drawn = columns_of(drawn, current.batch_index)
    rules = search.rules[0]
    total = growth.sums[current.node]
    best = search.best.splits[current.task, current.batch_index]
    counters = search.counters[current.task]
    bar = one_hot_bar(best.merit, total, current.weight, rules)
    for j in range(len(features)):
        f = features[j]
        if not is_drawn[u(f)]:
            continue
        feature = search.features[u(f)]
        n_cells = feature.size + (feature.missing >= 0)
        if feature.implied >= 0 and n_cells == 2:  # This is a shortcut for one-hot columns.
            stored = hist[u(feature.first + 1 - feature.implied)]
            if one_hot_loses(stored, total, bar, rules):
                counters.scored += count_in_one_hot(stored, total)
                continue
        cells = hist[feature.first : feature.first + n_cells]
        if feature.implied >= 0:
            fill_implied(cells, feature.implied, total)
        buckets = cells[: feature.size]
        missing = cells[feature.size :]
        counters.scored += count_in_buckets(buckets, missing)
        bins = search.bin_numbers
        search_feature(
            growth, search, search.categories, search.scan_log, current, f, buckets, bins, missing
        )
        bar = one_hot_bar(best.merit, total, current.weight, rules)
