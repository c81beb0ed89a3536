"""Rows grouped by query, and the normalised discounted cumulative gain (NDCG) of their order.

    DCG@k = Σ gain / log₂(position + 2) over a query's first k rows, with positions from 0
    NDCG@k = DCG@k over the DCG@k of the ideal order

A *ranking* lists the rows query by query, with the best of each first:

    ranking      7  2  5 | 0  3 | ...
    positions    0  1  2 | 0  1 | ...
    starts       0         3      5
"""

import numpy as np

from gbt.data.checked import Data
from gbt.kernels.types import Floats, Ints

MAX_RELEVANCE = 31


class Queries:
    """The rows of positive weight, grouped by query. A row's gain is 2^relevance - 1."""

    def __init__(self, data: Data) -> None:
        relevance = data.y[0]
        if not 0 <= relevance.min() <= relevance.max() <= MAX_RELEVANCE:
            raise ValueError(f"y holds relevance grades, which must lie in [0, {MAX_RELEVANCE}]")
        assert data.qid is not None
        self.rows = data.rows.astype(np.int64)
        self.qid = data.qid[self.rows]
        self.gains = 2**relevance - 1
        _, sizes = np.unique(self.qid, return_counts=True)
        self.starts = np.append(0, sizes.cumsum())
        self.positions = np.arange(len(self.rows)) - np.repeat(self.starts[:-1], sizes)
        self.discounts = 1 / np.log2(np.arange(sizes.max()) + 2)  # by position
        self.ideal_gains = self.gains[self.rank(self.gains)]
        # A query weighs the mean of its rows' weights.
        weights = data.weights if len(data.weights) else np.ones(data.n_rows)
        self.weights = np.add.reduceat(weights[self.rank(weights)], self.starts[:-1]) / sizes

    def rank(self, score: Floats) -> Ints:
        """Return the ranking by these scores."""
        return self.rows[np.lexsort((-score[self.rows], self.qid))]

    def _dcg(self, ranked_gains: Floats, k: int) -> Floats:
        discounts = self.discounts[self.positions] * (self.positions < k)
        return np.add.reduceat(ranked_gains * discounts, self.starts[:-1])

    def ideal_dcg(self, k: int) -> Floats:
        """Return the best DCG@k that each query can have."""
        return self._dcg(self.ideal_gains, k)

    def ndcg(self, score: Floats, k: int, ranking: Ints | None = None) -> float:
        """Return the weighted mean NDCG@k. Pass the scores' `ranking` if it is at hand.

        Rows of equal score share their gains, so their order does not matter. A query with no
        relevant row scores 1, as it does in XGBoost and LightGBM.
        """
        if ranking is None:
            ranking = self.rank(score)
        starts_a_tie = (self.positions == 0) | (np.diff(score[ranking], prepend=0) != 0)
        tie_of_row = np.cumsum(starts_a_tie) - 1
        mean_gains = np.bincount(tie_of_row, self.gains[ranking]) / np.bincount(tie_of_row)
        dcg = self._dcg(mean_gains[tie_of_row], k)
        ideal = self.ideal_dcg(k)
        by_query = np.divide(dcg, ideal, out=np.ones(len(ideal)), where=ideal > 0)
        return float(np.average(by_query, weights=self.weights))
