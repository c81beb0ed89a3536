"""On a table of little noise, the search finds directions and suits the leaves to the table."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import gbt
from gbt.extras import tuning
from gbt.extras.directions import find_directions
from tests.io.test_onnx import assert_served

TRUE = np.array([[1, 1, -1, 1, 0, 0], [0, 1, 1, 0, -1, 1]]) / 2
QUICK = gbt.presets.accurate() | {"n_estimators": 40, "learning_rate": 0.3, "random_state": 0}


def two_curves(Z):
    first, second = TRUE @ Z.T
    return np.tanh(2 * first) + np.tanh(2 * second - 1)


def amounts(rows, seed):
    """Curves along the logs of skewed amounts, and along one column that has both signs."""
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, 6))
    X = pd.DataFrame(np.exp(Z), columns=list("abcdef")).assign(f=Z[:, 5])
    return X, two_curves(Z) + 0.05 * random.normal(size=rows)


X, Y = amounts(1500, 0)
X_NEW, Y_NEW = amounts(500, 1)
ODD = X_NEW.assign(
    a=np.resize([0, -3, np.nan, np.inf, -np.inf, 1e-300, 2], len(X_NEW)), f=-X_NEW["f"]
)


@pytest.fixture(scope="module")
def model():
    return gbt.BoostingRegressor(**QUICK).fit(X, Y)


def settings(model):
    return model._ensemble.rounds[-1].setup.params


def test_the_directions_of_the_rows_that_have_weight_are_found():
    random = np.random.default_rng(0)
    Z = random.normal(size=(4000, 6))
    is_decoy = np.arange(4000) % 2 == 0
    y = np.where(is_decoy, 9 * np.abs(Z[:, 0]), two_curves(Z))
    found = find_directions(Z, y[:, None], 1.0 - is_decoy, most=8, seed=0)
    cosines = np.abs(found @ TRUE.T)
    assert cosines.max(axis=0).min() > 0.99 and cosines.max(axis=1).min() > 0.95


def test_a_constant_target_has_no_direction():
    assert not len(find_directions(X.to_numpy(), np.ones((1500, 1)), np.ones(1500), 8, 0))


def test_directions_halve_the_error(model):
    plain = gbt.BoostingRegressor(**QUICK | {"crosses": False}).fit(X, Y)
    assert np.std(model.predict(X_NEW) - Y_NEW) < 0.5 * np.std(plain.predict(X_NEW) - Y_NEW)


def test_the_threads_change_no_direction(model):
    alone = gbt.BoostingRegressor(**QUICK, n_jobs=1).fit(X, Y)
    assert alone.crosses_ == model.crosses_
    np.testing.assert_array_equal(alone.predict(X_NEW), model.predict(X_NEW))


def test_a_formula_with_logs_gives_its_column(model):
    formula = model.crosses_["linear score 1"]
    assert "ln(max(b, " in formula and "ln(max(f" not in formula
    rows = X_NEW.assign(b=X_NEW["b"] - 0.5)  # Some are now below the floor, and below 0.
    names = {"ln": np.log, "max": np.maximum} | dict(rows.items())
    direction = model._ensemble.schema.crosses[1]
    found = direction.of(rows.to_numpy().T[list(direction.features)])
    np.testing.assert_allclose(found, eval(formula.replace("×", "*"), names), atol=1e-12)


def test_logs_are_explained_saved_and_served(model, tmp_path):
    np.testing.assert_allclose(model.contributions(ODD).sum(axis=1), model.predict(ODD), atol=1e-9)
    assert "linear score" in str(model.explain_split(X, Y))
    assert_served(model, ODD)
    path = tmp_path / "model.json"
    model.save(path)
    np.testing.assert_array_equal(gbt.load(path).predict(ODD), model.predict(ODD))

    text = json.dumps(json.loads(path.read_text()))
    path.write_text(text.replace('"floors": [', '"floors": [1, '))
    with pytest.raises(ValueError, match="floors"):
        gbt.load(path)


def test_a_trial_that_goes_on_is_one_that_was_never_cut_short(monkeypatch):
    def fitted():
        params = gbt.presets.accurate() | {"crosses": False, "max_depth": 2, "random_state": 0}
        params["colsample_bynode"] = 0.5  # With another share than the probe's, no trial goes on.
        return gbt.BoostingRegressor(**params).start(X[:400], Y[:400])._config

    paused = fitted()
    monkeypatch.setattr(tuning, "PROBE_ROUNDS", None)
    whole = fitted()
    assert (paused.n_estimators, paused.learning_rate) == (whole.n_estimators, whole.learning_rate)
    assert whole.n_estimators > 7 * 70


def test_classes_that_overlap_keep_the_usual_settings():
    table, y = make_blobs(600, n_features=16, centers=6, cluster_std=20, random_state=0)
    found = settings(gbt.BoostingClassifier(**QUICK).fit(table, y))
    assert found["min_samples_leaf"] == found["reg_lambda"] == "auto"
    assert found["colsample_bynode"] == 0.5


def test_classes_that_hardly_overlap_are_not_held_back_by_lambda():
    table, y = make_blobs(1200, n_features=16, centers=6, cluster_std=3, random_state=0)

    def fitted(**given):
        return gbt.BoostingClassifier(**QUICK | given).fit(table[:600], y[:600])

    def loss(model):
        return -np.log(model.predict_proba(table[600:])[np.arange(600), y[600:]]).mean()

    suited, usual = fitted(), fitted(reg_lambda=1, colsample_bynode=0.5)
    assert loss(suited) < 0.5 * loss(usual)
    assert [settings(each)["colsample_bynode"] for each in (suited, usual)] == [0.3, 0.5]
    assert suited.to_xgboost().num_boosted_rounds() == 40


def test_a_narrow_table_with_one_column_that_counts_draws_them_all():
    table = np.random.default_rng(0).uniform(size=(1300, 6))
    table[:, 0] = table[:, 0].round(1)
    y = np.exp(5 * table[:, 0]) * (1 + 0.1 * table[:, 1])

    def fitted(**given):
        params = gbt.presets.accurate() | {"random_state": 0} | given
        return gbt.BoostingRegressor(**params).fit(table[:300], y[:300])

    def loss(model):
        return (model.predict(table[300:]) - y[300:]).std()

    suited = fitted()
    assert settings(suited)["colsample_bynode"] == 1
    assert loss(suited) < 0.8 * loss(fitted(colsample_bynode=0.5))
