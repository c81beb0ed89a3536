"""With `gradient_bits`, a regret is measured on the true gradients."""

import numpy as np
import pandas as pd
import pytest

import gbt

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3))
Y = np.cos(X).sum(axis=1) + RANDOM.normal(size=300)


def gain(g, goes_left):
    """Equation 7, for h = 1 and λ = 1."""
    left, right, both = (s.sum() ** 2 / (len(s) + 1) for s in (g[goes_left], g[~goes_left], g))
    return (left + right - both) / 2


def newton(g_left, h_left, g_right, h_right):
    both = (g_left + g_right) ** 2 / (h_left + h_right + 1)
    return (g_left**2 / (h_left + 1) + g_right**2 / (h_right + 1) - both) / 2


def fitted(table, **params):
    fixed = {"n_estimators": 2, "max_depth": 2, "min_samples_leaf": 1, "random_state": 0}
    return gbt.BoostingRegressor(gradient_bits=2, reg_lambda=1, **fixed, **params).fit(table, Y)


@pytest.mark.parametrize(
    "params", [{"split_method": "exact"}, {"min_split_gain": 0.1}, {"criterion": newton}]
)
def test_the_regret_of_rounding_is_that_of_brute_force(params):
    model = fitted(X, **params)
    gamma = params.get("min_split_gain", 0.0)
    g = next(model.staged_predict(X)) - Y
    table = model.regrets(X, Y).query("tree == 1")
    for split in table.dropna(subset="threshold").itertuples():
        why = model.explain_split(X, Y, 1, split.node)
        x, g_node = X[why.rows], g[why.rows]
        best = max(gain(g_node, column <= at) for column in x.T for at in np.unique(column)[:-1])
        best = max(best, gamma)  # Exact search may leave a leaf.
        made = gain(g_node, x[:, split.feature] <= split.threshold)
        assert split.gain == pytest.approx(made - gamma, abs=1e-6)
        assert split.regret == pytest.approx(best - made, abs=1e-6)
        assert why.regret == pytest.approx(best - made, abs=1e-6)
    assert table["regret"].sum() > 0.1


@pytest.mark.parametrize("params", [{}, {"subsample": 0.6}, {"monotone_constraints": {"a": 1}}])
def test_the_table_agrees_with_each_node_on_sets_and_missing_values(params):
    table = pd.DataFrame({"a": np.where(X[:, 0] > 1, np.nan, X[:, 0])})
    table["b"] = pd.Categorical(X[:, 1].round())
    model = fitted(table, **params)
    regrets = model.regrets(table, Y)
    by_node = [model.explain_split(table, Y, *at).regret for at in regrets[["tree", "node"]].values]
    np.testing.assert_allclose(regrets["regret"], by_node, atol=1e-9)
    assert regrets["regret"].sum() > 0
