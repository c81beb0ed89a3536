"""Crossed columns are found where they help, and are then columns like any other."""

import re

import numpy as np
import pandas as pd
import pytest

import gbt
from gbt.extras.crossing import Candidates
from tests.io.test_onnx import assert_served
from tests.pages import decoded
from tests.tables import assert_same_model

FEW = {"n_estimators": 8, "max_depth": 3, "random_state": 0}


def slanted(rows, seed):
    """A ridge along a + b, and a product, in columns of very different units."""
    random = np.random.default_rng(seed)
    a, b, c, d = random.normal(size=(4, rows))
    X = pd.DataFrame({"a": a, "b": 1000 * b + 5000, "c": c, "d": d / 100})
    X["kind"] = random.choice(["x", "y"], rows)
    return X, np.sin(2 * (a + b)) + c * d + (a - b + c - d) / 2 + 0.1 * random.normal(size=rows)


X, Y = slanted(1500, 0)
X_NEW, Y_NEW = slanted(1000, 1)
GAPS = X.assign(a=X["a"].mask(X.index % 9 == 0))


@pytest.fixture(scope="module")
def model():
    return gbt.BoostingRegressor(crosses=True, **FEW).fit(GAPS, Y)


def by_formula(model, table):
    """The table with each cross worked out by pandas, from nothing but its printed formula."""
    assert "linear score 0" in model.crosses_ and len(model.crosses_) > 2
    crossed = table.copy()
    for name, formula in model.crosses_.items():
        text = formula.replace("×", "*").replace("−", "-")
        if name.startswith("linear score"):  # A term that is missing counts as 0.
            terms = re.findall(r"(?:^|[+-] )[\d.e-]+ \* (?:\(.*?\)|\w+)", text)
            crossed[name] = sum(table.eval(term, engine="python").fillna(0) for term in terms)
        else:
            crossed[name] = table.eval(text, engine="python")
    return crossed


def test_a_model_is_that_of_a_table_with_the_named_columns(model):
    plain = gbt.BoostingRegressor(**FEW).fit(by_formula(model, GAPS), Y)
    assert_same_model(model, plain)
    np.testing.assert_array_equal(model.predict(X_NEW), plain.predict(by_formula(model, X_NEW)))
    np.testing.assert_array_equal(model.predict(X_NEW.iloc[:, ::-1]), model.predict(X_NEW))
    assert model.n_features_in_ == 5 and model.feature_names_in_.tolist() == list(X)


@pytest.mark.parametrize("shape", [{}, {"growth": "oblivious", "max_depth": 3}])
def test_the_accurate_preset_keeps_crosses_that_help(shape):
    def error(**changed):
        params = gbt.presets.accurate() | shape | {"random_state": 0} | changed
        return np.std(gbt.BoostingRegressor(**params).fit(X, Y).predict(X_NEW) - Y_NEW)

    # The preset draws every column of so narrow a table, which does some of the crosses' work.
    half = {"colsample_bynode": 0.5}
    without_either = error(crosses=False, **half)
    assert error(**half) < 0.7 * without_either
    assert error() < min(0.7 * without_either, 0.8 * error(crosses=False))


def test_it_keeps_none_on_noise():
    noisy = X["a"] + 4 * np.random.default_rng(2).normal(size=len(X))
    model = gbt.BoostingRegressor(**gbt.presets.accurate(), random_state=0).fit(X, noisy)
    assert not model.crosses_
    assert model.to_xgboost().num_boosted_rounds() == model.n_estimators_


def test_explanations_have_a_column_for_each_input(model):
    for background in None, GAPS[:20]:
        values = model.contributions(X_NEW, background=background)
        assert values.shape == (1000, 6)
        np.testing.assert_allclose(values.sum(axis=1), model.predict(X_NEW), atol=1e-12)
    pairs = model.shap_interactions(X_NEW[:9])
    np.testing.assert_allclose(
        pairs.sum(axis=2), model.contributions(X_NEW[:9])[:, :-1], atol=1e-12
    )
    assert len(model.feature_importances_) == 5 and np.isclose(model.feature_importances_.sum(), 1)


def test_a_linear_score_hands_each_column_about_its_own_term():
    """For a linear function of independent columns, the Shapley values are known."""
    random = np.random.default_rng(0)
    table = random.normal(size=(3000, 8))
    terms = table * np.linspace(-1, 1, 8)
    model = gbt.BoostingRegressor(crosses=True, max_depth=2).fit(table, terms.sum(axis=1))
    assert model.trees_[0].to_frame()["feature"][0].startswith("linear score")
    for background, origin in (None, 0), (table[:1], terms[0]):
        values = model.contributions(table, background=background)[:, :-1]
        assert np.corrcoef(values.ravel(), (terms - origin).ravel())[0, 1] > 0.9
    variances = terms.var(axis=0)
    np.testing.assert_allclose(model.feature_importances_, variances / variances.sum(), atol=0.03)


def test_a_folds_linear_score_never_sees_its_held_out_rows(monkeypatch):
    seen = []
    fit = Candidates.linear_scores
    monkeypatch.setattr(Candidates, "linear_scores", lambda *a: seen.append(len(a[1])) or fit(*a))
    monkeypatch.setattr(Candidates, "directions", lambda *a: seen.append(len(a[1])) or [])
    gbt.BoostingRegressor(crosses=True, **FEW).fit(X, Y)
    assert sorted(seen) == [1125, 1125, 1500, 1500]


def test_a_fold_of_cv_is_the_fit_of_its_training_rows():
    model = gbt.BoostingRegressor(crosses=True, **FEW)
    train, held = np.arange(1000), np.arange(1000, 1500)
    (fold,) = gbt.cv(model, X, Y, folds=[(train, held)]).models
    alone = model.fit(X.iloc[train], Y[train])
    assert fold.crosses_ == alone.crosses_ != {}
    np.testing.assert_array_equal(fold.predict(X_NEW), alone.predict(X_NEW))


@pytest.mark.parametrize("asked", [{"calibration": True}, {"objective": "normal"}])
def test_a_fold_of_a_calibration_knows_nothing_of_its_held_out_targets(asked):
    def first_fold(y):
        run = gbt.BoostingRegressor(crosses=True, **asked, **FEW).start(X, y).step(3)
        run.model  # noqa: B018 (the folds of an interval train when a model is asked for)
        return run._loop.cross_fit.models[0]

    fold = first_fold(Y)
    other = first_fold(np.where(np.isin(np.arange(len(Y)), fold.fold[1]), -3 * Y, Y))
    assert fold.loop.data.schema.crosses == other.loop.data.schema.crosses != ()
    assert fold.loop.n_rounds == 3
    np.testing.assert_array_equal(fold.loop.recipe.stage.score, other.loop.recipe.stage.score)


def test_a_split_on_a_cross_is_explained_and_drawn(model):
    name = model.trees_[0].to_frame()["feature"][0]
    assert name in model.crosses_ and name in str(model.explain_split(GAPS, Y))
    assert (model.regrets(GAPS, Y)["regret"] >= 0).all()
    assert name in str(decoded(gbt.explore(model, GAPS, Y, private=False)))
    with pytest.raises(ValueError, match=re.escape(name)):
        gbt.plot_dependence(model, GAPS, name)


def test_the_ways_out(model, tmp_path):
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        gbt.load(tmp_path / "model.json").predict(GAPS), model.predict(GAPS)
    )
    assert_served(model, GAPS)
    with pytest.raises(ValueError, match="crosses=False"):
        model.to_xgboost()


def test_a_column_with_a_monotone_constraint_is_not_crossed():
    model = gbt.BoostingRegressor(crosses=True, monotone_constraints={"a": 1}, **FEW)
    model.fit(X, Y + 3 * X["a"])
    assert model.crosses_
    assert (model.predict(X.assign(a=X["a"] + 0.3)) >= model.predict(X)).all()
