"""Exclusive feature bundling: Algorithms 3 and 4 of Ke and others, "LightGBM" (2017).

Features that are never non-zero in the same row can share one column of bins, and one pass over
that column builds the histograms of them all. `F` holds a column for each feature.

    bundles = greedy_bundling(F, by_degree(F), K=0)
    merged = [merge(F[:, bundle]) for bundle in bundles]
"""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.intp]


def by_degree(F: Integers) -> Integers:
    """The features, the most conflicting first. A conflict is a row in which two are non-zero."""
    non_zero = (F != 0).astype(int)
    graph = non_zero.T @ non_zero
    np.fill_diagonal(graph, 0)
    return np.argsort(-graph.sum(axis=1), kind="stable")


def by_count(F: Integers) -> Integers:
    """The features, the most often non-zero first: the paper's cheaper order, with no graph."""
    return np.argsort(-np.count_nonzero(F, axis=0), kind="stable")


def conflicts(F: Integers) -> int:
    """How many non-zero values would be lost if these features shared a column."""
    return int(np.count_nonzero(F) - np.count_nonzero(F.any(axis=1)))


def greedy_bundling(F: Integers, search_order: Integers, K: int) -> list[list[int]]:
    """Algorithm 3: put each feature into the first bundle that it leaves within K conflicts."""
    bundles: list[list[int]] = []
    for i in search_order.tolist():
        for bundle in bundles:
            if conflicts(F[:, [*bundle, i]]) <= K:
                bundle.append(i)
                break
        else:
            bundles.append([i])
    return bundles


def merge(F: Integers) -> tuple[Integers, Integers]:
    """Algorithm 4: one column for the bins of a bundle's features, and the offset of each.

    Bin 0 means that all of them are zero. Each feature's other bins follow the last one's:

        first feature     1  2  0  0  0  0
        second feature    0  0  0  1  2  3      its offset is 2
        merged            1  2  0  3  4  5
    """
    bin_ranges = np.cumsum([0, *F.max(axis=0)])
    new_bin = np.zeros(len(F), np.intp)
    for j in range(F.shape[1]):
        non_zero = F[:, j] != 0
        new_bin[non_zero] = F[non_zero, j] + bin_ranges[j]
    return new_bin, bin_ranges[:-1]
