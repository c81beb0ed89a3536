"""The ways to build a histogram, and to key a column for prediction, give one model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
from gbt.growth import settings
from gbt.growth.histogram import HistogramSplitter
from gbt.kernels.records import NARROW, SPARSE, WIDE
from gbt.kernels.search.shortcuts import switches
from gbt.model import predictor
from tests.tables import assert_same_model, numbers


def one_hot(n_rows, *levels):
    random = np.random.default_rng(0)
    codes = pd.DataFrame(random.integers(levels, size=(n_rows, len(levels)))).astype("category")
    X = pd.get_dummies(codes).to_numpy(float)
    return X, X @ random.normal(size=X.shape[1]) + random.normal(size=n_rows)


def every_storage(n_rows):
    """Narrow columns, and flags that make a narrow and a wide bundle, or else stay sparse."""
    dense, y = numbers(n_rows, 11, gaps=0.05)
    flags, effects = one_hot(n_rows, 6, 150)
    return np.hstack([dense, flags]), y + effects


@pytest.mark.parametrize("n_columns", [12, 13, 14, 15, 45])
@pytest.mark.parametrize(
    "params", [{}, {"min_samples_leaf": 5, "subsample": 0.7}, {"split_method": gbt.Hist(400)}]
)
def test_four_columns_at_a_time_give_the_plain_sums(n_columns, params, monkeypatch):
    X, y = numbers(5000, n_columns, gaps=0.05)
    y = y + np.nansum(X, axis=1)  # Each column is split on.
    model = gbt.BoostingRegressor(n_estimators=3, random_state=0, **params)
    quick = [model._unfitted().set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)]
    monkeypatch.setattr(settings, "SHORTCUTS", switches.ALL_SHORTCUTS & ~switches.FOUR_COLUMNS)
    model.fit(X, y)
    for other in quick:
        assert_same_model(other, model)


@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 5}])
def test_four_columns_at_a_time_as_plain_python(params):
    X, y = numbers(400, 10)
    model = gbt.BoostingRegressor(n_estimators=1, max_depth=1, **params)
    with gbt.interpreted():
        interpreted = model._unfitted().fit(X, y)
    assert_same_model(interpreted, model.fit(X, y))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "params",
    [
        {"colsample_bytree": 0.01},
        {"colsample_bytree": 0.3, "colsample_bynode": 0.5, "min_samples_leaf": 4},
        {"colsample_bytree": 0.5, "growth": "leafwise", "max_leaves": 20},
        {"colsample_bytree": 0.5, "growth": "oblivious"},
        {"colsample_bytree": 0.5, "split_method": gbt.Hist(300)},
        {"colsample_bytree": 0.3, "bundling": False},
    ],
)
def test_building_only_the_drawn_columns_changes_nothing(params, n_jobs, monkeypatch):
    X, y = every_storage(3000)
    model = gbt.BoostingRegressor(n_estimators=6, random_state=0, n_jobs=n_jobs, **params)
    run = model.start(X, y).step(6)
    storages = set(run._recipe.grower.fixed.groups["storage"])
    assert storages == {NARROW, WIDE if model.bundling else SPARSE}
    why = run.model.explain_split(X, y, tree=5)  # This searches the other columns too.
    monkeypatch.setattr(HistogramSplitter, "skips_undrawn_columns", False)
    assert_same_model(run.model, model.fit(X, y))
    assert run.model.rounds_["candidates"].equals(model.rounds_["candidates"])
    assert why.candidates.equals(model.explain_split(X, y, tree=5).candidates)


def test_a_tree_leaves_the_cells_of_other_columns_alone():
    X, y = numbers(500, 8)
    model = gbt.BoostingRegressor(colsample_bytree=0.25, random_state=0)
    run = model.start(X, y).step()
    splitter = run._recipe.grower.splitter
    splitter.pool.hists[:] = -7
    run.step()
    is_written = (splitter.pool.hists[:, splitter.layout.features["first"]] != -7).any(axis=(0, 2))
    np.testing.assert_array_equal(is_written, splitter.draws.of_tree)


def test_wide_bundles_part_the_rows_as_their_own_columns_do():
    X, y = one_hot(4000, 3, 1200)
    model = gbt.BoostingRegressor(n_estimators=4)
    run = model.start(sparse.csr_array(X), y).step(4)
    assert WIDE in run._recipe.grower.fixed.groups["storage"]
    assert_same_model(run.model, model.set_params(bundling=False).fit(X, y))


@pytest.mark.parametrize("scale", [1e-44, 1.0, 3e38, 1e60])
def test_float32_values_beside_thresholds_that_are_not_float32(scale, monkeypatch):
    x = scale * np.random.default_rng(0).uniform(-1.2, 1.2, (200, 1))
    model = gbt.DecisionTreeRegressor().fit(x, np.arange(200.0))
    thresholds = model.trees_[0].nodes["threshold"]  # with NaN for each leaf
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        beside = [np.nextafter(nearest, np.float32(end)) for end in (-np.inf, np.inf)]
    asked = np.concatenate([nearest, *beside])[:, None]
    expected = model.apply(asked.astype(float))
    monkeypatch.setattr(predictor, "MANY_VISITS", 0)
    monkeypatch.setattr(predictor, "MANY_ROWS", 0)
    packed = model._fitted.predictor
    np.testing.assert_array_equal(packed.leaves(model._table(asked)).ravel(), expected.ravel())
    assert packed.in_bytes[1] is not None
