"""Cut a grown tree back, by CART's cost and complexity or by XGBoost's γ.

Both give each split a *strength*, which is the highest price of a leaf at which it stays. No split
is stronger than its parent, so those that reach a price form a tree. Only the strength differs:

    `prune=True`   the largest gain at or below the split
    `ccp_alpha`    the α at which it goes, if the weakest link is cut again and again

`gbt.textbook.pruning` has the second as Breiman and others (1984) state it.
"""

import heapq
from typing import NamedTuple

import numpy as np

from gbt.growth.settings import Settings
from gbt.kernels.types import Bools, Floats
from gbt.model.tree import Tree

ROUNDING = 1e-10  # A strength that is above α by only this share counts as equal to it.


class Link(NamedTuple):
    """Splits that go together: one split, and those below it that would outlast it."""

    minus_alpha: float  # Its strength is negated, since a heap gives its least item first.
    drop: float  # in the training error R(T), by all its splits
    n_splits: int


def largest_gains_below(tree: Tree) -> Floats:
    """[node] the largest gain of the node and its descendants, or -inf in a leaf."""
    largest = np.nan_to_num(tree.nodes["gain"], nan=-np.inf).tolist()
    for node, left in reversed(list(enumerate(tree.nodes["left"].tolist()))):
        if left >= 0:
            largest[node] = max(largest[node], largest[left], largest[left + 1])
    return np.array(largest)


def error_drops(tree: Tree, settings: Settings) -> Floats:
    """[node] by how much its split lowers R(T), the leaves' weighted mean impurity."""
    nodes = tree.nodes
    drops = (nodes["gain"] + settings.min_split_gain) / nodes["H"][0]
    if not settings.n_classes:
        # The gain is half the drop in the squared error, and is summed over the targets.
        return 2 * drops / tree.values.shape[1]
    if settings.gain_is_ratio:
        # The ratio times the entropy of the split itself is the drop in the classes' entropy.
        inner = np.flatnonzero(nodes["left"] >= 0)
        sides = nodes["left"][inner] + np.array([[0], [1]])
        shares = nodes["H"][sides] / nodes["H"][inner]
        drops[inner] *= -(shares * np.log2(shares)).sum(axis=0)
    return drops


def weakest_links(tree: Tree, settings: Settings) -> tuple[Floats, list[Link]]:
    """Each node's strength, which is -inf in a leaf; and the tree's links, the weakest first.

    A branch pays while α is below its drop in error for each split. Some of the splits below a
    node may go earlier than the node does, and then they do not count for it. So, from the leaves
    up, each split takes in the links below it for as long as they are stronger than it has become.
    """
    lefts = tree.nodes["left"].tolist()
    drops = error_drops(tree, settings).tolist()
    strengths = [-np.inf] * len(lefts)
    links_below: dict[int, list[Link]] = {}  # by node, each as a heap

    for node, left in reversed(list(enumerate(lefts))):
        if left < 0:
            links_below[node] = []
            continue
        # Moving the shorter heap into the longer keeps the time near n log n.
        shorter, links = sorted([links_below.pop(left), links_below.pop(left + 1)], key=len)
        for link in shorter:
            heapq.heappush(links, link)

        drop = drops[node]
        n_splits = 1
        while links and -links[0].minus_alpha * (1 + ROUNDING) >= drop / n_splits:
            link = heapq.heappop(links)
            drop += link.drop
            n_splits += link.n_splits
        strengths[node] = drop / n_splits
        heapq.heappush(links, Link(-strengths[node], drop, n_splits))
        links_below[node] = links

    for node, parent in enumerate(tree.parents.tolist()):
        if parent >= 0:
            strengths[node] = min(strengths[node], strengths[parent])
    return np.array(strengths), sorted(links_below[0], reverse=True)


def beats_gamma(tree: Tree, settings: Settings) -> Bools:
    """[node] whether it keeps its split under `prune=True`. Stored gains have γ taken off."""
    return largest_gains_below(tree) >= 0


def beats_alpha(tree: Tree, settings: Settings) -> Bools:
    """[node] whether it keeps its split under `ccp_alpha`."""
    strengths, _ = weakest_links(tree, settings)
    return strengths > settings.ccp_alpha * (1 + ROUNDING)
