"""A fit that would be quietly wrong is made right, or warns with the cause and the cure."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import gbt
from tests.tables import frame, numbers

pytestmark = pytest.mark.filterwarnings("error")
X, Y = numbers(2000, 3)


class Cox(gbt.Objective):
    """y is the time, and negative if the row is censored."""

    def gradients(self, y, score):
        at_risk, risk, event = abs(y) >= abs(y)[:, None], np.exp(score - score.max()), y > 0
        total = at_risk @ risk
        expected = risk * ((event / total) @ at_risk)
        return expected - event, expected - risk**2 * ((event / total**2) @ at_risk)

    def loss(self, y, score):
        return (y > 0) * (np.log((abs(y) >= abs(y)[:, None]) @ np.exp(score)) - score)


class CoxWithoutH(Cox):
    def gradients(self, y, score):
        return super().gradients(y, score)[0]


@pytest.mark.parametrize("weights", [None, np.arange(200) % 3 + 1])
@pytest.mark.parametrize("loss", [Cox(), CoxWithoutH()])
def test_a_loss_that_ignores_a_shift_starts_at_zero(loss, weights):
    random = np.random.default_rng(0)
    y = random.exponential(np.exp(-X[:200, 0])) * random.choice([1, 1, -1], 200)
    model = gbt.BoostingRegressor(objective=loss, max_depth=2).fit(X[:200], y, weights)
    assert model.base_score_ == 0 and np.corrcoef(model.predict(X), X[:, 0])[0, 1] > 0.7


def test_check_objective_moves_one_row_at_a_time_where_rows_interact():
    class Doubled(Cox):
        def loss(self, y, score):
            return 2 * super().loss(y, score)

    assert gbt.check_objective(Cox()).max() < 1e-4
    with pytest.raises(ValueError, match="g is"):
        gbt.check_objective(Doubled())


def test_a_given_lambda_that_swamps_a_small_unit_of_y():
    model = gbt.BoostingRegressor(objective="poisson", n_estimators=2, reg_lambda=1)
    model.fit(X, np.exp(Y))
    with pytest.warns(UserWarning, match="reg_lambda=1 will swamp.*Use 'auto'"):
        model.fit(X, np.exp(Y) * 1e-8)


def test_a_given_lambda_that_swamps_small_weights_and_its_cure():
    model, tiny = gbt.BoostingClassifier(n_estimators=5, reg_lambda=1), np.full(len(X), 2.0**-11)
    expected = model.fit(X, Y > 0).predict_proba(X)
    with pytest.warns(UserWarning, match="sample_weight.*by 0.0005") as said:
        model.fit(X, Y > 0, tiny)
    assert said[0].filename == __file__
    model.set_params(reg_lambda=tiny[0]).fit(X, Y > 0, tiny)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_a_warm_start_that_adds_no_round():
    model = gbt.BoostingRegressor(n_estimators=2, warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="added nothing.*raise n_estimators"):
        model.fit(X, Y)
    assert model.set_params(n_estimators=3).fit(X, Y).n_estimators_ == 3


def test_an_eval_set_that_missed_the_scaler():
    model = gbt.BoostingRegressor(n_estimators=1)
    model.fit(X[:1000], Y[:1000], eval_set=[(X[1000:] + [50, 0, 0], Y[1000:])])  # a mere drift
    with pytest.warns(UserWarning, match="eval_set 'valid' is on another scale"):
        model.fit(X[:1000], Y[:1000], eval_set=[(X[1000:] + 50, Y[1000:])])


@pytest.mark.parametrize("seed", range(3))
def test_gamma_over_many_scales(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(20_000, 2))
    y = random.gamma(1, mean := np.exp(2 * X.sum(axis=1)))
    found = gbt.BoostingRegressor(objective="gamma").fit(X[::2], y[::2]).predict(X[1::2])
    truth = metrics.mean_gamma_deviance(y[1::2], mean[1::2])
    assert metrics.mean_gamma_deviance(y[1::2], found) < 1.12 * truth


@pytest.mark.parametrize(
    "spell, said",
    [
        (lambda k: "?" if k == 7 else f"{k / 7:.2f}", r"numbers.*'\?'.*pd.to_numeric"),
        (lambda k: "-" if k == 7 else k % 50, r"numbers.*'-'.*pd.to_numeric"),
        (lambda k: "see note" if k == 7 else k, "numbers.*'see note'"),
        (lambda k: f"{k / 7:.2f}".replace(".", ","), "numbers.*'0,00'.*decimal=','"),
        (lambda k: f"{k * 1001:,}", "numbers.*'1,001'.*thousands=','"),
        (lambda k: f"${k}.50", r"numbers.*'\$0.50'.*str.replace"),
        (lambda k: f"2024-01-{k % 28 + 1:02}", "dates.*'2024-01-01'.*pd.to_datetime"),
        (lambda k: f"{k % 28 + 1}.3.2024 10:00", "dates.*pd.to_datetime"),
    ],
)
def test_text_that_is_no_category(spell, said):
    table = pd.read_csv(io.StringIO("\n".join(["v", *map(str, map(spell, range(200)))])), sep=";")
    model = gbt.BoostingRegressor(n_estimators=1)
    with pytest.raises(ValueError, match=f"column 'v' looks like {said}"):
        model.fit(table, Y[:200])
    assert len(model.fit(table.astype("category"), Y[:200]).predict(table)) == 200


def test_ordinary_text_is_silent():
    table, y = frame()
    table["children"], table["month"] = np.resize(["0", "1", "2", "3+"], 600), "May"
    table["answer"] = np.resize(["yes", "no", "?"], 600)
    table["postcode"] = [f"{k % 200:05}" for k in range(600)]
    table["customer"] = [f"C-{k:04}" for k in range(600)]
    table["grade"] = np.resize(["1.0", "1.3", "1.7", "?"], 600)
    assert gbt.BoostingRegressor(n_estimators=1).fit(table, y).n_features_in_ == 11
