"""Which feature wins when several split a node equally well."""

import numpy as np
import pytest

import gbt
from tests.tables import assert_same_model

SEARCHES = [
    {"split_method": "exact"},
    {"split_method": "hist"},
    {"split_method": "local"},
    {"split_method": "exact", "max_features": 2},
    {"split_method": "hist", "growth": "oblivious"},
]


def four_copies():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 1))
    return x.repeat(4, axis=1), x[:, 0] + random.normal(size=200)


def shares_of_splits(model):
    features = np.concatenate([tree.nodes["feature"] for tree in model.trees_])
    return np.bincount(features[features >= 0], minlength=4) / (features >= 0).sum()


@pytest.mark.parametrize("search", SEARCHES)
def test_a_forest_splits_as_often_on_each_copy_of_a_column(search):
    X, y = four_copies()
    params = {"max_features": None, "max_depth": 4, "random_state": 0} | search
    forest = gbt.RandomForestRegressor(n_estimators=80, n_jobs=1, **params).fit(X, y)
    np.testing.assert_allclose(shares_of_splits(forest), 0.25, atol=0.1)

    # A lone tree has all the threads, and they share out its columns.
    lone, shared = (gbt.RandomForestRegressor(n_estimators=1, n_jobs=n, **params) for n in (1, 2))
    assert_same_model(lone.fit(X, y), shared.fit(X, y))
    chosen = forest.explain_split(X, y, tree=5, node=1).candidates["chosen"]
    assert chosen.sum() == 1


@pytest.mark.parametrize("growth", ["depthwise", "oblivious"])
def test_a_forest_draws_among_splits_at_no_gain(growth):
    X = np.indices((2, 2, 2, 2)).reshape(4, -1).T
    forest = gbt.RandomForestRegressor(
        n_estimators=200, bootstrap=False, max_features=None, max_depth=1, random_state=0
    )
    forest.set_params(growth=growth).fit(X, X.sum(axis=1) % 2)
    np.testing.assert_allclose(shares_of_splits(forest), 0.25, atol=0.1)


@pytest.mark.parametrize(
    "model", [gbt.DecisionTreeRegressor(max_depth=4), gbt.BoostingRegressor(n_estimators=3)]
)
def test_other_models_take_the_lowest_feature(model):
    assert shares_of_splits(model.fit(*four_copies()))[0] == 1
