"""The family around gradient boosting: single trees, random forests and AdaBoost."""

from dataclasses import dataclass

import numpy as np

from gbt.boosters import parameters
from gbt.boosters.adaboost import Reweighting
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import by_row
from gbt.data.types import ColumnLike
from gbt.estimators.base import Model
from gbt.estimators.docs import documented
from gbt.estimators.predicting import Classifier, Regressor, ScoringClassifier
from gbt.kernels.types import Floats


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(Model):
    max_features: int | float | str | None = None
    min_weight_fraction_leaf: float = 0.0


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(Regressor, DecisionTree):
    """One regression tree (CART): splits lower the variance, and a leaf predicts its mean."""

    outputs: str = "shared"
    leaf: parameters.LeafLike = "constant"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(Classifier, DecisionTree):
    """One classification tree, scored as CART, ID3 or C4.5 scores its splits."""

    criterion: parameters.CriterionLike = "gini"
    class_weight: parameters.ClassWeight = None


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForest(DecisionTree):
    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool = False
    callbacks: parameters.Callbacks = None
    warm_start: bool = False

    @property
    def oob_score_(self) -> float:
        """The accuracy, or R², of each row's prediction by the trees that did not draw it."""
        return float(self._extra("oob_score", "oob_score=True"))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(Regressor, RandomForest):
    """The mean of regression trees, each grown on a bootstrap sample."""

    outputs: str = "shared"
    leaf: parameters.LeafLike = "constant"

    @property
    def oob_prediction_(self) -> Floats:
        """Each row's out-of-bag prediction; NaN if every tree drew it."""
        return by_row(self._extra("oob_prediction", "oob_score=True"))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(Classifier, RandomForest):
    """The mean class shares of trees, each grown on a bootstrap sample."""

    criterion: parameters.CriterionLike = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: parameters.ClassWeight = None

    @property
    def oob_decision_function_(self) -> Floats:
        """Each row's out-of-bag probabilities; NaN if every tree drew it."""
        return self._extra("oob_prediction", "oob_score=True").T


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoost(Model):
    n_estimators: int = 50
    learning_rate: float = 1.0
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    callbacks: parameters.Callbacks = None
    warm_start: bool = False

    @property
    def estimator_weights_(self) -> Floats:
        """Each tree's say, α."""
        return np.array([done.weight for done in self._fitted.kept])

    @property
    def estimator_errors_(self) -> Floats:
        """Each tree's weighted error, ε."""
        return np.array([done.error for done in self._fitted.kept])

    def row_weights(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> Floats:
        """The weights that each round gave the training rows, by replaying it.

        Returns
        -------
        ndarray of shape (rounds, rows)
            Each round's weights sum to 1.
        """
        replay = self._replay(Given(X, y, sample_weight))
        weights = []
        with replay.threads():
            recipe = replay.recipe(0)
            assert isinstance(recipe, Reweighting)
            for done in self._fitted.kept:
                weights.append(recipe.row_weights)
                recipe.accept(done)
        return np.array(weights)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(ScoringClassifier, AdaBoost):
    """SAMME: a weighted vote of small trees, each fitted to the rows that the others got wrong.

    Its raw scores are scaled as scikit-learn's are. A tree votes 1 for its class and -1 / (K - 1)
    for each other, and a class's score is the mean of its votes, weighted by α.
    """

    max_depth: int | str | None = 1
    criterion: parameters.CriterionLike = "gini"

    _booster = "samme"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(Regressor, AdaBoost):
    """AdaBoost.R2: the weighted median of trees, each fitted to rows drawn by their errors."""

    max_depth: int | str | None = 3
    loss: str = "linear"

    _booster = "r2"
