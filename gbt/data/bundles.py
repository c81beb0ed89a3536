"""Exclusive feature bundling: which sparse features can share a column (LightGBM paper, 4)."""

import numpy as np
from scipy import sparse

from gbt.kernels.data.bundling import OpenBundles, colour
from gbt.kernels.types import Int32s, Ints


def find_bundles(
    starts: Ints, rows: Int32s, candidates: Ints, n_rows: int, conflict_rate: float
) -> list[Ints]:
    """Bundle the candidate features greedily, and return each bundle's features.

    Feature f is stored in `rows[starts[f] : starts[f + 1]]`. Those with the most entries go first,
    which the paper offers as the cheaper stand-in for ordering by degree in the conflict graph.
    """
    n_entries = np.diff(starts)[candidates]
    order = candidates[np.argsort(-n_entries, kind="stable")]
    # A row needs a bundle for each of its entries. About twice the mean number are kept open.
    n_words = 1 + 2 * int(n_entries.sum()) // (64 * max(n_rows, 1))
    space = OpenBundles(
        row_bits=np.zeros((n_rows, n_words), np.int64),
        in_conflict=np.empty(n_words, np.int64),
        bundle=np.empty(64 * n_words, np.int64),
        n_conflicts=np.empty(64 * n_words, np.int64),
        last_member=np.empty(64 * n_words, np.int64),
        previous_member=np.empty(len(starts), np.int64),
    )
    bundles = np.empty(len(order), np.int64)
    colour(starts, rows, order, int(conflict_rate * n_rows), space, bundles)
    by_bundle = np.argsort(bundles, kind="stable")
    bundle_starts = np.flatnonzero(np.diff(bundles[by_bundle])) + 1
    return np.split(order[by_bundle], bundle_starts)


def conflict_graph(starts: Ints, rows: Int32s, n_rows: int) -> sparse.csr_array:
    """Count, for each pair of features, the rows in which both are stored."""
    shape = n_rows, len(starts) - 1
    is_stored = sparse.csc_array((np.ones(len(rows), np.int64), rows, starts), shape)
    counts = (is_stored.T @ is_stored).tocsr()
    return counts - sparse.diags_array(counts.diagonal(), dtype=np.int64)
