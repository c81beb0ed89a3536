"""What every estimator does to train: check, read, and hand over to the round loop."""

import copy
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from gbt import sampling
from gbt.boosters.folds import hold_out
from gbt.boosters.recipe import Recipe
from gbt.boosters.run import Run
from gbt.data.dataset import Dataset
from gbt.data.schema import Schema, as_input, check_size
from gbt.dropout import DART
from gbt.estimators import checks
from gbt.estimators.fitted import FittedModel
from gbt.estimators.peer_names import refuse_unknown
from gbt.estimators.reading import classes_of, name_eval_sets, read_dataset
from gbt.kernels.threads import count_threads, use_threads
from gbt.objectives import losses
from gbt.part import Part
from gbt.settings import Settings
from gbt.splitters import methods

NAMED_PARTS: dict[str, Any] = {
    "dart": DART,
    **methods.NAMES,
    **sampling.NAMES,
    **losses.FOR_RANKS,
}


@dataclass(kw_only=True, eq=False, repr=False)
class Model(FittedModel, BaseEstimator):
    """The parameters that all estimators have. Subclasses add theirs, and name a recipe."""

    split_method: Any = "exact"
    growth: str = "depthwise"
    max_depth: int | None = None
    max_leaves: int | str | None = "auto"
    criterion: Any = "variance"
    min_split_gain: float = 0.0
    min_samples_leaf: int = 1
    min_child_weight: float = 0.0
    reg_lambda: float = 0.0
    category_smoothing: float = 0.0
    bundling: bool = True
    max_conflict_rate: float = 0.0
    missing: float = np.nan
    eval_metric: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | None = None

    _ranks = False

    def __new__(cls, *args: Any, **params: Any) -> Self:
        refuse_unknown(cls.__name__, params, cls._get_param_names(), TypeError)
        return super().__new__(cls)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, or those of a part: `sampler__top_rate=0.3`."""
        outer = [name.partition("__")[0] for name in params]
        refuse_unknown(type(self).__name__, outer, self._get_param_names(), ValueError)
        for name in {own.partition("__")[0] for own in params if "__" in own}:
            part = params.get(name, getattr(self, name))
            part = NAMED_PARTS.get(part, str)() if isinstance(part, str) else copy.copy(part)
            if not isinstance(part, Part):
                raise ValueError(f"{name} is not a part, so it has no parameters to set")
            params[name] = part
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "base_learner", "tree") == "tree"
        return tags

    def _unfitted(self) -> Self:
        """A copy that later changes to this model, or to its parts, cannot reach."""
        params = self.get_params(deep=False)
        for name, own in params.items():
            if name.endswith("constraints") or isinstance(own, np.ndarray):
                params[name] = copy.deepcopy(own)
            elif isinstance(own, Part | list | dict):
                params[name] = copy.copy(own)
        return type(self)(**params)

    def _check(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if name in checks.CHECKS and not self._is_auto(name):
                checks.CHECKS[name](name, value)
        method = methods.read_method(self.split_method)
        if self.max_conflict_rate and (
            not self.bundling or isinstance(method, methods.Exact) or methods.is_local(method)
        ):
            raise ValueError("max_conflict_rate needs bundling=True and a split_method with bins")
        if self.growth == "oblivious":
            self._check_oblivious(methods.is_local(method))

    def _check_oblivious(self, local: bool) -> None:
        apart = {
            "local proposals": local,
            "colsample_bynode": getattr(self, "colsample_bynode", 1) < 1,
            "gain_noise": getattr(self, "gain_noise", 0) > 0,
            "category_penalty": getattr(self, "category_penalty", 0) > 0,
            "trees of all classes at once": self._votes,
        }
        for name in filter(apart.get, apart):
            raise ValueError(f"growth='oblivious' cannot be combined with {name}")

    def _is_auto(self, name: str) -> bool:
        return False

    def _changed(self, names: list[str]) -> list[str]:
        """Those of `names` that are not at their defaults."""
        own = [field for field in fields(self) if field.name in names]
        return [f.name for f in own if not np.array_equal(getattr(self, f.name), f.default)]  # type: ignore

    @property
    def _votes(self) -> bool:
        """Whether a tree predicts all classes at once."""
        return is_classifier(self) and not hasattr(self, "objective")

    def _settings(self, data: Dataset) -> Settings:
        n_classes = len(data.classes) if self._votes and data.classes is not None else 0
        if self._votes and self.reg_lambda:
            raise ValueError("reg_lambda has no meaning for a tree of class shares")
        return checks.tree_settings(self.get_params(deep=False), data, n_classes)

    def _recipe(self, data: Dataset, seed: int) -> Recipe:
        raise NotImplementedError

    def _draw_seed(self) -> int:
        return checks.draw_seed(self.random_state)

    def _read(self, X: Any, y: Any, sample_weight: Any, qid: Any, known: Any = None) -> Dataset:
        """The training data; read as the ensemble `known` read its own, if one is given."""
        X = as_input(X)
        check_size(*X.shape)
        if known is not None:
            schema, classes = known.schema, known.classes
        else:
            classes = classes_of(y, X.shape[0]) if is_classifier(self) else None
            schema = self._schema(X)
        with use_threads(count_threads(self.n_jobs, X.shape[0])):
            return read_dataset(self, schema, classes, X, y, sample_weight, qid)

    def _schema(self, X: Any) -> Schema:
        wanted = getattr(self, "monotone_constraints", None)
        return Schema.infer(X, self.missing, checks.constrained_columns(wanted, X))

    def _hold_out(self, data: Dataset, seed: int) -> tuple[Dataset, dict[str, Dataset]]:
        fraction = getattr(self, "validation_fraction", None)
        if fraction is None:
            return data, {}
        with use_threads(count_threads(self.n_jobs, data.n_rows)):
            data, held = hold_out(data, fraction, seed)
        return data, {"holdout": held}

    def _tuned(self, data: Dataset, seed: int) -> Self:
        """An unfitted copy, in which each "auto" that depends on the data is resolved."""
        return self._unfitted()

    def _start(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        eval_set: Any,
        qid: Any = None,
        stays_open: bool = False,
    ) -> Run:
        self._check()
        known, seed = self._resume()
        data, evals = self._read(X, y, sample_weight, qid, known), {}
        for name, own in name_eval_sets(eval_set, self._ranks).items():
            try:
                own["X"] = as_input(own["X"])
                check_size(*own["X"].shape)
                with use_threads(1):
                    evals[name] = read_dataset(
                        self, data.schema, data.classes, training=False, **own
                    )
            except ValueError as error:
                raise ValueError(f"in eval_set: {error}") from None
        if stays_open or getattr(self, "callbacks", None):
            data, evals = data.owned(), {name: own.owned() for name, own in evals.items()}
        data, held = self._hold_out(data, seed if known is None else known.seed)
        return Run(self._tuned(data, seed), data, evals | held, seed, known)

    def _resume(self) -> tuple[Any, int]:
        """The ensemble that a warm start goes on from, or None; and the new rounds' seed."""
        if not (getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()):
            return None, self._draw_seed()
        known = self._ensemble
        if any(own.setup is None for own in known.rounds):
            raise ValueError("warm_start cannot continue an imported model")
        given = isinstance(self.random_state, int | np.integer)
        return known, self._draw_seed() if given else known.seed

    def _finish(self, run: Run) -> Self:
        wanted = getattr(run._model, "n_estimators", 1)
        if wanted < run.n_rounds:
            raise ValueError(
                f"n_estimators={wanted} is below the {run.n_rounds} rounds already done"
            )
        try:
            run.step(wanted - run.n_rounds)
        except KeyboardInterrupt:
            if run.n_rounds:
                self._ensemble = run._ensemble
            raise
        run._review()
        self._ensemble = run._ensemble
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = None) -> Self:
        """Train. After an interrupt the model holds the rounds that were finished.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix
            Numbers, dates, booleans, text and categories, with any values missing.
        y : array-like
            Targets or labels. `BoostingClassifier` also takes rows of class probabilities.
        sample_weight : array-like, optional
        eval_set : list of (X, y) or (X, y, sample_weight), optional
            Measured after every round. A dict gives them names.

        Returns
        -------
        self
        """
        return self._finish(self._start(X, y, sample_weight, eval_set))

    def start(self, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = None) -> Run:
        """Begin training without running a round. It takes what `fit` takes.

        Returns
        -------
        Run
            Step it yourself; its `model` is the result. This estimator is left as it is.
        """
        return self._start(X, y, sample_weight, eval_set, stays_open=True)
