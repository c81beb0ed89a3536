"""Estimators from files and from the peers' models."""

import os
from typing import TYPE_CHECKING

from sklearn.base import is_classifier

from gbt.boosters.checks import check_n_jobs
from gbt.estimators import boosting, family
from gbt.estimators.base import Model
from gbt.io import lightgbm_import, model_file, xgboost_import
from gbt.io.peer_trees import Imported
from gbt.io.validation import reading, require

if TYPE_CHECKING:
    import lightgbm
    import xgboost

FilePath = str | os.PathLike[str]

ESTIMATORS: dict[str, type[Model]] = {
    kind.__name__: kind
    for kind in (
        boosting.BoostingRegressor,
        boosting.BoostingClassifier,
        boosting.BoostingRanker,
        family.DecisionTreeRegressor,
        family.DecisionTreeClassifier,
        family.RandomForestRegressor,
        family.RandomForestClassifier,
        family.AdaBoostRegressor,
        family.AdaBoostClassifier,
    )
}


def _unpickle(kind: str | type[Model]) -> Model:
    """An empty estimator, for pickle to fill. gbt's own are named by text, so they can move."""
    return object.__new__(ESTIMATORS[kind] if isinstance(kind, str) else kind)


_unpickle.__module__ = "gbt"


def load(path: FilePath) -> Model:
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
        check_n_jobs("n_jobs", model.n_jobs)
        require(
            is_classifier(model) == (ensemble.classes is not None or ensemble.labels is not None),
            f"its content does not suit a {name}",
        )
    model._ensemble = ensemble
    return model


def _as_estimator(imported: Imported) -> boosting.Boosting:
    ensemble = imported.ensemble
    kind: type[boosting.Boosting] = boosting.BoostingRegressor
    if ensemble.classes is not None:
        kind = boosting.BoostingClassifier
    elif imported.ranks:
        kind = boosting.BoostingRanker
    params = {
        "objective": imported.objective,
        "n_estimators": max(ensemble.n_kept, 1),
        "missing": ensemble.schema.missing,
        **imported.params,
    }
    return kind._holding(params, ensemble)


def from_xgboost(source: "xgboost.Booster | xgboost.XGBModel | FilePath") -> boosting.Boosting:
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
    return _as_estimator(xgboost_import.read(source))


def from_lightgbm(source: "lightgbm.Booster | lightgbm.LGBMModel | FilePath") -> boosting.Boosting:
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
    return _as_estimator(lightgbm_import.read(source))
