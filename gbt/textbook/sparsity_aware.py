"""Default directions: Algorithm 3 of Chen and Guestrin, "XGBoost" (2016).

A missing value cannot be compared with a threshold, so each split learns which way to send it.
The search reads only the rows that have a value, since the sums of the others are what is left
of the node's totals. That is why a sparse table costs no more than its stored entries.
"""

from collections.abc import Iterator

import numpy as np

from gbt.textbook.approximate import Proposal
from gbt.textbook.objective import Gain
from gbt.textbook.tree import Floats, Rows, Split, midpoints


def candidates(
    X: Floats, g: Floats, h: Floats, rows: Rows, gain: Gain, propose: Proposal | None = None
) -> Iterator[Split]:
    """Every threshold, or every proposed one, with the missing on the left and on the right.

    The paper makes one pass for each direction. Here they share a loop, so that the candidates
    come in order of threshold. Where nothing is missing the two directions tie, and left comes
    first; the engine takes the child of the larger H instead.
    """
    G = g[rows].sum()
    H = h[rows].sum()
    for k in range(X.shape[1]):
        present = rows[~np.isnan(X[rows, k])]  # The paper's I_k.
        x = X[present, k]
        for threshold in midpoints(x) if propose is None else propose(k, present):
            below = present[x <= threshold]
            above = present[x > threshold]
            if len(below) == 0 or len(above) == 0:
                continue

            # Sum the right side, and the missing fall to the left with the rest.
            G_R = g[above].sum()
            H_R = h[above].sum()
            yield Split(k, threshold, gain(G - G_R, H - H_R, G_R, H_R), missing_left=True)

            # Sum the left side, and they fall to the right.
            G_L = g[below].sum()
            H_L = h[below].sum()
            yield Split(k, threshold, gain(G_L, H_L, G - G_L, H - H_L), missing_left=False)

        if 0 < len(present) < len(rows):  # The last candidate asks only whether there is a value.
            G_L = g[present].sum()
            H_L = h[present].sum()
            yield Split(k, np.inf, gain(G_L, H_L, G - G_L, H - H_L), missing_left=False)
