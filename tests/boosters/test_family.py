"""Single trees, AdaBoost and forests."""

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn import ensemble, tree

import gbt
from tests.agreement import assert_same_splits, textbook_nodes
from tests.tables import METHODS, assert_same_model, awkward, classes, frame, numbers

X, Y = numbers(1500)
X = X.astype("f4")


def test_training_predictions_equal_scikit_learns():
    pairs = [
        (gbt.DecisionTreeRegressor(max_depth=6), tree.DecisionTreeRegressor(max_depth=6)),
        (gbt.DecisionTreeRegressor(), tree.DecisionTreeRegressor()),
        (gbt.BoostingRegressor(**gbt.presets.friedman()), ensemble.GradientBoostingRegressor()),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(
            ours.fit(X, Y).predict(X), theirs.fit(X, Y).predict(X), atol=1e-9
        )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=2e-3)


@pytest.mark.parametrize("count", [2, 4])
def test_samme_equals_scikit_learns(count):
    y = classes(Y, count)
    ours, theirs = (own.AdaBoostClassifier(n_estimators=25).fit(X, y) for own in (gbt, ensemble))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    weights, wrong = ours.row_weights(X, y), next(ours.staged_predict(X)) != y
    np.testing.assert_allclose(weights[0], 1 / len(y))
    assert weights[1][wrong].sum() == pytest.approx(1 - 1 / count)  # the last tree is now chance


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
def test_class_trees_equal_the_textbooks(criterion, count, seed):
    X, y, w = awkward(seed)
    y = classes(y, count)

    def impurity(rows):
        p = np.bincount(y[rows], w[rows], count) / w[rows].sum()
        return w[rows].sum() * (1 - p @ p if criterion == "gini" else entropy(p, base=2))

    def score(left, right):
        split = entropy([w[left].sum(), w[right].sum()], base=2) if criterion == "gain_ratio" else 1
        return (impurity(np.r_[left, right]) - impurity(left) - impurity(right)) / split

    model = gbt.DecisionTreeClassifier(criterion=criterion, max_depth=3).fit(X, y, w)
    nodes = textbook_nodes(X, w, w, score=score)
    assert_same_splits(model.trees_[0], nodes, X, w)
    for rows in (leaf.rows for leaf in nodes[0].leaves()):
        assert np.allclose(
            model.predict_proba(X[rows]), np.bincount(y[rows], w[rows], count) / w[rows].sum()
        )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("orders", [0, 12])
@pytest.mark.parametrize("count", [2, 5])
def test_the_bounds_on_gini_rule_out_no_winner(method, orders, count):
    """An explanation judges every candidate, so its best is what an unbounded scan finds."""
    X, y, _ = awkward(0)
    y, w = classes(y, count), 10 ** np.random.default_rng(0).uniform(0, orders, len(y))
    model = gbt.DecisionTreeClassifier(split_method=method).fit(X, y, w)
    for node, gain in enumerate(model.trees_[0].nodes["gain"][:15]):
        if not np.isnan(gain):
            candidates = model.explain_split(X, y, sample_weight=w, node=node).candidates
            # A split at no gain is made where the best is no more than rounding can explain.
            rounding = 1e-12 * model.trees_[0].nodes["H"][node] if gain == 0 else 0
            assert gain - rounding <= candidates["gain"].max() <= gain + rounding


@pytest.mark.parametrize(
    "name, y",
    [
        ("AdaBoostRegressor", Y),
        ("RandomForestRegressor", Y),
        ("RandomForestClassifier", classes(Y, 3)),
    ],
)
def test_accuracy_matches_scikit_learns_over_seeds(name, y):
    def mean_score(library):
        models = (getattr(library, name)(n_estimators=30, random_state=seed) for seed in range(6))
        return np.mean([own.fit(X[:600], y[:600]).score(X[600:], y[600:]) for own in models])

    assert mean_score(gbt) == pytest.approx(mean_score(ensemble), abs=0.02)


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_constant_columns_do_not_end_a_tree_early(method):
    X, y = np.eye(60)[np.arange(120) % 60], np.arange(120) % 60 % 7
    model = gbt.DecisionTreeClassifier(max_features=2, split_method=method, random_state=0).fit(
        X, y
    )
    assert model.score(X, y) == 1
    last = model.trees_[0].parents[-1]
    why = model.explain_split(X, y, 0, last)
    assert why.candidates.query("chosen")["feature"].item() in why.columns


def test_out_of_bag_predictions_use_the_trees_that_left_a_row_out():
    model = gbt.RandomForestRegressor(n_estimators=25, oob_score=True, random_state=0).fit(X, Y)
    out = np.array([model.explain_round(X, Y, k).weights == 0 for k in range(25)])
    each = np.array([own.nodes["value"][at] for own, at in zip(model.trees_, model.apply(X).T)])
    expected = (each * out).sum(axis=0) / out.sum(axis=0)
    assert out.mean() == pytest.approx(np.exp(-1), abs=0.01)
    np.testing.assert_allclose(model.oob_prediction_, expected)
    assert model.oob_score_ == pytest.approx(1 - np.mean((expected - Y) ** 2) / Y.var())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [gbt.RandomForestClassifier, gbt.AdaBoostClassifier])
def test_the_family_works_with_every_method_on_any_threads(kind, method):
    X, y = frame(4000)
    one, four = (
        kind(split_method=method, n_estimators=6, max_depth=5, random_state=0, n_jobs=n).fit(
            X, classes(y, 3)
        )
        for n in (1, 4)
    )
    assert_same_model(one, four)
    assert one.score(X, classes(y, 3)) > 0.55


def test_importances_and_stages():
    y = classes(Y, 3)
    model = gbt.BoostingClassifier(n_estimators=4, max_depth=2).fit(X, y)
    frames = [own.to_frame().query("feature == 1") for own in model.trees_]
    expected = [sum(own[name].sum() for own in frames) for name in ("gain", "H")]
    assert model.importances_.loc[1].tolist() == pytest.approx([*expected, sum(map(len, frames))])
    shorter = gbt.BoostingClassifier(n_estimators=2, max_depth=2).fit(X, y)
    np.testing.assert_array_equal(list(model.staged_predict_proba(X))[1], shorter.predict_proba(X))
    assert model.apply(X).shape == (1500, 12)


def test_a_float32_learning_rate_does_not_lower_adaboosts_precision():
    X, y = numbers(200)
    narrow, wide = (
        gbt.AdaBoostClassifier(n_estimators=5, learning_rate=rate).fit(X, y > 0).predict_proba(X)
        for rate in (np.float32(0.5), 0.5)
    )
    np.testing.assert_array_equal(narrow, wide)


def test_a_wide_forest_that_draws_again_keeps_within_its_pool(monkeypatch):
    X = np.random.default_rng(0).integers(0, 2, (400, 60)) * 1.0
    y = np.arange(400) % 10
    forest = gbt.RandomForestClassifier(
        n_estimators=1, split_method="hist", max_features=1, random_state=0
    )
    roomy = forest.fit(X, y).predict_proba(X)
    monkeypatch.setattr("gbt.growth.histogram.POOL_BYTES", 1)
    np.testing.assert_array_equal(forest.fit(X, y).predict_proba(X), roomy)


def test_a_loaded_forest_goes_on_once_it_has_its_criterion_again(tmp_path):
    def contrast(g_left, h_left, g_right, h_right):
        return abs(g_left / h_left - g_right / h_right)

    X, y = numbers()
    forest = gbt.RandomForestRegressor(
        n_estimators=2, criterion=contrast, oob_score=True, warm_start=True, max_depth=3
    )
    forest.fit(X, y).save(tmp_path / "model.json")
    loaded = gbt.load(tmp_path / "model.json").set_params(criterion=contrast, n_estimators=4)
    assert loaded.fit(X, y).oob_score_ == forest.set_params(n_estimators=4).fit(X, y).oob_score_
