"""What every estimator does to train: check, read, and hand over to the round loop."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from gbt.boosters import parameters, sampling
from gbt.boosters.checks import RandomState, draw_seed
from gbt.boosters.config import Config, Owner
from gbt.boosters.dropout import DART
from gbt.boosters.parameters import Params
from gbt.boosters.review import review_warm_start
from gbt.core.part import Part
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.reading import EvalSets, Reader, name_eval_sets
from gbt.data.types import ColumnKey, ColumnLike, FoldsLike, SideColumns
from gbt.estimators.fitted import FittedModel
from gbt.estimators.peer_names import refuse_unknown
from gbt.estimators.pipelines import refuse_untransformed
from gbt.estimators.predicting import Regressor
from gbt.estimators.run import Run
from gbt.explain.held_out import held_out_importance
from gbt.extras.refit import refit
from gbt.growth import methods
from gbt.model.ensemble import Ensemble
from gbt.objectives import losses

# The words that stand for a part with its defaults, so that `sampler__top_rate` can be set on one.
NAMED_PARTS: dict[str, Callable[[], Part]] = {
    "dart": DART,
    **methods.NAMES,  # type: ignore[dict-item]
    **sampling.NAMES,
    **losses.FOR_RANKS,
}


@dataclass(kw_only=True, eq=False, repr=False)
class Model(FittedModel, BaseEstimator):
    """The parameters that all estimators have. Subclasses add theirs, and name a recipe."""

    split_method: parameters.SplitMethod = "exact"
    chooser: parameters.ChooserLike = None
    growth: str = "depthwise"
    max_depth: int | str | None = None
    max_leaves: int | str | None = "auto"
    criterion: parameters.CriterionLike = "variance"
    min_split_gain: float = 0.0
    prune: bool = False
    min_samples_leaf: int = 1
    min_child_weight: float | str = 0.0
    reg_lambda: float | str = 0.0
    category_smoothing: float | str = 0.0
    category_search: str = "auto"
    bundling: bool = True
    max_conflict_rate: float = 0.0
    missing: float = np.nan
    categorical_features: Sequence[ColumnKey] | None = None
    eval_metric: parameters.EvalMetric = None
    calibration: str | bool | None = None
    cv: FoldsLike | None = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool | None = None

    # Groups that a search splits by must govern the fit too, so they are routed without asking.
    # So are the held-out rows, which nothing else would want.
    __metadata_request__fit = dict.fromkeys(["groups", "X_val", "y_val", "sample_weight_val"], True)

    _ranks = False
    _booster = "bagging"

    def __new__(cls, *args: object, **params: object) -> Self:
        refuse_unknown(cls.__name__, params, cls._get_param_names(), TypeError)
        return super().__new__(cls)

    def set_params(self, **params: object) -> Self:
        """Set parameters, or those of a part: `sampler__top_rate=0.3`."""
        outer = [name.partition("__")[0] for name in params]
        refuse_unknown(type(self).__name__, outer, self._get_param_names(), ValueError)
        for name in {key.partition("__")[0] for key in params if "__" in key}:
            # The part is copied, since other estimators may hold the same one.
            part = params.get(name, getattr(self, name))
            if isinstance(part, str) and part in NAMED_PARTS:
                part = NAMED_PARTS[part]()
            if not isinstance(part, Part):
                raise ValueError(f"{name} is not a part, so it has no parameters to set")
            params[name] = copy.copy(part)
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = isinstance(self, Regressor) and hasattr(self, "outputs")
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = hasattr(self, "outputs")
        tags.input_tags.allow_nan = getattr(self, "base_learner", "tree") == "tree"
        return tags

    def __sklearn_clone__(self) -> Self:
        self._check_repeatable()
        return super().__sklearn_clone__()

    def _check_repeatable(self) -> None:
        """Refuse to train in place of a model whose parameters do not say how it was made."""
        rounds = self._ensemble.rounds if self.__sklearn_is_fitted__() else []
        if any(done.setup is None for done in rounds):
            raise ValueError(
                "this model came from from_trees, from_xgboost, from_lightgbm or refit, so "
                "training it again would make another kind of model. Score it on held-out rows, "
                "or pass an estimator whose fit makes it. scikit-learn's FrozenEstimator keeps "
                f"it as it is, and {type(self).__name__}(**model.get_params()) is a new one"
            )

    def _unfitted(self) -> Self:
        """A copy that later changes to this model, or to its parts, cannot reach."""
        params = dict(self.get_params(deep=False))
        for name, value in params.items():
            if name.endswith("constraints") or isinstance(value, np.ndarray):
                params[name] = copy.deepcopy(value)
            elif isinstance(value, Part | list | dict):
                params[name] = copy.copy(value)
        return type(self)(**params)

    @classmethod
    def _defaults(cls) -> Params:
        return {field.name: field.default for field in fields(cls)}

    @classmethod
    def _reader_for(cls, params: Params) -> Reader:
        task = "ranks" if cls._ranks else "numbers"
        takes_2d_y = hasattr(cls, "outputs") and not cls._ranks
        params = {**cls._defaults(), **params}  # A user's subclass may offer only some.
        return Reader(
            cls.__name__,
            "classes" if issubclass(cls, ClassifierMixin) else task,
            takes_2d_y,
            params["missing"],
            params.get("monotone_constraints"),
            params["categorical_features"],
            params["n_jobs"],
            params["cv"],
        )

    @property
    def _reader(self) -> Reader:
        return self._reader_for(vars(self))

    def _config(self) -> Config:
        return Config.of(self._unfitted().get_params(deep=False), cast(Owner, type(self)))

    @classmethod
    def _configure(cls, params: Params, **changed: object) -> Config:
        return cls(**params).set_params(**changed)._config()

    @classmethod
    def _holding(cls, params: Params, ensemble: Ensemble) -> Self:
        model = cls(**params)._unfitted()
        model._ensemble = ensemble
        return model

    def _eval_sets(self, eval_set: EvalSets, validation: Given) -> dict[str, Given]:
        """The rows to measure, by name. scikit-learn's `X_val` comes last, and so is watched."""
        refuse_untransformed("eval_set", eval_set)
        refuse_untransformed("X_val", validation.X)
        return name_eval_sets(eval_set, self._ranks, validation)

    def _start(self, given: Given, eval_sets: dict[str, Given], stays_open: bool = False) -> Run:
        config = self._config()
        known, seed = self._resume()
        reading = None if known is None else config.reader.extended(known, [given.opened().X])
        data = config.reader.read(given, reading)
        evals = config.reader.read_eval_sets(eval_sets, data)
        if stays_open or config.callbacks:
            # The user's code runs between rounds, and might edit the arrays that it passed in.
            data = data.owned()
            evals = {name: rows.owned() for name, rows in evals.items()}
        return Run(config, data, evals, seed, known)

    def _resume(self) -> tuple[Ensemble | None, int]:
        """The ensemble that a warm start goes on from, or None; and the new rounds' seed."""
        if not (getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()):
            return None, draw_seed(self.random_state)
        known = self._ensemble
        if any(done.setup is None for done in known.rounds):
            raise ValueError("warm_start cannot continue an imported, refitted or hand-made model")
        has_fixed_seed = isinstance(self.random_state, int | np.integer)
        return known, draw_seed(self.random_state) if has_fixed_seed else known.seed

    def _finish(self, run: Run) -> Self:
        """Step the run to its end, and take its rounds."""
        had_rounds = run.n_rounds
        try:
            self._ensemble = run._complete()
        except KeyboardInterrupt:
            if run.n_rounds:
                self._ensemble = run._loop.ensemble
            raise
        review_warm_start(had_rounds, run.n_rounds, run._config.n_estimators)
        return self

    def fit(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        eval_set: EvalSets = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        X_val: TableOrDataset | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
    ) -> Self:
        """Train. After an interrupt the model holds the rounds that were finished.

        Parameters
        ----------
        X : DataFrame, array-like, sparse matrix or Dataset
            Numbers, dates, booleans, text and categories, with any values missing.
        y : array-like
            Targets or labels. `BoostingClassifier` also takes rows of class probabilities, or
            of 0 and 1 for several labels. The regressors but AdaBoost take several targets, and
            leave a row out for a target that it lacks.
        sample_weight : array-like, optional
        eval_set : list of (X, y), (X, y, sample_weight) or Dataset, optional
            Measured after every round. A dict gives them names.
        offset, side : optional
            As in `Dataset`.
        groups : array-like, optional
            Each row's group, such as its person. Whenever the fit holds rows out, or a forest
            draws them, a group stays whole.
        X_val, y_val, sample_weight_val : optional
            One more evaluation set, which comes last. A `Pipeline` can transform it, with
            `transform_input=["X_val"]`.

        Returns
        -------
        self
        """
        given = Given(X, y, sample_weight, None, offset, side, groups)
        eval_sets = self._eval_sets(eval_set, Given(X_val, y_val, sample_weight_val))
        return self._finish(self._start(given, eval_sets))

    def refit(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        decay_rate: float = 0.0,
        learning_rate: float | None = None,
    ) -> Self:
        """A new model with the same splits, whose leaves are fitted to these rows.

        A leaf that no row reaches takes no step in boosting. In a single tree or a forest, it takes
        the value of its nearest ancestor that some row reaches.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side, groups
            As for `fit`.
        decay_rate : float, default 0.0
            The share of its old value that each leaf keeps. LightGBM's default is 0.9.
        learning_rate : float, optional
            By default each round has the one that it was trained with.

        Returns
        -------
        estimator
            It cannot be replayed, go on with a warm start, or give intervals. This one is not
            changed.
        """
        fitted = self._fitted
        config = self._trained_config().changed(calibration=self.calibration)
        data = config.reader.read(Given(X, y, sample_weight, qid, offset, side, groups), fitted)
        return self._holding(config.params, refit(config, fitted, data, decay_rate, learning_rate))

    def _trained_config(self) -> Config:
        """What the last round was trained with, or else the present parameters."""
        rounds = self._fitted.rounds
        setup = rounds[-1].setup if rounds else None
        config = self._config()
        return config if setup is None else Config.recorded(setup, config.owner, config.params)

    def held_out_importance(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        qid: ColumnLike | None = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
    ) -> pd.Series:
        """What each column's splits gain on rows that training did not see.

        Training gain credits any column that offers many thresholds. Here noise gets about 0.

        Parameters
        ----------
        X, y, sample_weight, qid, offset, side
            New rows, given as to `fit`. Any `class_weight` applies to them too.

        Returns
        -------
        Series
            For each column, how far its splits lower the rows' mean loss, to first order. It is
            0 if on the whole they do harm. A split on a cross is shared among its columns.
        """
        config = self._trained_config()
        given = Given(X, y, sample_weight, qid, offset, side)
        data = config.reader.read(given, self._fitted, training=False)
        with self._threads(data.table):
            return held_out_importance(config, self._fitted, data)

    def start(
        self,
        X: TableOrDataset,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        eval_set: EvalSets = None,
        *,
        offset: ColumnLike | None = None,
        side: SideColumns | None = None,
        groups: ColumnLike | None = None,
        X_val: TableOrDataset | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
    ) -> Run:
        """Begin training without running a round. It takes what `fit` takes.

        Returns
        -------
        Run
            Step it yourself; its `model` is the result. This estimator is left as it is.
        """
        given = Given(X, y, sample_weight, None, offset, side, groups)
        eval_sets = self._eval_sets(eval_set, Given(X_val, y_val, sample_weight_val))
        return self._start(given, eval_sets, stays_open=True)
