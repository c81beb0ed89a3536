"""Rows grouped by query, and NDCG."""

import numpy as np

from gbt.data.checked import Data

MAX_RELEVANCE = 31


class Queries:
    """The rows of positive weight, grouped by query. A row's gain is 2^relevance - 1."""

    def __init__(self, data: Data) -> None:
        relevance, self.rows = data.y[0], data.rows.astype(np.int64)
        if not 0 <= relevance.min() <= relevance.max() <= MAX_RELEVANCE:
            raise ValueError(f"y holds relevance grades, which must lie in [0, {MAX_RELEVANCE}]")
        assert data.qid is not None
        self.qid, self.gains = data.qid[self.rows], 2**relevance - 1
        sizes = np.unique(self.qid, return_counts=True)[1]
        self.starts = np.append(0, sizes.cumsum())
        self.places = np.arange(len(self.rows)) - np.repeat(self.starts[:-1], sizes)
        self.discounts = 1 / np.log2(np.arange(sizes.max()) + 2)
        self.best = self.gains[self.rank(self.gains)]
        weights = data.weights if len(data.weights) else np.ones(data.n_rows)
        self.weights = np.add.reduceat(weights[self.rank(weights)], self.starts[:-1]) / sizes

    def rank(self, score: np.ndarray) -> np.ndarray:
        """The rows query by query, the best score first."""
        return self.rows[np.lexsort((-score[self.rows], self.qid))]

    def _dcg(self, gains: np.ndarray, k: int) -> np.ndarray:
        discounts = self.discounts[self.places] * (self.places < k)
        return np.add.reduceat(gains * discounts, self.starts[:-1])

    def ideal(self, k: int) -> np.ndarray:
        return self._dcg(self.best, k)

    def ndcg(self, score: np.ndarray, k: int, ranked: np.ndarray | None = None) -> float:
        """Tied rows share their gains. A query with nothing relevant scores 1, as in the peers."""
        ranked = self.rank(score) if ranked is None else ranked
        ties = np.cumsum((self.places == 0) | (np.diff(score[ranked], prepend=0) != 0)) - 1
        gains = (np.bincount(ties, self.gains[ranked]) / np.bincount(ties))[ties]
        ideal = self.ideal(k)
        each = np.divide(self._dcg(gains, k), ideal, out=np.ones(len(ideal)), where=ideal > 0)
        return float(np.average(each, weights=self.weights))
