"""Choose one split for a whole level of an oblivious tree.

The level's nodes are scanned twice more (see `gbt.kernels.search.level`). The first scan adds up
each cut's gains over the nodes, and the second gives every node the cut with the largest total.

A node cannot take that cut if a child would be empty or would break a rule. It then adds no gain,
and waits for the next level's split.
"""

import numpy as np

from gbt.core import keys
from gbt.growth.splitter import NO_NODES, ROOT, Splitter
from gbt.kernels.growth.retries import accept_any_gain, is_stuck, restore_rules
from gbt.kernels.records import SUM_LEVEL, TAKE_LEVEL, TRACE, H
from gbt.kernels.types import Bools, Ints

LARGEST_GAIN = 2**40  # Gains are summed as integers, scaled so that the largest is this.


class ObliviousLevels:
    """Reviews the levels of one tree for the growth loop."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.waiting = NO_NODES  # the leaves that could not take an earlier level's split
        self.levels = [0]  # [node] its depth, with the levels that its ancestors waited out
        if splitter.data.schema.categories:
            fix_category_order(splitter)

    def review(self, nodes: Ints, depth: int) -> Ints:
        """Give every leaf the one split whose gains add up to the most. Returns its takers."""
        splitter = self.splitter
        settings = splitter.settings
        leaves = np.append(self.waiting, nodes)
        splitter.draws.last_levels |= dict.fromkeys(self.waiting.tolist(), depth)
        # The leaves all have the same columns, unless interaction constraints tell them apart.
        asked = leaves if settings.interactions is not None else leaves[:1]
        growth = splitter.growth
        drawn = np.array([splitter.draws.of_node(growth, leaf, depth) for leaf in asked.tolist()])
        # The waiting leaves come first. They were last searched on an earlier level's columns.
        splitter.search_nodes(self.waiting, drawn)

        takers = share_split(splitter, leaves, drawn, depth)
        if settings.splits_at_no_gain and not len(takers):
            takers = _share_split_at_no_gain(splitter, leaves)
        if len(leaves) + len(takers) > settings.max_leaves:  # A level is split whole or not at all.
            return NO_NODES
        self.waiting = np.array(sorted(set(leaves.tolist()) - set(takers.tolist())), np.int64)
        self.levels += [depth + 1] * (2 * len(takers))
        return takers


def _category_ranks(splitter: Splitter) -> Ints:
    """[cell] a category's place in the root's order, from 1; or 0 if the root does not have it."""
    assert splitter.search.categories is not None
    return splitter.search.categories.ranks


def fix_category_order(splitter: Splitter) -> None:
    """Keep each feature's categories in the root's order, so that all nodes have the same cuts."""
    ranks = _category_ranks(splitter)
    ranks[:] = 0
    splitter.rules["keeps_order"] = 0
    # Any search notes the ranks. A trace that has no room for candidates changes nothing else.
    splitter.search_nodes(ROOT, splitter.data.categorical[None], TRACE)
    ranks[:] = splitter.from_all_columns(ranks)
    splitter.rules["keeps_order"] = 1

    features = splitter.search.features
    for first, size in features[features["monotone"] != 0][["first", "size"]].tolist():
        ranks[first : first + size] = np.arange(1, size + 1)  # A monotone column keeps its own.


def share_split(splitter: Splitter, nodes: Ints, drawn: Bools, depth: int = 0) -> Ints:
    """Give the searched nodes of a level their common split, and return those that take it."""
    largest = splitter.gains[nodes].max()
    if largest == -np.inf:  # No node has a gain that is more than rounding.
        return NO_NODES
    totals, first_cuts = _sum_gains(splitter, nodes, drawn, LARGEST_GAIN / largest)
    if totals.max() <= 0:
        return NO_NODES
    merits = totals.astype(float) if splitter.settings.gain_noise else totals
    if noise := splitter.settings.gain_noise:  # The cuts compete on their totals, so those get it.
        draws = keys.uniform(keys.key(splitter.problem.key, "noise", depth), len(totals))
        merits *= 1 - noise * draws[:, None]

    # The first maximum has the lowest feature, then the lowest cut, then missing on the left.
    positions, missing_rights = np.nonzero(merits == merits.max())
    features = np.searchsorted(first_cuts, positions, "right") - 1
    winner = 0
    if splitter.settings.draws_ties:
        ranks = keys.uniform(
            keys.key(splitter.problem.key, "ties", int(nodes[-1])), len(first_cuts)
        )
        winner = int(ranks[features].argmin())
    f = int(features[winner])
    cut = int(positions[winner] - first_cuts[f])
    missing_left = 1 - int(missing_rights[winner])

    splitter.rules["level_cut"] = cut
    splitter.rules["level_missing_left"] = missing_left
    is_chosen = np.arange(len(first_cuts)) == f
    _search_uncounted(splitter, nodes, drawn & is_chosen, TAKE_LEVEL)
    takers = nodes[splitter.growth.splits["feature"][nodes] >= 0]
    _complete_splits(splitter, takers, f, cut, missing_left)
    return takers


def _share_split_at_no_gain(splitter: Splitter, leaves: Ints) -> Ints:
    """Choose the split that the most stuck leaves can take: see `gbt.kernels.growth.retries`."""
    retries = splitter.retries
    assert retries is not None
    splitter.gains[leaves] = -np.inf
    stuck = leaves[[bool(is_stuck(retries, splitter.growth, leaf)) for leaf in leaves.tolist()]]
    if not len(stuck):
        return NO_NODES
    accept_any_gain(retries)
    splitter.search_nodes(stuck, splitter.all_columns)
    takers = share_split(splitter, stuck, splitter.all_columns)
    restore_rules(retries, splitter.growth.splits, takers)
    return takers


def _search_uncounted(splitter: Splitter, nodes: Ints, drawn: Bools, purpose: int) -> None:
    """Search nodes again, without counting their candidates a second time."""
    counted = splitter.search.counters.copy()
    splitter.search_nodes(nodes, drawn, purpose)
    splitter.search.counters[:] = counted


def _sum_gains(splitter: Splitter, nodes: Ints, drawn: Bools, scale: float) -> tuple[Ints, Ints]:
    """The summed gains, as [cut, missing left or right], and where each feature's cuts start."""
    n_cuts = int((splitter.layout.features["size"] + 1).sum())
    scan_log = splitter.prepare_scan_log(level_steps=np.zeros((2, n_cuts), np.int64))
    splitter.rules["level_scale"] = scale
    _search_uncounted(splitter, nodes, drawn, SUM_LEVEL)
    totals = splitter.from_all_columns(scan_log.level_steps).cumsum(axis=1)
    return totals[::-1].T, scan_log.first_cuts


def _complete_splits(splitter: Splitter, nodes: Ints, f: int, cut: int, missing_left: int) -> None:
    """Write what the nodes' splits have in common: the cut, the default direction and the set."""
    growth = splitter.growth
    feature = splitter.layout.features[f]
    if (growth.splits["missing_left"][nodes] < 0).all():
        # No node has a missing value, so they will go to the side that is heavier over the level.
        left_h = int(growth.left_sums[nodes, H].sum())
        missing_left = int(2 * left_h >= growth.sums[nodes, H].sum())
    growth.splits["cut"][nodes] = cut
    growth.splits["above"][nodes] = cut + 1 if cut + 1 < feature["size"] else -1
    growth.splits["missing_left"][nodes] = missing_left

    if feature["categorical"]:
        ranks = _category_ranks(splitter)[feature["first"] :][: feature["size"]]
        is_left = ranks <= cut + 1
        goes_against_default = np.zeros(64 * growth.category_sets.shape[1], bool)
        goes_against_default[: len(ranks)] = (ranks > 0) & (is_left != missing_left)
        words = np.packbits(goes_against_default, bitorder="little").view("<i8")
        growth.category_sets[nodes] = words
