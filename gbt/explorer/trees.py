"""Write one fitted tree for the page, as columns with an entry for each node.

A threshold is written only as its text. The training values on either side of it, and the means of
rare categories, are in a `Tree` but never in a page.
"""

from collections.abc import Callable

import numpy as np

from gbt.explorer.encoding import Document, listed, packed_bits
from gbt.explorer.folding import Outline
from gbt.explorer.thresholds import ShortThresholds
from gbt.growth.settings import Settings
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model.text import reachable_categories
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


def _cut_off(tree: Tree, cut: Ints) -> list[Document]:
    """Write each split whose children the page lacks: the leaves below it, and its left sums."""
    lefts = tree.nodes["left"]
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
    return [
        {"leaves": below, "G": g, "H": h, "n": n}
        for below, g, h, n in zip(leaves.tolist(), *sums, children["n"].tolist())
    ]


def _category_set(is_member: Bools, named: Ints) -> Document:
    with_names = is_member[named]
    return {"named": packed_bits(with_names), "unnamed": int(is_member.sum() - with_names.sum())}


def _test(tree: Tree, node: int, named: dict[int, Ints]) -> str | Document:
    """Write what follows the feature's name in a split's test, or the categories on each side.

    As in `Tree.describe`, those that a split above has sent elsewhere are on neither.
    """
    feature = tree.column_of(node)
    goes_left = tree.goes_left(node)
    if goes_left is None:
        return tree.describe(node).removeprefix(tree.schema.title(feature)).strip()
    can_reach = reachable_categories(tree, node)
    sides = {"left": goes_left & can_reach, "right": ~goes_left & can_reach}
    return {side: _category_set(members[:-1], named[feature]) for side, members in sides.items()}


def _tests(
    tree: Tree, splits: Ints, named: dict[int, Ints], thresholds: Callable[[int], ShortThresholds]
) -> dict[int, str | Document]:
    """Write the tests of these splits. Each feature's thresholds are rounded at once."""
    records = tree.shown_nodes[splits]
    has_threshold = (records["categories"] < 0) & np.isfinite(records["threshold"])
    tests = {node: _test(tree, node, named) for node in splits[~has_threshold].tolist()}
    for feature in np.unique(records["feature"][has_threshold]).tolist():
        is_on = has_threshold & (records["feature"] == feature)
        texts = thresholds(feature).texts(records["threshold"][is_on])
        tests |= {node: f"≤ {text}" for node, text in zip(splits[is_on].tolist(), texts)}
    return tests


def _slopes(tree: Tree, drawn: Ints) -> list[list[tuple[int, float | None, float | None]]] | None:
    """Write a (feature, centre, slope) for each term of each linear leaf."""
    if tree.linear is None:
        return None
    features, centres, slopes = (part[drawn] for part in tree.linear)
    return [
        [term for term in zip(row.tolist(), listed(centre, 6), listed(slope, 5)) if term[0] >= 0]
        for row, centre, slope in zip(features, centres, slopes)
    ]


def tree_document(
    tree: Tree,
    outline: Outline,
    settings: Settings,
    max_weight: float,
    named: dict[int, Ints],
    thresholds: Callable[[int], ShortThresholds],
) -> Document:
    """Write the nodes of an outline, which the page numbers afresh. A folded one has no split."""
    drawn = np.array(outline.nodes)
    places = {node: place for place, node in enumerate(outline.nodes)}
    nodes, unit = tree.shown_nodes[drawn], tree._weight_unit
    is_split = (nodes["left"] >= 0) & ~np.isin(drawn, list(outline.folded))
    lefts = np.array([places.get(left, -1) for left in nodes["left"].tolist()])
    cut = np.flatnonzero(is_split & (lefts < 0))
    tests = _tests(tree, drawn[is_split], named, thresholds)
    is_looked_up = tree.nodes["feature"] >= tree.schema.n_columns
    on_means = np.flatnonzero(is_looked_up & (tree.nodes["categories"] < 0)).tolist()
    newton = is_newton(settings, tree)
    bounds = np.full((1, 2), np.inf)
    if newton:
        bounds = _bounds(tree, outline.nodes[-1] + 1, settings, max_weight)[drawn]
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
        "numbers": outline.nodes,
        "left": lefts.tolist(),
        "feature": np.where(is_split, nodes["feature"], -1).tolist(),
        "test": [tests.get(node) for node in outline.nodes],
        "missingLeft": np.where(is_split, nodes["missing_left"], 0).tolist(),
        "n": nodes["n"].tolist(),
        "G": listed(nodes["G"] * unit, 9) if newton else None,
        "H": listed(nodes["H"] * unit, 9),
        "gain": listed(np.where(is_split, nodes["gain"], np.nan) * unit, 6 if newton else 8),
        "values": listed(tree.values[drawn].ravel(), 6),
        "bounds": listed(bounds.ravel(), 9) if np.isfinite(bounds).any() else None,
        "slopes": _slopes(tree, drawn),
        "cut": dict(zip(cut.tolist(), _cut_off(tree, drawn[cut]))),
        "folded": {places[node]: reason for node, reason in outline.folded.items()},
        "byMeans": [places[node] for node in on_means if node in tests],
    }
