"""Search the columns of one node's histogram."""

from gbt.kernels.records import Growth, Search, SearchedNode
from gbt.kernels.runtime.jit import loop
from gbt.kernels.search.feature import columns_of, search_feature
from gbt.kernels.search.histogram import BLOCK_COLUMNS, fill_implied
from gbt.kernels.search.shortcuts.bounded_scan import one_hot_loses
from gbt.kernels.search.shortcuts.bounds import score_to_beat
from gbt.kernels.search.shortcuts.column_screen import screen_columns, suits_screen
from gbt.kernels.search.shortcuts.switches import ONE_HOT_BOUND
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
    """Scan those of a block's `features` that the node drew. Their cells are the buckets."""
    rules = search.rules[0]
    total = growth.sums[current.node]
    best = search.best.splits[current.task, current.batch_index]
    counters = search.counters[current.task]
    is_drawn = columns_of(drawn, current.batch_index)
    task = current.task
    screen = search.screen
    # A block of more features has bundles or sparse columns, which the screen cannot read.
    is_screened = suits_screen(rules) and len(features) <= BLOCK_COLUMNS
    leader = 0
    if is_screened:
        leader = screen_columns(
            search.features, features, is_drawn, hist, total, rules, screen, task
        )

    to_beat = score_to_beat(best.merit, total, current.weight, rules)
    for turn in range(len(features)):
        j = leader if turn == 0 else turn - (turn <= leader)  # the leader, and then the others
        f = features[j]
        if not is_drawn[f]:
            continue
        if is_screened and screen.scores[task, j] < to_beat:
            counters.scored += screen.n_candidates[task, j]
            continue
        feature = search.features[f]
        cells = hist[feature.first : feature.first + feature.size + (feature.missing >= 0)]
        if feature.implied >= 0:
            is_one_hot = len(cells) == 2 and rules.shortcuts & ONE_HOT_BOUND != 0
            stored = 1 - feature.implied
            if is_one_hot and one_hot_loses(cells[stored], total, to_beat, rules, counters):
                continue
            fill_implied(cells, feature.implied, total)
        search_feature(
            growth,
            search,
            search.categories,
            search.scan_log,
            current,
            f,
            cells[: feature.size],
            search.bin_numbers,
            cells[feature.size :],
        )
        to_beat = score_to_beat(best.merit, total, current.weight, rules)
