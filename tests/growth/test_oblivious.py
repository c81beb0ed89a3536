import numpy as np
import pandas as pd
import pytest

import gbt
from tests.tables import numbers

ONE_TREE = {"growth": "oblivious", "n_estimators": 1, "learning_rate": 1, "reg_lambda": 0}


@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
def test_a_node_with_an_empty_side_takes_the_next_levels_split(method):
    X = np.random.default_rng(0).integers(0, 3, (900, 2)) * 1.0
    y = np.array([0, 10, 30])[X[:, 0].astype(int)] + (X[:, 1] > 0)
    model = gbt.BoostingRegressor(max_depth=3, split_method=method, **ONE_TREE).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)
    assert model.trees_[0].n_leaves == 6
    for node, left in enumerate(model.trees_[0].nodes["left"]):
        assert model.explain_split(X, y, 0, node).candidates["chosen"].sum() == (left >= 0)


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_a_level_below_the_root_can_draw_a_category(method):
    X, _ = numbers(1000, 3)
    code = np.arange(1000) % 6
    X = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": pd.Categorical(code)})
    model = gbt.BoostingRegressor(
        growth="oblivious", colsample_bylevel=0.6, split_method=method, random_state=0
    ).fit(X, y := X.a + code % 2 * 2)
    used = [tree.to_frame()["feature"].tolist() for tree in model.trees_]
    assert any(own[0] != "c" and "c" in own for own in used) and model.score(X, y) > 0.99


def test_max_features_is_judged_by_the_columns_that_it_draws():
    X, y = numbers(gaps=0.1)
    with pytest.raises(ValueError, match="oblivious.*max_features"):
        gbt.DecisionTreeRegressor(growth="oblivious", max_features=1).fit(X, y)
    every, default = (
        gbt.DecisionTreeRegressor(growth="oblivious", max_features=own, max_depth=3).fit(X, y)
        for own in (5, None)
    )
    np.testing.assert_array_equal(every.predict(X), default.predict(X))


def test_a_tree_of_the_earlier_rule_says_why_it_cannot_be_replayed():
    from tests.io.test_files import SAVED

    X, y = numbers()
    model = gbt.load(SAVED / "v1" / "oblivious.json")
    assert model.score(X, y) > 0
    with pytest.raises(ValueError, match="earlier gbt.*fit it again"):
        model.explain_split(X, y)


def test_a_large_gamma_on_several_threads():
    X = np.random.default_rng(0).normal(size=(9000, 4))
    for f in range(4):
        model = gbt.BoostingRegressor(growth="oblivious", min_split_gain=50, max_depth=1, n_jobs=2)
        assert model.set_params(n_estimators=1).fit(X, X[:, f]).trees_[0].nodes["feature"][0] == f
