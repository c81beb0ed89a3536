"""The folds and the out-of-fold predictions, against scikit-learn's `cross_val_predict`."""

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ShuffleSplit, cross_val_predict

import gbt
from tests.tables import classes, numbers

X, Y = numbers(200)


def test_compare_has_each_combinations_probabilities():
    y = np.array(["split", "row", "other"])[classes(Y, 3)]
    model = gbt.BoostingClassifier(n_estimators=4)
    result = gbt.compare(model, X, y, max_depth=[1, 3])
    assert list(result.predictions) == ["other", "row", "split"]
    for row, fitted in enumerate(result.models):
        expected = cross_val_predict(clone(fitted), X, y, cv=result.folds, method="predict_proba")
        np.testing.assert_allclose(result.predictions.loc[row], expected)
    again = gbt.compare(model, X, y, folds=result.folds, max_depth=[1, 3])
    assert again.scores.equals(result.scores)


def test_cv_predicts_with_the_best_round():
    model = gbt.BoostingRegressor(n_estimators=60, learning_rate=0.7)
    found = gbt.cv(model, X, Y, early_stopping_rounds=3)
    assert found.n_estimators < 60 and len(found.folds) == 5
    model.set_params(n_estimators=found.n_estimators)
    expected = cross_val_predict(model, X, Y, cv=found.folds)
    np.testing.assert_allclose(found.predictions["prediction"], expected)


def test_rows_that_are_held_out_twice_or_never_give_the_scores_back():
    model = gbt.BoostingRegressor(n_estimators=3)
    splitter = ShuffleSplit(3, test_size=0.4, random_state=0)
    result = gbt.compare(model, X, Y, folds=splitter, offset=X[:, 0])
    table = result.predictions.reset_index()
    errors = (table["prediction"] - Y[table["row"]]) ** 2
    np.testing.assert_allclose(errors.groupby(table["split"]).mean() ** 0.5, result.scores.loc[0])
