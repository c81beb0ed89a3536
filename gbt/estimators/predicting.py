"""How each kind of estimator turns raw scores into predictions, and scores them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from gbt.core.part import check_number
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import (
    as_dense,
    has_several_labels,
    in_order_of,
    is_table,
    read_only,
    read_probabilities,
    read_targets,
    read_weights,
)
from gbt.data.types import ColumnLike
from gbt.estimators.fitted import FittedModel
from gbt.extras.intervals import intervals
from gbt.kernels.types import Floats
from gbt.objectives.links import LINKS

Labels = NDArray[np.generic]  # of the dtype that y had


class PredictsNumbers(FittedModel):
    def _numbers(self, score: Floats) -> Floats:
        predicted = LINKS[self._ensemble.link](score)
        return predicted[0] if len(predicted) == 1 else predicted.T

    def predict(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Floats:
        """The prediction for each row; a row of them for several targets or quantiles."""
        return self._numbers(self._raw(X, offset))

    def staged_predict(
        self, X: TableOrDataset, offset: ColumnLike | None = None
    ) -> Iterator[Floats]:
        """The predictions after each round."""
        return map(self._numbers, self._staged(X, offset))


class Regressor(RegressorMixin, PredictsNumbers):
    def score(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | None = None,
    ) -> float:
        """R², the share of y's variance that the predictions explain."""
        given = Given(X, y, sample_weight).opened()
        predicted = self.predict(X, offset)
        if is_table(given.y) and pd.isna(np.asarray(given.y)).any():
            y = read_targets(given.y, len(predicted))
            weights = read_weights(given.sample_weight, len(predicted))
            weights = weights if len(weights) else np.ones(len(predicted))
            by_target = [
                r2_score(y[k, is_known], predicted[is_known, k], sample_weight=weights[is_known])
                for k, is_known in enumerate(~np.isnan(y))
                if is_known.any()
            ]
            return float(np.mean(by_target))
        return float(r2_score(given.y, predicted, sample_weight=given.sample_weight))

    def predict_interval(
        self, X: TableOrDataset, level: float = 0.9, offset: ColumnLike | None = None
    ) -> Floats:
        """Conformal intervals that hold a share `level` of new rows. It needs `calibration=True`.

        They lie around the prediction, and are wider where the errors have been larger.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2)
            The low and the high ends.
        """
        check_number("level", level, 0, 1, above=True, below=True)
        if not self._fitted.spreads:
            raise ValueError(
                "predict_interval needs a finished fit with calibration=True, and no refit after "
                "it. A 'normal' model also has predict_distribution"
            )
        table = self._table(X)
        with self._threads(table):
            found = intervals(self._ensemble, table, self._offset(X, offset, table), level)
        return found[:, 0] if found.shape[1] == 1 else found


class Classifier(ClassifierMixin, FittedModel):
    def score(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | None = None,
    ) -> float:
        """The accuracy. Of a row of class probabilities, the likeliest class counts as true."""
        given = Given(X, y, sample_weight).opened()
        y = as_dense(given.y)
        predicted = self.predict(X, offset)
        if is_table(y):
            y, predicted = self._as_indicators(y, predicted)
        return float(accuracy_score(y, predicted, sample_weight=given.sample_weight))

    def _as_indicators(self, y: ColumnLike | None, predicted: Labels) -> tuple[Labels, Labels]:
        """A table of targets and the predictions, both with a column of 0 and 1 for each label.

        Training rows that had one label each were taken for classes, but these may have several.
        """
        names = self._label_names
        table = np.asarray(in_order_of(y, names))
        if table.shape[1] != len(names):
            raise ValueError(f"y has {table.shape[1]} columns, but the model has {len(names)}")
        if predicted.ndim == 2:
            return table, predicted
        if not has_several_labels(table):
            likeliest = read_probabilities(table, len(predicted)).argmax(axis=0)
            table = likeliest[:, None] == np.arange(len(names))
        return table.astype(int), (predicted[:, None] == names).astype(int)

    @property
    def _label_names(self) -> Labels:
        labels = self._fitted.labels
        return read_only(np.asarray(self._ensemble.classes if labels is None else labels))

    @property
    def classes_(self) -> Labels:
        """The labels, in the order of `predict_proba`'s columns.

        With two labels for a row it is [[0, 1], [0, 1]], the classes of each. Two names would tell
        scikit-learn's scorers that there is one label of two classes.
        """
        if self._fitted.labels is not None and len(self._label_names) == 2:
            return read_only(np.array([[0, 1], [0, 1]]))
        return self._label_names

    def _probabilities(self, score: Floats) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((score.shape[1], 1))
        return np.ascontiguousarray(LINKS[self._ensemble.link](score).T)

    def _labels(self, score: Floats) -> Labels:
        if self._ensemble.labels is not None:
            return (score.T > 0).astype(np.int64)
        if len(score) > 1:
            return self.classes_[score.argmax(axis=0)]
        last_class = len(self.classes_) - 1  # which is the first, if y had only one
        return self.classes_[np.where(score[0] > 0, last_class, 0)]

    def predict(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Labels:
        """The likeliest label for each row; or with several labels, 1 or 0 for each of them."""
        return self._labels(self._raw(X, offset))

    def predict_proba(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Floats:
        """Each class's probability, of shape (rows, classes)."""
        return self._probabilities(self._raw(X, offset))

    def staged_predict(
        self, X: TableOrDataset, offset: ColumnLike | None = None
    ) -> Iterator[Labels]:
        """The labels after each round."""
        return map(self._labels, self._staged(X, offset))

    def staged_predict_proba(
        self, X: TableOrDataset, offset: ColumnLike | None = None
    ) -> Iterator[Floats]:
        """The probabilities after each round."""
        return map(self._probabilities, self._staged(X, offset))


class ScoringClassifier(Classifier):
    """A classifier whose raw scores are not probabilities already."""

    def decision_function(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Floats:
        """The raw scores; with two classes, one score that is positive for the second."""
        return self._decisions(self._raw(X, offset))

    def staged_decision_function(
        self, X: TableOrDataset, offset: ColumnLike | None = None
    ) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._decisions, self._staged(X, offset))

    def _decisions(self, score: Floats) -> Floats:
        if len(score) == 2 and self._ensemble.labels is None:
            return score[1] - score[0]
        return score[0] if len(score) == 1 else score.T
