"""Losses that small leaves would ruin beat the constant on new rows, and keep up with LightGBM."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_tweedie_deviance

import gbt
from tests.tables import assert_same_model

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
X, NEW = np.random.default_rng(0).normal(size=(2, 5000, 5))


def amounts(objective, mean, seed=0):
    """Draws that have this mean."""
    random = np.random.default_rng(seed)
    if objective == "gamma":
        return random.exponential(mean)
    counts = random.poisson(mean)
    return counts if objective == "poisson" else random.gamma(counts, 1.0)


@pytest.mark.parametrize(
    "objective, n_rows, level", [("poisson", 2000, 0.1), ("tweedie", 5000, 0.04), ("gamma", 300, 9)]
)
def test_noisy_amounts_beat_the_constant_and_keep_their_total(objective, n_rows, level):
    y = amounts(objective, level * np.exp(0.4 * X[:n_rows, 0]))
    truth = level * np.exp(0.4 * NEW[:, 0])
    predicted = gbt.BoostingRegressor(objective=objective).fit(X[:n_rows], y).predict(NEW)
    ours, constant = (
        mean_tweedie_deviance(truth, found, power=POWERS[objective])
        for found in (predicted, np.full(len(NEW), y.mean()))
    )
    assert ours < 0.8 * constant
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.1)


@pytest.mark.parametrize("objective", POWERS)
def test_a_strong_signal_is_fitted_as_well_as_by_lightgbm(objective):
    lightgbm = pytest.importorskip("lightgbm")
    mean, truth = (5 * np.exp(np.sin(2 * table[:, 0]) + table[:, 1] / 2) for table in (X, NEW))
    y, y_new = amounts(objective, mean), amounts(objective, truth, seed=1)
    ours, theirs = (
        mean_tweedie_deviance(y_new, model.fit(X, y).predict(NEW), power=POWERS[objective])
        for model in (
            gbt.BoostingRegressor(objective=objective),
            lightgbm.LGBMRegressor(objective=objective, verbose=-1, n_jobs=1),
        )
    )
    assert ours < 1.01 * theirs


@pytest.mark.parametrize("n_rows", [150, 600])
def test_survival_curves_beat_one_curve_for_all(n_rows):
    random = np.random.default_rng(1)
    life = random.exponential(np.exp(-0.7 * X[:n_rows, 0]))
    end = random.exponential(2, n_rows)
    model = gbt.BoostingRegressor(objective="cox")
    model.fit(X[:n_rows], np.minimum(life, end), side={"event": life < end})
    truth = np.exp(-np.exp(0.7 * NEW[:, 0]))
    errors = model.predict_survival(NEW, [1])[:, 0] - truth
    assert np.sqrt(np.mean(errors**2)) < 0.7 * truth.std()


def test_the_unit_of_the_amounts_and_of_the_weights_changes_nothing():
    y = amounts("tweedie", np.exp(X[:1000, 0]))
    model = gbt.BoostingRegressor(objective="tweedie", n_estimators=30)
    expected = model.fit(X[:1000], y).predict(NEW)
    found = model.fit(X[:1000], 4096 * y, 1 / 1024).predict(NEW)
    np.testing.assert_allclose(found, 4096 * expected, rtol=1e-6)


def test_one_mistyped_count_does_not_make_the_model_a_constant():
    y = amounts("poisson", 5 * np.exp(0.5 * X[:2000, 0]))
    y[0] = 3000
    predicted = gbt.BoostingRegressor(objective="poisson").fit(X[:2000], y).predict(NEW)
    assert np.median(np.abs(np.log(predicted / 5) - 0.5 * NEW[:, 0])) < 0.1


def test_a_table_by_hand_is_still_fitted():
    hours, visits = np.arange(8.0)[:, None], [1, 1, 1, 1, 6, 6, 6, 6]
    model = gbt.BoostingRegressor(objective="poisson").fit(hours, visits)
    np.testing.assert_allclose(model.predict(hours), visits, rtol=0.02)


@pytest.mark.parametrize("gamma", ["auto", 0.1])
def test_given_penalties_keep_their_meaning(gamma):
    y = amounts("poisson", 3 + (X[:300, 0] > 0))
    given = {"reg_lambda": 2.0, "min_split_gain": gamma, "max_depth": 3}
    model = gbt.BoostingRegressor(objective="poisson", n_estimators=1, learning_rate=1, **given)
    expected = gbt.grow_tree(X[:300], y.mean() - y, y.mean(), **given).predict(X[:300])
    found = model.fit(X[:300], y).trees_[0].predict(X[:300])
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_penalties_that_change_with_the_rounds_survive_undoing_and_replay():
    y = amounts("poisson", 20 * np.exp(X[:500, 0]))
    model = gbt.BoostingRegressor(
        objective="poisson", n_estimators=20, split_method="exact", max_depth=2, random_state=0
    )
    stepped = model.start(X[:500], y).step(15).undo(10).step(15).model
    assert_same_model(stepped, model.fit(X[:500], y))
    np.testing.assert_allclose(model.regrets(X[:500], y)["regret"].dropna(), 0, atol=1e-6)


def test_many_small_classes_keep_up_with_lightgbm():
    lightgbm = pytest.importorskip("lightgbm")
    random = np.random.default_rng(0)
    y = np.tile(np.arange(25), 60)
    table = 2 * random.normal(size=(25, 6))[y] + random.normal(size=(len(y), 6))
    ours, theirs = (
        model.fit(table[:250], y[:250]).predict_proba(table[250:])
        for model in (gbt.BoostingClassifier(), lightgbm.LGBMClassifier(verbose=-1, n_jobs=1))
    )
    assert log_loss(y[250:], ours) < log_loss(y[250:], theirs)
    assert np.mean(ours.argmax(1) == y[250:]) > np.mean(theirs.argmax(1) == y[250:]) - 0.02


@pytest.mark.parametrize("h", [1.0, 1e-5])
def test_grow_tree_follows_a_small_h_as_fit_does(h):
    class Scaled(gbt.Objective):
        def gradients(self, y, score):
            return h * (score - y), h

    y = 3 * X[:300, 0] + X[:300, 1]
    model = gbt.BoostingRegressor(objective=Scaled(), n_estimators=1, learning_rate=1, base_score=0)
    rows = gbt.Dataset(X[:300])
    found = gbt.grow_tree(rows, -h * y, h).predict(rows)
    np.testing.assert_allclose(found, model.fit(X[:300], y).predict(X[:300]), atol=1e-9)
