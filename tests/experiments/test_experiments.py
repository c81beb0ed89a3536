"""`compare`, `cv` and the presets."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score

import gbt
from tests.tables import METHODS, classes, frame, numbers

X, Y = numbers(400)


def test_compare_equals_cross_val_score():
    model = gbt.BoostingRegressor(n_estimators=10)
    result = gbt.compare(
        model, X, Y, folds=KFold(3), regret=True, split_method=METHODS, max_depth=[2, 3]
    )
    assert len(result.table) == len(result.models) == 8 and not hasattr(model, "trees_")
    for row, fitted in zip(result.table.itertuples(), result.models):
        scores = -cross_val_score(fitted, X, Y, cv=KFold(3), scoring="neg_root_mean_squared_error")
        assert (row.rmse, row.rmse_std) == pytest.approx((scores.mean(), scores.std(ddof=1)))
        assert row.max_depth == fitted.max_depth and 0 < row.leaves <= 10 * 2**row.max_depth
    assert (result.table["regret"][:2] == 0).all() and (result.table["regret"][2:6] > 0).all()
    assert result.table["candidates"][0] > 10 * result.table["candidates"][2]
    assert [len(ax.lines) for ax in result.plot()] == [8, 8]


def test_compare_gives_different_losses_a_common_measure():
    X, y = frame(300)
    result = gbt.compare(
        gbt.BoostingRegressor(n_estimators=3), X, y, seeds=2, objective=["squared", "absolute"]
    )
    assert result.scores.shape == (2, 6) and "rmse" in result.table
    result = gbt.compare(
        gbt.RandomForestClassifier(n_estimators=3), X, y > 0, max_features=[1, None]
    )
    assert result.table["error"].between(0, 0.5).all()


def test_compare_scores_every_class_weight_on_the_same_unweighted_rows():
    y, fold = Y > 1, (np.arange(300), np.arange(300, 400))
    model = gbt.BoostingClassifier(n_estimators=3, class_weight={True: 9})
    result = gbt.compare(model, X, y, folds=[fold], class_weight=[None, "balanced"])
    for score, fitted in zip(result.table["log_loss"], result.models):
        p = fitted._unfitted().fit(X[:300], y[:300]).predict_proba(X[300:])
        assert score == pytest.approx(log_loss(y[300:], p))


def test_cv_stops_where_the_mean_is_best():
    model, folds = (
        gbt.BoostingRegressor(n_estimators=400, learning_rate=0.3),
        list(KFold(3).split(X)),
    )
    found = gbt.cv(model, X, Y, folds=folds, early_stopping_rounds=5)
    model.set_params(n_estimators=len(found.history))
    curves = [
        model.fit(X[a], Y[a], eval_set=[(X[b], Y[b])]).history_["valid_rmse"] for a, b in folds
    ]
    np.testing.assert_allclose(found.history["valid_rmse_mean"], np.mean(curves, axis=0))
    assert found.best_round == np.mean(curves, axis=0).argmin() == len(found.history) - 6
    assert (
        len(found.plot().collections) == 2 and found.models[0].n_estimators_ == found.n_estimators
    )


def test_auto_parameters_follow_the_data():
    def chosen(y, rows=400, **params):
        model = gbt.BoostingRegressor(**gbt.presets.accurate() | params, random_state=0)
        return model.fit(X[:rows], y[:rows])

    noise, product = chosen(np.random.default_rng(1).normal(size=400)), chosen(X[:, 0] * X[:, 1])
    assert noise.n_estimators_ < 100 < product.n_estimators_ and product.n_estimators == "auto"
    assert max(own.depths.max() for own in product.trees_) > 1
    assert product.explain_split(X, X[:, 0] * X[:, 1], 5).candidates["chosen"].any()
    assert chosen(Y, n_estimators=17).n_estimators_ == 17
    assert set(chosen(Y, learning_rate=0.2).rounds_["learning_rate"]) == {0.2}
    assert chosen(Y, rows=3).n_estimators_ == 100


@pytest.mark.parametrize("count", [0, 2, 3])
@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "friedman"])
def test_a_preset_reproduces_its_peers_held_out_loss(name, count):
    X, y = numbers(34_000 if name != "friedman" else 22_000)
    y, kind = (
        y + np.random.default_rng(1).normal(size=len(y)),
        "Classifier" if count else "Regressor",
    )
    y = classes(y, count) if count else y
    theirs = {
        "xgboost": lambda: getattr(xgboost, f"XGB{kind}")(n_jobs=1),
        "lightgbm": lambda: getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1),
        "friedman": lambda: getattr(ensemble, f"GradientBoosting{kind}")(random_state=0),
    }[name]()
    losses = [
        log_loss(y[:20_000], own.predict_proba(X[:20_000]))
        if count
        else root_mean_squared_error(y[:20_000], own.predict(X[:20_000]))
        for own in (getattr(gbt, f"Boosting{kind}")(**getattr(gbt.presets, name)()), theirs)
        if own.fit(X[20_000:], y[20_000:]) is own
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)
