"""A shortcut to exact search in a large node: search a group of columns through `bin_screen`.

Read `bin_screen` first. A *coarse bin* holds many neighbouring values, and it is *hopeful* if a
boundary inside it might still beat the best split so far. One pass over the node's rows sums them
into the coarse bins of all the group's features. Then:

1. Each feature's coarse bins are scanned like a histogram. If the feature has few values, those are
   its values, and its search is done. Otherwise this is a *trial*. A boundary between coarse bins
   is a real candidate, so the best of them raises the score to beat.
2. For each feature of many values, the rows of its hopeful coarse bins are sorted and scanned.

Many categories, or a gain without a bound, allow no trial. Then all the bins count as hopeful.

If a trial wins, the split that it leaves behind has a coarse bin for its cut. That never lasts.
Step 2 meets the same boundary again, and a tie within one feature goes to the later scan.
"""

from gbt.kernels.records import Feature, Growth, H, Rules, Search, SearchedNode
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.buckets import gather_stored
from gbt.kernels.search.entries import Unsorted, Workspace, sort_column
from gbt.kernels.search.feature import search_feature
from gbt.kernels.search.shortcuts.bin_screen import (
    ALL_ROWS,
    FEW_VALUES,
    POSITIVE_ROWS,
    Coarse,
    add_unwanted,
    count_bins,
    count_repeats,
    list_filled,
    mark_hopeful,
    pick_rows,
    shift_for,
    sum_bins,
)
from gbt.kernels.search.shortcuts.bounds import score_to_beat
from gbt.kernels.types import Bools, Ints, UInt32s


@inline
def search_group(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    unsorted: Unsorted,
    coarse: Coarse,
    current: SearchedNode,
    group: int,
    is_drawn: Bools,
    rows: UInt32s,
) -> None:
    """Search those features of one group that column sampling drew, in the node of these `rows`.

    `Settings.suits_bin_screen` has seen to it that there is no `gain_noise`. In a feature's cells,
    the missing values come after the last bin.
    """
    task = current.task
    rules = search.rules[0]
    total = growth.sums[current.node]
    best = search.best.splits[task, current.batch_index]
    buckets = workspace.buckets[task]
    bins = workspace.bins[task]
    codes = coarse.codes[group]
    shifts = coarse.shifts[task]
    is_wanted = coarse.is_wanted[task]
    picked_rows = coarse.picked_rows[task]
    spare = unsorted.spare[task]
    first_feature = group * codes.shape[1]
    n_features = min(codes.shape[1], len(is_drawn) - first_feature)  # The last group may be short.

    for j in range(n_features):
        shifts[j] = shift_for(search.features[first_feature + j], len(rows))
    n_tied = sum_bins(codes, shifts, rows, stats, coarse.cells[task], coarse.tied_rows[task])
    tied_rows = coarse.tied_rows[task, :n_tied]

    # Step 1: scan the coarse bins.
    for j in range(n_features):
        f = first_feature + j
        feature = search.features[f]
        is_trial = _is_screened(feature, rules)
        if not (is_drawn[f] and (is_trial or feature.size <= FEW_VALUES)):
            continue
        n_bins = count_bins(shifts[j]) if is_trial else feature.size
        cells = coarse.cells[task, ALL_ROWS, j]
        n_buckets = list_filled(cells[:n_bins], buckets, bins)
        missing = cells[n_bins : n_bins + 1]
        _scan(growth, search, current, f, buckets[:n_buckets], bins, missing, not is_trial)

    # Step 2: sort and scan the rows of the hopeful bins.
    for j in range(n_features):
        f = first_feature + j
        feature = search.features[f]
        if not is_drawn[f] or feature.size <= FEW_VALUES:
            continue
        ranks = unsorted.ranks[f]
        n_bins = count_bins(shifts[j])
        cells = coarse.cells[task, ALL_ROWS, j]
        missing = cells[n_bins : n_bins + 1]
        is_screened = _is_screened(feature, rules)
        to_beat = 0.0  # Without the screen, every bin is hopeful.
        if is_screened:
            to_beat = score_to_beat(best.merit, total, current.weight, rules)
            # These three lines only count the candidates.
            is_seen = coarse.is_seen[task, : feature.size + 1]
            n_repeats = count_repeats(codes, j, ranks, tied_rows, picked_rows, is_seen)
            search.counters[task].scored += _count_candidates(len(rows) - n_repeats, missing)

        positive = coarse.cells[task, POSITIVE_ROWS, j]
        if not mark_hopeful(cells[: n_bins + 1], positive, total, to_beat, rules, is_wanted):
            continue
        n_picked = pick_rows(codes, j, shifts[j], rows, is_wanted, picked_rows)
        sort_column(ranks, feature, picked_rows[:n_picked], spare)
        n_buckets = gather_stored(spare[0, :n_picked], feature.first, stats, buckets, bins)
        add_unwanted(cells[:n_bins], is_wanted, buckets)
        _scan(growth, search, current, f, buckets[:n_buckets], bins, missing, not is_screened)


@inline
def _is_screened(feature: Feature, rules: Rules) -> bool:
    """The screen needs a bound on the gain, and a numeric feature of over FEW_VALUES values."""
    return rules.ceiling != 0 and feature.size > FEW_VALUES and not feature.categorical


@inline
def _count_candidates(n_distinct: int, missing: Ints) -> int:
    """How many candidates the plain scan would score, if "missing" counts as a distinct value.

    `rounds_["candidates"]` reports that number, whichever shortcuts were taken.
    """
    if missing[0, H] == 0:
        return n_distinct - 1
    # Each value is tried with the missing on both sides, but the last cannot have them on its left.
    return max(0, 2 * (n_distinct - 1) - 1)


@loop
def _scan(
    growth: Growth,
    search: Search,
    current: SearchedNode,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    is_counted: bool,
) -> None:
    """`search_feature`, as a function that is compiled once for both steps."""
    counters = search.counters[current.task]
    scored_before = counters.scored
    search_feature(
        growth, search, search.categories, search.scan_log, current, f, buckets, bins, missing
    )
    if not is_counted:
        counters.scored = scored_before
