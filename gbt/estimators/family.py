"""The family around gradient boosting: single trees, random forests and AdaBoost."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gbt.data.dataset import Given
from gbt.data.targets import by_row
from gbt.estimators.base import Model
from gbt.estimators.docs import documented
from gbt.estimators.fitted import Classifier, Regressor, ScoringClassifier


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(Model):
    max_features: Any = None
    min_weight_fraction_leaf: float = 0.0


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(Regressor, DecisionTree):
    """One regression tree (CART): splits lower the variance, and a leaf predicts its mean."""

    outputs: str = "shared"
    leaf: Any = "constant"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(Classifier, DecisionTree):
    """One classification tree, scored as CART, ID3 or C4.5 scores its splits."""

    criterion: Any = "gini"
    class_weight: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForest(DecisionTree):
    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: Any = None
    oob_score: bool = False
    callbacks: Any = None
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
    leaf: Any = "constant"

    @property
    def oob_prediction_(self) -> np.ndarray:
        """Each row's out-of-bag prediction; NaN if every tree drew it."""
        return by_row(self._extra("oob_prediction", "oob_score=True"))


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(Classifier, RandomForest):
    """The mean class shares of trees, each grown on a bootstrap sample."""

    criterion: Any = "gini"
    max_features: Any = "sqrt"
    class_weight: Any = None

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """Each row's out-of-bag probabilities; NaN if every tree drew it."""
        return self._extra("oob_prediction", "oob_score=True").T


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoost(Model):
    n_estimators: int = 50
    learning_rate: float = 1.0
    early_stopping_rounds: int | None = None
    validation_fraction: float | None = None
    callbacks: Any = None
    warm_start: bool = False

    @property
    def estimator_weights_(self) -> np.ndarray:
        """Each tree's say, α."""
        return np.array([own.weight for own in self._fitted.kept])

    @property
    def estimator_errors_(self) -> np.ndarray:
        """Each tree's weighted error, ε."""
        return np.array([own.error for own in self._fitted.kept])

    def row_weights(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """The weights that each round gave the training rows, by replaying it.

        Returns
        -------
        ndarray of shape (rounds, rows)
            Each round's weights sum to 1.
        """
        replay, found = self._replay(Given(X, y, sample_weight)), []
        with replay.threads():
            recipe: Any = replay.recipe(0)
            for own in self._fitted.kept:
                found.append(recipe.row_weights)
                recipe.accept(own)
        return np.array(found)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(ScoringClassifier, AdaBoost):
    """SAMME: a weighted vote of small trees, each fitted to the rows that the others got wrong."""

    max_depth: int | None = 1
    criterion: Any = "gini"

    _booster = "samme"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(Regressor, AdaBoost):
    """AdaBoost.R2: the weighted median of trees, each fitted to rows drawn by their errors."""

    max_depth: int | None = 3
    loss: str = "linear"

    _booster = "r2"
