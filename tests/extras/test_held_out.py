"""A held-out score is the same whichever way the rows were held out."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone

import gbt
from tests.tables import numbers

X, Y = numbers(1200)
RARE, TRAIN, TEST = Y > 1.5, np.arange(900), np.arange(900, 1200)


def plain_error(y, p):
    return np.mean((p > 0.5) != y)


@pytest.mark.parametrize("metric", [None, "error", plain_error])
@pytest.mark.parametrize("weights", [{False: 1, True: 50}, "balanced"])
def test_class_weights_stay_out_of_held_out_scores(weights, metric):
    model = gbt.BoostingClassifier(
        n_estimators=6, max_depth=2, class_weight=weights, eval_metric=metric, random_state=0
    )
    measure = metrics.log_loss if metric is None else plain_error
    direct = clone(model).fit(X[TRAIN], RARE[TRAIN], eval_set=[(X[TEST], RARE[TEST])])
    expected = measure(RARE[TEST], direct.predict_proba(X[TEST])[:, 1])
    folds = [(TRAIN, TEST)]
    assert direct.history_.iloc[-1, 1] == pytest.approx(expected)
    assert gbt.cv(model, X, RARE, folds=folds).models[0].history_.equals(direct.history_)
    assert gbt.compare(model, X, RARE, folds=folds).scores.iloc[0, 0] == pytest.approx(expected)

    model.set_params(validation_fraction=0.25).fit(X, RARE)
    held = np.setdiff1d(np.arange(len(X)), model.explain_round(X, RARE).rows)
    expected = measure(RARE[held], model.predict_proba(X[held])[:, 1])
    assert len(held) == 300 and model.history_.iloc[-1, 1] == pytest.approx(expected)


def test_class_weights_stay_out_of_the_out_of_bag_score():
    forest = gbt.RandomForestClassifier(
        n_estimators=40, max_depth=2, class_weight={True: 50}, oob_score=True, random_state=0
    ).fit(X, RARE)
    assert forest.oob_score_ == pytest.approx(
        np.mean(forest.oob_decision_function_.argmax(axis=1) == RARE)
    )


def test_a_plain_metric_sees_the_training_rows_alone_and_cannot_ignore_weights():
    def error(y, predicted):
        return np.abs(y - predicted).mean()

    model = gbt.BoostingRegressor(n_estimators=2, eval_metric=error, validation_fraction=0.5)
    rows = model.fit(X, Y).explain_round(X, Y).rows
    assert model.history_["train_error"][1] == pytest.approx(error(Y[rows], model.predict(X[rows])))
    with pytest.raises(ValueError, match="must take sample_weight"):
        model.fit(X, Y, np.arange(len(X)))
