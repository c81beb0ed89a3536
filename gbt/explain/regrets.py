"""What `model.regrets` returns: for every node, the gain that its split lost to the exact one.

The plain way makes each node the root of an exact search, which costs a pass over the whole table
for every node. The shortcut lets an exact splitter *follow* the tree. It searches a batch of nodes,
as it would in a fit. Then its splits are written down, and replaced by those that the model made,
so that it hands its sorted columns to the very same children.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gbt.boosters.progress import progress_bar
from gbt.core.part import check_choice
from gbt.data.layout import Layout
from gbt.explain.all_rows import OnAllRows, with_all_rows
from gbt.explain.replay import GrownTree, Replay
from gbt.growth.methods import Exact
from gbt.growth.splitter import NO_NODES, ROOT, Splitter
from gbt.kernels.records import CLOSE, OPEN, PARTITION, SEARCH, SPLIT
from gbt.kernels.search.nodes import find_cuts, trace_thresholds
from gbt.kernels.types import Bools, Ints, Records


def exact_splits_one_by_one(grown: GrownTree, splitter: Splitter) -> Records:
    """[node] its best split by an exact splitter. The gain is -inf where there is none."""
    found = np.zeros(len(grown.tree.nodes), SPLIT)
    found["gain"] = -np.inf
    for node in np.flatnonzero(grown.may_split).tolist():
        gain = grown.best_gain(splitter, node)
        found[node] = splitter.growth.splits[0]
        found["gain"][node] = gain
    return found


def _drawn_columns(grown: GrownTree, nodes: Ints) -> Bools:
    if not grown.grower.splitter.draws.differs_by_node:
        nodes = ROOT
    return np.array([grown.columns(node)[0] for node in nodes.tolist()])


def _made_splits(grown: GrownTree, splitter: Splitter) -> Records:
    """The tree's splits, with cuts that count the exact splitter's values and not bins."""
    nodes = grown.nodes
    splits = grown.growth.splits[: len(nodes)].copy()
    layout = splitter.layout
    find_cuts.unchecked(nodes["threshold"].copy(), layout.features, layout.values, splits)
    return splits


def _batches(parent_of: Ints, batch_size: int) -> Iterator[tuple[Ints, Ints]]:
    """The steps in which a tree can grow again: the parents of each, and their children."""
    yield NO_NODES, ROOT
    first = 1
    while first < len(parent_of):
        parents = parent_of[first : first + batch_size : 2]
        exists = np.logical_and.accumulate(parents < first)
        parents = parents[exists]
        yield parents, np.arange(first, first + 2 * len(parents))
        first += 2 * len(parents)


def exact_splits_by_following(grown: GrownTree, splitter: Splitter) -> Records:
    """The same as `exact_splits_one_by_one`, in the time that an exact tree takes."""
    made = _made_splits(grown, splitter)
    found = np.zeros(len(made), SPLIT)
    if len(splitter.gains) < len(made):
        splitter.reserve(len(made))
    growth = splitter.growth
    left_sums = grown.sums_in(splitter)[grown.nodes["left"]]  # A leaf's are never read.

    parent_of = grown.growth.nodes["parent"][: len(made)]
    with grown.any_gain_if_pruned(splitter) as gamma:
        for parents, new in _batches(parent_of, splitter.batch_size):
            phases = OPEN | PARTITION if len(parents) else 0
            if grown.may_split[new].any():
                splitter.advance(phases | SEARCH, parents, new, _drawn_columns(grown, new))
            else:
                splitter.advance(phases | CLOSE, parents, new, splitter.all_columns)

            found[new] = growth.splits[new]
            growth.splits[new] = made[new]
            growth.left_sums[new] = left_sums[new]
            growth.category_sets[new] = grown.growth.category_sets[new]
    found["gain"] = np.where(grown.may_split, found["gain"] - gamma, -np.inf)
    return found


def _columns_of(grown: GrownTree) -> dict[str, np.ndarray]:
    """One tree's part of the table. Features are still positions, with -1 in a leaf."""
    # A row that lost a conflict in a bundle went where its real value would not send it.
    has_conflicts = getattr(grown.grower.splitter.columns, "lossy", False)
    # The tree may have been grown on rounded sums or on a sample's, which a follower does not have.
    has_other_sums = grown.settings.gradient_bits or isinstance(grown, OnAllRows)
    has_other_bounds = has_other_sums and grown.settings.monotone is not None
    choices = grown.grower.choices
    has_rare_sets = choices is not None and choices.has_rare_sets
    can_follow = not (has_conflicts or has_other_bounds or has_rare_sets)
    search = exact_splits_by_following if can_follow else exact_splits_one_by_one
    splitter = grown.rival(Exact(), unrounded=True)
    exact = search(grown, splitter)

    is_split = grown.tree.nodes["left"] >= 0
    nodes = np.flatnonzero(is_split | (exact["gain"] > 0))
    made = grown.tree.shown_nodes[nodes]
    gains = grown.true_gains[nodes]
    exact = exact[nodes]

    # Where the exact search finds nothing, a split at no gain was as good as any.
    is_found = exact["gain"] > -np.inf
    exact_gains = np.where(is_found, exact["gain"], gains)
    exact_features = np.where(is_found, grown.origins[exact["feature"]], made["feature"])
    exact_thresholds = made["threshold"].copy()
    exact_thresholds[is_found] = _thresholds(grown, splitter.layout, exact[is_found])
    if has_other_sums:  # Then a split can lose, where a leaf was best.
        is_loss = ~is_found & (gains < 0)
        exact_gains[is_loss] = 0.0
        exact_features[is_loss] = -1
        exact_thresholds[is_loss] = np.nan
    return {
        "tree": np.full(len(nodes), grown.index),
        "node": nodes,
        "depth": grown.growth.nodes["depth"][nodes],
        "rows": made["n"],
        "feature": made["feature"],
        "threshold": made["threshold"],
        "gain": gains,
        "exact_feature": exact_features,
        "exact_threshold": exact_thresholds,
        "exact_gain": exact_gains,
        "regret": (exact_gains - gains).clip(0),
    }


def _thresholds(grown: GrownTree, layout: Layout, splits: Records) -> np.ndarray:
    """A set of categories has none, even if it was found as a threshold on their means."""
    thresholds = np.empty(len(splits))
    trace_thresholds(splits, layout.features, layout.values, layout.exact, thresholds)
    for feature in grown.searched.mean_columns:
        thresholds[splits["feature"] == feature] = np.nan
    return thresholds


def regrets(replay: Replay, verbose: bool | None, against: str = "drawn") -> pd.DataFrame:
    """With `against="all"`, `attrs["is_sampled"]` says whether some tree saw less than all."""
    check_choice("against", against, ["drawn", "all"])
    ensemble = replay.ensemble
    n_trees = len(ensemble.trees)
    by_tree = []
    is_sampled = False
    with replay.threads(n_trees), progress_bar(n_trees, verbose, "tree") as bar:
        for grown in replay.trees():
            judged = with_all_rows(grown) if against == "all" else grown
            is_sampled |= judged is not grown
            by_tree.append(_columns_of(judged))
            bar.update()

    table = pd.DataFrame(
        {name: np.concatenate([columns[name] for columns in by_tree]) for name in by_tree[0]}
    )
    labels = pd.Series([*ensemble.schema.labels, None], dtype=object)  # -1 finds the last.
    for name in "feature", "exact_feature":
        table[name] = labels.iloc[table[name]].set_axis(table.index)
    table.attrs["trees_per_round"] = len(ensemble.rounds[0].trees)
    if against == "all":
        table.attrs["is_sampled"] = is_sampled
    return table


def share_lost(table: pd.DataFrame) -> float:
    """The share of the exact gain that was lost, over all the nodes of a table of regrets."""
    lost = table["regret"].sum()
    return float(lost / (lost + table["gain"].clip(lower=0).sum())) if lost else 0.0
