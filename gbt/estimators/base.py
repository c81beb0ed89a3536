"""What every estimator does to train: check, read, and hand over to the round loop."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags

from gbt.boosters import parameters, sampling
from gbt.boosters.checks import RandomState, draw_seed
from gbt.boosters.config import Config
from gbt.boosters.dropout import DART
from gbt.boosters.parameters import Params
from gbt.boosters.review import review_warm_start
from gbt.boosters.run import Run
from gbt.boosters.start import begin, refit
from gbt.core.part import Part
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.reading import EvalSets, Reader
from gbt.data.types import ColumnKey, ColumnLike, FoldsLike, SideColumns
from gbt.estimators.fitted import FittedModel
from gbt.estimators.peer_names import refuse_unknown
from gbt.estimators.predicting import Regressor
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
    __metadata_request__fit = {"groups": True}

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

    def _unfitted(self) -> Self:
        """A copy that later changes to this model, or to its parts, cannot reach."""
        params = dict(self.get_params(deep=False))
        for name, value in params.items():
            if name.endswith("constraints") or isinstance(value, np.ndarray):
                params[name] = copy.deepcopy(value)
            elif isinstance(value, Part | list | dict):
                params[name] = copy.copy(value)
        return type(self)(**params)

    @property
    def _reader(self) -> Reader:
        task = "ranks" if self._ranks else "numbers"
        takes_2d_y = hasattr(self, "outputs") and not self._ranks
        return Reader(
            type(self).__name__,
            "classes" if is_classifier(self) else task,
            takes_2d_y,
            self.missing,
            getattr(self, "monotone_constraints", None),
            self.categorical_features,
            self.n_jobs,
            self.cv,
        )

    def _config(self) -> Config:
        model = self._unfitted()
        params = model.get_params(deep=False)
        return Config.of(params, owner=type(self), reader=model._reader, booster=self._booster)

    @classmethod
    def _configure(cls, params: Params, **changed: object) -> Config:
        return cls(**params).set_params(**changed)._config()

    @classmethod
    def _holding(cls, params: Params, ensemble: Ensemble) -> Self:
        model = cls(**params)._unfitted()
        model._ensemble = ensemble
        return model

    def _start(self, given: Given, eval_set: EvalSets, stays_open: bool = False) -> Run:
        config = self._config()
        known, seed = self._resume()
        reading = None if known is None else config.reader.extended(known, [given.opened().X])
        data = config.reader.read(given, reading)
        evals = config.reader.read_eval_sets(eval_set, data)
        if stays_open or config.callbacks:
            # The user's code runs between rounds, and might edit the arrays that it passed in.
            data = data.owned()
            evals = {name: rows.owned() for name, rows in evals.items()}
        return begin(config, data, evals, seed, known)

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
                self._ensemble = run._ensemble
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

        Returns
        -------
        self
        """
        return self._finish(
            self._start(Given(X, y, sample_weight, None, offset, side, groups), eval_set)
        )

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
            It cannot be replayed, or go on with a warm start. This one is not changed.
        """
        fitted = self._fitted
        setup = fitted.rounds[-1].setup if fitted.rounds else None
        config = self._config()
        if setup is not None:
            config = Config.recorded(setup, config.owner, config.params)
        data = config.reader.read(Given(X, y, sample_weight, qid, offset, side, groups), fitted)
        return self._holding(config.params, refit(config, fitted, data, decay_rate, learning_rate))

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
    ) -> Run:
        """Begin training without running a round. It takes what `fit` takes.

        Returns
        -------
        Run
            Step it yourself; its `model` is the result. This estimator is left as it is.
        """
        return self._start(
            Given(X, y, sample_weight, None, offset, side, groups), eval_set, stays_open=True
        )
