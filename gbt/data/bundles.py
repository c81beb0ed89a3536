"""Exclusive feature bundling: which sparse features can share a column (LightGBM paper, 4)."""

import numpy as np
from scipy import sparse

from gbt.kernels.data.bundling import colour


def find_bundles(
    starts: np.ndarray, rows: np.ndarray, candidates: np.ndarray, n_rows: int, conflict_rate: float
) -> list[np.ndarray]:
    """Colour the candidates greedily, most entries first. Each bundle lists its features.

    The paper offers this order as the cheaper stand-in for ordering by degree.
    """
    sizes = np.diff(starts)[candidates]
    order = candidates[np.argsort(-sizes, kind="stable")]
    words = 1 + 2 * int(sizes.sum()) // (64 * max(n_rows, 1))  # open bundles: twice a row's entries
    bundle_of = np.empty(len(order), np.int64)
    colour(
        starts, rows, order, int(conflict_rate * n_rows), np.zeros((n_rows, words), np.int64),
        np.empty(words, np.int64), np.empty((64 * words, 3), np.int64),
        np.empty(len(starts), np.int64), bundle_of,
    )  # fmt: skip
    together = np.argsort(bundle_of, kind="stable")
    return np.split(order[together], np.flatnonzero(np.diff(bundle_of[together])) + 1)


def conflict_graph(starts: np.ndarray, rows: np.ndarray, n_rows: int) -> sparse.csr_array:
    """For each pair of features, the number of rows in which both are stored."""
    stored = sparse.csc_array(
        (np.ones(len(rows), np.int64), rows, starts), (n_rows, len(starts) - 1)
    )
    graph = (stored.T @ stored).tocsr()
    return graph - sparse.diags_array(graph.diagonal(), dtype=np.int64)
