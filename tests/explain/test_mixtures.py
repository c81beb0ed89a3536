"""With crosses, SHAP against a background gives the Shapley values of the user's own columns."""

import itertools
import math

import numpy as np
import pytest

import gbt
from gbt.explain import mixtures


def crossed(n_columns, kind=gbt.BoostingRegressor):
    random = np.random.default_rng(n_columns)
    X = random.normal(size=(1200, n_columns))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2] - X[:, 3]) + X @ np.linspace(0.1, 0.6, n_columns)
    y = y > 0 if kind is gbt.BoostingClassifier else y
    model = kind(crosses=True, n_estimators=30, max_depth=4, random_state=0).fit(X, y)
    assert model.crosses_
    return model, X


def by_the_definition(model, row, background):
    n = len(row)
    coalitions = list(itertools.product([False, True], repeat=n))
    mixed = np.where(np.array(coalitions)[:, None], row, background)
    scores = model.raw_score(mixed.reshape(-1, n)).reshape(len(coalitions), -1).mean(axis=1)
    worth = dict(zip(coalitions, scores))
    values = np.zeros(n)
    for others, j in itertools.product(coalitions, range(n)):
        if not others[j]:
            joined = (*others[:j], True, *others[j + 1 :])
            values[j] += (worth[joined] - worth[others]) / (n * math.comb(n - 1, sum(others)))
    return values


@pytest.mark.parametrize("n_columns, n_background, error", [(4, 20, 1e-9), (9, 70, 0.02)])
def test_the_values_are_those_of_the_definition(n_columns, n_background, error, monkeypatch):
    monkeypatch.setattr(mixtures, "MIXTURES", 2**14)  # With 9 columns, these are only a sample.
    model, X = crossed(n_columns)
    rows, background = X[:5], X[-n_background:]
    found = model.contributions(rows, background=background)
    expected = np.array([by_the_definition(model, row, background) for row in rows])
    assert np.abs(found[:, :-1] - expected).sum() < error * np.abs(expected).sum()
    np.testing.assert_allclose(found.sum(axis=1), model.raw_score(rows), atol=1e-12)
    np.testing.assert_allclose(model.contributions(rows[3:], background=background), found[3:])


def test_they_sum_to_a_probability_too():
    model, X = crossed(9, gbt.BoostingClassifier)
    found = model.contributions(X[:3], background=X[-70:], output="probability")
    np.testing.assert_allclose(found.sum(axis=1), model.predict_proba(X[:3])[:, 1], atol=1e-12)
