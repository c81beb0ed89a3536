"""Search one sorted column of one node: gather its buckets, through a screen if one applies."""

from gbt.kernels.records import Growth, H, Search
from gbt.kernels.runtime.arrays import Array
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.bin_screen import (
    BINS,
    FEW_VALUES,
    Coarse,
    add_unwanted,
    count_repeats,
    list_bins,
    mark_hopeful,
    pick_rows,
    shift_for,
    sum_bins,
)
from gbt.kernels.search.buckets import gather_buckets, gather_stored, propose_locally
from gbt.kernels.search.entries import Classes, Unsorted, Workspace, sort_column
from gbt.kernels.search.feature import search_feature
from gbt.kernels.search.gini_screen import estimate_gains, gather_hopeful
from gbt.kernels.search.pruned import score_to_beat
from gbt.kernels.search.stride_screen import (
    close_buckets,
    cut_at_peak,
    cut_where_hopeful,
    sum_strides,
)

TRIAL_ROWS = 64  # with more, judging one good boundary first pays, since it raises the bar


@inline
def search_column(
    growth: Growth, search: Search, stats: Array, work: Workspace, classes: Classes | None,
    task: int, node: int, place: int, weight: float, f: int, entries: Array, n_rows: int,
) -> None:  # fmt: skip
    """Gather one feature's entries into buckets, through a screen if one applies, and scan them."""
    rules, total, best = search.rules[0], growth.sums[node], search.best.splits[task, place]
    feature, buckets, bins = search.features[f], work.buckets[task], work.bins[task]
    strides, tally, last = work.strides[task], search.tallies[task], len(entries) - 1
    is_plain = last + 1 == n_rows and (entries[last] >> 32) - feature.first != feature.missing
    is_plain = is_plain and not (feature.categorical or rules.local_bins)
    bar = score_to_beat(best.merit, total, weight, rules) if is_plain else 0.0
    count, peak = sum_strides(entries, stats, total, bar, rules, strides) if bar else (-1, -1)
    scored = tally.scored
    for is_trial in range(peak >= 0 and n_rows > TRIAL_ROWS, -1, -1):
        if bar:
            if is_trial:
                cuts = cut_at_peak(strides, peak, last, buckets, bins)
            else:
                bar = score_to_beat(best.merit, total, weight, rules)
                cuts = cut_where_hopeful(entries, stats, total, bar, rules, strides, buckets, bins)
            if not cuts:
                break
            size = close_buckets(entries, feature.first, stats, total, rules, cuts, buckets, bins)
        elif classes is not None and is_plain and rules.slope:
            labels, ceilings, left = classes.of_row, classes.ceilings[task], classes.left[task]
            floor, count = estimate_gains(
                entries, stats, labels, total, rules, best.merit, left, ceilings
            )
            size = gather_hopeful(
                entries, feature.first, stats, labels, ceilings, floor, buckets, bins
            )
            if not size:
                break
        else:
            rest = search.running[task, : len(total)]
            size = gather_buckets(entries, feature, stats, total, rest, buckets, bins)
        present = size - (bins[size - 1] == feature.missing)
        if 0 < rules.local_bins < present and not feature.categorical:
            propose_locally(buckets[:present], rules.local_bins, work.cuts[task])
        search_feature(
            growth, search, search.categories, search.scan_log, task, node, place, weight,
            f, buckets[:present], bins, buckets[present:size],
        )  # fmt: skip
    if count >= 0:  # what a screen ruled out counts as scored
        tally.scored = scored + count


@inline
def search_group(
    growth: Growth, search: Search, stats: Array, work: Workspace,
    unsorted: Unsorted, coarse: Coarse,
    task: int, node: int, place: int, weight: float, group: int, drawn: Array, rows: Array,
) -> None:  # fmt: skip
    """Scan the bins of a group's features as a trial, and then the values of the hopeful bins."""
    rules, total, best = search.rules[0], growth.sums[node], search.best.splits[task, place]
    buckets, bins, tally = work.buckets[task], work.bins[task], search.tallies[task]
    codes, shifts, wanted = coarse.codes[group], coarse.shifts[task], coarse.wanted[task]
    tied, picked, spare = coarse.rows[task, 0], coarse.rows[task, 1], unsorted.spare[task]
    first = group * codes.shape[1]
    width = min(codes.shape[1], len(drawn) - first)
    for j in range(width):
        shifts[j] = shift_for(search.features[first + j], len(rows))
    tied = tied[: sum_bins(codes, shifts, rows, stats, coarse.cells[task], tied)]
    for turn in range(2 * width):  # one loop for both, so that the scan is compiled once
        is_trial, j, scored = turn < width, turn % width, tally.scored
        f, feature, ranks = first + j, search.features[first + j], unsorted.ranks[first + j]
        is_fine = feature.size <= FEW_VALUES  # then its bins are its values, and the trial is all
        is_screened = rules.ceiling != 0 and not (is_fine or feature.categorical)
        if not drawn[f] or not (is_fine or is_screened if is_trial else not is_fine):
            continue
        top = feature.size if is_fine else 2 * BINS >> shifts[j]
        cells, positive = coarse.cells[task, 0, j, : top + 1], coarse.cells[task, 1, j]
        missing = cells[top : top + (cells[top, H] != 0)]
        if is_trial:
            size = list_bins(cells[:top], buckets, bins)
        else:
            bar = score_to_beat(best.merit, total, weight, rules) if is_screened else 0.0
            if not mark_hopeful(cells, positive, total, bar, rules, wanted):
                continue
            count = pick_rows(codes, j, shifts[j], rows, wanted, picked)
            sort_column(ranks, feature, picked[:count], spare)
            size = gather_stored(spare[0, :count], feature.first, stats, buckets, bins)
            add_unwanted(cells[:top], wanted, buckets)
        search_feature(
            growth, search, search.categories, search.scan_log, task, node, place, weight,
            f, buckets[:size], bins, missing,
        )  # fmt: skip
        if is_screened:  # what is ruled out counts as scored, and nothing counts twice
            tally.scored = scored
        if is_screened and is_trial:
            seen = coarse.seen[task, : feature.size + 1]
            values = len(rows) - len(missing) - count_repeats(codes, j, ranks, tied, picked, seen)
            tally.scored += max(0, values * (1 + len(missing)) - 1)
