"""What every fitted estimator offers: predictions, its trees, and ways to look inside."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import fields
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from gbt.boosters.config import Owner
from gbt.boosters.parameters import Params
from gbt.core.display import as_html, as_text
from gbt.core.part import check_choice
from gbt.data.checked import Data
from gbt.data.crosses import to_inputs
from gbt.data.dataset import Dataset, Given, TableOrDataset, table_of
from gbt.data.table import copied, count_values
from gbt.data.targets import read_offset, read_only
from gbt.data.types import ColumnKey, ColumnLike, SideColumns
from gbt.explain import contributions, paths, regrets, replay, rounds, splits
from gbt.io import model_file, xgboost_export
from gbt.kernels.records import Table
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats, Indices
from gbt.model.ensemble import FLOOR, SCALE, SHIFT, SUM, Ensemble
from gbt.model.tree import Tree

if TYPE_CHECKING:
    import onnx
    import shap
    import xgboost


class FittedModel:
    """All fitted state is one `Ensemble`; the attributes that end in "_" are views of it."""

    _ensemble: Ensemble
    n_jobs: int | None
    verbose: bool | None
    get_params: Callable[..., Params]  # from scikit-learn's `BaseEstimator`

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

    def _table(self, X: TableOrDataset) -> Table:
        return table_of(X, self._fitted.schema, type(self).__name__)

    def _offset(
        self, X: TableOrDataset, offset: ColumnLike | None, table: Table, is_needed: bool = True
    ) -> Floats | None:
        """The offset to predict with, as [score, row], from the argument or from a `Dataset`.

        It is not needed for SHAP values, of which it moves only the expected score.
        """
        if is_needed:
            self._require_offset(X, offset)
        if isinstance(X, Dataset):
            offset = Given(X, offset=offset).opened().offset
        if offset is None:
            return None
        if self._ensemble.combine != SUM:
            raise ValueError(f"an offset is for gradient boosting, not for {type(self).__name__}")
        if np.isscalar(offset):
            offset = np.full((table.n_rows, len(self._ensemble.base)), offset)
        return read_offset(offset, table.n_rows)

    def _require_offset(self, X: TableOrDataset, offset: ColumnLike | None) -> None:
        """Without its offset, a prediction would be off by all that the offset explained."""
        if self._fitted.has_offset and Given(X, offset=offset).opened().offset is None:
            raise ValueError(
                "this model was trained with an offset, so it needs one: pass offset=, or "
                "offset=0 to leave it out. scikit-learn's scorers hand the model X alone, so give "
                "them gbt.Dataset(X, y, offset=...) as X"
            )

    def _threads(self, table: Table) -> AbstractContextManager[None]:
        work = count_values(table) + table.n_rows * len(self._ensemble.rounds)
        return JobThreads(self.n_jobs, work).at_work()

    def _raw(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Floats:
        table = self._table(X)
        with self._threads(table):
            return self._ensemble.raw(table, self._offset(X, offset, table))

    def _staged(self, X: TableOrDataset, offset: ColumnLike | None) -> Iterator[Floats]:
        """The table and the rounds are taken now, so that no later edit or fit reaches them."""
        table = copied(self._table(X))
        ensemble = self._ensemble.snapshot()
        stages = ensemble.staged(table, self._offset(X, offset, table))

        def advance(_: int) -> Floats:
            with self._threads(table):
                return next(stages)

        return map(advance, range(ensemble.n_kept))

    def _replay(self, given: Given | Data) -> replay.Replay:
        owner = cast(Owner, type(self))
        return replay.Replay(owner, self.get_params(deep=False), self._fitted, given)

    def _extra(self, name: str, needs: str) -> Floats:
        """A result that only some models have. `needs` says which."""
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
        return pd.DataFrame([done.metrics for done in self._fitted.rounds]).rename_axis("round")

    @property
    def rounds_(self) -> pd.DataFrame:
        """Each round's learning rate, seconds, candidates and leaves.

        Where exact search has hundreds of rows for each leaf, it sorts no whole column. Equal
        values then count as distinct candidates.
        """
        rows = [
            (done.rate, done.seconds, done.scored, sum(tree.n_leaves for tree in done.trees))
            for done in self._fitted.rounds
        ]
        names = ["learning_rate", "seconds", "candidates", "leaves"]
        return pd.DataFrame(rows, columns=names).rename_axis("round")

    @property
    def n_estimators_(self) -> int:
        """The rounds that predictions use."""
        return self._fitted.n_kept

    @property
    def calibration_(self) -> pd.DataFrame:
        """For each raw score, the `scale` and the `shift` that correct the sum of the rounds.

        A forest's are those of ln(share + `floor`), and its `raw_score` stays the plain shares.
        """
        calibration = self._fitted.calibration
        if calibration is None:
            raise AttributeError(
                "calibration_ needs a calibrated classifier, or 'normal' or quantile model"
            )
        rows = {"scale": SCALE, "shift": SHIFT, "floor": FLOOR}
        columns = {name: calibration[row] for name, row in rows.items() if row < len(calibration)}
        return pd.DataFrame(columns).rename_axis("score")

    @property
    def seed_(self) -> int:
        """The seed that training used; as `random_state`, it gives this model again."""
        return self._fitted.seed

    @property
    def n_features_in_(self) -> int:
        """How many columns training had."""
        return self._fitted.schema.n_inputs

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The training columns' names, if they were all text."""
        names = self._fitted.schema.names
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_ needs training columns with text names")
        return np.array(names, object)

    @property
    def bundles_(self) -> list[list[ColumnKey]]:
        """The groups of sparse columns that shared one column of bins."""
        labels = self._fitted.schema.labels
        return [[labels[f] for f in bundle] for bundle in self._ensemble.bundles]

    @property
    def crosses_(self) -> dict[str, str]:
        """The formula of each crossed column, by the name that trees and explanations give it."""
        schema = self._fitted.schema
        return {cross.title(schema.title): cross.formula(schema.title) for cross in schema.crosses}

    @property
    def importances_(self) -> pd.DataFrame:
        """For each feature, the total `gain`, `cover` (H) and `count` of its splits.

        A split on a cross is shared among its columns.
        """
        if self._fitted.linear is not None:
            raise AttributeError("a linear model has no splits: look at coef_")
        schema = self._ensemble.schema
        nodes = self._ensemble.predictor.nodes
        inner = nodes[nodes["left"] >= 0]
        split_on = schema.origins[inner["feature"]]
        summed = {"gain": inner["gain"].clip(0), "cover": inner["H"], "count": None}
        columns = {
            name: to_inputs(np.bincount(split_on, values, schema.n_columns), schema.crosses)
            for name, values in summed.items()
        }
        index = pd.Index(schema.input_labels, name="feature", tupleize_cols=False)
        return pd.DataFrame(columns, index)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the total gain."""
        gain = self.importances_["gain"].to_numpy(float)
        return gain / (gain.sum() or 1.0)

    def raw_score(self, X: TableOrDataset, offset: ColumnLike | None = None) -> Floats:
        """The scores before the link, with any offset: of shape (rows,), or (rows, scores)."""
        table = self._table(X)
        with self._threads(table):
            score = self._ensemble.additive.raw(table, self._offset(X, offset, table))
        return score[0] if len(score) == 1 else score.T

    def apply(self, X: TableOrDataset) -> Indices:
        """The leaf that each row reaches in each tree, of shape (rows, trees)."""
        table = self._table(X)
        with self._threads(table):
            return self._ensemble.predictor.leaves(table)

    def path(self, X: TableOrDataset, row: int = 0, tree: int = 0) -> pd.DataFrame:
        """One row's way through one tree.

        Returns
        -------
        DataFrame
            The nodes of `to_frame()` from the root down, with the row's value `x` and the side
            that it `goes`.
        """
        return paths.path(self._fitted, self._table(X), row, tree)

    def contributions(
        self,
        X: TableOrDataset,
        offset: ColumnLike | None = None,
        cover: str = "rows",
        *,
        background: TableOrDataset | None = None,
        output: str = "raw",
    ) -> Floats:
        """Exact TreeSHAP values.

        Parameters
        ----------
        X : table or Dataset
        offset : array-like, optional
        cover : {"rows", "hessian"}, default "rows"
            What weighs the two sides of a split. With the training rows' weight, the expected
            score is their mean score. H gives XGBoost's figures, and is all that its models hold.
        background : table, optional
            Rows whose values stand in for those that are not known, in place of the cover. All of
            them are used, and count the same. With crosses and many columns, the values are then
            estimated from a sample, to about 2%.
        output : {"raw", "probability"}, default "raw"
            "probability" needs a background. The values against each of its rows are rescaled, as
            shap does. They sum to the probability, but only approximate its Shapley values.

        Returns
        -------
        ndarray of shape (rows, features + 1), or (rows, classes, features + 1)
            The last column is the expected score and any offset, so each row sums to its raw score.
        """
        table = self._table(X)
        check_choice("cover", cover, ["rows", "hessian"])
        check_choice("output", output, ["raw", "probability"])
        if background is None and output == "probability":
            raise ValueError("output='probability' needs a background, such as 100 training rows")
        if background is not None and cover == "hessian":
            raise ValueError(
                "a background takes the place of the cover, so cover='hessian' has none"
            )

        ensemble = self._ensemble
        offsets = self._offset(X, offset, table, is_needed=False)
        with JobThreads(self.n_jobs, 128 * table.n_rows).at_work():
            if background is None:
                found = contributions.by_cover(ensemble, table, offsets, cover == "hessian")
            else:
                others = self._table(background)
                found = contributions.against_background(
                    ensemble, table, offsets, others, output == "probability", self.verbose
                )
        return found[:, 0] if found.shape[1] == 1 else found

    def shap_explanation(
        self,
        X: TableOrDataset,
        offset: ColumnLike | None = None,
        cover: str = "rows",
        *,
        background: TableOrDataset | None = None,
        output: str = "raw",
    ) -> "shap.Explanation":
        """`contributions` as a `shap.Explanation`, for shap's own plots. It needs shap installed.

        With several classes or scores, pick one as shap does: `explanation[:, :, 0]`.
        """
        found = self.contributions(X, offset, cover, background=background, output=output)
        return contributions.as_explanation(self._fitted, self._table(X), found)

    def shap_interactions(self, X: TableOrDataset, cover: str = "rows") -> Floats:
        """Exact SHAP interaction values, with `cover` as in `contributions`.

        Returns
        -------
        ndarray of shape (rows, features, features), or (rows, features, features, classes)
            Each row's matrix is symmetric, and sums along a feature to that feature's SHAP value.
        """
        table = self._table(X)
        check_choice("cover", cover, ["rows", "hessian"])
        with JobThreads(self.n_jobs, 128 * table.n_rows).at_work():
            found = contributions.interactions(self._ensemble, table, cover == "hessian")
        return found[:, 0] if found.shape[1] == 1 else np.moveaxis(found, 1, -1)

    def explain_split(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        tree: int = 0,
        node: int = 0,
        sample_weight: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
    ) -> "splits.SplitExplanation":
        """Ask a node why it split where it did, or a leaf why it did not, by replaying training.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side, groups
            What `fit` was given. Other data is refused.
        tree, node : int
            Places in `trees_` and in its `to_frame()`.

        Returns
        -------
        SplitExplanation
        """
        grown = self._replay(Given(X, y, sample_weight, qid, offset, side, groups)).tree(tree)
        return splits.SplitExplanation(grown, node)

    def explain_round(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        round: int = 0,
        sample_weight: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
    ) -> "rounds.RoundExplanation":
        """What one round was fitted to: g and h, the rows and columns drawn, and the thresholds.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side, groups
            What `fit` was given. Other data is refused.
        round : int

        Returns
        -------
        RoundExplanation
        """
        return rounds.RoundExplanation(
            self._replay(Given(X, y, sample_weight, qid, offset, side, groups)), round
        )

    def regrets(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        against: str = "drawn",
    ) -> pd.DataFrame:
        """What each node of each tree lost against exact search.

        The exact split is the node's own best. So a regret includes what `gain_noise`,
        `category_penalty` or an oblivious level cost the node.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side, groups
            What `fit` was given. Other data is refused.
        against : {"drawn", "all"}, default "drawn"
            Whether both splits are judged on the rows and columns that the node drew, or on all
            the training rows that reach it and on every column. Only "all" shows what sampling
            cost. There, the split that was made may gain less than 0.

        Returns
        -------
        DataFrame
            A row for each split, and for each leaf that exact search would have split. It has the
            `tree`, `node`, `depth` and `rows`; the `feature`, `threshold` and `gain` of the split
            made; the `exact_feature`, `exact_threshold` and `exact_gain`; and the `regret`.
        """
        given = Given(X, y, sample_weight, qid, offset, side, groups)
        return regrets.regrets(self._replay(given), self.verbose, against)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `gbt.load`. A save that fails leaves an older file whole."""
        # A user's subclass is saved as the estimator of gbt's that it extends.
        kind = next(base for base in type(self).__mro__ if base.__module__.startswith("gbt."))
        params = {field.name: getattr(self, field.name) for field in fields(kind)}
        params = dict(sorted(params.items()))
        model_file.write(path, kind.__name__, params, self._fitted)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles name no class of gbt's, so they survive any move (see docs/model-file.md)."""
        kind = type(self)
        name = kind.__name__ if kind.__module__.startswith("gbt.") else kind
        return sys.modules["gbt"]._unpickle, (name,), self.__getstate__()

    def __getstate__(self) -> dict[str, object]:
        return model_file.to_state(vars(self))

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(model_file.from_state(state))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def to_xgboost(self, *, prepared: bool = False) -> "xgboost.Booster":
        """An `xgboost.Booster` that predicts the same on float32 input, for serving.

        Parameters
        ----------
        prepared : bool, default False
            XGBoost knows nothing of `missing=`, and reads an absent sparse entry as missing. So a
            model that was trained with either is refused, unless you say here that XGBoost will
            get dense rows, with NaN for each missing value.
        """
        return xgboost_export.to_booster(self._fitted, prepared)

    def to_onnx(self) -> "onnx.ModelProto":
        """The model in ONNX, to be served without Python. It needs the extra `onnx`.

        A table's columns are inputs of their names, of shape (rows, 1): strings for categories of
        text, where "" is missing, and otherwise doubles. A model of an array has the one input "X".
        The outputs are "prediction", or "label" and "probabilities". If a column has one of the
        graph's own names, the column keeps it, and the graph's gets an underscore: "label_".
        """
        from gbt.io.onnx_export import to_onnx

        return to_onnx(self._fitted)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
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
