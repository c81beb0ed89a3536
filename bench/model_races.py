"""The races of `bench.operations` that use a fitted model: to predict, to explain, and to ship.

The peers are called through their boosters, which skip their estimators' checks.
"""

import pickle
import tempfile
from collections import deque
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble
from sklearn.metrics import log_loss, root_mean_squared_error

import gbt
from bench.contenders import boosters
from bench.measure import held_out_loss
from bench.races import Case, Job, Race, kind_for, models, table

ARRAY = "20,000 × 12"
CHURN = "a frame of 4,000 × 19"
DIAMONDS = "a frame of 40,000 × 9"


@cache
def fitted(library: str, name: str, threads: int, rounds: int = 100) -> Any:
    rows = table(name)
    makers = models(kind_for(rows), threads, rounds, LightGBM={}, XGBoost={})
    return makers[library]().fit(rows.X, rows.y)


def three(name: str, threads: int) -> tuple[Any, lightgbm.Booster, xgboost.Booster]:
    return (
        fitted("gbt", name, threads),
        fitted("LightGBM", name, threads).booster_,
        fitted("XGBoost", name, threads).get_booster(),
    )


def loss_of_predictions(y: np.ndarray, predicted: np.ndarray) -> float:
    if y.dtype.kind == "i":
        return log_loss(y, predicted, labels=[0, 1])
    return root_mean_squared_error(y, predicted)


def predicting(name: str, n_rows: int, threads: int) -> Race:
    """Probabilities, or a regressor's numbers."""
    rows = table(name)
    X = rows.X_test[:n_rows]
    ours, light, xgb = three(name, threads)
    jobs: dict[str, Job] = {
        "gbt": partial(getattr(ours, "predict_proba", ours.predict), X),
        "LightGBM": partial(light.predict, X, num_threads=threads if n_rows > 1 else 1),
        "XGBoost": partial(xgb.inplace_predict, X),
    }
    return Race(jobs, partial(loss_of_predictions, rows.y_test[:n_rows]) if n_rows > 1 else None)


def predicting_many(threads: int) -> Race:
    X, y, *_ = table("500,000 × 28")
    makers = boosters(threads)
    ours, theirs = (makers[name]().fit(X[:100_000], y[:100_000]) for name in ("gbt", "hessboost"))
    booster = theirs.get_booster()
    jobs: dict[str, Job] = {
        "gbt": partial(ours.predict_proba, X),
        "hessboost": partial(getattr(booster, "inplace_predict", booster.predict), X),
    }
    return Race(jobs, lambda predicted: log_loss(y[100_000:], predicted[100_000:]))


def labels(threads: int) -> Race:
    rows = table(ARRAY)
    jobs: dict[str, Job] = {
        library: partial(fitted(library, ARRAY, threads).predict, rows.X_test)
        for library in ("gbt", "LightGBM", "XGBoost")
    }
    return Race(jobs, lambda predicted: np.mean(predicted != rows.y_test))


def staged(threads: int) -> Race:
    """Each job returns the last of its stages."""
    rows = table(ARRAY)
    theirs = boosters(threads)["scikit-learn"]().fit(rows.X, rows.y)

    def last_stage(model: Any) -> np.ndarray:
        return deque(model.staged_predict_proba(rows.X_test), maxlen=1)[0]

    by_library = {"gbt": fitted("gbt", ARRAY, threads), "scikit-learn": theirs}
    jobs: dict[str, Job] = {name: partial(last_stage, model) for name, model in by_library.items()}
    return Race(jobs, partial(log_loss, rows.y_test))


def leaves(threads: int) -> Race:
    X = table(ARRAY).X_test
    ours, light, xgb = three(ARRAY, threads)
    jobs: dict[str, Job] = {
        "gbt": partial(ours.apply, X),
        "LightGBM": partial(light.predict, X, pred_leaf=True, num_threads=threads),
        "XGBoost": lambda: xgb.predict(xgboost.DMatrix(X), pred_leaf=True),
    }
    return Race(jobs)


def forest_predicting(threads: int) -> Race:
    rows = table("2,000 × 10")
    kinds = {"gbt": gbt.RandomForestClassifier, "scikit-learn": ensemble.RandomForestClassifier}
    forests = {name: kind(n_jobs=threads, random_state=0) for name, kind in kinds.items()}
    jobs: dict[str, Job] = {
        name: partial(forest.fit(rows.X, rows.y).predict_proba, rows.X_test)
        for name, forest in forests.items()
    }
    return Race(jobs, partial(log_loss, rows.y_test))


def shap_values(name: str, n_rows: int, threads: int) -> Race:
    X = table(name).X_test[:n_rows]
    ours, light, xgb = three(name, threads)
    matrix = partial(xgboost.DMatrix, X, enable_categorical=True)
    jobs: dict[str, Job] = {
        "gbt": partial(ours.contributions, X),
        "LightGBM": partial(light.predict, X, pred_contrib=True, num_threads=threads),
        "XGBoost": lambda: xgb.predict(matrix(), pred_contribs=True),
    }
    return Race(jobs)


def interactions(threads: int) -> Race:
    X = table(ARRAY).X_test[:100]
    ours, _, xgb = three(ARRAY, threads)
    jobs: dict[str, Job] = {
        "gbt": partial(ours.shap_interactions, X),
        "XGBoost": lambda: xgb.predict(xgboost.DMatrix(X), pred_interactions=True),
    }
    return Race(jobs)


def against_background(has_crosses: bool, n_rows: int, threads: int) -> Race:
    """shap has one thread. It is given a model without crosses, since no peer has them."""
    import shap

    rows = table(ARRAY)
    X, background = rows.X_test[:n_rows], rows.X[:100]
    ours, _, xgb = three(ARRAY, threads)
    if has_crosses:
        ours = models("Classifier", threads)["gbt"](crosses=True).fit(rows.X, rows.y)
    explainer = shap.TreeExplainer(xgb, background, feature_perturbation="interventional")
    jobs: dict[str, Job] = {
        "gbt": partial(ours.contributions, X, background=background),
        "shap": partial(explainer.shap_values, X, check_additivity=False),
    }
    return Race(jobs)


def importances(threads: int) -> Race:
    ours, light, xgb = three(ARRAY, threads)
    jobs: dict[str, Job] = {
        "gbt": lambda: ours.feature_importances_,
        "LightGBM": partial(light.feature_importance, "gain"),
        "XGBoost": partial(xgb.get_score, importance_type="total_gain"),
    }
    return Race(jobs)


def trees_as_frames(threads: int) -> Race:
    ours, light, xgb = three(ARRAY, threads)
    jobs: dict[str, Job] = {
        "gbt": lambda: [tree.to_frame() for tree in ours.trees_],
        "LightGBM": light.trees_to_dataframe,
        "XGBoost": xgb.trees_to_dataframe,
    }
    return Race(jobs)


def refit(name: str, threads: int) -> Race:
    """Each leaf keeps half of its old value."""
    rows = table(name)
    ours = fitted("gbt", name, threads)
    light = fitted("LightGBM", name, threads).booster_
    X, y = rows.X[::-1].copy(), rows.y[::-1].copy()

    def loss(model: Any) -> float:
        return log_loss(rows.y_test, getattr(model, "predict_proba", model.predict)(rows.X_test))

    jobs: dict[str, Job] = {
        "gbt": partial(ours.refit, X, y, decay_rate=0.5),
        "LightGBM": partial(light.refit, X, y, decay_rate=0.5, num_threads=threads),
    }
    return Race(jobs, loss)


def pickling(name: str, threads: int) -> Race:
    def there_and_back(model: Any) -> Any:
        return pickle.loads(pickle.dumps(model))

    jobs: dict[str, Job] = {
        library: partial(there_and_back, fitted(library, name, threads))
        for library in ("gbt", "LightGBM")
    }
    return Race(jobs, partial(held_out_loss, data=table(name)))


@cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def files(is_loading: bool, rounds: int, threads: int) -> Race:
    """Only gbt waits until its file has reached the disk, and checks what it reads."""
    ours = fitted("gbt", ARRAY, threads, rounds)
    light = fitted("LightGBM", ARRAY, threads, rounds).booster_
    json_path, text_path = Path(folder().name, "gbt.json"), Path(folder().name, "lightgbm.txt")
    saves: dict[str, Job] = {
        "gbt": partial(ours.save, json_path),
        "LightGBM": partial(light.save_model, text_path),
    }
    if not is_loading:
        return Race(saves)
    for save in saves.values():
        save()
    loads: dict[str, Job] = {
        "gbt": partial(gbt.load, json_path),
        "LightGBM": partial(lightgbm.Booster, model_file=text_path),
    }
    return Race(loads)


def exchange(operation: str, threads: int) -> Race:
    """No peer converts, so the measure is its own way through JSON, which any converter takes."""
    ours, light, xgb = three(ARRAY, threads)
    through_json = {"XGBoost's JSON": lambda: xgboost.Booster(model_file=xgb.save_raw("json"))}
    races: dict[str, dict[str, Job]] = {
        "to_xgboost": {"gbt": ours.to_xgboost, **through_json},
        "from_xgboost": {"gbt": partial(gbt.from_xgboost, xgb), **through_json},
        "from_lightgbm": {"gbt": partial(gbt.from_lightgbm, light), "its JSON": light.dump_model},
        "to_onnx": {"gbt": ours.to_onnx, "LightGBM's JSON": light.dump_model},
    }
    return Race(races[operation])


CASES = {
    "predict-500k": Case("predict_proba, 500,000 × 28", predicting_many, 1.8),
    "predict-array": Case(f"predict_proba, {ARRAY}", partial(predicting, ARRAY, 20_000)),
    "predict-labels": Case(f"predict, {ARRAY}", labels),
    "predict-frame": Case("predict, a frame of 10,000 × 9", partial(predicting, DIAMONDS, 10_000)),
    "predict-forest": Case("a forest's predict_proba, 20,000 × 10", forest_predicting),
    "row-array": Case("one row of an array of 12 columns", partial(predicting, ARRAY, 1)),
    "row-frame": Case("one row of a frame of 19 columns", partial(predicting, CHURN, 1), 3),
    "staged": Case(f"staged_predict_proba, {ARRAY}", staged),
    "apply": Case(f"each row's leaves, {ARRAY}", leaves),
    "shap": Case("SHAP values, 1,000 × 12", partial(shap_values, ARRAY, 1000)),
    "shap-row": Case("SHAP values of one row of a frame", partial(shap_values, CHURN, 1)),
    "shap-interactions": Case("SHAP interactions, 100 × 12", interactions),
    "shap-background": Case(
        "SHAP against 100 rows, 50 × 12", partial(against_background, False, 50)
    ),
    "shap-crosses": Case("the same with crosses, 10 × 12", partial(against_background, True, 10)),
    "importances": Case("feature_importances_", importances),
    "to-frame": Case("100 trees as frames", trees_as_frames),
    "refit": Case("refit, 26,000 × 12", partial(refit, "26,000 × 12"), 1.5),
    "refit-frame": Case(f"refit, {CHURN}", partial(refit, CHURN)),
    "pickle": Case("pickling a default model and back", partial(pickling, ARRAY)),
    "pickle-frame": Case("the same for a model of a frame", partial(pickling, CHURN)),
    "save": Case("saving 2,000 trees", partial(files, False, 2000)),
    "load": Case("loading 2,000 trees", partial(files, True, 2000)),
    "save-small": Case("saving 100 trees", partial(files, False, 100)),
    "load-small": Case("loading 100 trees", partial(files, True, 100)),
    **{
        operation.replace("_", "-"): Case(f"{operation}, 100 trees", partial(exchange, operation))
        for operation in ("to_xgboost", "from_xgboost", "from_lightgbm", "to_onnx")
    },
}
