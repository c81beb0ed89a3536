"""Exact greedy split finding: Algorithm 1 of Chen and Guestrin, "XGBoost" (2016).

CART's `candidates` adds up both sides again for every threshold. A gain that needs only the sums
G and H can do better: sort the rows once, and move them to the left side one at a time.
"""

from collections.abc import Iterator

import numpy as np

from gbt.textbook.objective import Gain
from gbt.textbook.tree import Floats, Rows, Split


def candidates(X: Floats, g: Floats, h: Floats, rows: Rows, gain: Gain) -> Iterator[Split]:
    """Every split of a node's rows, with its gain. `tree.best` is the paper's running maximum."""
    G = g[rows].sum()
    H = h[rows].sum()
    for k in range(X.shape[1]):
        G_L = 0.0
        H_L = 0.0
        in_order = rows[np.argsort(X[rows, k])]
        for j, following in zip(in_order, in_order[1:]):
            G_L += g[j]
            H_L += h[j]
            G_R = G - G_L
            H_R = H - H_L
            if X[j, k] < X[following, k]:  # No threshold can part two equal values.
                threshold = (X[j, k] + X[following, k]) / 2
                yield Split(k, threshold, gain(G_L, H_L, G_R, H_R))
