"""Tables of 0 and 1 go through `score` and scikit-learn's scorers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score, get_scorer, make_scorer

import gbt

X = np.random.default_rng(0).normal(size=(300, 3))
CODES = X.argmax(axis=1)
ONE_HOT = pd.DataFrame(np.eye(3, dtype=int)[CODES], columns=["c", "a", "b"])


def classifier():
    return gbt.BoostingClassifier(n_estimators=3, max_depth=2)


@pytest.mark.parametrize(
    "y", [ONE_HOT, ONE_HOT.to_numpy(bool), softmax(3 * X, axis=1)], ids=["named", "flags", "soft"]
)
def test_a_table_of_classes_is_scored_by_its_likeliest(y):
    model = classifier().fit(X, y)
    expected = np.mean(model.predict_proba(X).argmax(axis=1) == CODES)
    assert 0.7 < model.score(X, y) == expected < 1


def test_columns_are_scored_by_name():
    model = classifier().fit(X, ONE_HOT)
    assert model.score(X, ONE_HOT[["a", "b", "c"]]) == model.score(X, ONE_HOT)
    with pytest.raises(ValueError, match="2 columns"):
        model.score(X, ONE_HOT[["a", "b"]])


def test_a_model_of_one_label_a_row_is_wrong_about_rows_that_have_several():
    model = classifier().fit(X, ONE_HOT)
    several = ONE_HOT.copy()
    several.iloc[:100] = 1
    assert model.score(X, several) == pytest.approx(model.score(X[100:], ONE_HOT[100:]) * 2 / 3)


@pytest.mark.parametrize("names", [["late", "lost"], [0, 1], ["late", "lost", "wet"]], ids=str)
def test_scorers_see_every_label(names):
    y = pd.DataFrame(1 * (X[:, : len(names)] > X[:, [2]] - 0.5 * X[:, [0]]), columns=names)
    model = classifier().fit(X, y)
    expected = average_precision_score(y, model.predict_proba(X))
    assert get_scorer("average_precision")(model, X, y) == pytest.approx(expected)
    by_probability = make_scorer(average_precision_score, response_method="predict_proba")
    assert by_probability(model, X, y) == pytest.approx(expected)
