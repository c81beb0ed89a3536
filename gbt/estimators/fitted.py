"""What every fitted estimator offers: predictions, its trees, and ways to look inside."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score

from gbt.core.display import as_html, as_text
from gbt.core.notices import is_called_from, warn
from gbt.core.part import check_choice
from gbt.data.checked import Data
from gbt.data.dataset import Dataset, Given, table_of
from gbt.data.table import copied, count_values
from gbt.data.targets import read_offset, read_only
from gbt.explain import contributions, replay, rounds, splits
from gbt.io import model_file, xgboost_export
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import JobThreads
from gbt.model.ensemble import SUM, Ensemble, check_offset
from gbt.model.tree import Tree
from gbt.objectives.links import LINKS


class FittedModel:
    """All fitted state is one `Ensemble`; the attributes that end in "_" are views of it."""

    _ensemble: Ensemble
    n_jobs: int | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ensemble")

    @property
    def _fitted(self) -> Ensemble:
        if not hasattr(self, "_ensemble"):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit first. "
                "(`start` leaves it unchanged, and puts the result in `run.model`.)"
            )
        return self._ensemble

    def _table(self, X: Any) -> Table:
        return table_of(X, self._fitted.schema, type(self).__name__)

    def _offset(self, X: Any, offset: Any, table: Table, warns: bool = True) -> np.ndarray | None:
        if isinstance(X, Dataset):
            offset = Given(X, offset=offset).opened().offset
        if offset is None:
            if self._ensemble.has_offset and warns:
                if is_called_from("sklearn.metrics._scorer"):
                    self._require_offset(X, offset)
                warn(
                    "this model was trained with an offset, and predicts without: "
                    "pass offset=, or 0"
                )
            return None
        if self._ensemble.combine != SUM:
            raise ValueError(f"an offset is for gradient boosting, not for {type(self).__name__}")
        if np.isscalar(offset):
            offset = np.full((table.n_rows, len(self._ensemble.base)), offset)
        return read_offset(offset, table.n_rows)

    def _require_offset(self, X: Any, offset: Any) -> None:
        """A prediction without its offset has a meaning, but a score of it has none."""
        if self._fitted.has_offset and Given(X, offset=offset).opened().offset is None:
            raise ValueError(
                "this model was trained with an offset, so scoring it needs one: pass offset=. "
                "scikit-learn's scorers hand the model X alone, so give them "
                "gbt.Dataset(X, y, offset=...) as X"
            )

    def _threads(self, table: Table) -> Any:
        work = count_values(table) + table.n_rows * len(self._ensemble.rounds)
        return JobThreads(self.n_jobs, work).at_work()

    def _raw(self, X: Any, offset: Any = None) -> np.ndarray:
        table = self._table(X)
        with self._threads(table):
            return self._ensemble.raw(table, self._offset(X, offset, table))

    def _staged(self, X: Any, offset: Any) -> Iterator[np.ndarray]:
        """The table and the rounds are taken now, so that no later edit or fit reaches them."""
        table, ensemble = copied(self._table(X)), self._ensemble.snapshot()
        stages = ensemble.staged(table, self._offset(X, offset, table))

        def advance(_: int) -> np.ndarray:
            with self._threads(table):
                return next(stages)

        return map(advance, range(ensemble.n_kept))

    def _replay(self, given: Given | Data) -> replay.Replay:
        model: Any = self
        return replay.Replay(model.__class__, model.get_params(deep=False), self._fitted, given)

    def _extra(self, name: str, needs: str) -> Any:
        if name not in self._fitted.extras:
            raise AttributeError(f"{name}_ needs {needs}")
        return read_only(np.asarray(self._ensemble.extras[name]))

    @property
    def trees_(self) -> list[Tree]:
        """The trees, flat: round × classes + class."""
        return self._fitted.trees

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each round, and a column for each data set and metric."""
        return pd.DataFrame([own.metrics for own in self._fitted.rounds]).rename_axis("round")

    @property
    def rounds_(self) -> pd.DataFrame:
        """Each round's learning rate, seconds, candidates scored and leaves."""
        rows = [
            (own.rate, own.seconds, own.scored, sum(tree.n_leaves for tree in own.trees))
            for own in self._fitted.rounds
        ]
        names = ["learning_rate", "seconds", "candidates", "leaves"]
        return pd.DataFrame(rows, columns=names).rename_axis("round")

    @property
    def n_estimators_(self) -> int:
        """The rounds that predictions use."""
        return self._fitted.n_kept

    @property
    def seed_(self) -> int:
        """The seed that training used; as `random_state`, it gives this model again."""
        return self._fitted.seed

    @property
    def n_features_in_(self) -> int:
        """How many columns training had."""
        return len(self._fitted.schema.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The training columns' names, if they were all text."""
        names = self._fitted.schema.names
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs training columns with text names")
        return np.array(names, object)

    @property
    def bundles_(self) -> list[list[Any]]:
        """The groups of sparse columns that shared one column of bins."""
        labels = self._fitted.schema.labels
        return [[labels[f] for f in bundle] for bundle in self._ensemble.bundles]

    @property
    def importances_(self) -> pd.DataFrame:
        """For each feature, the total `gain`, `cover` (H) and `count` of its splits."""
        if self._fitted.linear is not None:
            raise AttributeError("a linear model has no splits: look at coef_")
        labels, nodes = self._ensemble.schema.labels, self._ensemble.predictor.nodes
        inner = nodes[nodes["left"] >= 0]
        sums = {"gain": inner["gain"].clip(0), "cover": inner["H"], "count": None}
        return pd.DataFrame(
            {name: np.bincount(inner["feature"], own, len(labels)) for name, own in sums.items()},
            pd.Index(labels, name="feature", tupleize_cols=False),
        )

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the total gain."""
        gain = self.importances_["gain"].to_numpy(float)
        return gain / (gain.sum() or 1.0)

    def raw_score(self, X: Any, offset: Any = None) -> np.ndarray:
        """The scores before the link, with any offset: of shape (rows,), or (rows, scores)."""
        score = self._raw(X, offset)
        return score[0] if len(score) == 1 else score.T

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree, of shape (rows, trees)."""
        table = self._table(X)
        with self._threads(table):
            return self._ensemble.predictor.leaves(table)

    def path(self, X: Any, row: int = 0, tree: int = 0) -> pd.DataFrame:
        """One row's way through one tree.

        Returns
        -------
        DataFrame
            The nodes of `to_frame()` from the root down, with the row's value `x` and the side
            that it `goes`.
        """
        return rounds.path(self._fitted, self._table(X), row, tree)

    def contributions(self, X: Any, offset: Any = None, cover: str = "rows") -> np.ndarray:
        """Exact TreeSHAP values.

        Parameters
        ----------
        X : table or Dataset
        offset : array-like, optional
        cover : {"rows", "hessian"}, default "rows"
            What weighs the two sides of a split. With the training rows' weight, the expected
            score is their mean score. H gives XGBoost's figures, and is all that its models hold.

        Returns
        -------
        ndarray of shape (rows, features + 1), or (rows, classes, features + 1)
            The last column is the expected score and any offset, so each row sums to its raw score.
        """
        table = self._table(X)
        check_choice("cover", cover, ["rows", "hessian"])
        with JobThreads(self.n_jobs, 128 * table.n_rows).at_work():
            found = contributions.tree_shap_values(self._ensemble, table, cover == "hessian")
        if (offset := self._offset(X, offset, table, warns=False)) is not None:
            check_offset(offset, found.shape[1])
            found[:, :, -1] += offset.T
        return found[:, 0] if found.shape[1] == 1 else found

    def shap_explanation(self, X: Any, offset: Any = None, cover: str = "rows") -> Any:
        """`contributions` as a `shap.Explanation`, for shap's own plots. It needs shap installed.

        With several classes or scores, pick one as shap does: `explanation[:, :, 0]`.
        """
        found = self.contributions(X, offset, cover)
        return contributions.as_explanation(self._fitted, self._table(X), found)

    def explain_split(
        self, X: Any, y: Any = None, tree: int = 0, node: int = 0, sample_weight: Any = None,
        qid: Any = None, *, offset: Any = None, side: Any = None,
    ) -> "splits.SplitExplanation":  # fmt: skip
        """Ask a node why it split where it did, or a leaf why it did not, by replaying training.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side
            What `fit` was given. Other data is refused.
        tree, node : int
            Places in `trees_` and in its `to_frame()`.

        Returns
        -------
        SplitExplanation
        """
        grown = self._replay(Given(X, y, sample_weight, qid, offset, side)).tree(tree)
        return splits.SplitExplanation(grown, node)

    def explain_round(
        self, X: Any, y: Any = None, round: int = 0, sample_weight: Any = None, qid: Any = None,
        *, offset: Any = None, side: Any = None,
    ) -> "rounds.RoundExplanation":  # fmt: skip
        """What one round was fitted to: g and h, the rows and columns drawn, and the thresholds.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side
            What `fit` was given. Other data is refused.
        round : int

        Returns
        -------
        RoundExplanation
        """
        return rounds.RoundExplanation(
            self._replay(Given(X, y, sample_weight, qid, offset, side)), round
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `gbt.load`. A save that fails leaves an older file whole."""
        kind = next(own for own in type(self).__mro__ if own.__module__.startswith("gbt."))
        params = {name: getattr(self, name) for name in kind._get_param_names()}  # type: ignore
        model_file.write(path, kind.__name__, params, self._fitted)

    def __reduce__(self) -> Any:
        """Pickles name no class of gbt's, so they survive any move (see docs/model-file.md)."""
        kind = type(self)
        name = kind.__name__ if kind.__module__.startswith("gbt.") else kind
        return sys.modules["gbt"]._unpickle, (name,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return model_file.to_state(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(model_file.from_state(state))

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def to_xgboost(self) -> Any:
        """An `xgboost.Booster` that predicts the same on float32 input, for serving."""
        return xgboost_export.to_booster(self._fitted)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        shown = {"text/plain": repr(self)}
        if self.__sklearn_is_fitted__():
            trees = self.trees_
            text = f"{self!r}: {self.n_estimators_} rounds, {len(trees)} trees"
            text += f", {sum(tree.n_leaves for tree in trees):,} leaves"
            tables = as_html(self.history_.iloc[: self.n_estimators_].tail(1))
            if trees:
                tables += as_html(self.importances_.nlargest(5, "gain"))
            shown["text/html"] = f"<p><code>{as_text(text)}</code></p>{tables}"
        return shown


class PredictsNumbers(FittedModel):
    def _numbers(self, score: np.ndarray) -> np.ndarray:
        found = LINKS[self._ensemble.link](score)
        return found[0] if len(found) == 1 else found.T

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The prediction for each row; a row of them for several targets or quantiles."""
        return self._numbers(self._raw(X, offset))

    def staged_predict(self, X: Any, offset: Any = None) -> Iterator[np.ndarray]:
        """The predictions after each round."""
        return map(self._numbers, self._staged(X, offset))


class Regressor(RegressorMixin, PredictsNumbers):
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """R², the share of y's variance that the predictions explain."""
        self._require_offset(X, offset)
        given, found = Given(X, y, sample_weight).opened(), self.predict(X, offset)
        return float(r2_score(given.y, found, sample_weight=given.sample_weight))


class Classifier(ClassifierMixin, FittedModel):
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy."""
        self._require_offset(X, offset)
        given, found = Given(X, y, sample_weight).opened(), self.predict(X, offset)
        return float(accuracy_score(given.y, found, sample_weight=given.sample_weight))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return read_only(np.asarray(self._fitted.classes))

    def _probabilities(self, score: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 1:
            return np.ones((score.shape[1], 1))
        return np.ascontiguousarray(LINKS[self._ensemble.link](score).T)

    def _labels(self, score: np.ndarray) -> np.ndarray:
        codes = (
            score.argmax(axis=0) if len(score) > 1 else (score[0] > 0) * (len(self.classes_) - 1)
        )
        return self.classes_[codes]

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The likeliest label for each row."""
        return self._labels(self._raw(X, offset))

    def predict_proba(self, X: Any, offset: Any = None) -> np.ndarray:
        """Each class's probability, of shape (rows, classes)."""
        return self._probabilities(self._raw(X, offset))

    def staged_predict(self, X: Any, offset: Any = None) -> Iterator[np.ndarray]:
        """The labels after each round."""
        return map(self._labels, self._staged(X, offset))

    def staged_predict_proba(self, X: Any, offset: Any = None) -> Iterator[np.ndarray]:
        """The probabilities after each round."""
        return map(self._probabilities, self._staged(X, offset))


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any, offset: Any = None) -> np.ndarray:
        """The raw scores; with two classes, one score that is positive for the second."""
        score = self.raw_score(X, offset)
        return score[:, 1] - score[:, 0] if score.shape[1:] == (2,) else score
