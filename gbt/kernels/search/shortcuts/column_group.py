"""A shortcut to exact search in a large node: search a group of columns through `bin_screen`.

Read `bin_screen` first. A *coarse bin* holds many neighbouring values, and it is *hopeful* if a
boundary inside it might still beat the best split so far. One pass over the node's rows sums them
into the coarse bins of all the group's features. Then:

1. Each feature's coarse bins are scanned like a histogram. If the feature has few values, those are
   its values, and its search is done. Otherwise this is a *trial*. A boundary between coarse bins
   is a real candidate, so the best of them raises the score to beat. It is not kept.
2. For each feature of many values, the rows of its hopeful coarse bins are sorted and scanned.

Many categories, or a gain without a bound, allow no trial. Then all the bins count as hopeful.
"""

import numpy as np

from gbt.kernels.records import Feature, Growth, H, Rules, Search, SearchedNode, Winner
from gbt.kernels.runtime.arrays import signed
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.buckets import gather_stored
from gbt.kernels.search.entries import Unsorted, Workspace, sort_column
from gbt.kernels.search.feature import scan_context, search_feature
from gbt.kernels.search.shortcuts.bin_screen import (
    ALL_ROWS,
    FEW_VALUES,
    POSITIVE_ROWS,
    Coarse,
    add_unwanted,
    count_bins,
    list_filled,
    mark_hopeful,
    pick_rows,
    shift_for,
    sum_bins,
)
from gbt.kernels.search.shortcuts.bounds import score_to_beat
from gbt.kernels.search.shortcuts.bucket_screen import scan_screened
from gbt.kernels.types import Bools, Ints, UInt32s


@inline
def search_groups(
    growth: Growth,
    search: Search,
    stats: Ints,
    workspace: Workspace,
    unsorted: Unsorted,
    coarse: Coarse,
    current: SearchedNode,
    is_drawn: Bools,
    rows: UInt32s,
) -> None:
    """Search each of this task's groups of features in which the node drew any."""
    n_tasks = len(search.counters)
    n_groups, _, width = coarse.codes.shape
    # A task that lacks the best feature can rule out less, and has more to sort. So the groups
    # rotate among the tasks from node to node.
    first_group = (current.task + current.batch_index * (n_groups | 1)) % n_tasks
    for group in range(first_group, n_groups, n_tasks):
        n_drawn = 0
        for f in range(group * width, min((group + 1) * width, len(is_drawn))):
            n_drawn += is_drawn[f]
        if n_drawn:
            _search_group(
                growth, search, stats, workspace, unsorted, coarse, current, group, is_drawn, rows
            )


@inline
def _search_group(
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
    sum_bins(codes, shifts, rows, stats, coarse.cells[task])

    # Step 1: scan the coarse bins.
    trial_merit = best.merit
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
        filled = buckets[:n_buckets]
        if is_trial:
            trial_merit = _try(growth, search, current, f, filled, bins, missing, trial_merit)
        else:
            _scan(growth, search, current, f, filled, bins, missing)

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
        to_beat = 0.0  # Without the screen, every bin is hopeful.
        if _is_screened(feature, rules):
            to_beat = score_to_beat(max(best.merit, trial_merit), total, current.weight, rules)

        positive = coarse.cells[task, POSITIVE_ROWS, j]
        if not mark_hopeful(cells[: n_bins + 1], positive, total, to_beat, rules, is_wanted):
            continue
        n_picked = pick_rows(codes, j, shifts[j], rows, is_wanted, picked_rows)
        sort_column(ranks, feature, picked_rows[:n_picked], spare)
        n_buckets = gather_stored(spare[0, :n_picked], feature.first, stats, buckets, bins)
        add_unwanted(cells[:n_bins], is_wanted, buckets)
        _scan(growth, search, current, f, buckets[:n_buckets], bins, missing)


@inline
def _is_screened(feature: Feature, rules: Rules) -> bool:
    """The screen needs a bound on the gain, and a numeric feature of over FEW_VALUES values."""
    return rules.ceiling != 0 and feature.size > FEW_VALUES and not feature.categorical


@loop
def _scan(
    growth: Growth,
    search: Search,
    current: SearchedNode,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
) -> None:
    """`search_feature`, as a function that is compiled once for both steps."""
    search_feature(
        growth, search, search.categories, search.scan_log, current, f, buckets, bins, missing
    )


@inline
def _try(
    growth: Growth,
    search: Search,
    current: SearchedNode,
    f: int,
    buckets: Ints,
    bins: Ints,
    missing: Ints,
    merit: float,
) -> float:
    """The merit of the best boundary between these buckets, or `merit` if that is higher."""
    task = current.task
    context = scan_context(growth, search, current, f, 0.0)
    best = Winner(merit, signed(-1), signed(0), np.nan)
    left = search.running_sums[task, : len(context.total)]
    counters = search.counters[task]
    screen = search.screen
    if missing[0, H] == 0:
        missing = missing[:0]
    return scan_screened(context, buckets, bins, missing, best, left, counters, screen, task).merit
