"""Learning to rank."""

import numpy as np

from gbt.core.part import check_number
from gbt.data.checked import Data
from gbt.kernels.score.ranking import lambdas
from gbt.objectives.base import Objective
from gbt.objectives.evaluation import Evaluation
from gbt.objectives.queries import Queries


class RankingEvaluation(Evaluation):
    """LambdaMART has gradients but no loss: what it reports is NDCG."""

    unit_free = True

    def __init__(self, objective: "LambdaMART", data: Data) -> None:
        super().__init__(objective, data)
        self.k, self.top, self.metric = objective.k, objective.truncation, f"ndcg@{objective.k}"
        self.queries, self.has_loss = Queries(data), True
        self.ideals = self.queries.ideal(self.top)
        self.g[:] = self.h[:] = 0

    def at(self, score: np.ndarray, slopes: bool = True, loss: bool = True) -> float | None:
        own, ranked = self.queries, self.queries.rank(score[0])
        if slopes:
            lambdas(
                ranked, own.starts, score[0], own.gains, own.discounts, self.ideals,
                self.top, self.g[0], self.h[0],
            )  # fmt: skip
        return own.ndcg(score[0], self.k, ranked) if loss else None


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
        return RankingEvaluation(self, data)

    def _first_score(self, loss: Evaluation) -> np.ndarray:
        return np.zeros(1)
