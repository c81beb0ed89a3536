"""Estimators from files and from the peers' models."""

import os
from typing import Any

from sklearn.base import is_classifier

from gbt.boosters.checks import CHECKS
from gbt.estimators import boosting, family
from gbt.io import lightgbm_import, model_file, xgboost_import
from gbt.io.peer_trees import Imported
from gbt.io.validation import reading, require

ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(boosting.BoostingRegressor, boosting.BoostingClassifier, boosting.BoostingRanker),
        *(family.DecisionTreeRegressor, family.DecisionTreeClassifier),
        *(family.RandomForestRegressor, family.RandomForestClassifier),
        *(family.AdaBoostRegressor, family.AdaBoostClassifier),
    )
}


def _unpickle(kind: Any) -> Any:
    return object.__new__(ESTIMATORS[kind] if isinstance(kind, str) else kind)


_unpickle.__module__ = "gbt"


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `model.save` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.

    Raises
    ------
    ValueError
        If the file is truncated, foreign, inconsistent or from a newer gbt.
    """
    name, params, ensemble = model_file.read(path)
    with reading(f"{str(path)!r} as a gbt model"):
        require(name in ESTIMATORS, f"the estimator {name!r} is unknown")
        model = ESTIMATORS[name](**params)
        CHECKS["n_jobs"]("n_jobs", model.n_jobs)
        require(
            is_classifier(model) == (ensemble.classes is not None),
            f"its content does not suit a {name}",
        )
    model._ensemble = ensemble
    return model


def _wrap(found: Imported) -> Any:
    ensemble = found.ensemble
    kind: Any = boosting.BoostingRanker if found.ranks else boosting.BoostingRegressor
    kind = kind if ensemble.classes is None else boosting.BoostingClassifier
    params = {"objective": found.objective, "n_estimators": max(ensemble.n_kept, 1)}
    return kind._holding(params | {"missing": ensemble.schema.missing}, ensemble)


def from_xgboost(source: Any) -> Any:
    """A gbt model that predicts what an XGBoost model predicts.

    Parameters
    ----------
    source : xgboost.Booster, XGBoost estimator or path
        A `.json` file needs no XGBoost installed.

    Returns
    -------
    BoostingRegressor, BoostingClassifier or BoostingRanker
        It can be plotted, saved and given `contributions`, but not replayed.
    """
    return _wrap(xgboost_import.read(source))


def from_lightgbm(source: Any) -> Any:
    """A gbt model that predicts what a LightGBM model predicts.

    Parameters
    ----------
    source : lightgbm.Booster, LightGBM estimator or path
        A text model file needs no LightGBM installed.

    Returns
    -------
    BoostingRegressor, BoostingClassifier or BoostingRanker
        It can be plotted, saved and given `contributions`, but not replayed.
    """
    return _wrap(lightgbm_import.read(source))
