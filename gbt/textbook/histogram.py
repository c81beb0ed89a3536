"""Histograms and their subtraction: Algorithm 1 of Ke and others, "LightGBM" (2017).

Each value is replaced by the number of its bin, once, before the first tree. A node then needs no
sorting: one pass over its rows sums them by bin, and the search reads only those sums.

    histogram[k, v] = (G, H, n)    of the node's rows whose feature k is in bin v

A missing value falls into the last bin, and so goes right.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gbt.textbook import quantiles, tree
from gbt.textbook.objective import Gain, Objective
from gbt.textbook.tree import Floats, Node, Rows, Split

Bins = NDArray[np.intp]


def find_edges(X: Floats, max_bins: int) -> list[Floats]:
    """Each feature's thresholds: plain quantiles, since they must serve every tree."""
    return [quantiles.by_filling(x, np.ones(len(x)), 1 / max_bins) for x in X.T]


def to_bins(X: Floats, edges: list[Floats]) -> Bins:
    """The bin of each value. Bin v of feature k holds edges[k][v − 1] < x ≤ edges[k][v]."""
    return np.column_stack([np.searchsorted(edges[k], X[:, k]) for k in range(X.shape[1])])


def build(bins: Bins, g: Floats, h: Floats, rows: Rows) -> Floats:
    """A node's histogram. It costs rows × features, and is most of the work of training."""
    n_features = bins.shape[1]
    histogram = np.zeros((n_features, bins.max() + 1, 3))
    for k in range(n_features):
        for j in rows:
            histogram[k, bins[j, k]] += (g[j], h[j], 1)
    return histogram


def candidates(histogram: Floats, edges: list[Floats], gain: Gain) -> Iterator[Split]:
    """A split after each bin. It costs bins × features, however many rows there are."""
    for k in range(len(histogram)):
        total = histogram[k].sum(axis=0)
        left = np.zeros(3)
        for v, threshold in enumerate(edges[k]):
            left += histogram[k, v]
            G_L, H_L, n_L = left
            G_R, H_R, n_R = total - left
            if n_L > 0 and n_R > 0:
                yield Split(k, threshold, gain(G_L, H_L, G_R, H_R))


def of_children(
    parent: Floats, bins: Bins, g: Floats, h: Floats, left: Rows, right: Rows
) -> tuple[Floats, Floats]:
    """Build the smaller child's histogram. The larger child's is what remains of the parent's."""
    if len(left) <= len(right):
        smaller = build(bins, g, h, left)
        return smaller, parent - smaller
    smaller = build(bins, g, h, right)
    return parent - smaller, smaller


def grow(
    X: Floats, g: Floats, h: Floats, edges: list[Floats], objective: Objective, max_depth: int
) -> Node:
    """A tree in which each node hands its children their histograms."""
    bins = to_bins(X, edges)

    def grow_node(rows: Rows, histogram: Floats, depth: int) -> Node:
        G, H, _ = histogram[0].sum(axis=0)  # Any one feature's bins hold all of the node's rows.
        weight = objective.weight(G, H)
        split = tree.best(candidates(histogram, edges, objective.gain))
        if depth == max_depth or split is None or split.gain <= 0:
            return Node(rows, weight)
        left, right = split.sides(X, rows)
        of_left, of_right = of_children(histogram, bins, g, h, left, right)
        children = grow_node(left, of_left, depth + 1), grow_node(right, of_right, depth + 1)
        return Node(rows, weight, split, children)

    everyone = np.arange(len(X))
    return grow_node(everyone, build(bins, g, h, everyone), depth=0)
