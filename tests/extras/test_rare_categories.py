"""A column of rare categories helps as far as it has an effect, and never ruins the model."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_squared_error

import gbt
from tests.saved import record

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 6000


def shops(rows_a_level, effect, classes=2):
    """Training rows, and as many new ones."""
    random, levels = np.random.default_rng(rows_a_level), ROWS // rows_a_level
    X = pd.DataFrame(random.normal(size=(2 * ROWS, 2)), columns=["price", "size"])
    codes = random.integers(levels, size=len(X))
    X["shop"] = pd.Categorical(codes)
    scores = X.iloc[:, :2].to_numpy() @ random.normal(size=(2, classes))
    scores += effect * random.normal(size=(levels, classes))[codes]
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


def loss(model, X, y, X_new, y_new, drop=()):
    model.fit(X.drop(columns=list(drop)), y)
    return log_loss(y_new, model.predict_proba(X_new.drop(columns=list(drop))))


def best_rival(model, rows):
    return min(loss(model, *rows, ["shop"]), loss(lightgbm.LGBMClassifier(verbose=-1), *rows))


@pytest.mark.parametrize("effect", [0, 0.2, 1])
@pytest.mark.parametrize("rows_a_level", [2, 5, 20, 100])
def test_the_default_is_as_good_as_lightgbm_or_dropping_the_column(rows_a_level, effect):
    model, rows = gbt.BoostingClassifier(), shops(rows_a_level, effect)
    assert loss(model, *rows) < 1.03 * best_rival(model, rows)


@pytest.mark.parametrize(
    "params",
    [{"split_method": method} for method in ("exact", "approx", "local")]
    + [{"growth": growth} for growth in ("leafwise", "oblivious")],
    ids=str,
)
def test_every_growth_and_split_method(params):
    model, rows = gbt.BoostingClassifier(**params), shops(10, 1)
    assert loss(model, *rows) < 1.03 * best_rival(model, rows)


def test_several_classes():
    model, rows = gbt.BoostingClassifier(), shops(20, 1, classes=4)
    assert loss(model, *rows) < 1.03 * best_rival(model, rows)


@pytest.mark.parametrize("effect", [0, 1])
def test_forests(effect):
    model = gbt.RandomForestClassifier(n_estimators=40, min_samples_leaf=5, random_state=0)
    rows = shops(5, effect)
    assert loss(model, *rows) < 1.03 * loss(model, *rows, ["shop"])


def test_an_effect_that_another_column_drowns():
    X, _, X_new, _ = shops(20, 0)
    random = np.random.default_rng(1)
    effects = random.normal(size=ROWS // 20)

    def target(table):
        return 10 * table["price"] + effects[table["shop"].cat.codes] + random.normal(0, 0.3, ROWS)

    y, y_new = target(X), target(X_new)
    ours, theirs = (
        mean_squared_error(y_new, model.fit(X, y).predict(X_new))
        for model in (gbt.BoostingRegressor(), lightgbm.LGBMRegressor(verbose=-1))
    )
    assert ours < 1.06 * theirs  # which is 3% of the RMSE


def test_a_loop_of_your_own():
    X, y, X_new, y_new = shops(5, 0)

    def error(columns):
        rows, trees, score = gbt.Dataset(X[columns], y), [], np.full(ROWS, 0.5)
        for _ in range(30):
            trees.append(gbt.grow_tree(rows, score - y))
            score += 0.1 * trees[-1].predict(rows)
        model = gbt.from_trees(trees, rows, 0.1, 0.5)
        return mean_squared_error(y_new, model.predict(X_new[columns]))

    assert error(["price", "size", "shop"]) < 1.03 * error(["price", "size"])


def test_common_levels_keep_the_search_over_sets_and_the_explanation_says_which():
    X, y, _, _ = shops(5, 2)
    model = gbt.BoostingClassifier(n_estimators=1, max_depth=1)
    rare, common = X[["shop"]], pd.DataFrame({"shop": pd.Categorical(X["shop"].cat.codes % 8)})
    assert "cross-fitted" in str(model.fit(rare, y).explain_split(rare, y))
    assert "cross-fitted" not in str(model.fit(common, y).explain_split(common, y))
    expected = model.predict_proba(common)
    model.set_params(category_search="sets").fit(common, y)
    np.testing.assert_array_equal(model.predict_proba(common), expected)


def test_the_stored_sets_are_what_predict_follows():
    X, y, X_new, _ = shops(5, 2)
    (tree,) = gbt.BoostingClassifier(n_estimators=1, max_depth=1).fit(X[["shop"]], y).trees_
    goes_left = X_new["shop"].isin(tree.categories_left(0))
    seen = X_new["shop"].isin(X["shop"])
    np.testing.assert_array_equal((tree.apply(X_new[["shop"]]) == 1)[seen], goes_left[seen])


@pytest.mark.parametrize("method", ["hist", "exact", "approx"])
def test_a_model_is_replayed_where_exp_has_other_last_bits(method, monkeypatch):
    X, y = record.shops()
    model = gbt.BoostingRegressor(objective="poisson", split_method=method, n_estimators=6)
    before = model.fit(X, y).regrets(X, y)
    assert any(tree._by_means for tree in model.trees_)

    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda x: np.nextafter(exp(x), np.inf))
    np.testing.assert_allclose(model.regrets(X, y)["regret"], before["regret"], atol=1e-9)
