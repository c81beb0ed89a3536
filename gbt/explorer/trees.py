"""Write one fitted tree for the page, as columns with an entry for each node.

A threshold is written only as its text. The training values on either side of it, and the means of
rare categories, are in a `Tree` but never in a page.
"""

import numpy as np

from gbt.explorer.encoding import Document, listed, packed_bits
from gbt.growth.settings import Settings
from gbt.kernels.types import Floats, Ints
from gbt.model.tree import Tree


def is_newton(settings: Settings, tree: Tree) -> bool:
    """Tell whether a gain follows from G and H alone, so that the page can work it out."""
    return settings.scoring.criterion is None and tree.votes is None and not settings.custom


def _bounds(tree: Tree, count: int, settings: Settings, max_weight: float) -> Floats:
    """Find the [lower, upper] limits of each node's weight, as the engine hands them down."""
    nodes = tree.nodes[:count]
    bounds = np.tile([-max_weight, max_weight], (count, 1))
    if settings.monotone is None:
        return bounds
    shrunk = nodes["G"] - nodes["G"].clip(-settings.reg_alpha, settings.reg_alpha)
    weights = -shrunk / (nodes["H"] + settings.reg_lambda)
    for node, (left, feature) in enumerate(nodes[["left", "feature"]].tolist()):
        if 0 <= left < count:
            bounds[left : left + 2] = bounds[node]
            if direction := settings.monotone[feature]:
                middle = weights[left : left + 2].clip(*bounds[node]).mean()
                bounds[left + (direction < 0), 1] = middle
                bounds[left + (direction > 0), 0] = middle
    return bounds


def _cut_off(tree: Tree, count: int) -> dict[int, Document]:
    """Write each split whose children the page lacks: the leaves below it, and its left sums."""
    lefts = tree.nodes["left"]
    cut = np.flatnonzero(lefts[:count] >= count)
    # Walk down from all of them at once, a level at a time, and count the leaves that each meets.
    leaves = np.zeros(len(cut), np.int64)
    tops, reached = np.arange(len(cut)), cut
    while len(reached):
        is_split = lefts[reached] >= 0
        leaves += np.bincount(tops[~is_split], minlength=len(cut))
        below = lefts[reached[is_split]]
        tops, reached = np.tile(tops[is_split], 2), np.concatenate([below, below + 1])
    children = tree.nodes[lefts[cut]]
    sums = [listed(children[name] * tree._weight_unit, 8) for name in ("G", "H")]
    return {
        node: {"leaves": below, "G": g, "H": h, "n": n}
        for node, below, g, h, n in zip(
            cut.tolist(), leaves.tolist(), *sums, children["n"].tolist()
        )
    }


def _test(tree: Tree, node: int, named: dict[int, Ints]) -> str | Document:
    """Write what follows the feature's name in a split's test, or the categories that go left."""
    record = tree.nodes[node]
    feature = int(record["feature"])
    if record["categories"] < 0:
        return tree.describe(node).removeprefix(tree.schema.title(feature)).strip()
    goes_left = np.full(len(tree.schema.categories[feature]), bool(record["missing_left"]))
    goes_left[tree.set_codes(node)] = not record["missing_left"]
    with_names = goes_left[named[feature]]
    return {"named": packed_bits(with_names), "unnamed": int(goes_left.sum() - with_names.sum())}


def _slopes(tree: Tree, count: int) -> list[list[tuple[int, float | None, float | None]]] | None:
    """Write a (feature, centre, slope) for each term of each linear leaf."""
    if tree.linear is None:
        return None
    features, centres, slopes = (part[:count] for part in tree.linear)
    return [
        [term for term in zip(row.tolist(), listed(centre, 6), listed(slope, 5)) if term[0] >= 0]
        for row, centre, slope in zip(features, centres, slopes)
    ]


def tree_document(
    tree: Tree, most_nodes: int, settings: Settings, max_weight: float, named: dict[int, Ints]
) -> Document:
    """Write the first `most_nodes` nodes. Nodes are numbered as they grew, so these form a tree."""
    nodes, unit = tree.nodes[:most_nodes], tree._weight_unit
    count, lefts = len(nodes), nodes["left"].tolist()
    newton = is_newton(settings, tree)
    bounds = _bounds(tree, count, settings, max_weight) if newton else np.full((1, 2), np.inf)
    return {
        "rules": {
            "newton": newton,
            "lambda": settings.reg_lambda,
            "alpha": settings.reg_alpha,
            "gamma": settings.min_split_gain * unit,
            "monotone": [] if settings.monotone is None else settings.monotone.tolist(),
            "oblivious": settings.growth == "oblivious",
            "prune": settings.prune,
            "splitsAtNoGain": settings.splits_at_no_gain,
        },
        "left": [left if left < count else -1 for left in lefts],
        "feature": nodes["feature"].tolist(),
        "test": [_test(tree, node, named) if lefts[node] >= 0 else None for node in range(count)],
        "missingLeft": nodes["missing_left"].tolist(),
        "n": nodes["n"].tolist(),
        "G": listed(nodes["G"] * unit, 9) if newton else None,
        "H": listed(nodes["H"] * unit, 9),
        "gain": listed(nodes["gain"] * unit, 6 if newton else 8),
        "values": listed(tree.values[:count].ravel(), 6),
        "bounds": listed(bounds.ravel(), 9) if np.isfinite(bounds).any() else None,
        "slopes": _slopes(tree, count),
        "cut": _cut_off(tree, count),
        "byMeans": [] if tree._by_means is None else tree._by_means.nodes.tolist(),
    }
