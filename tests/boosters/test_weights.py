"""Class weights in forests, weights of any size, and honest leaves with groups."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score

import gbt
from tests.tables import assert_same_model, classes, numbers

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6000, 4))
IS_CASE = RANDOM.random(6000) < expit(1.5 * X[:, 0] - 3)


def forest(**params):
    return gbt.RandomForestClassifier(n_estimators=40, random_state=0, **params)


@pytest.mark.parametrize("groups", [None, np.arange(1500) // 5], ids=["rows", "groups"])
def test_a_heavier_class_is_found_more_often(groups):
    def recall(class_weight):
        model = forest(class_weight=class_weight).fit(X[:1500], IS_CASE[:1500], groups=groups)
        return recall_score(IS_CASE[1500:], model.predict(X[1500:]))

    plain = recall(None)
    assert plain < recall({True: 3}) < recall("balanced") > 1.5 * plain


def test_equal_class_weights_change_nothing():
    plain, weighted = (
        forest(class_weight=weights).fit(X[:300], IS_CASE[:300])
        for weights in (None, {False: 1, True: 1})
    )
    assert_same_model(plain, weighted)


def test_a_balanced_forest_judges_every_class_out_of_bag():
    model = forest(class_weight="balanced", oob_score=True).fit(X[:1500], IS_CASE[:1500])
    assert np.isfinite(model.oob_decision_function_).all()
    assert model.oob_score_ == pytest.approx(model.score(X[1500:], IS_CASE[1500:]), abs=0.025)


@pytest.mark.parametrize("weight", [1e-240, 1e-200, 1e-100, 1e90])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        gbt.DecisionTreeClassifier(max_depth=3),
        gbt.DecisionTreeClassifier(max_depth=3, criterion="entropy", split_method="hist"),
        gbt.AdaBoostClassifier(n_estimators=5),
    ],
    ids=["gini", "entropy", "adaboost"],
)
def test_equal_weights_of_any_size_give_the_unweighted_model(model, n_classes, weight):
    table, y = numbers()
    y = classes(y, n_classes)
    expected = model.fit(table, y).predict_proba(table)
    np.testing.assert_allclose(model.fit(table, y, weight).predict_proba(table), expected)


def test_weights_too_small_to_add_up_are_refused_as_such():
    with pytest.raises(ValueError, match="too small"):
        gbt.BoostingRegressor().fit(*numbers(), 1e-300)


def test_honest_leaves_hold_whole_groups_back():
    seen = []

    class Watched(gbt.HonestLeaves):
        def values(self, tree, leaf, g, h, held):
            seen.append(held.reshape(60, 5))
            return tree

    model = gbt.BoostingRegressor(leaf=Watched(0.25), n_estimators=3)
    model.fit(*numbers(), groups=np.arange(300) // 5)
    assert len(seen) == 3
    for held in seen:
        assert held.all(axis=1).sum() == held.any(axis=1).sum() == 15
