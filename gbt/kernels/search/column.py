"""Search one sorted column of one node: sum its entries into buckets, and scan those."""

from gbt.kernels.records import GINI_SCREEN, STRIDE_SCREEN, Growth, Search, SearchedNode
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.buckets import gather_buckets, propose_locally
from gbt.kernels.search.entries import Workspace
from gbt.kernels.search.feature import scan_context, search_feature
from gbt.kernels.search.gini_screen import GiniScratch, screen_gini
from gbt.kernels.search.stride_screen import screen_strides
from gbt.kernels.types import Ints


@inline
def search_column(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    gini: GiniScratch | None,
    current: SearchedNode,
    f: int,
    entries: Ints,
    n_rows: int,
) -> None:
    """Search feature `f`, given its sorted `entries` in a node of `n_rows` rows.

    The plain way makes a bucket for each distinct value. Where a screen applies, it makes far fewer
    buckets, among which the scan finds the same split.
    """
    task = current.task
    rules = search.rules[0]
    feature = search.features[f]
    total = growth.sums[current.node]
    merit = search.best.splits[task, current.batch_index].merit
    buckets = workspace.buckets[task]
    bins = workspace.bins[task]
    counters = search.counters[task]
    scored_before = counters.scored

    # Missing values sort last, so the last entry tells whether there are any.
    last_bin = (entries[len(entries) - 1] >> 32) - feature.first
    has_every_value = len(entries) == n_rows and last_bin != feature.missing
    suits_screens = has_every_value and not (feature.categorical or rules.local_bins)

    n_screened = -1  # the column's candidates, if a screen has counted them
    if suits_screens and rules.ceiling and rules.shortcuts & STRIDE_SCREEN:
        context = scan_context(growth, search, current, f, 0.0)
        n_buckets, n_screened = screen_strides(
            context, entries, stats, merit, workspace.strides[task], buckets, bins
        )
    elif gini is not None and suits_screens and rules.slope and rules.shortcuts & GINI_SCREEN:
        n_buckets, n_screened = screen_gini(
            entries, feature.first, stats, total, rules, merit, gini, task, buckets, bins
        )
    else:
        spare_sums = search.running_sums[task, : len(total)]
        n_buckets = gather_buckets(entries, feature, stats, total, spare_sums, buckets, bins)

    if n_buckets:
        n_present = n_buckets - (bins[n_buckets - 1] == feature.missing)
        present = buckets[:n_present]
        missing = buckets[n_present:n_buckets]
        if 0 < rules.local_bins < n_present and not feature.categorical:
            propose_locally(present, rules.local_bins, workspace.cuts[task])
        search_feature(
            growth, search, search.categories, search.scan_log, current, f, present, bins, missing
        )

    # `rounds_["candidates"]` reports all the candidates, and not just those that a screen left.
    if n_screened >= 0:
        counters.scored = scored_before + n_screened
