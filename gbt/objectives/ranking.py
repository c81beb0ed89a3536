"""Learning to rank, by LambdaMART (Burges, 2010). `gbt.kernels.score.ranking` has its formulas."""

import numpy as np

from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.kernels.score.ranking import lambdas
from gbt.kernels.types import Floats
from gbt.objectives.base import Objective
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.queries import Queries


class RankingEvaluation(Evaluation):
    """LambdaMART defines gradients without a loss, so what it reports is NDCG."""

    unit_free = True

    def __init__(self, objective: Objective, data: Data, k: int, truncation: int) -> None:
        super().__init__(objective, data)
        self.k = k
        self.truncation = truncation
        self.metric = f"ndcg@{k}"
        self.has_loss = True
        self.queries = Queries(data)
        self.ideal_dcg = self.queries.ideal_dcg(truncation)
        self.work = np.empty((4, len(data.rows)))

    def at(self, score: Floats, gradients: bool = True, loss: bool = True) -> float | None:
        queries = self.queries
        ranking = queries.rank(score[0])
        if gradients:
            g, h = self.g[0], self.h[0]
            lambdas(ranking, queries.discounts, self.ideal_dcg, self.truncation, self.work, g, h)
        return queries.ndcg(score[0], self.k, ranking) if loss else None


class LambdaMART(Objective):
    """Pairwise logistic loss, with each pair weighted by what a swap would change in NDCG.

    Parameters
    ----------
    k : int, default 10
        `history_` shows NDCG@k.
    truncation : int, default 30
        A pair counts only if one of its rows is ranked this high.
    """

    link = "identity"
    _ranks = True

    def __init__(self, k: int = 10, truncation: int = 30) -> None:
        self.k = k
        self.truncation = truncation

    def check(self) -> None:
        check_number("k", self.k, 1, 2**31, whole=True)
        check_number("truncation", self.truncation, 1, 2**31, whole=True)

    def _evaluation(self, data: Data) -> Evaluation:
        return RankingEvaluation(self, data, self.k, self.truncation)

    def _first_score(self, evaluation: Evaluation) -> Floats:
        return np.zeros(1)  # Only the differences between scores matter.
