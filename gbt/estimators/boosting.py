"""Gradient boosting for numbers, classes and rankings."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from gbt.boosters.config import Config
from gbt.boosters.run import Run
from gbt.core.part import Unsaved
from gbt.data.given import Given
from gbt.estimators.base import Model
from gbt.estimators.docs import documented
from gbt.estimators.fitted import PredictsNumbers, Regressor, ScoringClassifier
from gbt.objectives import losses
from gbt.objectives.queries import Queries

FOR_TREES = """split_method growth max_depth max_leaves criterion min_split_gain min_samples_leaf
    min_child_weight category_smoothing bundling max_conflict_rate colsample_bylevel
    colsample_bynode dropout monotone_constraints interaction_constraints gain_noise
    category_penalty leaf outputs gradient_bits""".split()


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(Model):
    objective: Any = "squared"
    n_estimators: int | str = 100
    learning_rate: float | str = 0.1
    step: str = "newton"
    base_learner: str = "tree"
    outputs: str = "separate"
    leaf: Any = "constant"
    split_method: Any = "hist"
    max_depth: Any = 6
    criterion: Any = "newton"
    min_child_weight: float = 1e-3
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    category_smoothing: float = 10.0
    category_penalty: float = 0.0
    subsample: float = 1.0
    sampler: Any = None
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    dropout: Any = None
    gain_noise: float = 0.0
    gradient_bits: int | None = None
    monotone_constraints: Any = None
    interaction_constraints: Any = None
    softmax_hessian: str = "diagonal"
    base_score: Any = None
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    callbacks: Any = None
    warm_start: bool = False

    _booster = "gradient"

    def _config(self) -> Config:
        config = super()._config()
        unused = fields(self) if self.base_learner == "linear" else ()
        if changed := [
            f.name
            for f in unused
            if f.name in FOR_TREES and not np.array_equal(getattr(self, f.name), f.default)  # type: ignore
        ]:
            raise ValueError(f"base_learner='linear' has no use for {', '.join(changed)}")
        return config

    @property
    def best_iteration_(self) -> int:
        """The round (from 0) that early stopping chose, or else the last."""
        return self._fitted.n_kept - 1

    @property
    def base_score_(self) -> Any:
        """The first raw score: one number, or one for each class."""
        base = self._fitted.base
        return float(base[0]) if len(base) == 1 else base.copy()

    @property
    def _linear(self) -> np.ndarray:
        linear = self._fitted.linear
        if linear is None:
            raise AttributeError("coef_ and intercept_ need base_learner='linear'")
        linear[:, -1] += self._ensemble.base
        return linear if self._ensemble.classes is not None or len(linear) > 1 else linear[0]

    @property
    def coef_(self) -> np.ndarray:
        """A linear model's coefficients, shaped as scikit-learn's are."""
        return self._linear[..., :-1]

    @property
    def intercept_(self) -> Any:
        """A linear model's intercept, or one for each class."""
        return self._linear.T[-1]

    @property
    def communication_(self) -> pd.DataFrame:
        """After `gbt.dask.fit`: the bytes and exchanges of each round."""
        sent = self._extra("communication", "a model from gbt.dask.fit")
        return pd.DataFrame(sent, columns=["bytes", "exchanges"]).rename_axis("round")


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRegressor(Regressor, Boosting):
    """Gradient-boosted trees for numbers."""

    def predict_distribution(self, X: Any, offset: Any = None) -> Any:
        """Each row's distribution, as a frozen `scipy.stats` one, for `objective="normal"`."""
        setup = self._fitted.rounds[-1].setup if self._fitted.rounds else None
        trained = setup.params["objective"] if setup else self.objective
        trained = self.objective if isinstance(trained, Unsaved) else trained
        if isinstance(trained, Unsaved):
            raise ValueError(f"predict_distribution needs the objective {trained!r}")
        if isinstance(trained, str):
            trained = losses.FOR_NUMBERS[losses.ALIASES.get(trained, trained)]()
        return trained.distribution(self.raw_score(X, offset))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(ScoringClassifier, Boosting):
    """Gradient-boosted trees for classes; with three or more, a tree for each in every round."""

    objective: Any = "log_loss"
    class_weight: Any = None


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRanker(PredictsNumbers, Boosting):
    """LambdaMART: scores that order the rows of each query by their relevance, y."""

    objective: Any = "lambdamart"

    _ranks = True

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, eval_set: Any = None,
        qid: Any = None, *, offset: Any = None, side: Any = None,
    ) -> Self:  # fmt: skip
        """Train as `BoostingRegressor.fit` does.

        `qid` names each row's query, in any order. An evaluation set is (X, y, qid).
        """
        return self._finish(self._start(Given(X, y, sample_weight, qid, offset, side), eval_set))

    def start(
        self, X: Any, y: Any = None, sample_weight: Any = None, eval_set: Any = None,
        qid: Any = None, *, offset: Any = None, side: Any = None,
    ) -> Run:  # fmt: skip
        """Begin training without running a round. It takes what `fit` takes."""
        return self._start(Given(X, y, sample_weight, qid, offset, side), eval_set, stays_open=True)

    def score(
        self, X: Any, y: Any = None, qid: Any = None, k: int = 10, offset: Any = None
    ) -> float:
        """The mean NDCG@k over the queries."""
        data = self._reader.read(Given(X, y, None, qid), self._fitted)
        return Queries(data).ndcg(self.predict(X, offset), k)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
