"""Seeded draws of an estimator, its parameters and a table."""

import numpy as np
import pandas as pd
from scipy import sparse

import gbt

KINDS = [own for own in gbt.__all__ if own.endswith(("Regressor", "Classifier", "Ranker"))]
CHOICES = {
    "split_method": ["exact", "hist", "approx", "local", gbt.Hist(4), gbt.Hist(256), gbt.Hist(700)],
    "growth": ["depthwise", "leafwise", "oblivious"],
    "max_depth": [1, 3, 7, None],
    "max_leaves": [2, 9, None],
    "min_split_gain": [0.01, 50],
    "min_samples_leaf": [3, 40],
    "min_child_weight": [0.0, 2.0],
    "category_smoothing": [0.0, 3.0],
    "bundling": [False],
    "missing": [0],
    "n_jobs": [1, 3],
    "max_features": [1, 2, 0.5, 1.0, "sqrt"],
    "max_samples": [1, 0.5],
    "oob_score": [True],
    "class_weight": ["balanced"],
    "validation_fraction": [0.3],
    "step": ["gradient"],
    "reg_alpha": [0.3],
    "subsample": [0.6],
    "sampler": ["goss", "mvs"],
    "dropout": [gbt.DART(0.5)],
    "colsample_bytree": [0.6],
    "colsample_bylevel": [0.5],
    "colsample_bynode": [0.5],
    "gain_noise": [0.5],
    "category_penalty": [0.7],
    "monotone_constraints": [{0: 1, 1: -1}],
    "interaction_constraints": [[[0, 1], [1, 2, 4]]],
}
SPECIAL = {
    "BoostingRegressor": {"objective": ["absolute", "huber", "poisson", gbt.Quantile(0.2)]},
    **{own: {"criterion": ["entropy", "gain_ratio"]} for own in KINDS if "Classifier" in own},
    "BoostingClassifier": {"softmax_hessian": ["doubled"]},
}


def table(random, most):
    rows = min(most, random.choice([3, 40, 400, 2500], p=[0.05, 0.3, 0.5, 0.15]))
    X = random.normal(size=(rows, 6))
    X[:, 1], X[:, 3], X[:, 5] = X[:, 1].round(), X[:, 3] > 0.8, (X[:, 3] < -0.5) * X[:, 5]
    code = random.integers(random.choice([3, 12, 300]), size=rows)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + code % 2 + random.normal(size=rows)
    X[:, :3][random.random((rows, 3)) < random.choice([0, 0.2])] = np.nan
    form = random.integers(4)
    if form == 0:
        return sparse.csr_array(X * (random.random(X.shape) < [0.9, 0.5, 0.05, 1, 0.05, 1])), y
    if form == 1:
        return X.astype("f4"), y
    X = pd.DataFrame(X)
    X[4] = pd.Series(code).mask(random.random(rows) < 0.1 * (form - 2)).astype("category")
    return X, y


def draw(seed, most_rows=2500):
    """An unfitted model, and what to pass to its `fit`."""
    random, name = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    model = getattr(gbt, name)(random_state=seed, verbose=False)
    for key, values in (CHOICES | SPECIAL.get(name, {})).items():
        often = key in ("split_method", "growth", "max_depth", "max_features", "objective")
        if key in model.get_params() and random.random() < (0.8 if often else 0.2):
            model.set_params(**{key: values[random.integers(len(values))]})
    if "Tree" not in name:
        model.set_params(n_estimators=3)
    X, y = table(random, most_rows)
    given = {"X": X, "y": np.abs(y)}
    if not name.endswith("Regressor"):
        given["y"] = np.argsort(np.argsort(y)) * random.choice([2, 2, 4]) // len(y)
    if name.endswith("Ranker"):
        given["qid"] = np.arange(len(y)) // 8
    if random.random() < 0.3:
        given["sample_weight"] = random.choice([0, 0.3, 1, 2], len(y)) + (np.arange(len(y)) == 0)
    return model, given
