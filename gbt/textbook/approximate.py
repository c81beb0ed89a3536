"""Approximate split finding: Algorithm 2 of Chen and Guestrin, "XGBoost" (2016).

Only a few thresholds S_k are proposed for each feature k. A global proposal is made once for a
tree. A local one is made again in each node, so it grows finer as the nodes grow smaller.

    propose = local_proposal(X, h, eps=0.1)
    split = tree.best(candidates(X, g, h, rows, Objective().gain, propose))
"""

from collections.abc import Callable, Iterator

import numpy as np

from gbt.textbook import quantiles
from gbt.textbook.objective import Gain
from gbt.textbook.tree import Floats, Rows, Split

Proposal = Callable[[int, Rows], Floats]  # From a feature k and a node's rows to S_k.
Quantiles = Callable[[Floats, Floats, float], Floats]


def global_proposal(
    X: Floats, h: Floats, eps: float, cut: Quantiles = quantiles.by_rank
) -> Proposal:
    """Quantiles of all the tree's rows, whichever node asks."""
    S = [cut(x[h > 0], h[h > 0], eps) for x in X.T]
    return lambda k, rows: S[k]


def local_proposal(
    X: Floats, h: Floats, eps: float, cut: Quantiles = quantiles.by_rank
) -> Proposal:
    """Quantiles of the rows of the node that asks."""
    return lambda k, rows: cut(X[rows, k], h[rows], eps)


def candidates(
    X: Floats, g: Floats, h: Floats, rows: Rows, gain: Gain, propose: Proposal
) -> Iterator[Split]:
    """Sum g and h between the proposed thresholds, and scan those buckets as if they were rows."""
    for k in range(X.shape[1]):
        S = propose(k, rows)
        bucket = np.searchsorted(S, X[rows, k])  # Bucket v holds S[v − 1] < x ≤ S[v].
        G = np.bincount(bucket, weights=g[rows])
        H = np.bincount(bucket, weights=h[rows])
        for v in sorted(set(bucket))[:-1]:  # Each bucket that has rows, and rows to its right.
            G_L = G[: v + 1].sum()
            H_L = H[: v + 1].sum()
            yield Split(k, S[v], gain(G_L, H_L, G.sum() - G_L, H.sum() - H_L))
