"""Choose one split for a whole level, from the candidates that the scan traced in its nodes.

A node's candidate stands for every cut from its last bin on the left up to its first bin on the
right. A node that cannot take the level's split (a side would be empty, or break a rule) adds
no gain, and waits for the next level's.
"""

import numpy as np

from gbt.kernels.records import COUNT, NOT_MONOTONE, VALID, G, H
from gbt.splitters.base import NO_NODES, Splitter


def rank_categories(splitter: Splitter) -> None:
    """Fix each feature's order of categories as the root finds it, for the whole tree."""
    splitter.step(NO_NODES, 0, splitter.data.categorical[None])
    trace = splitter.take_trace()
    growth, rows = splitter.growth, splitter.rows.order[: splitter.rows.spans[0, 1]]
    splitter.plant(rows, growth.sums[0].copy(), *growth.nodes[["lower", "upper"]][0])
    features, ranks = splitter.layout.features, splitter.search.ranks
    ranks[:], splitter.rules["fixed_order"] = -1, 1
    for f in np.flatnonzero(features["categorical"]):
        own = trace[(trace["feature"] == f) & (trace["missing_left"] != 1)]
        order = np.append(own["cut"], own["above"][-1:])
        order = np.arange(features["size"][f]) if splitter.search.monotone[f] else order[order >= 0]
        ranks[features["first"][f] + order] = np.arange(len(order))


def _ranges(splitter: Splitter, trace: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates, and for each the range [low, high) of cells whose cuts it stands for."""
    features, ranks = splitter.layout.features, splitter.search.ranks
    first, size = features["first"][trace["feature"]], features["size"][trace["feature"]]
    last, low, high = trace["above"] < 0, trace["cut"].copy(), trace["above"].copy()
    sets = features["categorical"][trace["feature"]] > 0
    low[sets], high[sets] = ranks[(first + low)[sets]], ranks[(first + high.clip(0))[sets]]
    low, high = first + low, first + np.where(last, size, high)

    # Cuts below all of a node's values, with the missing on the left, mirror its last candidate.
    scans = np.flatnonzero(np.diff(trace["node"] * len(features) + trace["feature"], prepend=-1))
    lowest = low[scans[np.searchsorted(scans, np.flatnonzero(last), "right") - 1]]
    mirror = trace[last]
    totals = splitter.growth.sums[mirror["node"]]
    mirror["g"], mirror["h"] = totals[:, G] - mirror["g"], totals[:, H] - mirror["h"]
    if totals.shape[1] > COUNT:
        mirror["count"] = totals[:, COUNT] - mirror["count"]
    mirror["missing_left"] = 1
    mirror["verdict"][splitter.search.monotone[mirror["feature"]] != 0] = NOT_MONOTONE
    return np.append(trace, mirror), np.append(low, first[last]), np.append(high, lowest)


def _level_gains(trace: np.ndarray, low: np.ndarray, high: np.ndarray, cells: int) -> np.ndarray:
    """[cell, missing left then right] summed gains, in integers so that their order is nothing."""
    whole = np.maximum(trace["gain"] * (2**40 / trace["gain"].max()), -(2.0**45)).astype(np.int64)
    steps = np.zeros((2, cells + 1), np.int64)
    for missing_right in range(2):
        own = trace["missing_left"] != missing_right
        np.add.at(steps[missing_right], low[own], whole[own])
        np.subtract.at(steps[missing_right], high[own], whole[own])
    return steps.cumsum(axis=1).T


def share_split(splitter: Splitter, nodes: np.ndarray) -> np.ndarray:
    """Give the nodes of a level their common split, and return those that take it."""
    trace, features = splitter.take_trace(), splitter.layout.features
    if splitter.gains[nodes].max() == -np.inf:
        return NO_NODES  # no node has a gain that is more than rounding
    trace, low, high = _ranges(splitter, trace)
    valid = (trace["verdict"] == VALID) & np.isfinite(trace["gain"])
    trace, low, high = trace[valid], low[valid], high[valid]
    totals = _level_gains(trace, low, high, len(splitter.layout.values))
    if totals.max() <= 0:
        return NO_NODES

    cells, sides = np.nonzero(totals == totals.max())
    by_cell = np.argsort(features["first"])
    owners = by_cell[np.searchsorted(features["first"][by_cell], cells, "right") - 1]
    f, cell, missing_left = owners.min(), cells[owners.argmin()], 1 - sides[owners.argmin()]
    taken = trace[(low <= cell) & (cell < high) & (trace["missing_left"] != 1 - missing_left)]
    taken = taken[np.argsort(taken["node"])]
    if (taken["missing_left"] < 0).all():
        missing_left = 2 * int(taken["h"].sum()) >= splitter.growth.sums[taken["node"], H].sum()
    _assign(splitter, taken, f, cell - features["first"][f], int(missing_left))
    return taken["node"].copy()


def _assign(splitter: Splitter, taken: np.ndarray, f: int, cut: int, missing_left: int) -> None:
    growth, feature, nodes = splitter.growth, splitter.layout.features[f], taken["node"]
    above = cut + 1 if cut + 1 < feature["size"] else -1
    growth.splits[nodes] = (f, cut, above, missing_left, 0.0, 0.0)
    growth.splits["gain"][nodes] = taken["gain"]
    for lane, name in zip(range(growth.sums.shape[1]), ["g", "h", "count"]):
        growth.left_sums[nodes, lane] = taken[name]
    if feature["categorical"]:
        ranks = splitter.search.ranks[feature["first"] :][: feature["size"]]
        flags = np.zeros(64 * growth.members.shape[1], bool)
        flags[: len(ranks)] = (ranks >= 0) & ((ranks <= cut) != missing_left)
        growth.members[nodes] = np.packbits(flags, bitorder="little").view("<i8")
