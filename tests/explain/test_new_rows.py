"""`diverge`, on models that part their training rows alike and may part new ones differently."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gbt
from tests.tables import frame, numbers


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_thresholds_in_a_gap_part_new_rows(form):
    """The left node has x1 of 0 and 10. Exact search cuts at 5, and the bins' edge is at 1."""
    X = form(np.repeat([[0.0, 0], [0, 10], [1, 2], [1, 2]], 5, axis=0))
    y = np.repeat([0.0, 4, 100, 100], 5)
    a, b = (
        gbt.DecisionTreeRegressor(split_method=method, min_split_gain=1).fit(X, y)
        for method in ("exact", "hist")
    )
    found = gbt.diverge(a, b, X, y)
    assert not found and found.thresholds.values.tolist() == [[0, 1, 1, 5, 1]]
    assert found.new_gap == pytest.approx(4)
    for text in str(found), found._repr_html_():
        assert "never" not in text and "as much as 4." in text and "5 in a, and 1 in b" in text


def test_the_gap_on_given_new_rows():
    X, y = numbers(400)
    a, b = (
        gbt.BoostingClassifier(n_estimators=5, max_depth=3, split_method=method).fit(
            X[:150], y[:150] > 0
        )
        for method in ("exact", "hist")
    )
    found = gbt.diverge(a, b, X[:150], y[:150] > 0, X_new=X[150:])
    gaps = np.abs(a.predict_proba(X[150:]) - b.predict_proba(X[150:]))[:, 1]
    assert not found and found.new_gap == pytest.approx(gaps.max()) and gaps.max() > 0.01
    assert f"250 rows of X_new, {(gaps > 1e-9).sum()} get other" in str(found)


def test_a_model_never_parts_from_itself():
    X, y = frame()
    model = gbt.BoostingRegressor(n_estimators=3).fit(X, y)
    found = gbt.diverge(model, model, X, y, X_new=X)
    assert "never part" in str(found) and found.new_gap == 0 and found.thresholds.empty


def test_missing_values_that_go_other_ways():
    class Sends(gbt.Chooser):
        def __init__(self, missing):
            self.missing = missing

        def choose(self, node):
            return gbt.Split("x", 1.5, missing=self.missing)

    X, y = pd.DataFrame({"x": [0.0, 1, 2, 3]}), [0.0, 0, 1, 1]
    a, b = (
        gbt.DecisionTreeRegressor(max_depth=1, chooser=Sends(side)).fit(X, y)
        for side in ("left", "right")
    )
    text = str(gbt.diverge(a, b, X, y))
    assert "never" not in text and "In 1 of the splits, missing values" in text
