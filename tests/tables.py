"""Seeded tables, and what it means for two models to be the same."""

import numpy as np
import pandas as pd

import gbt

METHODS = ["exact", gbt.Approx(0.1, "global"), gbt.Approx(0.1, "local"), "hist"]


def numbers(rows=300, columns=5, seed=0, gaps=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 1] + 0.3 * random.normal(size=rows)
    X[random.random(X.shape) < gaps] = np.nan
    return X, y


def classes(y, count=2):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def awkward(seed, rows=70):
    """Ties, gaps that matter, and weights of which some are zero."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    X[:, 1], X[:, 2] = X[:, 1].round(), X[:, 2].round(1)
    X[:, :3][random.random((rows, 3)) < 0.15] = np.nan
    y = np.nansum(X, axis=1) + 2 * np.isnan(X[:, 1]) + random.normal(size=rows)
    return X, y, random.uniform(0.2, 3, rows) * (random.random(rows) > 0.1)


def frame(rows=600, seed=0):
    """Numbers, gaps, text and a category."""
    X, y = numbers(rows, 3, seed, gaps=0.1)
    random = np.random.default_rng(seed + 1)
    town, kind = random.integers(12, size=rows), random.integers(3, size=rows)
    X = pd.DataFrame(X, columns=["age", "height", "income"])
    X["town"] = pd.Series([f"t{own:02}" for own in town]).mask(random.random(rows) < 0.05)
    X["kind"] = pd.Categorical.from_codes(kind, ["a", "b", "c"])
    return X, y + np.sin(3.0 * town) + (kind == 1)


def assert_same_model(first, second):
    """Bit for bit."""
    assert len(first.trees_) == len(second.trees_) > 0
    np.testing.assert_array_equal(first._ensemble.base, second._ensemble.base)
    for a, b in zip(first.trees_, second.trees_):
        for name in a.nodes.dtype.names:
            np.testing.assert_array_equal(a.nodes[name], b.nodes[name], err_msg=name)
        for node in np.flatnonzero(a.nodes["categories"] >= 0):
            assert a.set_codes(node).tolist() == b.set_codes(node).tolist()
        np.testing.assert_array_equal(a.values, b.values)
