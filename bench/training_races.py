"""The races of `bench.operations` that train: each loss, each metric, and each way to fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, metrics, tree
from sklearn.calibration import CalibratedClassifierCV

import gbt
from bench import data
from bench.contenders import boosters
from bench.data import Split
from bench.measure import held_out_loss, measure
from bench.races import Case, Race, kind_for, models, pinball, table

Makers = dict[str, Callable[[], Any]]
Loss = Callable[[np.ndarray, np.ndarray], float]  # of y and the predictions
BOTH: dict[str, Any] = {"LightGBM": {}, "XGBoost": {}}
HESSBOOST = ("hessboost", "hessboost quantised")


def fits(rows: Split, makers: Makers, loss: Loss | None = None, **arguments: Any) -> Race:
    def fit(make: Callable[[], Any]) -> Any:
        return make().fit(rows.X, rows.y, **arguments)

    def judge(model: Any) -> float:
        if loss is None:
            return held_out_loss(model, rows)
        return loss(rows.y_test, model.predict(rows.X_test))

    return Race({name: partial(fit, make) for name, make in makers.items()}, judge)


def plain(
    title: str, name: str, target: float = 1.0, loss: Loss | None = None, **settings: Any
) -> Case:
    """A fit to the table of this name, with the `settings` of `models`."""

    def prepare(threads: int) -> Race:
        rows = table(name)
        return fits(rows, models(kind_for(rows), threads, **settings), loss)

    return Case(f"{title}, {name}", prepare, target)


def main_race(title: str, name: str, peers: tuple[str, ...], target: float, **shape: Any) -> Case:
    """A fit with the contenders of `python -m bench`."""

    def prepare(threads: int) -> Race:
        makers = boosters(threads, **shape)
        return fits(table(name), {each: makers[each] for each in ("gbt", *peers)})

    return Case(f"{title}, {name}", prepare, target)


def with_loss(name: str, ours: str, theirs: str, loss: Loss, target: float = 1.0) -> Case:
    settings: dict[str, Any] = {"gbt": {"objective": ours}, "LightGBM": {"objective": theirs}}
    return plain(f"{ours} loss", name, target, loss, **settings)


def defaults(name: str) -> Case:
    def prepare(threads: int) -> Race:
        rows = table(name)
        ours = getattr(gbt, f"Boosting{kind_for(rows)}")
        theirs = getattr(lightgbm, f"LGBM{kind_for(rows)}")
        makers = {
            "gbt": partial(ours, n_jobs=threads, verbose=False),
            "LightGBM": partial(theirs, n_jobs=threads, verbose=-1),
        }
        return fits(rows, makers)

    return Case(f"each library's defaults, {name}", prepare)


def quantiles(name: str, levels: list[float], threads: int) -> Race:
    """gbt calibrates its quantiles by default. LightGBM needs a model for each, and does not."""
    rows = table(name)
    objective = gbt.Quantile(levels if len(levels) > 1 else levels[0])
    makers = models("Regressor", threads, gbt={"objective": objective}, LightGBM={})
    ours = makers.pop("gbt")

    def fit_each(make: Callable[..., Any]) -> list[Any]:
        return [make(objective="quantile", alpha=level).fit(rows.X, rows.y) for level in levels]

    def loss(fitted: list[Any]) -> float:
        predicted = np.column_stack([model.predict(rows.X_test) for model in fitted])
        return pinball(rows.y_test, predicted, levels)

    jobs = {peer: partial(fit_each, make) for peer, make in makers.items()}
    return Race({"gbt": lambda: [ours().fit(rows.X, rows.y)], **jobs}, loss)


def watching(
    name: str, ours: str | None, theirs: str | None, threads: int, patience: int | None = None
) -> Race:
    """A fit that measures a quarter as many other rows in every round."""
    rows = table(name)
    n_watched = len(rows.y) // 4
    eval_set = [(rows.X_test[:n_watched], rows.y_test[:n_watched])]
    makers = models(
        kind_for(rows),
        threads,
        rounds=100 if patience is None else 1000,
        gbt={"eval_metric": ours, "early_stopping_rounds": patience},
        LightGBM={"metric": theirs, "early_stopping_round": patience},
    )
    return fits(rows, makers, eval_set=eval_set)


def with_metric(name: str, ours: str, theirs: str, target: float = 1.0) -> Case:
    title = f"eval_metric={ours!r} with an eval_set, {name}"
    return Case(title, partial(watching, name, ours, theirs), target)


def ranker(n_queries: int, n_columns: int, is_watched: bool, threads: int) -> Race:
    """Its loss is 1 - NDCG@10."""
    size = 50
    rows = data.queries(n_queries * size, n_columns)
    n_held = len(rows.y_test) // size
    ours: dict[str, Any] = {"qid": np.arange(len(rows.y)) // size}
    theirs: dict[str, Any] = {"group": [size] * n_queries}
    if is_watched:
        ours["eval_set"] = [(rows.X_test, rows.y_test, np.arange(len(rows.y_test)) // size)]
        theirs |= {"eval_set": [rows[2:]], "eval_group": [[size] * n_held], "eval_at": [10]}
    makers = models(
        "Ranker", threads, 30, gbt={"eval_metric": "ndcg@10" if is_watched else None}, LightGBM={}
    )

    def fit(name: str) -> Any:
        return makers[name]().fit(rows.X, rows.y, **ours if name == "gbt" else theirs)

    def loss(model: Any) -> float:
        gains = 2.0 ** rows.y_test.reshape(-1, size) - 1
        return 1 - metrics.ndcg_score(gains, model.predict(rows.X_test).reshape(-1, size), k=10)

    return Race({name: partial(fit, name) for name in makers}, loss)


def cox(threads: int) -> Race:
    """Its loss is 1 less the rank correlation of the risk with the shortness of the time."""
    rows = table("20,000 × 12 amounts")
    ours = {"objective": "cox", "min_child_weight": 1}
    theirs = {"objective": "survival:cox", "min_child_weight": 1}
    makers = models("Regressor", threads, gbt=ours, XGBoost=theirs)
    is_event = np.arange(len(rows.y)) % 3 > 0
    jobs = {
        "gbt": lambda: makers["gbt"]().fit(rows.X, rows.y, side={"event": is_event}),
        "XGBoost": lambda: makers["XGBoost"]().fit(rows.X, np.where(is_event, rows.y, -rows.y)),
    }

    def loss(model: Any) -> float:
        ranks = np.argsort(np.argsort([model.predict(rows.X_test), rows.y_test]))
        return 1 + np.corrcoef(ranks)[0, 1]

    return Race(jobs, loss)


def drawn_columns(threads: int) -> Race:
    make = models("Classifier", threads)["gbt"]
    makers = {"gbt": partial(make, colsample_bytree=0.25), "gbt on all columns": make}
    return fits(table("100,000 × 40"), makers)


def weighted(threads: int) -> Race:
    rows = table("20,000 × 12")
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(rows.y))
    return fits(rows, models("Classifier", threads, **BOTH), sample_weight=weights)


def warm_start(threads: int) -> Race:
    rows = table("20,000 × 12")
    makers = models("Classifier", threads, 50, LightGBM={})

    def ours() -> Any:
        model = makers["gbt"](warm_start=True).fit(rows.X, rows.y)
        return model.set_params(n_estimators=100).fit(rows.X, rows.y)

    def theirs(name: str) -> Any:
        first = makers[name]().fit(rows.X, rows.y)
        return makers[name]().fit(rows.X, rows.y, init_model=first)

    jobs = {name: ours if name == "gbt" else partial(theirs, name) for name in makers}
    return Race(jobs, partial(held_out_loss, data=rows))


def cross_validation(name: str, threads: int) -> Race:
    """Each job returns its last held-out log loss."""
    X, y, *_ = table(name)
    makers = models("Classifier", threads, 50, **BOTH)

    def ours() -> float:
        return (
            gbt.cv(makers["gbt"](), X, y, folds=5).history.filter(regex="valid.*mean").iloc[-1, 0]
        )

    def of_lightgbm() -> float:
        params = makers["LightGBM"]().get_params() | {"objective": "binary"}
        return lightgbm.cv(params, lightgbm.Dataset(X, y), nfold=5)["valid binary_logloss-mean"][-1]

    def of_xgboost() -> float:
        rows = xgboost.DMatrix(X, y, enable_categorical=True)
        history: Any = xgboost.cv(makers["XGBoost"]().get_xgb_params(), rows, 50, nfold=5)
        return history["test-logloss-mean"].iloc[-1]

    return Race({"gbt": ours, "LightGBM": of_lightgbm, "XGBoost": of_xgboost}, float)


def calibrated(threads: int) -> Race:
    makers = models("Classifier", threads, gbt={"calibration": True}, LightGBM={})
    peer = partial(CalibratedClassifierCV, makers["LightGBM"](), cv=3, ensemble=False)
    return fits(table("20,000 × 12"), {"gbt": makers["gbt"], "LightGBM, calibrated": peer})


def calibration_memory(make_rows: Callable[[], Split], rounds: int, threads: int) -> Race:
    """Each fit has a new process, since freed memory is not always given back."""
    rows = make_rows()
    make = models(kind_for(rows), threads, rounds)["gbt"]

    def megabytes(calibration: bool | None) -> float:
        makers: Makers = {"fit": partial(make, calibration=calibration)}
        return measure(rows, makers, threads, repeats=0)["megabytes"].iloc[0]

    jobs = {"gbt": partial(megabytes, True), "gbt, plain": partial(megabytes, None)}
    return Race(dict(jobs), weighs_memory=True)


def of_family(kind: str, name: str, **shared: Any) -> Case:
    """Both libraries have an estimator of this name."""

    def prepare(threads: int) -> Race:
        theirs = getattr(tree if "Tree" in kind else ensemble, kind)
        cores = {"n_jobs": threads} if "Forest" in kind else {}
        makers = {
            "gbt": partial(getattr(gbt, kind), n_jobs=threads, verbose=False, **shared),
            "scikit-learn": partial(theirs, **cores, **shared),
        }
        return fits(table(name), makers)

    return Case(f"{kind}, {name}", prepare)


def second_core(kind: Any, threads: int, **settings: Any) -> Race:
    make = partial(kind, random_state=0, verbose=False, **settings)
    makers = {"gbt": partial(make, n_jobs=threads), "gbt on one core": partial(make, n_jobs=1)}
    return fits(table("2,000 × 10"), makers)


CLASSES = "20,000 × 12"
AMOUNTS = "20,000 × 12 amounts"
MANY_AMOUNTS = "100,000 × 40 amounts"
FIVE = "10,000 × 12, 5 classes"
CHURN = "a frame of 4,000 × 19"
MAE = metrics.mean_absolute_error
GOSS = {
    "gbt": {"sampler": gbt.GOSS(rank_by="gh", warm_up=True)},
    "LightGBM": {"data_sample_strategy": "goss"},
}
HALF = {"subsample": 0.5}
DART = {"gbt": {"dropout": "dart"}, "LightGBM": {"boosting_type": "dart"}}
LINEAR = {"gbt": {"leaf": gbt.LinearLeaves()}, "LightGBM": {"linear_tree": True}}
FORESTS = {"n_estimators": 30, "random_state": 0}

CASES = {
    # Large tables.
    "fit-100k": main_race("a fit", "100,000 × 28", HESSBOOST, 1.7),
    "fit-1M": main_race("a fit", "1,000,000 × 28", HESSBOOST, 1.7),
    "one-hot": main_race(
        "50 rounds", "200,000 × 4,000, one-hot", ("XGBoost", "LightGBM"), 2, rounds=50
    ),
    "colsample": Case("colsample_bytree=0.25, 100,000 × 40", drawn_columns, 1.8),
    # Small tables and frames.
    "stumps": plain("1,000 stumps", "2,000 × 10", rounds=1000, depth=1, LightGBM={}),
    "shallow": plain("500 rounds of depth 3", "500 × 10", rounds=500, depth=3, LightGBM={}),
    "fit-10k": main_race("a fit", "10,000 × 28", HESSBOOST, 1),
    "leaves-10k": main_race("31 leaves", "10,000 × 28", ("LightGBM",), 1, depth=None, leaves=31),
    "frame-churn": defaults(CHURN),
    "frame-diamonds": defaults("a frame of 40,000 × 9"),
    "frame-ames": defaults("a frame of 2,200 × 73"),
    "frame-rare": defaults("20,000 × 8, four of rare categories"),
    # Losses.
    "squared": plain("squared loss", AMOUNTS, **BOTH),
    "absolute": with_loss(MANY_AMOUNTS, "absolute", "l1", MAE, 2),
    "absolute-small": with_loss("1,500 × 10 amounts", "absolute", "l1", MAE),
    "huber": with_loss(AMOUNTS, "huber", "huber", MAE),
    "poisson": with_loss(AMOUNTS, "poisson", "poisson", metrics.mean_poisson_deviance),
    "gamma": with_loss(AMOUNTS, "gamma", "gamma", metrics.mean_gamma_deviance),
    "tweedie": with_loss(
        AMOUNTS, "tweedie", "tweedie", partial(metrics.mean_tweedie_deviance, power=1.5)
    ),
    "quantile": Case(
        f"a default quantile model, {MANY_AMOUNTS}", partial(quantiles, MANY_AMOUNTS, [0.9])
    ),
    "quantile-small": Case(
        "two quantiles, 1,500 × 10 amounts", partial(quantiles, "1,500 × 10 amounts", [0.1, 0.9])
    ),
    "cox": Case(f"Cox's loss, {AMOUNTS}", cox),
    "softmax": main_race("30 rounds", FIVE, ("XGBoost", "LightGBM"), 1, rounds=30, classes=5),
    "ranker": Case("30 rounds, 2,000 queries of 50 × 40", partial(ranker, 2000, 40, False), 2),
    # Metrics.
    "auc": with_metric(CLASSES, "auc", "auc", 1.5),
    "auc-classes": with_metric(FIVE, "auc", "auc_mu"),
    "error": with_metric(CLASSES, "error", "binary_error"),
    "log-loss": with_metric(CLASSES, "log_loss", "binary_logloss"),
    "brier": with_metric(CLASSES, "brier", "l2"),
    "mae": with_metric(AMOUNTS, "mae", "l1"),
    "r2": with_metric(AMOUNTS, "r2", "l2"),
    "ndcg": Case("NDCG of an eval_set, 400 queries of 50 × 12", partial(ranker, 400, 12, True)),
    # Ways to fit.
    "early-stopping": Case(
        f"early stopping, {CLASSES}", partial(watching, CLASSES, None, None, patience=10)
    ),
    "warm-start": Case(f"50 rounds, and 50 more, {CLASSES}", warm_start),
    "weights": Case(f"sample_weight, {CLASSES}", weighted),
    "subsample": plain(
        "subsample=0.5", CLASSES, gbt=HALF, XGBoost=HALF, LightGBM=HALF | {"subsample_freq": 1}
    ),
    "goss": plain("GOSS", CLASSES, 1.0, None, **GOSS),
    "dart": plain("DART", CLASSES, 1.0, None, **DART),
    "linear-leaves": plain("linear leaves", AMOUNTS, 1.0, None, **LINEAR),
    "cv": Case(f"cv of 50 rounds, {CLASSES}", partial(cross_validation, CLASSES)),
    "cv-frame": Case(f"cv of 50 rounds, {CHURN}", partial(cross_validation, CHURN)),
    "calibration": Case(f"calibration=True, {CLASSES}", calibrated),
    "calibration-memory": Case(
        "megabytes of calibration=True, 5 rounds, 2,000 × 1,000",
        partial(calibration_memory, partial(data.dense, 2000, 1000), 5),
        0.5,
    ),
    "interval-memory": Case(
        "the same for a regressor, 3 rounds",
        partial(calibration_memory, partial(data.amounts, 2000, 1000), 3),
        0.5,
    ),
    # The rest of the family.
    "tree": of_family("DecisionTreeClassifier", CLASSES),
    "forest": of_family("RandomForestClassifier", CLASSES, **FORESTS),
    "forest-small": of_family("RandomForestClassifier", "1,000 × 10", random_state=0),
    "regression-forest": of_family("RandomForestRegressor", "1,500 × 10 amounts", **FORESTS),
    "adaboost": of_family("AdaBoostClassifier", "2,000 × 10"),
    "cores-forest": Case("a forest, 2,000 × 10", partial(second_core, gbt.RandomForestClassifier)),
    "cores-calibration": Case(
        "calibration=True, 2,000 × 10",
        partial(second_core, gbt.BoostingClassifier, calibration=True),
    ),
}
