import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

import gbt
from tests.tables import assert_same_model, classes, numbers

X, Y = numbers()


class OneQuery(gbt.BoostingRanker):
    """scikit-learn's checks cannot pass `qid`."""

    def fit(self, X, y, sample_weight=None):
        if y is not None and np.asarray(y).dtype.kind in "fi" and np.isfinite(np.asarray(y)).all():
            y = np.asarray(y).clip(0, 31)
        rows = X.shape[:1] if hasattr(X, "shape") else np.asarray(X).shape[:1]
        return super().fit(X, y, sample_weight, qid=np.zeros(rows))

    def score(self, X, y):
        return super().score(X, np.clip(y, 0, 31), np.zeros(len(np.asarray(y))))


def expected_failures(model):
    drawn = isinstance(
        model, gbt.RandomForestRegressor | gbt.RandomForestClassifier | gbt.AdaBoostRegressor
    )
    reason = "rows are drawn at random, so a weight does not equal repeating its row"
    names = [f"check_sample_weight_equivalence_on_{own}_data" for own in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if drawn else {}


@parametrize_with_checks(
    [
        gbt.BoostingRegressor(n_estimators=20),
        gbt.BoostingClassifier(n_estimators=20),
        gbt.BoostingClassifier(n_estimators=20, split_method="exact"),
        gbt.BoostingRegressor(n_estimators=30, base_learner="linear"),
        OneQuery(n_estimators=5, objective="squared"),
        gbt.DecisionTreeRegressor(),
        gbt.DecisionTreeClassifier(),
        gbt.RandomForestRegressor(n_estimators=8),
        gbt.RandomForestClassifier(n_estimators=8),
        gbt.AdaBoostRegressor(n_estimators=8),
        gbt.AdaBoostClassifier(n_estimators=8),
    ],
    expected_failed_checks=expected_failures,
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipelines_nested_parameters():
    pipeline = make_pipeline(
        StandardScaler(), gbt.BoostingRegressor(sampler="goss", n_estimators=9, random_state=0)
    )
    grid = {"boostingregressor__sampler__top_rate": [0.01, 0.8]}
    two, one = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, Y) for n in (2, 1))
    assert two.best_estimator_[-1].sampler == gbt.GOSS(0.8)
    np.testing.assert_array_equal(
        two.cv_results_["mean_test_score"], one.cv_results_["mean_test_score"]
    )


def test_clone_pickle_and_partial_dependence():
    model = gbt.BoostingRegressor(split_method=gbt.Approx(0.2), n_estimators=9).fit(X, Y)
    assert_same_model(clone(model).fit(X, Y), pickle.loads(pickle.dumps(model)))
    found = partial_dependence(model, X, [1], grid_resolution=3)
    expected = [
        model.predict(np.where(np.arange(5) == 1, own, X)).mean() for own in found["grid_values"][0]
    ]
    np.testing.assert_allclose(found["average"][0], expected)


@pytest.mark.parametrize("weights", ["balanced", {0: 3, 1: 0.5}])
def test_class_weight_multiplies_rows(weights):
    y = (classes(Y, 4) > 0) * 1
    weighted = gbt.BoostingClassifier(n_estimators=3).fit(X, y, compute_sample_weight(weights, y))
    model = gbt.BoostingClassifier(n_estimators=3, class_weight=weights).fit(X, y)
    np.testing.assert_allclose(model.raw_score(X), weighted.raw_score(X))


@pytest.mark.parametrize(
    "theirs, ours",
    {
        "num_leaves": "max_leaves",
        "eta": "learning_rate",
        "gamma": "min_split_gain",
        "tree_method": "split_method",
    }.items(),
)
def test_a_peers_parameter_name_gets_ours(theirs, ours):
    with pytest.raises(TypeError, match=ours):
        gbt.BoostingRegressor(**{theirs: 1})
    with pytest.raises(ValueError, match=ours):
        gbt.BoostingRegressor().set_params(**{theirs: 1})
