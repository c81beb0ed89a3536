"""The family around gradient boosting: single trees, random forests and AdaBoost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from gbt.boosters import parameters
from gbt.boosters.adaboost import Reweighting
from gbt.boosters.checks import draw_seed
from gbt.boosters.start import training_rows
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import by_row
from gbt.data.types import ColumnLike, SideColumns
from gbt.estimators.base import Model
from gbt.estimators.docs import documented
from gbt.estimators.predicting import Classifier, Regressor, ScoringClassifier
from gbt.explain import forests
from gbt.extras.cost_complexity import grow_unpruned, pruning_path
from gbt.kernels.types import Floats


@dataclass(kw_only=True, eq=False, repr=False)
class PlainTrees(Model):
    """The parameters that single trees and forests share."""

    max_features: int | float | str | None = None
    min_weight_fraction_leaf: float = 0.0
    ccp_alpha: float | str = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTree(PlainTrees):
    @property
    def ccp_alpha_(self) -> float:
        """The α that the tree was pruned with, which is the chosen one for `ccp_alpha="auto"`."""
        setup = self._fitted.rounds[0].setup
        if setup is None:
            raise AttributeError("ccp_alpha_ needs a tree that was grown, and not refitted")
        return float(setup.params.get("ccp_alpha", 0.0))

    def cost_complexity_pruning_path(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> Bunch:
        """Grow the tree in full, and cut its weakest link again and again. This one is not changed.

        Returns
        -------
        Bunch
            `ccp_alphas` has the α of each cut, after a first 0. `impurities` has the weighted mean
            impurity of the leaves that are left. The gain ratio's impurity is the entropy.
        """
        config = self._config().changed(ccp_alpha=1.0)  # This refuses what cannot be pruned.
        seed = draw_seed(self.random_state)
        data = config.reader.read(Given(X, y, sample_weight))
        grown = grow_unpruned(config, data, seed)
        alphas, impurities = pruning_path(config, training_rows(config, data, seed)[0], grown)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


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
class RandomForest(PlainTrees):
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

    @property
    def oob_history_(self) -> pd.DataFrame:
        """The out-of-bag `error` rate, or `rmse`, of the first tree, the first two, and so on."""
        errors = self._extra("oob_history", "a fit with oob_score=True")
        name = "rmse" if self._fitted.classes is None else "error"
        return pd.DataFrame({name: errors}, pd.RangeIndex(1, len(errors) + 1, name="trees"))

    def oob_importance(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
    ) -> pd.Series:
        """Breiman's permutation importance (2001, section 10), from what `fit` was given.

        Each column is shuffled among the rows that a tree did not draw.

        Returns
        -------
        Series
            For each column, the mean over the trees of the rise in the error rate, or in the mean
            squared error.
        """
        given = Given(X, y, sample_weight, side=side, groups=groups)
        return forests.oob_importance(self._replay(given), self.verbose)

    def proximities(self, X: TableOrDataset) -> Floats:
        """For each pair of up to 10,000 rows, the share of the trees in which they share a leaf.

        Returns
        -------
        ndarray of shape (rows, rows)
        """
        table = self._table(X)
        with self._threads(table):
            return forests.proximities(self._fitted, table, self.verbose)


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
    validation_fraction: float | str | None = None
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
        *,
        groups: ColumnLike | None = None,
    ) -> Floats:
        """The weights that each round gave the training rows, by replaying it.

        Returns
        -------
        ndarray of shape (rounds, rows)
            Each round's weights sum to 1.
        """
        replay = self._replay(Given(X, y, sample_weight, groups=groups))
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
