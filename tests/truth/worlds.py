"""Made-up tables whose truth is known, and how far each kind of model's output is from it.

Every error is on new rows, and is scaled so that 0 is the truth and 1 is the best constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import norm

import gbt

N_NEW = 2500
REGIONS = np.array([-0.6, 0.0, 0.6, 0.3])


@dataclass
class Rows:
    X: pd.DataFrame
    f: np.ndarray  # the signal, whose variance is about 1.2
    y: np.ndarray = None
    more: dict = field(default_factory=dict)  # further arguments of `fit`

    @property
    def sigma(self):
        return np.where(self.X["c"] > 0, 1.2, 0.4)

    def take(self, rows):
        more = {
            name: {"event": value["event"][rows]} if name == "side" else value[rows]
            for name, value in self.more.items()
        }
        return Rows(self.X.iloc[rows].reset_index(drop=True), self.f[rows], self.y[rows], more)

    def with_column(self, **columns):
        return replace(self, X=self.X.assign(**columns))


def signal(n_rows, random):
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    region = random.integers(4, size=n_rows)
    X["region"] = pd.Categorical.from_codes(region, list("nesw"))
    return Rows(
        X, np.sin(1.5 * X["a"].to_numpy()) + 1.4 * (X["b"].to_numpy() > 0) - 0.7 + REGIONS[region]
    )


# How y comes from the signal. Each returns y, or y and further arguments.


def amounts(rows, random):
    return rows.f + rows.sigma * random.normal(size=len(rows.f))


def floored(rows, random):
    return np.maximum(amounts(rows, random), 0.3)  # Six in ten rows lie on the floor.


def rate(rows):
    return np.exp(0.7 * rows.f)


def counts(rows, random):
    return random.poisson(rate(rows))


def costs(rows, random):
    return random.gamma(3, rate(rows) / 3)


def claims(rows, random):
    return random.gamma(2 * random.poisson(0.5 * rate(rows)) + 1e-300, 1.0)


def lives(rows, random):
    life, end = random.exponential(1 / rate(rows)), random.exponential(3, len(rows.f))
    return np.minimum(life, end), {"side": {"event": life < end}}


def two_shares(rows):
    return expit(1.5 * rows.f[:, None] * [-1, 1])


def three_shares(rows):
    return softmax(1.3 * rows.f[:, None] * [-1, 0, 1], axis=1)


def drawn_by(shares):
    def labels(rows, random):
        return (random.random((len(rows.f), 1)) > shares(rows).cumsum(axis=1)).sum(axis=1)

    return labels


def relevances(rows, random):
    return np.digitize(amounts(rows, random), [0, 1, 2]), {"qid": np.arange(len(rows.f)) // 20}


# How far a model is from the truth.


def distance(found, true):
    return np.sqrt(np.mean((found - true) ** 2) / np.mean((true - true.mean(axis=0)) ** 2))


def predicts(truth):
    return lambda model, new: distance(model.predict(new.X), truth(new))


def band(rows):
    return rows.f[:, None] + rows.sigma[:, None] * norm.ppf([0.1, 0.9])


def of_probabilities(shares):
    def error(model, new):
        true = shares(new)
        return distance(model.predict_proba(new.X)[:, : true.shape[1]], true)

    return error


def of_labels(model, new):
    """The accuracy that is lost against the best rule, as a share of what that rule gains."""
    true = two_shares(new)
    labels = model.predict(new.X)
    accuracy = np.mean(np.where(labels < 2, true[np.arange(len(true)), np.minimum(labels, 1)], 0))
    return (true.max(axis=1).mean() - accuracy) / (true.max(axis=1).mean() - 0.5)


def of_scales(model, new):
    return distance(np.log(model.predict_distribution(new.X).std()), np.log(new.sigma))


def of_intervals(model, new):
    """A coverage that is 10 points off counts as 1, and so does twice the true width."""
    low, high = model.predict_interval(new.X, 0.9).T
    covered = norm.cdf(high, new.f, new.sigma) - norm.cdf(low, new.f, new.sigma)
    widths = (high - low) / (2 * norm.ppf(0.95) * new.sigma)
    return max(abs(covered.mean() - 0.9) / 0.1, np.median(widths) - 1)


def of_curves(model, new):
    times = np.array([0.3, 1, 2])
    return distance(model.predict_survival(new.X, times), np.exp(-np.outer(rate(new), times)))


def of_order(model, new):
    return 1 - pd.Series(model.predict(new.X)).corr(pd.Series(new.f), method="spearman") ** 2


def of_contributions(model, new):
    """The signal is a sum of three columns' terms, so each term's spread is its importance."""
    X = new.X[:400]
    terms = {
        "a": np.sin(1.5 * X["a"]),
        "b": 1.4 * (X["b"] > 0),
        "region": REGIONS[X["region"].cat.codes],
    }
    true = pd.DataFrame(terms).reindex(columns=model.feature_names_in_, fill_value=0.0)
    return distance(model.contributions(X)[:, :-1], (true - true.mean()).to_numpy())


def misplaced(found, model):
    """The shares of the gain that are misplaced. The terms' variances are 0.5, 0.49 and 0.2."""
    shares = pd.Series({"a": 0.5, "b": 0.49, "region": 0.2}) / 1.19
    true = shares.reindex(model.feature_names_in_, fill_value=0.0)
    return np.abs(found - true).sum()


def of_importances(model, new):
    return misplaced(model.feature_importances_, model)


def of_held_out_importances(model, new):
    gains = model.held_out_importance(new.X, new.y)
    return misplaced(gains / gains.sum(), model)


@dataclass
class Subject:
    """A model, a way that y arises, and one output that is judged."""

    model: object
    draw_y: Callable
    error: Callable
    bound: float  # of the error, on 1,500 clean rows
    is_robust: bool = False  # whether it must withstand a mistyped y

    def rows(self, n_rows, seed):
        random = np.random.default_rng(seed)
        rows = signal(n_rows, random)
        drawn = self.draw_y(rows, random)
        rows.y, rows.more = drawn if isinstance(drawn, tuple) else (drawn, {})
        return rows

    def fit(self, rows, **params):
        model = self.model._unfitted().set_params(random_state=0, verbose=False, **params)
        return model.fit(rows.X, rows.y, **rows.more)


Regressor, Classifier = gbt.BoostingRegressor, gbt.BoostingClassifier
MEAN = predicts(lambda rows: rows.f)
TWO = drawn_by(two_shares), of_probabilities(two_shares)
THREE = drawn_by(three_shares), of_probabilities(three_shares)
STOPPING = {"early_stopping_rounds": 10, "validation_fraction": 0.2}
FOREST = {"n_estimators": 40, "min_samples_leaf": 5}

SUBJECTS = {
    "squared": Subject(Regressor(), amounts, MEAN, 0.4),
    "early stopping": Subject(Regressor(**STOPPING), amounts, MEAN, 0.36),
    "accurate": Subject(Regressor(**gbt.presets.accurate()), amounts, MEAN, 0.2),
    "absolute": Subject(Regressor(objective="absolute"), amounts, MEAN, 0.36, True),
    "huber": Subject(Regressor(objective="huber"), amounts, MEAN, 0.42, True),
    "median on a floor": Subject(
        Regressor(objective="absolute"),
        floored,
        predicts(lambda r: np.maximum(r.f, 0.3)),
        0.45,
        True,
    ),
    "band": Subject(
        Regressor(objective=gbt.Quantile([0.1, 0.9])), amounts, predicts(band), 0.45, True
    ),
    "band on a floor": Subject(
        Regressor(objective=gbt.Quantile([0.1, 0.9])),
        floored,
        predicts(lambda rows: np.maximum(band(rows), 0.3)),
        0.5,
        True,
    ),
    "scales": Subject(Regressor(objective="normal"), amounts, of_scales, 0.7, True),
    "poisson": Subject(Regressor(objective="poisson"), counts, predicts(rate), 0.35),
    "gamma": Subject(Regressor(objective="gamma"), costs, predicts(rate), 0.33),
    "tweedie": Subject(Regressor(objective="tweedie"), claims, predicts(rate), 0.38),
    "survival": Subject(Regressor(objective="cox"), lives, of_curves, 0.5),
    "intervals": Subject(Regressor(max_depth=3, calibration=True), amounts, of_intervals, 0.3),
    "robust intervals": Subject(
        Regressor(objective="absolute", max_depth=3, n_estimators=50, calibration=True),
        amounts,
        of_intervals,
        0.3,
        True,
    ),
    "forest": Subject(gbt.RandomForestRegressor(**FOREST), amounts, MEAN, 0.32),
    "pruned tree": Subject(gbt.DecisionTreeRegressor(ccp_alpha="auto"), amounts, MEAN, 0.38),
    "AdaBoost.R2": Subject(gbt.AdaBoostRegressor(), amounts, MEAN, 0.48),
    "logistic": Subject(Classifier(), *TWO, 0.58),
    "exponential": Subject(Classifier(objective="exponential"), *TWO, 0.7),
    "stopped logistic": Subject(Classifier(**STOPPING), *TWO, 0.5),
    "calibrated logistic": Subject(Classifier(calibration=True), *TWO, 0.52),
    "softmax": Subject(Classifier(), *THREE, 0.7),
    "calibrated softmax": Subject(Classifier(n_estimators=40, calibration=True), *THREE, 0.48),
    "class forest": Subject(gbt.RandomForestClassifier(**FOREST), *TWO, 0.45),
    "calibrated forest": Subject(
        gbt.RandomForestClassifier(**FOREST, calibration=True), *THREE, 0.45
    ),
    "pruned class tree": Subject(
        gbt.DecisionTreeClassifier(ccp_alpha="auto"), TWO[0], of_labels, 0.22
    ),
    "AdaBoost": Subject(gbt.AdaBoostClassifier(), TWO[0], of_labels, 0.1),
    "ranker": Subject(gbt.BoostingRanker(), relevances, of_order, 0.25),
    "contributions": Subject(Regressor(max_depth=2), amounts, of_contributions, 0.25),
    "importances": Subject(Regressor(max_depth=2), amounts, of_importances, 0.2),
    "held-out importances": Subject(Regressor(), amounts, of_held_out_importances, 0.2),
    "random thresholds": Subject(Regressor(split_method="random"), amounts, MEAN, 0.32),
    "extra trees": Subject(
        gbt.RandomForestRegressor(**FOREST, split_method="random", bootstrap=False),
        amounts,
        MEAN,
        0.32,
    ),
}
