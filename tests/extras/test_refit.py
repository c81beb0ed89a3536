"""The same trees, with leaves from other rows."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost

import gbt
from tests.combinations import fitted_draws, is_refused
from tests.tables import classes, frame, numbers

X, Y = numbers(1500)
X_NEW, Y_NEW = numbers(3000, seed=1)
Y_NEW = 2 * Y_NEW + 1


@pytest.mark.parametrize("decay", [0.0, 0.9])
@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass"])
def test_an_imported_model_is_refitted_as_lightgbm_does(objective, decay):
    count = {"regression": 0, "binary": 2, "multiclass": 3}[objective]
    y, y_new = (classes(y, count) if count else y for y in (Y, Y_NEW))
    params = {"objective": objective, "lambda_l2": 3, "learning_rate": 0.2, "verbose": -1}
    params["num_class"] = 3 if count == 3 else 1
    booster = lightgbm.train(params, lightgbm.Dataset(X, y), 8)
    ours = gbt.from_lightgbm(booster).refit(X_NEW, y_new, decay_rate=decay)
    theirs = booster.refit(X_NEW, y_new, decay_rate=decay)
    np.testing.assert_allclose(ours.raw_score(X), theirs.predict(X, raw_score=True), atol=1e-5)


@pytest.mark.parametrize(("rate", "reg_lambda"), [(0.3, 1), (0.07, 12.5), (0.5, 0)])
@pytest.mark.parametrize("count", [0, 3])
def test_xgboosts_file_gives_its_rate_and_lambda_away(rate, reg_lambda, count, tmp_path):
    kind = xgboost.XGBClassifier if count else xgboost.XGBRegressor
    y = classes(Y, count) if count else Y
    kind(n_estimators=8, learning_rate=rate, reg_lambda=reg_lambda).fit(X, y).save_model(
        tmp_path / "m.json"
    )
    model = gbt.from_xgboost(tmp_path / "m.json")
    np.testing.assert_allclose(model.refit(X, y).raw_score(X), model.raw_score(X), atol=1e-4)


def test_a_loss_that_gbt_lacks_is_not_refitted_as_another():
    booster = lightgbm.train({"objective": "fair", "verbose": -1}, lightgbm.Dataset(X, Y), 2)
    with pytest.raises(ValueError, match="no twin"):
        gbt.from_lightgbm(booster).refit(X, Y)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"objective": "absolute"},
        {"objective": "poisson", "max_depth": 2},
        {"objective": "normal", "outputs": "shared"},
        {"leaf": gbt.LinearLeaves(), "max_depth": 3},
        {"step": "gradient", "reg_alpha": 1.0},
    ],
    ids=str,
)
def test_the_training_rows_give_the_model_back(params):
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=10, calibration=None, **params).fit(X, abs(y))
    np.testing.assert_allclose(model.refit(X, abs(y)).raw_score(X), model.raw_score(X), atol=1e-9)


def test_leaves_are_newton_steps_on_the_new_rows():
    model = gbt.BoostingRegressor(n_estimators=5, subsample=0.5, random_state=0).fit(X, Y)
    before = model.predict(X)
    X_new, y_new = X_NEW[:80], Y_NEW[:80]
    expected = np.full(80, y_new.mean())
    for leaves in model.apply(X_new).T:
        expected += (
            0.1 * (np.bincount(leaves, y_new - expected) / (np.bincount(leaves) + 1))[leaves]
        )
    refitted = model.refit(X_new, y_new)
    np.testing.assert_allclose(refitted.predict(X_new), expected)
    np.testing.assert_array_equal(refitted.apply(X), model.apply(X))
    np.testing.assert_array_equal(model.predict(X), before)
    assert refitted.contributions(X_new)[0, -1] == pytest.approx(expected.mean())
    with pytest.raises(ValueError, match="refit"):
        refitted.explain_split(X_new, y_new)


def test_a_trees_leaves_are_the_new_rows_shares():
    tree = gbt.DecisionTreeClassifier(max_depth=5).fit(X, classes(Y, 3))
    X_new, y_new = X_NEW[:40], classes(Y_NEW, 3)[:40]
    paths = [tree.trees_[0].path_to(leaf) for leaf in tree.apply(X_new)[:, 0]]
    found = tree.refit(X_new, y_new).predict_proba(X[:100])
    for shares, leaf in zip(found, tree.apply(X)[:, 0]):
        ancestors = (
            [node in path for path in paths] for node in tree.trees_[0].path_to(leaf)[::-1]
        )
        np.testing.assert_allclose(
            shares, np.eye(3)[y_new[next(filter(any, ancestors))]].mean(axis=0)
        )


def test_a_refit_cannot_hold_rows_out_and_so_has_no_calibration():
    model = gbt.BoostingRegressor(n_estimators=5, calibration=True, crosses=True).fit(X, Y)
    with pytest.raises(ValueError, match="no refit after it"):
        model.refit(X_NEW, Y_NEW).predict_interval(X)
    for model, y in [
        (gbt.BoostingRegressor(objective=gbt.Quantile(0.9)), Y),
        (gbt.BoostingClassifier(calibration=True), Y > 0),
        (gbt.RandomForestClassifier(calibration=True), Y > 0),
    ]:
        with pytest.raises(ValueError, match="refit cannot be combined with a calibration"):
            model.set_params(n_estimators=5).fit(X, y).refit(X, y)
        assert not hasattr(model.set_params(calibration=None).refit(X, y), "calibration_")


@pytest.mark.parametrize("objective", ["log_loss", "exponential", "softmax", "poisson"])
def test_a_small_batch_with_no_event_keeps_most_of_the_rate(objective):
    y = (np.quantile(Y, 0.93) < Y).astype(int)
    if objective == "softmax":
        y = np.where(y, 1, 2 * (X[:, 1] > 0))
    kind = gbt.BoostingRegressor if objective == "poisson" else gbt.BoostingClassifier
    model = kind(objective=objective, max_depth=2).fit(X, y)
    refitted = model.refit(X[y != 1][:60], y[y != 1][:60], decay_rate=0.9)
    rates = refitted.predict(X) if objective == "poisson" else refitted.predict_proba(X)[:, 1]
    assert y.tolist().count(1) / len(y) / 2 < rates.mean() < 0.07


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(1400, 1520, 40))
def test_drawn_models_keep_their_splits_and_come_back(first, tmp_path):
    compared = 0
    for _, model, given in fitted_draws(range(first, first + 40), most_rows=400):
        if is_refused(lambda: model.refit(**given)):  # noqa: B023
            continue
        rows = given["X"], given.get("offset")
        refitted = model.refit(**given, decay_rate=0.5)
        np.testing.assert_array_equal(refitted.apply(rows[0]), model.apply(rows[0]))
        refitted.save(tmp_path / "model.json")
        for other in gbt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(refitted)):
            np.testing.assert_array_equal(other.raw_score(*rows), refitted.raw_score(*rows))
        kept = model.refit(**given, decay_rate=1)
        np.testing.assert_allclose(kept.raw_score(*rows), model.raw_score(*rows), atol=1e-9)
        compared += 1
    assert compared > 18
