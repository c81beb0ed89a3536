"""Gradient boosting for numbers, classes and rankings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats.distributions import rv_frozen
from sklearn.utils import Tags

from gbt.boosters import parameters
from gbt.boosters.config import Config
from gbt.core.part import Unsaved
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.reading import EvalSets
from gbt.data.targets import by_row, read_numbers
from gbt.data.types import ColumnLike, SideColumns
from gbt.estimators.base import Model
from gbt.estimators.docs import documented
from gbt.estimators.predicting import PredictsNumbers, Regressor, ScoringClassifier
from gbt.estimators.run import Run
from gbt.kernels.types import Floats
from gbt.model.ensemble import SCALE, SHIFT
from gbt.objectives import losses
from gbt.objectives.base import Objective
from gbt.objectives.cox import Cox, concordance, survival
from gbt.objectives.quantile import Quantile
from gbt.objectives.queries import Queries

# The parameters that the linear learner has no use for.
FOR_TREES = [name for name, facts in parameters.FACTS.items() if facts.is_of_trees]


@dataclass(kw_only=True, eq=False, repr=False)
class Boosting(Model):
    """The parameters and the results that the three gradient boosting estimators share."""

    objective: parameters.ObjectiveLike = "squared"
    n_estimators: int | str = 100
    learning_rate: float | str = 0.1
    step: str = "auto"
    base_learner: str = "tree"
    outputs: str = "separate"
    leaf: parameters.LeafLike = "constant"
    crosses: bool | str = False
    split_method: parameters.SplitMethod = "hist"
    max_depth: int | str | None = 6
    criterion: parameters.CriterionLike = "newton"
    min_split_gain: float | str = "auto"  # type: ignore[assignment]
    min_samples_leaf: int | str = "auto"  # type: ignore[assignment]
    min_child_weight: float | str = "auto"
    reg_lambda: float | str = "auto"
    reg_alpha: float = 0.0
    category_smoothing: float | str = "auto"
    category_penalty: float | str = "auto"
    subsample: float = 1.0
    sampler: parameters.SamplerLike = None
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float | str = 1.0  # type: ignore[assignment]
    dropout: parameters.DropoutLike = None
    gain_noise: float = 0.0
    gradient_bits: int | None = None
    monotone_constraints: parameters.Monotone = None
    interaction_constraints: parameters.Interactions = None
    softmax_hessian: str = "diagonal"
    base_score: parameters.BaseScore = None
    calibration: str | bool | None = "auto"
    early_stopping_rounds: int | None = None
    validation_fraction: float | str | None = None
    callbacks: parameters.Callbacks = None
    warm_start: bool = False

    _booster = "gradient"

    def _config(self) -> Config:
        config = super()._config()
        if self.base_learner == "linear":
            changed = [name for name in FOR_TREES if not self._is_at_default(name)]
            if changed:
                raise ValueError(
                    f"base_learner='linear' has no use for {', '.join(changed)}, nor for any "
                    "other parameters of trees"
                )
        return config

    def _is_at_default(self, name: str) -> bool:
        """The number that an "auto" usually stands for counts as the default too."""
        usual = {**Config.AMOUNTS_OF_H, **Config.UNGUARDED}
        defaults = [getattr(type(self), name), usual.get(name, ())]
        return any(np.array_equal([getattr(self, name)], [default]) for default in defaults)

    @property
    def best_iteration_(self) -> int:
        """The round (from 0) that early stopping chose, or else the last."""
        return self._fitted.n_kept - 1

    @property
    def base_score_(self) -> float | Floats:
        """The first raw score: one number, or one for each class."""
        base = self._fitted.base
        return float(base[0]) if len(base) == 1 else base.copy()

    @property
    def _linear(self) -> Floats:
        """The coefficients and then the intercept, with the first score and any calibration."""
        linear = self._fitted.linear
        if linear is None:
            raise AttributeError("coef_ and intercept_ need base_learner='linear'")
        linear[:, -1] += self._ensemble.base
        if (calibration := self._ensemble.calibration) is not None:
            linear *= calibration[SCALE, :, None]
            linear[:, -1] += calibration[SHIFT]
        return linear if self._ensemble.classes is not None or len(linear) > 1 else linear[0]

    @property
    def coef_(self) -> Floats:
        """A linear model's coefficients, shaped as scikit-learn's are."""
        return self._linear[..., :-1]

    @property
    def intercept_(self) -> float | Floats:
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

    # Cox's score needs a side column, so scikit-learn routes them to `score` without being asked.
    __metadata_request__score = {"side": True}

    @property
    def _trained_objective(self) -> Objective | Unsaved:
        """The loss that the rounds were trained on, whatever has been set since."""
        setup = self._fitted.rounds[-1].setup if self._fitted.rounds else None
        trained = setup.params["objective"] if setup else self.objective
        trained = self.objective if isinstance(trained, Unsaved) else trained
        if isinstance(trained, str):
            return losses.FOR_NUMBERS[losses.ALIASES.get(trained, trained)]()
        return trained

    def predict_distribution(
        self, X: TableOrDataset, offset: ColumnLike | None = None
    ) -> rv_frozen:
        """Each row's distribution, as a frozen `scipy.stats` one, for `objective="normal"`."""
        trained = self._trained_objective
        if isinstance(trained, Unsaved):
            raise ValueError(f"predict_distribution needs the objective {trained!r}")
        return trained.distribution(self.raw_score(X, offset))

    def predict_survival(
        self, X: TableOrDataset, times: ArrayLike, offset: ColumnLike | None = None
    ) -> Floats:
        """For `objective="cox"`: each row's chance to outlive each of `times`, by Breslow's curves.

        Returns
        -------
        ndarray of shape (rows, times)
        """
        extras = self._fitted.extras
        if "log_hazard" not in extras:
            raise ValueError(
                "predict_survival needs a finished fit with objective='cox'. A model from gbt 0.1 "
                "has no curves, and gets them from model.refit(X, y, side=..., decay_rate=1)"
            )
        times = np.ravel(times)
        wanted = read_numbers(times, "times", len(times), limit=np.inf)
        score = self.raw_score(X, offset)
        return survival(extras["event_times"], extras["log_hazard"], score, wanted)

    def score(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
    ) -> float:
        """R²; for quantiles, the D² of the pinball loss; and for Cox's loss, the concordance.

        The concordance needs the column `event`, in `side` or in a `Dataset`.
        """
        trained = self._trained_objective
        if not isinstance(trained, Quantile | Cox):
            return super().score(X, y, sample_weight, offset)
        self._require_offset(X, offset)
        data = self._reader.read(Given(X, y, sample_weight, side=side), self._fitted, False)
        weights = data.weights if len(data.weights) else np.ones(data.n_rows)
        if isinstance(trained, Quantile):
            return trained._explained(data.y, self.predict(X, offset), weights)
        if "event" not in data.side:
            raise ValueError(
                "the score of objective='cox' is the concordance, which needs side={'event': ...}. "
                "In a search or a cross-validation, pass gbt.Dataset(X, y, side=...) as X"
            )
        trained.check_targets(by_row(data.y), data.side["event"])
        return concordance(data.y[0], data.side["event"], self.raw_score(X, offset), weights)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(ScoringClassifier, Boosting):
    """Gradient-boosted trees for classes; with three or more, a tree for each in every round."""

    objective: parameters.ObjectiveLike = "log_loss"
    class_weight: parameters.ClassWeight = None


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRanker(PredictsNumbers, Boosting):
    """LambdaMART: scores that order the rows of each query by their relevance, y."""

    objective: parameters.ObjectiveLike = "lambdamart"

    __metadata_request__fit = {"qid_val": True}

    _ranks = True

    def fit(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        eval_set: EvalSets = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        X_val: TableOrDataset | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
        qid_val: ColumnLike | None = None,
    ) -> Self:
        """Train as `BoostingRegressor.fit` does.

        `qid` names each row's query, in any order. An evaluation set is (X, y, qid), and `X_val`
        needs `qid_val`.
        """
        given = Given(X, y, sample_weight, qid, offset, side, groups)
        eval_sets = self._eval_sets(eval_set, Given(X_val, y_val, sample_weight_val, qid_val))
        return self._finish(self._start(given, eval_sets))

    def start(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        eval_set: EvalSets = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        X_val: TableOrDataset | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
        qid_val: ColumnLike | None = None,
    ) -> Run:
        """Begin training without running a round. It takes what `fit` takes."""
        given = Given(X, y, sample_weight, qid, offset, side, groups)
        eval_sets = self._eval_sets(eval_set, Given(X_val, y_val, sample_weight_val, qid_val))
        return self._start(given, eval_sets, stays_open=True)

    def score(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        k: int = 10,
        offset: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> float:
        """The mean NDCG@k over the queries. Each weighs the mean of its rows' weights."""
        self._require_offset(X, offset)
        data = self._reader.read(Given(X, y, sample_weight, qid), self._fitted)
        return Queries(data).ndcg(self.predict(X, offset), k)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
