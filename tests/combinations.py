"""Seeded draws of an estimator, its parameters and its data, and the refusals that count."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import gbt

KINDS = [name for name in gbt.__all__ if name.endswith(("Regressor", "Classifier", "Ranker"))]
KINDS += ["BoostingRegressor"] * 3 + ["BoostingClassifier"]  # They have the most parameters.


class Expectile(gbt.Objective):
    by_row = True

    def gradients(self, y, score, dose):
        h = np.where(score < y, 0.8, 0.2) * (dose if y.ndim == 1 else dose[:, None])
        return h * (score - y), h


class EveryOther(gbt.Sampler):
    def sample(self, g, h, random):
        return 2.0 * (random.random(len(g)) < 0.5)


class Thirds(gbt.Proposer):
    def propose(self, values, weights, feature):
        return values[:: max(1, len(values) // 3)]


class ThirdsOfEachTree(Thirds):
    every_tree = True


class Meddling(gbt.Chooser):
    """Tosses a coin between the engine's split and one at a drawn row's value or category."""

    def choose(self, node):
        if not node.columns or node.random.random() < 0.5:
            return node.best
        feature = node.columns[node.random.integers(len(node.columns))]
        values = node.values(feature)
        value = values[node.random.integers(len(values))]
        if pd.isna(value) or value == -np.inf:
            return None
        if isinstance(values, pd.Categorical):
            split = gbt.Split(feature, categories=[value])
        else:
            split = gbt.Split(feature, value)
        return split if node.gain(split) > -np.inf else node.best


def balanced(g_left, h_left, g_right, h_right):
    gap = g_left / h_left - g_right / h_right
    return min(h_left, h_right) * gap * gap


def mean_gap(left, right):
    gap = left[0] / left[1] - right[0] / right[1]
    return min(left[1], right[1]) * gap * gap


def dosed(y, dose):
    return np.column_stack([np.nan_to_num(y).reshape(len(y), -1)[:, 0] * dose, dose])


def decay(run):
    if hasattr(run.model, "learning_rate"):
        run.learning_rate *= 0.9


CRITERION = gbt.Criterion(mean_gap, dosed)
CHOICES = {
    "split_method": [
        *["exact", "exact", "hist", "hist", "approx", "local", "random", gbt.Random(3)],
        *[gbt.Hist(4), gbt.Hist(256), gbt.Hist(700), Thirds(), ThirdsOfEachTree()],
    ],
    "chooser": [Meddling()],
    "growth": ["depthwise", "leafwise", "oblivious"],
    "max_depth": [1, 3, 7, None],
    "max_leaves": [2, 9, None],
    "n_estimators": [1, 4],
    "learning_rate": [0.3, 1.0],
    "min_split_gain": [0.01, 50],
    "prune": [True],
    "ccp_alpha": [0.003, 0.1, "auto"],
    "crosses": [True],
    "cv": [3, KFold(2, shuffle=True), TimeSeriesSplit(2)],
    "min_samples_leaf": [3, 40],
    "min_child_weight": [0.0, 2.0],
    "min_weight_fraction_leaf": [0.05],
    "reg_lambda": [0.0, 3.0],
    "reg_alpha": [0.3],
    "criterion": [balanced, CRITERION],
    "leaf": [gbt.LinearLeaves(), gbt.HonestLeaves()],
    "outputs": ["shared", "separate"],
    "gradient_bits": [3, 8],
    "category_search": ["sets", "means"],
    "category_smoothing": [0.0, 3.0],
    "category_penalty": [0.7],
    "categorical_features": [[1]],
    "bundling": [False],
    "max_conflict_rate": [0.05],
    "missing": [0],
    "n_jobs": [1, 3],
    "max_features": [1, 2, 0.5, 1.0, "sqrt"],
    "max_samples": [1, 0.5],
    "oob_score": [True],
    "bootstrap": [False],
    "class_weight": ["balanced"],
    "validation_fraction": [0.3],
    "early_stopping_rounds": [1],
    "eval_metric": ["mae"],
    "step": ["gradient"],
    "base_score": [0.5],
    "calibration": [None, True],
    "softmax_hessian": ["doubled"],
    "loss": ["square", "exponential"],
    "subsample": [0.6],
    "sampler": ["goss", "mvs", EveryOther()],
    "dropout": [gbt.DART(0.5)],
    "colsample_bytree": [0.6],
    "colsample_bylevel": [0.5],
    "colsample_bynode": [0.5],
    "gain_noise": [0.5],
    "monotone_constraints": [{0: 1, 2: -1}],
    "interaction_constraints": [[[0, 1], [1, 2, 4]]],
    "callbacks": [[decay]],
    "warm_start": [True],
    "base_learner": ["linear"],
    "random_state": [0],
    "verbose": [None],
}
OF_CLASSES = {"eval_metric": ["brier"], "criterion": ["entropy", "gain_ratio", "error", CRITERION]}
SPECIAL = {
    **{name: OF_CLASSES for name in KINDS if "Classifier" in name},
    "BoostingRegressor": {
        "objective": [
            *["squared", "absolute", "huber", "poisson", "gamma", "tweedie", "normal", "cox"],
            *[gbt.Quantile(0.2), gbt.Quantile([0.1, 0.5, 0.9]), Expectile()],
        ]
    },
    "BoostingClassifier": {
        "eval_metric": ["brier"],
        "objective": ["log_loss", "log_loss", "softmax", "exponential"],
    },
    "BoostingRanker": {"objective": ["lambdamart", gbt.LambdaMART(3, 5), "squared"]},
}
OFTEN = "split_method", "growth", "max_depth", "max_features", "objective"


def table(random, most):
    rows = min(most, random.choice([3, 40, 400, 2500], p=[0.05, 0.3, 0.5, 0.15]))
    X = random.normal(size=(rows, 6))
    X[:, 1], X[:, 3], X[:, 5] = X[:, 1].round(), X[:, 3] > 0.8, (X[:, 3] < -0.5) * X[:, 5]
    code = random.integers(random.choice([3, 12, 300]), size=rows)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + code % 2 + random.normal(size=rows)
    X[:, :3][random.random((rows, 3)) < random.choice([0, 0.2])] = np.nan
    form = random.integers(5)
    if form == 0:
        return sparse.csr_array(X * (random.random(X.shape) < [0.9, 0.5, 0.05, 1, 0.05, 1])), y
    if form == 1:
        return X.astype("f4"), y
    X = pd.DataFrame(X)
    X[4] = pd.Series(code).mask(random.random(rows) < 0.1 * (form == 3)).astype("category")
    if form == 4:
        X[5] = X[5].astype(pd.SparseDtype(float, 0.0))
    return X, y


def _draw_parameters(model, choices, random):
    """A choice that is refused beside the earlier ones is mostly taken back."""
    for name, values in choices.items():
        if name in model.get_params() and random.random() < (0.8 if name in OFTEN else 0.15):
            before = getattr(model, name)
            model.set_params(**{name: values[random.integers(len(values))]})
            try:
                model._config()
            except ValueError:
                if random.random() < 0.02:
                    return
                model.set_params(**{name: before})


def _draw_targets(model, y, random):
    """y, and how many raw scores it will take."""
    name, is_table = type(model).__name__, random.random() < 0.15
    if name.endswith("Regressor"):
        objective = getattr(model, "objective", None)
        if is_table and hasattr(model, "outputs"):
            targets = np.column_stack([np.abs(y), y * y]) + 0.1
            if len(y) > 3 and random.random() < 0.5:
                targets[random.random(targets.shape) < 0.2] = np.nan
            return targets, 2
        return np.abs(y) + 0.1, 2 if objective == "normal" else getattr(objective, "n_scores", 1)
    count = min(len(y), random.choice([2, 2, 4, 8]))
    labels = np.argsort(np.argsort(y)) * count // len(y)
    if name != "BoostingClassifier":
        return labels, 1
    if is_table and model.objective == "log_loss" and random.random() < 0.5:
        return np.column_stack([y >= np.median(y), y >= y.max(), y < y.max()]), 3
    shares = 0.8 * np.eye(count)[labels] + 0.2 / count
    return shares if is_table else labels, count if count > 2 or model.objective == "softmax" else 1


def draw(seed, most_rows=2500):
    """An unfitted model, and what to pass to its `fit`."""
    random, name = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    model = getattr(gbt, name)(random_state=seed, verbose=False)
    if "Tree" not in name:
        model.set_params(n_estimators=3)
    # The linear learner refuses every parameter of trees, so by chance it would hardly ever come.
    if name.startswith("Boosting") and seed % 101 == 0:
        model.set_params(base_learner="linear")
    _draw_parameters(model, CHOICES | SPECIAL.get(name, {}), random)
    if getattr(model, "early_stopping_rounds", None):
        model.set_params(validation_fraction=0.3)
    X, y = table(random, most_rows)
    rows = len(y)
    y, n_scores = _draw_targets(model, y, random)
    side = pd.DataFrame({"event": random.random(rows) < 0.7, "dose": random.uniform(1, 2, rows)})
    given = {"X": X, "y": y, "side": side}
    if name.endswith("Ranker"):
        given["qid"] = np.arange(rows) // 8
    if random.random() < 0.3:
        weights = random.choice([0, 0.3, 1, 2], rows) + (np.arange(rows) == 0)
        given["sample_weight"] = weights * random.choice([1, 1, 1e-4])
    if name.startswith("Boosting") and random.random() < 0.25:
        given["offset"] = random.normal(0, 0.3, (rows, n_scores))
    if rows > 3 and random.random() < 0.2:
        given["groups"] = np.arange(rows) // 8 % 23
        if isinstance(model.cv, KFold | TimeSeriesSplit):  # It would cut them apart.
            model.set_params(cv=GroupKFold(2))
    if rows == 3:
        model.set_params(cv=None)
    return model, given


def _plain(text):
    return re.sub("[`'\"]", "", text).strip()


def _listed_pairs():
    """The manual's table: each row has a choice, and then what it is refused with."""
    manual = (Path(__file__).parents[1] / "docs" / "parameters.md").read_text(encoding="utf-8")
    section = manual.split("## Refused pairs")[1].split("\n## ")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")][2:]
    return [
        (_plain(first), _plain(second.removeprefix(" a choice that").split("(")[0]))
        for firsts, seconds in rows
        for first in firsts.split(";")
        for second in seconds.split(";")
    ]


LISTED_PAIRS = _listed_pairs()


def is_refused(train):
    """Train. True if that was refused as the manual says; any other error is raised."""
    try:
        train()
    except ValueError as error:
        message = _plain(str(error))
        if any(first in message and second in message for first, second in LISTED_PAIRS):
            return True
        raise
    return False


def fitted_draws(seeds, most_rows=2500):
    """Each seed with its fitted model and data, but for those that the manual refuses."""
    for seed in seeds:
        model, given = draw(seed, most_rows)
        print(f"seed {seed}: {model!r}")  # It is shown if the test fails.
        if not is_refused(lambda: model.fit(**given)):  # noqa: B023
            yield seed, model, given
