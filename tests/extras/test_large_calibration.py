"""What a calibration spares on a large table: folds, and the memory of their histograms."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import gbt
from gbt.extras import cross_fitting
from gbt.growth.scratch import SharedScratch
from tests.tables import assert_same_model, numbers

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(260_000, 4))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + RANDOM.normal(size=len(X))
ROWS = slice(60_000)
NEW = slice(60_000, None)


def count_folds(model, y=Y, rows=ROWS, **more):
    return len(model.start(X[rows], y[rows], **more)._loop.folds)


def test_only_as_many_folds_train_as_the_rows_call_for():
    def of_quantile(alpha, **params):
        return gbt.BoostingRegressor(objective=gbt.Quantile(alpha), **params)

    assert count_folds(of_quantile(0.9)) == 1
    assert count_folds(of_quantile(0.9), rows=slice(40_000)) == 2
    assert count_folds(of_quantile([0.01, 0.9])) == 3
    assert count_folds(of_quantile(0.9), groups=np.arange(60_000) % 30) == 3
    assert count_folds(of_quantile(0.9, cv=KFold(4))) == 4
    assert count_folds(of_quantile(0.9, calibration=True)) == 5
    assert count_folds(gbt.BoostingClassifier(calibration=True), Y > 0) == 1
    assert count_folds(gbt.BoostingClassifier(calibration=True), Y > 4) == 3


def test_one_fold_gives_a_quantile_its_share_of_new_rows():
    model = gbt.BoostingRegressor(
        objective=gbt.Quantile(0.9), n_estimators=8, learning_rate=0.7, max_depth=9
    )
    predicted = model.fit(X[ROWS], Y[ROWS]).predict(X[NEW])
    ((shift, _),) = model._ensemble.calibration.T
    assert np.mean(Y[NEW] <= predicted - shift) < 0.89
    assert np.mean(Y[NEW] <= predicted) == pytest.approx(0.9, abs=3 * (0.1 * 0.9 / 20_000) ** 0.5)


def test_the_folds_share_the_models_histograms_and_change_nothing(monkeypatch):
    table, y = numbers(400)
    settings = {"objective": "quantile", "n_estimators": 3, "n_jobs": 1}
    run = gbt.BoostingRegressor(**settings).start(table, y)
    run.step(3)
    hists = run._recipe.grower.splitter.pool.hists
    for loop in run._loop.cross_fit.loops:
        assert np.shares_memory(loop.recipe.grower.splitter.pool.hists, hists)

    monkeypatch.setattr(SharedScratch, "lend_to", lambda _, pool: pool)
    apart = gbt.BoostingRegressor(**settings).fit(table, y)
    assert_same_model(run.model, apart)
    np.testing.assert_array_equal(run.model.calibration_, apart.calibration_)


def test_the_folds_of_an_interval_forget_their_bins_and_can_go_on(monkeypatch):
    table, y = numbers(200)
    model = gbt.BoostingRegressor(calibration=True, n_estimators=2, max_depth=2, n_jobs=1)
    expected = model.fit(table, y).predict_interval(table)
    monkeypatch.setattr(cross_fitting, "SMALL_TABLE", 0)
    run = model.start(table, y)
    for _ in range(2):
        run.step(1)
        found = run.model.predict_interval(table)
        assert not any("source" in vars(loop.recipe) for loop in run._loop.cross_fit.loops)
    np.testing.assert_array_equal(found, expected)
