"""Rows grouped by query, and the normalised discounted cumulative gain (NDCG) of their order.

    DCG@k = Σ gain / log₂(position + 2) over a query's first k rows, with positions from 0
    NDCG@k = DCG@k over the DCG@k of the ideal order

A *ranking* lists the rows query by query, with the best of each first:

    rows         7  2  5 | 0  3 | ...
    positions    0  1  2 | 0  1 | ...
    starts       0         3      5
"""

import numpy as np

from gbt.data.checked import Data
from gbt.kernels.score.ranking import Ranking, discounted_gains, rank_queries
from gbt.kernels.types import Floats

MAX_RELEVANCE = 31


class Queries:
    """The rows of positive weight, grouped by query. A row's gain is 2^relevance - 1."""

    def __init__(self, data: Data) -> None:
        relevance = data.y[0]
        if not 0 <= relevance.min() <= relevance.max() <= MAX_RELEVANCE:
            raise ValueError(f"y holds relevance grades, which must lie in [0, {MAX_RELEVANCE}]")
        assert data.qid is not None
        qid = data.active(data.qid)
        rows = data.rows[np.argsort(qid, kind="stable")].astype(np.int64)
        _, sizes = np.unique(qid, return_counts=True)
        starts = np.append(0, sizes.cumsum())
        self.gains = 2**relevance - 1
        self.discounts = 1 / np.log2(np.arange(sizes.max()) + 2)  # by position
        # A query weighs the mean of its rows' weights.
        weights = data.weights if len(data.weights) else np.ones(data.n_rows)
        self.weights = np.add.reduceat(weights[rows], starts[:-1]) / sizes
        self._ranking = Ranking(starts, rows, np.empty(len(rows)), np.empty(len(rows)))
        self._ideal_gains = self.rank(self.gains).gains.copy()
        self._ideal_dcg: dict[int, Floats] = {}

    def rank(self, score: Floats) -> Ranking:
        """Return the ranking by these scores. It begins from the last one, and overwrites it."""
        rank_queries(score, self.gains, self._ranking)
        return self._ranking

    def _dcg(self, ranking: Ranking, k: int) -> Floats:
        dcg = np.empty(len(self.weights))
        discounted_gains.unchecked(ranking, self.discounts[:k], dcg)
        return dcg

    def ideal_dcg(self, k: int) -> Floats:
        """Return the best DCG@k that each query can have."""
        if k not in self._ideal_dcg:
            ideal = self._ranking._replace(scores=self._ideal_gains, gains=self._ideal_gains)
            self._ideal_dcg[k] = self._dcg(ideal, k)
        return self._ideal_dcg[k]

    def ndcg(self, score: Floats, k: int, ranking: Ranking | None = None) -> float:
        """Return the weighted mean NDCG@k. Pass the scores' `ranking` if it is at hand.

        Rows of equal score share their gains, so their order does not matter. A query with no
        relevant row scores 1, as it does in XGBoost and LightGBM.
        """
        dcg = self._dcg(self.rank(score) if ranking is None else ranking, k)
        ideal = self.ideal_dcg(k)
        by_query = np.divide(dcg, ideal, out=np.ones(len(ideal)), where=ideal > 0)
        return float(np.average(by_query, weights=self.weights))
