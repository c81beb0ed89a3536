"""Choose one split for a whole level (see `gbt.kernels.search.level`).

A node that cannot take the level's split (a side would be empty, or break a rule) adds no gain,
and waits for the next level's.
"""

import numpy as np

from gbt.growth.splitter import NO_NODES, Splitter
from gbt.kernels.records import H


def share_split(splitter: Splitter, nodes: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Give the searched nodes of a level their common split, and return those that take it."""
    largest = splitter.gains[nodes].max()
    if largest == -np.inf:
        return NO_NODES  # no node has a gain that is more than rounding
    totals, starts = splitter.sum_level(nodes, drawn, 2**40 / largest)
    if totals.max() <= 0:
        return NO_NODES
    cell, missing_right = divmod(int(totals.argmax()), 2)
    f = int(np.searchsorted(starts, cell, "right")) - 1
    cut, missing_left = cell - starts[f], 1 - missing_right
    splitter.take_level(nodes, drawn & (np.arange(len(starts)) == f), cut, missing_left)

    growth, feature = splitter.growth, splitter.layout.features[f]
    nodes = nodes[growth.splits["feature"][nodes] >= 0]
    if (growth.splits["missing_left"][nodes] < 0).all():  # none has any: choose the heavier side
        missing_left = int(2 * int(growth.left_sums[nodes, H].sum()) >= growth.sums[nodes, H].sum())
    above = cut + 1 if cut + 1 < feature["size"] else -1
    growth.splits[["cut", "above", "missing_left"]][nodes] = cut, above, missing_left
    if feature["categorical"]:
        ranks = splitter.ranks[feature["first"] :][: feature["size"]]
        flags = np.zeros(64 * growth.members.shape[1], bool)
        flags[: len(ranks)] = (ranks > 0) & ((ranks <= cut + 1) != missing_left)
        growth.members[nodes] = np.packbits(flags, bitorder="little").view("<i8")
    return nodes
