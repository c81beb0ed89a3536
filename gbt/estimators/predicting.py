"""How each kind of estimator turns raw scores into predictions, and scores them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from gbt.data.dataset import Given, TableOrDataset
from gbt.data.targets import read_only
from gbt.data.types import ColumnLike
from gbt.estimators.fitted import FittedModel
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
        self._require_offset(X, offset)
        given = Given(X, y, sample_weight).opened()
        predicted = self.predict(X, offset)
        return float(r2_score(given.y, predicted, sample_weight=given.sample_weight))


class Classifier(ClassifierMixin, FittedModel):
    def score(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        offset: ColumnLike | None = None,
    ) -> float:
        """The accuracy."""
        self._require_offset(X, offset)
        given = Given(X, y, sample_weight).opened()
        predicted = self.predict(X, offset)
        return float(accuracy_score(given.y, predicted, sample_weight=given.sample_weight))

    @property
    def classes_(self) -> Labels:
        """The labels, in the order of `predict_proba`'s columns."""
        return read_only(np.asarray(self._fitted.classes))

    def _probabilities(self, score: Floats) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((score.shape[1], 1))
        return np.ascontiguousarray(LINKS[self._ensemble.link](score).T)

    def _labels(self, score: Floats) -> Labels:
        if len(score) > 1:
            return self.classes_[score.argmax(axis=0)]
        last_class = len(self.classes_) - 1  # which is the first, if y had only one
        return self.classes_[np.where(score[0] > 0, last_class, 0)]

    def predict(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Labels:
        """The likeliest label for each row."""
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
        score = self.raw_score(X, offset)
        return score[:, 1] - score[:, 0] if score.shape[1:] == (2,) else score
