"""A column of rare categories helps as far as it has an effect, and never ruins the model."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import KFold

import gbt
from gbt.extras import category_means
from tests.saved import record
from tests.tables import assert_same_model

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


@pytest.mark.parametrize("levels, n_rows", [(7, 2000), (12, 3000), (20, 10_000)])
def test_the_price_of_sets_does_not_starve_a_forest_where_there_is_little_noise(levels, n_rows):
    rows = regions(levels, n_rows, "mean")
    forest = gbt.RandomForestRegressor(n_estimators=20, min_samples_leaf=5, random_state=0)
    assert rmse(forest, *rows) < 1.02 * rmse(forest.set_params(category_search="sets"), *rows)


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


@pytest.mark.parametrize("kind", [gbt.BoostingClassifier, gbt.DecisionTreeClassifier])
def test_a_few_categories_keep_the_papers_search_in_every_node(kind):
    X, y, _, _ = shops(1000, 0.1)
    assert_same_model(
        kind().fit(X[:300], y[:300]), kind(category_search="sets").fit(X[:300], y[:300])
    )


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
    assert any(tree.nodes["feature"].max() >= X.shape[1] for tree in model.trees_)

    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda x: np.nextafter(exp(x), np.inf))
    np.testing.assert_allclose(model.regrets(X, y)["regret"], before["regret"], atol=1e-9)


def regions(levels, n_rows=3000, effect="slope"):
    """Each region has a slope of its own, or a mean. The second half of the rows are new."""
    random = np.random.default_rng(levels)
    X = pd.DataFrame(random.normal(size=(2 * n_rows, 2)), columns=["price", "size"])
    codes = random.integers(levels, size=len(X))
    X["region"] = pd.Categorical(codes)
    own = random.normal(size=levels)[codes]
    mean = {"slope": own * X["price"], "mean": own + X["price"], "both": own * (1 + X["price"])}
    y = (mean[effect] + 0.3 * random.normal(size=len(X))).to_numpy()
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def rmse(model, X, y, X_new, y_new):
    return mean_squared_error(y_new, model.fit(X, y).predict(X_new)) ** 0.5


@pytest.mark.parametrize("levels", [6, 7, 12, 13, 30, 120])
def test_a_slope_for_each_category_is_found_at_any_number_of_levels(levels):
    rows = regions(levels)
    theirs = rmse(lightgbm.LGBMRegressor(verbose=-1, n_jobs=1), *rows)
    assert rmse(gbt.BoostingRegressor(), *rows) < 1.08 * theirs


@pytest.mark.parametrize("levels", [8, 12, 13, 25, 36])
def test_a_noise_column_of_middling_size_costs_next_to_nothing(levels):
    X, y, X_new, y_new = shops(20, 0)
    random = np.random.default_rng(levels)
    X, X_new = (
        rows.assign(shop=random.integers(levels, size=ROWS).astype(str)) for rows in (X, X_new)
    )
    model = gbt.BoostingClassifier(categorical_features=["shop"])
    without = loss(gbt.BoostingClassifier(), X, y, X_new, y_new, ["shop"])
    assert loss(model, X, y, X_new, y_new) < 1.02 * without


@pytest.mark.parametrize(
    "kind, limit, values",
    [
        (gbt.BoostingRegressor, "FEW_LEVELS", (19, 20)),
        (gbt.BoostingRegressor, "AMPLE_ROWS", (149, 151)),
        (gbt.RandomForestRegressor, "BITS_A_ROW", (3, 4)),
    ],
)
def test_no_cut_off_makes_a_jump(kind, limit, values, monkeypatch):
    errors = []
    for value in values:
        monkeypatch.setattr(category_means, limit, value)
        model = kind(n_estimators=60, min_samples_leaf=5, random_state=0)
        errors.append(rmse(model, *regions(20, effect="both")))
    assert max(errors) < 1.08 * min(errors)


@pytest.mark.parametrize("weight", [1e-6, 100])
def test_the_price_of_a_set_follows_the_unit_of_the_weights(weight):
    X, y, X_new, _ = regions(12, 600)
    model = gbt.BoostingRegressor(n_estimators=5, reg_lambda=0, category_smoothing=0)
    expected = model.fit(X, y).predict(X_new)
    found = model.fit(X, y, np.full(600, weight)).predict(X_new)
    assert np.median(np.abs(found - expected)) < 1e-9


@pytest.mark.parametrize("params", [{}, {"cv": KFold(4)}, {"calibration": True}], ids=str)
@pytest.mark.parametrize("levels", [400, 4000])
def test_copied_rows_leak_nothing(levels, params):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 2)), columns=["a", "b"])
    X["order"] = pd.Categorical(np.arange(4000) % levels)
    y = 2 * X["a"].to_numpy() - 3 + random.logistic(size=4000) > 0
    rows = np.r_[np.arange(1500), np.repeat(np.flatnonzero(y[:1500]), 6)]

    def auc(table):
        model = gbt.BoostingClassifier(n_estimators=30, **params).fit(table.iloc[rows], y[rows])
        return roc_auc_score(y[1500:], model.predict_proba(table[1500:])[:, 1])

    assert auc(X) > auc(X[["a", "b"]]) - 0.01


def test_a_forest_grows_in_line_with_its_rows(monkeypatch):
    monkeypatch.setattr(category_means, "BITS_A_ROW", 60)

    def size(n_rows):
        X, y, _, _ = regions(n_rows // 12, n_rows, "mean")
        X = X.assign(kind=pd.Categorical(np.arange(n_rows) % 3))
        forest = gbt.RandomForestRegressor(n_estimators=1, random_state=0).fit(X, y)
        arrays = forest.trees_[0].sets, forest._ensemble.predictor.forest.right_sets
        return np.array([*(array.nbytes for array in arrays), len(pickle.dumps(forest))])

    assert (size(12_000) < 14 * size(1200)).all()


def test_the_importance_out_of_bag_is_that_on_new_rows():
    X, y, X_new, y_new = regions(700, 2000, "mean")
    y, y_new = (
        values + np.random.default_rng(len(values) + k).normal(size=2000)
        for k, values in enumerate((y, y_new))
    )
    forest = gbt.RandomForestRegressor(n_estimators=20, random_state=0).fit(X, y)

    def error(rows):
        return np.mean([mean_squared_error(y_new, tree.predict(rows)) for tree in forest.trees_])

    rise = error(X_new.assign(region=np.roll(X_new["region"], 1))) - error(X_new)
    found = forest.oob_importance(X, y)
    assert list(found.index) == list(X) and found["region"] == pytest.approx(rise, rel=0.25)


@pytest.fixture(params=["whole", "with gaps"])
def mixed(request):
    """A model that splits on means and on common categories, and rows with unseen ones."""
    random = np.random.default_rng(0)
    codes = (200 * random.random(1500) ** 3).astype(int)
    X = pd.DataFrame(
        {"price": random.normal(size=1500).astype("f4"), "shop": [f"s{k}" for k in codes]}
    )
    y = np.sin(codes) + np.cos(codes) * np.abs(X["price"].to_numpy()) * 3
    X.loc[::9, "shop"] = None if request.param == "with gaps" else "s0"
    X["shop"] = X["shop"].astype("category")
    X_new = X[:60].assign(shop=[*X["shop"][:50], *["unseen"] * 5, *[None] * 5])
    model = gbt.BoostingRegressor(n_estimators=12, max_depth=4, learning_rate=0.5).fit(X, y)
    (orders,) = model._ensemble.schema.orders
    used = set(model._ensemble.predictor.nodes["feature"])
    assert orders.common is not None and {2, 1 + len(orders.titles)} <= used
    return model, X, y, X_new


def test_users_see_their_own_column_and_sets_of_its_categories(mixed):
    model, X, y, X_new = mixed
    for index, tree in enumerate(model.trees_):
        nodes = tree.to_frame()
        for row, leaf in zip(X_new[45:].to_dict("records"), tree.apply(X_new[45:])):
            path = tree.path_to(leaf)
            for node, child in zip(path, path[1:]):
                split = nodes.loc[node]
                value = row[split["feature"]]
                if split["feature"] == "price":
                    goes_left = value <= split["threshold"]
                elif value in X["shop"].cat.categories:
                    goes_left = value in split["categories"]
                else:
                    goes_left = split["missing_goes"] == "left"
                assert goes_left == (child == split["left"])
        assert "residual" not in str(tree) and set(model.path(X, 0, index)["feature"]) <= {*X, None}
    assert list(model.importances_.index) == list(X)
    assert set(model.regrets(X, y)["exact_feature"]) <= set(X)
    why = model.explain_split(X, y, 1)
    assert why.columns == list(X) and why.histogram("shop")["n"].sum() == len(X)


def test_a_column_and_its_means_are_one_player(mixed):
    model, X, _, X_new = mixed
    other = X.iloc[[70] * len(X_new)].reset_index(drop=True)
    neither, price, shop, both = map(
        model.predict,
        [other, other.assign(price=X_new.price), other.assign(shop=X_new.shop), X_new],
    )
    expected = np.column_stack([price - neither + both - shop, shop - neither + both - price]) / 2
    found = model.contributions(X_new, background=other[:1])
    np.testing.assert_allclose(found[:, :2], expected, atol=1e-12)
    assert model.contributions(X)[0, -1] == pytest.approx(model.predict(X).mean())
    assert model.shap_interactions(X_new).shape == (60, 2, 2)


def test_files_and_exports_predict_the_same(mixed, tmp_path):
    import onnxruntime
    import xgboost

    model, X, _, X_new = mixed
    model.save(tmp_path / "model.json")
    loaded = gbt.load(tmp_path / "model.json")
    assert_same_model(loaded, model)
    np.testing.assert_array_equal(loaded.predict(X_new), model.predict(X_new))

    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {
        "price": X_new[["price"]].to_numpy(float),
        "shop": X_new[["shop"]].fillna("").to_numpy(object),
    }
    np.testing.assert_allclose(session.run(None, inputs)[0].ravel(), model.predict(X_new))

    known = X_new.assign(
        shop=X_new["shop"].where(X_new["shop"] != "unseen").astype(X["shop"].dtype)
    )
    with pytest.warns(UserWarning, match="unseen levels"):
        booster = model.to_xgboost()
    served = booster.predict(xgboost.DMatrix(known, enable_categorical=True))
    np.testing.assert_allclose(served, model.predict(X_new), atol=1e-5)


def test_a_warm_start_keeps_its_means_or_adds_those_of_other_rows(mixed, tmp_path):
    model, X, y, X_new = mixed
    whole = model._unfitted().set_params(n_estimators=14).fit(X, y)
    assert_same_model(model.set_params(warm_start=True, n_estimators=14).fit(X, y), whole)

    other = X.assign(shop=X["shop"].cat.rename_categories({"s1": "new"}))
    model.set_params(n_estimators=16).fit(other, y + 5 * (other["shop"] == "new"))
    model.save(tmp_path / "model.json")
    loaded = gbt.load(tmp_path / "model.json")
    np.testing.assert_array_equal(list(loaded.staged_predict(X_new))[13], whole.predict(X_new))
    assert loaded.explain_split(X, y, 3).candidates["chosen"].sum() == 1
    assert (loaded.predict(other) - whole.predict(other))[other["shop"] == "new"].mean() > 2
    refitted = loaded.refit(X, y)
    np.testing.assert_array_equal(refitted.apply(X_new), loaded.apply(X_new))
